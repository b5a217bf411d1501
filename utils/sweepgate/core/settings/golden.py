"""Which golden curve belongs to a model and its way of drafting."""

from sweepgate.core.settings import Record, Section


class CurveChoice(Record, frozen=True):
    file: str
    method: str
    checkpoint_ends: str = ""
    head_ends: str = ""
    sampling: str = ""


class GoldenSettings(Section, frozen=True):
    folder: str
    longest_draft: int
    tolerance: float
    curves: dict[str, tuple[CurveChoice, ...]]
    model_names: dict[str, str]
