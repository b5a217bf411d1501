"""Names that the settings lack. They never cost a row, but may be a slip that starts a curve of its own."""

from sweepgate.core.findings import Finding, Location, warning
from sweepgate.core.settings import SETTINGS_PATH
from sweepgate.core.settings.sections import NameSettings
from sweepgate.core.wording import did_you_mean, quoted
from sweepgate.plan.point import Point


def unmapped_names(written: Point, names: NameSettings) -> dict[str, str]:
    """Those of a point's names that the settings lack, by the setting that would list them."""
    point = written.named(names)
    stated = {
        "models": (names.models.get(point.model_prefix), point.model_prefix),
        "hardware": (names.hardware.get(point.hw), written.hw),
        "precisions": (names.precisions.get(point.precision), point.precision),
        "frameworks": (names.frameworks.get(point.framework), point.framework),
    }
    return {kind: name for kind, (title, name) in stated.items() if not title}


def unknown_names(kind: str, values: list[str], names: NameSettings, at: Location | None = None) -> Finding:
    listed = quoted(values)
    message = f"The settings do not know these {kind}, so they are stored under their own names: {listed}."
    fix = f"Add them to `names.{kind}` in {SETTINGS_PATH}."
    if kind == "frameworks" and (slip := did_you_mean(values[0], names.frameworks)):
        fix = f"{slip} If not, add them to `names.{kind}` in {SETTINGS_PATH}."
    return warning("unmapped-name", message, at, fix=fix)
