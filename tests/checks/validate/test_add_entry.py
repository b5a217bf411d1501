from tests.support.changes import B200, H200, bump_image, validate
from tests.support.running import start_task
from tests.support.samples import CHANGELOG, CHANGELOG_PATH, entry


def test_the_entry_for_a_changed_config_passes_validation(repo):
    bump_image(repo)
    assert repo.run("changelog.add", "--pr", "7").code == 0
    described = f"Update the image of {B200} from lmsysorg/sglang:v0.5.0 to lmsysorg/sglang:v0.6.0"
    assert repo.read(CHANGELOG_PATH) == CHANGELOG + "\n" + entry(B200, link=7, description=described)
    assert validate(repo, "--pr", "7").findings() == []


def test_running_it_again_adds_nothing(repo):
    bump_image(repo)
    repo.run("changelog.add")
    once = repo.read(CHANGELOG_PATH)
    assert "already named" in repo.run("changelog.add").err
    assert repo.read(CHANGELOG_PATH) == once


def test_a_description_stays_text(repo):
    text = 'Fix: "it" #12 \\ 更新\n- config-keys: [x]\u2028\t😀'
    repo.run("changelog.add", "--key", H200, "--description", text, "--evals-only")
    (written,) = validate(repo).json["plan"]["changelog_metadata"]["entries"]
    assert (written["description"], written["evals-only"]) == ([text], True)


def test_a_changed_script_names_the_configs_it_reaches(repo):
    repo.replace("benchmarks/single_node/fixed_seq_len/tiny_fp4_b200.sh", "8888", "9999")
    repo.run("changelog.add", "--description", "Move the port")
    assert repo.read(CHANGELOG_PATH).endswith(entry(B200, description="Move the port"))


def test_a_refusal_or_a_dry_run_writes_nothing(repo):
    assert repo.run("changelog.add").code == 1
    assert f"`{H200}`" in repo.run("changelog.add", "--key", "tiny-fp8-h200-vlm", "--description", "x").err
    assert repo.run("changelog.add", "--key", H200, "--description", "x", "--dry").code == 0
    assert repo.read(CHANGELOG_PATH) == CHANGELOG


def test_entries_added_at_once_are_all_kept(repo):
    add = ("changelog.add", "--key", H200, "--description")
    texts = [f"Writer {number}" for number in range(3)]
    writers = [start_task(*add, text, cwd=repo.path) for text in texts]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert [repo.read(CHANGELOG_PATH).count(text) for text in texts] == [1, 1, 1]
