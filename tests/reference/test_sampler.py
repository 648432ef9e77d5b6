import numpy as np
import pytest

from tests.reference.model_sampler import Model, at_lod
from vkbench.reference.precision import LOG2_ERROR, WEIGHT_ROUNDING, Precision, explicit_lod_range, gradient_lod_range
from vkbench.reference.sampler import footprints, pyramid, sample
from vkbench.reference.sampler_range import legal_range, texel_ranges
from vkbench.texture.decode import decode
from vkbench.texture.encode import encode_levels
from vkbench.texture.formats import FORMATS
from vkbench.texture.sampler_state import ADDRESSES, FILTERS, SamplerState
from vkbench.texture.texture import level_size
from vkbench.workloads.sampling.kernel import Mode, Walk, footprint

SIZE = (37, 22)
EXACT = Precision(20, 20)


@pytest.fixture(scope="module")
def texture():
    random = np.random.default_rng(0)
    levels = [random.random((*level_size(*SIZE, level)[::-1], 4), np.float32) for level in range(6)]
    return encode_levels(FORMATS["R32G32B32A32_SFLOAT"], levels)


def decoded(texture, address="repeat"):
    return pyramid([decode(texture, level) for level in range(len(texture.levels))], address)


@pytest.mark.parametrize("filter", FILTERS)
def test_texel_centres_give_the_stored_values(texture, filter):
    centres = (np.indices(SIZE[::-1])[::-1].transpose(1, 2, 0) + 0.5) / SIZE
    state = SamplerState(filter)
    assert sample(decoded(texture), state, centres, at_lod(0, state)) == pytest.approx(decode(texture), abs=1e-5)


@pytest.mark.parametrize(("anisotropy", "level", "texel_reads"), [(1, 5, 8), (8, 2, 64), (16, 1, 128)])
def test_a_32_by_2_footprint(anisotropy, level, texel_reads):
    found = footprints(np.diag([32, 2]) / 1024, (1024, 1024), SamplerState(anisotropy=anisotropy))
    assert (found.lod, 8 * found.taps) == (level, texel_reads)


@pytest.mark.parametrize(("angle", "least", "most"), [(0, 0, 0.5), (45, -0.5, 1)])
def test_the_legal_lod_band(angle, least, most):
    low, high = gradient_lod_range(np.array(footprint(8, 8, angle, (64, 64))), (64, 64), SamplerState(), EXACT)
    assert (low + LOG2_ERROR - 3, high - LOG2_ERROR - 3) == pytest.approx((least, most), abs=1e-5)


@pytest.mark.parametrize("address", ADDRESSES)
@pytest.mark.parametrize(
    ("filter", "anisotropy"), [*((name, 1) for name in FILTERS), ("trilinear", 4), ("trilinear", 16)]
)
def test_the_sampler_equals_a_plain_model_and_lies_within_the_bounds(texture, filter, anisotropy, address):
    state = SamplerState(filter, address, 0.25, anisotropy)
    walk = Walk((-1.3131, -1.2177), *footprint(9.7, 1.3, 33, SIZE))
    uv = walk.coordinates(np.arange(16), np.arange(40))[:, :, 0]
    values = sample(decoded(texture, address), state, uv, footprints(walk.gradients, SIZE, state))
    assert values == pytest.approx(Model().sample(texture, state, Mode.IMPLICIT, walk, uv), abs=2e-4)
    low, high = legal_range(
        texel_ranges(texture), state, EXACT, uv, gradient_lod_range(walk.gradients, SIZE, state, EXACT), walk.gradients
    )
    assert ((low <= values) & (values <= high)).all()


@pytest.mark.parametrize("address", ADDRESSES)
@pytest.mark.parametrize("filter", ["nearest-mip", "trilinear"])
def test_a_lookup_does_not_depend_on_the_levels_that_its_neighbours_read(texture, filter, address):
    state, image, random = SamplerState(filter, address), decoded(texture, address), np.random.default_rng(3)
    lods = np.repeat([0, 0.5, 0, 2, 2.25, 9, -1, 1.75, 4.5], [300, 1, 7, 2, 600, 3, 1, 1, 85])
    uv = random.uniform(-2, 2, (len(lods), 2))
    expected = np.empty((len(lods), 4))
    for lod in np.unique(lods):
        walk = Walk((0, 0), (0, 0), (0, 0), lod)
        expected[lods == lod] = Model().sample(texture, state, Mode.EXPLICIT_LOD, walk, uv[None, lods == lod])[0]
    assert sample(image, state, uv, at_lod(lods, state)) == pytest.approx(expected, abs=2e-4)


def test_bounds_at_an_explicit_lod_are_tight(texture):
    state, precision = SamplerState(), Precision(8, 8)
    uv = np.random.default_rng(1).uniform(-2, 2, (500, 2))
    low, high = legal_range(texel_ranges(texture), state, precision, uv, explicit_lod_range(0.4, state, precision))
    without_weights = texel_ranges(texture)._replace(weight_error=0.0)
    least, most = legal_range(without_weights, state, precision, uv, explicit_lod_range(0.4, state, precision))
    assert (most - least).max() < 0.03 and ((high - low) - (most - least)).max() <= 2 * 4 * WEIGHT_ROUNDING


def test_a_tiled_envelope_is_that_of_the_tiled_image(texture):
    state, uv = SamplerState("bilinear"), np.random.default_rng(2).uniform(-1, 2, (2000, 2))
    picture = np.tile(decode(texture), (5, 3, 1))[4:68, :100]
    whole, tiled = (
        texel_ranges(encode_levels(texture.format, [picture])),
        texel_ranges(texture).tiled(100, 64, 4),
    )
    lod_range = explicit_lod_range(0, state, EXACT)
    assert np.array_equal(
        legal_range(whole, state, EXACT, uv, lod_range), legal_range(tiled, state, EXACT, uv, lod_range)
    )
