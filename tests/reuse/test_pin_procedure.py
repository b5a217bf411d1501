"""The four tasks where main has InferenceX's newer procedure: a pin, no label, no carrier."""

import json
from types import SimpleNamespace

import pytest

from sweepgate.cli.standin.state import BOT
from tests.support import samples
from tests.support.actions import logs_of_failures
from tests.support.github import KEY
from tests.support.handover import (
    LABEL,
    OTHER_KEY,
    REUSED,
    append_to_main,
    audits_on,
    edit_script,
    merge,
    orphaned_merge,
    recovery_pulls,
    stored,
    sweep,
    swept,
    task,
)
from tests.support.procedures import FOLDER, add_ingest, adopt, move_tree, simulate
from tests.support.samples import CHANGELOG_PATH, MASTER_PATH

slow = pytest.mark.slow
WRITES = ["push", "create_pull", "push", "create_comment", "merge_pull", "create_comment"]


@pytest.fixture
def pinning(github):
    adopt(github, "pin")
    return github


def unlabelled(github, **how):
    return swept(github, labels=(), authorized=False, **how)


def audit(repo):
    return repo.run("audit", "--format", "json")


def lose(github, files=None):
    """A swept PR is merged with no command, and its push run fails."""
    pull, run = unlabelled(github, files=files)
    actions = simulate(github, "pin")
    github.merge(pull.number)
    github.clock.advance(hours=1)
    return SimpleNamespace(number=pull.number, run=run, actions=actions)


def publish(repo, lost):
    return task(repo, "recover", lost.number, "--publish")


def assert_recovered(github, lost):
    [pull] = recovery_pulls(github)
    pins = [comment.body for comment in pull.comments if comment.body.startswith("/")]
    assert (pull.labels, pins) == ([], [f"/use {lost.run.id}"])
    assert not github.remote.is_ancestor(lost.run.sha, pull.head)
    assert (lost.actions.gpu_jobs, len(lost.actions.ingests)) == ([], 1)
    assert (stored(lost.actions, "benchmarks"), stored(lost.actions, "evals")) == (7, 2)
    [comment] = audits_on(pull)
    assert "Ingest recovery complete" in comment
    return pull


def test_a_lost_merge_in_a_moved_tree_goes_from_audit_to_rows(repo, pinning):
    files = {f"{FOLDER}/{path}": text for path, text in pinning.image_update(101).items()}
    move_tree(pinning)
    lost = lose(pinning, files)
    found = audit(repo)
    [loss] = found.json["lost"]
    assert (found.code, loss["cause"]) == (1, "not-authorized")

    result = repo.run(*loss["command"].split()[1:], "--publish", "--format", "json")

    assert result.code == 0, (result.findings("error"), logs_of_failures(*pinning.runs))
    assert (pinning.written(), result.json["carrier"]) == (WRITES, None)
    recovery = assert_recovered(pinning, lost)
    assert " / " in recovery.title and "## AI model disclosure" in recovery.body
    assert "[skip-sweep]" not in pinning.remote.message(pinning.main)
    after = audit(repo)
    assert (after.code, after.json["lost"], after.json["unverified"]) == (0, [], [])


@slow
@pytest.mark.parametrize("fault", ["fail", "lose_reply"])
@pytest.mark.parametrize("step", range(len(WRITES)))
def test_a_second_run_finishes_after_any_failed_write(repo, pinning, tmp_path, fault, step):
    """The write fails, and GitHub is down from then on; another machine finishes."""
    lost, write = lose(pinning), WRITES[step]
    getattr(pinning.faults, fault)(write, skip=WRITES[:step].count(write), times=9)
    pinning.faults.add("*", lambda serve: None if len(pinning.writes) > step else serve(), times=999)
    assert publish(repo, lost).code == 2
    pinning.faults.clear()
    assert publish(pinning.clone(tmp_path / "other"), lost).code == 0
    assert pinning.written() == WRITES
    assert_recovered(pinning, lost)


