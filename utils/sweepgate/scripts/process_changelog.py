"""Print the plan for the changelog entries that a change adds, as one JSON object."""

import argparse
import json

from sweepgate.core.errors import Refused
from sweepgate.core.findings import errors_in, warning
from sweepgate.plan.changelog.rules import PullContext, changelog_findings
from sweepgate.plan.model import PlanFlags
from sweepgate.plan.rules import checked_plan
from sweepgate.scripts.changelog_args import changelog_change, refs_parser
from sweepgate.scripts.runner import report, run_script


def main(argv: list[str] | None = None) -> int:
    parser = refs_parser(__doc__)
    parser.add_argument("--trim-conc", action="store_true", help="only the lowest concurrency")
    args = parser.parse_args(argv)
    return run_script(lambda: _print_plan(args))


def _print_plan(args: argparse.Namespace) -> None:
    diff, change = changelog_change(args)
    found = changelog_findings(diff, PullContext())
    if not diff.added and (
        edits := [fault for fault in errors_in(found) if fault.rule != "changelog-layout"]
    ):
        raise Refused.of(edits)
    plan, about_plan = checked_plan(
        change, PlanFlags(args.trim_conc, args.all_evals, args.evals_only), diff.added
    )
    # This also runs after the merge, when refusing would only lose results.
    report(finding.as_severity(warning) for finding in (*found, *about_plan))
    print(json.dumps(plan.to_json(), separators=(",", ":")))
