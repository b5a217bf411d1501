"""What may be carried from an earlier run, and what `status` makes of rows that should not have been."""

import json

import pytest

from sweepgate.core.change import resolve_change
from sweepgate.plan.build import build_plan
from sweepgate.plan.model import PlanFlags, rows_in
from sweepgate.sweep.ci import schedule
from tests.support import samples
from tests.support.carrying import FORCE, entry_for, recipe_path, recipes_config, touch
from tests.support.events import event_of, run_step
from tests.support.handover import COMMAND, LABEL, OTHER_KEY, task
from tests.support.sample_runs import sample_artifacts

KEY, AGENTIC, MULTI_NODE = "tiny-fp8-h200-vllm", "tiny-fp8-h200-vllm-agentic", "tiny-fp8-gb200-dynamo-vllm"
SCRIPT = "benchmarks/single_node/fixed_seq_len/tiny_fp4_b200.sh"
SETTINGS = "configs/sweepgate.yaml"
TEMPLATE = """\
on: workflow_call
jobs:
  benchmark:
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ inputs.ref || github.sha }}
"""


class Story:
    """A PR, its sweeps with sample rows, and the `setup` of its next one."""

    def __init__(self, repo, github, folder):
        self.repo, self.github, self.folder = repo, github, folder

    def open(self, files=None, keys=(OTHER_KEY,)):
        self.pull = self.github.propose(entry_for(*keys) | (files or {}), labels=[LABEL])
        return self

    def push(self, files):
        return self.github.push(self.pull.branch, files)

    def plan(self, flags=PlanFlags()):  # noqa: B008 - a tuple
        change = resolve_change(self.github.remote.checkout, self.github.main, self.pull.head)
        return build_plan(change, flags).to_json()

    def sweep(self, edit=None, *, score=0.96, flags=PlanFlags(), without="\0", **how):  # noqa: B008
        """`edit` gives the fields to change in each row. Artifacts whose name holds `without` are lost."""
        artifacts = {n: f for n, f in sample_artifacts(self.plan(flags), score).items() if without not in n}
        for name, files in artifacts.items() if edit else ():
            for file, text in files.items() if name.startswith(("bmk_", "results_bmk")) else ():
                data = json.loads(text)
                rows = [row | edit(row) for row in (data if isinstance(data, list) else [data])]
                files[file] = json.dumps(rows if isinstance(data, list) else rows[0])
        run = self.github.add_sweep(self.pull, artifacts=artifacts, **how)
        self.github.clock.advance(hours=1)
        return run

    def step(self, *args):
        run = self.github.add_sweep(self.pull, artifacts={}, seconds=60)
        event = event_of(self.github, self.pull)
        flags = ("--out", self.folder / "plan", "--format", "json")
        return run_step(self.repo, self.folder, "pull_request", event, *args, *flags, run_id=run.id)

    def points(self):
        result = self.step("ci.setup", "--carry")
        assert result.code == 0, result.findings()
        return result.json["points"]

    def reason(self):
        """Why every point runs."""
        [(action, reason)] = {(point["action"], point["reason"]) for point in self.points()}
        assert action == "run"
        return reason

    def running(self):
        return [(point["conc"], point["eval"]) for point in self.points() if point["action"] == "run"]

    def status_of_a_copy(self, origin, edit=lambda row: {}, **claims):
        """The PR's next sweep claims to carry every row, as a `setup` that the PR rewrote might."""
        source = {"run": origin.id, "attempt": 1, "commit": origin.sha} | claims
        self.sweep(lambda row: {"carried_from": source} | edit(row))
        self.github.comment(self.pull.number, COMMAND)
        return task(self.repo, "status", self.pull.number)


@pytest.fixture
def story(repo, github, tmp_path):
    return Story(repo, github, tmp_path)


def master(old, new):
    assert old in samples.MASTER
    return {samples.MASTER_PATH: samples.MASTER.replace(old, new, 1)}


def test_what_a_cancelled_run_finished_is_carried(story):
    story.open().sweep(conclusion="cancelled", without="conc32")
    touch(story.github, story.pull)
    assert story.running() == [(32, False)]


