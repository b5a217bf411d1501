"""Real published results, from folder to page."""

import json
import re

import pytest

from sweepgate.core.settings import Settings
from sweepgate.core.settings.sections import NameSettings

pytestmark = pytest.mark.corpus


@pytest.mark.parametrize(
    ("name", "fixed", "agentic"),
    [
        ("kimi27-agentic", 0, 5),
        ("dsr1-agentic-early", 0, 24),
        ("kimi25-raw-pairs", 2, 0),
        ("legacy-small-run", 8, 0),
        ("legacy-full-1k1k", 483, 0),
    ],
)
def test_each_set_is_stored_whole_drawn_and_equal_to_itself(sqlite, corpus, name, fixed, agentic):
    folder = corpus / "results" / name
    result = sqlite.ingest(folder)
    assert (result.json["rows"], result.json["skipped"]) == (
        {"fixed": fixed, "agentic": agentic, "eval": 0},
        {},
    )
    assert "unmapped-name" not in result.rules()
    assert sqlite.ingest(folder).json["new"] == 0
    drawn = sqlite.run("report", "--out", "site")
    assert (drawn.json["points"], drawn.rules()) == (fixed + agentic, [])
    assert {point["result"] for point in sqlite.run("compare", "--dir", folder).json["points"]} == {"same"}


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
    }.items():
        written = set(re.findall(rf"^\+ +{field}: *[\"']?([^\s\"']+)", added, re.MULTILINE))
        assert len(written) > 5
        assert [name for name in written if not is_known(name)] == []
