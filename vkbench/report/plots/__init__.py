"""Figures: one module per kind of chart, and a catalogue of which suite gets which."""
