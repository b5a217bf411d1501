"""Sweeping into the same folder again measures just what has changed."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.repos import Repo
from tests.support.sweeps import CPU, LAUNCHER, WRITE_RESULT, states

MASTER = "configs/cpu-master.yaml"
BOTH = ("--key", CPU, "--no-evals", "--no-canary", "--conc", "1", "--conc", "4")
ONE = ("--key", CPU, "--no-evals", "--conc", "1")
FASTER = WRITE_RESULT.replace('": 9', '": 18')


@pytest.fixture
def swept(bench):
    bench.launcher()
    assert states(bench.sweep(*BOTH)) == ["done", "done"]
    return bench


def edit_receipts(bench, edit):
    for file in bench.out.glob("*/.point"):
        file.write_text(json.dumps(edit(json.loads(file.read_text()))))


def throughputs(bench):
    return [row["tput_per_gpu"] for row in bench.rows()]


def test_a_changed_script_is_measured_again_and_a_comment_is_not(swept):
    swept.launcher(f"# Only a remark.\n{WRITE_RESULT}")
    assert states(swept.sweep(*BOTH)) == ["kept", "kept"]

    swept.launcher(FASTER)
    assert states(swept.sweep(*BOTH, "--dry-run")) == ["not run", "not run"]
    assert throughputs(swept) == [9, 9]
    result = swept.sweep(*BOTH)
    assert (states(result), throughputs(swept)) == (["done", "done"], [18, 18])
    assert LAUNCHER in result.findings("note", "outdated-result")[0]["message"]


@pytest.mark.slow
def test_an_edit_for_one_point_leaves_the_other_alone(swept):
    swept.launcher(f"if [[ $CONC == 4 ]]; then export THREADS=2; fi\n{WRITE_RESULT}")
    assert states(swept.sweep(*BOTH)) == ["kept", "done"]


@pytest.mark.slow
def test_an_uncommitted_edit_inside_a_submodule_is_measured_again(bench):
    client = Repo.create(bench.repo.path / "utils/client", {"rate": "1\n"})
    bench.repo.git("add", "utils/client")
    bench.launcher(f"cat utils/client/rate\n{WRITE_RESULT}")
    assert states(bench.sweep(*ONE)) == ["done"]
    client.write({"rate": "2\n"})
    assert [states(bench.sweep(*ONE)) for _ in range(2)] == [["done"], ["kept"]]


def test_a_stale_result_is_not_published_when_its_job_then_fails(swept):
    swept.launcher("exit 1")
    assert states(swept.sweep(*BOTH, "--keep-going")) == ["failed", "failed"]
    assert swept.repo.run("artifacts", "--dir", swept.out, "--format", "json").findings("error", "no-results")
    assert len(list(swept.out.glob(".outdated/bmk_*/*.json"))) == 2


@pytest.mark.slow
def test_stale_results_of_the_configs_other_points_are_left_out(swept):
    swept.launcher(FASTER)
    [left_out] = swept.sweep(*ONE).findings("warning", "outdated-result")
    assert ("_conc4_" in left_out["fix"], throughputs(swept)) == (True, [18])


@pytest.mark.slow
def test_another_configs_results_stay_until_what_it_runs_changes(swept):
    block = (swept.repo.path / MASTER).read_text().partition(f"{CPU}:")[2].partition(f"{CPU}-agentic:")[0]
    swept.repo.append(MASTER, f"\n{CPU}-other:{block}".replace("[1, 4]", "[2]"))
    other = ("--key", f"{CPU}-other", "--no-evals", "--conc", "2")
    assert not swept.sweep(*other).findings(rule="outdated-result")
    assert throughputs(swept) == [9, 9, 9]
    swept.launcher(FASTER)
    [left_out] = swept.sweep(*other).findings("warning", "outdated-result")
    assert ("2 other jobs" in left_out["message"], throughputs(swept)) == (True, [18])


@pytest.mark.slow
def test_a_new_image_takes_the_place_of_the_old_one(swept):
    swept.repo.replace(MASTER, ":9222", ":9300")
    assert states(swept.sweep(*ONE)) == ["done"]
    assert [row["image"][-4:] for row in swept.rows()] == ["9300"]


@pytest.mark.slow
def test_other_weights_are_measured_again(swept):
    swept.model = swept.tools
    result = swept.sweep(*BOTH)
    assert states(result) == ["done", "done"]
    assert "`--model-path`" in result.findings("note", "outdated-result")[0]["message"]


@pytest.mark.slow
def test_an_old_result_is_measured_again(swept):
    then = datetime.now(UTC) - timedelta(days=7, minutes=1)
    edit_receipts(swept, lambda receipt: receipt | {"measured_at": then.isoformat()})
    assert states(swept.sweep(*BOTH)) == ["done", "done"]


@pytest.mark.slow
def test_a_moving_tag_is_kept_only_to_finish_a_sweep(bench):
    bench.repo.replace(MASTER, ":9222", ":latest")
    bench.launcher(f'[[ $CONC != "$BREAK" ]] || exit 1\n{WRITE_RESULT}')
    assert states(bench.sweep(*BOTH, BREAK="4")) == ["done", "failed"]
    assert states(bench.sweep(*BOTH)) == ["kept", "done"]
    assert states(bench.sweep(*BOTH)) == ["done", "done"]


@pytest.mark.slow
def test_a_job_that_cannot_be_followed_is_kept_until_any_script_changes(bench):
    bench.launcher(f'eval "$EXTRA"\n{WRITE_RESULT}')
    bench.sweep(*ONE)
    assert states(bench.sweep(*ONE)) == ["kept"]
    bench.repo.write({"benchmarks/extra.sh": "true\n"})
    assert states(bench.sweep(*ONE)) == ["done"]


def test_a_folder_of_the_first_release_opens(swept):
    fields = ("point", "setup", "label", "node", "artifacts", "scripts", "weights", "results")
    edit_receipts(swept, lambda receipt: {name: receipt[name] for name in fields})
    swept.repo.append("runners/launch_docker.sh", "true\n")
    assert states(swept.sweep(*BOTH)) == ["kept", "kept"]
    swept.launcher(FASTER)
    assert (states(swept.sweep(*BOTH)), throughputs(swept)) == (["done", "done"], [18, 18])
    swept.launcher()
    edit_receipts(swept, lambda receipt: {name: receipt[name] for name in fields})
    assert "_conc4_" in swept.sweep(*ONE).findings("warning", "outdated-result")[0]["fix"]
