"""Small repositories modelled on faults that reached InferenceX. They lie beside the corpus."""

import pytest

from tests.support.repos import Repo

pytestmark = pytest.mark.corpus

CASES = {
    "script-misnamed": ("error", "missing-script", "toy_fp4_h200_vllm.sh"),
    "sourced-file-missing": ("error", "missing-script", "benchmarks/benchmark_lib.sh"),
    "gpus-aggregated-recipe": ("error", "gpu-count", "reports 2 GPUs, but its recipe takes 8"),
    "gpus-dp-in-script": ("error", "gpu-count", "reports 1 GPU, but its server takes 4"),
    "ep-never-passed": ("error", "label-mismatch", "`ep: 4`"),
    "offload-unlabelled-trt": ("error", "label-mismatch", "host_cache_size"),
    "transfer-mislabelled": ("error", "label-mismatch", "with ucx"),
    "newer-recipe-roles": ("error", "workers", "its recipe starts 3"),
    "staging-image": ("human", "upstream-image", "unmerged code"),
}


def _files(folder):
    return {
        file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()
    }


@pytest.mark.parametrize("name", CASES)
def test_a_real_fault_gets_its_finding(corpus, tmp_path, name):
    cases, (severity, rule, words) = corpus.parent / "cases", CASES[name]
    repo = Repo.create(tmp_path / "repo", _files(cases / "_base"))
    repo.write(_files(cases / name / "change"))
    findings = repo.run("validate", "--base", "HEAD", "--format", "json").json["findings"]
    [found] = [finding for finding in findings if finding["rule"] == rule]
    assert found["severity"] == severity
    assert words in found["message"] + found["fix"]
