"""Steps that the tests of `validate` and its scripts share."""

from tests.support.samples import CHANGELOG_PATH, MASTER_PATH, entry

H200, B200 = "tiny-fp8-h200-vllm", "tiny-fp4-b200-sglang"
AGENTIC, DISAGG = "tiny-fp8-h200-vllm-agentic", "tiny-fp8-gb200-dynamo-vllm"


def add_entry(repo, *keys, **fields):
    repo.append(CHANGELOG_PATH, "\n" + entry(*keys, **fields))


def bump_image(repo):
    repo.replace(MASTER_PATH, "sglang:v0.5.0", "sglang:v0.6.0")


def validate(repo, *args):
    return repo.run("validate", "--format", "json", *args)


def line_of(repo, path, text):
    """The last line that holds the text."""
    lines = (repo.path / path).read_bytes().decode(errors="replace").split("\n")
    return max(number for number, line in enumerate(lines, 1) if text in line)


def only_error(result):
    assert result.code == 1, result.text
    (finding,) = result.findings("error")
    assert finding["fix"]
    return finding