def test_a_workflow_that_does_not_ask_to_carry_gets_every_job(story):
    story.open().sweep()
    touch(story.github, story.pull)
    plain, carrying = story.step("ci.setup").json, story.step("ci.setup", "--carry").json
    assert (bool(plain["batches"]), plain["carried"]) == (True, [])
    assert (carrying["batches"], bool(carrying["carried"])) == ([], True)


def test_a_new_concurrency_runs_alone_and_a_multi_node_job_runs_whole(story):
    story.open(keys=(OTHER_KEY, MULTI_NODE)).sweep()
    text = samples.MASTER.replace("[8, 32]", "[8, 32, 48]").replace("[8, 64]", "[8, 12, 64]")
    story.push({samples.MASTER_PATH: text})
    assert [conc for conc, is_eval in story.running() if not is_eval] == [48, 8, 12, 64]


@pytest.mark.slow
def test_a_trimmed_sweep_gives_the_full_one_its_first_points(story):
    story.open(keys=(OTHER_KEY, MULTI_NODE)).sweep(flags=PlanFlags(trim_conc=True))
    assert story.running() == [(32, False), (8, False), (64, False)]


@pytest.mark.slow
def test_an_edit_that_is_taken_back_costs_nothing(story):
    first = story.open().sweep()
    story.push({SCRIPT: samples.FILES[SCRIPT].replace("8888", "9999")})
    story.sweep()
    story.push({SCRIPT: samples.FILES[SCRIPT]})
    assert {point["carried_from"]["run"] for point in story.points()} == {first.id}


@pytest.mark.slow
def test_a_row_names_the_attempt_that_measured_it(story):
    run = story.open().sweep(conclusion="failure", without="conc32")
    story.github.runs.rerun(run)
    story.github.runs.upload_all(run, {n: f for n, f in sample_artifacts(story.plan()).items() if "c32" in n})
    assert [point["carried_from"]["attempt"] for point in story.points()] == [1, 2]


@pytest.mark.slow
def test_two_recipes_at_one_place_keep_their_own_results(story):
    files = recipes_config(2)
    files[samples.MASTER_PATH] = files[samples.MASTER_PATH].replace("conc-list: [2]", "conc-list: [1]")
    story.open(files).sweep()
    story.push({recipe_path(2): files[recipe_path(2)].replace("0.9", "0.8")})
    assert [point["action"] for point in story.points()] == ["reuse", "run"]


@pytest.mark.slow
def test_evals_that_nothing_tells_apart_run_again(story):
    files = recipes_config(2)
    text = files[samples.MASTER_PATH].replace("- conc-list: [1]", "- conc-list: [2]")
    files[samples.MASTER_PATH] = text.replace("- conc-list: [2]", "- conc-list: [16]").replace("1024", "8192")
    files[samples.MASTER_PATH] = files[samples.MASTER_PATH].replace("osl: 8192", "osl: 1024")
    story.open(files).sweep()
    assert {p["reason"].partition(", ")[2] for p in story.points() if p["eval"]} == {
        "its result cannot be told from another job's."
    }


def test_a_failed_eval_runs_again_although_an_older_one_passed(story):
    story.open(keys=[KEY]).sweep()
    story.sweep(score=0.5)
    assert story.running() == [(32, True), (64, True)]


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"edit": lambda _: {"num_requests_successful": 1}}, "requests failed"),
        ({"edit": lambda _: {"agentx_comparable": False, "planned_duration_seconds": 1200}}, "shortened"),
        ({"without": "agentic_tiny_tp4_conc"}, None),
    ],
)
def test_an_unsound_replay_runs_again(story, how, cause):
    run = story.open(keys=[AGENTIC]).sweep(**how if cause else {})
    if not cause:
        run.artifacts = [artifact for artifact in run.artifacts if not artifact.name.startswith("agentic_")]
    reasons = [point["reason"] for point in story.points() if not point["eval"]]
    assert len(reasons) == 3 and all((cause or "raw output is missing") in reason for reason in reasons)


def test_nothing_comes_from_a_fork_or_from_an_earlier_pr_on_the_branch(story, github):
    story.open().sweep()
    github.close(story.pull.number)
    github.clock.advance(hours=1)
    story.pull = github.open_pull(story.pull.branch, "Again", labels=[LABEL])
    story.sweep(fork="stranger/bench")
    assert story.reason() == "No earlier run of this PR has a result."


