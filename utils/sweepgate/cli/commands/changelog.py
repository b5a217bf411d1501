"""The tasks that edit the changelog."""

from typing import Annotated

from invoke import Collection

from sweepgate.cli.commands import flags
from sweepgate.cli.commands.flags import Text, Texts
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.output import Outcome, Verbatim

NewLinkPr = Annotated[Text, "The PR's number, for the link (default: the XXX placeholder)."]
NewLinkRepo = Annotated[
    Text, "owner/name for the link (default: GITHUB_REPOSITORY, origin, or the changelog's links)."
]


@command
def add(
    call: Call,
    key: Annotated[
        Texts, "A config key or pattern (default: the changed configs that no entry names)."
    ] = None,
    description: Annotated[Texts, "A line of the description (default: what changed)."] = None,
    scenario_type: Annotated[Texts, "Limit the sweep to fixed-seq-len or agentic-coding."] = None,
    evals_only: flags.EvalsOnly = False,
    all_evals: Annotated[bool, "Run only evals, at every point."] = False,
    append_only: Annotated[bool, "Run only the points that are new."] = False,
    base: flags.Base = None,
    pr: NewLinkPr = None,
    repo: NewLinkRepo = None,
) -> Outcome:
    """Append the changelog entry for the configs you changed."""
    from sweepgate.checks.edits import with_new_entry
    from sweepgate.core.change import resolve_change
    from sweepgate.core.layout import CHANGELOG_PATH
    from sweepgate.core.text import write_file

    given = {
        "scenario-type": scenario_type,
        "evals-only": evals_only,
        "all-evals": all_evals,
        "append-only": append_only,
    }
    fields = {name: value for name, value in given.items() if value}
    call.lock_checkout()
    link = new_link(call, pr, repo)
    change = resolve_change(call.checkout, base)
    content, entry = with_new_entry(change, key or [], description or [], link, fields)
    path = change.head.repository_path(CHANGELOG_PATH)
    if not call.dry:
        write_file(call.checkout.root / path, content)
    done = f"{'Would append' if call.dry else 'Appended'} to {path}:"
    return Outcome(blocks=[done, Verbatim(entry)], fields={"entry": entry})


@command
def resolve(call: Call, pr: NewLinkPr = None, repo: NewLinkRepo = None) -> Outcome:
    """Settle the changelog conflict of a stopped merge or rebase: main's entries, then yours."""
    from sweepgate.core.layout import CHANGELOG_PATH
    from sweepgate.core.text import write_file
    from sweepgate.plan.changelog.merge import settle

    call.lock_checkout()
    path = call.checkout.benchmark_tree().repository_path(CHANGELOG_PATH)
    resolution = settle(call.checkout, path, _url(call, pr, repo))
    if call.dry:
        return Outcome(blocks=[f"Would resolve and stage {path}."])
    write_file(call.checkout.root / path, resolution.content)
    call.checkout.git("add", "--", path)
    return Outcome(blocks=[f"Resolved and staged {path}. Next: `{resolution.next_step}`."])


def new_link(call: Call, pr: str | None, repo: str | None) -> str:
    """The `pr-link` of a new entry."""
    from sweepgate.plan.changelog.entries import PLACEHOLDER

    return _url(call, pr, repo) or PLACEHOLDER


def _url(call: Call, pr: str | None, repo: str | None) -> str | None:
    from sweepgate.core.repository_name import pull_url, repository_name

    return None if pr is None else pull_url(repository_name(call.checkout, repo), flags.number("pr", pr))


changelog = Collection("changelog", add, resolve)
