import json

import pytest

from sweepgate.sweep.ci import setup
from tests.support import PROJECT, samples
from tests.support.events import event_of, run_step
from tests.support.github import KEY

FULL = "full-sweep-fail-fast"


@pytest.fixture
def job(repo, github, tmp_path):
    """Runs a task as a step of a job would. The result also has the step's `outputs`."""

    def run(name, event, *args):
        return run_step(repo, tmp_path, name, event, *(args or ["ci.setup", "--out", tmp_path / "plan"]))

    return run


def propose_all(github, files=None, labels=(FULL,)):
    changelog = samples.CHANGELOG + "\n" + samples.entry("tiny-*")
    return github.propose({samples.CHANGELOG_PATH: changelog, **(files or {})}, labels=labels)


def tickets(outputs):
    return json.loads(outputs["canary"]) + [
        t for batch in json.loads(outputs["batches"]) for t in batch["jobs"]
    ]


def test_every_row_gets_one_job_and_the_canary_leaves_its_bucket(github, job, tmp_path):
    result = job("pull_request", event_of(github, propose_all(github)))

    rows = [json.loads(line) for line in (tmp_path / "plan/rows.jsonl").read_text().splitlines()]
    jobs = tickets(result.outputs)
    assert sorted(ticket["line"] for ticket in jobs) == list(range(1, len(rows) + 1))
    assert all(rows[ticket["line"] - 1]["runner"] == ticket["runner"] for ticket in jobs)
    assert jobs[0]["title"] == "tiny fp8 vllm h200 gpus4 conc4"
    assert {batch["name"] for batch in json.loads(result.outputs["batches"])} == {
        *("single-node 1k1k", "single-node 8k1k", "multi-node 8k1k", "agentic"),
        *("eval", "agentic eval", "multi-node eval"),
    }
    assert [result.outputs[name] for name in ("mode", "fail-fast", "agentic")] == ["sweep", "true", "true"]
    metadata = json.loads((tmp_path / "plan/changelog-metadata/changelog_metadata.json").read_text())
    assert (metadata["base_ref"], metadata["entries"][0]["config-keys"]) == (github.main, ["tiny-*"])


def test_a_new_sequence_pair_gets_jobs_and_a_large_bucket_is_split(github, job):
    master = samples.MASTER.replace("conc-start: 4, conc-end: 16", f"conc-list: {list(range(1, 301))}")
    files = {
        samples.MASTER_PATH: master.replace("isl: 1024\n      osl: 1024", "isl: 64\n      osl: 16", 1),
        "configs/sweepgate.yaml": "matrix: {split-buckets: true, sequences: [[64, 16]]}\n",
    }
    result = job("pull_request", event_of(github, propose_all(github, files)))

    parts = [batch for batch in json.loads(result.outputs["batches"]) if batch["name"] == "single-node 64_16"]
    assert [(batch["part"], len(batch["jobs"])) for batch in parts] == [(1, 256), (2, 43)]


def test_outputs_name_the_rows_and_the_artifact_carries_them(github, job, tmp_path):
    wordy = samples.MASTER.replace("CONFIG_FILE=", "NOTE=" + "x" * 500_000 + '"\n          - "CONFIG_FILE=')
    result = job("pull_request", event_of(github, propose_all(github, {samples.MASTER_PATH: wordy})))
    assert (tmp_path / "plan/rows.jsonl").stat().st_size > setup.MOST_OUTPUT_CHARACTERS
    assert (result.code, len(str(result.outputs)) < 5000) == (0, True)


def test_the_plan_records_every_point_of_a_config_even_if_the_sweep_is_trimmed(github, job, tmp_path):
    result = job("pull_request", event_of(github, github.propose(labels=["sweep-enabled"])))
    rows = json.loads((tmp_path / "plan/configs.json").read_text())["tiny-fp8-h200-vllm"]
    evals = [row for row in rows if row.get("eval-only")]
    assert (result.code, len(rows) - len(evals), len(evals)) == (0, 7, 2)
    assert len((tmp_path / "plan/rows.jsonl").read_text().splitlines()) < 7


