import pytest

from sweepgate.core.github.expressions import Known, Unsupported, evaluate, filled, holds

SCOPE = {
    "github": Known(event={"pulls": [{"number": 7}], "labels": []}, event_name="push"),
    "needs": Known({"set-up": {"result": "success"}, "sweep": {"result": "failure"}}),
    "success": lambda: False,
}


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("github.event_name == 'PUSH'", True),
        ("github.event.pulls[0].number", 7),
        ("github.event.pulls[1].number", None),
        ("github.event.issue.number || 'none'", "none"),
        ("github.event.labels && 'an empty list is true'", "an empty list is true"),
        ("'' && fromJSON('')", ""),
        ("true || false && false", True),
        ("!'text' == 2", False),
        ("'true' == true", False),
        ("null == '' && '1.5' == 1.5 && 0 != 'zero'", True),
        ("'it''s a.b && !c'", "it's a.b && !c"),
        ("needs.set-up.result", "success"),
        ("contains(needs.*.result, 'failure') && !contains(needs.*.result, 'fail')", True),
        ("contains('Hello', 'hell') && !contains(null, 'x')", True),
        ("fromJSON(toJSON(github.event.pulls))", [{"number": 7}]),
    ],
)
def test_an_expression_has_the_value_that_github_gives_it(source, value):
    assert evaluate(source, SCOPE) == value


@pytest.mark.parametrize(
    "source", ["needs.setup.result", "github.evnt", "env.A", "hashFiles('a')", "1 < 2", "a ="]
)
def test_a_typo_or_an_unknown_feature_is_an_error(source):
    with pytest.raises(Unsupported):
        evaluate(source, SCOPE)


def test_a_lone_expression_keeps_its_type():
    values = ["${{ true }}", "${{ true }} ${{ null }}${{ 3 }}", 5]
    assert filled(values, SCOPE) == [True, "true 3", 5]


def test_a_condition_requires_success_unless_it_asks_for_a_status():
    conditions = (True, "${{ false || true }}", "!cancelled()", "always() && false")
    assert [holds(condition, SCOPE) for condition in conditions] == [False, False, True, False]
