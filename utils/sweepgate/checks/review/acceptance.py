"""The acceptance length that a throughput job pins, however it is spelled."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from sweepgate.checks.review.subject import Subject
from sweepgate.core.findings import Location
from sweepgate.core.scalars import as_boolean, as_number
from sweepgate.execution import engines
from sweepgate.execution.runs import JobRun
from sweepgate.execution.servers import SPECULATIVE, Option
from sweepgate.execution.source_text import code_text
from sweepgate.execution.speculation import Speculation

# The one calculation that scripts make: a rate, as (length - 1) / drafted tokens.
_RATE = re.compile(r"\(\s*([\d.]+)\s*-\s*1(?:\.0)?\s*\)\s*/\s*([1-9]\d*)(?!\s*[-+*/\d])")


class Pin(NamedTuple):
    length: float | None  # None if it cannot be resolved
    setting: str
    at: Location


def injects(subject: Subject) -> bool:
    return bool(as_boolean(subject.settings.get(engines.INJECT, "").strip("\"' ")))


def injection_faults(subject: Subject, speculation: Speculation) -> Iterator[str]:
    """Why the launcher's injection would refuse this arm."""
    framework = subject.arm.config.data["framework"] if subject.arm else ""
    if framework not in engines.INJECTED_FRAMEWORKS:
        yield f"acceptance cannot be injected for {framework}"
    if engines.INJECT_LENGTH not in subject.settings:
        yield f"it gives no {engines.INJECT_LENGTH}"
    if speculation.dialect.engine == "sglang" and speculation.knob:
        yield f"its recipe already sets {engines.SGLANG_LENGTH}"


def launchers_without_injector(subject: Subject) -> list[str]:
    return [
        path
        for path in subject.job.launchers
        if not engines.INJECTOR.search(code_text(subject.revision, path))
    ]


def pin_of(subject: Subject, run: JobRun, speculation: Speculation, tokens: int | None) -> Pin | None:
    """None if nothing that pins acceptance reaches the server."""
    if subject.arm and subject.job.uses_recipe and injects(subject):
        length = as_number(subject.settings[engines.INJECT_LENGTH].strip("\"' "))
        return Pin(length, engines.INJECT_LENGTH, subject.arm.setting_at(engines.INJECT_LENGTH))
    if not speculation.knob:
        return None
    name, option = speculation.knob
    value = as_number(option.only)
    if speculation.dialect.engine == "vllm":
        method = speculation.server.first(f"{SPECULATIVE}.{engines.VLLM_METHOD}")
        if not method or "synthetic" not in method.values:
            return None
        value = value if method.only and name.endswith(engines.VLLM_LENGTH) else None
    elif name == engines.ATOM_RATE:
        rate = _calculated_rate(subject, run, option) if value is None else value
        value = None if rate is None or tokens is None else 1 + rate * tokens
    elif name == engines.TRT_DRAFTED and value is not None:
        value += 1
    return Pin(value, name.rpartition(".")[2], option.at)


def _calculated_rate(subject: Subject, run: JobRun, option: Option) -> float | None:
    """For `RATE=$(awk ...)`, where the flag's line passes `$RATE`."""

    def line_at(at: Location) -> str:
        return subject.revision.search_text(at.path).split("\n")[(at.line or 1) - 1]

    passed = re.findall(r"\$\{?(\w+)", line_at(option.at))
    rates = {
        (length - 1) / int(found[2])
        for call in run.commands
        if (found := _RATE.search(_program(call.texts)))
        and any(f"{name}=" in line_at(call.at) for name in passed)
        and (length := as_number(found[1]))
    }
    return rates.pop() if len(rates) == 1 and option.sure else None


def _program(words: list[str]) -> str:
    """A command's text, with the values of awk's `-v name=value` in place of the names."""
    given = dict(value.partition("=")[::2] for flag, value in pairwise(words) if flag == "-v")
    return re.sub(r"\w+", lambda name: given.get(name[0], name[0]), " ".join(words))
