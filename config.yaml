# Every number of the study. A changed section reruns its own notebook, the summary and the report.

seed: 0        # every run's random numbers follow from this
parts: 4       # jobs that each heavy sweep is split into; the results do not depend on it
preset: null   # smoke or thorough: see `presets` at the end
mdp: null      # a .csv or .npz file: report on that MDP, in place of the experiments
out: null      # a folder to write to, in place of results/ and figures/

# ---- Threshold rewards --------------------------------------------------------------------------

testbed:
  runs: 2000            # bandits, each played once under each reward
  steps: 2000           # pulls in a run
  window: 100           # the last steps, which give the final reward
  epsilon: 1            # ε-greedy's chance to explore at the first step
  decay: 0.995          # ε is multiplied by this after each step
  temperature: 0.2      # softmax's
  c: 1                  # UCB's weight on its bonus
  threshold: {ratio: 1, beta: 0.05, rho0: 0, z_p: 1, z_n: 1}  # see docs/threshold.md
  margin: 0.03          # rewards this close are the same: 2% of the best arm's mean
  optimal_margin: 0.03  # and so are shares of optimal actions

gridworld:
  runs: 400
  episodes: 2000        # in a run
  window: 100           # episodes scored before the change, after it, and at the end
  size: 15              # cells along a side
  cap: 100              # steps after which an episode ends
  change_at: 0.5        # share of the episodes after which the rewards change
  before: {step: -0.01, bomb: -1, gold: 1}     # the rewards at first
  up: {step: -0.08, bomb: -5, gold: 10}        # the paper's change
  down: {step: -0.001, bomb: -0.1, gold: 0.1}  # ours, the other way
  gamma: 0.9            # discount
  epsilon: 1            # chance to explore in the first episode
  decay: 0.995          # ε is multiplied by this after each episode
  learning_rate: 0.2    # under original and normalised rewards
  threshold_learning_rate: 0.05  # under threshold rewards
  threshold: {ratio: 0.9, beta: 0.05, rho0: 0, z_p: 1, z_n: 1}  # see docs/threshold.md
  margin: 0.03          # returns within this share of the gold are the same

convergence:
  runs: 50
  episodes: 40000       # in a run
  arms: [0, 0.25, 0.5, 0.75, 1]  # what each arm pays, for sure
  below: 2              # case 1 starts ρ this far below the best arm
  above: 1              # case 2 starts it this far above
  beta: 0.05            # ρ's step size
  learning_rate: 0.5    # Q-learning's
  decay: 0.995          # of ε, when ρ moves after every episode
  patience: 50          # the values have converged if, over this many episodes,
  tolerance: 0.01       # none has changed by more than this
  few: 20               # episodes between moves of ρ, when it does not wait for convergence
  margin: 0.05          # ρ this close to the optimum has reached it
  most: 0.9             # the share that counts as "a large proportion"

counterexamples:
  runs: 200
  episodes: 10000       # of Q-learning on each example
  learning_rate: 0.002  # small, so that values average many episodes
  epsilon: 0.5          # chance to explore, throughout
  beta: 0.05            # ρ's step size
  moves: 660            # of ρ, under the exact best response
  margin: 0.05          # ρ this close to the optimum has reached it
  right: 0.95           # share of runs that must prefer the better action
  size: 25              # of the random gridworlds on which the repair is tried
  grid_episodes: 2000   # in a run on them
  grid_margin: 0.03     # returns this close are the same
  window: 100           # the last episodes, which are scored
  ratio: 0.9            # the success ratio there

