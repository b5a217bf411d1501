import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.shell import RandomScript, covers, marks, run_bash, trace_of

SHOW = {"bin/show.sh": 'mark "$A" "$B"\n'}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("if [[ $A == a ]]; then mark 1; elif [[ $B ]]; then mark 2; else mark 3; fi", {"1"}),
        ("if [[ $OTHER == x && $A == b ]]; then mark 1; else mark 2; fi", {"2"}),
        ("if [[ $OTHER == x || $A == b ]]; then mark 1; else mark 2; fi", {"1", "2"}),
        ('x=$([[ "$A" == a ]] && printf _a || printf ""); mark "s$x"', {"s_a"}),
        ('case "$A" in b) mark 1;; a|c) mark 2;& d) mark 3;; *) mark 4;; esac', {"2", "3"}),
        (
            'x=dsr1_8k1k; mark "${x%%_*}" "${x#*_}" "${x/k/K}" "${x:1:2}" "${#x}"',
            {"dsr1 8k1k dsr1_8K1k sr 9"},
        ),
        ('f() { local A=z; mark "$A$1"; }; g() { mark never; }; f 1; mark "$A"', {"z1", "a"}),
        ('x=(1); x+=("2 3"); mark "${x[@]}" $((7 / 2 * ${#x[@]}))', {"1 2 3 6"}),
        ('f() { while [[ $# -gt 0 ]]; do mark "$1"; shift; done; }; f 1 2', {"1", "2"}),
        (
            "[[ -f bin/main.sh ]] && mark 1; [[ -f bin/absent.sh ]] && mark 2; [[ -f /x ]] && mark 3",
            {"1", "3"},
        ),
        ('eval "mark $A"; bash -c \'mark "$A$1"\' name 2', {"a", "a2"}),
        ("cat <<END\n`not (bash`\nEND\nmark 1", {"1"}),
        ('printf -v x "%.2f-%d" 2.5 3; mark "$x"', {"2.50-3"}),
        ("x=`echo 1`; mark $x é", {"1 é"}),
        ("mark 1; exit 0; mark 2", {"1"}),
        ("mark 1; exit 1; mark 2", {"1", "2"}),
        ("a | b | c\nmark 1\nd >f\ne\n\\\n mark 2\n", {"1", "2"}),
        ("cat <<END && mark 1\nmark no\n$(mark 2)\nEND\n", {"1", "2"}),
    ],
)
def test_what_may_run(script, expected):
    assert marks(script, A="a") == expected


@pytest.mark.parametrize(
    "change",
    [
        "read -r A",
        "f() { export A; }; A=b f",
        "printf -v A %s $(date)",
        "source /etc/site.env",
        'eval "$(cat overrides)"',
        'export "$(generate)"',
        "declare -n r=A; r=b",
        "shopt -s nocasematch",
        "trap 'A=b' USR1",
        "for A in $(list); do :; done",
        'set_b() { A=b; }; "set_$(pick)"',
        "f() { [[ $1 ]] && f; A=b; }; f $(x)",
        ": $((A = 1))",
    ],
)
def test_a_variable_that_may_have_changed_decides_nothing(change):
    assert marks(f"{change}\nif [[ $A != a ]]; then mark 1; fi\n", A="a") == {"1"}


@pytest.mark.parametrize(
    ("line", "a_is_known", "b_is_known"),
    [
        ("bash bin/show.sh", True, True),
        ("srun --export=ALL timeout 5 bash bin/show.sh", True, True),
        ("srun --export=NONE bash bin/show.sh", False, False),
        ("docker run -e A --entrypoint /bin/bash image /workspace/bin/show.sh", True, False),
        ("sudo docker run -e A -e B=b image bash bin/show.sh", False, True),
        ("export -n B; sbatch bin/show.sh", True, False),
        ("ssh host 'cd /repo && bash /repo/bin/show.sh'", False, False),
    ],
)
def test_a_variable_is_trusted_only_along_a_traced_route(line, a_is_known, b_is_known):
    (call,) = (call for call in trace_of(line, SHOW, A="a", B="b").calls if call.name == "mark")
    assert [word.only is not None for word in call.words[1:]] == [a_is_known, b_is_known]


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("if true; then\n", "cannot read"),
        ("mark 1\r\n", "CR"),
        ("\ufeffmark 1\n", "byte order mark"),
        (b"# caf\xe9\n", "not UTF-8"),
        ("#" * (2**20 + 1), "limit"),
        ('bash "$(pick)"', "names no script"),
        ("bash bin/absent.sh", "names no script"),
        ("generate | bash", "piped in"),
        ("(" * 2000 + " x" + " )" * 2000, ""),
        ("ma\0rk 1\n", "NUL"),
    ],
    ids=range(10),
)
def test_what_cannot_be_followed_is_reported(script, reason):
    assert any(reason in doubt.reason for doubt in trace_of(script).unresolved)


def test_endless_work_is_cut_off(monkeypatch):
    monkeypatch.setattr("sweepgate.core.limits.SCRIPT_STEPS", 500)
    script = "for a in 1 2 3 4; do " * 12 + "x+=$a" + "; done" * 12
    assert "steps" in next(iter(trace_of(script).unresolved)).reason


@pytest.mark.parametrize("seeds", [range(25), pytest.param(range(25, 400), marks=pytest.mark.slow)])
def test_every_call_that_bash_makes_is_in_the_trace(seeds):
    for seed in seeds:
        chance = random.Random(seed)
        script, known = RandomScript(chance).text(), chance.choice(["a", "ab", "a_b", "1", ""])
        traced = [call.words[1:] for call in trace_of(script, KNOWN=known).calls if call.name == "mark"]
        for hidden in ({}, {"SECRET": "b a_b", "x": "ab"}):
            for arguments in run_bash(script, {"KNOWN": known, **hidden}):
                assert any(covers(words, arguments) for words in traced), (seed, arguments)


@given(st.randoms(use_true_random=False), st.lists(st.sampled_from("\"'`\\$(){}[]<>|&;#\n é=!"), max_size=3))
def test_damaged_scripts_are_traced_or_refused(chance, damage):
    script = RandomScript(random.Random(chance.randrange(1000))).text()
    for mark in damage:
        at = chance.randrange(len(script))
        script = script[:at] + mark + script[at + chance.randrange(2) :]
    trace = trace_of(script)
    assert trace.unresolved or trace.statuses


def test_a_default_may_hold_arithmetic_with_parentheses():
    assert marks('B=\nA="${B:-$((T / (8 / TP)))}"\nmark "$A"\n', T="12", TP="2") == {"3"}


@pytest.mark.parametrize(
    ("written", "expected"),
    [("PAGE=$SIZE", {"fixed"}), ("MODE=replay", {"fixed", "replay"}), ("tune", {"fixed", "replay"})],
)
def test_a_mounted_file_of_assignments_changes_only_the_variables_that_it_names(written, expected):
    outer = f'cat > "$LOGS/job_$ID.env" <<EOF\n{written}\nEOF\n'
    outer += 'docker run -e MODE=fixed -v "$LOGS/job_$ID.env:/config/job.env:ro" image bash bin/node.sh\n'
    node = "source /config/job.env\nif [[ $MODE == fixed ]]; then mark fixed; else mark replay; fi\n"
    assert marks(outer, {"bin/node.sh": node}) == expected
