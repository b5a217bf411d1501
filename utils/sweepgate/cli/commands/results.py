"""The tasks that store, draw and compare results."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from sweepgate.cli.commands import flags
from sweepgate.cli.commands.flags import Text
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.errors import CannotCheck
from sweepgate.core.findings import error, warning
from sweepgate.core.output import Outcome

if TYPE_CHECKING:
    from sweepgate.results.database.connection import Database


@command
def ingest(
    call: Call,
    dir: Annotated[
        Text, "A folder with one subfolder for each artifact. With it, GitHub is never called."
    ] = None,
    db: flags.Db = None,
    source_run: Annotated[
        Text, "The id of the run that measured the results. Without --dir, it is downloaded."
    ] = None,
    merge_run: Annotated[Text, "The id of the push run that reused them (default: the source run)."] = None,
    payload: Annotated[
        Text, "A JSON file with the dispatch event or its client_payload, in place of the two ids."
    ] = None,
    attempt: Annotated[Text, "With --dir: the source run's attempt (default: 1)."] = None,
    commit: Annotated[Text, "With --dir: the commit that was measured."] = None,
    date: Annotated[
        Text, "With --dir: when the results were merged, such as 2026-08-22 (default: from the rows)."
    ] = None,
    replace: Annotated[
        bool, "Let this run replace every curve that it has points on: their other points leave."
    ] = False,
    overrides: Annotated[
        Text, "A list of runs and points to purge, release or correct (default: configs/run-overrides.yaml)."
    ] = None,
    repo: flags.Repo = None,
) -> Outcome:
    """Load a run's results into the database. Repeating it adds nothing."""
    from sweepgate.results.ingest.attribution import stated_run
    from sweepgate.results.ingest.dispatch import PRODUCTION, Dispatch, read_dispatch
    from sweepgate.results.ingest.load import Ingest

    if payload and (source_run or merge_run):
        raise CannotCheck(
            "`--payload` names the runs, so `--source-run` and `--merge-run` cannot go with it."
        )
    request = read_dispatch(payload) if payload else Dispatch(source_run, merge_run)
    source = flags.number("source-run", request.source_run)
    merge = flags.number("merge-run", request.merge_run)
    job = Ingest(
        _database(db, None if request.target == PRODUCTION else request.target),
        call.tree_if_any(),
        Path(overrides) if overrides else None,
        announce=request.target == PRODUCTION,
        dry=call.dry,
        whole_lines=replace,
    )
    if dir:
        return job.folder(
            Path(dir), stated_run(source, merge, flags.number("attempt", attempt), commit, date, repo)
        )
    if (source := source or merge) is None:
        raise CannotCheck("Nothing was named to ingest.", fix="Give `--dir`, `--source-run` or `--payload`.")
    if attempt or commit or date:
        raise CannotCheck(
            "`--attempt`, `--commit` and `--date` go with `--dir`; otherwise GitHub states them."
        )
    return job.run(call.github(repo), source, merge or source)


@command
def report(
    call: Call,
    out: Annotated[
        Text, "The folder to write the site into. Open its index.html; it needs no server and no network."
    ] = None,
    db: flags.Db = None,
    dir: Annotated[
        Text, "A folder of artifacts to judge against the published curves, without ingesting it."
    ] = None,
) -> Outcome:
    """Draw the published curves, eval scores and changelog as a static site."""
    from sweepgate.results.report.site import write_report

    folder = Path(flags.required("out", out))
    return write_report(_database(db), folder, call.tree_if_any(), Path(dir) if dir else None, dry=call.dry)


@command
def compare(
    call: Call,
    dir: Annotated[Text, "A folder with one subfolder for each artifact."] = None,
    run: Annotated[Text, "A workflow run to download, by id or URL, in place of --dir."] = None,
    db: flags.Db = None,
    tolerance: Annotated[
        Text, "The fall in a curve's throughput or interactivity, in percent, that still passes (default: 5)."
    ] = None,
    strict: Annotated[bool, "Exit 1 if a curve regressed."] = False,
    repo: flags.Repo = None,
) -> Outcome:
    """Set a run against the published curves, with a verdict on each that allows for noise."""
    from msgspec import structs

    from sweepgate.core.github.links import parse_run
    from sweepgate.core.settings import load_settings
    from sweepgate.core.settings.sections import NameSettings, ResultSettings
    from sweepgate.results.compare.curves import compare_run, require_comparable
    from sweepgate.results.compare.wording import describe
    from sweepgate.results.run import open_folder, open_github

    if bool(dir) == bool(run):
        raise CannotCheck("Give either `--dir` or `--run`.")
    database, tree = _database(db), call.tree_if_any()
    settings = load_settings(tree)
    policy = settings[ResultSettings]
    if tolerance is not None:
        percent = flags.amount("tolerance", tolerance.removesuffix("%"))
        policy = structs.replace(policy, tolerance_percent=percent)
    if dir:
        opened = open_folder(Path(dir), tree)
    else:
        github = call.github(repo)
        opened = open_github(github, github.run(parse_run(str(run), github.repository)), tree)
    warnings = require_comparable(opened)
    comparison = compare_run(opened, database, policy)
    outcome = describe(comparison, settings[NameSettings], error if strict else warning)
    return replace(outcome, findings=[*outcome.findings, *warnings])


@command
def history(call: Call, key: Annotated[Text, "The config's key."] = None, db: flags.Db = None) -> Outcome:
    """List each run that changed a config's published curve, with its PR and the change in throughput."""
    from sweepgate.core.settings import load_settings
    from sweepgate.core.settings.sections import NameSettings
    from sweepgate.results.history import config_history

    names = load_settings(call.tree_if_any())[NameSettings]
    return config_history(_database(db), flags.required("key", key), names)


def _database(address: str | None, target: str | None = None) -> "Database":
    """A dispatch for another target, such as staging, must never fall back on the production database."""
    from sweepgate.results.database import URL_VARIABLE
    from sweepgate.results.database.connection import Database

    if target and not address:
        variable = f"{URL_VARIABLE}_{target.upper().replace('-', '_')}"
        if not (address := os.environ.get(variable)):
            raise CannotCheck(
                f"The payload asks for the {target} database.", fix=f"Set {variable}, or give `--db`."
            )
    return Database(address)
