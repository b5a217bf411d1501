"""Reads from a server's options how it drafts, and what pins its acceptance."""

import re
from typing import NamedTuple

from sweepgate.execution import engines
from sweepgate.execution.servers import SPECULATIVE, Option, Server
from sweepgate.execution.shell.values import is_known, one
from sweepgate.plan.engine_flags import plain_name

# A word without which a script does not speculate.
SPECULATION = re.compile(r"specul|spec.decode|--spec-|nextn|--method|_acc_|accept(?:ance|ed)_", re.IGNORECASE)
RATES = f"{SPECULATIVE}.synthetic_acceptance_rates"

_THINKING = re.compile(r"(?:^|default_|enable_)thinking|chat_template(?:_kwargs)?$|aiperf_extra_inputs")
_OFF = re.compile(
    r"^(?:0|false|off|disabled?|chat)$|\b(?:enable_)?thinking\w*\W+(?:false|off|disabled|chat)|non.?thinking"
)


class Dialect(NamedTuple):
    """One engine's names for the settings of speculation."""

    engine: str
    method: tuple[str, ...]
    length: tuple[str, ...]
    head: tuple[str, ...]
    knobs: tuple[str, ...]


def _inside(*keys: str) -> tuple[str, ...]:
    return tuple(f"{SPECULATIVE}.{key}" for key in keys)


DIALECTS = (
    Dialect(
        "trt",
        _inside("decoding_type"),
        _inside("max_draft_len", "num_nextn_predict_layers"),
        _inside("speculative_model", "speculative_model_dir"),
        (engines.TRT_DRAFTED,),
    ),
    Dialect(
        "vllm",
        ("spec-method", *_inside("method")),
        ("spec-tokens", *_inside("num_speculative_tokens")),
        ("spec-model", *_inside("model")),
        (*_inside(engines.VLLM_LENGTH, "synthetic_acceptance_rate"), RATES),
    ),
    Dialect(
        "sglang",
        ("speculative-algorithm", "speculative-algo"),
        ("speculative-dspark-block-size", "speculative-num-steps"),
        ("speculative-draft-model-path", "speculative-draft-model"),
        (engines.SGLANG_LENGTH,),
    ),
    Dialect(
        "atom",
        ("method",),
        ("num-speculative-tokens",),
        ("draft-model",),
        (engines.ATOM_LENGTH, engines.ATOM_RATE),
    ),
)


class Speculation(NamedTuple):
    server: Server
    dialect: Dialect
    switch: Option  # what turns it on

    @property
    def method(self) -> Option | None:
        return self.server.first(*self.dialect.method)

    @property
    def length(self) -> Option | None:
        if length := self.server.first(*self.dialect.length):
            return length
        tokens = self.server.first("speculative-num-draft-tokens")
        if tokens and (written := tokens.only) and written.isdigit():
            return tokens._replace(values=one(str(int(written) - 1)))
        return None

    @property
    def head(self) -> Option | None:
        return self.server.first(*self.dialect.head)

    @property
    def knob(self) -> tuple[str, Option] | None:
        """The setting of this engine that pins acceptance, and its name."""
        found = ((name, self.server.first(name)) for name in self.dialect.knobs)
        return next(((name, option) for name, option in found if option), None)

    @property
    def is_hidden(self) -> bool:
        """Whether a command computes its settings, so that none can be read."""
        return self.method is None and not all(map(is_known, self.switch.values))

    @property
    def is_certain(self) -> bool:
        deciding = [self.method, self.length, self.knob[1] if self.knob else None]
        return self.switch.sure and all(option.only is not None for option in deciding if option)

    def thinking_off(self) -> Option | None:
        """The setting that turns thinking off, if there is one."""
        signals = (option for name, option in self.server.options.items() if _THINKING.search(name))
        return next((o for o in signals if any(_OFF.search(text.lower()) for text in o.values)), None)


def speculation_of(server: Server) -> Speculation | None:
    for dialect in DIALECTS:
        if switch := server.first(*dialect.method, *dialect.length):
            length = server.first(*dialect.length)
            if (switch.only or "").lower() in ("none", "false") or (length and length.only == "0"):
                return None
            return Speculation(server, dialect, switch)
    unresolved = server.first(SPECULATIVE)
    return Speculation(server, DIALECTS[1], unresolved) if unresolved and any(unresolved.values) else None


def is_of_speculation(name: str) -> bool:
    """Whether an option only tunes speculation, or is one that `speculation_of` reads."""
    known = (plain_name(each) for dialect in DIALECTS for names in dialect[1:] for each in names)
    return name.startswith("speculative_") or name in known


def drafting(server: Server, tokens: str) -> Server:
    """A multi-node server that is given a draft length. Its flags are put together from files, unseen."""
    dialect = next((dialect for dialect in DIALECTS if dialect.engine == server.engine), DIALECTS[-1])
    length = {plain_name(dialect.length[-1]): Option(frozenset({tokens}), server.at)}
    return server._replace(options=server.options | length)


def knobs_of(server: Server) -> list[tuple[str, Option]]:
    """Every engine's acceptance settings that reach the server, whether or not it drafts."""
    names = (name for dialect in DIALECTS for name in dialect.knobs)
    return [(name.rpartition(".")[2], option) for name in names if (option := server.first(name))]
