"""Speed and memory of rlscale, beside its peers: python -m benchmarks."""
