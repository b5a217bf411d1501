import pytest

from tests.support.repos import Repo
from tests.support.samples import CHANGELOG, CHANGELOG_PATH, FILES, MASTER, MASTER_PATH, RECIPE

KEY = "tiny-fp8-gb200-dynamo-vllm"
RECIPE_PATH = "benchmarks/multi_node/srt-slurm-recipes/tiny/1p1d.yaml"
OLD, NEW = "vllm/vllm-openai:v0.10.0-arm", "vllm/vllm-openai:v0.11.0-arm"
ROUTED = MASTER.replace(
    "  disagg: true\n", '  disagg: true\n  router: { name: dynamo-router, version: "1.1" }\n'
)
TWIN = MASTER[MASTER.index(KEY) :].replace(KEY, f"{KEY}-twin").replace("[8, 64]", "[128]")


def bump(repo, *flags, key=KEY, image=NEW):
    return repo.run("bump", "--key", key, "--image", image, *flags, "--format", "json")


def passes(repo):
    return repo.run("validate", "--format", "json").rules("error") == []


def test_the_config_its_recipe_and_the_changelog_change(repo):
    done = bump(repo, "--pr", "7", "--repo", "acme/bench")
    assert (done.code, done.json["files"]) == (0, [RECIPE_PATH, MASTER_PATH, CHANGELOG_PATH])
    assert repo.read(MASTER_PATH) == MASTER.replace(OLD, NEW)
    assert repo.read(RECIPE_PATH) == RECIPE.replace(OLD, NEW)
    entry = repo.read(CHANGELOG_PATH).removeprefix(CHANGELOG)
    assert all(part in entry for part in (KEY, f"from {OLD} to {NEW}", "acme/bench/pull/7"))
    assert passes(repo)


def test_another_config_with_the_same_image_stays(repo):
    bump(repo, key="tiny-fp8-h200-vllm", image="vllm/vllm-openai:v0.11.0")
    assert repo.read(MASTER_PATH) == MASTER.replace("v0.10.0", "v0.11.0", 1)


def test_a_tree_in_a_subfolder_is_edited_there(tmp_path):
    repo = Repo.create(tmp_path, {f"e2e/{path}": text for path, text in FILES.items()})
    edited = [f"e2e/{path}" for path in (RECIPE_PATH, MASTER_PATH, CHANGELOG_PATH)]
    assert bump(repo).json["files"] == repo.git("diff", "--name-only").split() == edited
    assert passes(repo)


def test_a_dry_run_shows_the_edit_and_writes_nothing(repo):
    shown = repo.run("bump", "--key", KEY, "--image", NEW, "--dry")
    assert f"+  container: {NEW}" in shown.out
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    "written",
    [
        f'model:\n  container: "{OLD}"   # why\n',
        f"model: {{ path: é, container: '{OLD}' }}\nidentity:\n  container: {{ image: {OLD} }}",
        f"\ufeff# 镜像 😀\r\nmodel:\r\n  container: {OLD}\r\n",
        f"model:\n  container: &image {OLD}\nidentity:\n  container:\n    image: *image\n",
        f"base:\n  model: {{ container: {OLD} }}\noverride_a:\n  frontend: {{ image: {OLD} }}\n",
        f"base: {{}}\nzip_override_a:\n  model:\n    container:\n    - {OLD}\n    - {OLD}\n",
    ],
)
def test_no_other_byte_of_a_recipe_changes(repo, written):
    repo.commit({RECIPE_PATH: written})
    assert bump(repo).code == 0
    assert repo.read(RECIPE_PATH) == written.replace(OLD, NEW)


def test_windows_line_ends_stay(repo):
    repo.git("config", "core.autocrlf", "true")
    files = {path: repo.read(path).replace("\n", "\r\n") for path in (MASTER_PATH, CHANGELOG_PATH)}
    repo.commit(files)
    bump(repo)
    assert repo.read(MASTER_PATH) == files[MASTER_PATH].replace(OLD, NEW)
    changelog = repo.read(CHANGELOG_PATH)
    assert changelog.startswith(files[CHANGELOG_PATH])
    assert changelog.count("\n") == changelog.count("\r\n")
    assert passes(repo)


def test_a_recipe_keeps_its_alias_and_its_spelling_of_the_registry(repo):
    recipe = "model:\n  container: dynamo-trtllm\nidentity:\n  container:\n    image: nvcr.io/nv/trt:1\n"
    repo.commit({MASTER_PATH: MASTER.replace(OLD, "nvcr.io#nv/trt:1"), RECIPE_PATH: recipe})
    bump(repo, image="nvcr.io#nv/trt:2")
    assert repo.read(RECIPE_PATH) == recipe.replace("trt:1", "trt:2")


