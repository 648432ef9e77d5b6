"""Calibration, warm-up, the stopping rule and statistics, on plain numbers."""
