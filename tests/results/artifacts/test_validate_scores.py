import codecs
import json
from math import nan

import pytest

from sweepgate.core.layout import THRESHOLDS_PATH
from sweepgate.results.artifacts.thresholds import PACKAGED_THRESHOLDS, threshold_findings
from sweepgate.scripts.validate_scores import main
from tests.support import PROJECT
from tests.support.artifacts import batch, eval_metadata, eval_result, write_files
from tests.support.running import run_main, run_script

SOUND = {"meta_env.json": eval_metadata(infmax_model_prefix="glm5"), "results.json": eval_result()}
BATCHED = {"meta_env.json": eval_metadata(**batch(4, 8))} | {
    f"results_conc{c}.json": eval_result() for c in (4, 8)
}


def check(folder, files, *flags, env=None):
    return run_main(main, *flags, cwd=write_files(folder, files), env={"MODEL_PREFIX": ""} | (env or {}))


def with_thresholds(folder, text):
    return check(folder, SOUND | {"t.yaml": text}, "--thresholds", "t.yaml")


def test_both_scores_are_held_to_the_models_minimum(tmp_path):
    result = eval_result(filters={"strict-match": 0.95, "flexible-extract": 0.93})
    done = run_script(
        "utils/evals/validate_scores.py", cwd=write_files(tmp_path, SOUND | {"results.json": result})
    )
    assert done.code == 1
    assert done.out.endswith("PASS: gsm8k exact_match,strict-match = 0.9500 (>= 0.94 from models.glm5)\n")
    assert done.err == "FAIL: gsm8k exact_match,flexible-extract = 0.9300 (< 0.94 from models.glm5)\n"


@pytest.mark.parametrize(
    ("recorded", "flags", "origin"),
    [
        ("glm5", ["--model-prefix", "new"], "default"),
        ("glm5", [], "models.glm5"),
        ("unknown", [], "models.dsr1"),
    ],
)
def test_the_flag_then_the_metadata_then_the_environment_name_the_model(tmp_path, recorded, flags, origin):
    files = SOUND | {"meta_env.json": eval_metadata(infmax_model_prefix=recorded)}
    assert f"from {origin})" in check(tmp_path, files, *flags, env={"MODEL_PREFIX": "dsr1"}).out


@pytest.mark.parametrize("score", [nan, None, "high", 12.0, -0.5, True])
def test_a_score_must_be_a_number_from_0_to_1(tmp_path, score):
    scores = eval_result(filters={"strict-match": score, "flexible-extract": 0.95})
    result = check(tmp_path, SOUND | {"results.json": scores})
    assert result.code == 1
    assert f"strict-match must be a number from 0 to 1, but is {json.dumps(score)}" in result.err


def test_a_quoted_score_is_judged(tmp_path):
    scores = eval_result(filters={"strict-match": "0.10", "flexible-extract": 0.95})
    assert (
        "FAIL: gsm8k exact_match,strict-match = 0.1000"
        in check(tmp_path, SOUND | {"results.json": scores}).err
    )


def test_every_file_and_every_declared_filter_needs_a_score(tmp_path):
    partial = eval_result()
    del partial["results"]["gsm8k"]["exact_match,strict-match"]
    result = check(tmp_path, BATCHED | {"results_conc4.json": {"results": {}}, "results_conc8.json": partial})
    assert result.code == 1
    assert "results_conc4.json: The file has no score" in result.err
    assert "results_conc8.json: gsm8k exact_match,strict-match must be a number" in result.err


def test_a_partial_run_is_flagged(tmp_path):
    result = check(tmp_path, SOUND | {"results.json": eval_result(samples=5)})
    assert "partial run: 5 of 1,319 samples" in result.err


def test_missing_thresholds_fail(tmp_path):
    result = check(tmp_path, SOUND, "--thresholds", "none.yaml")
    assert (result.code, result.out) == (1, "")
    assert "none.yaml: The file cannot be read" in result.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("default: {gsm8k: 0.9", "t.yaml:"),
        ("", "must map `default` and `models`"),
        (
            "defaults:\n  gsm8k: 0.9\n",
            "t.yaml:1: `defaults` is not a key of this file. Did you mean `default`?",
        ),
        ("default:\n  gsm8K: 0.9\n", "The thresholds name `gsm8K`, but the eval is `gsm8k`"),
        ("models:\n  GLM5: {gsm8k: 0.99}\n", "name `GLM5`, but the eval is `gsm8k` of `glm5`"),
        ("default: {gsm8k: 0.9}\nmodels:\n  other: {GSM8K: 0.94}\n", "t.yaml:3: `GSM8K` is spelled `gsm8k`"),
        ("default:\n  gsm8k: 0.9\n  gsm8k: 0.1\n", "t.yaml:3:"),
        ("default:\n  gsm8k: 90\n", "t.yaml:2: The minimum of `gsm8k` must be a number from 0 to 1"),
        ("default: {gsm8k: 0.9}\nmodels:\n", "t.yaml:2: `models` must hold a mapping"),
    ],
)
def test_faulty_thresholds_fail_with_their_place(tmp_path, text, cause):
    result = with_thresholds(tmp_path, text)
    assert result.code == 1
    assert cause in result.err


