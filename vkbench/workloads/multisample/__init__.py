"""A multisampled frame, with its axes, its checks and its faults."""
