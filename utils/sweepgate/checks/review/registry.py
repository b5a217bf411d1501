"""The checks, in the order in which they are shown."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from sweepgate.checks.review.checks import Check, Evidence, conclude
from sweepgate.checks.review.rules import (
    append_only,
    architecture,
    chat_template,
    concurrency,
    deprecated,
    engine_first,
    engine_patch,
    golden_al,
    local_image,
    new_family,
    old_image,
    recipe_image,
    router_version,
    upstream_image,
    workers,
)
from sweepgate.checks.review.scope import Scope


class Rule(NamedTuple):
    id: str
    apply: Callable[[Scope], Iterable[Evidence]]
    nothing_to_check: str
    number: int | None = None
    excusable: bool = False
    nit: bool = (
        False  # only provenance suffers: it warns in `validate`, and counts only if the change brought it
    )
    of_change: bool = False  # it compares two revisions, so it cannot judge a config by itself

    def check(self, evidence: Iterable[Evidence]) -> Check:
        return Check(self.id, *conclude(evidence, self.nothing_to_check), self.number, self.excusable)


_NO_CONFIG, _NO_RECIPE = "No config changes.", "No changed config runs a recipe."

RULES = (
    Rule("upstream-image", upstream_image.check, _NO_CONFIG, 6, excusable=True),
    Rule("engine-first", engine_first.check, _NO_CONFIG, 6, excusable=True, of_change=True),
    Rule("deprecated", deprecated.check, _NO_CONFIG, 7, excusable=True),
    Rule("architecture", architecture.check, "No server arguments change.", 8),
    Rule("chat-template", chat_template.check, "No changed config speculates.", 9),
    Rule("engine-patch", engine_patch.check, "No script, recipe or image changes.", 10, excusable=True),
    Rule("golden-al", golden_al.check, "No changed agentic config speculates.", 11, excusable=True),
    Rule("append-only", append_only.check, "No new changelog entry is append-only.", 12, of_change=True),
    Rule("local-image", local_image.check, _NO_CONFIG),
    Rule("old-image", old_image.check, "No image is bumped.", of_change=True),
    Rule("recipe-image", recipe_image.check, _NO_RECIPE),
    Rule("router-version", router_version.check, "No Dynamo router or its version changes.", nit=True),
    Rule("workers", workers.check, _NO_RECIPE),
    Rule("concurrency", concurrency.check, "No changed config runs a recipe that lists concurrencies."),
    Rule("new-family", new_family.check, _NO_CONFIG, of_change=True),
)
