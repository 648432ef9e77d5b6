"""The script of a bug report. It is copied as source text, so it keeps to Python 3.8's standard library."""
