"""`validate` says what a change will do to the published curves, before any GPU runs."""

import pytest

from tests.support.changes import B200, H200, add_entry, bump_image, validate
from tests.support.samples import MASTER_PATH

WIDE, NARROW = "conc-list: [4, 16, 32, 64]", "conc-list: [16, 32, 128]"


def said(repo, rule="dropped-points"):
    return [(finding["severity"], finding["message"]) for finding in validate(repo).findings(rule=rule)]


def test_the_points_that_a_narrower_config_will_lose_are_named(repo):
    repo.replace(MASTER_PATH, WIDE, NARROW)
    add_entry(repo, H200)
    add_entry(repo, "tiny-fp8-h200-vll?")
    lost = "2 points off its curve: h200 8k/1k TP8 at concurrency 4, 64"
    assert said(repo) == [("warning", f"A complete sweep of `{H200}` will take {lost}.")]


def test_another_topology_takes_off_the_old_ones_points(repo):
    repo.replace(MASTER_PATH, "{ tp: 2,", "{ tp: 4,")
    add_entry(repo, B200)
    assert "1k/1k TP2 at concurrency 8, 32" in said(repo)[0][1]


def test_a_new_image_takes_nothing_off(repo):
    bump_image(repo)
    add_entry(repo, B200)
    assert said(repo) == []


@pytest.mark.parametrize(
    "flag", ["evals-only: true", "scenario-type: [agentic-coding]", "scenario-type: [video-generation]"]
)
def test_an_entry_that_does_not_sweep_the_points_takes_nothing_off(repo, flag):
    repo.replace(MASTER_PATH, WIDE, NARROW)
    add_entry(repo, H200, extra=f"  {flag}\n")
    assert said(repo) == []


def test_a_renamed_config_keeps_its_old_curve_until_it_is_retired(repo):
    repo.replace(MASTER_PATH, f"{B200}:", f"{B200}-v2:")
    add_entry(repo, f"{B200}-v2")
    assert "is removed but not retired" in said(repo)[0][1]
    add_entry(repo, B200, extra="  retired: true\n")
    lost = "2 points off its curve: b200 1k/1k TP2 at concurrency 8, 32"
    assert said(repo) == [("note", f"Retiring `{B200}` will take {lost}.")]


def test_only_a_name_that_the_change_brings_is_reported_as_unknown(repo):
    repo.replace(MASTER_PATH, "framework: sglang", "framework: sglang.")
    add_entry(repo, B200)
    [finding] = validate(repo).findings("warning", "unmapped-name")
    assert ("`sglang.`" in finding["message"], "Did you mean `sglang`?" in finding["fix"]) == (True, True)
    assert finding["path"] == MASTER_PATH
