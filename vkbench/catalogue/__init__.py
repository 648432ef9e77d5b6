"""GPUs that need no hardware: Mesa's drivers from Debian, each over a shim that stands in for its kernel driver.

scripts/with-driver imports this package before anything is installed, so it keeps to the standard library.
"""
