"""Chooses a format and a size for each texture of a set, within a budget. It needs no device."""
