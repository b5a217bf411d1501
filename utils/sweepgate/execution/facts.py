"""Reads from a server's arguments what a row claims to report: its sizes, model, offloading and transfer."""

import re

from sweepgate.core.settings.sections import EngineSettings
from sweepgate.execution.servers import CONNECTORS, Option, Server
from sweepgate.execution.speculation import is_of_speculation, speculation_of
from sweepgate.plan.engine_flags import Fact, Parallelism

_CONNECTOR = re.compile(r"kv_connector\W+(\w+)")
_MAIN_CONNECTORS = (CONNECTORS, f"{CONNECTORS}.kv_connector")
_FURTHER_CONNECTORS = ("extra-kv-connectors", "connector")  # which srt-slurm adds to those
# Engines gain options all the time. Beside one that is named like these, absence proves nothing.
_MAY_DRAFT = re.compile(r"(?:^|[._])(?:spec|speculative|draft|mtp|eagle\d?|nextn)(?:$|[._])")
_MAY_OFFLOAD = re.compile("offload(?!_gb)|lmcache|kvbm|flexkv|hisparse|connector_config")
_LABELS = {"kv_offloading", "kv_offload_backend"}  # a recipe repeats these of the row to its client


class ServerFacts(Parallelism[Option]):
    def __init__(self, server: Server, settings: EngineSettings) -> None:
        super().__init__(settings, server.engine, server.arguments, server.at, complete=server.complete)
        self.server, self._settings = server, settings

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

    def _text(self, names: tuple[str, ...]) -> Fact[str] | None:
        option = self._option(names)
        return Fact(option.only, option.at) if option and option.only else None
