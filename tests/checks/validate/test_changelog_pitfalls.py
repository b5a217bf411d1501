import pytest

from tests.support.changes import AGENTIC, B200, H200, add_entry, bump_image, line_of, only_error, validate
from tests.support.samples import CHANGELOG, MASTER_PATH, PULL, entry
from tests.support.samples import CHANGELOG_PATH as LOG

NEW = entry(B200)
CLEAN = f"{CHANGELOG}\n{NEW}"
FIRST, SECOND = (f"{part.rstrip()}\n" for part in CHANGELOG.split("\n\n"))


def test_a_sound_change_passes_and_shows_its_jobs(repo):
    bump_image(repo)
    add_entry(repo, B200)
    result = repo.run("validate")
    assert result.code == 0
    assert "would start 2 jobs for 1 config" in result.out
    assert ["b200", "2", "4", "~1.3"] in [line.split() for line in result.out.splitlines()]
    assert validate(repo).findings() == []


def test_a_lost_dash_is_a_duplicate_key_with_both_lines(repo):
    repo.write({LOG: CLEAN + "\n" + entry(H200).replace("- config-keys", "  config-keys")})
    found = validate(repo).findings("error", "duplicate-key")[0]
    assert found["line"] == line_of(repo, LOG, "  config-keys")
    assert found["related"] == [{"path": LOG, "line": line_of(repo, LOG, "- config-keys")}]


def test_an_entry_pasted_above_the_previous_link_fails(repo):
    link = f"  pr-link: {PULL}/2\n"
    repo.write({LOG: CHANGELOG.replace(link, NEW + link)})
    assert sorted(validate(repo).rules("error")) == ["changelog-schema", "duplicate-key"]


SLIPS = {
    "indented": (
        CHANGELOG + "\n" + "".join(f"  {line}\n" for line in NEW.splitlines()),
        "error",
        "indented",
    ),
    "mid_file": (f"{FIRST}\n{NEW}\n{SECOND}", "error", "middle"),
    "at_the_top": (f"{NEW}\n{CHANGELOG}", "error", "middle"),
    "crlf": (CHANGELOG + f"\n{NEW}".replace("\n", "\r\n"), "error", "CRLF"),
    "tab": (CLEAN.replace("Update the", "Update\tthe"), "error", "tab"),
    "no_separator": (CHANGELOG + NEW, "warning", "one empty line"),
    "two_separators": (f"{CHANGELOG}\n\n{NEW}", "warning", "one empty line"),
    "blank_last_line": (CLEAN + "\n", "warning", "ends in an empty line"),
    "no_final_newline": (CLEAN[:-1], "error", "final newline"),
    "all_crlf": (CLEAN.replace("\n", "\r\n"), "error", "saved with Windows (CRLF)"),
    "bom": ("\ufeff" + CLEAN, "error", "BOM"),
    "document_end": (f"{CLEAN}...\n", "error", "ends the YAML document"),
    "document_end_between": (f"{CHANGELOG}...\n\n{NEW}", "error", "ends the YAML document"),
    "document_start_between": (f"{CHANGELOG}\n---\n{NEW}", "error", "ends the YAML document"),
    "old_trailing_space": (CLEAN.replace("/1\n", "/1  \n"), "warning", "Whitespace of old lines"),
    "old_separator": (CLEAN.replace("/1\n\n", "/1\n  \n"), "warning", "Whitespace of old lines"),
}


@pytest.mark.parametrize(("text", "severity", "cause"), SLIPS.values(), ids=SLIPS)
def test_a_layout_slip_is_named_planned_and_fixed(repo, text, severity, cause):
    repo.write({LOG: text})
    result = validate(repo)
    (finding,) = result.findings()
    assert (finding["severity"], finding["path"]) == (severity, LOG)
    assert cause in finding["message"]
    assert result.json["jobs"] == 2
    assert validate(repo, "--fix").findings() == []
    assert repo.read(LOG) == CLEAN


def test_fix_keeps_the_bases_odd_bytes_and_the_entrys_comment(repo):
    odd = CHANGELOG.replace("/1\n\n", "/1 \n\n\n# old note\n") + "  \n"
    repo.commit({LOG: odd})
    repo.write({LOG: f"# why\n{NEW}\n{odd}"})
    assert validate(repo, "--fix").findings() == []
    assert repo.read(LOG) == f"{odd}# why\n{NEW}"


