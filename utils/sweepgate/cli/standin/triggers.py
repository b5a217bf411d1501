"""Which of the stand-in's events GitHub would start the sweep workflow for."""

import re

from sweepgate.cli.standin.hub import Hub
from sweepgate.cli.standin.state import BOT, MAIN, HubEvent
from sweepgate.core.repository_name import CHANGELOG_PATH
from sweepgate.sweep.ci.decision import SWEEPING_ACTIONS
from sweepgate.sweep.ci.trigger import Trigger

_SKIP = re.compile(r"\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true$", re.I | re.M)


def sweep_trigger(hub: Hub, event: HubEvent) -> Trigger | None:
    pull, remote = event.pull, hub.remote
    base = hub.main if pull else event.before
    if event.actor == BOT or base is None:
        return None  # what a workflow's own token does starts no workflow
    if pull and (event.action not in SWEEPING_ACTIONS or remote.merged_tree(base, event.sha) is None):
        return None
    if all(path != CHANGELOG_PATH for _, path, _ in remote.changes(base, event.sha)):
        return None
    messages = [remote.message(event.sha)] if pull else [text for _, text in remote.commits(base, event.sha)]
    if any(map(_SKIP.search, messages)):
        return None
    if pull is None:
        return Trigger("push", f"refs/heads/{MAIN}", event.sha, base)
    place = ("pull_request", f"refs/pull/{pull.number}/merge", event.sha, base)
    return Trigger(
        *place, event.action, pull.number, tuple(pull.labels), event.label, pull.draft, bool(pull.fork)
    )