@slow
def test_a_merge_lost_under_the_older_procedure_is_recovered_under_the_newer(repo, github):
    lost = orphaned_merge(github)
    adopt(github, "pin")
    move_tree(github)
    lost.actions = simulate(github, "pin")
    assert [loss["cause"] for loss in audit(repo).json["lost"]] == ["orphaned-source"]
    local = [task(repo, "recover", lost.number).json["head"] for _ in range(2)]
    assert local == [repo.git("rev-parse", lost.branch)] * 2
    assert publish(repo, lost).code == 0
    assert_recovered(github, lost)


@slow
def test_a_thumbs_down_stops_the_recovery_and_a_strangers_does_not(repo, pinning):
    lost = lose(pinning)

    def react(**reactions):
        recovery_pulls(pinning)[0].comments[0].reactions = reactions

    pinning.faults.before("list_reactions", lambda: react(**{BOT: "-1"}))
    assert (publish(repo, lost).rules("error"), pinning.written()) == (["reuse-command"], WRITES[:4])
    react(**{BOT: "+1", "stranger": "-1"})
    assert publish(repo, lost).code == 0


@slow
def test_with_no_reaction_the_gate_is_asked_instead(repo, pinning):
    lost = lose(pinning)
    lost.actions.forced["acknowledge"] = "failure"
    pinning.faults.before("list_check_runs", lambda: append_to_main(pinning))
    pinning.faults.fail("download_log", 404, times=99)
    assert publish(repo, lost).rules("error") == ["timed-out"]
    pinning.faults.clear()
    assert publish(repo, lost).code == 0
    assert_recovered(pinning, lost)


def test_status_takes_a_pin_without_a_label_and_after_a_rebase(repo, pinning):
    pull, run = unlabelled(pinning)
    pinning.rebase(pull.branch)
    pinning.comment(pull.number, "/use")
    refused = task(repo, "status", pull.number)
    assert refused.json["causes"] == ["not-authorized", "orphaned-source"]
    assert f"`/use {run.id}`" in refused.findings(rule="not-authorized")[0]["fix"]
    assert "and a run id" in refused.findings(rule="reuse-command")[0]["message"]
    attached = task(repo, "status", pull.number, "--attach", "--publish")
    assert (attached.code, attached.json["reusable"]) == (0, True)
    assert pinning.written() == ["create_comment", "create_status"]


def test_the_newer_command_means_nothing_to_the_older_procedure(repo, github):
    pull, run = swept(github, authorized=False)
    github.comment(pull.number, f"/use {run.id}")
    result = task(repo, "status", pull.number)
    assert result.json["causes"] == ["not-authorized"]
    assert "know only `/reuse-sweep-run`" in result.findings(rule="reuse-command")[0]["message"]


def entry_only(github, key=KEY):
    return {CHANGELOG_PATH: f"{github.read(CHANGELOG_PATH)}\n{samples.entry(key)}"}


OUTSIDE_RUNS = {
    "the-same-change": (lambda github: entry_only(github), None, []),
    "another-image": (lambda github: github.image_update(7), None, ["execution-changed"]),
    "another-config": (lambda github: entry_only(github, OTHER_KEY), None, ["artifacts-rejected"]),
    "an-older-main": (lambda github: entry_only(github), "main", ["execution-changed"]),
}


@pytest.mark.parametrize("case", [pytest.param(c, marks=() if "config" in c else slow) for c in OUTSIDE_RUNS])
def test_another_pulls_run_counts_only_if_it_is_proved_to_be_the_same(repo, pinning, case):
    files, edited, causes = OUTSIDE_RUNS[case]
    _, run = unlabelled(pinning, files=files(pinning))
    if edited:
        edit_script(pinning, edited)
    pull = pinning.propose(entry_only(pinning))
    pinning.comment(pull.number, f"/use {run.id}")
    result = task(repo, "status", pull.number)
    assert (result.json["causes"], result.code) == (causes, 1 if causes else 0)
    assert "outside-source" in result.rules("warning")


