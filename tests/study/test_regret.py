import numpy as np
import pandas as pd
import pytest

import rlscale as rs
from rlscale.study import Interval, settings
from rlscale.study import regret as tools
from rlscale.study.files import template

BINS = np.array([2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128])
TIMES = np.array(tools.half_decades(1e6, 1e12), dtype=float)


@pytest.mark.parametrize("alpha", [0.75, 1])
def test_the_valley_of_the_lectures_bound_gives_the_lectures_exponents(alpha):
    regret = 400 * BINS[:, None] * TIMES**0.5 + BINS[:, None] ** -float(alpha) * TIMES * 6
    exact = (6 * alpha * TIMES**0.5 / 400) ** (1 / (1 + alpha))
    inside = exact < 80
    best, floor = tools.valley_floor(BINS, regret[:, inside])
    assert best == pytest.approx(exact[inside], rel=0.03)
    assert tools.exponent(TIMES[inside], best) == pytest.approx(1 / (2 + 2 * alpha), abs=0.005)
    assert tools.exponent(TIMES[inside], floor) == pytest.approx(
        (2 + alpha) / (2 + 2 * alpha), abs=0.002
    )


def test_regret_is_interpolated_within_the_grid_only():
    regret = np.outer(BINS**2.0, [1, 10, 100])
    assert tools.regret_at([5, 100, 200], BINS, regret) == pytest.approx(
        [25, 1e5, np.nan], nan_ok=True
    )


@pytest.mark.parametrize(("shrink", "coverage", "optimism"), [(1, 10, 10), (0.001, 0, 0)])
def test_the_audit_catches_radii_that_are_too_small(shrink, coverage, optimism):
    mdp = rs.block_mdp(2, 2)
    learner = tools.Audited(rs.UCAgg(shrink=shrink), mdp.P, mdp.mean_reward)
    curves = rs.learn(mdp, learner, 10**6, 10, cores=1)
    assert tools.audit(curves, rs.solve(mdp).gain) == {"coverage": coverage, "optimism": optimism}


def test_a_table_stacks_into_the_runs_that_learn_gives():
    river, times = rs.river_swim(4), [100, 1000]
    learners = {"b": rs.UCRL2(), "a": rs.Projected()}
    table = pd.concat(
        tools.measure(river, learner, times, 7, run, learner=name)
        for name, learner in learners.items()
        for run in range(3)
    )
    direct = rs.learn(river, learners["a"], 1000, 3, 7, checkpoints=times)
    assert (tools.stack(table, "learner")[:, 1] == direct.pseudo_regret).all()


def test_times_in_prose():
    assert [tools.power(t) for t in (10, 10**12, 31_622_777)] == ["10", "10¹²", "3.2×10⁷"]


def test_a_ratio_to_no_regret_is_undefined_and_warns_of_nothing(recwarn):
    assert tools.quotient([3, 3, 0], [2, 0, 0]) == pytest.approx([1.5, np.nan, np.nan], nan_ok=True)
    assert not recwarn


def test_prose_suits_a_single_time_and_a_single_run():
    assert tools.period([10**6, 10**7, 10**8]) == "T = 10⁶ to 10⁸"
    assert tools.period([10]) == "T = 10"
    assert tools.stated(tools.exponent([10], [3])) == "undefined"
    assert tools.stated(Interval(np.nan)) == "undefined"
    assert tools.stated(Interval(-0.001, -0.5, 0.5)) == "0.00 (−0.50 to 0.50)"
    assert [tools.counted(n, "block") for n in (1, 2)] == ["1 block", "2 blocks"]
    assert "95%" in tools.averaged(2) and "95%" not in tools.averaged(1)


@pytest.mark.parametrize(
    ("section", "changes", "named"),
    [
        ("ucagg", {"blocks": 100, "size": 100}, "blocks and size give 10,000 states"),
        ("ucagg_scaling", {"sizes": [1, 2000]}, "blocks and sizes give 6,000 states"),
        ("open_finite", {"blocks": [[2, 2], [100, 100]]}, "blocks give 10,000 states"),
        ("open_finite", {"odd_blocks": [100, 100]}, "odd_blocks give 10,000 states"),
        ("scale", {"scales": [1]}, "scales needs a value other than 1"),
        ("scale", {"shifts": [0]}, "shifts needs a value other than 0"),
    ],
)
def test_settings_that_cannot_work_are_refused_by_name(section, changes, named):
    with pytest.raises(ValueError, match=f"{section}: {named}"):
        settings.load(template() / "config.yaml", {section: changes})
