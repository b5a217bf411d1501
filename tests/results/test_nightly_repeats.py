"""The verdict on real sweeps that were repeated night after night with no change."""

import gzip
import json
import random
from collections import Counter, defaultdict
from itertools import pairwise

import pytest

from tests.support.artifacts import fixed_row
from tests.support.databases import sqlite_in

pytestmark = pytest.mark.corpus
FEWEST_POINTS = 5
MOST_FALSE_ALARMS, LEAST_CAUGHT = 0.02, 0.9


@pytest.fixture(scope="module")
def nights(corpus):
    by_night = defaultdict(list)
    with gzip.open(corpus / "nightly-repeats.jsonl.gz") as lines:
        for line in map(json.loads, lines):
            by_night[line["night"]].append(line)
    return [by_night[night] for night in sorted(by_night)]


def row(line, speed=1.0):
    isl, osl = (1024 * int(size) for size in line["seq"].split("k")[:2])
    names = {name: line[name] for name in ("hw", "framework", "precision", "tp", "conc", "runner")}
    measured = {name: speed * line[name] for name in ("tput_per_gpu", "median_intvty")}
    return fixed_row(infmax_model_prefix=line["model"], isl=isl, osl=osl, **names, **measured)


@pytest.fixture
def verdicts(run_folder):
    """Counts them, by speed, for the curves that share enough points with what is published."""
    tally = {1: Counter(), 0.92: Counter()}

    def judge(db, night):
        for speed, counts in tally.items():
            result = db.run("compare", "--dir", run_folder([row(line, speed) for line in night])).json
            names = "model", "hardware", "framework", "precision", "sequence"
            shared = Counter(tuple(map(point.get, names)) for point in result["points"] if point["baseline"])
            for curve in result["curves"]:
                if shared[tuple(map(curve.get, names))] >= FEWEST_POINTS:
                    counts[curve["verdict"]] += 1
        return tally

    return judge


def check(tally):
    print(tally)
    unchanged, slowed = tally.values()
    assert unchanged.total() >= 15
    assert unchanged["regression"] <= MOST_FALSE_ALARMS * unchanged.total()
    assert slowed["regression"] >= LEAST_CAUGHT * slowed.total()


def test_each_night_against_all_before_it(nights, sqlite, run_folder, verdicts):
    for day, (night, next_night) in enumerate(pairwise(nights), 1):
        sqlite.ingest(run_folder(list(map(row, night))), "--date", f"2025-10-{day:02}")
        tally = verdicts(sqlite, next_night)
    check(tally)


def test_each_night_against_each_single_earlier_one(nights, run_folder, verdicts):
    for number, night in enumerate(nights[:-1], 1):
        folder = run_folder(list(map(row, night)))
        (db := sqlite_in(folder.with_name(f"db{number}"))).folder.mkdir()
        db.ingest(folder)
        for later in nights[number:]:
            tally = verdicts(db, later)
    check(tally)


def test_curves_of_only_five_points_whose_nights_are_drawn_at_random(nights, run_folder, verdicts):
    """The real nights share few curves, so these are many more, at the size that is hardest to judge."""
    curves = defaultdict(lambda: defaultdict(list))
    for line in (line for night in nights for line in night):
        name = tuple(line[field] for field in ("model", "seq", "hw", "framework", "precision"))
        curves[name][line["tp"], line["conc"]].append(line)
    repeated = [[lines for lines in points.values() if len(lines) > 1] for points in curves.values()]
    dice = random.Random(1)
    for number in range(30):
        pairs = [
            dice.sample(lines, 2)
            for points in repeated
            if len(points) >= FEWEST_POINTS
            for lines in dice.sample(points, FEWEST_POINTS)
        ]
        earlier, later = zip(*pairs, strict=True)
        folder = run_folder(list(map(row, earlier)))
        (db := sqlite_in(folder.with_name(f"db{number}"))).folder.mkdir()
        db.ingest(folder)
        tally = verdicts(db, later)
    check(tally)
