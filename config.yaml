# Every number of the study. A changed section reruns its own notebook, the summary and the report.

seed: 0        # every run's random numbers follow from this
parts: 2       # jobs that each heavy sweep is split into; the results do not depend on it
preset: null   # smoke or thorough: see `presets` at the end
mdp: null      # a .csv or .npz file: report on that MDP, in place of the experiments
out: null      # a folder to write to, in place of results/ and figures/

# ---- Threshold rewards --------------------------------------------------------------------------


# ---- UCAgg, UCCRL and the lecture's open questions ----------------------------------------------


# ---- Your own MDP (--config mdp=FILE) -----------------------------------------------------------

own:
  runs: 8          # runs of each learner
  horizon: null    # steps of each run; null picks one that suits the MDP
  start: null      # the state to start in; null takes the file's own (docs/problems.md)
  minutes: 1       # CPU minutes that the picked horizons aim at, for all learners together
  delta: 0.05      # the learners' confidence parameter
  tolerance: 0.02  # states behave alike within this share of the reward range, and of probability

# ---- Presets: what each one changes -------------------------------------------------------------

presets:
  smoke:
    # threshold rewards

    # regret

    own: {runs: 2, horizon: 1e4}
  thorough:
    # threshold rewards

    # regret

    own: {runs: 40, minutes: 20}
