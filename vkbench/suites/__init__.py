"""One package per suite, with its axes, workload and checks, and the modules that the suites share."""
