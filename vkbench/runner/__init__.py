"""From a choice of suites to a results file: plan, prepare, time, read back, check, save."""