def test_fix_writes_nothing_under_dry_or_around_a_broken_entry(repo):
    repo.write({LOG: CLEAN[:-1]})
    assert "Would repair" in repo.run("validate", "--fix", "--dry").out
    assert repo.read(LOG) == CLEAN[:-1]
    broken = f'- config-keys: [a\n  description: "\n\n{CHANGELOG}'
    repo.write({LOG: broken})
    assert validate(repo, "--fix").code == 1
    assert repo.read(LOG) == broken


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (entry(B200, link=8), "names PR 8, but this is PR 7"),
        (entry(B200, link="soon"), "not a PR's URL"),
        (entry(B200, link=f"{PULL}/7/changes"), "not a PR's URL"),
        (entry(B200, link="https://github.com/other/bench/pull/7"), "other/bench"),
        (NEW.replace("pr-link", "pr_link"), "Did you mean `pr-link`?"),
    ],
)
def test_a_link_must_be_this_prs_url(repo, text, cause):
    repo.append(LOG, f"\n{text}")
    finding = only_error(validate(repo, "--pr", "7", "--repo", "acme/bench"))
    assert cause in finding["message"] + finding["fix"]
    assert finding["line"] == line_of(repo, LOG, "link")


@pytest.mark.parametrize("link", ["XXX", f"{PULL}/XXX", 7])
def test_placeholders_and_the_prs_own_link_pass(repo, link):
    add_entry(repo, B200, link=link)
    assert validate(repo, "--pr", "7").findings() == []


def test_a_link_copied_from_an_old_entry_warns_without_a_pr_number(repo):
    add_entry(repo, B200, link=2)
    assert validate(repo).rules("warning") == ["changelog-link"]


BROKEN_BASES = {
    "duplicate_key": CHANGELOG.replace("\n- config-keys", "\n  config-keys"),
    "indented": FIRST + "\n" + "".join(f"  {line}\n" for line in SECOND.splitlines()),
    "spliced": FIRST.replace("  pr-link", f"{SECOND}  pr-link"),
}


@pytest.mark.parametrize("base", BROKEN_BASES.values(), ids=BROKEN_BASES)
def test_a_broken_base_is_its_own_fault_and_can_be_repaired(repo, base):
    repo.commit({LOG: base})
    add_entry(repo, B200)
    beside = validate(repo)
    assert (beside.code, beside.json["jobs"]) == (0, 2)
    assert "Already on the base" in beside.findings("note")[0]["message"]
    repo.write({LOG: CLEAN})
    repaired = validate(repo)
    assert (repaired.code, repaired.json["jobs"]) == (0, 2)


def test_a_branch_behind_main_is_not_blamed_for_mains_entry(repo):
    repo.git("branch", "work")
    repo.commit({LOG: CHANGELOG + "\n" + entry(H200, link=3)})
    repo.git("switch", "work")
    add_entry(repo, B200)
    result = validate(repo)
    assert (result.findings(), result.json["jobs"]) == ([], 2)


def test_a_base_without_its_final_newline_can_be_appended_to(repo):
    repo.commit({LOG: CHANGELOG[:-1]})
    repo.write({LOG: CLEAN})
    assert validate(repo).findings() == []


def test_a_corrected_link_plans_nothing(repo):
    repo.replace(LOG, f"{PULL}/1", f"{PULL}/11")
    result = validate(repo)
    assert (result.findings(), result.json["jobs"]) == ([], 0)
    repo.replace(LOG, f"{PULL}/11", "XXX")
    assert only_error(validate(repo))["rule"] == "changelog-link"


def test_a_revert_warns_and_plans_nothing(repo):
    bump_image(repo)
    repo.commit({LOG: CLEAN})
    repo.git("revert", "--no-commit", "HEAD")
    result = validate(repo)
    assert (result.code, result.json["jobs"]) == (0, 0)
    assert sorted(result.rules("warning")) == ["changelog-removed", "unswept-config"]


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        (f"{FIRST}\n{entry(H200, description='Other')}", "changelog-removed"),
        ("", "changelog-removed"),
        (f"{SECOND}\n{FIRST}", "changelog-edited"),
        (CHANGELOG.replace("Add Blackwell", "Add B200"), "changelog-edited"),
    ],
)
def test_history_may_not_be_rewritten(repo, text, rule):
    repo.write({LOG: text})
    assert only_error(validate(repo))["rule"] == rule


