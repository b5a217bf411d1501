"""Findings about two rows that should be one, or should agree."""

import re
from collections.abc import Iterable

from sweepgate.core.findings import Finding, Location, error, warning
from sweepgate.core.wording import listing
from sweepgate.results.artifacts.row_checks import shown
from sweepgate.results.artifacts.rows import Point, Row

_CONC_LIST = re.compile(r"_conc([\dx]+)_[^/]*/")  # in the name of a job's artifact


def duplicate(point: Point, at: Location, first: Location) -> Finding:
    message = f"This {point.kind} row is a duplicate of the one in {first}: {point}."
    concs, first_concs = (_CONC_LIST.findall(place.path)[-1:] for place in (at, first))
    if point.is_multinode and concs and first_concs and concs != first_concs:
        fix = "Two arms of the config list this concurrency, and only one row is kept. Take it out of one."
        return warning("duplicate-row", message, at, fix=fix, related=[first])
    fix = "Keep one: a job that was run again on another machine leaves a second artifact."
    return error("duplicate-row", message, at, fix=fix, related=[first])


def disagreement(aggregated: Row, original: Row, names: Iterable[str]) -> Finding:
    here, there = aggregated.measured(), original.measured()
    pairs = (f"`{name}` is {shown(here, name)}, not {shown(there, name)}" for name in names)
    message = f"The aggregate disagrees with {original.at}: {listing(pairs, 4)}."
    fix = "Run the collecting job again."
    return error("aggregate-mismatch", message, aggregated.at, fix=fix, related=[original.at])
