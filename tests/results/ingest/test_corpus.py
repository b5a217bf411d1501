"""Real published results, from folder to page."""

import json
import re

import pytest

from sweepgate.core.settings import Settings
from sweepgate.core.settings.sections import NameSettings

pytestmark = pytest.mark.corpus


@pytest.mark.parametrize(
    ("name", "fixed", "agentic", "held", "code"),
    [
        ("kimi27-agentic", 0, 5, 0, 0),
        ("dsr1-agentic-early", 0, 24, 24, 1),  # it has no raw output
        ("kimi25-raw-pairs", 2, 0, 0, 0),
        ("legacy-small-run", 8, 0, 0, 1),  # most of its jobs failed
        ("legacy-full-1k1k", 483, 0, 0, 0),
    ],
)
def test_each_set_is_stored_whole_drawn_and_equal_to_itself(sqlite, corpus, name, fixed, agentic, held, code):
    folder = corpus / "results" / name
    result = sqlite.ingest(folder, code=code)
    assert (result.json["rows"], result.json["skipped"]) == (
        {"fixed": fixed, "agentic": agentic, "eval": 0},
        {},
    )
    assert "unmapped-name" not in result.rules()
    assert sqlite.ingest(folder, code=code).json["new"] == 0
    drawn = sqlite.run("report", "--out", "site")
    assert (drawn.json["points"], drawn.rules()) == (fixed + agentic - held, [])
    compared = sqlite.run("compare", "--dir", folder).json["points"]
    assert [point["result"] for point in compared if not point["held"]] == ["same"] * (fixed + agentic - held)


def test_the_real_replays_that_failed_or_stopped_early_are_held(sqlite, corpus):
    held = sqlite.ingest(corpus / "results/dsr1-agentic-early", code=1).json["held"]
    causes = sorted((point["conc"], point["reason"].partition(":")[0]) for point in held)
    assert [cause for cause in causes if cause[1] != "missing-artifact"] == sorted(
        [(24, "short-run"), *((n, "failed-requests") for n in (2, 32, 128, 128, 256, 256))]
    )


def test_nested_metrics_keep_their_published_values(sqlite, corpus):
    folder = corpus / "results/kimi27-agentic"
    sqlite.ingest(folder)
    for file, stored in zip(sorted(map(str, folder.glob("bmk_*/*.json"))), sqlite.metrics(), strict=True):
        published = json.loads((folder / file).read_text())["request_metrics"]
        assert stored["tput_per_gpu"] == published["throughput"]["per_gpu"]["total_tput_tps"]
        assert stored["median_intvty"] == pytest.approx(published["latency"]["intvty"]["p50"], rel=1e-3)


def test_raw_output_is_refused_with_its_cause(sqlite, corpus):
    result = sqlite.run("ingest", "--dir", corpus / "results/minimax-multinode-raw")
    assert result.code == 1
    assert "process_result.py" in result.findings("error")[0]["message"]


def test_the_default_names_cover_every_config_in_the_history(history):
    added = history.git("log", "--all", "--patch", "--format=", "--", "*-master.yaml")
    names = Settings()[NameSettings]
    for field, is_known in {
        "model-prefix": lambda name: names.model_of(name, "") in names.models,
        "runner": lambda label: names.hardware_of(label) in names.hardware,
        "framework": lambda name: names.framework_of(name) in names.frameworks,
        "precision": lambda name: names.precision_of(name) in names.precisions,
    }.items():
        written = set(re.findall(rf"^\+ +{field}: *[\"']?([^\s\"']+)", added, re.MULTILINE))
        assert len(written) >= 5
        assert [name for name in written if not is_known(name)] == []
