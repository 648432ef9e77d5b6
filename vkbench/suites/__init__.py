"""A module or package a suite, with its axes, workload and checks, and the parts that suites share."""
