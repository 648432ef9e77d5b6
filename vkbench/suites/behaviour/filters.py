"""Probes of the sampler's weights, LOD and anisotropy. They read half floats, so that rounding hides nothing."""

from math import log2

import numpy as np

from vkbench.gpu.device import Scope
from vkbench.kit.checks import Check
from vkbench.kit.criteria import Statistic
from vkbench.kit.suite import Outcome
from vkbench.reference import measures, probe_textures
from vkbench.reference.precision import MOST_FLATTENING
from vkbench.reference.probe_textures import RULER_SIDE
from vkbench.suites.behaviour.quads import QuadProbe
from vkbench.texture.encode import encode_levels
from vkbench.texture.formats import FORMATS
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.texture import Texture
from vkbench.workloads.sampling.expectation import MOST_ANISOTROPY
from vkbench.workloads.sampling.kernel import footprint

HALF_FLOATS = FORMATS["R16G16B16A16_SFLOAT"]
# The sweep has as many steps as a half float can tell apart between 0 and 1.
SWEEP_BITS = 10
SWEEP = np.arange(2**SWEEP_BITS).reshape(32, -1) / 2**SWEEP_BITS
CENTRE, NO_GRADIENTS = np.full(2, 0.5), np.zeros((2, 2))
CURVE_POINTS = 64
ANGLES = [float(degrees) for degrees in range(0, 91, 5)]
RATIOS = (2, 4, 8, 16)
# This LOD lies between two levels, so that neither a clamp nor a whole level hides an error.
ISOTROPIC_LOD = 2.25
FOOTPRINT_LENGTH = 48.0


def _black_then_white(levels: list[list[list[int]]]) -> Texture:
    return encode_levels(HALF_FLOATS, [np.array(level, np.float32)[..., None].repeat(4, axis=2) for level in levels])


def _weight_bits(pixels: np.ndarray, metric: str, limit: str, stated: int) -> Outcome:
    weights = pixels[..., 0]
    steps = len(np.unique(weights))
    # A flattened trilinear curve has its steps in only part of the sweep.
    blended = max(float(np.mean((weights > 0) & (weights < 1))), 1 - 2 * MOST_FLATTENING) if steps > 2 else 1
    bits = min(round(log2(steps / blended)), SWEEP_BITS)
    seen = f"{bits} or more" if bits == SWEEP_BITS else str(bits)
    failure = f"weights have {bits} bits, where {limit} is {stated}" if bits < min(stated, SWEEP_BITS) else None
    finding = f"{seen} bits; {limit} is {stated}"
    least_steps = 2 ** (min(stated, SWEEP_BITS) - 0.5) * blended
    statistic = Statistic("the number of different weights", measures.distinct_values, [weights], least_steps)
    check = Check("stated precision", failure, seen={"steps": steps}, criteria=lambda: [statistic])
    return Outcome([check], {"finding": finding, metric: bits})


class TexelWeights(QuadProbe):
    def __init__(self, scope: Scope) -> None:
        self._stated = scope.gpu.info.limit("subTexelPrecisionBits")
        origins = np.stack([0.25 + SWEEP / 2, np.full_like(SWEEP, 0.5)], axis=-1)
        super().__init__(scope, _black_then_white([[[0, 1]]]), SamplerState("bilinear"), origins, NO_GRADIENTS, 0.0)

    def measure(self, pixels: np.ndarray) -> Outcome:
        return _weight_bits(pixels, "texel_weight_bits", "subTexelPrecisionBits", self._stated)


class MipWeights(QuadProbe):
    def __init__(self, scope: Scope) -> None:
        self._stated = scope.gpu.info.limit("mipmapPrecisionBits")
        super().__init__(
            scope, _black_then_white([[[0, 0], [0, 0]], [[1]]]), SamplerState(), CENTRE, NO_GRADIENTS, SWEEP
        )

    def measure(self, pixels: np.ndarray) -> Outcome:
        return _weight_bits(pixels, "mip_weight_bits", "mipmapPrecisionBits", self._stated)


class _RulerProbe(QuadProbe):
    """A probe of rows of footprints, each a length, a breadth and an angle, over a texture that returns its LOD."""

    def __init__(self, scope: Scope, shapes: list[list[tuple[float, float, float]]], anisotropy: int = 1) -> None:
        self._ruler = probe_textures.ruler(HALF_FLOATS)
        gradients = np.array([[footprint(*shape, (RULER_SIDE, RULER_SIDE)) for shape in row] for row in shapes])
        super().__init__(scope, self._ruler.texture, SamplerState(anisotropy=anisotropy), CENTRE, gradients)

    def levels(self, pixels: np.ndarray) -> np.ndarray:
        return self._ruler.level_of(pixels[::2, ::2, 0])


class TrilinearCurve(_RulerProbe):
    def __init__(self, scope: Scope) -> None:
        self._fractions = np.arange(CURVE_POINTS + 1) / CURVE_POINTS
        super().__init__(scope, [[(length, length, 0) for length in 2 ** (1 + self._fractions)]])

    def measure(self, pixels: np.ndarray) -> Outcome:
        levels = self.levels(pixels)[0]
        # A weight under half a step of the coarsest legal precision, 4 bits, counts as none.
        share = float(np.mean(np.abs(levels - np.rint(levels)) > 1 / 32))
        worst = np.abs(levels - 1 - self._fractions).max()
        return Outcome(
            [],
            {
                "finding": f"blends two levels over {share:.0%} of the way; at most {worst:.2f} from linear",
                "blended_share": share,
            },
            series={"lod_fraction": self._fractions.tolist(), "blend_weight": (levels - 1).tolist()},
        )


class LodByAngle(_RulerProbe):
    def __init__(self, scope: Scope) -> None:
        super().__init__(scope, [[(2**ISOTROPIC_LOD, 2**ISOTROPIC_LOD, angle) for angle in ANGLES]])

    def measure(self, pixels: np.ndarray) -> Outcome:
        errors = self.levels(pixels)[0] - ISOTROPIC_LOD
        finding = f"{errors.min():+.2f} to {errors.max():+.2f} levels from the Euclidean LOD"
        return Outcome(
            [],
            {"finding": finding, "least_lod_error": errors.min(), "most_lod_error": errors.max()},
            series={"angle_deg": ANGLES, "lod_error": errors.tolist()},
        )


class AnisotropyByAngle(_RulerProbe):
    def __init__(self, scope: Scope) -> None:
        scope.gpu.require("samplerAnisotropy")
        self._degree = min(scope.gpu.info.limit("maxSamplerAnisotropy"), MOST_ANISOTROPY)
        shapes = [[(FOOTPRINT_LENGTH, FOOTPRINT_LENGTH / ratio, angle) for angle in ANGLES] for ratio in RATIOS]
        super().__init__(scope, shapes, self._degree)

    def measure(self, pixels: np.ndarray) -> Outcome:
        degrees = FOOTPRINT_LENGTH / 2 ** self.levels(pixels)
        least, most = degrees[-1].min(), degrees[-1].max()
        finding = f"{self._degree}x gives {least:.1f}x to {most:.1f}x on a {RATIOS[-1]}:1 footprint"
        curves = {
            f"effective_anisotropy_ratio_{ratio}": row.tolist() for ratio, row in zip(RATIOS, degrees, strict=True)
        }
        return Outcome(
            [],
            {"finding": finding, "least_anisotropy": least, "most_anisotropy": most},
            series={"angle_deg": ANGLES, **curves},
        )
