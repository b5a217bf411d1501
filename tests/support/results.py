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


def planned(key, *concs, image="vllm/vllm-openai:v0.10.0"):
    """A run's record that this config has the points of `curve(*concs)`."""
    names = {"image": image, "model": "deepseek-ai/DeepSeek-R1-0528", "model-prefix": "dsr1"}
    names |= {"precision": "fp8", "framework": "vllm", "runner": "h200", "spec-decoding": "none"}
    rows = [names | {"isl": 8192, "osl": 1024, "tp": 8, "disagg": False, "conc": conc} for conc in concs]
    return {"sweep-plan/configs.json": {key: rows}}


@pytest.fixture
def run_folder(tmp_path):
    """Writes a run, as `write_run` does, into a new folder each time."""
    folders = (tmp_path / f"run{number}" for number in itertools.count())

    def write(*rows, **more):
        (folder := next(folders)).mkdir()
        return write_run(folder, *rows, **more)

    return write
