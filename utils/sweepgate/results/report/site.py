"""Writes the report. It is one file, so it opens anywhere and is replaced in one step."""

import base64
import hashlib
from pathlib import Path

import jinja2

from sweepgate import __version__
from sweepgate.core.errors import CannotCheck, Refused
from sweepgate.core.findings import Location, warning
from sweepgate.core.output import Outcome
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import NameSettings, ResultSettings
from sweepgate.core.text import write_file
from sweepgate.core.wording import count
from sweepgate.results.artifacts.thresholds import load_thresholds
from sweepgate.results.compare.curves import compare_run
from sweepgate.results.database.connection import Database, NoDatabase
from sweepgate.results.database.records import RunInfo
from sweepgate.results.ingest.attribution import attribute
from sweepgate.results.report.page import PageData
from sweepgate.results.run import open_folder

_HERE = Path(__file__).parent
# Joined in this order, they are one module.
_SCRIPTS = (
    "elements",
    "data",
    "view",
    "chart",
    "points",
    "curves",
    "trend",
    "review",
    "lists",
    "controls",
    "main",
)
_SIGNATURE = b'<footer class="muted">Written by sweepgate '


def write_report(
    database: Database,
    out: Path,
    tree: Revision | None = None,
    overlay: Path | None = None,
    *,
    dry: bool = False,
) -> Outcome:
    """`overlay` is a folder of artifacts, judged against the published results but not stored."""
    index = out / "index.html"
    _require_ours(index)
    settings, thresholds = load_settings(tree), load_thresholds(tree)
    names, policy = settings[NameSettings], settings[ResultSettings]
    run = open_folder(overlay, tree) if overlay else None
    findings = run.require_usable() if run else []

    published, baseline = PageData(names, thresholds), None
    try:
        with database.reading() as connection:
            published.add_ledger(connection)
        baseline = database
    except NoDatabase:
        if not run:
            raise
        findings.append(warning("database", f"There are no results in {database}; only {overlay} is drawn."))
    parts = [published]
    review = None
    if run:
        review = PageData(names, thresholds)
        review.add_review(run, attribute(RunInfo(), run), compare_run(run, baseline, policy))
        parts.append(review)

    points = [measured for part in parts for measured in part.standing]
    evals = sum(len(part.evals) for part in parts)
    summary = _summary(len(points), evals, [info for part in parts for info in part.sources])
    if undrawn := sum(measured.interactivity is None for measured in points):
        message = f"The chart lacks {count(undrawn, 'point')} without interactivity; its table has them."
        findings.append(warning("skipped-rows", message))
    if not dry:
        data = {
            "published": published.as_json(),
            "review": review and review.as_json(),
            "hardware": list(dict.fromkeys(hardware for part in parts for hardware in part.hardware)),
            "prices": {names.hardware_of(label): price for label, price in policy.prices.items()},
        }
        _write(index, _render({"title": policy.title, "summary": summary, "data": data}))
    fields = {"page": str(index), "points": len(points), "evals": evals}
    return Outcome(findings, [f"{'Would write' if dry else 'Wrote'} {index}: {summary}."], fields)


def _summary(points: int, evals: int, runs: list[RunInfo]) -> str:
    text = f"{count(points, 'point')} and {count(evals, 'eval')} from {count(len(runs), 'run')}"
    dates = [run.date for run in runs if run.date]
    return f"{text}, up to {max(dates)}" if dates else text


def _require_ours(index: Path) -> None:
    """The page is the only file that is written, so no other can be lost."""
    if index.exists() and not (index.is_file() and _SIGNATURE in index.read_bytes()):
        message = "This is not a report that sweepgate wrote, so it is left as it is."
        fix = "Give `--out` another folder, or move this file away."
        raise Refused(message, Location(str(index)), fix=fix, rule="foreign-site")


def _render(context: dict[str, object]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["digest"] = _digest
    script = "\n".join((_HERE / "static" / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    style = (_HERE / "static" / "report.css").read_text("utf-8")
    template = environment.get_template("index.html")
    return template.render(context, script=script, style=style, version=__version__)


def _digest(text: str) -> str:
    """For the content security policy, which lets the page run its own script and no other."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _write(index: Path, page: str) -> None:
    try:
        index.parent.mkdir(parents=True, exist_ok=True)
        write_file(index, page.encode())
    except OSError as fault:
        message = f"The report cannot be written: {fault.strerror}. Any earlier one is unchanged."
        raise CannotCheck(message, Location(str(index))) from None
