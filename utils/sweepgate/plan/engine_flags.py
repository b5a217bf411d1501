"""Reads an engine's flags, from a recipe or a command alike, and the parallelism that they give.

A fact is None unless it is certain. That an option is absent counts only if every argument is known.
"""

import re
from functools import lru_cache
from math import prod
from typing import Generic, NamedTuple, Protocol, TypeVar

from sweepgate.core.findings import Location
from sweepgate.core.scalars import as_boolean, as_number, as_positive
from sweepgate.core.settings.sections import EngineFlags, EngineSettings

T = TypeVar("T")
# Engines gain options all the time. Beside one that is named like these, absence proves nothing.
_MAY_SPREAD_EXPERTS = re.compile("^(?!speculative_).*(?:moe_tensor_parallel|^moe_dp_size|dwdp)")


class Fact(NamedTuple, Generic[T]):
    value: T
    at: Location  # the option that says so, or the command that lacks it


class Argument(Protocol):
    @property
    def only(self) -> str | None:
        """Its value, if that is certain."""

    @property
    def at(self) -> Location: ...


A = TypeVar("A", bound=Argument)


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    return "speculative_config" if name == "-sc" else name.lstrip("-").lower().replace("-", "_")


def engine_of(name: str) -> str:
    """The engine that a framework, a command or a recipe's backend names; empty for any other."""
    return "".join(re.findall("vllm|sglang|atom|trt", name.lower())[:1])


class Parallelism(Generic[A]):
    """Of one server. `arguments` go by their plain names, in the order in which they are given."""

    def __init__(
        self, settings: EngineSettings, engine: str, arguments: dict[str, A], at: Location, *, complete: bool
    ) -> None:
        self._arguments, self._at = arguments, at
        self._flags = settings.flags.get(engine, EngineFlags())
        self._complete = complete and engine in settings.flags

    @property
    def tp(self) -> Fact[int] | None:
        return self._size(self._flags.tp)

    @property
    def pp(self) -> Fact[int] | None:
        return self._size(self._flags.pp)

    @property
    def dp(self) -> Fact[int] | None:
        return self._size(self._flags.dp)

    @property
    def dcp(self) -> Fact[int] | None:
        return self._size(self._flags.dcp) if self._flags.dcp else None

    @property
    def pcp(self) -> Fact[int] | None:
        return self._size(self._flags.pcp)

    @property
    def gpus(self) -> Fact[int] | None:
        """Its place is that of the last size above 1."""
        sizes = [self.tp, self.pp, self.pcp]
        dp, attention = self.dp, self._switch(self._flags.dp_attention)
        if not self._flags.dp_attention_shares_gpus:
            sizes.append(dp)
        elif not (attention and attention.value):
            sizes.append(dp if attention or (dp and dp.value == 1) else None)
        known = [size for size in sizes if size]
        if len(known) < len(sizes):
            return None
        last = next((size for size in reversed(known) if size.value > 1), known[0])
        return Fact(prod(size.value for size in known), last.at)

    @property
    def ep(self) -> Fact[int] | None:
        switch = self._switch(self._flags.ep_switch)
        if switch is None:
            return None
        if not switch.value:
            if any(map(_MAY_SPREAD_EXPERTS.search, self._arguments)) and not self._option(self._flags.ep):
                return None
            return self._size(self._flags.ep) if self._flags.ep else Fact(1, switch.at)
        gpus, pp = self.gpus, self.pp
        return Fact(gpus.value // pp.value, switch.at) if gpus and pp else None

    @property
    def dp_attention(self) -> Fact[bool] | None:
        if self._flags.dp_attention:
            return self._switch(self._flags.dp_attention)
        dp, ep = self.dp, self.ep
        if dp is None or (dp.value > 1 and not (ep and ep.value > 1)):
            return None  # without expert parallelism, these may as well be called replicas
        return Fact(dp.value > 1, dp.at)

    def _option(self, names: tuple[str, ...]) -> A | None:
        """The one that is given last, as that wins. A flag may be cut short, as argparse allows."""
        wanted = [plain_name(name) for name in names]
        for name, option in reversed(self._arguments.items()):
            if name in wanted or ("_parallel" in name and any(full.startswith(name) for full in wanted)):
                return option
        return None

    def _size(self, names: tuple[str, ...]) -> Fact[int] | None:
        if (option := self._option(names)) is None:
            return Fact(1, self._at) if self._complete else None
        size = as_positive(option.only)
        return Fact(size, option.at) if size else None

    def _switch(self, names: tuple[str, ...]) -> Fact[bool] | None:
        """Whether any of the options is on."""
        off: Fact[bool] | None = Fact(False, self._at) if self._complete else None
        for option in filter(None, (self._option((name,)) for name in names)):
            text = option.only
            if text is None:
                off = None
            elif as_boolean(text) is False or as_number(text) == 0 or text.lower() in ("none", "null"):
                off = off and Fact(False, option.at)
            else:
                return Fact(True, option.at)
        return off