def test_the_router_and_the_dynamo_pin_move_together(repo):
    pins = "dynamo:\n  version: 1.1\nidentity:\n  frameworks: { dynamo: '1.1', vllm: '0.10' }\n"
    repo.commit({MASTER_PATH: ROUTED, RECIPE_PATH: RECIPE + pins})
    done = bump(repo, "--router-version", "1.20")
    assert repo.read(MASTER_PATH) == ROUTED.replace(OLD, NEW).replace('"1.1"', '"1.20"')
    # Unquoted, 1.20 would be the number 1.2.
    assert repo.read(RECIPE_PATH).endswith(pins.replace("'1.1'", "'1.20'").replace("1.1", '"1.20"'))
    assert "state vllm `0.10`" in done.findings("note")[0]["message"]
    assert repo.run("validate", "--format", "json").findings(rule="router-version") == []


@pytest.mark.parametrize(
    ("files", "flags", "words"),
    [
        ({MASTER_PATH: f"{MASTER}\n{TWIN}"}, (), f"shared with `{KEY}-twin`"),
        ({}, ("--router-version", "1.2.0"), "has no router"),
        (
            {MASTER_PATH: ROUTED, RECIPE_PATH: f"{RECIPE}dynamo:\n  hash: 4080263bb\n"},
            ("--router-version", "1.2.0"),
            "pins Dynamo to a commit",
        ),
        (
            {
                MASTER_PATH: MASTER.replace(OLD, f"&arm {OLD}")
                + TWIN.replace(OLD, "*arm").replace("1p1d", "2p")
            },
            (),
            f"`{KEY}-twin.image` would change too",
        ),
    ],
)
def test_an_edit_that_cannot_be_made_whole_is_not_begun(repo, files, flags, words):
    repo.commit(files)
    refused = bump(repo, *flags)
    assert refused.code == 1
    assert words in refused.text
    assert repo.git("status", "--porcelain") == ""


def test_configs_that_share_a_recipe_are_bumped_together(repo):
    repo.commit({MASTER_PATH: f"{MASTER}\n{TWIN}"})
    assert bump(repo, key=f"{KEY}*").code == 0
    assert OLD not in repo.read(MASTER_PATH) + repo.read(RECIPE_PATH)
    assert passes(repo)


def test_a_second_bump_adds_no_second_entry(repo):
    bump(repo)
    assert "nothing to change" in bump(repo).text
    assert bump(repo, image="vllm/vllm-openai:v0.12.0").json["files"] == [RECIPE_PATH, MASTER_PATH]
    assert passes(repo)


@pytest.mark.parametrize("image", ["", "a b", "x\nmodel: y", "vllm/vllm-openai:", "'a"])
def test_what_is_no_image_is_refused(repo, image):
    assert bump(repo, image=image).code == 2


@pytest.mark.corpus
def test_a_real_bump_is_reproduced_with_the_router_version_that_it_forgot(history, tmp_path):
    merge = history.git("log", "--all", "-1", "--format=%H", "--fixed-strings", "--grep", "(#2338)")
    history.git("clone", "--quiet", "--shared", "--no-checkout", ".", str(tmp_path / "clone"))
    clone, dynamo = Repo(tmp_path / "clone"), "1.3.0.dev20260710"
    clone.git("checkout", "--quiet", f"{merge}^")
    image = "vllm/vllm-openai:nightly-4080263bb2c5d10deac17aaeb88e0823bc35bca9"
    done = bump(
        clone, "--router-version", dynamo, "--base", "HEAD", key="minimaxm3-fp8-b300-dynamo-vllm", image=image
    )

    # The PR also replaced one of the eight recipes.
    differing = clone.git("diff", "--name-only", "--no-renames", merge).split()
    recipes = [path for path in done.json["files"] if path.startswith("benchmarks/")]
    assert (len(recipes), len(set(recipes) - set(differing))) == (8, 7)
    added = [line for line in clone.git("diff", "--", "configs").split("\n") if line.startswith("+ ")]
    assert added == [f"+  image: {image}", f'+  router: {{ name: dynamo-router, version: "{dynamo}" }}']
    assert clone.run("validate", "--base", "HEAD").code == 0


def test_a_recipe_from_another_repository_is_pointed_out(repo):
    repo.commit({RECIPE_PATH: None})
    done = bump(repo)
    assert (done.json["files"], done.rules("warning")) == ([MASTER_PATH, CHANGELOG_PATH], ["not-edited"])
