"""What the benchmarks share: data sets, simulations, scores, peers and timing."""
