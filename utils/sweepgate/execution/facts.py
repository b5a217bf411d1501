"""Reads from a server's arguments what a row claims to report: its sizes, model, offloading and transfer.

A fact is None unless it is certain. That an option is absent counts only if every argument is known.
"""

import re
from math import prod
from typing import Generic, NamedTuple, TypeVar

from sweepgate.core.findings import Location
from sweepgate.core.scalars import as_boolean, as_number, as_positive
from sweepgate.core.settings.sections import EngineFlags, EngineSettings
from sweepgate.execution.servers import CONNECTORS, Option, Server, plain_name
from sweepgate.execution.speculation import is_of_speculation, speculation_of

T = TypeVar("T")
_CONNECTOR = re.compile(r"kv_connector\W+(\w+)")
_MAIN_CONNECTORS = (CONNECTORS, f"{CONNECTORS}.kv_connector")
_FURTHER_CONNECTORS = ("extra-kv-connectors", "connector")  # which srt-slurm adds to those
# Engines gain options all the time. Beside one that is named like these, absence proves nothing.
_MAY_SPREAD_EXPERTS = re.compile("moe_tensor_parallel|^moe_dp_size|dwdp")
_MAY_DRAFT = re.compile(r"(?:^|[._])(?:spec|speculative|draft|mtp|eagle\d?|nextn)(?:$|[._])")
_MAY_OFFLOAD = re.compile("offload(?!_gb)|lmcache|kvbm|flexkv|hisparse|connector_config")
_LABELS = {"kv_offloading", "kv_offload_backend"}  # a recipe repeats these of the row to its client


class Fact(NamedTuple, Generic[T]):
    value: T
    at: Location  # the option that says so, or the command that lacks it


class ServerFacts:
    def __init__(self, server: Server, settings: EngineSettings) -> None:
        self.server, self._settings = server, settings
        self._flags = settings.flags.get(server.engine, EngineFlags())
        self._complete = server.complete and server.engine in settings.flags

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
    def gpus(self) -> Fact[int] | None:
        """Its place is that of the last size above 1."""
        sizes = [self.tp, self.pp, self._size(self._flags.pcp)]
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
            if self._hints(_MAY_SPREAD_EXPERTS) and not self._option(self._flags.ep):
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

    @property
    def model(self) -> Fact[str] | None:
        return self._text(self._flags.model)

    @property
    def quantization(self) -> Fact[str] | None:
        return self._text(self._flags.quantization)

    @property
    def length(self) -> Fact[int] | None:
        """The most tokens that a request may hold."""
        return self._size(self._flags.length) if self._option(self._flags.length) else None

    @property
    def speculation(self) -> Fact[str] | None:
        """Its method, or empty if the server does not draft."""
        found = speculation_of(self.server)
        if found is None:
            is_off = self._complete and not self._hints(_MAY_DRAFT)
            return Fact("", self.server.at) if is_off else None
        length_is_open = found.length is not None and ("0" in found.length.values or not found.length.sure)
        if found.is_hidden or not found.switch.sure or "" in found.switch.values or length_is_open:
            return None
        return Fact((found.method and found.method.only) or "on", found.switch.at)

    @property
    def offload(self) -> Fact[str] | None:
        """The option or connector that keeps KV cache in host memory, or empty if none does."""
        for name in self._flags.offload:
            if (switch := self._switch((name,))) and switch.value:
                return Fact(name, switch.at)
        connectors, further = self._connectors(), self._connectors(_FURTHER_CONNECTORS)
        for found in filter(None, (connectors, further)):
            for name in found.value:
                if any(word in name.lower() for word in self._settings.offload_connectors):
                    return Fact(name, found.at)
        # A connector that is not known may offload, and so may a library that a variable turns on.
        plain = connectors and further and all(map(self._transfer_of, connectors.value + further.value))
        hinted = any(map(_MAY_OFFLOAD.search, self.server.options.keys() - _LABELS))
        return (
            Fact("", self.server.at) if plain and not hinted and self._switch(self._flags.offload) else None
        )

    @property
    def transfer(self) -> Fact[str] | None:
        """What carries KV cache from prefill to decode, in lower case."""
        if (connectors := self._connectors()) is None:
            return None
        if connectors.value:
            names = set(filter(None, map(self._transfer_of, connectors.value)))
            return Fact(names.pop(), connectors.at) if len(names) == 1 else None
        if written := self._text(self._flags.transfer):
            name = written.value.lower()
            is_plain = name.isalnum() and name not in ("default", "none", *self._settings.offload_connectors)
            return Fact(name, written.at) if is_plain else None
        is_usual = self._complete and self._flags.usual_transfer and not self._option(self._flags.transfer)
        return Fact(self._flags.usual_transfer, self.server.at) if is_usual else None

    def _hints(self, pattern: re.Pattern[str]) -> bool:
        """Whether an argument that the settings do not know has such a name."""
        return any(pattern.search(name) for name in self.server.arguments if not is_of_speculation(name))

    def _transfer_of(self, connector: str) -> str | None:
        known = self._settings.transfer_connectors.items()
        return next((name for word, name in known if word in connector.lower()), None)

    def _connectors(self, names: tuple[str, ...] = _MAIN_CONNECTORS) -> Fact[list[str]] | None:
        option = self._option(names)
        if option is None or (option.only or "").lower() in ("none", "null"):
            return Fact([], self.server.at) if self._complete else None
        # Sizes and addresses in the JSON may be unknown, as long as every alternative names the same.
        texts = (text if "{" in text else f"kv_connector: {text}" for text in option.values)
        named = {
            tuple(name for name in _CONNECTOR.findall(text) if name != "MultiConnector") for text in texts
        }
        return Fact(list(min(named)), option.at) if option.sure and len(named) == 1 and min(named) else None

    def _option(self, names: tuple[str, ...]) -> Option | None:
        """The one that is given last, as that wins. A flag may be cut short, as argparse allows."""
        wanted = [plain_name(name) for name in names]
        for name, option in reversed(self.server.arguments.items()):
            if name in wanted or ("_parallel" in name and any(full.startswith(name) for full in wanted)):
                return option
        return None

    def _text(self, names: tuple[str, ...]) -> Fact[str] | None:
        option = self._option(names)
        return Fact(option.only, option.at) if option and option.only else None

    def _size(self, names: tuple[str, ...]) -> Fact[int] | None:
        if (option := self._option(names)) is None:
            return Fact(1, self.server.at) if self._complete else None
        size = as_positive(option.only)
        return Fact(size, option.at) if size else None

    def _switch(self, names: tuple[str, ...]) -> Fact[bool] | None:
        """Whether any of the options is on."""
        off: Fact[bool] | None = Fact(False, self.server.at) if self._complete else None
        for option in filter(None, (self._option((name,)) for name in names)):
            text = option.only
            if text is None:
                off = None
            elif as_boolean(text) is False or as_number(text) == 0 or text.lower() in ("none", "null"):
                off = off and Fact(False, option.at)
            else:
                return Fact(True, option.at)
        return off
