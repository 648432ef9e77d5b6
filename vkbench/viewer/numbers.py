"""Numbers for the screen. Each kind keeps one unit, so that the two sides compare at a glance."""

import numpy as np


def rounded(value: float) -> str:
    return np.format_float_positional(float(value), precision=3, fractional=False, trim="-")


def milliseconds(nanoseconds: float) -> str:
    return f"{rounded(nanoseconds / 1e6)} ms"


def mebibytes(count: int) -> str:
    return f"{rounded(count / 2**20)} MiB"
