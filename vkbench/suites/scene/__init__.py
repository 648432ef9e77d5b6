"""The `scene` suite: what each setting costs, and what it buys in image quality and steadiness."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from vkbench.errors import UnsupportedError
from vkbench.gpu import faults
from vkbench.gpu.device import Scope
from vkbench.gpu.meter import Replica
from vkbench.gpu.transfer import texture_allocation
from vkbench.reference.floor import Projection
from vkbench.results.schema import Metric, Value
from vkbench.suites.axes import DEGREES, Axis, format_names, number, one_of
from vkbench.suites.base import Bench, Metrics, Outcome, Params, Suite, Trial, Workload
from vkbench.suites.multisampling.axes import RESOLUTION, RESOLVE, SAMPLES, Sweep, size_of, swept
from vkbench.suites.multisampling.checks import Sampling
from vkbench.suites.multisampling.faults import RESOLVE_TRIALS
from vkbench.suites.sampler_probes import judge_sampler
from vkbench.suites.sampling import LARGEST_SIDE, shared_envelope, within_reach
from vkbench.suites.scene.checks import judge_edges_and_floor, judge_interiors
from vkbench.suites.scene.quality import CAMERAS, error_map, mean_taps, sampler_maps, score_frames, truths
from vkbench.suites.scene.renderer import SceneRenderer, Settings
from vkbench.texture.image import Texture
from vkbench.texture.sampler_state import FILTERS

QUICK_FORMATS = ("R8G8B8A8_SRGB", "BC1_RGB_SRGB", "BC7_SRGB", "ETC2_R8G8B8_SRGB", "ASTC_6x6_SRGB")
FORMATS = (*QUICK_FORMATS[:4], "ASTC_4x4_SRGB", "ASTC_6x6_SRGB", "ASTC_8x8_SRGB")

SWEEPS = (
    Sweep(("format",)),
    Sweep(("filter",)),
    Sweep(("anisotropy",)),
    Sweep(("bias",)),
    Sweep(("samples", "resolve")),
    Sweep((), {"anisotropy": (16,), "samples": (4,)}),
)


def within_limit(texture: Texture) -> tuple[Texture, int]:
    """The texture from its first level that the reference can hold, and that level's number."""
    if max(texture.level_size(len(texture.levels) - 1)) > LARGEST_SIDE:
        raise UnsupportedError(f"the scene needs a mip level of at most {LARGEST_SIDE} texels a side")
    kept = within_reach(texture)
    return kept, len(texture.levels) - len(kept.levels)


def _can_be_checked(params: Params) -> bool:
    """The degree that a device applies shows in the level that it reads."""
    return params["anisotropy"] == 1 or Settings.of(params).state.mipmapped


class SceneWorkload(Workload):
    def __init__(self, bench: Bench, scope: Scope, params: Params) -> None:
        self._bench, self._source = bench, bench.textures.source(params)
        whole = bench.textures.encoded(params)
        texture, self._top_level = within_limit(whole)
        self._view = Projection(CAMERAS[0], size_of(bench, params))
        renderer = SceneRenderer(scope, texture, self._source.role, Settings.of(params), self._view.size)
        self._renderer = renderer
        self._texture_bytes = renderer.image.allocated_bytes
        if self._top_level:
            size = whole.width, whole.height
            self._texture_bytes = texture_allocation(bench.gpu, whole.format, *size, len(whole.levels))
        self._draw = renderer.draw(scope, CAMERAS[0])
        self.passes, self.outputs = renderer.frame.timed_passes(self._draw), [renderer.frame.resolved]

    def replica(self, scope: Scope) -> Replica:
        frame = self._renderer.another_frame(scope)
        return Replica(frame.timed_passes(self._draw), [frame.resolved])

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        renderer, view, gpu = self._renderer, self._view, self._bench.gpu
        texture, settings, (width, height) = renderer.texture, renderer.settings, view.size
        frame = outputs[0].reshape(height, width, 4)

        # The probes come first, since they settle whether the frame is held to the anisotropy that was asked.
        judge = judge_sampler(gpu, texture.format, "fragment", settings.state, renderer.sampler)
        probes = judge.checks()
        sampling = Sampling.of(gpu.info, settings.samples, view.size)
        checks = [
            judge_interiors(view, frame),
            judge_edges_and_floor(
                view, frame, shared_envelope(texture), judge.expectation, renderer.shading, sampling, settings.resolve
            ),
            *probes,
        ]

        frames = [frame, *map(renderer.render, CAMERAS[1:])]
        texture_bytes, attachment_bytes = self._texture_bytes, renderer.frame.committed_bytes()
        metrics: Metrics = {
            **score_frames(frames, self._source, self._top_level),
            "texture_bytes": texture_bytes,
            "attachment_bytes": attachment_bytes,
            "memory_bytes": texture_bytes + attachment_bytes,
            "mean_taps": mean_taps(view, texture, settings.state),
        }
        sizes = {"width": width, "height": height, "texture_width": texture.width, "texture_height": texture.height}
        outcome = Outcome(checks, metrics, sizes)
        if self._bench.save_images:
            error = error_map(frame, truths(self._source, self._top_level, view.size)[0])
            outcome.images = {"frame": frame, "error": error, **sampler_maps(view, texture, settings.state)}
        return outcome


