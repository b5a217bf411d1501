from unittest import mock

import pytest

from sweepgate.core import limits
from sweepgate.core.yaml import build_document
from sweepgate.plan.configs.catalog import edited_keys, load_configs
from tests.support.changes import AGENTIC, B200, DISAGG, H200, add_entry, line_of, only_error, validate
from tests.support.samples import MASTER
from tests.support.samples import MASTER_PATH as PATH

RUNNERS = "configs/runners.yaml"
ARM = "{ tp: 2, conc-list: [8, 32] }"
RANGE = "conc-start: 4, conc-end: 16"
TRANSFER = "  kv-p2p-transfer: nixl\n"

# old text, new text, a mark on the faulty line, and words of the message or remedy
FAULTS = {
    "repeated_image": (
        "  runner: b200\n",
        "  runner: b200\n  image: lmsysorg/sglang:x\n",
        "sglang:x",
        "twice",
    ),
    "lost_dash": ("    - isl: 8192\n", "      isl: 8192 # \n", "8192 #", "twice"),
    "repeated_config_name": ("tiny-fp4-b200-sglang:", f"{H200}: # again", "again", f"{PATH}:1"),
    "dp_attn": (ARM, "{ tp: 2, dp_attn: true, conc-list: [8] }", "dp_attn", "`dp-attn`"),
    "spec": (ARM, "{ tp: 2, spec_decoding: mtp, conc-list: [8] }", "spec_", "`spec-decoding`"),
    "conc_list": (ARM, "{ tp: 2, conc_list: [4] }", "conc_list", "`conc-list`"),
    "boolean_tp": ("tp: 2,", "tp: true,", "tp: true", "whole number"),
    "zero": ("tp: 2,", "tp: 0,", "tp: 0", "at least 1"),
    "negative": ("tp: 2,", "tp: -8, ep: 0,", "tp: -8", "at least 1"),
    "empty_image": ("lmsysorg/sglang:v0.5.0", '""', 'image: ""', "empty"),
    "too_many_gpus": ("tp: 8, conc", "tp: 16, conc", "tp: 16", "node has 8"),
    "octal": ("[8, 32]", "[016, 032]", "016", "leading zero"),
    "thousands": ("[8, 32]", "[512, 1,024]", "1,024", "leading zero"),
    "empty_list_and_range": (RANGE, f"conc-list: [], {RANGE}", "[]", "beside"),
    "stray_start": ("[8, 32]", "[8], conc-start: 4", "[8], conc", "beside"),
    "no_arms": (f"search-space:\n      - {ARM}", "search-space: []", "[]", "empty list"),
    "no_equals": ("CONFIG_FILE=", "CONFIG_FILE ", "CONFIG_FILE", "NAME=value"),
    "empty_body": ("tiny-fp4-b200-sglang:", "hollow:\ntiny-fp4-b200-sglang:", "hollow", "empty"),
    "empty_scenario": (f"{ARM}\n", f"{ARM}\n    agentic-coding: #\n", "coding: #", "empty"),
    "workers": ("tp: 4, kv-offloading: none", "prefill: {}, decode: {}", "prefill: {}", "single-node"),
    "own_duration": (
        "agentic-coding:\n    - ",
        "agentic-coding:\n    - duration: 60\n      ",
        "duration",
        "agentx-comparable",
    ),
    "typo": ("precision: fp4", "precison: fp4", "precison", "`precision`"),
    "tab": ("  runner: b200", "\trunner: b200", "\trunner", "tab"),
    "version": (TRANSFER, f"{TRANSFER}  router: {{name: r, version: 1.10}}\n", "1.10", "quotes"),
    "anchor_holder": (f"{H200}:", f"shared: &shared\n  runner: h200\n{H200}:", "shared:", "anchors"),
    "reversed_range": (RANGE, "conc-start: 32, conc-end: 16", "start: 32", "above"),
    "dcp": ("tp: 2,", "tp: 2, dcp-size: 4,", "dcp-size", "does not divide"),
    "disagg_single_node": ("  runner: b200\n", "  runner: b200\n  disagg: true #\n", "true #", "multinode"),
    "no_transfer": (TRANSFER, "", "disagg", "kv-p2p-transfer"),
    "transfer_twice": (
        "- conc-list: [8, 64]",
        "- conc-list: [8]\n        kv-p2p-transfer: x",
        "r: x",
        "both",
    ),
    "one_hardware": ("decode: { ", "decode: { hardware: gb200, ", "[8, 64]", "both workers"),
    "agentic_label": ("cluster:h200-lab", "h200 #", "h200 #", "cluster:"),
    "no_backend": ("kv-offload-backend: { name: native }, ", "", "kv-offloading: dram", "backend"),
    "no_utilization": ("dram-utilization: 0.5\n      ", "", "kv-offloading: dram", "dram-utilization"),
    "image_version": ("name: native", 'name: native, version: "image:x"', "image:x", "image"),
    "star_in_key": ("tiny-fp4-b200-sglang:", "tiny-*:", "tiny-*", "holds `*`"),
}


