# snakemake --profile profiles/slurm --config preset=thorough parts=16
executor: slurm
jobs: 100         # jobs queued at once
max-threads: 8    # cores for your own MDP, no more than a node has; other jobs take one
latency-wait: 60  # seconds for a shared file system to show a job's results

# If your cluster needs them:
# default-resources:
#   slurm_account: my-account
#   slurm_partition: my-partition
