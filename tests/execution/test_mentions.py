"""A file that a job may use moves its digest, however loosely it is named."""

import pytest

from sweepgate.core.change import resolve_change
from sweepgate.execution.digest import point_digest
from sweepgate.execution.reach import reached_configs
from sweepgate.plan.expand import Expander
from tests.support.rehearsal import FILES, LIBRARY, SCRIPT, SWEEP, TEMPLATE
from tests.support.shell import Memory

HERE = SCRIPT.rpartition("/")[0]
TOOL = "python3 benchmarks/tool.py"


def moves(files, edit):
    revisions = Memory(FILES | files), Memory(FILES | files | edit)
    row = Expander.at(revisions[0]).jobs(["tiny-fp8-h200-vllm"])[0].row
    before, after = (point_digest(revision, row) for revision in revisions)
    assert before and after
    return before != after


def running(code):
    return {SCRIPT: f"{FILES[SCRIPT]}{code}\n"}


def with_step(step):
    first = FILES[TEMPLATE].split("steps:\n")[1].partition("-")[0]
    return {TEMPLATE: FILES[TEMPLATE].replace("steps:\n", f"steps:\n{first}- {step}\n", 1)}


@pytest.mark.parametrize(
    ("code", "path"),
    [
        ("serve $(cat VERSION)", "VERSION"),
        ("serve $(< VERSION)", "VERSION"),
        ("serve $(ls benchmarks/tuned/*.json)", "benchmarks/tuned/b.json"),
        ("serve --config /workspace/server.json", "server.json"),
        ("serve @benchmarks/a.args", "benchmarks/a.args"),
        ("pip install -rbenchmarks/pins.txt", "benchmarks/pins.txt"),
        ("cp 'benchmarks/E=256, N=128.json' /usr/lib/", "benchmarks/E=256, N=128.json"),
        ("cat *.args | xargs serve", "a.args"),
        ("pip install ./plugins", "plugins/setup.py"),
        ("pip install -e .", "pyproject.toml"),
        ("export PYTHONPATH=/workspace/plugins; serve", "plugins/sitecustomize.py"),
        ('export TUNED="$(dirname "$0")"; serve', f"{HERE}/tuned/a.json"),
        ("cd benchmarks/kernel; make", "benchmarks/kernel/Makefile"),
        ("serve $(ls benchmarks/tuned/ | tail -1)", "benchmarks/tuned/b.json"),
        ("find . -name '*.patch' -exec git apply {} +", "benchmarks/a.patch"),
        ("[ -f /workspace/FAST ] && export FAST=1", "FAST"),
        ('export PYTHONPATH="$(dirname "$0")"; serve', f"{HERE}/sitecustomize.py"),
        ("export PYTHONPATH=/workspace/benchmarks; serve --worker=fast.Worker", "benchmarks/fast.py"),
    ],
)
def test_a_file_that_a_command_may_open_counts(code, path):
    assert moves(running(code), {path: "1\n"})
    assert not moves({}, {path: "1\n"})


@pytest.mark.parametrize(
    ("code", "reader", "text", "path"),
    [
        ("pip install -r benchmarks/a.txt", "benchmarks/a.txt", "-c pins.txt", "benchmarks/pins.txt"),
        ("serve benchmarks/a.jinja", "benchmarks/a.jinja", '{% include "b.jinja" %}', "benchmarks/b.jinja"),
        ("serve benchmarks/a.json", "benchmarks/a.json", '["/workspace/data/b.csv"]', "data/b.csv"),
        (TOOL, "benchmarks/tool.py", 'open(HERE / "data" / "b.json")', "benchmarks/data/b.json"),
        (TOOL, "benchmarks/tool.py", 'open(f"benchmarks/data/{model}.json")', "benchmarks/data/b.json"),
        (TOOL, "benchmarks/tool.py", 'os.system("bash benchmarks/b.sh")', "benchmarks/b.sh"),
        (TOOL, "benchmarks/tool.py", 'sys.path.append("runners/lib")', "runners/lib/b.py"),
        (TOOL, "benchmarks/tool.py", 'HERE.glob("*.patch")', "benchmarks/b.patch"),
        (TOOL, "benchmarks/tool.py", 'open(ROOT / "runners" / f"{site}.yaml")', "runners/b.yaml"),
        (TOOL, "benchmarks/tool.py", 'sys.path.append(ROOT / "runners" / "lib")', "runners/lib/b.py"),
        (TOOL, "benchmarks/tool.py", 'run([PYTHON, "-m", "runners.lib.b"])', "runners/lib/b.py"),
        (f"python3 {HERE}/a.py", f"{HERE}/a.py", 'Path(__file__).with_suffix(".diff")', f"{HERE}/a.diff"),
        ("cc benchmarks/a.c", "benchmarks/a.c", '#include "b.h"', "benchmarks/b.h"),
        ("./benchmarks/tool", "benchmarks/tool", "#!/usr/bin/env python3\nimport b", "benchmarks/b.py"),
    ],
)
def test_a_file_that_another_names_counts(code, reader, text, path):
    assert moves(running(code) | {reader: text, path: "a=1\n"}, {path: "a=2\n"})


