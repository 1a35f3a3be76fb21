"""Words, tables and pictures for a user's own MDP. Its names are shown as text, never as markup."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import rlscale as rs
from rlscale.core.arrays import IntArray
from rlscale.study import theme
from rlscale.study.intervals import difference_interval, mean_interval
from rlscale.study.text import literal, markdown_table, readable

MOST_SHOWN = 40  # states; the CSV files hold them all


def listed(names: Sequence[Hashable], most: int = 8) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"“{literal(name)}”" for name in names[:most]) + rest


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe(whole: rs.MDP) -> str:
    names, (low, high) = np.fromiter(whole.states, object), whole.reward_range
    starts, unreached = names[whole.start > 0].tolist(), names[~whole.reached].tolist()
    text = (
        f"has {_count(len(names), 'state')} and {_count(len(whole.actions), 'action')}, and pays "
        f"from {low:g} to {high:g} a step. Runs start in {'one of ' * (len(starts) > 1)}"
        f"{listed(starts)}."
    )
    if unreached:
        text += f" Left out, as the start cannot lead there: {listed(unreached)}."
    return text


def describe_diameter(diameter: float) -> str:
    if math.isinf(diameter):
        return (
            "The diameter is **infinite**: some states, once left, cannot be visited again. "
            "The optimistic learners' guarantees assume otherwise, and their regret may be linear."
        )
    if math.isnan(diameter):
        return "The diameter is finite, but **too large to compute**."
    steps = readable(diameter, ".4g")
    return f"The diameter is **{steps}** steps, the longest of the quickest journeys."


def policy_table(best: rs.Solution) -> str:
    frame = best.to_frame()
    rows = [
        (literal(state), literal(action), readable(bias, ".4g"), _margin(margin))
        for state, action, bias, margin in frame.head(MOST_SHOWN).itertuples(index=False)
    ]
    text = markdown_table(("state", "best action", "bias", "the next best loses"), rows)
    if len(frame) > MOST_SHOWN:
        text += f"\n\nThese are the first {MOST_SHOWN} states of {len(frame):,}."
    if ties := int((frame["margin"] == 0).sum()):
        text += f"\n\nIn {_count(ties, 'state')}, another action is just as good."
    return text


def _margin(gap: float) -> str:
    return "no other action" if math.isnan(gap) else readable(gap)


def draw_solution(best: rs.Solution) -> Figure:
    figure, (top, bottom) = theme.panels(2, 1, sharex=True)
    states, optimal = np.arange(len(best.states)), np.nonzero(best.gaps == 0)
    size = min(5, max(1, 200 / len(states)))
    top.plot(states, best.bias, "o", color=theme.BLUE, markersize=size)
    top.set(ylabel="Bias (reward)")
    gaps = np.ma.masked_invalid(best.gaps.T)
    image = bottom.imshow(
        gaps, aspect="auto", cmap="flare", interpolation="nearest", vmin=0, vmax=gaps.max() or 1
    )
    bottom.plot(*optimal, "o", color=theme.INK, markersize=size)
    bottom.grid(visible=False)
    figure.colorbar(image, ax=bottom, label="Gap (reward)", pad=0.02)
    _name_ticks(bottom.xaxis, best.states, "state", slanted=True)
    _name_ticks(bottom.yaxis, best.actions, "action", slanted=False)
    return figure


def _name_ticks(axis: Any, names: Sequence[Hashable], title: str, slanted: bool) -> None:
    places = range(0, len(names), math.ceil(len(names) / (20 if slanted else 10)))
    labels = ["".join(filter(str.isprintable, str(names[place]))) for place in places]
    labels = [label if len(label) <= 18 else f"{label[:17]}…" for label in labels]
    crowded = slanted and len(labels) * max(map(len, labels)) > 70
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(places, labels, parse_math=False, **slant)
    axis.set_label_text(title)


def describe_groups(mdp: rs.MDP, group: IntArray, tolerance: float) -> str:
    sizes, names = np.bincount(group), np.fromiter(mdp.states, object)
    shared = [g for g in np.argsort(-sizes, kind="stable") if sizes[g] > 1]
    if not shared:
        return f"At a tolerance of {tolerance:g}, no two states behave alike."
    lines = [f"- {listed(names[group == g].tolist())}" for g in shared[:10]]
    return (
        f"At a tolerance of {tolerance:g}, the {len(group):,} states fall into "
        f"{_count(len(sizes), 'group')}. {'The largest' if len(shared) > 10 else 'Those'} with "
        "more than one state:\n\n" + "\n".join(lines)
    )


def regret_frame(results: Mapping[str, rs.Curves]) -> pd.DataFrame:
    frames = {name: curves.to_frame() for name, curves in results.items()}
    return pd.concat(frames, names=["learner"]).reset_index(0).reset_index(drop=True)


def draw_regret(results: Mapping[str, Any]) -> Figure:
    figure, (total, rate) = theme.panels(1, 2)
    for name, curves in results.items():
        rs.plot(curves, total, name)
        theme.band(rate, curves.t, curves.pseudo_regret / curves.t, name)
    rate.set(
        xscale="log",
        xlabel=total.get_xlabel(),
        ylabel="Loss per step so far (reward)",
        ylim=(0, None),
    )
    theme.legend(figure)
    return figure


def regret_table(results: Mapping[str, Any]) -> str:
    rows = []
    for name, curves in results.items():
        T, pseudo = curves.t[-1], mean_interval(curves.pseudo_regret[:, -1])
        regret = mean_interval(curves.regret[:, -1])
        rows.append((name, f"{T:,}", f"{pseudo:.3g}", f"{regret:.3g}", readable(pseudo.value / T)))
    text = markdown_table(("learner", "steps", "pseudo-regret", "regret", "loss per step"), rows)
    if len({row[1] for row in rows}) > 1:
        text += "\n\nLearners that plan slowly stop early. More `minutes` take them further."
    return text


def describe_winner(results: Mapping[str, Any]) -> str:
    """Who loses least, at the longest horizon that most of the learners reached."""
    T = sorted(curves.t[-1] for curves in results.values())[len(results) // 2]
    lost = {name: c.pseudo_regret[:, c.t == T][:, 0] for name, c in results.items() if T in c.t}
    first, second, *_ = sorted(lost, key=lambda name: lost[name].mean())
    if not any(values.any() for values in lost.values()):
        return f"No learner loses anything in {T:,} steps."
    lead = difference_interval(lost[second], lost[first], paired=True)
    among = "" if len(lost) == len(results) else " among the learners that ran so long"
    verdict = "is clearly ahead of" if lead.low > 0 else "these runs do not tell it apart from"
    text = (
        f"After {T:,} steps, {first} has the least pseudo-regret{among}, "
        f"{readable(lost[first].mean())}, {'and' if lead.low > 0 else 'though'} {verdict} {second}."
    )
    tenth = np.interp(T / 10, results[first].t, results[first].pseudo_regret.mean(axis=0))
    if lost[first].mean() > 5 * tenth:
        text += " It is still losing at over half its earlier rate, so the order may yet change."
    return text
