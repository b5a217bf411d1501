import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweepgate.checks.review.waiver import Waiver
from sweepgate.checks.signoff.form import checklist_evidence, match_boxes, read_form, read_template
from sweepgate.checks.signoff.ownership import parse_codeowners
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import SignoffSettings
from tests.support import PROJECT
from tests.support.signoff import CHECKLIST, CHECKLIST_PATH, TEMPLATE, form

POLICY = load_settings(None)[SignoffSettings]


@pytest.fixture
def judge(repo):
    repo.write({CHECKLIST_PATH: CHECKLIST.replace("\n", "\r\n")})
    tree = repo.checkout().working_tree()

    def severities(body, not_applicable=()):
        evidence = checklist_evidence(read_form(body, POLICY.phrase), tree, not_applicable, POLICY)
        return [item.severity for item in evidence if hasattr(item, "severity")]

    return severities


def test_the_template_has_fourteen_boxes_and_a_nested_one_with_their_lines():
    boxes = read_template(CHECKLIST, POLICY.phrase).boxes
    assert len(boxes) == 15
    assert all(box.text in CHECKLIST.splitlines()[box.line - 1] for box in boxes)


def test_links_wrapping_and_other_markers_change_nothing(judge):
    body = form().replace("Link:", "[Run #1](https://example.invalid/1)").replace("- [x]", "* [X]")
    assert judge(body.replace(" draft length", "\n  draft length").replace("\n", "\r\n")) == []


def test_every_box_is_missed_when_it_is_left_out():
    boxes = read_template(CHECKLIST, POLICY.phrase).boxes
    for box in boxes:
        assert set(boxes) - set(match_boxes(boxes, [other for other in boxes if other != box])) == {box}


@pytest.mark.parametrize(
    ("body", "not_applicable", "severities"),
    [
        (form(without=["append-only"]), [12], ["error"]),
        (form(unticked=["append-only"], detail=None), [12], ["error"]),
        (form(unticked=["Read the code"], detail="N/A"), [], ["error"]),
        (form(unticked=["Read the code"]), [3, 12], ["human"]),
        (form(unticked=["cookbook", "append-only", "golden", "chat template"]), [3, 9, 11, 12], []),
        (form(unticked=["cookbook"]), [], ["human", "human"]),
        (form(unticked=["Explained below"], detail=None), [], []),
        (form().replace("- [x]", "•"), [], ["human"]),
    ],
    ids=range(8),
)
def test_each_box_is_ticked_explained_or_moot(judge, body, not_applicable, severities):
    assert judge(body, not_applicable) == severities


@pytest.mark.parametrize(
    "body",
    [f"Please use the phrase {POLICY.phrase}.", "> " + form().replace("\n", "\n> "), f"<!--\n{form()}\n-->"],
    ids=["mention", "quote", "hidden"],
)
def test_these_are_not_signoffs(body):
    assert read_form(body, POLICY.phrase) is None


@given(
    st.lists(
        st.sampled_from([*TEMPLATE.splitlines()[:3], "```", "<!--", "- [", "\\", "**", "/", " @a", "\n"])
    )
)
def test_the_parsers_take_any_text(parts):
    text = "".join(parts)
    found = read_form(text, POLICY.phrase) or read_template(text, POLICY.phrase)
    assert found is None or found.boxes
    assert all(rule.matches("a/b") in (True, False) for rule in parse_codeowners(text, "CODEOWNERS").rules)


def test_the_waiver_template_passes_only_once_it_is_filled_in():
    template = (PROJECT / "docs/waiver/TEMPLATE.md").read_text("utf-8")
    filled = template.replace("-->", "-->\nSee https://example.invalid/engine/pull/1.")
    assert [len(Waiver("", 1, text).missing_parts()) for text in (template, filled)] == [4, 0]


def test_our_codeowners_gives_the_policy_files_their_own_owners():
    text = (PROJECT / ".github/CODEOWNERS").read_text("utf-8")
    paths = (CHECKLIST_PATH, "utils/evals/thresholds.yaml", "MODELS.md", "README.md")
    rules = map(parse_codeowners(text, "CODEOWNERS").rule_for, paths)
    assert [rule.is_specific for rule in rules] == [True, True, True, False]


@pytest.mark.parametrize(
    ("ending", "detail"),
    [
        ("**Additional details:** See the run.\nSigned: @maintainer", "See the run."),
        ("### Additional detail section:\n- N/A\n\nSigned:\n`maintainer`", ""),
    ],
)
def test_the_detail_section_as_people_head_and_sign_it(ending, detail):
    assert read_form(f"{POLICY.phrase}\n- [x] Read it.\n\n{ending}", POLICY.phrase).detail == detail
