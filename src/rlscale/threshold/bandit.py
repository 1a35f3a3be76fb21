"""Sutton and Barto's testbed: normal arms with means drawn from a standard normal."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlscale.core.arrays import FloatArray
from rlscale.core.checks import number, whole
from rlscale.core.jit import kernel
from rlscale.threshold.agents import (
    EPSILON_GREEDY,
    SOFTMAX,
    UPPER_BOUND,
    Agent,
    EpsilonGreedy,
    Habits,
    pick_best,
    pick_by_weight,
    reweigh,
    upper_bound,
    weight,
)
from rlscale.threshold.payments import Terms, pay_each
from rlscale.threshold.results import Play
from rlscale.threshold.rules import Rule, as_rule
from rlscale.threshold.streams import Streams, draw_each, new_streams, normal_each
from rlscale.threshold.training import check_size, train

_WIDTH = 128  # runs side by side: enough for vector loops, few enough for the first-level cache


def play_bandit(
    agent: Agent,
    *,
    reward: Rule | None = None,
    steps: int = 1000,
    runs: int = 2000,
    seed: int = 0,
    arms: int = 10,
    scale: float = 1.0,
    shift: float = 0.0,
    cores: int | None = None,
) -> Play:
    """Play a new bandit in each run. A pull yields shift + scale·(the arm's mean + normal noise).

    The agent learns from what `reward` pays for that, and is scored on the yield itself. Calls
    with one seed meet the same bandits and the same noise, so their runs can be paired.
    """
    if not isinstance(agent, Agent):
        raise TypeError(f"agent must be such as rs.EpsilonGreedy(0.1) or rs.UCB(), not {agent!r}")
    rule = as_rule(reward)
    steps, runs, arms = whole("steps", steps), whole("runs", runs), whole("arms", arms, 1, 256)
    units = number("scale", scale, 1e-30, 1e30), number("shift", shift, -1e30, 1e30)
    check_size(runs, steps=steps, arms=arms)
    streams = new_streams(whole("seed", seed, 0), runs)
    rewards, pulled = np.empty((steps, runs), np.float32), np.empty((steps, runs), np.uint8)
    play = Play(rewards.T, pulled.T, np.empty((runs, arms)))

    def new_batch(some: slice) -> _Bandits:
        return _Bandits(agent, rule, units, streams[:, some].copy(), play, some)

    train(new_batch, rule, runs=runs, width=_WIDTH, episodes=steps, cores=cores)
    return play


class _State(NamedTuple):
    streams: Streams
    means: FloatArray  # [arm, run], like the next three; before scale and shift
    values: FloatArray
    pulls: FloatArray
    cached: FloatArray  # softmax's weights, or UCB's widths
    level: FloatArray  # [run]: what softmax's weights are relative to
    arms: tuple[int, ...]


class _Bandits:
    def __init__(
        self,
        agent: Agent,
        rule: Rule,
        units: tuple[float, float],
        streams: Streams,
        play: Play,
        some: slice,
    ) -> None:
        runs, arms = play.means[some].shape
        means = _normals(streams, arms)
        play.means[some] = units[1] + units[0] * means.T
        values, cached = np.full_like(means, agent.initial), np.full_like(means, np.inf)
        pulls, level = np.zeros_like(means), np.zeros(runs)
        self.state = _State(streams, means, values, pulls, cached, level, tuple(range(arms)))
        self.values, self.memory = values.T, rule.new_memory(runs)
        self.work = 3 * self.memory.size + means.size
        self.habits, self.terms, self.units = agent.habits(), rule.terms(), units
        self.record = play.rewards.T, play.arms.T, some.start

    def play(self, first: int, last: int) -> None:
        setting = self.habits, self.terms, self.memory, self.units
        _pull(*setting, self.state, first, last, *self.record)

    def greedy_returns(self, episode: int) -> FloatArray:
        state = self.state._replace(values=self.state.values.copy(), pulls=self.state.pulls.copy())
        shape = 1, len(self.values)
        rewards, pulled = np.empty(shape, np.float32), np.empty(shape, np.uint8)
        setting = EpsilonGreedy(0).habits(), self.terms, self.memory, self.units
        _pull(*setting, state, 0, 1, rewards, pulled, 0)
        return rewards[0].astype(float)


@kernel
def _normals(streams: Streams, count: int) -> FloatArray:
    out, bits = np.empty((count, streams.shape[1])), np.empty(streams.shape[1], np.uint64)
    for row in range(count):
        normal_each(streams, bits, out[row])
    return out


@kernel
def _pull(
    habits: Habits,
    terms: Terms,
    memory: FloatArray,
    units: tuple[float, float],
    state: _State,
    first: int,
    last: int,
    rewards: NDArray[np.float32],
    pulled: NDArray[np.uint8],
    column: int,
) -> None:
    streams, means, values, pulls, cached, level, arms = state
    kind, parameter, decay, step_size = habits
    (scale, shift), runs = units, len(level)
    bits, picks, pay = np.empty(runs, np.uint64), np.empty(runs, np.int64), np.empty(runs)
    fresh, scores = np.empty(runs), np.empty(values.shape) if kind == UPPER_BOUND else values
    for t in range(first, last):
        draw_each(streams, bits)
        if kind == SOFTMAX:
            for run in range(runs):
                picks[run] = pick_by_weight(cached, run, bits[run], arms)
            for run in range(runs):
                if picks[run] < 0:
                    level[run] = reweigh(values, run, parameter, cached)
                    picks[run] = max(0, pick_by_weight(cached, run, bits[run], arms))
        else:
            epsilon = parameter * decay ** float(t)
            if kind == UPPER_BOUND:
                epsilon, reach = 0.0, parameter * math.sqrt(math.log(t + 1))
                for row in range(len(values)):
                    for run in range(runs):
                        scores[row, run] = upper_bound(values[row, run], cached[row, run], reach)
            for run in range(runs):
                picks[run] = pick_best(scores, run, epsilon, bits[run], arms)

        normal_each(streams, bits, pay)
        for run in range(runs):
            pay[run] = shift + scale * (means[np.uint64(picks[run]), run] + pay[run])
        rewards_now, pulled_now = rewards[t, column:], pulled[t, column:]
        for run in range(runs):
            rewards_now[run], pulled_now[run] = pay[run], picks[run]

        pay_each(terms, memory, pay)
        for run in range(runs):
            arm = np.uint64(picks[run])
            pulls[arm, run] += 1
            share = 1 / pulls[arm, run]
            values[arm, run] += (step_size or share) * (pay[run] - values[arm, run])
            fresh[run] = values[arm, run] if kind == SOFTMAX else share
        if kind == SOFTMAX:
            for run in range(runs):
                fresh[run] = weight((fresh[run] - level[run]) / parameter)
        elif kind == UPPER_BOUND:
            for run in range(runs):
                fresh[run] = math.sqrt(fresh[run])
        if kind != EPSILON_GREEDY:
            for run in range(runs):
                cached[np.uint64(picks[run]), run] = fresh[run]