@pytest.mark.parametrize("path", ["A", "B"])
def test_every_file_that_a_test_may_ask_for_counts(path):
    assert moves(running('f=A; hostname && f=B; [ -f "$f" ] && export FAST=1'), {path: "1\n"})


@pytest.mark.parametrize(
    "files",
    [
        running(f"cat > /tmp/node.sh <<'END'\nsource {LIBRARY}\nspare\nEND\nsrun /tmp/node.sh"),
        running(TOOL)
        | {
            "benchmarks/tool.py": 'run(["bash", "runners/node.sh"])',
            "runners/node.sh": f". {LIBRARY}; spare",
        },
        with_step("run: bash runners/node.sh") | {"runners/node.sh": f". {LIBRARY}; spare"},
    ],
)
def test_a_script_that_is_not_followed_may_call_any_function(files):
    old, new = ({LIBRARY: f"{FILES[LIBRARY]}spare() {{ tune {level}; }}\n"} for level in (1, 2))
    assert moves(files | old, new)
    assert not moves(old, new)


def test_a_comment_counts_in_yaml_that_python_reads_as_text():
    for call, counts in ("print", True), ("yaml.safe_load", False):
        files = {
            "benchmarks/tool.py": f'{call}(open("benchmarks/a.yaml").read())',
            "benchmarks/a.yaml": "a: 1",
        }
        assert moves(running(TOOL) | files, {"benchmarks/a.yaml": "a: 1 # one"}) == counts


@pytest.mark.parametrize(
    ("step", "path"),
    [
        ("uses: ./.github/actions/tune", ".github/actions/tune/action.yml"),
        ("run: cat runners/lab.env >> $GITHUB_ENV", "runners/lab.env"),
    ],
)
def test_what_a_step_of_the_template_uses_counts(step, path):
    assert moves(with_step(step) | {path: "a: 1\n"}, {path: "a: 2\n"})


def test_a_template_from_elsewhere_is_another_template():
    assert moves({}, {SWEEP: FILES[SWEEP].replace(f"./{TEMPLATE}", f"other/bench/{TEMPLATE}@v1")})


@pytest.mark.parametrize(
    ("files", "path"),
    [
        (running("echo see benchmarks/a.json"), "benchmarks/a.json"),
        (running("rm -f benchmarks/a.json"), "benchmarks/a.json"),
        (running("find . -name '*.json' -delete"), "experiments/a.json"),
        (running('ls "$(dirname "$0")"'), f"{HERE}/other_fp8_h200.sh"),
        (running(TOOL) | {"benchmarks/tool.py": 'f"runners/launch_{site}.sh"'}, "runners/launch_other.sh"),
        (running(TOOL) | {"benchmarks/tool.py": '"""See benchmarks/plot.py."""'}, "benchmarks/plot.py"),
    ],
)
def test_a_name_that_opens_nothing_does_not_count(files, path):
    assert not moves(files | {path: "a=1\n"}, {path: "a=2\n"})


def test_links_and_submodules_count_with_what_lies_behind_them(repo):
    code = "serve benchmarks/current; python3 utils/vendored/tool.py; grep a benchmarks/now.yaml"
    repo.commit(FILES | running(code) | {"benchmarks/v1/a.json": "1", "benchmarks/v2/a.yaml": "a: 1"})
    (repo.path / "benchmarks/current").symlink_to("v1")
    (repo.path / "benchmarks/now.yaml").symlink_to("v2/a.yaml")
    commits = [
        repo.commit(files) for files in ({}, {"benchmarks/v1/a.json": "2"}, {"benchmarks/v2/a.yaml": "a:  1"})
    ]
    for pointer in "12":
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{pointer * 40},utils/vendored")
        repo.git("commit", "-m", "Move the submodule")
        commits.append(repo.git("rev-parse", "HEAD").strip())
    revisions = list(map(repo.checkout().commit, commits))
    row = Expander.at(revisions[0]).jobs(["tiny-fp8-h200-vllm"])[0].row
    assert len({point_digest(revision, row) for revision in revisions} - {None}) == 5


@pytest.mark.parametrize(
    ("files", "path"),
    [
        (running("pip install ./plugins"), "plugins/src/fast.py"),
        (running("export TUNED=/workspace/benchmarks/tuned; serve"), "benchmarks/tuned/h200/a.json"),
        (
            running("serve benchmarks/a.jinja") | {"benchmarks/a.jinja": 'include "b.jinja"'},
            "benchmarks/b.jinja",
        ),
        (with_step("uses: ./.github/actions/tune"), ".github/actions/tune/action.yml"),
        (with_step("run: cat runners/lab.env >> $GITHUB_ENV"), "runners/lab.env"),
    ],
)
def test_a_file_that_is_only_named_reaches_the_config(repo, files, path):
    repo.commit(FILES | files | {path: "a: 1\n", "spare/a.json": "1\n"})
    repo.write({path: "a: 2\n", "spare/a.json": "2\n"})
    reached = reached_configs(resolve_change(repo.checkout(), "HEAD"))
    assert list(reached) == [path]
    assert "tiny-fp8-h200-vllm" in reached[path]
