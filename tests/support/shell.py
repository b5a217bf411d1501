"""Scripts for the shell evaluator: revisions in memory, random scripts, and what real bash does with them."""

import hashlib
import re
import shutil
import subprocess

from sweepgate.core.revision import FILE, Revision, TreeEntry
from sweepgate.execution.path import ExecutionPath, arm_groups
from sweepgate.execution.shell.run import Evaluator, exported
from sweepgate.execution.shell.values import ANY_HOLE, one, shown


class Memory(Revision):
    def __init__(self, files):
        super().__init__("memory", None)
        self._files = {path: data.encode() if isinstance(data, str) else data for path, data in files.items()}

    def _list(self):
        return {path: TreeEntry(FILE, hashlib.sha1(data).hexdigest()) for path, data in self._files.items()}

    def _load(self, path, entry):
        return self._files[path]


def execution_path(revision, key):
    return ExecutionPath(revision, arm_groups(revision, [key]))


def trace_of(text, files=None, **environment):
    evaluator = Evaluator(Memory({"bin/main.sh": text, **(files or {})}))
    evaluator.start("bin/main.sh", exported({name: one(value) for name, value in environment.items()}))
    evaluator.run()
    return evaluator.trace


def marks(text, files=None, **environment):
    """The arguments that the program `mark` may be called with, each call as one string."""
    calls = [call for call in trace_of(text, files, **environment).calls if call.name == "mark"]
    return {" ".join("|".join(sorted(map(shown, w.values))) for w in call.words[1:]) for call in calls}


def run_bash(text, environment):
    """The arguments of each call of `mark` under real bash. Only for scripts from `RandomScript`."""
    prelude = 'exec 3>&1 >/dev/null; mark() { printf "%s\\037" "$@" >&3; printf "\\036" >&3; }\n'
    done = subprocess.run(
        [shutil.which("bash"), "--norc", "-c", prelude + text],
        env={"PATH": "/nonexistent", "FUNCNEST": "3", **environment},
        cwd="/",
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=20,
    )
    return [call.split("\x1f")[:-1] for call in done.stdout.split("\x1e")[:-1]]


def covers(fields, arguments):
    """Whether the abstract words allow these real ones."""
    if not fields:
        return not arguments
    patterns = (".*".join(map(re.escape, ANY_HOLE.split(text))) for text in fields[0].values)
    vague = not fields[0].sure and any(ANY_HOLE.search(text) for text in fields[0].values)
    fits = bool(arguments) and (vague or any(re.fullmatch(p, arguments[0], re.DOTALL) for p in patterns))
    if fields[0].sure:
        return fits and covers(fields[1:], arguments[1:])
    return covers(fields[1:], arguments) or (fits and covers(fields, arguments[1:]))


