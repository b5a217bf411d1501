"""What aiperf scraped from the servers' `/metrics`, and what their logs say of the KV cache.

This file is on agentic points' execution path, so an edit here has them all measured again.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from math import fsum
from pathlib import Path
from typing import Any, NamedTuple

from sweepgate.core.scalars import as_number, as_text, mapping_at
from sweepgate.results.artifacts.json_files import read_pruned

EXPORT_FILE = "server_metrics_export.json"
# Nearly all of an export is each series' `timeslices`, which are passed over.
_KEPT = {"metrics": {"*": {"series": {"endpoint_url": True, "labels": True, "stats": True}}}}
_AS_PERCENT = 1.5  # a gauge that should be a fraction, and is above this, counts in percent
_VLLM_POOL = re.compile(r"GPU KV cache size:\s*(\d[\d,]{0,24})\s*tokens")
_VLLM_ENGINE = re.compile(r"EngineCore(?:_DP\d+)?")
_SGLANG_POOL = re.compile(r"\bmax_total_num_tokens=(\d{1,18})")
_SGLANG_RANK = re.compile(r"\bDP\d+(?: TP\d+)?(?: EP\d+)?")
_SGLANG_RANKS = re.compile(r"\bdp_size=(\d{1,6})")
_LONGEST_LOG_LINE = 2**20


class MetricSeries(NamedTuple):
    endpoint: str
    labels: Mapping[str, Any]
    stats: Mapping[str, Any]

    def label(self, name: str) -> str:
        return as_text(self.labels.get(name))

    def first_of(self, *statistics: str) -> float | None:
        numbers = (as_number(self.stats.get(name)) for name in statistics)
        return next((number for number in numbers if number is not None), None)

    @property
    def amount(self) -> float | None:
        return self.first_of("total", "sum", "max", "avg")


@dataclass(frozen=True)
class ServerExport:
    """Series by the metric's name. Of several names, the first that has a value counts. Unknown is None."""

    metrics: Mapping[str, list[MetricSeries]]

    def has(self, *prefixes: str) -> bool:
        return any(name.startswith(prefixes) for name in self.metrics)

    def total(self, *names: str) -> float | None:
        amounts = self._values(names, "total", "sum", "max", "avg")
        return sum(amounts) if amounts else None

    def peak(self, *names: str) -> float | None:
        return max(self._values(names, "max", "avg", "total"), default=None)

    def mean(self, *names: str) -> float | None:
        means = self._values(names, "avg")
        return fsum(mean / len(means) for mean in means) if means else None

    def by_label(self, name: str, label: str) -> dict[str, float]:
        totals: dict[str, float] = defaultdict(float)
        for series in self.metrics.get(name, ()):
            if series.label(label) and series.amount is not None:
                totals[series.label(label)] += series.amount
        return dict(totals)

    def _values(self, names: Iterable[str], *statistics: str) -> list[float]:
        for name in names:
            found = (series.first_of(*statistics) for series in self.metrics.get(name, ()))
            if values := [value for value in found if value is not None]:
                return values
        return []


def read_export(file: Path) -> ServerExport:
    """The file can reach gigabytes, and is read as a stream."""
    metrics = {}
    for name, metric in mapping_at(read_pruned(file, _KEPT), "metrics").items():
        listed = mapping_at(metric).get("series")
        metrics[name] = [
            MetricSeries(
                as_text(item.get("endpoint_url")), mapping_at(item, "labels"), mapping_at(item, "stats")
            )
            for item in (listed if isinstance(listed, list) else [])
            if isinstance(item, dict)
        ]
    return ServerExport(metrics)


def fraction(gauge: float | None) -> float | None:
    return gauge / 100 if gauge is not None and gauge > _AS_PERCENT else gauge


def pool_tokens(logs: Iterable[Path]) -> int | None:
    """How many tokens the GPUs' KV caches hold in all. Each log is one server's."""
    return sum(map(_pool_in_log, logs)) or None


def _pool_in_log(log: Path) -> int:
    """An engine that starts again states its size again, so the last line of each one counts."""
    tagged: dict[str, int] = {}
    untagged: list[int] = []
    ranks, is_sglang = 1, False
    for line in _lines(log):
        if "dp_size=" in line and (found := _SGLANG_RANKS.search(line)):
            ranks = int(found[1])
        if "GPU KV cache size" in line and (size := _VLLM_POOL.search(line)):
            tag = _VLLM_ENGINE.search(line)
        elif "max_total_num_tokens=" in line and (size := _SGLANG_POOL.search(line)):
            tag, is_sglang = _SGLANG_RANK.search(line), True
        else:
            continue
        tokens = int(size[1].replace(",", ""))
        if tag:
            tagged[tag[0]] = tokens
        else:
            untagged.append(tokens)
    sizes = list(tagged.values()) or untagged
    # SGLang may log for its first rank only.
    return sizes[0] * ranks if is_sglang and len(sizes) == 1 else sum(sizes)


def _lines(log: Path) -> Iterator[str]:
    """A log that cannot be read must not cost the result."""
    with suppress(OSError), log.open(encoding="utf-8", errors="replace") as text:
        yield from iter(lambda: text.readline(_LONGEST_LOG_LINE), "")
