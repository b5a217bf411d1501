import pytest

from sweepgate.core.errors import Refused
from sweepgate.core.scalars import as_boolean, as_number, as_whole, flag_variable


@pytest.mark.parametrize(
    ("read", "meant", "spellings"),
    [
        (as_boolean, True, [True, 1, "1", "true", " Yes ", "ON"]),
        (as_boolean, False, [False, 0, "0", "False", "no", "off"]),
        (as_boolean, None, [None, "", 2, "maybe", [True]]),
        (as_whole, 8, [8, 8.0, "8", " 8.0 ", "+8"]),
        (as_whole, 123456789012345678, ["123456789012345678"]),
        (as_whole, None, [None, "", True, 2.5, "2.5", "eight", "8,192", float("inf"), "9" * 5000]),
        (as_number, 0.5, [0.5, "0.5", "5e-1"]),
        (as_number, None, [None, "", True, "nan", float("inf"), 10**400]),
    ],
)
def test_a_value_is_the_meant_one_or_none(read, meant, spellings):
    assert [repr(read(written)) for written in spellings] == [repr(meant)] * len(spellings)


def test_a_variable_is_false_only_if_it_is_empty_or_says_so():
    assert [flag_variable({"A": "yes", "B": "", "C": "0"}, name) for name in "ABCD"] == [
        True,
        False,
        False,
        False,
    ]
    with pytest.raises(Refused, match="DISAGG must be true or false, not `ture`"):
        flag_variable({"DISAGG": "ture"}, "DISAGG")
