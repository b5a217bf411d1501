"""Checks a sweep's artifacts."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from sweepgate.cli.commands import flags
from sweepgate.cli.commands.flags import Text
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.errors import CannotCheck
from sweepgate.core.output import Outcome

if TYPE_CHECKING:
    from sweepgate.plan.point import Point


@command
def artifacts(
    call: Call,
    dir: Annotated[Text, "A downloaded run: one subfolder for each artifact. It is never changed."] = None,
    run: Annotated[Text, "A workflow run to download instead: its id or URL."] = None,
    repo: flags.Repo = None,
    out: Annotated[Text, "With --run: keep the download in this new folder."] = None,
    raw: Annotated[
        bool, "With --run: fetch the agentic jobs' raw records too, and check the rows by them."
    ] = False,
    plan: Annotated[
        Text, "A plan as JSON, from utils/process_changelog.py. Each of its points must have a row."
    ] = None,
    base: Annotated[
        Text, "Instead of --plan: plan the change from this ref (default: the default branch)."
    ] = None,
    head: Annotated[
        Text, "Instead of --plan: plan the change up to this ref (default: the working tree)."
    ] = None,
    thresholds: Annotated[
        Text, "A thresholds file (default: the repository's, else the packaged one)."
    ] = None,
) -> Outcome:
    """Check a sweep's results: duplicates, aggregates, metrics, eval scores and coverage of the plan."""
    from sweepgate.core.github.links import parse_run
    from sweepgate.core.yaml import read_yaml_file
    from sweepgate.results.artifacts.thresholds import parse_thresholds
    from sweepgate.results.run import open_folder, open_github

    if bool(dir) == bool(run) or (out and not run):
        raise CannotCheck("Give either `--dir DIR` or `--run ID [--out DIR]`.")
    minimums = parse_thresholds(read_yaml_file(Path(thresholds))) if thresholds else None
    tree, planned = call.tree_if_any(), _planned(call, plan, base, head)
    if dir:
        return open_folder(Path(dir), tree, planned, thresholds=minimums, with_metrics=False).outcome()
    github = call.github(repo)
    run_id, keep_in = parse_run(str(run), github.repository), Path(out) if out else None
    opened = open_github(
        github,
        github.run(run_id),
        tree,
        planned,
        thresholds=minimums,
        with_metrics=False,
        keep_in=keep_in,
        with_records=raw,
    )
    return opened.outcome()


def _planned(call: Call, plan: str | None, base: str | None, head: str | None) -> "list[Point] | None":
    from sweepgate.plan.model import points_in
    from sweepgate.results.artifacts.json_files import read_object

    if plan and (base or head):
        raise CannotCheck("Give either `--plan` or `--base` and `--head`.")
    if plan:
        if not Path(plan).is_file():
            raise CannotCheck(f"`--plan` takes a file, and {plan} is none.")
        return points_in(read_object(plan), plan)
    if not (base or head):
        return None
    from sweepgate.core.change import resolve_change
    from sweepgate.plan.build import build_plan

    return build_plan(resolve_change(call.checkout, base, head)).points
