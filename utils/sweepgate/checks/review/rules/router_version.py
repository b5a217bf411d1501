"""The router version that a config reports is the Dynamo that its recipes install."""

import re
from collections.abc import Iterator

from sweepgate.checks.registry import review_rule
from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.scope import Scope
from sweepgate.checks.review.subject import Subject
from sweepgate.core.findings import Location, error, human
from sweepgate.execution.recipes import Recipe

_HASH = re.compile(r"[0-9a-f]{7,40}")
_PINS = (("dynamo", "hash"), ("dynamo", "wheel"), ("dynamo", "version"))


@review_rule(
    "router-version",
    error,
    human,
    reason="The results would name another Dynamo than the one that ran. In `validate` this only warns.",
    remedy="Set `router.version` to the recipe's pin.",
    nothing_to_check="No Dynamo router or its version changes.",
    nit=True,
)
def check(scope: Scope) -> Iterator[Evidence]:
    return scope.each_subject(_judge)


def _judge(_: Scope, subject: Subject) -> Iterator[Evidence]:
    if not (arm := subject.arm):
        return
    owner = arm if arm.data.get("router") else arm.config
    router = owner.data.get("router")
    if isinstance(router, dict) and router.get("name") == "dynamo-router":
        yield from subject.unreadable_recipe("router-version", "Dynamo version")
        for recipe in subject.job.recipes:
            yield _compare(subject.name, str(router.get("version")), owner.at("router", "version"), recipe)


def _compare(key: str, reported: str, at: Location, recipe: Recipe) -> Evidence:
    pin = next((value for keys in _PINS if (value := recipe.get(*keys)) and value.text), None)
    identity = recipe.get("identity", "frameworks", "dynamo")
    reports = f"`{key}` reports router version `{reported}`"
    if pin and _is_hash(pin.text) == _is_hash(reported) and not _same(pin.text, reported):
        message = f"{reports}, but its recipe installs Dynamo `{pin.text}`."
        fix = f"Set `router.version` to `{pin.text}`."
        return error("router-version", message, at, fix=fix, related=[pin.at])
    if any(value and _same(value.text, reported) for value in (pin, identity)):
        return Passed(f"{reports}, as its recipes do.")
    pins = f"pins `{pin.text}`" if pin else "pins no Dynamo"
    fix = "State the version as `identity.frameworks.dynamo` in the recipe."
    related = [pin.at if pin else recipe.at]
    return human("router-version", f"{reports}, but its recipe {pins}.", at, fix=fix, related=related)


def _is_hash(version: str) -> bool:
    return _HASH.fullmatch(version) is not None


def _same(one: str, other: str) -> bool:
    if _is_hash(one) and _is_hash(other):
        return one.startswith(other) or other.startswith(one)
    return _plain(one) == _plain(other)


def _plain(version: str) -> str:
    """A git tag as a wheel spells it: `v1.3.0-dev.1` is `1.3.0.dev1`."""
    return re.sub(r"[-.]?(dev|post|rc)\.?", r".\1", version.removeprefix("v"))
