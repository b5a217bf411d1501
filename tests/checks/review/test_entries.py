import pytest

from tests.support.review import FIXED_SCRIPT, MODELS, config, result, review
from tests.support.samples import FILES, MASTER_PATH


@pytest.mark.parametrize(
    ("framework", "image", "runner", "expected"),
    [
        ("vllm", "docker.io#vllm/vllm-openai@sha256:ab", "h200", "pass"),
        ("sglang", "rocm/sgl-dev:1", "cluster:mi300x-lab", "fail"),
        ("vllm", "ghcr.io/vllm/fork:1", "h200", "fail"),
        ("vllm", "acme/vllm:1", "rtx6000pro-lab", "human"),
        ("dynamo-sglang", "acme/sglang:1", "h200", "human"),
        ("sglang", "lmsysorg/sglang-staging:dev", "h200", "human"),
        ("vllm", "vllm/vllm-openai:cu13-pr-123", "h200", "human"),
    ],
)
def test_upstream_image(repo, framework, image, runner, expected):
    repo.append(MASTER_PATH, config("new", framework, image, runner))
    assert result(repo, "upstream-image") == expected


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ("/mnt/images/vllm.sqsh", "fail"),
        ("nvcr.io#nvidia/trt:1", "pass"),
        ("vllm/vllm-openai:TBD", "human"),
        ("v0.5.11", "human"),
        ("registry.internal:5000/vllm:1", "human"),
    ],
)
def test_local_image(repo, image, expected):
    repo.append(MASTER_PATH, config("new", image=image))
    assert result(repo, "local-image") == expected


@pytest.mark.parametrize(
    ("added", "expected"),
    [
        (config("new", "trt", precision="fp4"), "pass"),
        (config("new", "dynamo-trt", runner="gb200"), "pass"),
        (config("new", "trt", runner="h100"), "fail"),
        (config("new", "trt", prefix="tiny2"), "fail"),
        (config("new", "trt", runner="rtx6000pro"), "human"),
        (config("new", "trt", runner="h100") + config("first", runner="h100"), "human"),
    ],
)
def test_engine_first(repo, added, expected):
    repo.append(MASTER_PATH, added)
    assert result(repo, "engine-first") == expected


def test_a_forerunner_on_another_engine_than_the_assigned_one_needs_a_person(repo):
    repo.commit({"MODELS.md": f"{MODELS}\n| Model | Primary engines |\n|-|-|\n| Tiny (`tiny`) | SGLang |\n"})
    repo.append(MASTER_PATH, config("new", "trt"))
    assert result(repo, "engine-first") == "human"


def test_a_new_family_is_a_notice_until_the_title_calls_it_a_refresh(repo):
    repo.append(MASTER_PATH, config("same-family"))
    assert result(repo, "new-family") == "pass"
    repo.append(MASTER_PATH, config("other-family", precision="fp4"))
    repo.write({FIXED_SCRIPT.replace("fp8", "fp4"): FILES[FIXED_SCRIPT]})
    assert (review(repo).rules(), result(repo, "new-family")) == (["new-family"], "pass")
    assert review(repo).rules("note") == ["new-family"]
    titled = review(repo, "--title", "Refresh Tiny / 刷新")
    assert (titled.code, titled.rules("error")) == (1, ["new-family"])


def test_a_stacked_base_does_not_hide_a_new_family(repo):
    repo.git("switch", "--quiet", "--create", "stacked")
    repo.append(MASTER_PATH, config("new", precision="fp4"))
    repo.commit()
    repo.replace(MASTER_PATH, "openai:v1", "openai:v2")
    assert result(repo, "new-family", "--title", "Bump Tiny") == "fail"


def test_without_a_title_the_commits_say_whether_a_new_family_is_meant(repo):
    repo.git("switch", "--quiet", "--create", "work")
    repo.append(MASTER_PATH, config("new", precision="fp4"))
    repo.commit(None, "Refresh the image")
    found = repo.run("review", "--base", "main", "--format", "json").findings(rule="new-family")
    assert [finding["severity"] for finding in found] == ["warning"]


NOTICE = "\n**August 6, 2026** is the last day for Single-turn 8k1k on Old (`old`).\n"


@pytest.mark.parametrize(
    ("cells", "prose", "day", "expected"),
    [
        ("Single-turn 8k1k | Single-turn 1k1k", "", "2026-08-07", "pass"),
        ("None (retired 2026-07-18) | ", "", "2026-08-07", "fail"),
        ("— (retired 2026-07-18) | ", "", "2026-08-07", "fail"),
        ("Single-turn 8k1k (until 2026-08-06) | ", "", "2026-08-06", "pass"),
        ("Single-turn 8k1k (until 2026-08-06) | ", "", "2026-08-07", "fail"),
        (
            "Single-turn 8k1k | all fp8 recipes (removed 2026-08-04, [#1](http://x/1k1k))",
            "",
            "2026-08-07",
            "fail",
        ),
        ("Single-turn 8k1k | ", NOTICE, "2026-08-06", "pass"),
        ("Single-turn 8k1k | ", NOTICE, "2026-08-07", "human"),
        ("Agentic coding | ", "", "2026-08-07", "human"),
    ],
)
def test_deprecated(repo, cells, prose, day, expected):
    repo.commit({"MODELS.md": "\ufeff" + f"{MODELS}| Old | `old` | {cells} |\n{prose}".replace("\n", "\r\n")})
    repo.append(MASTER_PATH, config("new", prefix="old"))
    assert result(repo, "deprecated", "--date", day) == expected


def test_a_change_cannot_list_its_own_model(repo):
    repo.append("MODELS.md", "| New | `new` | Single-turn 8k1k | |\n")
    repo.append(MASTER_PATH, config("new", prefix="new"))
    assert result(repo, "deprecated") == "human"