equivalence:
  bandit_runs: 2000     # at each point of a grid, for tuning and again for reporting
  grid_runs: 150        # the same, on gridworlds
  steps: 2000           # pulls or episodes in a run
  window: 100           # the last of them, which give the final reward
  toward: mean          # ρ moves toward the mean of all returns, or the latest
  ratio: 0.9            # the success ratio on gridworlds
  sizes: [5, 15, 25]    # of the gridworlds for Q-learning
  reinforce_sizes: [5, 10]  # and for the policy gradient
  # The grids that are searched, one for each learner.
  epsilon_greedy: {epsilon: [0.03, 0.1, 0.3, 1], decay: [0.9, 0.97, 0.99, 0.995, 0.998, 1]}
  softmax: {temperature: [0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.5]}
  ucb: {c: [0.125, 0.25, 0.5, 0.7, 1, 1.4, 2, 4]}
  q_learning: {learning_rate: [0.001, 0.01, 0.05, 0.2, 0.5, 1], decay: [0, 0.97, 0.99, 0.995, 0.998]}
  reinforce: {learning_rate: [0.03, 0.1, 0.3, 1, 3, 10]}
  margin: 0.03          # rewards, and shares of optimal actions, this close are the same

scale:
  runs: 1000            # bandits, for tuning and again for reporting
  steps: 2000           # pulls in a run, or episodes on the gridworld
  scales: [0.001, 0.01, 0.1, 1, 10, 100, 1000]  # the rewards are multiplied by these
  shifts: [-100, -10, -1, 0, 1, 10, 100]        # or have these added
  c: [0.125, 0.25, 0.35, 0.5, 0.7, 1, 1.4]      # UCB is tuned over these, at scale 1
  temperature: [0.015, 0.03, 0.06, 0.1, 0.15, 0.2, 0.3]  # and softmax over these
  size: 15              # of the gridworld whose learned values are compared across scales
  grid_runs: 20         # runs on it
  ratio: 0.9            # the success ratio there
  margin: 0.01          # regrets this close, in units of the scale, are the same
  values_margin: 0.01   # and so are learned values
  repair_runs: 10000    # bandits on which our rule is compared with the paper's
  repair_ratio: 0.6666  # our rule's regret must be at most this share of the paper's

transfer:
  runs: 100
  small: 5              # size of the grids to train on
  large: 25             # and to test on
  layouts: 30           # random layouts that each run meets, at each size
  episodes: 2000        # of training
  test_episodes: 100    # greedy, on the large grids
  more_episodes: 500    # of training on, on the large grids
  early_episodes: 50    # the first of those, which are also scored alone
  learning_rate: 0.05   # the same for every reward, so that only the reward differs
  epsilon: 0.1          # chance to explore when training on, and in its control from scratch
  ratio: 0.9            # the success ratio
  success: 0.9          # transfer works if this share of episodes finds the gold
  minimal: 0.25         # re-learning is minimal at this share of the cost from scratch
  margin: 0.03          # shares of episodes, and learned values, this close are the same

sensitivity:
  runs: 100
  episodes: 2000        # in a run
  window: 100           # the last episodes, which give the final return
  size: 15              # of the gridworld
  threshold: {ratio: 0.9, beta: 0.05, rho0: 0, z_p: 1, z_n: 1}  # what each sweep departs from
  sweeps:               # arguments of rs.Threshold, and the first Q-values
    z_p: [0.1, 0.3, 1, 3, 10]
    z_n: [0, 0.1, 0.3, 1, 3, 10]
    rho0: [-2, -1, 0, 1, 2]
    beta: [0, 0.001, 0.01, 0.05, 0.3, 1]
    beta_decay: [0, 0.01, 0.1, 1, 10]
    every: [1, 3, 10, 30, 100]
    ratio: [0.5, 0.8, 0.9, 1, 1.1]
    ratio_decay: [0, 0.001, 0.01, 0.1, 1]
    initial: [-1, -0.1, 0, 0.1, 1]
  margin: 0.03          # returns this close are the same

# ---- UCAgg, UCCRL and the lecture's open questions ----------------------------------------------

