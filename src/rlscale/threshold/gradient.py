"""REINFORCE with a tabular softmax policy: the policy-gradient learner beside Q-learning."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rlscale.core.arrays import FloatArray
from rlscale.core.checks import number
from rlscale.core.jit import kernel
from rlscale.threshold.compiled import inlined
from rlscale.threshold.episodes import Learner, Problem, Record, World, first_state, fit, outcome
from rlscale.threshold.payments import Terms, closing, opening
from rlscale.threshold.results import Fit
from rlscale.threshold.rules import Rule, as_rule
from rlscale.threshold.streams import Streams, advance, load, store, uniform


class _Settings(NamedTuple):
    learning_rate: float
    gamma: float
    sharpness: float  # multiplies the preferences; a huge one makes the policy greedy


def policy_gradient(
    problem: Problem,
    *,
    reward: Rule | None = None,
    episodes: int = 2000,
    runs: int = 200,
    seed: int = 0,
    learning_rate: float = 0.2,
    gamma: float = 0.9,
    initial: ArrayLike = 0.0,
    cores: int | None = None,
) -> Fit:
    """After each episode, add learning_rate·(discounted pay to come)·∇ log π(a | o) for each step.

    π is the softmax of the preferences, which start at `initial` and end up in `values`.
    """
    rate, gamma = number("learning_rate", learning_rate, 0, 1e6), number("gamma", gamma, 0, 1)
    learner = Learner(_reinforce, _Settings(rate, gamma, 1.0), _Settings(0.0, gamma, 1e100))
    return fit(learner, problem, as_rule(reward), initial, episodes, runs, seed, cores)


@inlined
def _softmax(preferences: FloatArray, seen: int, sharpness: float, policy: FloatArray) -> None:
    top, total = -np.inf, 0.0
    for action in range(policy.shape[1]):
        top = max(top, preferences[seen, action])
    for action in range(policy.shape[1]):
        policy[seen, action] = math.exp(sharpness * (preferences[seen, action] - top))
        total += policy[seen, action]
    for action in range(policy.shape[1]):
        policy[seen, action] /= total


@kernel
def _reinforce(
    settings: _Settings,
    world: World,
    terms: Terms,
    memory: FloatArray,
    streams: Streams,
    record: Record,
    first: int,
    last: int,
) -> None:
    rate, gamma, sharpness = settings
    successor, _, reward, chance, starts, observation, actions, outcomes, cap = world
    returns, lengths, rho, values, _ = record
    views, taken, paid = np.empty(cap, np.int64), np.empty(cap, np.int64), np.empty(cap)
    policy, refreshed = np.empty(values.shape[1:]), np.empty(values.shape[1], np.int64)
    for run in range(len(values)):
        preferences, stream = values[run], load(streams, run)
        for seen in range(len(refreshed)):
            refreshed[seen] = -1
        for episode in range(first, last):
            rho[run, episode], share = opening(terms, memory, run)
            state, stream = first_state(starts, run, stream)
            G, length = 0.0, 0
            while True:
                seen = observation[state]
                if refreshed[seen] != episode:  # the policy changes only between episodes
                    _softmax(preferences, seen, sharpness, policy)
                    refreshed[seen] = episode
                bits, stream = advance(stream)
                left, action = uniform(bits), 0
                for other in range(len(actions) - 1):
                    left -= policy[seen, other]
                    action += left >= 0
                index, stream = outcome(chance, outcomes, state * len(actions) + action, stream)
                views[length], taken[length], paid[length] = seen, action, share * reward[index]
                state, length = successor[index], length + 1
                if state < 0 or length == cap:
                    break
                G += reward[index]
            paid[length - 1] = closing(terms, memory, run, G, reward[index], length)
            returns[run, episode], lengths[run, episode] = G + reward[index], length
            to_come = 0.0
            for step in range(length - 1, -1, -1):
                to_come, seen = paid[step] + gamma * to_come, views[step]
                for other in range(len(actions)):
                    slope = (other == taken[step]) - policy[seen, other]
                    preferences[seen, other] += rate * to_come * slope
        store(streams, run, stream)
