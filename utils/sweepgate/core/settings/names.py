"""The names under which results are stored, and how a row's own names map to them."""

import re

from sweepgate.core.settings import Section

Names = dict[str, str | None]

_PRECISION_ENDING = re.compile(r"-(?:(?:mx|nv)?fp[48]|int4|bf16)\b.*")


class NameSettings(Section, frozen=True):
    models: Names
    model_aliases: Names
    checkpoints: Names
    hardware: Names
    hardware_aliases: Names
    frameworks: Names
    framework_aliases: Names
    disaggregated_prefixes: tuple[str, ...]
    precisions: Names
    precision_aliases: Names
    datasets: tuple[str, ...]
    metrics: tuple[str, ...]

    def model_of(self, prefix: str, checkpoint: str) -> str | None:
        prefix = prefix.lower()
        checkpoint = checkpoint.lower().rstrip("/").rpartition("/")[2]
        candidates = (
            prefix,
            self.model_aliases.get(prefix),
            bare := _PRECISION_ENDING.sub("", prefix),
            self.model_aliases.get(bare),
            self.checkpoints.get(checkpoint),
            self.checkpoints.get(_PRECISION_ENDING.sub("", checkpoint)),
        )
        return next((name for name in candidates if name and self.models.get(name)), None)

    def hardware_of(self, label: str) -> str | None:
        name = re.split("[-_]", label.lower().rpartition(":")[2])[0]
        name = self.hardware_aliases.get(name) or name
        return name if self.hardware.get(name) else None

    def framework_of(self, written: str) -> str:
        return self.framework_aliases.get(written.lower()) or written.lower()

    def precision_of(self, written: str) -> str:
        return self.precision_aliases.get(written.lower()) or written.lower()

    def config_key_of(self, written: str) -> str:
        """A changelog's config key, with its framework under the stored name."""
        for old, new in self.framework_aliases.items():
            written = f"-{written}-".replace(f"-{old}-", f"-{new or old}-")[1:-1]
        return written