@pytest.mark.parametrize("case", [pytest.param(c, marks=() if "image" in c else slow) for c in OUTSIDE_RUNS])
def test_audit_sees_a_merge_that_ingested_another_pulls_run(repo, pinning, case):
    files, edited, causes = OUTSIDE_RUNS[case]
    _, other = unlabelled(pinning, files=files(pinning))
    if edited:
        edit_script(pinning, edited)
    pull, own = unlabelled(pinning, files=entry_only(pinning))
    pinning.comment(pull.number, f"/use {other.id}")
    push = pinning.runs.add(
        "merge-ingest.yml", "push", pinning.merge(pull.number), jobs={"ingest": "success"}
    )
    add_ingest(pinning, other, push)
    result = audit(repo)
    lost = [(loss["reason"], loss["command"]) for loss in result.json["lost"]]
    wrong = [("outside-source", f"sweepgate recover --pr {pull.number} --run {own.id}")]
    assert lost == (wrong if causes and not edited else [])
    assert [merge["reason"] for merge in result.json["unverified"]] == (["outside-source"] if edited else [])


def test_a_config_that_the_entries_gained_after_the_sweep_is_a_no(repo, pinning):
    files = entry_only(pinning)
    pull, run = unlabelled(pinning, files=files)
    pinning.comment(pull.number, f"/use {run.id}")
    pinning.push(pull.branch, {CHANGELOG_PATH: f"{files[CHANGELOG_PATH]}\n{samples.entry(OTHER_KEY)}"})
    result = task(repo, "status", pull.number)
    assert (result.code, result.json["causes"]) == (1, ["execution-changed"])
    assert f"gained `{OTHER_KEY}`" in result.findings("error")[0]["message"]


def test_an_entry_at_the_root_of_a_moved_tree_is_not_taken_for_none(repo, pinning):
    move_tree(pinning)
    pull = pinning.propose({CHANGELOG_PATH: samples.entry(KEY)})
    for name in ("status", "merge"):
        result = task(repo, name, pull.number)
        assert (result.code, result.rules("error")) == (1, ["misplaced-file"])


@slow
def test_a_pull_from_before_the_move_and_the_new_procedure_is_merged(repo, github):
    pull, _ = swept(github)
    adopt(github, "pin")
    move_tree(github)
    actions = simulate(github, "pin")
    assert task(repo, "merge", pull.number, "--publish").code == 0
    assert (actions.gpu_jobs, stored(actions, "benchmarks")) == ([], 7)


@slow
def test_a_pinned_run_whose_commit_is_gone_is_not_a_yes(repo, pinning):
    pull, run = unlabelled(pinning)
    pinning.rebase(pull.branch)
    pinning.purge()
    pinning.comment(pull.number, f"/use {run.id}")
    result = task(repo, "status", pull.number)
    assert (result.code, result.rules("error")) == (2, ["missing-commit"])


@slow
@pytest.mark.parametrize(("fast", "causes"), [(False, []), (True, ["no-source"])])
def test_a_forks_sweep_is_judged_at_the_commit_that_it_records(repo, pinning, fast, causes):
    pull = pinning.propose(fork="stranger/bench")
    run, merged = sweep(pinning, pull), pinning.remote.trial_merge(pinning.main, pull.head)
    run.path, run.event = ".github/workflows/e2e-tests.yml", "workflow_dispatch"
    run.sha, run.branch, run.head_repository = pinning.main, "main", pinning.name
    record = {"pr_number": pull.number, "head_sha": pull.head, "merge_sha": merged, "agentx_fast": fast}
    pinning.runs.upload(run, "source-identity", {"source_identity.json": json.dumps(record)})
    pinning.comment(pull.number, f"/use {run.id}")
    result = task(repo, "status", pull.number)
    assert result.json["causes"] == causes
    assert fast or (result.json["source"]["sha"], result.json["execution"]["verdict"]) == (merged, "same")
    assert (task(repo, "merge", pull.number, "--publish").code, pinning.written()) == (1, [])


