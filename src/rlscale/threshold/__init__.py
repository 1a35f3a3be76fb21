"""Reward rules and the learners that they train."""

from rlscale.threshold.agents import UCB, EpsilonGreedy, Softmax
from rlscale.threshold.bandit import play_bandit
from rlscale.threshold.gradient import policy_gradient
from rlscale.threshold.qlearning import q_learning
from rlscale.threshold.results import Fit, Play
from rlscale.threshold.rules import OwnRule, Relative, Threshold, ranked_reward

__all__ = [
    "UCB",
    "EpsilonGreedy",
    "Fit",
    "OwnRule",
    "Play",
    "Relative",
    "Softmax",
    "Threshold",
    "play_bandit",
    "policy_gradient",
    "q_learning",
    "ranked_reward",
]