@pytest.mark.parametrize(("old", "new", "marker", "cause"), FAULTS.values(), ids=FAULTS)
def test_a_fault_has_its_line_and_cause(repo, old, new, marker, cause):
    repo.replace(PATH, old, new)
    result = validate(repo)
    assert result.code == 1
    here = [
        f for f in result.findings("error") if (f["path"], f["line"]) == (PATH, line_of(repo, PATH, marker))
    ]
    assert any(cause in finding["message"] + finding["fix"] for finding in here), result.out


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param(RANGE, 'conc-start: "4", conc-end: "16"', id="mx1"),
        pytest.param("tp: 2,", 'tp: "2", dp-attn: "false",', id="quoted"),
        pytest.param("tp: 2,", "tp: 2.0,", id="float"),
        pytest.param("[4, 16, 32, 64]", '[4, "16", 32, 64], pp: "1"', id="mx6"),
        pytest.param("dp-attn: true", "dp-attn: yes", id="ym3"),
        pytest.param("\n", "\r\n", id="crlf"),
        pytest.param(f"{H200}:\n", f"\ufeff---\n{H200}:\n", id="bom"),
    ],
)
def test_other_spellings_give_the_same_plan(repo, old, new):
    add_entry(repo, "tiny-*")
    clean = validate(repo).json["plan"]
    repo.write({PATH: MASTER.replace(old, new).rstrip("\n")})
    result = validate(repo)
    assert (result.code, result.json["plan"]) == (0, clean)


def test_an_anchor_carries_a_change_into_another_config(repo):
    shared = MASTER.replace("vllm:\n  image: vllm", "vllm:\n  image: &image vllm", 1)
    shared = shared.replace("agentic:\n  image: vllm/vllm-openai:v0.10.0", "agentic:\n  <<: {image: *image}")
    repo.write({PATH: shared})
    assert validate(repo).findings() == []
    repo.commit()
    repo.replace(PATH, "v0.10.0", "v0.11.0")
    add_entry(repo, H200)
    assert AGENTIC in only_error(validate(repo))["message"]


def test_every_faulty_config_is_reported_at_once(repo):
    repo.write({PATH: MASTER.replace("tp: 2,", "tp: 0,").replace("  runner: h200", "\trunner: h200")})
    add_entry(repo, "nothing-like-it")
    assert sorted(validate(repo).rules("error")) == ["config-schema", "unknown-config", "yaml-syntax"]


def test_a_byte_that_is_not_utf8_is_located(repo):
    repo.write({PATH: MASTER.replace("acme/Tiny-FP4", "acme/Tiné").encode("latin-1")})
    finding = only_error(validate(repo))
    assert (finding["rule"], finding["line"]) == ("encoding", line_of(repo, PATH, "acme/Tin\ufffd"))


@pytest.mark.parametrize(
    ("text", "rule"),
    [("", "runners-schema"), ("labels:\n  a: [a_0]\n  a: [a_1]\n", "duplicate-key")],
    ids=["empty", "repeated_label"],
)
def test_a_faulty_runners_file(repo, text, rule):
    repo.write({RUNNERS: text})
    assert [f["rule"] for f in validate(repo).findings("error") if f["path"] == RUNNERS] == [rule]


def test_an_unknown_label_warns_with_the_nearest(repo):
    repo.replace(PATH, "runner: b200", "runner: b2000")
    add_entry(repo, B200)
    result = validate(repo)
    assert (result.code, result.findings("warning", "unknown-runner")[0]["fix"]) == (
        0,
        "Did you mean `b200`?",
    )


def test_twins_warn_and_stay_in_the_plan(repo):
    repo.replace(PATH, ARM, f"{ARM}\n      - {{ tp: 2, conc-start: 32, conc-end: 64 }}")
    add_entry(repo, B200)
    result = validate(repo)
    assert "concurrency 32 twice" in result.findings("warning", "twin-points")[0]["message"]
    assert [row["conc"] for row in result.json["plan"]["single_node"]["1k1k"]] == [8, 32, 32, 64]


def test_a_config_that_loses_its_evals_warns(repo):
    small = (
        MASTER.partition("\n\n")[0]
        .replace(H200, "small")
        .replace("8, conc-list: [4, 16, 32, 64]", "2, conc-list: [16]")
    )
    repo.append(PATH, f"\n{small}\n")
    add_entry(repo, H200, "small")
    assert "`small` gets no eval" in validate(repo).findings("warning", "no-eval")[0]["message"]


