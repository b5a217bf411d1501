"""The comment that tells a pull request what its sweep measured."""

import base64
import json
import zlib
from urllib.parse import quote, urlsplit

from sweepgate.core.errors import CannotCheck
from sweepgate.core.findings import errors_in
from sweepgate.core.github.client import GitHub
from sweepgate.core.output import Outcome
from sweepgate.core.output.render import as_markdown
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import NameSettings, ResultSettings
from sweepgate.results.artifacts.thresholds import load_thresholds
from sweepgate.results.compare import wording
from sweepgate.results.compare.curves import compare_run
from sweepgate.results.database.connection import Database, NoDatabase
from sweepgate.results.ingest.attribution import from_github
from sweepgate.results.report.page import PageData
from sweepgate.results.run import open_github

_MOST_FAULTS = 5
_LONGEST_LINK = 30_000  # characters; the tables need the rest of a comment


def results_comment(
    github: GitHub, run_id: int, database: Database, tree: Revision | None, site: str | None
) -> str | None:
    """Markdown, or None if the run measured nothing. `site` is the address of the published report."""
    if site and urlsplit(site).scheme not in ("http", "https"):
        raise CannotCheck(f"`--site` takes an address that begins with https://, not `{site}`.")
    workflow_run = github.run(run_id)
    run = open_github(github, workflow_run, tree)
    if not (run.measurements or run.held or run.scores):
        return None
    faults = errors_in(run.findings)
    settings = load_settings(tree)
    names = settings[NameSettings]
    try:
        comparison = compare_run(run, database, settings[ResultSettings])
    except NoDatabase:  # nothing has been published yet
        comparison = compare_run(run, None, settings[ResultSettings])

    page = PageData(names, load_thresholds(tree))
    page.add_review(run, from_github(workflow_run, workflow_run), comparison)
    failed = [score for score in page.evals if score["verdict"] != "pass"]
    verdicts = wording.verdict_blocks(comparison, names)
    if failed:
        verdicts.insert(1, wording.evals_table(failed))
    if faults or workflow_run.failed:
        verdicts.append("The run is not sound as a whole. The verdicts are only of the points that are.")
    origin = f"These are the results of [run {run_id}]({workflow_run.html_url}), unofficial until merged."
    remarks = Outcome([*faults[:_MOST_FAULTS], *wording.remarks(comparison, names)])
    figures = as_markdown(Outcome(blocks=wording.point_tables(comparison, names)))

    parts = [as_markdown(Outcome(blocks=verdicts)), as_markdown(remarks)]
    link = site and _link(site, page)
    if link and len(link) <= _LONGEST_LINK:
        parts += [f"{origin} **[Open them on the chart]({link})**."]
        parts += [f"<details><summary>Each point</summary>\n\n{figures}\n\n</details>"] if figures else []
    else:
        parts += [origin, figures]
    return "\n\n".join(filter(None, parts))


def _link(site: str, page: PageData) -> str:
    """The run travels in the address's fragment, which no server sees, so nothing unmerged is deployed."""
    packed = zlib.compress(json.dumps(page.as_json(), separators=(",", ":")).encode(), 9)
    address = quote(site.partition("#")[0], safe=":/?&=%")
    return f"{address}#run={base64.urlsafe_b64encode(packed).decode().rstrip('=')}"
