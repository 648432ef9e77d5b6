"""Figures: one module a kind of chart, and a catalogue of which suite gets which."""