def test_a_recipe_outside_the_repository_warns(repo):
    repo.replace(PATH, "tiny/1p1d.yaml", "upstream/2p2d.yaml")
    add_entry(repo, DISAGG)
    (finding,) = validate(repo).findings("warning", "recipe-not-found")
    assert finding["line"] == line_of(repo, PATH, "2p2d")


def test_the_bases_faults_are_notes_on_request(repo):
    repo.replace(PATH, "runner: b200", "runner: b2000")
    repo.replace("perf-changelog.yaml", "pull/1", "pull/XXX")
    repo.replace("perf-changelog.yaml", B200, "retired-key")
    repo.commit()
    add_entry(repo, H200)
    assert validate(repo).findings() == []
    noted = validate(repo, "--notes")
    assert noted.code == 0
    assert {"unknown-runner", "changelog-link"} <= set(noted.rules("note"))


def test_a_faulty_setting_is_located(repo):
    repo.write({"configs/sweepgate.yaml": "matrix:\n  min-eval-conc: 4\n  sequnces: []\n"})
    finding = only_error(validate(repo))
    assert (finding["line"], finding["fix"]) == (3, "Did you mean `sequences`?")


def test_one_node_of_unknown_size_does_not_lift_the_limit(repo):
    repo.replace(RUNNERS, "  h200: [", "  h200: [h200-new_0, ")
    repo.write({"runners/launch_h200-new.sh": repo.read("runners/launch_h200-lab.sh")})
    repo.replace(PATH, "tp: 8, conc", "tp: 16, conc")
    add_entry(repo, H200)
    assert "node has 8" in only_error(validate(repo))["message"]


def test_a_typo_hides_no_other_fault(repo):
    repo.replace(PATH, ARM, "{ tp: 2, dp_attn: true, conc-list: [8, 8] }")
    add_entry(repo, B200)
    add_entry(repo, H200, extra="  scenario-type: [agentic-coding]\n")
    assert set(validate(repo).rules()) == {"config-schema", "twin-points", "empty-selection"}


def test_a_broken_runners_file_does_not_make_configs_look_changed(repo):
    repo.write({RUNNERS: ""})
    assert only_error(validate(repo))["rule"] == "runners-schema"


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_other_line_ends_edit_and_hide_no_config(repo, end):
    clean = repo.run("matrix", "--format", "json").json["rows"]
    repo.write({PATH: MASTER.replace("\n", end)})
    assert repo.run("matrix", "--format", "json").json["rows"] == clean
    checkout = repo.checkout()
    assert edited_keys(load_configs(checkout.commit("HEAD")), load_configs(checkout.working_tree())) == []


def test_a_file_that_must_be_parsed_whole_still_has_its_configs_told_apart(repo):
    repo.commit({PATH: f"{MASTER}...\n"})
    repo.replace(PATH, "tp: 2,", 'tp: "2",')
    checkout = repo.checkout()
    assert edited_keys(load_configs(checkout.commit("HEAD")), load_configs(checkout.working_tree())) == [B200]
    assert validate(repo).rules() == ["ambiguous-scalar"]


def test_a_deleted_runners_file_is_one_fault(repo):
    repo.write({RUNNERS: None})
    assert validate(repo).rules() == ["runners-schema"]


def test_a_no_break_space_after_a_key_is_named(repo):
    repo.replace(PATH, "runner: b200", "runner:\u00a0b200")
    finding = only_error(validate(repo))
    assert (finding["line"], "no-break" in finding["message"]) == (line_of(repo, PATH, "\u00a0"), True)


def test_a_threshold_for_no_model_warns(repo):
    repo.write({"utils/evals/thresholds.yaml": "default: {gsm8k: 0.9}\nmodels:\n  tiny2: {gsm8k: 0.95}\n"})
    (finding,) = (found for found in validate(repo).findings("warning") if found["rule"] != "unswept-script")
    assert (finding["line"], finding["fix"]) == (3, "Did you mean `tiny`?")


def test_a_config_that_lacks_its_identity_gets_no_review_findings(repo):
    repo.append(PATH, "\nhalf-done:\n  image: vllm/vllm-openai:v1\n")
    assert validate(repo).rules() == ["config-schema"]


def test_a_config_past_the_limit_is_read_only_once(repo, monkeypatch):
    monkeypatch.setattr(limits, "YAML_VALUES", 500)
    repo.append(PATH, f"huge-fp8-h200-vllm:\n  image: [{'7,' * 600}]\n")
    with mock.patch("sweepgate.core.yaml.build_document", wraps=build_document) as parse:
        assert "limit" in validate(repo).rules("error")
    assert sum("7,7,7" in call.args[0] for call in parse.call_args_list) == 1
