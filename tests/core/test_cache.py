import pytest

from sweepgate.core.cache import cached


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SWEEPGATE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_result_is_remembered_under_its_inputs(folder):
    assert [cached("t", ["a", "b"], lambda: 1), cached("t", ["a", "b"], lambda: 2)] == [1, 1]
    assert cached("t", ["ab"], lambda: 3) == 3


@pytest.mark.parametrize("damage", [lambda data: data[:-1] + b"7", lambda data: data[:20], lambda _: b"\xff"])
def test_a_damaged_entry_changes_no_result(folder, damage):
    cached("t", ["a"], lambda: 1)
    (entry,) = folder.glob("results/*")
    entry.write_bytes(damage(entry.read_bytes()))
    assert cached("t", ["a"], lambda: 1) == 1


def test_a_cache_that_cannot_be_written_changes_no_result(folder):
    folder.write_text("a file stands where the folder should be")
    assert cached("t", ["a"], lambda: 1) == 1
