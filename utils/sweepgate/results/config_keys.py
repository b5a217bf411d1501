"""What can be told of a result's config when only a run's changelog entries name it."""

from collections.abc import Iterable

from sweepgate.core.settings.sections import NameSettings
from sweepgate.plan.configs.patterns import is_pattern, selects
from sweepgate.plan.point import FamilyKey

Owners = frozenset[str]  # the keys, or patterns, of which one is a point's config; empty if it may be any


def may_overlap(some: Owners, others: Owners) -> bool:
    """False only if the two cannot be one config."""
    return not (some and others) or any(
        selects(one, other) or selects(other, one) or (is_pattern(one) and is_pattern(other))
        for one in some
        for other in others
    )


def only_key(owners: Owners) -> str:
    """The config, if there is no doubt about it."""
    return next(iter(owners)) if len(owners) == 1 and not any(map(is_pattern, owners)) else ""


def possible_keys(family: FamilyKey, keys: Iterable[str], names: NameSettings) -> Owners:
    """Those that do not name another model, hardware, framework or precision.

    A key is free text, so what it leaves unsaid rules nothing out. Nor does an ending such as `-mtp`.
    """
    return frozenset(key for key in keys if not _names_another(names.config_key_of(key), family, names))


def _names_another(key: str, family: FamilyKey, names: NameSettings) -> bool:
    words = key.lower().split("-")
    stated = (
        (family.model, {names.model_of(words[0], "")} & names.models.keys()),
        (family.hardware, set(map(names.hardware_of, words)) & names.hardware.keys()),
        (family.precision, set(map(names.precision_of, words)) & names.precisions.keys()),
        (family.framework, {name for name in names.frameworks if f"-{name}-" in f"-{key.lower()}-"}),
    )
    # `dsv4-flash-...` may well be of `dsv4flash`, and `...-vllm` of `dynamo-vllm`.
    return any(found and not any(name in own for name in found) for own, found in stated)
