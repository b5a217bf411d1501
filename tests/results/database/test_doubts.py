"""An eval that fails in another run takes no point off, but puts those of its config and image in doubt."""

import pytest

from sweepgate.results.artifacts.thresholds import load_thresholds
from sweepgate.results.database.connection import Database
from sweepgate.results.database.doubts import doubts
from tests.support.artifacts import collected_eval
from tests.support.results import changelog, curve, entry

KEY = "dsr1-fp8-h200-vllm"


def swept(*concs, score=0.96, key=KEY, flag=None, **changes):
    evals = collected_eval(score) if score else {}
    return curve(*concs, **changes), evals | changelog(
        entry(config_keys=[key], **{flag: True} if flag else {})
    )


def evaluated(score, key=KEY, **changes):
    return [], collected_eval(score, **changes) | changelog(entry(config_keys=[key], evals_only=True))


def ingest(db, run_folder, day, run):
    folder = run_folder(run[0], files=run[1])
    return db.run("ingest", "--dir", folder, "--source-run", day, "--date", f"2026-01-{day:02}")


def in_doubt(db):
    with Database(db.url).reading() as connection:
        return sorted(doubt.measurement.point.conc for doubt in doubts(connection, load_thresholds(None)))


@pytest.mark.parametrize("days", [(1, 2), (2, 1)])
def test_whichever_run_comes_last_names_the_points_and_none_leaves(db, run_folder, days):
    runs = {1: swept(4, 8), 2: evaluated(0.02)}
    *_, last = [ingest(db, run_folder, day, runs[day]) for day in days]
    assert (last.code, "doubted-points" in last.rules("error")) == (1, True)
    assert [(point["key"], point["conc"]) for point in last.json["doubted"]] == [(KEY, 4), (KEY, 8)]
    assert db.published() == [("1", 4), ("1", 8)]
    assert ingest(db, run_folder, 3, swept(4, 8, key=f"{KEY}-ab")).code == 0


@pytest.mark.parametrize(
    ("later", "doubted"),
    [
        pytest.param([evaluated(0.02, key=f"{KEY}-ab")], [], id="a sibling fails"),
        pytest.param([swept(4, 8, score=0.02)], [], id="a later sweep fails its own eval"),
        pytest.param([evaluated(0.02), evaluated(0.96)], [], id="it passes again"),
        pytest.param([evaluated(0.02), evaluated(1.0, samples=5)], [4, 8], id="it passes on five samples"),
        pytest.param([evaluated(0.02), evaluated(0.96, conc=1)], [4, 8], id="another eval passes"),
        pytest.param([evaluated(0.02, conc=1), swept(4, 8)], [], id="swept again"),
        pytest.param([evaluated(0.02), swept(4, image="new")], [8], id="swept in part"),
        pytest.param([swept(4, image="new"), evaluated(0.02)], [4], id="only the newest image"),
        pytest.param([evaluated(0.02), swept(16, score=None, flag="append-only")], [4, 8, 16], id="appended"),
    ],
)
def test_which_points_are_in_doubt(sqlite, run_folder, later, doubted):
    for day, run in reversed(list(enumerate([swept(4, 8), *later], 1))):
        assert ingest(sqlite, run_folder, day, run).json["stored"]
    assert in_doubt(sqlite) == doubted
