"""Assignments, and `export`, `local` and their kin."""

import re

from sweepgate.execution.shell.evaluation import functions, named_files
from sweepgate.execution.shell.evaluation.expansion import expand, expand_words
from sweepgate.execution.shell.evaluation.machine import Shell
from sweepgate.execution.shell.state import ShellState, Variable
from sweepgate.execution.shell.syntax import Assignment, Command, Word
from sweepgate.execution.shell.trace import TracedCall
from sweepgate.execution.shell.values import (
    EITHER,
    EMPTY,
    UNKNOWN,
    UNSET,
    Field,
    Value,
    any_of,
    concatenate,
    one,
    unsure,
)

_NAME_AND_VALUE = re.compile(r"([A-Za-z_]\w*)(?:=(.*))?", re.DOTALL | re.ASCII)


def assign(shell: Shell, node: Assignment, state: ShellState, *, export: bool = False) -> None:
    was_read = node.name in shell.trace.reads
    _store(shell, node, _evaluate(shell, node, state), state)
    if not was_read:  # `X=${X:-default}` alone is no use of X
        shell.trace.reads.discard(node.name)
    if export or state.get(node.name).exported:
        _export(shell, node.name, node.start, state)


def declare(shell: Shell, node: Command, state: ShellState) -> int:
    keyword, *arguments = node.words
    assert isinstance(keyword, Word)
    options = "".join(word.text for word in arguments if isinstance(word, Word) and word.text[0] in "-+")
    # All the values are expanded before any is stored.
    values = {word: _evaluate(shell, word, state) for word in arguments if isinstance(word, Assignment)}
    words = expand_words(
        shell, (w for w in arguments if isinstance(w, Word) and w.text[0] not in "-+"), state
    )
    if set(options) & set("fFp") or not arguments:
        shell.print(state, UNKNOWN)
        names = any_of(words)
        functions.call_blindly(shell, names or state.functions, state)
        return EITHER
    for assignment, value in values.items():
        _prepare(shell, keyword.text, options, assignment.name, state)
        _store(shell, assignment, value, state)
        _mark(shell, keyword.text, options, assignment.name, node.start, state)
    for word in words:
        _declare_word(shell, keyword.text, options, word, node.start, state)
    return EITHER


def _declare_word(
    shell: Shell, keyword: str, options: str, word: Field, offset: int, state: ShellState
) -> None:
    """A bare name, or an assignment that only appears once the word is expanded."""
    for text in word.values:
        if not (found := _NAME_AND_VALUE.fullmatch(text)):
            state.blur()
            continue
        name, old = found[1], state.get(found[1])
        _prepare(shell, keyword, options, name, state)
        if found[2] is not None:
            shell.assign(state, name, one(found[2]), word.at)
        _mark(shell, keyword, options, name, offset, state)
        if not word.sure or len(word.values) > 1 or (found[2] or "").startswith("("):
            state[name] = state.get(name).join(old).blurred()


def _evaluate(shell: Shell, node: Assignment, state: ShellState) -> Variable:
    at = shell.script.at(node.start)
    if isinstance(node.value, Word):
        value = expand(shell, node.value, state)
        functions.call_blindly(shell, value, state)
        return Variable(value, at=at)
    items = expand_words(shell, node.value, state)
    named_files.note(shell, [item.values for item in items], TracedCall(at, items, {}), state)
    return Variable.array(unsure(items) if node.keyed else items, at)


def _store(shell: Shell, node: Assignment, new: Variable, state: ShellState) -> None:
    old = shell.read(state, node.name)
    if new.items is not None:
        state[node.name] = Variable.array(old.fields + new.items, new.at) if node.append else new
        return
    value: Value = new.values
    if node.append:
        earlier = old.values if old.items is None else any_of(old.fields) | EMPTY
        value = concatenate([earlier - {UNSET} | EMPTY if UNSET in earlier else earlier, value])
        named_files.note(shell, [new.values], TracedCall(shell.script.at(node.start), (), {}), state)
    shell.assign(state, node.name, value, new.at, keyed=node.keyed)


def _prepare(shell: Shell, keyword: str, options: str, name: str, state: ShellState) -> None:
    is_local = keyword == "local" or (keyword in ("declare", "typeset") and "g" not in options)
    if is_local and shell.frame and shell.frame + name not in state.variables:
        shell.local_names.add(name)
        old = state[shell.frame + name] = state.get(name)
        state[name] = Variable(one(UNSET), old.exported)
    if "A" in options:
        state[name] = Variable.array(unsure(state.get(name).fields))
    if keyword != "export" and set(options) & set("ilunc"):
        shell.untracked.add(name)


def _mark(shell: Shell, keyword: str, options: str, name: str, offset: int, state: ShellState) -> None:
    if keyword != "export" and "n" in options:  # a reference: writing to it writes to another variable
        targets = state.get(name).values
        shell.untracked.update(targets)
        shell.trace.reads.update(targets)
        shell.decides &= all(target.isidentifier() for target in targets)
    if keyword == "readonly" or "r" in options:
        shell.readonly.add(name)
    if "+" in options or (keyword == "export" and "n" in options):
        state[name] = state.get(name).with_export(False)
    elif keyword == "export" or "x" in options:
        _export(shell, name, offset, state)


def _export(shell: Shell, name: str, offset: int, state: ShellState) -> None:
    variable = state[name] = shell.read(state, name).with_export(True)
    if name in ("BASH_ENV", "ENV", "BASHOPTS", "CDPATH") and variable.at:
        shell.doubt(offset, f"`{name}` changes how later scripts run")
    named_files.note(shell, [variable.values], TracedCall(shell.script.at(offset), (), {}), state)