def test_the_fallback_is_announced(tmp_path):
    result = with_thresholds(tmp_path, "default: {gsm8: 0.9}")
    assert (result.code, "from min-score" in result.out) == (0, True)
    assert "`gsm8k` has no threshold, so the fallback applies" in result.err


@pytest.mark.parametrize(
    "text", ['default: {gsm8k: "0.96"}', "\ufeffgsm8k: 0.96\r\n", '{"default": {"gsm8k": 0.96}}']
)
def test_thresholds_may_be_quoted_flat_or_json(tmp_path, text):
    assert "(< 0.96 from default)" in with_thresholds(tmp_path, text).err


@pytest.mark.parametrize("metadata", [{}, {"meta_env.json": '{"hw"'}])
def test_without_metadata_the_model_must_be_given(tmp_path, metadata):
    files = {"results.json": eval_result(0.91)} | metadata
    result = check(tmp_path, files)
    assert (result.code, "--model-prefix" in result.err) == (1, True)
    assert check(tmp_path, files, "--model-prefix", "dsr1").code == 0


def test_a_truncated_result_is_located_and_a_bom_is_read(tmp_path):
    marked = codecs.BOM_UTF8 + json.dumps(eval_result()).encode()
    result = check(tmp_path, SOUND | {"results.json": marked, "results_2.json": '{\n"results": '})
    assert (result.code, result.out.count("PASS")) == (1, 2)
    assert "results_2.json:2: The JSON is cut short." in result.err


def test_a_whole_batch_passes(tmp_path):
    result = check(tmp_path, BATCHED, "--expected-concs", "8 4")
    assert (result.code, result.out.count("PASS: [conc="), result.err) == (0, 4, "")


@pytest.mark.parametrize(
    ("files", "expected", "cause"),
    [
        (BATCHED, "4 8 16", "expected are [4, 8, 16], but [4, 8] were requested"),
        (BATCHED, "4 4", "takes distinct positive whole numbers"),
        (
            BATCHED | {"meta_env.json": eval_metadata(**batch(4, 8, failed=[8]))},
            "4 8",
            "failed at concurrency [8]",
        ),
        (
            BATCHED | {"meta_env.json": eval_metadata(eval_concs=[4, 8])},
            "4 8",
            "`completed_eval_concs` must list",
        ),
        (BATCHED | {"results.json": eval_result()}, "4 8", "results.json has no `_conc<N>` ending"),
        (SOUND, "64", "but `conc` is 32"),
        (SOUND | {"results_2.json": eval_result()}, "32", "one result file, not 2"),
        ({"meta_env.json": eval_metadata()}, "32", "no result file"),
    ],
)
def test_the_concurrencies_must_be_those_asked_for(tmp_path, files, expected, cause):
    result = check(tmp_path, files, "--expected-concs", expected)
    assert result.code == 1
    assert cause in result.err


def test_a_revisions_thresholds_file_is_checked(repo):
    assert threshold_findings(repo.checkout().working_tree()) == []
    repo.write({THRESHOLDS_PATH: "default:\n  gsm8k: high\n"})
    assert [finding.location for finding in threshold_findings(repo.checkout().working_tree())] == [
        (THRESHOLDS_PATH, 2)
    ]


def test_the_packaged_thresholds_are_the_repositorys():
    assert PACKAGED_THRESHOLDS.read_bytes() == (PROJECT / THRESHOLDS_PATH).read_bytes()


def test_a_slip_in_a_models_task_is_pointed_out_when_the_default_applies(tmp_path):
    result = with_thresholds(tmp_path, "default: {gsm8k: 0.5}\nmodels: {glm5: {gsm8: 0.99}}\n")
    assert "`gsm8k` is held to the default, although `models.glm5` has `gsm8`" in result.err
