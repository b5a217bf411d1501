"""InferenceX's own recoveries, replayed on its history."""

import json
from contextlib import contextmanager

import pytest

from sweepgate.core.change import resolve_change
from sweepgate.plan.build import build_plan
from tests.support.actions import logs_of_failures
from tests.support.github import hosting
from tests.support.handover import COMMAND, LABEL, SETUP_FAILED, stored, task
from tests.support.sample_runs import sample_artifacts
from tests.support.samples import CHANGELOG_PATH

pytestmark = pytest.mark.corpus
LINK_ONLY = [1863, 1865, 1888, 1931, 2093, 2108, 2158, 2279, 2371, 2380, 2619]


@pytest.fixture(scope="module")
def recoveries(corpus):
    """By the PR that each recovered, with the bundle's commits in place of the real ones."""
    in_bundle = dict(line.split("\t") for line in (corpus / "commit-map.tsv").read_text().splitlines())
    return {
        record["original_pr"]: {name: in_bundle.get(str(value), value) for name, value in record.items()}
        for record in json.loads((corpus / "incidents.json").read_bytes())
        if record["entry_relation"] == "link_only"
    }


@contextmanager
def lost_merge(history, real, tmp_path):
    number = real["original_pr"]
    merge, main, source = real["original_merge_sha"], real["recovery_base_main_sha"], real["source_sha"]
    with hosting(
        history.path, tmp_path / "origin.git", main=main, name="SemiAnalysisAI/InferenceX"
    ) as github:
        checkout = github.remote.checkout
        pull = github.add_pull("change", real["original_final_head_sha"], number=number, labels=[LABEL])
        results = sample_artifacts(build_plan(resolve_change(checkout, f"{merge}^", merge)).to_json())
        github.add_sweep(pull, id=real["source_run_id"], sha=source, artifacts=results)
        github.comment(number, COMMAND)
        github.record_merge(number, merge)
        github.add_push_run(merge, conclusion="failure", jobs=SETUP_FAILED)
        yield github, github.clone(tmp_path / "clone")


def test_every_link_only_recovery_is_replayed(recoveries):
    assert sorted(recoveries) == LINK_ONLY


@pytest.mark.parametrize("number", LINK_ONLY)
def test_the_same_entry_is_appended(history, recoveries, tmp_path, number):
    real = recoveries[number]
    with lost_merge(history, real, tmp_path) as (github, clone):
        result = task(clone, "recover", number)

        assert result.code == 0, result.findings("error")
        assert result.json["source"]["orphaned"] == real["source_orphaned"]
        assert clone.git("rev-parse", f"{result.json['carrier']}^2") == real["source_sha"]
        ours = clone.checkout().commit(result.json["carrier"]).text(CHANGELOG_PATH)
        theirs = github.remote.checkout.commit(real["recovery_commit_sha"]).text(CHANGELOG_PATH)
        before, _, after = ours.rpartition("/pull/XXX")
        assert f"{before}/pull/{real['recovery_pr']}{after}" == theirs.rstrip("\n") + "\n"


def test_an_orphaned_sweep_is_taken_when_it_is_named(history, recoveries, tmp_path):
    with lost_merge(history, recoveries[1865], tmp_path) as (github, clone):
        result = task(clone, "recover", 1865, "--run", 27996171132)
        assert (result.code, result.json["cause"], github.written()) == (0, "orphaned-source", [])
        assert result.json["execution"]["verdict"] == "drift"  # the corpus hides the scripts' text


def test_a_real_recovery_is_published_through_our_workflows(history, recoveries, tmp_path):
    with lost_merge(history, recoveries[1863], tmp_path) as (github, clone):
        actions = github.simulate()
        result = task(clone, "recover", 1863, "--publish")
        assert (result.code, actions.gpu_jobs) == (0, []), logs_of_failures(*actions.sweeps, *actions.ingests)
        assert stored(actions, "benchmarks") > 0
