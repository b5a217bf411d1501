"""What a fork needs: fields and rule levels of its own, and rows in spite of one faulty config."""

import pytest

from sweepgate.plan.environment import job_environment
from sweepgate.scripts.process_changelog import main as process_changelog
from tests.support.review import config, result, review
from tests.support.running import run_main
from tests.support.samples import CHANGELOG_PATH, MASTER_PATH, entry

SETTINGS, RUNNERS, KEY = "configs/sweepgate.yaml", "configs/runners.yaml", "tiny-fp8-h200-own"
OWN_FIELD = "configs:\n  extra-fields: [cache-ratio]\n"


def validate(repo):
    return repo.run("validate", "--format", "json")


def matrix(repo, *flags):
    return repo.run("matrix", *flags, "--format", "json")


def add_config(repo, text, *, swept=True):
    repo.append(MASTER_PATH, text)
    if swept:
        repo.append(CHANGELOG_PATH, "\n" + entry(KEY))


def with_own_field():
    return config(KEY).replace("[4] }", "[4], cache-ratio: 1.5 }\n      - { tp: 4, conc-list: [4] }")


def test_an_unknown_field_is_an_error_that_names_the_setting(repo):
    add_config(repo, with_own_field())
    (found,) = matrix(repo, "--key", KEY).findings("error")
    assert "`configs.extra-fields`" in found["fix"]


def test_an_extra_field_reaches_rows_and_jobs_and_the_innermost_value_wins(repo):
    repo.commit({SETTINGS: OWN_FIELD})
    add_config(repo, with_own_field().replace("  multinode", "  cache-ratio: 2\n  multinode"))
    rows = validate(repo).json["plan"]["single_node"]["8k1k"]
    assert [job_environment(row, "h200_0")["CACHE_RATIO"] for row in rows] == ["1.5", "2"]


def test_a_workers_extra_field_is_that_workers_variable(repo):
    repo.commit({SETTINGS: OWN_FIELD})
    repo.replace(MASTER_PATH, "num-worker: 1\n", "num-worker: 1\n          cache-ratio: 3\n")
    jobs = (job_environment(row, "gb200_0") for row in matrix(repo, "--key", "*").json["rows"])
    assert {name for job in jobs for name in job if "CACHE_RATIO" in name} == {"PREFILL_CACHE_RATIO"}


def test_an_extra_field_cannot_replace_a_standard_variable(repo):
    repo.commit({SETTINGS: OWN_FIELD.replace("cache-ratio", "gpu-count")})
    add_config(repo, with_own_field().replace("cache-ratio", "gpu-count"))
    assert job_environment(matrix(repo, "--key", KEY).json["rows"][0], "h200_0")["GPU_COUNT"] == "8"


@pytest.mark.parametrize("swept", [True, False])
def test_a_change_cannot_allow_its_own_field(repo, swept):
    repo.write({SETTINGS: OWN_FIELD})
    add_config(repo, with_own_field(), swept=swept)
    assert "config-schema" in validate(repo).rules("error")
    assert matrix(repo, "--key", KEY).code == 0


def test_dropping_a_field_that_configs_use_fails(repo):
    add_config(repo, with_own_field())
    repo.commit({SETTINGS: OWN_FIELD})
    repo.write({SETTINGS: None})
    assert "config-schema" in validate(repo).rules("error")


@pytest.mark.parametrize(
    ("level", "code", "severities"), [("error", 1, ["error"]), ("warning", 0, ["warning"]), ("off", 0, [])]
)
def test_the_base_sets_a_rules_level(repo, level, code, severities):
    repo.commit({SETTINGS: f"rules: {{unswept-config: {level}}}"})
    add_config(repo, config(KEY), swept=False)
    done = validate(repo)
    assert (done.code, [found["severity"] for found in done.findings(rule="unswept-config")]) == (
        code,
        severities,
    )


def test_a_change_cannot_lower_a_rule_for_itself(repo):
    repo.write({SETTINGS: "rules: {unswept-config: off, upstream-image: off}"})
    add_config(repo, config(KEY, image="acme/vllm:v1"), swept=False)
    assert validate(repo).rules("error") == ["unswept-config"]
    assert result(repo, "upstream-image") == "fail"


def test_a_review_check_that_is_off_is_no_pass_and_one_that_warns_can_be_made_to_fail(repo):
    repo.commit({SETTINGS: "rules: {upstream-image: off}"})
    add_config(repo, config(KEY, image="acme/vllm:v1"))
    assert (result(repo, "upstream-image"), review(repo).rules("error")) == ("n/a", [])
    repo.git("stash", "--quiet")
    repo.commit({SETTINGS: "rules: {upstream-image: error}"})
    repo.git("stash", "pop", "--quiet")
    assert validate(repo).rules("error") == ["upstream-image"]


@pytest.mark.parametrize(("rule", "text"), [("config-schema", with_own_field()), ("unknown-config", "")])
def test_no_level_passes_a_change_that_cannot_be_planned(repo, rule, text):
    repo.commit({SETTINGS: f"rules: {{{rule}: off}}"})
    add_config(repo, text)
    assert validate(repo).rules("error") == [rule]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("{unswept-confg: off}", "Did you mean `unswept-config`?"),
        ("{eval-score: off}", "not a rule whose level can be set"),
        ("{unswept-config: never}", "Write error, warning or off."),
        ("[unswept-config]", "must map rule ids to levels"),
    ],
)
def test_a_faulty_level_is_an_error(repo, text, said):
    repo.write({SETTINGS: f"rules: {text}\n"})
    done = repo.run("validate")
    assert (done.code, f"{SETTINGS}:1" in done.text, said in done.text) == (1, True, True)


def test_a_look_at_all_configs_gives_their_rows_and_names_a_faulty_one(repo):
    sound = len(matrix(repo).json["rows"])
    add_config(repo, config(KEY).replace("tp: 8", "tp: 8, dcp-size: 3"))
    done = matrix(repo)
    assert (done.code, len(done.json["rows"])) == (0, sound + 1)
    assert [KEY in found["message"] for found in done.findings("warning", "config-schema")] == [True]
    assert matrix(repo, "--key", KEY).code == 1

    repo.replace(MASTER_PATH, "dcp-size: 3", "dcp: 3")
    done = matrix(repo)
    assert (done.code, len(done.json["rows"]), done.rules("error")) == (1, sound, ["config-schema"])


@pytest.mark.parametrize(("nodes", "severity"), [("[a_0]", "warning"), ("[a_1]", "error")])
def test_a_repeated_key_is_an_error_only_if_its_values_differ(repo, nodes, severity):
    repo.replace(RUNNERS, "labels:\n", f"labels:\n  twice: [a_0]\n  twice: {nodes}\n")
    add_config(repo, config(KEY))
    assert [found["severity"] for found in validate(repo).findings(rule="duplicate-key")] == [severity]
    repo.commit()
    flags = ("--base-ref", "HEAD~1", "--head-ref", "HEAD", "--changelog-file", CHANGELOG_PATH)
    assert run_main(process_changelog, *flags, cwd=repo.path).code == (severity == "error")
