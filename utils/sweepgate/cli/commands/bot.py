"""The bot's comments on a PR."""

from typing import TYPE_CHECKING, Annotated

from invoke import Collection

from sweepgate.cli.commands import flags
from sweepgate.cli.commands.flags import Text
from sweepgate.cli.commands.task import Call, command
from sweepgate.core.output import Outcome

if TYPE_CHECKING:
    from sweepgate.core.github.client import GitHub
    from sweepgate.core.settings.sections import SignoffSettings


SweptRun = Annotated[Text, "The sweep run: its id or URL."]


@command
def remind(
    call: Call, pr: flags.Pr = None, repo: flags.Repo = None, publish: flags.PostComment = False
) -> Outcome:
    """Tell a PR's author, once and in English and Chinese, about sweep labels and the sign-off."""
    from sweepgate.checks.signoff.messages import deliver, reminder

    github, number, policy = _open(call, pr, repo)
    message = reminder(github, github.pull(number), policy)
    return deliver(github, number, message, publish=publish)


@command
def bilingual(
    call: Call, pr: flags.Pr = None, repo: flags.Repo = None, publish: flags.PostComment = False
) -> Outcome:
    """Point out a PR title or description that is not in both English and Chinese. It blocks nothing."""
    from sweepgate.checks.signoff.messages import deliver, language_nit

    github, number, _ = _open(call, pr, repo)
    return deliver(github, number, language_nit(github, github.pull(number)), publish=publish)


@command
def report_link(
    call: Call,
    pr: flags.Pr = None,
    run: SweptRun = None,
    url: Annotated[Text, "Where the run's report is (default: the `signoff.report-urls` setting)."] = None,
    repo: flags.Repo = None,
    publish: flags.PostComment = False,
) -> Outcome:
    """Link a PR to the report of one of its runs, once for each run."""
    from sweepgate.checks.signoff.messages import deliver, link_to_report
    from sweepgate.core.github.links import parse_run

    github, number, policy = _open(call, pr, repo)
    run_id = parse_run(flags.required("run", run), github.repository)
    message = link_to_report(github.repository, run_id, (url,) if url else policy.report_urls)
    return deliver(github, number, message, publish=publish)


@command
def results(
    call: Call,
    pr: flags.Pr = None,
    run: SweptRun = None,
    db: flags.Db = None,
    site: Annotated[Text, "The address of the published report, if there is one to link to."] = None,
    repo: flags.Repo = None,
    publish: flags.PostComment = False,
) -> Outcome:
    """Tell a PR what one of its runs measured: the verdict on each curve, failed evals and the figures."""
    from sweepgate.checks.signoff.messages import Message, deliver
    from sweepgate.core.github.links import parse_run
    from sweepgate.results.database.connection import Database
    from sweepgate.results.report.comment import results_comment

    github, number = call.github(repo), flags.required_number("pr", pr)
    run_id = parse_run(flags.required("run", run), github.repository)
    body = results_comment(github, run_id, Database(db), call.tree_if_any(), site)
    message = Message(f"<!-- run-results run={run_id} -->", body) if body else f"Run {run_id} has no results."
    return deliver(github, number, message, publish=publish)


def _open(call: Call, pr: str | None, repo: str | None) -> "tuple[GitHub, int, SignoffSettings]":
    from sweepgate.core.settings import load_settings
    from sweepgate.core.settings.sections import SignoffSettings

    number = flags.required_number("pr", pr)
    return call.github(repo), number, load_settings(call.tree_if_any())[SignoffSettings]


bot = Collection("bot", remind, bilingual, report_link, results)
