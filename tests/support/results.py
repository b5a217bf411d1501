"""Small runs for the tests of ingest, report and compare."""

import itertools

import pytest

from tests.support.artifacts import fixed_row, write_run

CHANGELOG_FILE = "changelog-metadata/changelog_metadata.json"


def curve(*concs, scale=1.0, **changes):
    """Rows whose throughput rises with concurrency while interactivity falls."""
    return [
        fixed_row(conc=conc, tput_per_gpu=100.0 * conc * scale, median_intvty=400 / conc, **changes)
        for conc in concs
    ]


def entry(description="Update the image", **flags):
    link = "https://example.invalid/acme/bench/pull/7"
    fields = {"config-keys": ["dsr1-fp8-h200-vllm"], "description": [description], "pr-link": link}
    return fields | {name.replace("_", "-"): value for name, value in flags.items()}


def changelog(*entries, head="b" * 40):
    return {CHANGELOG_FILE: {"base_ref": "a" * 40, "head_ref": head, "entries": list(entries or [entry()])}}


@pytest.fixture
def run_folder(tmp_path):
    """Writes a run, as `write_run` does, into a new folder each time."""
    folders = (tmp_path / f"run{number}" for number in itertools.count())

    def write(*rows, **more):
        (folder := next(folders)).mkdir()
        return write_run(folder, *rows, **more)

    return write
