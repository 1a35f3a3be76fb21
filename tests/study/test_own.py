import io
import itertools
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib import pyplot

import rlscale as rs
from rlscale.study import own, own_report
from rlscale.study.settings.own import Own

QUEUE = Path(__file__).parents[2] / "examples" / "queue.csv"


def settings(**changes):
    usual = {"start": None, "runs": 2, "horizon": None, "minutes": 1, "delta": 0.05}
    return Own(**usual | changes, tolerance=0.02)


def test_the_example_earns_what_the_best_of_all_its_policies_does():
    mdp, best = own.load(QUEUE)
    states, gains = np.arange(len(mdp.states)), []
    for policy in itertools.product(*map(np.flatnonzero, mdp.available)):
        settled = np.linalg.matrix_power(mdp.P[states, policy], 4096)[0]
        gains.append(settled @ mdp.mean_reward[states, policy])
    assert best.gain == pytest.approx(max(gains))


def test_a_gain_that_depends_on_the_start_names_the_file(tmp_path):
    path = tmp_path / "split.csv"
    path.write_text("idstatefrom,idaction,idstateto,probability,reward\na,x,a,1,1\nb,x,b,1,0")
    with pytest.raises(ValueError, match="split.csv: the gain depends on the start"):
        own.load(path)
    assert own.load(path, "b")[1].gain == 0


def test_blocks_are_found_within_their_looseness():
    blocks, loose = np.arange(24) // 6, rs.block_mdp(4, 6, looseness=0.02)
    assert own.alike(rs.block_mdp(4, 6), 0).tolist() == blocks.tolist()
    assert own.alike(loose, 0.02).tolist() == blocks.tolist()
    assert own.alike(loose, 1e-4).tolist() == list(range(24))


def test_states_with_equal_rewards_differ_by_where_they_lead():
    assert own.alike(rs.river_swim(12), 0.02).tolist() == list(range(12))


@pytest.mark.parametrize("seed", range(10))
def test_groups_keep_within_the_tolerance(seed):
    mdp = rs.block_mdp(3, 8, seed=seed, looseness=0.2)
    group = own.alike(mdp, 0.1)
    assert group.max() < 23
    chances = mdp.P @ np.eye(group.max() + 1)[group]
    for members in (group == g for g in set(group)):
        assert np.ptp(chances[members], axis=0).max() <= 0.1
        assert np.ptp(mdp.mean_reward[members], axis=0).max() <= 0.1


def test_horizons_follow_the_budget_and_not_the_clock(monkeypatch):
    def run(minutes):
        said = []
        results = own.learn_all(rs.river_swim(3), 5.0, settings(minutes=minutes), 0, said.append)
        return own_report.regret_frame(results), said

    table, _ = run(1e-3)
    assert run(1e-9)[0]["t"].max() == 1000 < table["t"].max()
    ticks = itertools.count(step=3600)
    monkeypatch.setattr(own, "perf_counter", lambda: next(ticks))
    slow_table, said = run(1e-3)
    pd.testing.assert_frame_equal(slow_table, table)
    assert all("minutes" in line or "hours" in line for line in said[1:])


def test_a_long_wait_is_foreseen_from_short_runs():
    stepped = ((10**power, 0, 1e-8 * 10**power) for power in range(2, 13))
    assert own._extrapolated(stepped, 10**12) == pytest.approx(1e4)
    assert next(stepped)[0] == 10**10


def test_names_stay_text():
    names = ["<script>x</script>", r"$\nope{$", "[a](b) | *c*\n# d", "_hidden"]
    alike = rs.block_mdp(1, 4, actions=4)
    mdp = rs.MDP(alike.P, alike.R, states=names, actions=names)
    best = rs.solve(mdp)
    for text in (
        own_report.policy_table(best),
        own_report.describe_groups(mdp, np.zeros(4, int), 0),
    ):
        html = MarkdownIt("commonmark").enable("table").render(text)
        assert "&lt;script&gt;x" in html and "[a](b) | *c* # d" in html
    figure = own_report.draw_solution(best)
    figure.savefig(io.BytesIO())  # bad mathematics would raise here
    assert figure.axes[1].get_xticklabels()[1].get_text() == names[1]
    pyplot.close(figure)


def test_every_kind_of_diameter_has_its_words():
    words = map(own_report.describe_diameter, (12.5, math.inf, math.nan))
    assert [text.split("**")[1] for text in words] == ["12.5", "infinite", "too large to compute"]


def test_a_winner_that_has_not_settled_is_said_to_be_early():
    def verdict(horizon):
        learners = {"UCRL2": rs.UCRL2(), "Projected": rs.Projected()}
        river = rs.river_swim(6)
        results = {name: rs.learn(river, who, horizon, 4) for name, who in learners.items()}
        return own_report.describe_winner(results)

    assert "may yet change" in verdict(100)
    assert verdict(10**6).endswith("and is clearly ahead of UCRL2.")
