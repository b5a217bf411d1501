import pytest

from tests.support.samples import CHANGELOG, CHANGELOG_PATH, MASTER, MASTER_PATH, RECIPE, entry

ARCHIVE = "configs/deprecated/acme-master.yaml"
RECIPE_PATH = "benchmarks/multi_node/srt-slurm-recipes/tiny/1p1d.yaml"
SCRIPT = "benchmarks/single_node/fixed_seq_len/tiny_fp4_b200.sh"
SGLANG, DYNAMO = "tiny-fp4-b200-sglang", "tiny-fp8-gb200-dynamo-vllm"
BLOCKS = {block.partition(":")[0]: f"{block.rstrip()}\n" for block in MASTER.split("\n\n")}


def retire(repo, *keys, flags=()):
    return repo.run("retire", *(f"--key={key}" for key in keys), *flags, "--format", "json")


def passes(repo):
    return repo.run("validate", "--format", "json").rules("error") == []


@pytest.mark.parametrize("key", BLOCKS)
def test_a_config_moves_out_and_every_other_byte_stays(repo, key):
    assert retire(repo, key).json["files"] == [MASTER_PATH, ARCHIVE, CHANGELOG_PATH]
    assert repo.read(MASTER_PATH) == "\n".join(block for name, block in BLOCKS.items() if name != key)
    assert repo.read(ARCHIVE) == BLOCKS[key]
    assert f"- {key}\n  retired: true\n" in repo.read(CHANGELOG_PATH).removeprefix(CHANGELOG)
    assert passes(repo)


def test_a_comment_goes_with_the_config_below_it(repo):
    commented = {key: f"# About {key}\n{block}" for key, block in BLOCKS.items()}
    repo.commit({MASTER_PATH: "\n".join(commented.values()).replace("\n", "\r\n")})
    retire(repo, SGLANG)
    assert repo.read(ARCHIVE) == commented.pop(SGLANG).replace("\n", "\r\n")
    assert repo.read(MASTER_PATH) == "\n".join(commented.values()).replace("\n", "\r\n")


def test_the_files_that_nothing_else_uses_are_listed_and_left(repo):
    setup = "benchmarks/multi_node/srt-slurm-recipes/configs/fix.sh"
    repo.commit({RECIPE_PATH: f"{RECIPE}setup_script: fix.sh\n", setup: "true\n"})
    assert retire(repo, SGLANG, DYNAMO).json["orphans"] == [setup, RECIPE_PATH, SCRIPT]
    assert repo.git("ls-files", "--deleted") == ""
    repo.write(dict.fromkeys([setup, RECIPE_PATH, SCRIPT]))
    assert passes(repo)


@pytest.mark.parametrize(
    "files",
    [
        {MASTER_PATH: MASTER + "".join(BLOCKS[key].replace(key, f"{key}-b") for key in (SGLANG, DYNAMO))},
        {"runners/launch_h200-lab.sh": f"source {SCRIPT}\ncat recipes/tiny/1p1d.yaml\n"},
    ],
    ids=["another config runs it", "another script names it"],
)
def test_a_file_that_is_still_used_is_no_orphan(repo, files):
    repo.commit(files)
    assert retire(repo, SGLANG, DYNAMO).json["orphans"] == []


def test_a_planner_that_does_not_know_retired_entries_gets_none(repo):
    repo.commit({"utils/process_changelog.py": "import yaml\n"})
    done = retire(repo, SGLANG)
    assert (done.json["files"], done.rules()) == ([MASTER_PATH, ARCHIVE], ["not-edited"])
    assert passes(repo)


def test_every_config_can_be_retired_and_one_of_them_twice(repo):
    retire(repo, "*")
    assert passes(repo)
    repo.commit({MASTER_PATH: BLOCKS[SGLANG]})
    assert "configs/deprecated/2-acme-master.yaml" in retire(repo, SGLANG).json["files"]
    assert repo.read(ARCHIVE) == MASTER


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({CHANGELOG_PATH: f"{CHANGELOG}\n{entry(SGLANG)}"}, "This new entry sweeps"),
        (
            {
                MASTER_PATH: MASTER.replace("acme/Tiny-FP4", "&m acme/Tiny").replace(
                    "m\n  model: acme/Tiny\n", "m\n  model: *m\n"
                )
            },
            "cannot move alone",
        ),
    ],
)
def test_a_retirement_that_would_break_something_is_not_begun(repo, files, words):
    repo.write(files)
    before = repo.git("diff")
    refused = retire(repo, SGLANG)
    assert (refused.code, repo.git("diff")) == (1, before)
    assert words in refused.text


def test_a_dry_run_writes_nothing(repo):
    assert retire(repo, SGLANG, flags=["--dry"]).json["orphans"] == [SCRIPT]
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize(("folder", "orphans"), [("drafts", [SCRIPT]), ("fixed_seq_len", []), ("$KIND", [])])
def test_naming_a_namesake_in_another_folder_does_not_keep_a_script(repo, folder, orphans):
    namesake = SCRIPT.replace("fixed_seq_len", "drafts")
    repo.commit({namesake: f'echo "See {SCRIPT.replace("fixed_seq_len", folder)}"\n'})
    assert retire(repo, SGLANG).json["orphans"] == orphans
