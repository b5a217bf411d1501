"""Check what a change does to the changelog, and that its entries give a matrix."""

import argparse

from sweepgate.checks.validate.coverage import unswept_configs
from sweepgate.core.errors import Refused
from sweepgate.core.findings import errors_in, warning
from sweepgate.plan.changelog.rules import PullContext, changelog_findings, inherited_notes
from sweepgate.plan.model import PlanFlags
from sweepgate.plan.rules import checked_plan
from sweepgate.scripts.changelog_args import changelog_change, refs_parser
from sweepgate.scripts.runner import report, run_script

# InferenceX merges PRs that break these rules, so here they warn. The `validate` task fails on them.
_ONLY_WARN = ("changelog-position", "unswept-config")


def main(argv: list[str] | None = None) -> int:
    args = refs_parser(__doc__).parse_args(argv)
    return run_script(lambda: _validate(args))


def _validate(args: argparse.Namespace) -> int:
    diff, change = changelog_change(args)
    found = [*changelog_findings(diff, PullContext()), *inherited_notes(diff, thorough=False)]
    try:
        found += checked_plan(change, PlanFlags(False, args.all_evals, args.evals_only), diff.added)[1]
    except Refused as fault:
        found += fault.findings
    found += unswept_configs(change, diff)
    found = [
        fault.as_severity(warning) if fault.rule in _ONLY_WARN else fault for fault in dict.fromkeys(found)
    ]
    errors = errors_in(found)
    report([*errors, *(finding for finding in found if finding not in errors)])
    if not errors:
        print(f"Validated {args.changelog_file}: final newline present and matrix generated")
    return len(errors)
