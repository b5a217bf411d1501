import json

import pytest

from sweepgate.execution.compare import compare_execution

pytestmark = pytest.mark.corpus


def recovery(corpus, history, number):
    """In the corpus each script is one line that names its blob, so changes show but their text does not."""
    mapped = dict(line.split("\t") for line in (corpus / "commit-map.tsv").read_text().splitlines())
    incidents = json.loads((corpus / "incidents.json").read_text())
    record = next(r for r in incidents if r["original_pr"] == number and r["kind"] == "carrier")
    checkout = history.checkout()
    source, merged = (checkout.commit(mapped[record[name]]) for name in ("source_sha", "original_merge_sha"))
    return compare_execution(checkout, source, merged, record["config_keys"])


@pytest.mark.parametrize(
    ("number", "verdict"), [(1888, "same"), (2279, "same"), (2093, "drift"), (2619, "drift")]
)
def test_real_recoveries(corpus, history, number, verdict):
    assert recovery(corpus, history, number).verdict == verdict


def test_a_script_whose_text_is_hidden_is_never_harmless(corpus, history):
    result = recovery(corpus, history, 1865)
    scripts = {file.path.rpartition("/")[2]: file.verdict for file in result.files if file.hunks}
    assert result.verdict == "drift"
    assert {scripts[name] for name in ("job.slurm", "submit.sh", "setup_deps.sh")} == {"human"}
