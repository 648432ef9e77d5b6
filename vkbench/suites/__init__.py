"""One module a suite: its axes, its workload and its check."""
