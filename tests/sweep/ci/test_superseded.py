"""A running sweep is cancelled as soon as it can no longer count, and only then."""

import pytest

from tests.support.actions import logs_of_failures
from tests.support.handover import COMMAND, LABEL

slow = pytest.mark.slow


def push(github, pull, message="Change"):
    github.push(pull.branch, {"notes": "x"}, message)


def push_after_the_command(github, pull):
    github.comment(pull.number, COMMAND)
    push(github, pull)


@pytest.mark.parametrize(
    ("event", "conclusion"),
    [
        (push, "cancelled"),
        (lambda github, pull: github.unlabel(pull.number, LABEL), "cancelled"),
        (push_after_the_command, "success"),
        pytest.param(lambda github, pull: push(github, pull, "Docs [skip-sweep]"), "success", marks=slow),
        pytest.param(lambda github, pull: github.label(pull.number, "docs"), "success", marks=slow),
    ],
    ids=["push", "label-removed", "push-after-command", "marked-push", "other-label"],
)
def test_what_an_event_does_to_the_running_sweep(github, event, conclusion):
    pull, other = github.propose(labels=[LABEL]), github.propose(labels=[LABEL])
    running = github.add_sweep(pull, seconds=7200)
    others = [github.add_sweep(other, seconds=7200), github.add_sweep(pull, seconds=7200, fork="a/bench")]
    actions = github.simulate()
    actions.forced |= {"check-changelog": "success", "setup": "failure"}  # so no new canary ever passes

    event(github, pull)

    assert logs_of_failures(*actions.sweeps) in ([], ["setup: "])
    assert running.conclusions == [conclusion]
    assert [run.conclusions for run in others] == [["success"], ["success"]]
