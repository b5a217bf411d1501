"""A push measures only what it can reach. Our workflow files run on the stand-in."""

import io
import json
import sqlite3
import zipfile
from contextlib import closing

import pytest

from sweepgate.sweep.ci.carrying import COMMENT_MARKER
from tests.support.actions import logs_of_failures
from tests.support.carrying import FORCE, entry_for, recipe_path, recipes_config, touch
from tests.support.handover import LABEL, OTHER_KEY, task
from tests.support.signoff import form


def started(actions):
    """The GPU jobs that have started since the last call."""
    jobs, actions.gpu_jobs = actions.gpu_jobs, []
    return jobs


def comment(pull):
    [body] = [comment.body for comment in pull.comments if comment.body.startswith(COMMENT_MARKER)]
    return body


def files_of(run):
    return {
        artifact.name: {name: archive.read(name) for name in archive.namelist()}
        for artifact in run.artifacts
        for archive in [zipfile.ZipFile(io.BytesIO(artifact.archive))]
    }


def test_fourteen_points_of_which_one_fails_are_each_measured_once(repo, github):
    actions = github.simulate()
    actions.forced = {"multi-node * conc9": "failure"}
    pull = github.propose(recipes_config(14), labels=[LABEL])
    first, measured_at = actions.sweeps[-1], pull.head
    assert (len(started(actions)), first.conclusions) == (14, ["failure"]), logs_of_failures(first)

    actions.forced = {}
    github.clock.advance(hours=2)
    fixed = github.read(recipe_path(9), pull.branch).replace("0.9", "0.8")
    fixed_at = github.push(pull.branch, {recipe_path(9): fixed}, "Leave more memory free")
    second = actions.sweeps[-1]
    assert [job.rpartition(" ")[2] for job in started(actions)] == ["conc9"]
    assert "To run: 1 job, \\~4.0 GPU hours" in comment(pull) and "earlier runs: 13 jobs" in comment(pull)

    github.clock.advance(hours=2)
    github.push("main", {"README.md": "Benchmarks\n"})
    github.merge_main(pull.branch)
    third = actions.sweeps[-1]
    assert (third is not second, started(actions), third.conclusions) == (True, [], ["success"])
    assert "To run: 0 jobs" in comment(pull) and f"run {second.id}, at {fixed_at[:9]}" in comment(pull)

    github.clock.advance(hours=2)
    merged = task(repo, "merge", pull.number, "--publish")
    assert (merged.code, merged.json["source"]["run"], started(actions)) == (0, third.id, [])
    assert "14 rows" in merged.findings("note", "carried-result")[0]["message"]
    assert logs_of_failures(*actions.sweeps[1:], *actions.ingests) == []
    with closing(sqlite3.connect(actions.database)) as database:
        query = "SELECT conc, carried_from FROM benchmarks JOIN latest ON benchmark_id = id"
        published = {conc: json.loads(source) for conc, source in database.execute(query)}
    expected = {conc: {"run": first.id, "attempt": 1, "commit": measured_at} for conc in range(1, 15)}
    assert published == expected | {9: {"run": second.id, "attempt": 1, "commit": fixed_at}}


@pytest.mark.slow
def test_a_run_that_carries_everything_has_every_artifact_and_passes_sign_off(repo, github):
    actions = github.simulate()
    keys = ("tiny-fp8-h200-vllm", "tiny-fp8-h200-vllm-agentic", "tiny-fp8-gb200-dynamo-vllm")
    pull = github.propose(entry_for(*keys), labels=[LABEL])
    measured_at, jobs = pull.head, started(actions)
    github.clock.advance(hours=1)
    touch(github, pull)

    first, second = actions.sweeps
    assert (len(jobs), started(actions), logs_of_failures(first, second)) == (15, [], [])
    old, new = files_of(first), files_of(second)
    assert old.keys() == new.keys()
    assert all(old[name] == new[name] for name in old if name.startswith("agentic_") or "server_logs" in name)
    source = {"run": first.id, "attempt": 1, "commit": measured_at}
    for aggregate, file in ("results_bmk", "agg_bmk.json"), ("eval_results_all", "agg_eval_all.json"):
        rows = json.loads(old[aggregate][file])
        assert json.loads(new[aggregate][file]) == [row | {"carried_from": source} for row in rows]
    assert old["run-stats"] == new["run-stats"]

    github.clock.advance(hours=1)
    github.review(pull.number, form())
    checks = task(repo, "signoff", pull.number).json["checks"]
    assert [check["result"] for check in checks if check["number"] in (1, 2)] == ["pass", "pass"]


@pytest.mark.slow
def test_only_the_config_whose_script_changed_runs_again_even_after_a_force_push(github):
    actions = github.simulate()
    pull = github.propose(entry_for(OTHER_KEY, "tiny-fp8-h200-vllm-agentic"), labels=[LABEL])
    assert len(started(actions)) == 6
    github.clock.advance(hours=1)
    script = "benchmarks/single_node/fixed_seq_len/tiny_fp4_b200.sh"
    files = {script: github.read(script).replace("8888", "8888 --disable-radix-cache")}
    github.push(pull.branch, entry_for(OTHER_KEY, "tiny-fp8-h200-vllm-agentic") | files, onto="main")

    assert ["b200" in job for job in started(actions)] == [True, True]
    assert "tiny\\_fp4\\_b200.sh:4" in comment(pull)
    assert logs_of_failures(*actions.sweeps) == []


@pytest.mark.slow
def test_the_label_measures_everything_again_and_taking_it_off_starts_nothing(github):
    actions = github.simulate()
    pull = github.propose(entry_for(OTHER_KEY), labels=[LABEL])
    started(actions)
    github.clock.advance(hours=1)
    actions.forced = {"*conc32": "failure"}
    github.label(pull.number, FORCE)
    assert len(started(actions)) == 2 and f"has the label `{FORCE}`" in comment(pull)

    actions.forced = {}
    github.clock.advance(hours=1)
    github.unlabel(pull.number, FORCE)
    assert started(actions) == []
    touch(github, pull)  # what came before the label stays distrusted
    assert [job.rpartition(" ")[2] for job in started(actions)] == ["conc32"]
