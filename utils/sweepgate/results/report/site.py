"""Writes the report: one page, with its style, its scripts and the chart library beside it."""

import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import jinja2

from sweepgate import __version__
from sweepgate.core.errors import CannotCheck
from sweepgate.core.findings import Finding, warning
from sweepgate.core.output import Outcome
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import NameSettings, ResultSettings
from sweepgate.core.wording import count
from sweepgate.results.artifacts.thresholds import load_thresholds
from sweepgate.results.database import reading
from sweepgate.results.database.connection import Database, NoDatabase
from sweepgate.results.database.records import RunInfo
from sweepgate.results.ingest.attribution import attribute
from sweepgate.results.report.page import Page, ShownRun
from sweepgate.results.run import Run, open_folder

_HERE = Path(__file__).parent
_MOST_ENTRIES = 200  # of the changelog, the newest


def write_report(
    database: Database,
    out: Path,
    tree: Revision | None = None,
    overlay: Path | None = None,
    *,
    dry: bool = False,
) -> Outcome:
    """`overlay` is a folder of artifacts, drawn over the published results but not stored."""
    settings = load_settings(tree)
    page = Page(settings[NameSettings], load_thresholds(tree))
    findings = _add_overlay(page, open_folder(overlay, tree)) if overlay else []
    try:
        _add_published(page, database)
    except NoDatabase:
        if not overlay:
            raise
        findings.append(warning("database", f"There are no results in {database}; only {overlay} is drawn."))
    if undrawn := sum(point.interactivity is None for point, _ in page.points):
        message = f"The chart lacks {count(undrawn, 'point')} without interactivity; its table has them."
        findings.append(warning("skipped-rows", message))
    context, index = page.context(), out / "index.html"
    if not dry:
        _write(index, _render({"title": settings[ResultSettings].title, "version": __version__, **context}))
    summary = f"{'Would write' if dry else 'Wrote'} {index}: {context['summary']}."
    return Outcome(
        findings, [summary], {"page": str(index), "points": len(page.points), "evals": len(page.scores)}
    )


def _add_published(page: Page, database: Database) -> None:
    with database.reading() as connection:
        page.points += [(point, ShownRun(run)) for point, run in reading.published_points(connection)]
        page.scores += [(score, ShownRun(run)) for score, run in reading.published_scores(connection)]
        entries = reading.changelog_entries(connection)
    described = [(entry, ShownRun(run)) for entry, run in entries if entry.description or entry.config_keys]
    page.changelog += described[:_MOST_ENTRIES]


def _add_overlay(page: Page, results: Run) -> list[Finding]:
    findings = results.require_usable()
    run = ShownRun(attribute(RunInfo(), results), unofficial=True)
    page.points += [(point, run) for point in results.measurements]
    page.scores += [(score, run) for score in results.scores]
    page.changelog += [(entry, run) for entry in results.changelog.entries]
    return findings


def _render(context: dict[str, object]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["web_address"] = lambda text: bool(re.fullmatch(r"https?://\S+", text or ""))
    return environment.get_template("index.html").render(context)


def _write(index: Path, html: str) -> None:
    files = [_chart_library(), *(_HERE / "static").iterdir()]
    index.parent.mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copyfile(file, index.parent / file.name)
    index.write_text(html, "utf-8")


def _chart_library() -> Path:
    """The copy that plotly's Python package ships. The package itself is not imported."""
    package = find_spec("plotly")
    file = (
        Path(package.origin).parent / "package_data" / "plotly.min.js" if package and package.origin else None
    )
    if not (file and file.is_file()):
        raise CannotCheck("The chart library is missing.", fix="Install the Python package `plotly`.")
    return file
