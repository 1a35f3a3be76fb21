"""Check values that other software computed: python .ci/outside_values.py FOLDER.

FOLDER holds gains.json, optimistic-gains.json and the tables of marekpetrik/craam2 in craam2/.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import rlscale as rs

CRAAM_GAINS = {
    "riverswim_mdp": (668.8073, 1e-4),
    "riverswim2_mdp": (119.0522, 1e-4),
    "machine_replacement_mdp": (-0.713985, 1e-6),
}


def comparisons(folder: Path) -> Iterator[tuple[str, float, float, float]]:
    """What is compared, our value, theirs, and the tolerance that their digits allow."""
    for case in json.loads((folder / "gains.json").read_bytes()):
        mdp = rs.MDP(case["P"], case["R"])
        yield f"gain of {case['name']}", rs.solve(mdp).gain, case["gain"], 1e-9
        yield f"diameter of {case['name']}", rs.diameter(mdp), case["diameter"], 1e-8
    for i, case in enumerate(json.loads((folder / "optimistic-gains.json").read_bytes())):
        inputs = (np.array(case[name]) for name in ("p_hat", "r_hat", "d_p", "d_r"))
        gain = rs.extended_value_iteration(*inputs, tol=1e-9).gain
        yield f"optimistic gain {i}", gain, case["gain"], 1e-8
    for name, (gain, tolerance) in CRAAM_GAINS.items():
        mdp = rs.read_mdp(folder / "craam2" / f"{name}.csv")
        yield f"gain of {name}", rs.solve(mdp).gain, gain, tolerance


def main(folder: Path) -> str | None:
    results = list(comparisons(folder))
    faults = [
        f"{what} is {ours!r}, not {theirs!r}"
        for what, ours, theirs, tolerance in results
        if not abs(ours - theirs) <= tolerance
    ]
    try:
        rs.read_mdp(folder / "craam2" / "small_oneaction.csv")
        faults.append("the two models of small_oneaction were merged")
    except ValueError as error:
        if "idoutcome" not in str(error):
            faults.append(str(error))
    print(f"{len(results) + 1 - len(faults)} of {len(results) + 1} outside values hold")
    return "\n".join(faults) or None


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
