import pytest

from sweepgate.core.errors import Refused
from sweepgate.core.github.event import Trigger
from sweepgate.core.settings import Settings
from sweepgate.core.settings.sections import RepositorySettings
from sweepgate.plan.model import PlanFlags
from sweepgate.reuse.resolver import Resolution
from sweepgate.sweep.ci.decision import Mode, decide

FULL = "full-sweep-enabled"
PUSH = Trigger("push", "refs/heads/main", "head")
PULL = Trigger("pull_request", "refs/pull/7/merge", "head", action="synchronize", pull=7, labels=(FULL,))
AUTHORIZED = Resolution("authorized", skip_pr_sweep=True)


def decided(trigger, answer=None, message="Change", **changes):
    """With no `answer`, asking GitHub fails the test."""
    labels = Settings()[RepositorySettings]
    return decide(
        trigger._replace(**changes), message, labels, "main", lambda: answer or pytest.fail("asked")
    )


@pytest.mark.parametrize(
    ("label", "trimmed", "canary", "fail_fast"),
    [
        ("sweep-enabled", True, False, False),
        ("full-sweep-enabled", False, True, False),
        ("full-sweep-fail-fast", False, True, True),
        ("non-canary-full-sweep-enabled", False, False, False),
        ("full-sweep-fail-fast-no-canary", False, False, True),
    ],
)
def test_each_primary_label(label, trimmed, canary, fail_fast):
    found = decided(PULL, action="labeled", labels=(label, "docs"), changed_label=label)
    assert (found.mode, found.flags, found.canary) == (Mode.SWEEP, PlanFlags(trimmed), canary)
    assert (found.fail_fast, found.fast_agentic) == (fail_fast, False)


def test_modifiers():
    found = decided(PULL, action="ready_for_review", labels=(FULL, "all-evals", "evals-only", "agentx-fast"))
    assert (found.flags, found.fast_agentic) == (PlanFlags(all_evals=True, evals_only=True), True)
    assert decided(PULL, action="unlabeled", changed_label="evals-only").mode is Mode.SWEEP


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"draft": True}, "draft"),
        ({"from_fork": True}, "fork"),
        ({"labels": ("all-evals",)}, "no sweep label"),
        ({"message": "Tidy\n\n[skip-sweep]"}, "[skip-sweep]"),
        ({"action": "labeled", "changed_label": "docs"}, "means nothing"),
        ({"action": "unlabeled", "changed_label": FULL, "labels": ()}, "no sweep label"),
        ({"action": "opened"}, "opened"),
        ({"name": "pull_request_target"}, "only PRs"),
        ({"name": "push", "ref": "refs/heads/topic"}, "only PRs"),
    ],
)
def test_events_that_run_nothing_and_ask_nobody(changes, reason):
    found = decided(PULL, **changes)
    assert found.mode is Mode.NOTHING
    assert reason in found.reason


def test_authorization_stops_only_the_sweep_of_a_new_commit():
    assert decided(PULL, AUTHORIZED).mode is Mode.NOTHING
    assert decided(PULL, Resolution("none")).mode is Mode.SWEEP
    assert decided(PULL, AUTHORIZED, action="labeled", changed_label=FULL).mode is Mode.SWEEP


def test_two_primary_labels_are_refused():
    with pytest.raises(Refused, match="sweep-enabled, full-sweep-enabled"):
        decided(PULL, labels=(FULL, "sweep-enabled"))


def test_a_push_to_main_ignores_the_skip_marker():
    found = decided(PUSH, Resolution("no PR"), "Change [skip-sweep]")
    assert (found.mode, found.flags, found.canary, found.fail_fast) == (Mode.SWEEP, PlanFlags(), False, False)
    assert decided(PUSH, Resolution("reuse", source=(1, 1, "url", 7, "sha"))).mode is Mode.REUSE