class Scene(Suite):
    name = "scene"
    description = "A textured floor with thin posts and wires, scored against a ground truth"
    workload_version = 2
    unit_of_work = "one frame"
    textured = True
    axes = (
        Axis("format", "The floor texture's format", format_names, FORMATS, QUICK_FORMATS),
        Axis("filter", "The floor's filter", one_of(*FILTERS), FILTERS[::-1], ("trilinear", "bilinear")),
        Axis("anisotropy", "maxAnisotropy; 1 turns it off", one_of(*DEGREES), DEGREES, (1, 16)),
        Axis("bias", "The sampler's LOD bias", number(-16, 16), (0, -1, -2, 1), (0,)),
        SAMPLES,
        RESOLVE,
        RESOLUTION,
    )
    metrics = (
        Metric("psnr_db", "dB", "higher", "The frame against the ground truth", "quality"),
        Metric("psnr_interior_db", "dB", "higher", "The same for pixels that no edge crosses", "quality"),
        Metric("psnr_edge_db", "dB", "higher", "The same for pixels that an edge crosses", "quality"),
        Metric("flip", "", "lower", "The mean FLIP error, from 0 to 1; needs the flip extra", "quality"),
        Metric("shimmer", "levels", "lower", "How much the error changes as the camera moves, of 255", "quality"),
        Metric("shimmer_interior", "levels", "lower", "The same without the edges", "quality", headline=False),
        Metric("memory_bytes", "bytes", "lower", "The texture and the attachments", "memory"),
        Metric("texture_bytes", "bytes", "lower", "Allocated for the texture and its mips", "memory", headline=False),
        Metric("attachment_bytes", "bytes", "lower", "Committed for colour, depth and the frame", "memory", False),
        Metric("mean_taps", "", "lower", "Taps a pixel of the floor, by the specification's formula", "other"),
    )
    trials = (
        *RESOLVE_TRIALS,
        *(
            Trial(fault, {})
            for fault in (
                faults.lod_bias(1),
                faults.WRONG_MIP,
                faults.MIPS_IGNORED,
                faults.FILTER_IGNORED,
                faults.MIP_MODE_IGNORED,
                faults.ADDRESS_IGNORED,
                faults.CHANNELS_SWAPPED,
                faults.SRGB_AS_LINEAR,
            )
        ),
        Trial(faults.BIAS_IGNORED, {"bias": -0.5}),
        Trial(faults.ANISOTROPY_OFF, {"anisotropy": 16}),
        Trial(faults.anisotropy_capped(12), {"anisotropy": 16}),
        Trial(faults.ANISOTROPY_FAKED, {"anisotropy": 4}),
    )

    def cases(self, values: Mapping[str, Sequence[Value]], given: frozenset[str]) -> Iterable[Params]:
        asked_for = given >= {"filter", "anisotropy"}
        return (params for params in swept(SWEEPS, values, given) if asked_for or _can_be_checked(params))

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> Workload:
        if not _can_be_checked(params):
            raise UnsupportedError(f"anisotropy cannot be checked with filter={params['filter']}, which reads no mips")
        return SceneWorkload(bench, scope, params)


SUITE = Scene()
