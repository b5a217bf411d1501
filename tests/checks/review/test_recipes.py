import pytest

from tests.support.review import LAUNCHER, RECIPE_PATH, RECIPES, result, review
from tests.support.samples import CHANGELOG_PATH, MASTER_PATH, RECIPE, entry

IMAGE = "vllm/vllm-openai:v0.10.0-arm"
HASH = "46520ca59afe992fb5ef61b3197b2316f8df9b2b"


@pytest.mark.parametrize(
    ("container", "expected"),
    [
        (f"docker.io#{IMAGE}", "pass"),
        ("dynamo-vllm", "pass"),
        ("dynamo-other", "human"),
        ("vllm/vllm-openai:v0.9", "fail"),
        (f"{IMAGE}\nidentity: {{container: {{image: vllm/other}}}}", "fail"),
    ],
)
def test_recipe_image(repo, container, expected):
    repo.append(LAUNCHER, 'cat > srtslurm.yaml <<EOF\ncontainers:\n  dynamo-vllm: "${SQUASH_FILE}"\nEOF\n')
    repo.replace(RECIPE_PATH, IMAGE, container)
    assert result(repo, "recipe-image") == expected


def test_a_bump_finds_the_old_image_in_selected_and_unselected_recipes(repo):
    repo.commit({f"{RECIPES}/tiny/unused.yaml": RECIPE})
    repo.replace(MASTER_PATH, IMAGE, "vllm/vllm-openai:v0.11.0-arm")
    found = [(f["severity"], f["path"], f["line"]) for f in review(repo).findings(rule="old-image")]
    assert found == [("error", RECIPE_PATH, 4), ("note", f"{RECIPES}/tiny/unused.yaml", 4)]


def _with_router(repo, version):
    repo.replace(
        MASTER_PATH, "  disagg:", f'  router: {{name: dynamo-router, version: "{version}"}}\n  disagg:'
    )


@pytest.mark.parametrize(
    ("reported", "pins", "expected"),
    [
        ("1.10", "dynamo: {version: 1.10}", "pass"),
        ("1.2.0", "dynamo: {wheel: 1.3.0}", "fail"),
        (HASH[:12], f"dynamo: {{hash: {HASH}}}", "pass"),
        (HASH[::-1], f"dynamo: {{hash: {HASH}}}", "fail"),
        ("1.3.0", f"dynamo: {{hash: {HASH}}}", "human"),
        ("1.3.0", f"dynamo: {{hash: {HASH}}}\nidentity: {{frameworks: {{dynamo: 1.3.0}}}}", "pass"),
    ],
)
def test_router_version(repo, reported, pins, expected):
    _with_router(repo, reported)
    repo.append(RECIPE_PATH, f"{pins}\n")
    assert result(repo, "router-version") == expected


def test_a_stale_router_counts_only_when_one_side_changes(repo):
    _with_router(repo, "1.2.0")
    repo.commit({RECIPE_PATH: RECIPE + "dynamo: {version: 1.3.0}\n"})
    repo.replace(MASTER_PATH, "[8, 64]", "[8]")
    assert [f["severity"] for f in review(repo).findings(rule="router-version")] == ["note"]


ZIPPED = f"""\
base:
  model: {{container: {IMAGE}}}
  resources: {{prefill_workers: 1, decode_workers: 9}}
zip_override_a:
  resources: {{decode_workers: [1, 2]}}
  benchmark: {{concurrencies: [[64, 8], [8]]}}
"""


@pytest.mark.parametrize(("index", "expected"), [(0, "pass"), (1, "fail"), (2, "human")])
def test_workers_and_concurrency_follow_the_selected_override(repo, index, expected):
    repo.write({RECIPE_PATH: ZIPPED})
    repo.replace(MASTER_PATH, "1p1d.yaml", f"1p1d.yaml:zip_override_a[{index}]")
    assert [result(repo, "workers"), result(repo, "concurrency")] == [expected] * 2


def test_a_recipe_from_elsewhere_needs_a_person_though_one_here_has_its_name(repo):
    repo.replace(MASTER_PATH, "recipes/tiny/", "recipes/other/")
    done = review(repo)
    assert (done.code, set(done.rules("human"))) == (
        3,
        {"recipe-image", "workers", "concurrency", "gpu-count", "label-mismatch"},
    )


@pytest.mark.parametrize(
    ("edit", "expected"),
    [({}, "pass"), ({RECIPE_PATH: RECIPE + "slurm: {time: 1}\n"}, "fail"), ({LAUNCHER: "srun\n"}, "human")],
)
def test_append_only(repo, edit, expected):
    repo.replace(MASTER_PATH, "[8, 64]", "[8, 64, 128]")
    repo.append(CHANGELOG_PATH, "\n" + entry("tiny-fp8-gb200-dynamo-vllm", extra="  append-only: true\n"))
    repo.write(edit)
    assert result(repo, "append-only") == expected


def test_deleting_a_recipe_that_is_still_selected_needs_a_person(repo):
    repo.write({RECIPE_PATH: None})
    assert result(repo, "recipe-image") == "human"


def test_one_stale_recipe_is_one_error_with_all_of_its_lines(repo):
    image = "vllm/vllm-openai:v0.10.0-arm"
    repo.commit({RECIPE_PATH: f"{repo.read(RECIPE_PATH)}identity:\n  container:\n    image: {image}\n"})
    repo.replace(MASTER_PATH, image, "vllm/vllm-openai:v0.11.0-arm")
    found = repo.run("validate", "--base", "HEAD", "--format", "json").findings("error")
    (stale,) = (finding for finding in found if finding["rule"] != "unswept-config")
    assert (stale["rule"], stale["path"], stale["line"]) == ("recipe-image", RECIPE_PATH, 4)
    assert [place["path"] for place in stale["related"]] == [MASTER_PATH, RECIPE_PATH]
