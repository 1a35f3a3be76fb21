import numpy as np
import pandas as pd
import pytest

import rlscale as rs
from rlscale.study import regret as tools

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
    assert [tools.power(t) for t in (10, 10**12, 31_622_777)] == ["10", "10¹²", "3.2·10⁷"]
