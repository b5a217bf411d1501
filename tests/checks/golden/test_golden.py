import json

import pytest
from ruamel.yaml import YAML

from tests.support import PROJECT
from tests.support.review import CURVE, CURVE_PATH
from tests.support.running import run_script, run_task


def _golden(*flags):
    return run_task("golden", *flags, cwd=PROJECT)


def test_the_committed_curves_are_sound():
    listed = _golden("--format", "json").json
    assert (listed["findings"], len({curve["path"] for curve in listed["curves"]})) == ([], 9)


@pytest.mark.parametrize(
    ("flags", "value"),
    [
        ("--model dsv4", "2.49"),
        ("--model dsv4 --method NEXTN --thinking off", "2.97"),
        ("--model dsv4 --method dspark", "3.01"),
        ("--model dsv4 --engine trt", "1.49"),
        ("--model kimik3", "2.87"),
        ("--model kimik3 --sampling probabilistic", "3.00"),
        ("--model minimaxm3 --head acme/EAGLE3", "2.83"),
        ("--model minimaxm3 --head acme/EAGLE3-GQA", "2.78"),
    ],
)
def test_look_up(flags, value):
    assert _golden(*flags.split(), "--length", "3", "--value").out == f"{value}\n"


def test_a_forgotten_flag_that_picks_another_curve_is_named():
    flags = ("--model", "kimik3", "--length", "3")
    assert "--sampling probabilistic" in _golden(*flags).out
    assert "--sampling" not in _golden(*flags, "--sampling", "probabilistic").out


def test_each_engine_gets_its_setting():
    settings = _golden("--model", "glm5.2", "--length", "2", "--format", "json").json["settings"]
    assert json.loads(f"{{{settings['vllm']}}}")["synthetic_acceptance_length"] == 2.5
    assert settings["sglang"].startswith("SGLANG_SIMULATE_ACC_LEN=2.50 ")
    assert settings["trt"] == "TLLM_SPEC_DECODE_FORCE_NUM_ACCEPTED_TOKENS=1.50"
    assert settings["atom"] == "--spec-decode-acceptance-length 2.50"


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        ("--model dsv5 --length 3", 1, "Did you mean `dsv4`?"),
        ("--model dsv4 --length 9", 1, "draft length 9"),
        ("--model dsv4 --length 3 --method eagle3", 1, "no curve for `eagle3`"),
        ("--model dsv4", 2, "`--length` is required"),
    ],
)
def test_a_missing_value_is_explained(flags, code, cause):
    done = _golden(*flags.split())
    assert done.code == code
    assert cause in done.text


def test_a_curve_as_people_save_it_reads_the_same(repo):
    repo.write({CURVE_PATH: "\ufeff" + CURVE.replace("3: 2.49", "'3': \"2.49\"").replace("\n", "\r\n")})
    assert repo.run("golden", "--model", "tiny", "--length", "3", "--value").out == "2.49\n"


@pytest.mark.parametrize("above", ["", "---\n", "# Mesuré à Paris\n\n"])
def test_the_source_may_be_named_in_any_comment(repo, above):
    repo.write({CURVE_PATH: above + CURVE})
    assert repo.run("golden", "--format", "json").json["findings"] == []
    repo.write({CURVE_PATH: above + CURVE.partition("\n")[2]})
    assert "names no source" in repo.run("golden").text


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2.49", "2,49", "not a number from 1 to 4"),
        ("2.49", "2.491", "two decimals"),
        ("3: 2.49", "9: 2.49", "draft length from 1 to 8"),
        ("3: 2.49", "2: 2.49", "given twice"),
        ("thinking_off", "thinking-off", "Did you mean `thinking_off`?"),
        ("  thinking_off", "other", "exactly one checkpoint"),
    ],
)
def test_a_faulty_curve_is_refused(repo, old, new, cause):
    repo.write({CURVE_PATH: CURVE.replace(old, new)})
    done = repo.run("golden", "--model", "tiny", "--length", "1")
    assert done.code == 1
    assert cause in done.text


OPT_IN = {"SYNTHETIC_ACCEPTANCE": "true", "SYNTHETIC_ACCEPTANCE_LENGTH": "2.49"}
VLLM = """\
# kept
prefill:
  speculative-config: &draft '{"method":"mtp","rejection_sample_method":"block"}'  # also kept
decode:
  speculative-config: *draft
mapped:
  speculative-config:
    method: mtp
zipped:
  speculative-config: ['{"method":"mtp"}', "{\\"method\\":\\"mtp\\"}"]
"""
SGLANG = "backend:\n  prefill_environment: &env\n    A: '1'\n  decode_environment: {B: '2'}\n"


def _inject(tmp_path, text, framework, env):
    recipe = tmp_path / "recipe.yaml"
    recipe.write_bytes(text.encode())
    done = run_task("golden.inject", "--recipe", recipe, "--framework", framework, env=env)
    return done, recipe.read_bytes().decode()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_vllm_injection_reaches_every_speculative_config(tmp_path, newline):
    _, text = _inject(tmp_path, VLLM.replace("\n", newline), "dynamo-vllm", OPT_IN)
    first, alias, mapped, zipped = (
        role["speculative-config"] for role in YAML(typ="safe").load(text).values()
    )
    wanted = {"method": "mtp", "rejection_sample_method": "synthetic", "synthetic_acceptance_length": 2.49}
    assert [mapped, *map(json.loads, (first, alias, *zipped))] == [wanted] * 5
    assert text.count("kept") == 2


def test_sglang_injection_reaches_every_worker_once(tmp_path):
    _, text = _inject(tmp_path, SGLANG, "dynamo-sglang", OPT_IN)
    workers = YAML(typ="safe").load(text)["backend"].values()
    assert [(len(worker), worker["SGLANG_SIMULATE_ACC_LEN"]) for worker in workers] == [(4, "2.49")] * 2
    again, unchanged = _inject(tmp_path, text, "dynamo-sglang", OPT_IN)
    assert (again.code, unchanged) == (1, text)


@pytest.mark.parametrize(
    ("framework", "env", "code"),
    [
        ("dynamo-vllm", {"SYNTHETIC_ACCEPTANCE": ""}, 0),
        ("dynamo-vllm", {"EVAL_ONLY": "true"}, 0),
        ("dynamo-vllm", {"SYNTHETIC_ACCEPTANCE_LENGTH": ""}, 1),
        ("dynamo-trt", {}, 1),
        ("dynamo-sglang", {}, 1),
    ],
)
def test_otherwise_the_recipe_is_left_alone(tmp_path, framework, env, code):
    done, text = _inject(tmp_path, VLLM, framework, OPT_IN | env)
    assert (done.code, text) == (code, VLLM)


def test_the_launchers_script_injects(tmp_path):
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text(VLLM)
    assert run_script("runners/inject_synthetic_acceptance.py", recipe, "dynamo-vllm", env=OPT_IN).code == 0
    assert '"synthetic_acceptance_length":2.49' in recipe.read_text()
