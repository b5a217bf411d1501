"""Which of the dispatched runs is the ingest of a hand-over."""

import pytest

from sweepgate.reuse.ingests import Ingests
from sweepgate.reuse.workspace import open_workspace

SOURCE = 4242
INGEST = "ingest-results.yml"


@pytest.fixture
def push(github):
    return github.client().run(github.add_push_run(github.main).id)


@pytest.fixture
def dispatched(github, push):
    def add(workflow, *, titled=True, **how):
        ids = f"source {SOURCE}, merge {push.id}"
        how |= {"repository": "acme/bench-app", "title": ids if titled else "Ingest"}
        run = github.runs.add(
            workflow, "repository_dispatch", github.main, **{"jobs": {"job": "success"}} | how
        )
        run.jobs[-1].log = ids
        return run.id

    github.neighbours.add("acme/bench-app")
    return add


@pytest.fixture
def found(repo, push):
    def look():
        ingests = Ingests(open_workspace(repo.checkout()))
        run = ingests.find(ingests.since(push.created_at), SOURCE, push)
        return run and run.id

    return look


@pytest.mark.parametrize("titled", [True, False])
def test_the_workflows_name_does_not_matter(dispatched, found, titled):
    assert dispatched("load.yml", titled=titled) == found()


def test_each_name_is_tried_if_the_runs_cannot_be_listed_together(github, dispatched, found):
    github.faults.fail("list_all_runs", 404)
    github.faults.fail("list_runs", 404)
    assert dispatched("ingest-agentic-results.yml") == found()


@pytest.mark.parametrize("workflow", [INGEST, "load.yml"])
def test_another_workflows_success_does_not_hide_a_failed_ingest(dispatched, found, workflow):
    failed = dispatched(workflow, conclusion="failure")
    dispatched("notify.yml")
    assert found() == failed


def test_another_workflow_does_not_answer_for_a_running_ingest(github, dispatched, found):
    running = dispatched(INGEST, titled=False, seconds=60)
    dispatched("notify.yml")
    assert found() is None
    github.clock.sleep(90)
    assert found() == running


def test_a_job_without_a_log_does_not_hide_the_others(github, dispatched, found):
    github.faults.fail("download_log", 404)
    assert dispatched(INGEST, titled=False, jobs={"first": "success", "second": "success"}) == found()
