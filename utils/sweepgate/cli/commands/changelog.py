"""The tasks that edit the changelog."""

from typing import Any

from invoke import Collection

from sweepgate.cli.commands import flags
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.output import Outcome, Verbatim

_LINK_HELP: dict[str, Any] = {
    "pr": "The PR's number, for the link (default: the XXX placeholder).",
    "repo": "owner/name for the link (default: GITHUB_REPOSITORY, origin, or the changelog's links).",
}


@command(
    repeatable=("key", "description", "scenario_type"),
    key="A config key or pattern (default: the changed configs that no entry names).",
    description="A line of the description (default: what changed).",
    scenario_type="Limit the sweep to fixed-seq-len or agentic-coding.",
    evals_only="Run only the default evals.",
    all_evals="Run only evals, at every point.",
    append_only="Run only the points that are new.",
    base=flags.BASE_HELP,
    **_LINK_HELP,
)
def add(
    call: Call,
    key: list[str] | None = None,
    description: list[str] | None = None,
    scenario_type: list[str] | None = None,
    evals_only: bool = False,
    all_evals: bool = False,
    append_only: bool = False,
    base: str | None = None,
    pr: str | None = None,
    repo: str | None = None,
) -> Outcome:
    """Append the changelog entry for the configs you changed."""
    from sweepgate.checks.edits import with_new_entry
    from sweepgate.core.change import resolve_change
    from sweepgate.core.repository_name import CHANGELOG_PATH
    from sweepgate.core.text import write_file
    from sweepgate.plan.changelog.entries import PLACEHOLDER

    given = {
        "scenario-type": scenario_type,
        "evals-only": evals_only,
        "all-evals": all_evals,
        "append-only": append_only,
    }
    fields = {name: value for name, value in given.items() if value}
    link = _url(call, pr, repo) or PLACEHOLDER
    content, entry = with_new_entry(
        resolve_change(call.checkout, base), key or [], description or [], link, fields
    )
    if not call.dry:
        write_file(call.checkout.root / CHANGELOG_PATH, content)
    done = f"{'Would append' if call.dry else 'Appended'} to {CHANGELOG_PATH}:"
    return Outcome(blocks=[done, Verbatim(entry)], fields={"entry": entry})


@command(**_LINK_HELP)
def resolve(call: Call, pr: str | None = None, repo: str | None = None) -> Outcome:
    """Settle the changelog conflict of a stopped merge or rebase: main's entries, then yours."""
    from sweepgate.core.repository_name import CHANGELOG_PATH
    from sweepgate.core.text import write_file
    from sweepgate.plan.changelog.merge import settle

    resolution = settle(call.checkout, CHANGELOG_PATH, _url(call, pr, repo))
    if call.dry:
        return Outcome(blocks=[f"Would resolve and stage {CHANGELOG_PATH}."])
    write_file(call.checkout.root / CHANGELOG_PATH, resolution.content)
    call.checkout.git("add", "--", CHANGELOG_PATH)
    return Outcome(blocks=[f"Resolved and staged {CHANGELOG_PATH}. Next: `{resolution.next_step}`."])


def _url(call: Call, pr: str | None, repo: str | None) -> str | None:
    from sweepgate.core.repository_name import pull_url, repository_name

    return None if pr is None else pull_url(repository_name(call.checkout, repo), flags.number("pr", pr))


changelog = Collection("changelog", add, resolve)
