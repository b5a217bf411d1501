"""Random runs of sibling configs, ingested in any order, against a plain model of the four reasons."""

import json
import random
from dataclasses import dataclass

import pytest

from sweepgate.results.database.connection import Database
from sweepgate.results.database.latest import republish
from tests.support.databases import sqlite_in
from tests.support.results import changelog, curve, entry, planned

KEYS = ("dsr1-fp8-h200-vllm", "dsr1-fp8-h200-vllm-ab")
CONCS = (1, 2, 4, 8, 16)
KINDS = ("complete", "complete", "partial", "failed", "append-only", "retired", "purged")
RUNS = 7


@dataclass
class Sweep:
    number: int  # its run's id, which says nothing of its date
    day: int
    key: str
    kind: str
    config: list[int]
    image: str
    has_plan: bool

    @property
    def measured(self):
        """The first point of a failed sweep has a row, which is held."""
        if self.kind in ("retired", "purged"):
            return []
        return self.config if self.kind == "complete" else self.config[1:]

    def artifacts(self):
        flags = {name: True for name in ("append-only", "retired") if name == self.kind}
        files = changelog(entry(config_keys=[self.key], **flags))
        rows = curve(*(self.config if self.kind == "purged" else self.measured), image=self.image)
        if self.kind == "failed":
            rows += curve(self.config[0], image=self.image, num_requests_total=9, num_requests_successful=1)
        if self.kind == "partial":
            files["run-stats/run_stats.json"] = {"h200": {"n_success": len(rows), "total": len(self.config)}}
        if self.has_plan and rows:
            files |= planned(self.key, *self.config, image=self.image)
        return rows, (), files


def random_sweeps(chance):
    numbers = chance.sample(range(1, 100), RUNS)
    return [
        Sweep(
            number,
            day,
            chance.choice(KEYS),
            chance.choice(KINDS),
            chance.sample(CONCS, chance.randint(2, 5)),
            chance.choice(["old", "new"]),
            chance.random() < 0.5,
        )
        for day, number in enumerate(numbers, 1)
    ]


def expected(sweeps):
    points = {}
    for sweep in sorted(sweeps, key=lambda sweep: sweep.day):
        if sweep.kind in ("complete", "retired"):
            points = {(key, conc): run for (key, conc), run in points.items() if key != sweep.key}
        points |= {(sweep.key, conc): str(sweep.number) for conc in sweep.measured}
    return points


def published(db):
    joins = "join benchmarks on benchmarks.id = benchmark_id join runs on runs.id = run_id"
    rows = db.query(f"select config_key, conc, source_run from latest {joins}")
    points = {(key, conc): run for key, conc, run in rows}
    assert len(points) == len(rows)
    return points


def check_a_random_order(db, run_folder, seed, order):
    """After every ingest, so every subset that the order passes through is checked too."""
    sweeps, chance = random_sweeps(random.Random(seed)), random.Random(f"{seed} {order}")
    folders = {sweep.number: run_folder(*(made := sweep.artifacts())[:2], files=made[2]) for sweep in sweeps}
    queue = [*sweeps, *chance.sample(sweeps, 2)]  # two are ingested twice
    chance.shuffle(queue)
    purges, seen, before = [], [], {}
    for sweep in queue:
        (overrides := db.folder / "overrides.yaml").write_text(json.dumps(purges))
        flags = ["--source-run", sweep.number, "--date", f"2026-01-{sweep.day:02}", "--overrides", overrides]
        result = db.run("ingest", "--dir", folders[sweep.number], *flags)
        if sweep.kind == "purged":
            before = published(db)
            purges.append({"run": sweep.number, "purge": True, "date": "2026-02-01", "reason": "Throttled"})
            overrides.write_text(json.dumps(purges))
            result = db.run("ingest", "--dir", folders[sweep.number], *flags)
        seen.append(sweep)
        after = published(db)
        assert result.json["stored"], result.text
        assert after == expected(seen)
        assert before.keys() - after.keys() <= {(p["key"], p["conc"]) for p in result.json["dropped"]}
        before = after


@pytest.mark.parametrize("seed", [0, 1])
def test_what_is_published_follows_from_the_runs_alone(db, run_folder, seed):
    check_a_random_order(db, run_folder, seed, 0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2, 10))
def test_more_runs_in_more_orders(tmp_path, run_folder, seed):
    for order in range(2):
        (folder := tmp_path / f"order{order}").mkdir()
        check_a_random_order(sqlite_in(folder), run_folder, seed, order)


def check_against_the_whole_ledger(db, run_folder, seed):
    """Configs move between lines, keys are in doubt, and stored runs come again with other rows."""
    chance = random.Random(seed)
    for _ in range(12):
        keys = chance.sample(["one", "one-ab", "two", "one*"], chance.choice([1, 1, 2]))
        flag = chance.choice(["append-only", "retired", *["no-evals"] * 4])
        files = changelog(entry(config_keys=keys, **{flag: True}))
        line = chance.choice([{}, {}, {"isl": 1024}, {"precision": "fp4"}, {"spec_decoding": "mtp"}])
        concs = chance.sample(CONCS, 3)
        if not line and "*" not in keys[0]:
            files |= planned(keys[0], *concs)
        folder = run_folder(curve(*concs, **line), files=files)
        flags = ["--source-run", run := chance.randint(1, 9), "--date", f"2026-01-{run:02}"]
        db.ingest(folder, *flags, *(["--replace"] if chance.random() < 0.1 else []))
        after = db.contents()
        with Database(db.url).writing() as connection:
            republish(connection, everything=True)
        assert db.contents() == after


def test_reading_only_the_lines_in_reach_gives_what_the_whole_ledger_gives(db, run_folder):
    check_against_the_whole_ledger(db, run_folder, 0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 7))
def test_more_ledgers_with_several_lines(sqlite, run_folder, seed):
    check_against_the_whole_ledger(sqlite, run_folder, seed)
