import random

import pytest

from sweepgate.execution.file_changes import judge_file
from sweepgate.execution.file_digests import FileDigests
from sweepgate.execution.verdicts import FileVerdict
from tests.support import samples
from tests.support.shell import Memory, RandomScript, execution_path, run_bash

SCRIPT = "benchmarks/single_node/fixed_seq_len/tiny_fp8_h200.sh"
DEAD, LIVE = "[[ $FRAMEWORK == trt ]]", "[[ $CONC -gt 8 ]]"


def verdict(old, new):
    paths = (
        execution_path(Memory(samples.FILES | {SCRIPT: text}), "tiny-fp8-h200-vllm") for text in (old, new)
    )
    return FileVerdict(SCRIPT, tuple(judge_file(SCRIPT, *map(FileDigests, paths)))).verdict


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a\nb\n", "# why\na  # because\n\n    b\n"),
        ("a b c\n", "a \\\n  b c\n"),
        ("x=(\n1\n)\n", "x=(\n# one\n1\n)\n"),
    ],
)
def test_comments_and_layout(old, new):
    assert verdict(old, new) == "comments-only"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (f"if {DEAD}; then\na\nfi\n", f"if {DEAD}; then\nb\nfi\n"),
        ("a\n", f"{DEAD} && b\na\n"),
        (f"if {LIVE}; then\na\nfi\n", f"if {DEAD}; then\nb\nelif {LIVE}; then\na\nfi\n"),
        (f"if {LIVE}; then\na\nfi\n", f"if {LIVE} || {DEAD}; then\na\nfi\n"),
        ("a\n", "if [[ $OTHER && $TP -eq 2 ]]; then b; fi\na\n"),
        ("a\n", "unused() {\nb\n}\na\n"),
        (f"f() {{ a; }}\n{DEAD} && f\n", f"f() {{ b; }}\n{DEAD} && f\n"),
        ("case $CONC in\n4) a;;\nesac\n", "case $CONC in\n5) b;;\n4|7) a;;\nesac\n"),
        (f'TAG=1\n{DEAD} && a "$TAG"\n', f'TAG=2\n{DEAD} && a "$TAG"\n'),
    ],
)
def test_code_that_cannot_run(old, new):
    assert verdict(old, new) == "unreachable"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("#!/bin/bash\na\n", "#!/bin/sh\na\n"),
        ("#SBATCH -N 1\na\n", "#SBATCH -N 2\na\n"),
        ("#!/bin/bash -e\na\n", "# licence\n#!/bin/bash -e\na\n"),
        ("#SBATCH -N 1\na\n", "  #SBATCH -N 1\na\n"),
        ("#SBATCH -N 1\na\n", "unused() { b; }\n#SBATCH -N 1\na\n"),
        (f"if {DEAD}; then\na\nfi\n", f"if {DEAD}; then\na ;;\nfi\n"),
        (f"if {DEAD}; then\na\nfi\n", f"if {DEAD}; then\n]]\nfi\n"),
        ("a\n", "command_not_found_handle() { b; }\na\n"),
        (f"PATH=/a:$PATH\n{DEAD} && a $PATH\nb\n", f"PATH=/b:$PATH\n{DEAD} && a $PATH\nb\n"),
        ("[[ $RANDOM_RANGE_RATIO == 1 ]] && a\n", "[[ $RANDOM_RANGE_RATIO == 1 ]] && b\n"),
        ("a '\n# one\n'\n", "a '\n# two\n'\n"),
        ("a <<END\n# one\nEND\n", "a <<END\n  # one\nEND\n"),
        ("a <<END\nx\nEND\n", "a <<END\n\nx\nEND\n"),
        ("a \\\n  b\n", "a \\\n# note\n  b\n"),
        ("a \\\n  b\n", "a \\\n\n  b\n"),
        ("a b#1\n", "a b#2\n"),
        ("a\nb\n", "a &\nb\n"),
        ("a\n", "a\r\n"),
        ("a\n", "\ufeffa\n"),
        ("a\n", "a\nif\n"),
        (f"if {DEAD}; then\na\nfi\n", f"if {DEAD}; then\nfi\n"),
        ("placeholder 1\n", "placeholder 2\n"),
        (f"if {LIVE}; then\na\nfi\n", f"if {LIVE}; then\nb\nfi\n"),
        (f"if {LIVE}; then\na\nfi\n", f"if [[ $OTHER ]]; then\n:\nelif {LIVE}; then\na\nfi\n"),
        (f"if {DEAD}; then\na\nfi\nb\n", f"if {DEAD}; then\na\nb\nfi\n"),
        ("[[ $EVAL_ONLY == true ]] && a\n", "[[ $EVAL_ONLY == true ]] && b\n"),
        ("a\nrc=$?\nb $rc\n", f"a\nif {DEAD}; then c; fi\nrc=$?\nb $rc\n"),
        ("f() {\na\n}\nf || b\n", f"f() {{\na\n{DEAD} && c\n}}\nf || b\n"),
        ("a\n", "if [[ $(b) == x && $TP == 0 ]]; then c; fi\na\n"),
        ("a\n", "a() { b; }\na\n"),
        ("f() { a; }\ntrap f EXIT\n", "f() { b; }\ntrap f EXIT\n"),
        ("f() { a; }\nexport -f f\nb\n", "f() { c; }\nexport -f f\nb\n"),
        ("THREADS=1\na\n", "THREADS=2\na\n"),
        (f"export TAG=1\n{DEAD} && a $TAG\n", f"export TAG=2\n{DEAD} && a $TAG\n"),
        (f"set -a\nTAG=1\n{DEAD} && a $TAG\n", f"set -a\nTAG=2\n{DEAD} && a $TAG\n"),
        ("x=1\n[[ $x == 2 ]] && a\n", "x=2\n[[ $x == 2 ]] && a\n"),
    ],
)
def test_code_that_may_run(old, new):
    assert verdict(old, new) == "human"