def test_a_named_head_is_read_alone(repo):
    repo.commit({LOG: CLEAN})
    bump_image(repo)
    plan = validate(repo, "--base", "HEAD~1", "--head", "HEAD").json["plan"]
    assert {row["image"] for row in plan["single_node"]["1k1k"]} == {"lmsysorg/sglang:v0.5.0"}


@pytest.mark.parametrize("keys", [[H200], []], ids=["other_key", "no_entry"])
def test_a_changed_config_must_be_named(repo, keys):
    bump_image(repo)
    if keys:
        add_entry(repo, *keys)
    finding = only_error(validate(repo))
    assert f"`{B200}` changes `image`" in finding["message"]
    assert (finding["path"], finding["line"]) == (MASTER_PATH, line_of(repo, MASTER_PATH, "sglang:v0.6.0"))


def test_edits_that_leave_the_rows_alone_and_removals_need_no_entry(repo):
    repo.replace(MASTER_PATH, "conc-start: 4, conc-end: 16 }", "ep: 1, conc-list: [16, 8, 4] }  # the same")
    repo.write({MASTER_PATH: repo.read(MASTER_PATH).partition("tiny-fp8-gb200-dynamo-vllm:")[0]})
    assert [(f["rule"], f["severity"]) for f in validate(repo).findings()] == [("dropped-points", "note")]


def test_a_runners_memory_changes_the_rows_that_offload(repo):
    repo.replace("configs/runners.yaml", "1000000", "900000")
    assert f"`{AGENTIC}` changes `total-cpu-dram-gb`" in only_error(validate(repo))["message"]


def test_a_changed_script_warns_of_the_configs_it_reaches(repo):
    repo.replace("benchmarks/single_node/fixed_seq_len/tiny_fp4_b200.sh", "8888", "9999")
    (finding,) = validate(repo).findings(rule="unswept-script")
    assert (finding["severity"], finding["line"]) == ("warning", 4)
    assert B200 in finding["message"]
    add_entry(repo, B200)
    assert validate(repo).findings(rule="unswept-script") == []


@pytest.mark.parametrize(
    ("extra", "cause"),
    [("  scenario-type: [agentic-coding]\n", "no agentic-coding scenario"), ("  evals-only: true\n", "8k1k")],
)
def test_an_entry_that_selects_nothing_fails(repo, extra, cause):
    add_entry(repo, B200, extra=extra)
    finding = only_error(validate(repo))
    assert (finding["rule"], finding["line"]) == ("empty-selection", line_of(repo, LOG, "- config-keys"))
    assert cause in finding["message"]


def test_a_sequence_pair_needs_jobs_in_the_settings(repo):
    repo.replace(MASTER_PATH, "isl: 8192", "isl: 8129")
    add_entry(repo, H200)
    finding = only_error(validate(repo))
    assert "1024/1024, 8192/1024" in finding["message"]
    assert finding["line"] == line_of(repo, MASTER_PATH, "8129")
    repo.write({"configs/sweepgate.yaml": "matrix:\n  sequences: [[1024, 1024], [8129, 1024]]\n"})
    assert validate(repo).code == 0


def test_a_bucket_over_the_matrix_cap_fails_unless_the_workflow_splits(repo):
    repo.replace(MASTER_PATH, "[8, 32]", str(list(range(1, 301))))
    add_entry(repo, B200)
    assert "`single_node.1k1k` has 300 rows" in only_error(validate(repo))["message"]
    repo.write({"configs/sweepgate.yaml": "matrix: {split-buckets: yes}\n"})
    assert validate(repo).code == 0


def test_an_unquoted_hash_warns(repo):
    repo.write({LOG: CLEAN.replace('"Update the image"', "Follow up on #12 today")})
    (finding,) = validate(repo).findings("warning")
    assert "#12 today" in finding["message"]


