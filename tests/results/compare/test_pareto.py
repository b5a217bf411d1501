from hypothesis import given
from hypothesis import strategies as st

from sweepgate.results.compare.pareto import front, throughput_at


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(1, 6))))
def test_the_front_is_exactly_the_unbeaten_pairs_in_order(pairs):
    def beaten(pair):
        return any(other != pair and other[0] >= pair[0] and other[1] >= pair[1] for other in pairs)

    assert [pairs[index] for index in front(pairs)] == sorted({pair for pair in pairs if not beaten(pair)})


def test_a_pair_that_lacks_a_value_is_on_no_front():
    assert front([(None, 9), (1, 1), (9, None)]) == [1]


def test_a_front_is_read_between_its_points_but_not_beyond():
    curve = [(10, 100), (20, 50), (40, 10)]
    assert [throughput_at(curve, x) for x in (5, 10, 15, 30, 41)] == [None, 100, 75, 30, None]
