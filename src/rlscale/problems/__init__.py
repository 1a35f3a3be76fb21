"""Problems to learn, their exact solutions, and readers for your own."""

from rlscale.problems.catalogue import block_mdp, random_mdp, river_swim
from rlscale.problems.episodic import EpisodicMDP
from rlscale.problems.gridworld import gridworld
from rlscale.problems.landscapes import harvest, peak, wave
from rlscale.problems.mdp import MDP
from rlscale.problems.readers import from_gymnasium, read_mdp
from rlscale.problems.smooth import CellMDP, SmoothMDP
from rlscale.problems.solver import Solution, solve
from rlscale.problems.travel import diameter

__all__ = [
    "MDP",
    "CellMDP",
    "EpisodicMDP",
    "SmoothMDP",
    "Solution",
    "block_mdp",
    "diameter",
    "from_gymnasium",
    "gridworld",
    "harvest",
    "peak",
    "random_mdp",
    "read_mdp",
    "river_swim",
    "solve",
    "wave",
]