ucagg:
  runs: 100             # 73 or more can show that 95% of runs do something
  horizon: 1e12
  blocks: 3             # the MDP has this many blocks
  size: 8               # of this many states that behave alike
  delta: 0.05           # the confidence parameter
  shrink: 1             # multiplies the confidence radii; below 1, the guarantee is void
  failure_runs: 20      # on each MDP where the literal rule is tried
  linear: 0.9           # regret with this exponent or more is linear

ucagg_scaling:
  instances: 12         # random MDPs at each point, each run once
  delta: 0.05
  times: [1e7, 1e8, 1e9, 1e10, 1e11]  # the exponents in T are fitted on these
  gaps: [0.0001, 0.0002, 0.0004, 0.0008, 0.0016, 0.0032, 0.0064, 0.0128, 0.0256, 0.0512, 0.1024]  # the worst case is over these
  horizon: 1e10         # of the sweeps below
  gap: 0.05             # what every wrong action loses in the next two sweeps
  blocks: 3             # unless they are swept
  size: 4               # states in a block, unless they are swept
  sizes: [1, 2, 4, 8, 16]
  states: 24            # while the blocks are swept
  block_counts: [2, 3, 6, 12, 24]
  looseness: [0, 0.05, 0.1, 0.2, 0.5, 1]  # share of each state's behaviour that is its own
  time_margin: 0.05     # on exponents in T
  size_margin: 0.25     # on exponents in the numbers of states and blocks
  ratio_margin: 0.1     # regrets within this share of each other are the same

uccrl:
  alphas: [0.5, 0.75, 1]  # the notebook runs once for each
  runs: 4               # at each n and f
  first: 1e6            # the exponents are fitted from this T, before which UCCRL hardly learns,
  last_at_0: 1e8        # up to a T that grows geometrically with α, from this at α = 0
  last_at_1: 1e12       # to this at α = 1
  bins: [2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128]
  frequencies: [2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192]  # of the waves; reach past the bins
  rough: 0.6            # below this α the best n grows faster, so the grid also gets
  rough_bins: [192]     # these bins
  rough_frequencies: [256]  # and these frequencies
  single: 4             # the frequency of the wave that is studied alone
  literal_bins: 220     # the literal n = T^(1/(2+2α)) is run up to this many bins
  delta: 0.05
  theorem_runs: 100     # in which the confidence sets are checked,
  theorem_bins: 8       # with this many bins
  n_margin: 0.05        # on the exponent of the best n
  regret_margin: 0.03   # on the exponent of the regret
  cost: 1.5             # a rule for n is poor if it costs this many times the best n's regret

uccrl_plane:
  runs: 4
  horizon: 1e12
  frequency: 4          # of the wave, along each axis
  alpha: 1
  bins: [2, 3, 4, 8]    # along each axis
  delta: 0.05
  learned: 0.1          # a learner has learned at this share of the regret of acting at random

open_finite:
  instances: 40         # random MDPs of each family, each run once
  horizon: 1e6
  delta: 0.05
  blocks: [[3, 8], [4, 16], [4, 32]]  # exact block MDPs: the number of blocks, and their size
  odd_blocks: [4, 16]   # the same, for the two families below
  gap: 0.02             # "small gaps": what every wrong action loses
  near: 0.05            # "near": one state of each block secretly prefers another action by this
  river: 6              # states of RiverSwim
  random: 10            # states of the MDPs with no structure
  long_horizon: 1e9     # of the runs on "near" that test the guard
  over_ucrl2: 0.25      # Pooled's regret must be at most this share of UCRL2's,
  over_projected: 0.8   # this share of Projected's on exact blocks,
  small_gaps: 0.3333    # and this share of Projected's with small gaps
  sublinear: 0.5        # its exponent on "near" must be at most this

