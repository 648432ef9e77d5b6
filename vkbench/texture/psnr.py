"""Peak signal-to-noise ratio, as a number that JSON can hold."""

from math import log10

# A lossless result gets this PSNR. It is just above what rounding to 16 bits scores (107 dB).
PSNR_CEILING_DB = 120.0
# The score `quality` of a lossless result.
BEST_QUALITY = 100.0


def psnr(mse: float, peak: float = 1.0) -> float:
    """The ratio in decibels for a mean squared error, at most PSNR_CEILING_DB."""
    if mse <= 0:
        return PSNR_CEILING_DB
    return min(10 * log10(peak * peak / float(mse)), PSNR_CEILING_DB)
