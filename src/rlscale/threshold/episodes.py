"""What the two learners on episodic problems share: the world's moves, and batches of runs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rlscale.core.arrays import FloatArray
from rlscale.core.checks import whole
from rlscale.problems.episodic import EpisodicMDP
from rlscale.problems.gridworld import Gridworld
from rlscale.threshold.compiled import inlined
from rlscale.threshold.results import Fit
from rlscale.threshold.rules import Rule
from rlscale.threshold.streams import State, Streams, advance, new_streams, uniform
from rlscale.threshold.training import check_size, train

Problem = EpisodicMDP | Gridworld


class World(NamedTuple):
    """An EpisodicMDP as the kernels take it, with [state, action, outcome] flattened."""

    successor: NDArray[np.int32]
    next_seen: NDArray[np.uint32]  # the successor's observation, which saves a dependent load
    reward: FloatArray
    chance: FloatArray
    starts: NDArray[np.int32]  # a row for each run, or one for all
    observation: NDArray[np.int32]
    actions: tuple[int, ...]  # a tuple's length is known to the compiler, which unrolls by it
    outcomes: int
    cap: int


class Record(NamedTuple):
    """A batch's rows of a Fit, and its steps so far."""

    returns: FloatArray
    lengths: NDArray[np.int32]
    rho: FloatArray
    values: FloatArray
    steps: NDArray[np.int64]


class Learner(NamedTuple):
    """A kernel, its settings, and the settings with which it acts greedily and learns nothing."""

    kernel: Callable[..., None]
    settings: Any
    greedy: Any


@inlined
def first_state(starts: NDArray[np.int32], run: int, state: State) -> tuple[int, State]:
    bits, state = advance(state)
    return starts[min(run, len(starts) - 1), int(uniform(bits) * starts.shape[1])], state


@inlined
def outcome(chance: FloatArray, outcomes: int, pair: int, state: State) -> tuple[np.uint64, State]:
    """Where to look up what follows the state-action pair numbered `pair`."""
    if outcomes == 1:
        return np.uint64(pair), state
    bits, state = advance(state)
    left, index = uniform(bits), pair * outcomes
    for other in range(index, index + outcomes - 1):
        left -= chance[np.uint64(other)]
        index += left >= 0
    return np.uint64(index), state


def fit(
    learner: Learner,
    problem: Problem,
    rule: Rule,
    initial: ArrayLike,
    episodes: int,
    runs: int,
    seed: int,
    cores: int | None,
) -> Fit:
    if not isinstance(problem, Problem):
        raise TypeError(f"problem must be rs.gridworld(...) or an rs.EpisodicMDP, not {problem!r}")
    episodes, runs, seed = whole("episodes", episodes), whole("runs", runs), whole("seed", seed, 0)
    sample = problem.instance(seed, 0)
    table = sample.observations, sample.successor.shape[1]
    check_size(runs, episodes=episodes, values=table[0] * table[1])
    if np.shape(initial) not in ((), table, (runs, *table)) or not np.isfinite(initial).all():
        raise ValueError(
            f"initial must be a finite number or an array of shape {table} or {(runs, *table)}, "
            f"not {initial if np.ndim(initial) == 0 else np.shape(initial)}"
        )
    shape, streams = (runs, episodes), new_streams(seed, runs)
    values = np.full((runs, *table), initial, float)
    result = Fit(np.empty(shape), np.empty(shape, np.int32), np.empty(shape), values)

    def new_batch(some: slice) -> _Runs:
        mdp, starts = sample, sample.starts[None]
        if isinstance(problem, Gridworld) and problem.layout == "random":
            mdp = problem.side_by_side(seed, range(some.start, some.stop))
            starts = mdp.starts.reshape(-1, problem.layouts)
        return _Runs(learner, mdp, starts, rule, streams[:, some].copy(), result, some)

    # A call reads each run's whole table, so large problems go in small batches.
    width = min(32, 1 + 100_000 // (values[0].size + sample.successor.size + sample.cap))
    train(new_batch, rule, runs=runs, width=width, episodes=episodes, cores=cores)
    return result


class _Runs:
    def __init__(
        self,
        learner: Learner,
        mdp: EpisodicMDP,
        starts: NDArray[np.int32],
        rule: Rule,
        streams: Streams,
        result: Fit,
        some: slice,
    ) -> None:
        self.learner, self.mdp, self.streams, self.terms = learner, mdp, streams, rule.terms()
        self.values = result.values[some]
        runs, (_, actions, outcomes) = len(self.values), mdp.successor.shape
        rows = result.returns[some], result.lengths[some], result.rho[some]
        self.record = Record(*rows, self.values, np.zeros(runs, np.int64))
        self.memory = rule.new_memory(runs)
        self.work = runs * mdp.cap * outcomes + self.memory.size
        successor = mdp.successor.ravel()
        self.world = World(
            successor,
            mdp.observation[successor].view(np.uint32),
            mdp.reward_at(0).ravel(),
            mdp.chance.ravel(),
            starts,
            mdp.observation,
            tuple(range(actions)),
            outcomes,
            mdp.cap,
        )

    def play(self, first: int, last: int) -> None:
        cuts = [first, *(start for start in self.mdp.rewards if first < start < last), last]
        for start, end in zip(cuts, cuts[1:], strict=False):
            self._call(self.learner.settings, start, self.record, start, end)

    def greedy_returns(self, episode: int) -> FloatArray:
        (returns, rho), lengths = (
            np.empty((2, len(self.values), 1)),
            self.record.lengths[:, :1].copy(),
        )
        record = Record(returns, lengths, rho, self.values, self.record.steps.copy())
        self._call(self.learner.greedy, episode, record, 0, 1)
        return returns[:, 0]

    def _call(self, settings: Any, episode: int, record: Record, first: int, last: int) -> None:
        world = self.world._replace(reward=self.mdp.reward_at(episode).ravel())
        arguments = settings, world, self.terms, self.memory, self.streams, record
        self.learner.kernel(*arguments, first, last)
