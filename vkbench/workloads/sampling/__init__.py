"""Texture lookups: the timed kernel, its workload, and the probes that check a sampler."""
