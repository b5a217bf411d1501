import random

import pytest

from sweepgate.results.compare.machines import Rerun, machine_speeds
from sweepgate.results.compare.verdict import Noise, PointShift, judge_curve, judge_front, pooled_noise, shift

DEFAULT, QUIET = Noise(5), Noise(0.5, 100)


def twins(*percents, setup="TP8", runner=""):
    shifts = [shift(100 + percent, 100) for percent in percents]
    return [PointShift(value, value, setup, runner) for value in shifts]


@pytest.mark.parametrize(
    ("percents", "noise", "verdict"),
    [
        ((-7, -1, 1, 3, 7), DEFAULT, "unchanged"),
        ((-8, -9, -3, -12, -8), DEFAULT, "regression"),
        ((8, 9, 3, 12, 8), DEFAULT, "improvement"),
        ((-4, -4, -4, -4, -4), QUIET, "unchanged"),
        ((-5, -5, -5, -5, -5), QUIET, "unknown"),
        ((0, 0, 0, 0, 0, 0, -9, -9, -9, -9, -9), QUIET, "unknown"),
        ((-8,), DEFAULT, "unknown"),
        ((-8,), QUIET, "regression"),
        ((-8, -8, -8, -8, -8), Noise(15, 100), "unknown"),
        ((0, 0, 0, 0, 0), Noise(15, 100), "unknown"),
        ((-10, -5, 20), QUIET, "unknown"),
        ((), DEFAULT, "unknown"),
    ],
)
def test_a_change_must_pass_both_the_tolerance_and_the_noise(percents, noise, verdict):
    assert judge_curve(twins(*percents), noise, 5).verdict == verdict


def test_the_interval_holds_the_true_change_nineteen_times_in_twenty():
    dice = random.Random(1)
    curves = ([PointShift(dice.gauss(shift(90, 100), 5)) for _ in range(8)] for _ in range(400))
    estimates = [judge_curve(curve, DEFAULT, 50).estimate for curve in curves]
    assert 0.91 < sum(estimate.low < -10 < estimate.high for estimate in estimates) / 400 < 0.98


def test_a_gain_in_one_measure_does_not_hide_a_loss_in_the_other():
    estimate = judge_curve([PointShift(30, -10)] * 5, DEFAULT, 5).estimate
    assert (estimate.verdict, estimate.measure) == ("regression", "interactivity")


def test_one_wild_point_is_set_aside_and_does_not_hide_a_regression_either():
    alone = judge_curve(twins(0, -65, 1, 0, -1), DEFAULT, 5)
    assert (alone.verdict, alone.outliers, alone.bad_machine) == ("unchanged", [1], True)
    assert judge_curve(twins(-9, -65, -8, -9, -10), DEFAULT, 5).verdict == "regression"
    assert judge_curve(twins(-9, 180, -8, -9, -10), DEFAULT, 5).verdict == "regression"


def test_several_wild_points_are_excused_only_by_a_runner_that_they_share():
    def verdict(*runners):
        wild = [twin for runner in runners for twin in twins(-40, runner=runner)]
        return judge_curve([*twins(*[0] * 16, runner="good"), *wild], QUIET, 5).verdict

    assert verdict("a", "a", "a") == "unchanged"
    assert verdict("a", "b") == verdict("", "") == verdict("good", "good") == "unknown"
    assert verdict("a", "b", "c") == "regression"


def test_one_slower_topology_is_a_regression_even_if_one_runner_measured_it():
    for fall in -9, -40:
        slower = twins(*[fall] * 5, setup="TP2", runner="a")
        estimate = judge_curve([*twins(*[0] * 15, runner="b"), *slower], DEFAULT, 5).estimate
        assert (estimate.verdict, estimate.measure, estimate.change) == (
            "regression",
            "throughput of TP2",
            fall,
        )


def test_machines_can_withdraw_a_regression_but_not_clear_the_curve():
    assert judge_curve([PointShift(-6, machines={"throughput": -6})] * 5, DEFAULT, 5).verdict == "unknown"
    assert (
        judge_curve([PointShift(-20, machines={"throughput": -10})] * 5, DEFAULT, 12).verdict == "regression"
    )


def test_machine_speeds_come_from_how_points_differ_and_not_from_what_they_share_or_from_faults():
    def speeds(shared, *more):
        reruns = [Rerun(shared - 6, "slow", "fast"), Rerun(shared + 6, "fast", "slow")] * 10
        found = machine_speeds([[*reruns, *more]], far=20)
        return found["fast"] - found["slow"]

    assert speeds(0) == pytest.approx(6, abs=0.2)
    assert speeds(-30) == speeds(0, Rerun(-70, "fast", "slow")) == pytest.approx(speeds(0))
    assert machine_speeds([[Rerun(-9, "new", "old")] * 5], far=20) == pytest.approx({"new": 0, "old": 0})


def test_fronts_that_cross_are_not_called_unchanged():
    assert judge_front([-30, -15, 0, 15, 30], 3, QUIET, 5).verdict == "unknown"


def test_noise_needs_several_occasions_and_ignores_the_odd_fault():
    assert pooled_noise([[20] * 50], 5) == pooled_noise([[1], [1], [1]], 5) == DEFAULT
    assert pooled_noise([[1, -1, 1, -1], [-1, 1, -90, 1], [1, 90, 1, -1]], 5) == Noise(1, 12)
