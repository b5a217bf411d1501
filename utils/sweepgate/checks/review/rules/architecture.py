"""Check 8: no override makes the model compute less than its checkpoint says."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from sweepgate.checks.registry import review_rule
from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.files import ChangedFile, is_diff
from sweepgate.checks.review.overrides import MENTION, Values, overrides_in
from sweepgate.checks.review.scope import Scope
from sweepgate.core.findings import Finding, Location, error, human

_FREQUENCY, _CACHED = "index_topk_freq", "use_index_cache"
_REMOVE = "Remove the override: only optimisations that keep the model's computation are allowed."
_EXPLAIN = "Show in the sign-off that the model's computation is unchanged."


@review_rule(
    "architecture",
    error,
    human,
    reason="An override that cuts computation benchmarks another model.",
    remedy="Remove the override, or show that the computation is unchanged.",
    nothing_to_check="No server arguments change.",
    number=8,
)
def check(scope: Scope) -> Iterator[Evidence]:
    yield from scope.each(scope.files, _judge_file)
    if scope.touched_scripts or scope.configs:
        yield Passed("No added line overrides the model's architecture.")


def _judge_file(scope: Scope, file: ChangedFile) -> Iterator[Finding]:
    if is_diff(file.path) or not MENTION.search(file.text):
        return
    old = [override.values for override in overrides_in(file.path, file.old_text)]
    for override in overrides_in(file.path, file.text):
        if override.values in old and override.line not in file.added:
            old.remove(override.values)
        else:
            yield from _judge(scope, override.values, Location(file.path, override.line))


def _judge(scope: Scope, values: Values, at: Location) -> Iterator[Finding]:
    policy = scope.settings.overrides
    if not values:
        yield human("architecture", "The model's config is overridden with unknown values.", at, fix=_EXPLAIN)
    doubtful = {
        keys[-1]: value
        for keys, value in values.items()
        if not any(fnmatchcase(key, pattern) for key in keys for pattern in policy.harmless)
    }
    frequency, cached = doubtful.get(_FREQUENCY, ""), doubtful.get(_CACHED, "").lower()
    every_layer = cached == "false" or frequency in ("0", "1")
    skips = not every_layer and cached == "true" and frequency.isdigit()
    if skips:
        message = f"`{_FREQUENCY}: {frequency}` with `{_CACHED}` skips the indexer in most layers."
        yield error("architecture", message, at, fix=_REMOVE)
    for key, value in doubtful.items():
        if value.isdigit() and any(fnmatchcase(key, pattern) for pattern in policy.cutting):
            yield error("architecture", f"`{key}: {value}` changes the model's size.", at, fix=_REMOVE)
        elif key not in (_FREQUENCY, _CACHED) or not (skips or every_layer):
            message = f"The model's `{key}` is overridden with `{value}`."
            yield human("architecture", message, at, fix=_EXPLAIN)
