"""A curve as its readers know it: one line of the chart, and the subject of one verdict.

It spans topologies, disaggregated or not. `CurveKey` is narrower there, since it says what a run replaces.
"""

from typing import NamedTuple

from sweepgate.core.settings.sections import NameSettings
from sweepgate.plan.point import FamilyKey, Point
from sweepgate.results.measurements import Measurement


class Series(NamedTuple):
    family: FamilyKey
    sequence: str
    speculation: str
    offloads: bool
    dataset: str = ""  # of agentic traces; another one is another workload
    comparable: bool = True  # with AgentX

    @classmethod
    def of_point(cls, point: Point, dataset: str = "", comparable: bool = True) -> "Series":
        return cls(point.family, point.sequence, point.spec_decoding, point.offloads, dataset, comparable)

    @classmethod
    def of(cls, measured: Measurement) -> "Series":
        return cls.of_point(measured.point, measured.dataset, measured.comparable)

    @property
    def workload(self) -> str:
        """Results that are not comparable with AgentX get a chart of their own."""
        return self.sequence if self.comparable else f"{self.sequence}, not AgentX"

    def titles(self, names: NameSettings) -> dict[str, str]:
        model, hardware, framework, precision = self.family
        return {
            "model": names.models.get(model) or model,
            "hardware": names.hardware.get(hardware) or hardware,
            "framework": names.frameworks.get(framework) or framework,
            "precision": names.precisions.get(precision) or precision,
            "speculation": "None" if self.speculation == "none" else self.speculation.upper(),
            "offloading": "On" if self.offloads else "Off",
        }

    def name(self, names: NameSettings) -> str:
        """What tells it from the others of its model and workload, such as `B200 · vLLM · FP4 · MTP`."""
        titles = self.titles(names)
        parts = [titles["hardware"], titles["framework"], titles["precision"]]
        if self.speculation != "none":
            parts.append(titles["speculation"])
        if self.offloads:
            parts.append("KV offload")
        return " · ".join(parts)

    def full_name(self, names: NameSettings) -> str:
        return f"{self.titles(names)['model']}, {self.workload}, {self.name(names)}"
