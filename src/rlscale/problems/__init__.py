"""Problems to learn, their exact solutions, and readers for your own."""

from rlscale.problems.catalogue import block_mdp, random_mdp, river_swim
from rlscale.problems.mdp import MDP
from rlscale.problems.solver import Solution, solve

__all__ = ["MDP", "Solution", "block_mdp", "random_mdp", "river_swim", "solve"]
