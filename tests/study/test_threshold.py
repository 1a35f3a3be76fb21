from types import SimpleNamespace

import numpy as np
import pytest

import rlscale as rs
from rlscale.study import threshold
from rlscale.study.threshold_examples import EXAMPLES


@pytest.mark.parametrize(
    ("name", "share", "rho", "best"),
    [
        ("risky arm", 0, 0.5, 0.8),
        ("jackpot", 1 / 11, 1, 2),
        ("good enough", 0, 1, 2),
        ("success ratio", 0.5, 0.96, 1),
        ("early reward", 0.5, 0.5, 1),
        ("loud coin", 0.5, 5.5, 6),
    ],
)
def test_exact_answers_worked_by_hand(name, share, rho, best):
    example = EXAMPLES[name]
    found, path = example.exact(440)
    assert (found, path[-1]) == pytest.approx((share, rho), abs=0.01)
    assert example.means.max() == pytest.approx(best) == example.mdp.best_return()


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)
def test_q_learning_reaches_the_exact_values_and_our_rule_the_better_action(example):
    settings = {"episodes": 10_000, "runs": 40, "learning_rate": 0.002, "gamma": 1, "decay": 1}
    frozen = rs.Threshold(rho0=0.9, beta=0, ratio=example.ratio)
    values = rs.q_learning(example.mdp, reward=frozen, **settings).values[:, example.choice]
    assert values.mean(axis=0) == pytest.approx(example.values(0.9), abs=0.04)
    fit = rs.q_learning(example.mdp, reward=rs.Relative(), **settings)
    assert example.prefers_better(fit).mean() >= 0.95


def test_equivalence_tunes_on_other_seeds_and_pairs_the_runs(monkeypatch):
    def learner(problem, *, reward, seed, episodes, runs, rate):
        # Rate 3 looks best while tuning, and rate 2 on the seed that is reported.
        score = -abs(rate - (2 if seed == 0 else 3)) + (reward is not None) * rate
        returns = np.full((runs, episodes), score + 0.5 * rate) + np.arange(runs)[:, None]
        return SimpleNamespace(returns=returns - (reward is not None) * 0.9 * rate)

    monkeypatch.setitem(threshold.LEARNERS, "fake", learner)
    cfg = SimpleNamespace(
        grids={"fake": {"rate": [1, 2, 3]}}, toward="mean", ratio=1, steps=4, grid_runs=5, window=2
    )
    table = threshold.equivalence("fake", 3, cfg, 0).set_index(["metric", "where"])
    grid, best = (table.loc[threshold.FINAL, where] for where in ("grid", "best"))
    assert [grid.low, grid.high, best.low, best.high] == pytest.approx([0.2, 0.2, 0.3, 0.3])
    assert best.edge


def test_gold_is_told_from_the_bomb_and_the_cap():
    fit = SimpleNamespace(
        returns=np.array([0.73, -1.13, -1, 0.01]), lengths=np.array([28, 14, 100, 100])
    )
    assert list(threshold.found_gold(fit)) == [True, False, False, True]


def test_values_keep_their_coordinates_in_a_larger_grid():
    moved = threshold.in_the_corner(np.arange(1.0, 5).reshape(1, 4, 1), 3)
    assert list(moved.ravel()) == [1, 2, 0, 3, 4, 0, 0, 0, 0]
