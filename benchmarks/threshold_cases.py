"""The testbed, the gridworld and the wrapper, beside batched NumPy and JAX."""

import os
import time
from contextlib import contextmanager
from functools import partial

import gymnasium
import numpy as np

import rlscale as rs
from benchmarks import threshold_peers as peers
from benchmarks.harness import agree, duration, figure, growth, race, target, timing

AGENTS = {
    "greedy": (rs.EpsilonGreedy, 0.1),
    "softmax": (rs.Softmax, 0.2),
    "ucb": (rs.UCB, 2.0),
}
PAPER = rs.Threshold(ratio=0.9)


@contextmanager
def _one_core():
    """JAX spreads over the cores, and the threads' waiting would count against it."""
    # XLA would otherwise leave the upper half of the widest vector registers unused.
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_prefer_vector_width=512")
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _against_peers(work, steps, seconds):
    ours, numpy, jax = np.divide(steps, seconds) / 1e6
    detail = f"million steps a second: {figure(ours)}; NumPy {figure(numpy)}, JAX {figure(jax)}"
    return target(work, ours / max(numpy, jax), "× the faster peer", at_least=2, detail=detail)


def _two_cores(work, call, field):
    if not np.array_equal(*(getattr(call(cores=cores), field) for cores in (1, 2))):
        raise AssertionError(f"{work}: two cores give other numbers than one")
    one, two = race(partial(call, cores=1), partial(call, cores=2), clock=time.perf_counter)
    detail = f"{duration(two)} against {duration(one)}, identical numbers"
    return target(f"{work}, two cores", one / two, "× one core", at_least=1.7, detail=detail)


def _play(agent, steps=2000, runs=2000, cores=1, **options):
    play = rs.play_bandit(agent, steps=steps, runs=runs, cores=cores, **options)
    return play.rewards.T, play.optimal.T


def testbed():
    for name, (kind, parameter) in AGENTS.items():
        ours, work = partial(_play, kind(parameter)), f"testbed, {kind.__name__}"
        for runs in 2000, 100:
            calls = [partial(ours, runs=runs)]
            calls += [
                partial(peer, name, parameter, 2000, runs)
                for peer in (peers.numpy_testbed, peers.jax_testbed)
            ]
            with _one_core():
                mine, *theirs = (np.mean(np.array(call(), float), axis=1) for call in calls)
                seconds = race(*calls)
            for other in theirs:
                agree(f"{work}: reward", mine[0], other[0])
                agree(f"{work}: optimal actions", mine[1], other[1])
            yield _against_peers(f"{work}, {runs:,} runs", 2000 * runs, seconds)
        plain, paid = race(ours, partial(ours, reward=rs.Threshold()))
        yield target(f"{work}, threshold", paid / plain, "× the original's time", at_most=1.2)
    agent = rs.EpsilonGreedy(0.1)
    yield _two_cores("testbed", partial(rs.play_bandit, agent, steps=2000, runs=10_000), "rewards")
    call = partial(_play, agent)
    yield timing("play_bandit", "1 run of 1,000 steps", partial(call, 1000, 1))
    own = rs.OwnRule(lambda G, memory: 1.0 if G > 1 else -1.0)
    for name, rule in {
        "None": None,
        "Relative": rs.Relative(),
        "OwnRule": own,
        "ranked_reward": rs.ranked_reward(),
    }.items():
        yield timing(
            f"play_bandit, {name}", "2,000 runs of 2,000 steps", partial(call, reward=rule)
        )
    yield growth("play_bandit", "runs 2,000 → 20,000", call, partial(call, runs=20_000))
    yield growth("play_bandit", "steps 2,000 → 20,000", call, partial(call, steps=20_000))


def gridworld():
    grid = rs.gridworld(15)
    learn, mdp = partial(rs.q_learning, grid, cores=1), grid.instance()
    for runs in 1000, 50:
        fit = learn(runs=runs)
        steps = int(fit.lengths.sum(axis=1).mean())
        calls = [
            partial(peer, mdp, steps, 2000, runs)
            for peer in (peers.numpy_gridworld, peers.jax_gridworld)
        ]
        with _one_core():
            for returns in (np.asarray(call()) for call in calls):
                for span in slice(0, 200), slice(200, 400), slice(400, 1500):
                    means = fit.returns[:, span].mean(axis=1), returns[:, span].mean(axis=1)
                    agree(f"gridworld: episodes {span.start} to {span.stop}", *means)
            seconds = race(partial(learn, runs=runs), *calls)
        yield _against_peers(f"gridworld, {runs:,} runs", steps * runs, seconds)

    calls = learn, partial(learn, reward=PAPER)
    (plain, paid), (fewer, more) = race(*calls), (call().lengths.sum() for call in calls)
    unit, detail = "× the original's time", f"its agents take {figure(more / fewer)} × the steps"
    yield target("gridworld, threshold, per step", paid / more * fewer / plain, unit, at_most=1.2)
    yield target("gridworld, threshold, per call", paid / plain, unit, at_most=1.2, detail=detail)
    yield _two_cores("gridworld", partial(learn, runs=1000), "returns")

    random, large = rs.gridworld(15, layout="random"), rs.gridworld(47)
    yield _two_cores("random gridworlds", partial(rs.q_learning, random, runs=1000), "returns")
    for learner in rs.q_learning, rs.policy_gradient:
        name, call = learner.__name__, partial(learner, cores=1)
        yield timing(
            name,
            "5 × 5, 1 run of 100 episodes",
            partial(call, rs.gridworld(5), runs=1, episodes=100),
        )
        yield timing(name, "random 15 × 15, 200 runs of 2,000 episodes", partial(call, random))
    yield timing("best_return", "15 × 15", mdp.best_return)
    yield timing("best_return", "150 × 150", rs.gridworld(150).instance().best_return)
    yield timing("gridworld(...).instance", "150 × 150", rs.gridworld(150).instance)
    for change, larger in {
        "runs 200 → 2,000": partial(learn, runs=2000),
        "episodes 2,000 → 20,000": partial(learn, episodes=20_000),
        "cells 225 → 2,209": partial(rs.q_learning, large, cores=1),
    }.items():
        yield growth("q_learning", change, learn, larger, work=larger().lengths.sum() / fewer)


def wrapper():
    def walk(env):
        env.reset(seed=0)
        for step in range(10_000):
            if any(env.step(step % 2)[2:4]):
                env.reset()

    bare, wrapped = (gymnasium.make("CartPole-v1") for _ in range(2))
    yield timing("CartPole alone", "10,000 steps", partial(walk, bare))
    yield timing(
        "ThresholdReward(CartPole)", "10,000 steps", partial(walk, rs.ThresholdReward(wrapped))
    )


GROUPS = {"testbed": testbed, "gridworld": gridworld, "wrapper": wrapper}
