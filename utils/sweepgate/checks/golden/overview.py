"""What the `golden` task shows."""

from posixpath import basename

from sweepgate.checks.golden.curves import CurveValue, curve_faults, read_curve
from sweepgate.core.errors import BadFile, CannotCheck
from sweepgate.core.output import Outcome, Table, Verbatim
from sweepgate.core.revision import Revision
from sweepgate.execution.engines import engine_settings
from sweepgate.execution.golden_files import curve_paths


def all_curves(revision: Revision) -> Outcome:
    """Every curve, and whatever is wrong with their files."""
    findings, curves = [], []
    for path in curve_paths(revision):
        findings += curve_faults(revision, path)
        try:
            curves.append(read_curve(revision, path))
        except BadFile:
            continue
    lengths = sorted({length for curve in curves for _, length in curve.points})
    rows, records = [], []
    for curve in curves:
        for thinking in dict.fromkeys(mode for mode, _ in curve.points):
            values = {n: point.value for (mode, n), point in curve.points.items() if mode == thinking}
            cells = [f"{values[n]:.2f}" if n in values else "" for n in lengths]
            rows.append(["on" if thinking else "off", *cells, basename(curve.path)])
            records.append({"path": curve.path, "thinking": thinking, "values": values})
    table = Table(["thinking", *map(str, lengths), "curve"], rows, "Acceptance length by draft length")
    return Outcome(findings, [table if rows else "There are no golden curves."], {"curves": records})


def one_value(point: CurveValue, engine: str | None, rivals: list[str], *, bare: bool) -> Outcome:
    settings = engine_settings(point.value)
    if engine is not None and engine not in settings:
        raise CannotCheck(f"`--engine {engine}` is unknown.", fix=f"Use {', '.join(settings)}.")
    texts = {name: setting.text for name, setting in settings.items()}
    fields = {"acceptance_length": point.value, **point.at._asdict(), "settings": texts}
    if bare or engine:
        setting = settings[engine or "vllm"]
        return Outcome(blocks=[Verbatim(setting.value if bare else setting.text)], fields=fields)
    title = f"Acceptance length {point.value:.2f} ({point.at})"
    hints = [f"With `{flags}`, another curve applies." for flags in rivals]
    return Outcome(blocks=[Table(["engine", "setting"], list(texts.items()), title), *hints], fields=fields)