def test_too_many_jobs_to_name_are_refused(github, job, monkeypatch):
    monkeypatch.setattr(setup, "MOST_OUTPUT_CHARACTERS", 500)
    result = job("pull_request", event_of(github, propose_all(github)))
    assert (result.code, result.outputs) == (1, {})
    assert "several PRs" in result.text


def test_the_highest_priority_is_queued_first(github, job, tmp_path):
    policy = {"configs/ci-priority.yaml": (PROJECT / "configs/ci-priority.yaml").read_text()}
    result = job("pull_request", event_of(github, propose_all(github, policy)))
    names = [batch["name"] for batch in json.loads(result.outputs["batches"])]
    assert names[:4] == ["multi-node eval", "multi-node 8k1k", "agentic eval", "agentic"]
    assert "queue-token" in json.loads((tmp_path / "plan/rows.jsonl").read_text().splitlines()[0])


def test_a_fork_gets_nothing_and_needs_no_token(github, job, monkeypatch):
    monkeypatch.delenv("GH_TOKEN")
    event = event_of(github, github.propose(labels=[FULL], fork="someone/bench"))
    assert job("pull_request", event, "ci.decide").outputs["mode"] == "nothing"
    assert tickets(job("pull_request", event).outputs) == []


def test_an_authorized_merge_reuses_and_starts_no_job(github, job):
    pull, before = github.propose(labels=[FULL]), github.main
    run = github.add_sweep(pull)
    github.comment(pull.number, "/reuse-sweep-run")
    assert job("pull_request", event_of(github, pull), "ci.decide").outputs["mode"] == "nothing"

    result = job("push", {"before": before, "after": github.merge(pull.number)})

    assert (result.outputs["mode"], result.outputs["source-run-id"]) == ("reuse", str(run.id))
    assert tickets(result.outputs) == []
    assert f'"reuse-source-run-id": "{run.id}"' in result.out


def test_a_doubtful_reuse_fails_and_hands_on_nothing(github, job):
    pull = github.propose(labels=[FULL])
    github.comment(pull.number, "/reuse-sweep-run")
    result = job("push", {"before": "0" * 40, "after": github.merge(pull.number)})
    assert (result.code, result.outputs) == (1, {})


def test_a_link_correction_runs_nothing(github, job):
    fixed = github.push("main", {samples.CHANGELOG_PATH: samples.CHANGELOG.replace("pull/1\n", "pull/9\n")})
    result = job("push", {"before": "0" * 40, "after": fixed})
    assert result.outputs["mode"] == "nothing"
    assert "plans no job" in result.out


def test_a_push_of_several_commits_plans_them_all(github, job):
    before = github.main
    github.push("main", {samples.CHANGELOG_PATH: samples.CHANGELOG + "\n" + samples.entry(KEY, link=3)})
    result = job("push", {"before": before, "after": github.push("main", {"notes": "x"})})
    assert (result.outputs["mode"], result.outputs["canary"], len(tickets(result.outputs))) == (
        "sweep",
        "[]",
        9,
    )


@pytest.mark.parametrize("event", ["", "[]", "{}", '{"pull_request": {"head": 1}}'])
def test_a_broken_event_is_named(job, event):
    result = job("pull_request", event)
    assert result.code == 2
    assert "event.json" in result.text and "This is not a" in result.text


def test_outside_actions_the_task_says_what_to_use(repo):
    result = repo.run("ci.decide")
    assert (result.code, "`plan` shows" in result.text) == (2, True)


def test_the_ingest_is_requested_once_and_only_when_published(repo, github):
    assert repo.run("ci.trigger-ingest", "--merge-run", 2).code == 0
    assert repo.run("ci.trigger-ingest", "--merge-run", 2, "--source-run", "", "--publish").code == 0
    github.faults.lose_reply("dispatch")
    assert (
        repo.run("ci.trigger-ingest", "--merge-run", 2, "--source-run", 1, "--agentic", "--publish").code == 2
    )

    plain, agentic = github.written("dispatch")
    assert plain.target == "/repos/acme/bench-app/dispatches"
    assert plain.body["client_payload"] == {"source-run-id": "2", "merge-run-id": "2"}
    assert agentic.body["event_type"] == "ingest-agentic-results"
    assert agentic.body["client_payload"]["source-run-id"] == "1"