def test_the_age_limit_is_mains(story, github):
    story.open({SETTINGS: "carry: {most-days: 30}\n"}).sweep()
    github.clock.advance(days=6, hours=22)
    assert story.running() == []
    github.clock.advance(hours=2)
    assert "more than 7 days old" in story.reason()


@pytest.mark.parametrize("path", [".github/workflows/collect.yml", "utils/collect_results.py", "dev"])
def test_nothing_comes_from_a_run_that_changed_how_results_are_reported(story, path):
    story.open({path: "# edited\n"}).sweep()
    story.push({path: None})
    assert story.reason().endswith(f"code that reports results: {path}.")


@pytest.mark.slow
def test_mains_change_to_that_code_bars_nothing(story, github):
    story.open()
    github.push("main", {"utils/collect_results.py": "# edited\n"})
    github.merge_main(story.pull.branch)
    story.sweep()
    touch(github, story.pull)
    assert story.running() == []


def test_a_moving_tag_is_measured_every_time(story):
    story.open(master("sglang:v0.5.0", "sglang:nightly")).sweep()
    assert story.reason() == "Its image has the moving tag `nightly`."


def test_a_recipe_from_outside_is_measured_every_time(story):
    story.open(master("recipes/tiny/1p1d", "recipes/elsewhere/1p1d"), [MULTI_NODE]).sweep()
    assert "`recipes/elsewhere/1p1d.yaml` comes from a branch of another repository" in story.reason()


@pytest.mark.slow
def test_a_template_that_runs_the_trial_merge_leaves_the_commit_unknown(story, github):
    path = ".github/workflows/benchmark-tmpl.yml"
    github.push("main", {path: TEMPLATE})
    story.open().sweep()
    assert "trial merge" in story.reason()

    github.push("main", {path: TEMPLATE.replace("|| ", "|| github.event.pull_request.head.sha || ")})
    github.merge_main(story.pull.branch)
    story.sweep()
    assert story.running() == []


@pytest.mark.slow
def test_a_purged_commit_or_a_broken_artifact_costs_only_a_rerun(story, github):
    run = story.open().sweep()
    github.runs.upload(run, next(a.name for a in run.artifacts if "conc32" in a.name), {"row.json": "{"})
    assert story.running() == [(32, False)]
    run.sha = "f" * 40
    assert "cannot be fetched" in story.reason()


def test_no_gpu_starts_because_github_failed_to_answer(story, github):
    story.open().sweep()
    github.faults.fail("list_artifacts", times=20)
    result = story.step("ci.setup", "--carry")
    assert (result.code, result.outputs) == (2, {})
    assert FORCE in result.findings()[0]["fix"]


def test_a_workflow_that_plans_for_itself_gets_its_plan_back_less_what_is_carried(story):
    story.open(keys=(KEY, MULTI_NODE)).sweep(without="_conc64_")
    plan = story.plan()
    plan["single_node"]["8k1k"][0] |= {"priority": "1.5", "queue-token": "abc"}
    plan["single_node"]["8k1k"][1] |= {"field-of-a-newer-planner": 1}
    (story.folder / "plan.json").write_text(json.dumps(plan))
    result = story.step("ci.carry", "--plan", story.folder / "plan.json", "--publish")

    left = json.loads((story.folder / "plan/to-run.json").read_text())
    assert [row["conc"] for row in left["single_node"].pop("8k1k")] == [16, 64]
    assert (left["single_node"], left["multi_node"]) == ({}, {})
    assert [row["conc"] for row in left["evals"]] == [64]
    assert left["changelog_metadata"] == plan["changelog_metadata"]
    carried = [job["result"] for batch in json.loads(result.outputs["carried"]) for job in batch["jobs"]]
    assert sorted(carried) == sorted(path.name for path in (story.folder / "plan/carried").iterdir())
    assert len(carried) + 3 == len(rows_in(plan))
    assert len(story.pull.comments) == 1