class RandomScript:
    """Harmless scripts that always end. They use builtins and `mark`; KNOWN and SECRET come from outside."""

    VALUES = ("a", "b", "ab", "a_b", "a/b.c", "1", "2", "10", "''", "'a b'")
    NAMES = ("x", "y", "z")

    def __init__(self, random, can_be_edited=False):
        """A script that is to be edited gets no `while` loop, which an edit could make endless."""
        self._kinds = 7 if can_be_edited else 8
        self._pick, self._random = random.choice, random
        self._marks = self._loops = 0
        self._functions = []

    def text(self):
        parts = []
        for name in ("f", "g"):
            local = self._pick(["", "local x\n", 'local y="$1"\n', "shift\n"])
            parts.append(f"{name}() {{\n{local}{self._block(2, 'return')}\n}}")
            self._functions.append(name)
        return "\n".join([*parts, *(self._statement(3, "exit") for _ in range(6)), self._mark(), ""])

    def _word(self):
        name, value = self._pick((*self.NAMES, "KNOWN", "SECRET", "1")), self._pick(self.VALUES[:8])
        operator = self._pick(["", "", f":-{value}", f"-{value}", f":+{value}", "%%_*", "#*_", "##*/", "%b"])
        forms = [f"${{{name}{self._pick([operator, operator, '/a/b', '//b/', ':1', '^^'])}}}", "${list[1]}"]
        forms += [f"$(echo {value})", f"$(printf '%s-' \"${name}\")", "$((n + 1))", "$#", "${#list[@]}"]
        forms += [f"$([[ ${name} == a* ]] && echo 1 || echo 2)", "${list[*]}", forms[0], forms[0]]
        form = self._pick(forms)
        return self._pick([self._pick(self.VALUES), f'"{form}"', f'"{form}"', form, f'{value}"{form}"'])

    def _condition(self):
        name, value = self._pick((*self.NAMES, "KNOWN", "KNOWN", "SECRET")), self._pick(self.VALUES)
        tests = [f"${name} == {value}", f'"${name}" != a*', f"-z ${name}", f"-n {self._word()}", "$n -lt 2"]
        tests += [f"${name} =~ ^a.?$", f"{self._word()} == *b"]
        first, second = self._pick(tests), self._pick(tests)
        forms = [f"[[ {first} ]]", f"[[ {first} && {second} ]]", f"[[ ! ( {first} || {second} ) ]]"]
        forms += [f'[ "${name}" = {value} ]', f"[ -n ${name} ]", "(( n > 0 ))", f"! [[ {first} ]]"]
        return self._pick([*forms, f"[[ {first} ]] || [[ {second} ]]", *self._functions])

    def _mark(self):
        self._marks += 1
        return f"mark {self._marks} " + self._pick(
            [self._word(), self._word(), '"$@"', '"${list[@]}"', '"$x" "$y"']
        )

    def _block(self, depth, leave):
        return "\n".join(self._statement(depth - 1, leave) for _ in range(self._random.randint(1, 3)))

    def _statement(self, depth, leave):
        if depth > 0 and self._random.random() < 0.5:
            return self._compound(depth, leave)
        name, word = self._pick(self.NAMES), self._word()
        forms = [
            f"{name}={word}",
            f"{name}={word}",
            f"{name}+={word}",
            f"export {name}={word}",
            f"unset {name}",
        ]
        forms += [
            f"list=({word} b)",
            f"list+=({word})",
            "n=1",
            "((n++))",
            f"set -- {word} a",
            f"eval '{name}=b'",
        ]
        forms += [f"read -r {name} <<< {word}", f': "${{{name}:=a}}"', f"{self._condition()} && {leave} 0"]
        forms += [f"{self._condition()} && {name}=a || {self._mark()}", "echo | true | true", "# a comment"]
        forms += [f"{self._pick(['', 'y=2 '])}{function} {word}" for function in self._functions]
        chosen = self._pick(
            [self._mark(), self._mark(), self._pick(forms), self._pick(forms), self._pick(forms)]
        )
        return chosen + "\n:" * chosen.startswith("#")

    def _compound(self, depth, leave):
        def block(leave=leave):
            return self._block(depth, leave)

        self._loops += 1
        i, jump = f"i{self._loops}", f"{self._condition()} && {self._pick(['break', 'continue'])}"
        ending = self._pick([";;", ";;", ";&", ";;&"])
        return self._pick([
            lambda: f"if {self._condition()}; then\n{block()}\nfi",
            lambda: f"if {self._condition()}; then\n{block()}\nelse\n{block()}\nfi",
            lambda: f"if {self._condition()}; then\n{block()}\nelif {self._condition()}; then\n{block()}\nfi",
            lambda: f"case {self._word()} in\na|1)\n{block()}\n{ending}\n*b)\n{block()}\n;;\nesac",
            lambda: f"(\n{block('exit')}\n)",
            lambda: f"{{\n{block()}\n}}",
            lambda: f"for z in {self._word()} b; do\n{block()}\n{jump}\n{block()}\ndone",
            lambda: f"{i}=0\nwhile [[ ${i} -lt 2 ]]; do\n{i}=$(({i} + 1))\n{jump}\n{block()}\ndone",
        ][: self._kinds])()  # fmt: skip
