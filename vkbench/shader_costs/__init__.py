"""Asks drivers' compilers what users' shaders cost, without running them."""
