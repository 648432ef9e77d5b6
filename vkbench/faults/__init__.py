"""Faults that `selftest` plants between vkbench and the driver, to prove that the checks catch them."""
