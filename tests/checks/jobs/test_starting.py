import pytest

from tests.support.jobs import DISAGG, H200, VLLM, job_findings, kinds, places, serve
from tests.support.review import FIXED_SCRIPT, LAUNCHER, RECIPE_PATH, config
from tests.support.samples import CHANGELOG_PATH, FILES, MASTER_PATH, entry

NODE_LAUNCHER = "runners/launch_h200-lab.sh"
MISSING = [("error", "missing-script")]
CLONING = 'git clone https://example.org/srt.git srt\ncd srt\nsrtctl apply -f "$CONFIG_FILE"\n'


@pytest.mark.parametrize(
    "written", ["fixed_seq_len/tiny_fp4_h200_vllm.sh", "agentic/tiny_fp4_h200.sh"], ids=["name", "folder"]
)
def test_a_misplaced_script_is_named_with_the_nearest_file(repo, written):
    repo.append(MASTER_PATH, config("new", precision="fp4"))
    repo.write({f"benchmarks/single_node/{written}": VLLM})
    [found] = job_findings(repo)
    assert (found["severity"], found["path"]) == ("error", MASTER_PATH)
    assert "fixed_seq_len/tiny_fp4_h200.sh" in found["message"]
    assert written in found["fix"]
    assert (NODE_LAUNCHER, 2) in places(found)


@pytest.mark.parametrize("path", [FIXED_SCRIPT, RECIPE_PATH, LAUNCHER, "benchmarks/benchmark_lib.sh"])
def test_deleting_a_file_that_a_job_needs_is_one_error(repo, path):
    repo.write({path: None})
    [found] = job_findings(repo)
    assert (found["severity"], found["rule"]) == MISSING[0]
    assert path in found["message"]


@pytest.mark.parametrize("name", ["tiny/1p1b.yaml", "tinny/1p1d.yaml"])
def test_a_slip_in_a_recipes_name_is_an_error_even_beside_a_clone(repo, name):
    repo.commit({LAUNCHER: CLONING})
    repo.replace(MASTER_PATH, "tiny/1p1d.yaml", name)
    [found] = job_findings(repo)
    assert (found["severity"], found["rule"]) == MISSING[0]
    assert RECIPE_PATH in found["fix"]


def test_a_script_that_the_launcher_needs_after_it_submits_the_recipe_must_exist(repo):
    repo.write({LAUNCHER: 'srtctl apply -f "$CONFIG_FILE"\nbash runners/collect.sh\n'})
    [found] = job_findings(repo)
    assert (found["severity"], found["rule"]) == MISSING[0]
    assert "runners/collect.sh" in found["message"]


def test_a_variant_that_the_recipe_lacks_is_missing(repo):
    repo.write({RECIPE_PATH: "base: {name: a}\noverride_b: {name: b}\n"})
    repo.replace(MASTER_PATH, "1p1d.yaml", "1p1d.yaml:override_c")
    assert kinds(repo) == MISSING


def test_recipes_of_another_repository_warn_once_and_are_then_one_note(repo):
    repo.replace(MASTER_PATH, "tiny/1p1d.yaml", "upstream/a.yaml")
    assert kinds(repo) == [("warning", "recipe-not-found")]
    twin = repo.read(MASTER_PATH).partition(DISAGG)[2].replace("a.yaml", "b.yaml")
    repo.append(MASTER_PATH, f"\ntwin{twin}")
    repo.commit()
    assert kinds(repo) == []
    [found] = job_findings(repo, "--notes")
    assert "2 configs name 2 recipes" in found["message"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('source "$(dirname "$0")/benchmark_lib.sh"', MISSING),
        ("bash benchmarks/warm_up.sh", MISSING),
        ("source benchmarks/local.sh || true", []),
        ("[ -f benchmarks/local.sh ] && source benchmarks/local.sh", []),
        ("echo X=1 > benchmarks/local.sh; source benchmarks/local.sh", []),
        ("source /opt/venv/bin/activate", []),
    ],
)
def test_a_file_that_the_script_needs_must_exist(repo, line, expected):
    repo.write({FIXED_SCRIPT: f"{line}\n{VLLM}\n"})
    found = job_findings(repo)
    assert [(f["severity"], f["rule"]) for f in found] == expected
    assert all((f["path"], f["line"]) == (FIXED_SCRIPT, 1) for f in found)


