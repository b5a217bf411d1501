"""The fields of a config that say what it benchmarks. They are read even if its arms are faulty."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from sweepgate.core.errors import BadFile
from sweepgate.core.revision import Revision
from sweepgate.core.settings.sections import gpu_family
from sweepgate.plan.configs.catalog import load_configs
from sweepgate.plan.configs.config import Config


class Family(NamedTuple):
    prefix: str
    precision: str
    sku: str
    framework: str
    disagg: bool

    def __str__(self) -> str:
        kind = "disaggregated " if self.disagg else ""
        return f"{self.prefix} {self.precision} on {self.sku} with {kind}{self.framework}"

    @property
    def engine(self) -> str | None:
        """vLLM or SGLang, bare or in a wrapper such as `dynamo-vllm`."""
        return next((word for word in self.framework.split("-") if word in ("vllm", "sglang")), None)


def field(config: Config, name: str) -> str:
    data = config.block.data
    return str(data.get(name) or "") if isinstance(data, dict) else ""


def family(config: Config) -> Family:
    if not all(field(config, name) for name in ("precision", "framework", "runner")):
        raise BadFile(
            f"`{config.key}` lacks its precision, framework or runner.", config.at(), rule="config-schema"
        )
    prefix = field(config, "model-prefix") or config.key.partition("-")[0]
    sku = gpu_family(field(config, "runner"))
    disagg = field(config, "disagg") == "True"
    return Family(prefix, field(config, "precision"), sku, field(config, "framework"), disagg)


def same_model_and_sku(revision: Revision, wanted: Family, *words: str) -> Iterator[Config]:
    """`words` are others that the config's text must hold. Searching the text spares parsing most configs."""
    catalog = load_configs(revision)
    for config in (catalog[key] for key in catalog.keys):
        block = config.block
        if all(word in block.text for word in (wanted.prefix, wanted.sku, *words)) or not block.stands_alone:
            with suppress(BadFile):
                found = family(config)
                if (found.prefix, found.sku) == (wanted.prefix, wanted.sku):
                    yield config