@slow
def test_merge_pins_an_orphan_and_needs_no_label(repo, pinning):
    pull, run = unlabelled(pinning)
    pinning.rebase(pull.branch)
    actions = simulate(pinning, "pin")
    result = task(repo, "merge", pull.number, "--publish")
    assert (result.code, pinning.written()) == (0, ["create_comment", "push", "merge_pull"])
    assert ([comment.body for comment in pull.comments], pull.labels) == ([f"/use {run.id}"], [])
    assert (actions.gpu_jobs, stored(actions, "benchmarks")) == ([], 7)
    assert result.json["push_run"] == actions.runs["merge-ingest.yml"][0].id


@pytest.mark.parametrize("newer", [True, False])
def test_a_merge_authorized_with_the_newer_command_has_landed(repo, github, newer):
    if newer:
        adopt(github, "pin")
    pull = github.propose(labels=[] if newer else [LABEL])
    run = github.add_sweep(pull)
    github.comment(pull.number, f"/use {run.id}")
    if newer:
        push = github.runs.add(
            "merge-ingest.yml", "push", github.merge(pull.number), jobs={"ingest": "success"}
        )
    else:
        push = merge(github, pull, REUSED, "success")
    add_ingest(github, run, push)
    result = audit(repo)
    assert (result.code, result.json["lost"], result.rules()) == (0, [], [])


def retirement(github, *others):
    """The files of a PR that removes `OTHER_KEY`, and has entries for `others`."""
    before, _, rest = github.read(MASTER_PATH).partition(f"{OTHER_KEY}:\n")
    entries = [samples.entry(OTHER_KEY, link=101, extra="  retired: true\n")]
    entries += [samples.entry(key, link=101) for key in others]
    changelog = "\n".join([github.read(CHANGELOG_PATH), *entries])
    return {MASTER_PATH: before + rest.partition("\n\n")[2], CHANGELOG_PATH: changelog}


def test_a_retirement_needs_no_sweep_and_is_never_lost(repo, pinning):
    pull = pinning.propose(retirement(pinning))
    status = task(repo, "status", pull.number)
    assert (status.code, status.json["cause"]) == (0, "no-entries")
    assert "only retires" in task(repo, "merge", pull.number, "--publish").findings("error")[0]["message"]
    pinning.merge(pull.number)
    assert (audit(repo).json["lost"], pinning.written()) == ([], [])
    assert "only retires" in task(repo, "recover", pull.number).findings("error")[0]["message"]


@slow
def test_a_recovery_leaves_retired_entries_out(repo, pinning):
    lost = lose(pinning, retirement(pinning, KEY))
    assert publish(repo, lost).code == 0
    assert_recovered(pinning, lost)
    assert pinning.read(CHANGELOG_PATH).count("retired: true") == 1


@pytest.mark.parametrize("name", ["101.yaml", "README.md"])
def test_entries_in_files_of_their_own_are_not_taken_for_none(repo, pinning, name):
    pull = pinning.propose({f"perf-changelog/{name}": f"config-keys: [{KEY}]\n"})
    assert (task(repo, "status", pull.number, "--publish").code, pinning.written()) == (2, [])
    pinning.merge(pull.number)
    assert audit(repo).code == 2


@slow
def test_a_recovery_pull_is_trusted_only_with_the_run_that_recover_proved(repo, pinning):
    _, unrelated = unlabelled(pinning, files=entry_only(pinning))
    lost = lose(pinning)
    edit_script(pinning, "main")
    assert task(repo, "recover", lost.number, "--publish", "--no-merge").code == 0
    [recovery] = recovery_pulls(pinning)
    assert task(repo, "status", recovery.number).json["causes"] == []
    pinning.comment(recovery.number, f"/use {unrelated.id}")
    assert task(repo, "status", recovery.number).json["causes"] == ["execution-changed"]