@pytest.mark.parametrize(
    "script",
    [
        "x=$(<file); [[ $x == 1 ]] && @",
        "x=$(echo 1 >/dev/stdout); [[ $x ]] && @",
        "x=$(declare -p TP); [[ $x ]] && @",
        "x=$(set +o); [[ $x ]] && @",
        "x=$(trap -p EXIT); [[ $x ]] && @",
        "x=$(cd -); [[ $x ]] && @",
        "rm benchmarks/benchmark_lib.sh; [[ -f benchmarks/benchmark_lib.sh ]] || @",
        "set -a; f() { @; }; bash -c f",
        "shopt -s expand_aliases\nalias go=f\nf() { @; }\ngo",
    ],
)
def test_code_that_runs_by_a_side_effect(script):
    assert verdict(*(script.replace("@", name) + "\n" for name in "ab")) == "human"


def test_past_the_limit_on_steps_no_code_is_taken_for_dead(monkeypatch):
    monkeypatch.setattr("sweepgate.core.limits.SCRIPT_STEPS", 50)
    long = "a\n" * 60
    assert verdict(f"{long}b\n", f"{long}c\n") == "human"


def mutate(chance, script):
    lines = script.split("\n")
    at, other = chance.randrange(len(lines) - 1), chance.choice(lines)
    line = lines[at]
    edits = ["", f"# {line}", other, f"{line}\n{other}", f"{line} \\", f"{line}\nmark 0"]
    edits += [
        line.replace(old, new, 1) for old, new in [("==", "!="), ("=a", "=b"), ("&&", "||"), ("x", "y")]
    ]
    lines[at] = chance.choice([edit for edit in edits if edit != line])
    return "\n".join(lines)


@pytest.mark.parametrize("seeds", [range(20), pytest.param(range(20, 220), marks=pytest.mark.slow)])
def test_a_mutation_that_changes_what_bash_does_is_never_harmless(seeds):
    changed = 0
    for seed in seeds:
        chance = random.Random(seed)
        old = RandomScript(chance, can_be_edited=True).text().replace("KNOWN", "PRECISION")
        new = mutate(chance, old)
        worlds = [{"PRECISION": "fp8", **hidden} for hidden in ({}, {"SECRET": "a"})]
        if any(run_bash(old, world) != run_bash(new, world) for world in worlds):
            changed += 1
            assert verdict(old, new) == "human", seed
    assert changed >= len(seeds) / 10