def test_an_empty_description_fails_and_a_repeat_warns(repo):
    repo.write({LOG: CLEAN.replace("Update the image", "")})
    assert only_error(validate(repo))["rule"] == "changelog-schema"
    repo.write({LOG: f"{CLEAN}\n{NEW}"})
    assert validate(repo).rules() == ["changelog-repeat"]


FAULTS = {
    "description_as_text": (
        CLEAN.replace('\n    - "Update the image"', " Update"),
        "n: Update",
        "a list",
    ),
    "unquoted_colon": (CLEAN.replace('"Update the image"', "Image: new"), "Image:", "Quote"),
    "field_typo": (CLEAN + "  eval-only: true\n", "eval-only", "`evals-only`"),
    "key_typo": (f"{CHANGELOG}\n{entry('tiny-fp4-b200-sglnag')}", "sglnag", f"`{B200}`"),
    "key_added_to_old": (
        CHANGELOG.replace("vllm\n", f"vllm\n    - {AGENTIC}\n", 1),
        AGENTIC,
        "old entry",
    ),
    "tab_indent": (CLEAN.replace("  pr-link: XXX", "\tpr-link: XXX"), "XXX", "tab"),
    "conflict": (f"{CHANGELOG}<<<<<<< HEAD\n{NEW}=======\n>>>>>>> main\n", "<<<<", "conflict marker"),
    "latin1": (CLEAN.replace("Update", "Mise à jour").encode("latin-1"), "Mise", "not UTF-8"),
}


@pytest.mark.parametrize(("text", "marker", "cause"), FAULTS.values(), ids=FAULTS)
def test_a_fault_has_its_line_and_cause(repo, text, marker, cause):
    repo.write({LOG: text})
    finding = only_error(validate(repo))
    assert (finding["path"], finding["line"]) == (LOG, line_of(repo, LOG, marker))
    assert cause in finding["message"] + finding["fix"]


def test_chinese_text_and_a_description_before_the_keys_are_planned(repo):
    repo.append(LOG, f'\n- description: ["更新镜像"]\n  config-keys: [{B200}]\n  pr-link: XXX\n')
    result = validate(repo)
    assert (result.code, result.json["jobs"]) == (0, 2)
    assert result.json["plan"]["changelog_metadata"]["entries"][0]["description"] == ["更新镜像"]


@pytest.mark.parametrize(
    "added", [f"# a\tnote\n{NEW}", NEW.replace('- "Update the image"', "- |\n      one\n      \ttwo")]
)
def test_a_tab_in_a_comment_or_a_block_of_text_is_fixed(repo, added):
    repo.write({LOG: f"{CHANGELOG}\n{added}"})
    assert only_error(validate(repo))["line"] == line_of(repo, LOG, "\t")
    assert validate(repo, "--fix").findings() == []
    assert repo.read(LOG) == f"{CHANGELOG}\n{added}".replace("\t", " ")


@pytest.mark.parametrize("unseen", ["\t", "\xa0", "\ufeff"])
def test_a_separator_that_only_looks_empty_is_an_error(repo, unseen):
    repo.write({LOG: f"{CHANGELOG}{unseen}\n{NEW}"})
    assert only_error(validate(repo))["line"] == CHANGELOG.count("\n") + 1
    assert validate(repo, "--fix").findings() == []
    assert repo.read(LOG) == CLEAN


def test_a_stray_byte_in_a_comment_is_located(repo):
    (repo.path / LOG).write_bytes(f"{CHANGELOG}\n# café\n{NEW}".encode("latin-1"))
    finding = only_error(validate(repo))
    assert (finding["rule"], finding["line"]) == ("encoding", line_of(repo, LOG, "# caf"))


@pytest.mark.parametrize("start", ["\n\n", "\n\n-", "\n\n-\xa0", "\n\n\ufeff- ", "- "])
def test_a_spoilt_first_line_is_named(repo, start):
    repo.write({LOG: CHANGELOG.rstrip() + start + NEW.removeprefix("- ")})
    finding = only_error(validate(repo))
    assert finding["line"] == line_of(repo, LOG, "config-keys:")
    assert "`- config-keys:`" in finding["fix"]
