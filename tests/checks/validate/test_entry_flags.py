"""Entries that retire configs or skip evals, and links that wait for their PR."""

import pytest

from sweepgate.plan.changelog.merge import canonicalize
from tests.support.changes import B200, H200, add_entry, bump_image, only_error, validate
from tests.support.samples import CHANGELOG_PATH, MASTER, MASTER_PATH

RETIRED = "  retired: true\n"
WITHOUT_B200 = MASTER[: MASTER.index(B200)] + MASTER[MASTER.index("tiny-fp8-h200-vllm-agentic") :]


@pytest.mark.parametrize("named", [B200, "tiny-fp4-*"])
def test_a_retirement_passes_plans_nothing_and_stays_in_the_metadata(repo, named):
    repo.write({MASTER_PATH: WITHOUT_B200})
    add_entry(repo, named, extra=RETIRED)
    result = validate(repo)
    assert (result.code, result.rules(), result.json["jobs"]) == (0, ["dropped-points"], 0)
    assert result.json["plan"]["changelog_metadata"]["entries"][0]["retired"] is True


@pytest.mark.parametrize(
    ("named", "said"), [(H200, "which the change keeps"), ("tiny-*", "keeps"), ("gone-before", "of the base")]
)
def test_only_what_the_change_removes_can_be_retired(repo, named, said):
    repo.write({MASTER_PATH: WITHOUT_B200})
    add_entry(repo, named, extra=RETIRED)
    finding = only_error(validate(repo))
    assert (finding["rule"], finding["path"]) == ("retired-config", CHANGELOG_PATH)
    assert said in finding["message"]


def test_a_retirement_does_not_excuse_an_edit_of_its_config(repo):
    bump_image(repo)
    add_entry(repo, B200, extra=RETIRED)
    assert set(validate(repo).rules("error")) == {"retired-config", "unswept-config"}


def test_no_evals_plans_the_benchmarks_alone(repo):
    add_entry(repo, H200, extra="  no-evals: true\n")
    result = validate(repo)
    assert (result.findings(), result.json["jobs"], result.json["plan"]["evals"]) == ([], 7, [])
    refused = repo.run("plan", "--all-evals")
    assert refused.code == 1
    assert "`no-evals` runs no evals" in refused.text


@pytest.mark.parametrize(
    "extra", ["  no-evals: true\n  all-evals: true\n", RETIRED + "  scenario-type: [fixed-seq-len]\n"]
)
def test_fields_that_contradict_each_other_are_refused(repo, extra):
    add_entry(repo, H200, extra=extra)
    assert "excludes" in only_error(validate(repo))["message"]


def test_tbd_is_a_placeholder_link(repo):
    add_entry(repo, H200, link="TBD")
    assert validate(repo).findings() == []
    url = "https://github.com/acme/bench/pull/7"
    base = repo.git("show", f"HEAD:{CHANGELOG_PATH}").encode() + b"\n"
    assert canonicalize(base, repo.read(CHANGELOG_PATH).encode(), url).endswith(f"{url}\n".encode())