def test_a_launcher_edit_that_turns_configs_away_is_one_error_that_names_them(repo):
    gate = 'case "$MODEL_PREFIX" in\n  tiny) ;;\n  *) exit 1 ;;\nesac\n'
    repo.commit({NODE_LAUNCHER: gate + FILES[NODE_LAUNCHER]})
    repo.replace(NODE_LAUNCHER, "tiny)", "tinier)")
    [found] = job_findings(repo)
    assert (found["severity"], found["path"], found["line"]) == ("error", NODE_LAUNCHER, 3)
    assert f"`{H200}`" in found["message"]
    assert f"`{H200}-agentic`" in found["message"]


@pytest.mark.parametrize(
    "guard",
    [
        '[ -d /weights ] || exit 1\nsrtctl apply -f "$CONFIG_FILE"',
        'if hostname; then srtctl apply -f "$CONFIG_FILE"; exit 0; fi\nexit 1',
        '(exit 1); X=$(exit 1); bash -c "exit 1"\nsrtctl apply -f "$CONFIG_FILE"',
    ],
)
def test_an_exit_that_may_not_end_the_launcher_is_no_fault(repo, guard):
    repo.write({LAUNCHER: guard + "\n"})
    assert kinds(repo) == []


@pytest.mark.parametrize(
    ("guard", "expected"),
    [
        ('if [ "$TP" != 4 ]; then exit 1; fi', MISSING),
        ('case "$CONC" in\n 4|16|32) ;;\n *) exit 1 ;;\nesac', MISSING),
        ('if [ -z "${API_KEY:-}" ]; then exit 1; fi', []),
    ],
)
def test_a_script_that_refuses_a_point_is_an_error(repo, guard, expected):
    serve(repo, f"{guard}\n{VLLM}")
    assert kinds(repo) == expected


def test_launchers_of_one_label_that_pick_different_scripts_warn(repo):
    other = FIXED_SCRIPT.replace(".sh", "_vllm.sh")
    repo.commit({"runners/launch_h200-two.sh": f"bash {other}\n", other: VLLM})
    repo.replace("configs/runners.yaml", "  h200: [", "  h200: [h200-two_0, ")
    assert kinds(repo) == [("warning", "missing-script")]


def test_a_script_that_the_base_lacked_fails_only_a_change_that_sweeps_it(repo):
    repo.commit({FIXED_SCRIPT: None})
    repo.replace(MASTER_PATH, "[4, 16, 32, 64]", "[4, 16]")
    assert (kinds(repo), kinds(repo, "--notes")) == ([], [("note", "missing-script")])
    repo.append(CHANGELOG_PATH, "\n" + entry(H200))
    assert kinds(repo) == MISSING


def test_a_launcher_that_picks_the_plain_script_is_said_not_to_draft_on_its_nodes(repo):
    other = FIXED_SCRIPT.replace(".sh", "_mtp.sh")
    drafting = f"""{VLLM} --speculative-config '{{"method": "mtp", "num_speculative_tokens": 1}}'"""
    repo.commit({"runners/launch_h200-two.sh": f"bash {other}\n", other: drafting})
    repo.replace("configs/runners.yaml", "  h200: [", "  h200: [h200-two_0, ")
    serve(repo, VLLM, "tp: 8, spec-decoding: mtp")
    [found] = [each for each in job_findings(repo) if each["rule"] == "label-mismatch"]
    assert "no server speculates on some of its nodes" in found["message"]
