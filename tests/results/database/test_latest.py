from tests.support.artifacts import agentic_row
from tests.support.results import changelog, curve, entry

APPENDED = changelog(entry(append_only=True))


def ingest(db, folder, run, day=None, *more):
    return db.ingest(folder, "--source-run", run, "--date", day or f"2026-01-{run:02}", *more)


def test_the_newest_run_supplies_a_whole_line_in_whatever_order_runs_arrive(db, run_folder):
    ingest(db, run_folder(curve(8, tp=4)), 2)
    ingest(db, run_folder([*curve(4, 8), *curve(16, isl=1024), *curve(32, spec_decoding="mtp")]), 1)
    assert db.published() == [("1", 16), ("1", 32), ("2", 8)]
    assert len(db.query("select * from availability")) == 4


def test_on_one_day_the_later_start_wins(db, run_folder):
    ingest(db, run_folder(curve(4)), 1, "2026-01-01T12:00Z")
    ingest(db, run_folder(curve(8)), 2, "2026-01-01T13:00+02:00")
    assert db.published() == [("1", 4)]


def test_ingesting_an_old_folder_again_does_not_make_it_new(db, run_folder):
    old, new = run_folder(curve(4)), run_folder(curve(8))
    for folder in old, new, old:
        db.ingest(folder)
    assert [conc for _, conc in db.published()] == [8]


def test_only_the_highest_attempt_counts(db, run_folder):
    ingest(db, run_folder(curve(8)), 1, None, "--attempt", 2)
    ingest(db, run_folder(curve(4, hw="b200")), 1, None, "--attempt", 1)
    assert db.published() == [("1", 8)]


def test_append_only_runs_extend_the_nearest_full_sweep(db, run_folder):
    ingest(db, run_folder(curve(1)), 1)
    ingest(db, run_folder(curve(2, 4)), 2)
    ingest(db, run_folder(curve(4, 8), files=APPENDED), 3)
    ingest(db, run_folder(curve(16), files=APPENDED), 4)
    assert db.published() == [("2", 2), ("3", 4), ("3", 8), ("4", 16)]
    assert db.column("select distinct source_run from latest join runs on id = snapshot_run_id") == ["4"]


def test_the_chain_needs_one_known_image_on_both_sides(db, run_folder):
    old = [*curve(1, image="old"), *curve(1, hw="b200", image=""), *curve(1, hw="h100")]
    new = [*curve(2), *curve(2, hw="b200", image=""), *curve(2, hw="h100"), *curve(3, hw="h100", image="x")]
    ingest(db, run_folder(old), 1)
    ingest(db, run_folder(new, files=APPENDED), 2)
    assert {run for run, _ in db.published()} == {"2"}


def test_an_agentic_line_ignores_speculative_decoding_but_not_offloading(db, run_folder):
    ingest(db, run_folder([], [agentic_row(conc=1), agentic_row(conc=2, kv_offloading="dram")]), 1)
    ingest(db, run_folder([], [agentic_row(conc=4, spec_decoding="mtp")]), 2)
    assert db.published() == [("1", 2), ("2", 4)]