@pytest.mark.slow
def test_status_accepts_rows_that_could_be_carried_however_long_ago(story, github):
    origin = story.open().sweep()
    touch(github, story.pull)
    assert story.status_of_a_copy(origin).json["reusable"]
    github.clock.advance(days=30)
    assert task(story.repo, "merge", story.pull.number).findings("note", "carried-result")


def refusal(result):
    assert (result.code, result.json["cause"]) == (1, "artifacts-rejected")
    return " ".join(finding["message"] for finding in result.findings("error", "carried-result"))


def test_status_and_merge_refuse_rows_of_another_script(story, github):
    origin = story.open().sweep()
    story.push({SCRIPT: samples.FILES[SCRIPT].replace("8888", "9999")})
    said = refusal(story.status_of_a_copy(origin))
    assert said.startswith("2 rows ") and f"{SCRIPT}:4" in said
    assert task(story.repo, "merge", story.pull.number, "--publish").findings("error", "carried-result")
    assert github.written("merge_pull") == []


def test_status_refuses_a_result_that_would_hide_a_newer_bad_one(story):
    origin = story.open(keys=[AGENTIC]).sweep()
    bad = story.sweep(lambda _: {"num_requests_successful": 1})
    assert f"Its result in run {bad.id} is not sound" in refusal(story.status_of_a_copy(origin))


@pytest.mark.slow
def test_status_refuses_a_result_from_before_a_forced_sweep(story):
    origin = story.open().sweep()
    forced = story.sweep(conclusion="failure", without="conc32")
    story.github.runs.upload(forced, "sweep-plan", {"carried.json": '{"forced": true}'})
    assert f"Run {forced.id} was forced" in refusal(story.status_of_a_copy(origin))


def test_status_refuses_a_number_that_changed_on_the_way(story):
    origin = story.open().sweep()
    better = story.status_of_a_copy(origin, lambda row: {"tput_per_gpu": 1e5} if row["conc"] == 8 else {})
    assert f"It is not the row that run {origin.id} measured." in refusal(better)
    assert refusal(better).startswith("1 row ")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"run": 5}, "GitHub has no run 5"),
        ({"run": 10**30}, "not an earlier run"),
        ({"run": "five"}, "must hold a `run`"),
        ({"commit": "0" * 40}, "not the commit that is stated"),
        ({"attempt": 2}, "has no result for it"),
    ],
)
def test_status_refuses_a_false_source(story, claims, cause):
    assert cause in refusal(story.status_of_a_copy(story.open().sweep(), **claims))


@pytest.mark.slow
def test_status_refuses_another_prs_rows_and_old_ones(story, github):
    other = story.open().sweep()
    own = story.open({samples.CHANGELOG_PATH: samples.CHANGELOG + "\n" + samples.entry(OTHER_KEY)}).sweep()
    assert "and the branch of PR 102" in refusal(story.status_of_a_copy(other))
    github.clock.advance(days=8)
    assert "more than 7 days old" in refusal(story.status_of_a_copy(own))


@pytest.mark.slow
def test_status_refuses_carried_rows_once_the_label_asks_for_a_full_sweep(story, github):
    assert story.status_of_a_copy(story.open().sweep()).code == 0
    github.label(story.pull.number, FORCE)
    assert FORCE in refusal(task(story.repo, "status", story.pull.number))


@pytest.mark.slow
def test_a_large_run_leaves_its_logs_behind(story, monkeypatch):
    run = story.open().sweep()
    names = [a.name.replace("bmk_", "server_logs_") for a in run.artifacts if a.name.startswith("bmk_")]
    story.github.runs.upload_all(run, {name: {"job.log": "ok"} for name in names})

    def logs():
        return sorted(job["logs"] for job in story.step("ci.setup", "--carry").json["carried"][0]["jobs"])

    assert logs() == sorted(names)
    monkeypatch.setattr(schedule, "_MOST_WITH_LOGS", 1)
    assert logs() == ["", ""]


@pytest.mark.slow
def test_an_original_that_has_expired_since_is_a_warning(story, github):
    origin = story.open().sweep()
    for artifact in origin.artifacts:
        artifact.expires_at = github.clock.now()
    result = story.status_of_a_copy(origin)
    assert result.code == 0 and "has expired" in result.findings("warning", "carried-result")[0]["message"]