open_smooth:
  runs: 6               # on each problem,
  rough_runs: 3         # except the waves with α < 1, whose fine grids cost more
  times: [1e6, 1e7, 1e8]
  delta: 0.05
  alphas: [0.5]         # of the waves that are reported beside α = 1
  frequencies: [2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192]
  uccrl_bins: [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 24, 32, 48]  # UCCRL gets the best in hindsight
  fixed_bins: [8, 16, 32, 64, 128]  # and the fixed grids the best of these
  max_bins: 256         # of Multiscale
  on_waves: 0.3333      # Multiscale's regret must be at most this share of UCCRL's on the waves,
  elsewhere: 0.5        # and this share on peak and harvest
  exponent: 0.70        # its exponent on the waves with α = 1 must be at most this
  ratio_margin: 0.1     # regrets within this share of each other are the same

# ---- Your own MDP (--config mdp=FILE) -----------------------------------------------------------

own:
  runs: 8          # runs of each learner
  horizon: null    # steps of each run; null picks one that suits the MDP
  start: null      # the state to start in; null takes the file's own (docs/problems.md)
  minutes: 4       # CPU minutes that the picked horizons aim at, for all learners together
  delta: 0.05      # the learners' confidence parameter
  tolerance: 0.02  # states behave alike within this share of the reward range, and of probability

# ---- Presets: what each one changes -------------------------------------------------------------

presets:
  smoke:
    # threshold rewards
    testbed: {runs: 20, steps: 100, window: 20}
    gridworld: {runs: 4, episodes: 200, window: 20, size: 5}
    convergence: {runs: 3, episodes: 1000}
    counterexamples: {runs: 4, episodes: 300, moves: 44, size: 5, grid_episodes: 200}
    equivalence: {bandit_runs: 8, grid_runs: 2, steps: 50, window: 10, sizes: [4], reinforce_sizes: [4]}
    scale: {runs: 8, steps: 50, scales: [0.001, 1, 1000], shifts: [0, 10], size: 4, grid_runs: 2, repair_runs: 8}
    transfer: {runs: 3, large: 8, layouts: 5, episodes: 200, test_episodes: 20, more_episodes: 50}
    sensitivity: {runs: 3, episodes: 100, window: 20, size: 4}

    # regret
    ucagg: {runs: 3, horizon: 1e7, size: 2, failure_runs: 2}
    ucagg_scaling: {instances: 2, times: [1e5, 1e6], gaps: [0.01, 0.1], horizon: 1e6, sizes: [1, 2], states: 6, block_counts: [2, 3], looseness: [0, 0.5]}
    uccrl: {runs: 2, last_at_0: 1e7, last_at_1: 1e8, bins: [2, 4, 8, 16], frequencies: [2, 4, 8, 16], rough: 0, literal_bins: 100, theorem_runs: 2}
    uccrl_plane: {runs: 2, horizon: 1e9, bins: [2, 4]}
    open_finite: {instances: 2, horizon: 1e4, blocks: [[2, 3]], odd_blocks: [2, 3], long_horizon: 1e6}
    open_smooth: {runs: 2, rough_runs: 2, times: [1e4, 1e5], frequencies: [2, 4], uccrl_bins: [1, 4], fixed_bins: [4, 8], max_bins: 16}

    own: {runs: 2, horizon: 1e4}
  thorough:
    # threshold rewards
    testbed: {runs: 20000}
    gridworld: {runs: 2000}
    convergence: {runs: 200}
    counterexamples: {runs: 1000}
    equivalence: {bandit_runs: 20000, grid_runs: 1000, sizes: [5, 10, 15, 20, 25]}
    scale: {runs: 10000, grid_runs: 200, repair_runs: 50000}
    transfer: {runs: 1000}
    sensitivity: {runs: 1000}

    # regret
    ucagg: {runs: 1000, failure_runs: 200}
    ucagg_scaling: {instances: 200}
    uccrl: {runs: 40, literal_bins: 320, theorem_runs: 1000}
    uccrl_plane: {runs: 40}
    open_finite: {instances: 200}
    open_smooth: {runs: 40, rough_runs: 40, alphas: [0.5, 0.75]}

    own: {runs: 40, minutes: 20}
