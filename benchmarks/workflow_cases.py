"""Whole programs: the workflow from cold, and a first result in a new interpreter."""

import csv
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.harness import Row, duration, race, target

ROOT = Path(__file__).parents[1]


def python(*arguments, **variables):
    command, environment = [sys.executable, *arguments], os.environ | variables
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr[-3000:]}")


def cold(*settings):
    """Run the workflow with nothing compiled. Returns its CPU and wall seconds, and its jobs."""
    with tempfile.TemporaryDirectory() as name:
        out, before = Path(name, "out"), os.times()
        options = "--cores", "all", "--config", f"out={out}", *settings
        python("-m", "snakemake", *options, NUMBA_CACHE_DIR=str(Path(name, "compiled")))
        _, _, user, system, wall = (b - a for a, b in zip(before, os.times(), strict=True))
        with (out / "usage.tsv").open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file, delimiter="\t"))
    jobs = {row["job"]: (float(row["cpu_seconds"]), float(row["peak_mib"])) for row in rows}
    if user + system < 0.95 * sum(seconds for seconds, _ in jobs.values()):
        raise RuntimeError("this system does not count the jobs' CPU time as the workflow's")
    return user + system, f"{duration(wall)} on {os.cpu_count()} cores", jobs


def job_rows(jobs):
    for name, (seconds, mib) in jobs.items():
        yield Row("Jobs", {"Job": name, "CPU time": duration(seconds), "Memory": f"{mib:,.0f} MiB"})


def default_workflow():
    seconds, detail, jobs = cold()
    work = "default workflow from cold"
    yield target(work, seconds / 60, "CPU minutes", at_most=15, detail=detail)
    longest, largest = (max(jobs, key=lambda name, i=i: jobs[name][i]) for i in (0, 1))
    yield target("its longest job", jobs[longest][0] / 60, "CPU minutes", at_most=3, detail=longest)
    yield target("its largest job", jobs[largest][1] / 1024, "GiB", at_most=2, detail=largest)
    yield from job_rows(jobs)


def smoke_workflow():
    seconds, detail, _ = cold("preset=smoke")
    yield target("smoke workflow from cold", seconds / 60, "CPU minutes", at_most=3, detail=detail)


def own_workflow():
    yield from job_rows(cold("mdp=examples/queue.csv")[2])


def first_result():
    calls = {
        "learn": "rs.learn(rs.river_swim(6), rs.UCRL2(), horizon=10**4, runs=2, seed=0)",
        "play_bandit": "rs.play_bandit(rs.EpsilonGreedy(0.1), steps=100, runs=10, seed=0)",
        "q_learning": "rs.q_learning(rs.gridworld(5), episodes=20, runs=2, seed=0)",
    }
    programs = (partial(python, "-c", f"import rlscale as rs; {call}") for call in calls.values())
    seconds = dict(zip(calls, race(*programs, clock=time.perf_counter), strict=True))
    detail = ", ".join(f"`{name}` {duration(value)}" for name, value in seconds.items())
    work = "`import rlscale` and a first small result"
    yield target(work, max(seconds.values()), "s", at_most=2, detail=detail)


GROUPS = {
    group.__name__: group
    for group in (first_result, smoke_workflow, own_workflow, default_workflow)
}
