"""Workloads and checks that several suites share."""
