from sweepgate.checks.review.task import validation_findings
from sweepgate.core.change import resolve_change
from tests.support import PROJECT, samples
from tests.support.repos import Repo
from tests.support.review import CURVE, CURVE_PATH, FIXED_SCRIPT, LAUNCHER, RECIPE_PATH, config, review
from tests.support.samples import MASTER_PATH


def _validated(repo):
    found = validation_findings(resolve_change(repo.checkout(), "HEAD"))
    return sorted((finding.rule, finding.severity.value) for finding in found)


def test_a_change_to_prose_has_nothing_to_check(repo):
    repo.write({"README.md": "Hello\n"})
    done = review(repo)
    assert (done.code, {check["result"] for check in done.json["checks"]}) == (0, {"n/a"})


def test_text_output_gives_the_place_and_the_table(repo):
    repo.replace(MASTER_PATH, "lmsysorg/sglang:v0.5.0", "acme/sglang:1")
    done = repo.run("review", "--base", "HEAD")
    assert done.code == 1
    assert f"{MASTER_PATH}:21: error:" in done.out
    assert "1 fail" in done.out


def test_a_bad_date_is_a_usage_error(repo):
    assert review(repo, "--date", "3 August").code == 2


def test_validate_only_warns_of_what_a_signoff_may_excuse(repo):
    repo.append(MASTER_PATH, config("new", image="/images/x.sqsh"))
    assert _validated(repo) == [("local-image", "error"), ("upstream-image", "warning")]


def test_validate_does_not_block_on_a_fault_of_the_base(repo):
    repo.replace(RECIPE_PATH, "v0.10.0-arm", "v0.9.0-arm")
    assert _validated(repo) == [("recipe-image", "error")]
    repo.commit()
    repo.replace(MASTER_PATH, "[8, 64]", "[8]")
    assert _validated(repo) == [("recipe-image", "note")]


def test_faults_outside_the_change_are_shown_on_request(repo):
    repo.replace(RECIPE_PATH, "decode_workers: 1", "decode_workers: 2")
    repo.commit()
    assert review(repo).json["findings"] == []
    noted = review(repo, "--notes")
    assert (noted.code, noted.rules("note")) == (0, ["workers"])


def test_changed_recipes_and_curves_must_be_well_formed(repo):
    repo.append(RECIPE_PATH, "name: again\n")
    repo.write({CURVE_PATH: CURVE.replace("2.49", "4.49")})
    assert _validated(repo) == [("duplicate-key", "error"), ("golden-format", "error")]


def test_what_cannot_be_read_is_not_a_pass(repo):
    repo.append(RECIPE_PATH, "a: [\n")
    results = {check["id"]: check["result"] for check in review(repo).json["checks"]}
    assert (results["workers"], results["golden-al"]) == ("human", "human")
    assert _validated(repo) == [("yaml-syntax", "error")]


def test_a_faulty_config_is_left_to_the_rules_for_configs(repo):
    repo.replace(MASTER_PATH, "tp: 2,", "tp: many,")
    assert _validated(repo) == []


def test_script_habits_warn(repo):
    repo.write({FIXED_SCRIPT: "vllm serve --a --b --c --d --e --enable-expert-parallel &\n"})
    repo.append(LAUNCHER, "srun --container-image=/images/x.sqsh\n")
    assert _validated(repo) == [("script-style", "warning")] * 3


def _project_files():
    folders = ("configs", "benchmarks", "runners", "golden_al_distribution")
    paths = [PROJECT / "MODELS.md", *(path for name in folders for path in (PROJECT / name).rglob("*.*"))]
    return {str(path.relative_to(PROJECT)): path.read_bytes() for path in paths if path.is_file()}


def test_this_repository_passes_its_own_review(tmp_path):
    files = _project_files()
    policy = {
        name: data for name, data in files.items() if name.startswith(("MODELS", "golden", "configs/sw"))
    }
    repo = Repo.create(tmp_path, policy | {samples.CHANGELOG_PATH: ""})
    repo.write(files)
    assert {finding["rule"] for finding in review(repo).json["findings"]} == {"new-family"}


def test_a_pin_in_this_repositorys_library_fails_the_configs_that_start_sglang_with_it(tmp_path):
    repo = Repo.create(tmp_path, _project_files() | {samples.CHANGELOG_PATH: ""})
    library = "benchmarks/benchmark_lib.sh"
    repo.replace(library, "start_server() {\n", "start_server() {\n    export SGLANG_SIMULATE_ACC_LEN=3.99\n")
    done = review(repo)
    found = done.findings(rule="golden-al")
    assert (done.code, {(f["severity"], f["path"]) for f in found}) == (1, {("error", library)})
    assert any("3.99" in f["message"] and "3.39" in f["message"] for f in found)
    assert any("only agentic configs" in f["message"] for f in found)
