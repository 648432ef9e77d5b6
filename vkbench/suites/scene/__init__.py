"""The `scene` suite: what each setting costs, and what it buys in image quality and steadiness."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType

from msgspec.structs import replace

from vkbench.errors import UnsupportedError
from vkbench.gpu.device import Scope
from vkbench.kit.axes import Axis, Sweep, format_names, formats_among, number, one_of
from vkbench.kit.suite import Bench, Params, Suite, Workload
from vkbench.results.presentation import Answer, CardFigure, Dots, Extremes, Pareto, PictureKey
from vkbench.results.schema import Metric, Value
from vkbench.suites.scene.trials import TRIALS
from vkbench.suites.scene.workload import SceneWorkload
from vkbench.texture.sampler_state import FILTERS
from vkbench.workloads.multisample.axes import RESOLUTION, RESOLVE, SAMPLES, with_resolves
from vkbench.workloads.multisample.frame import FRAME_NEEDS
from vkbench.workloads.multisample.sections import MULTISAMPLE_SECTIONS
from vkbench.workloads.multisample.traffic import TILED_TRAFFIC
from vkbench.workloads.sampling.axes import DEGREES
from vkbench.workloads.sampling.sections import SAMPLING_SECTIONS
from vkbench.workloads.scene.declarations import ERROR_MAP_KEY, SHIMMER
from vkbench.workloads.scene.floor_maps import FALSE_COLORS
from vkbench.workloads.scene.renderer import TARGETS, RenderSettings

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


def _can_be_checked(params: Params) -> bool:
    """Whether the anisotropy can be checked: the degree that a device applies shows in the mip level that it reads."""
    return params["anisotropy"] == 1 or RenderSettings.of(params).state.mipmapped


class SceneSuite(Suite):
    name = "scene"
    description = "A textured floor with thin posts and wires, scored against a ground truth"
    workload_version = 2
    unit_of_work = "one frame"
    textured = True
    axes = (
        Axis("format", "The floor texture's format", format_names, FORMATS, QUICK_FORMATS, label="{}"),
        Axis("filter", "The floor's filter", one_of(*FILTERS), FILTERS[::-1], ("trilinear", "bilinear"), label="{}"),
        Axis("anisotropy", "maxAnisotropy; 1 turns it off", one_of(*DEGREES), DEGREES, (1, 16), label="{}x aniso"),
        Axis("bias", "The sampler's LOD bias", number(-16, 16), (0, -1, -2, 1), (0,)),
        SAMPLES,
        RESOLVE,
        Axis(
            "target",
            "The frame's format",
            formats_among(TARGETS),
            TARGETS[:1],
            condition=True,
            label="{} target",
            implied=True,
        ),
        RESOLUTION,
    )
    metrics = (
        Metric("psnr_db", "dB", "higher", "The frame against the ground truth", "quality"),
        Metric("psnr_interior_db", "dB", "higher", "The same for pixels that no edge crosses", "quality"),
        Metric("psnr_edge_db", "dB", "higher", "The same for pixels that an edge crosses", "quality"),
        Metric("flip", "", "lower", "The mean FLIP error, from 0 to 1; needs the flip extra", "quality"),
        SHIMMER,
        Metric("shimmer_interior", "levels", "lower", "The same without the edges", "quality", headline=False),
        Metric("memory_bytes", "bytes", "lower", "The texture and the attachments", "memory"),
        Metric("texture_bytes", "bytes", "lower", "Allocated for the texture and its mips", "memory", headline=False),
        Metric("attachment_bytes", "bytes", "lower", "Committed for colour, depth and the frame", "memory", False),
        replace(TILED_TRAFFIC, headline=False, needs_legend=False),
        Metric(
            "mean_taps",
            "",
            "lower",
            "Anisotropic taps per pixel of the floor, by the specification's formula",
            needs_legend=True,
        ),
    )
    sweeps = SWEEPS
    needs = FRAME_NEEDS
    subject = "format"
    quality = "psnr_db"
    shimmer = "shimmer"
    memory = ("memory_bytes",)
    traffic = TILED_TRAFFIC.name
    advice_priority = 2
    figures = (
        Pareto("scene-quality-time", "scene: PSNR against time"),
        Pareto("scene-shimmer-time", "scene: shimmer against time", quality="shimmer"),
        Pareto("scene-quality-memory", "scene: PSNR against memory", "memory_bytes"),
        Dots(
            "scene-cases",
            "What each setting costs and buys",
            ("time", "psnr_interior_db", "psnr_edge_db", "shimmer", "memory_bytes"),
        ),
    )
    findings = (
        Answer(
            "anisotropy",
            (
                "In the scene, a frame at {last:anisotropy}x {last vs 1} one at 1x, for {last:psnr_db vs 1} PSNR.",
                "{if enough faster last}Use {enough:anisotropy}x, which has nearly all of that gain.",
            ),
            topic="Anisotropy",
            section="decision",
        ),
        Answer(
            "samples",
            (
                tuple(
                    f"In the scene, a frame at {{{count}:samples}}x {{{count} vs 1}} one without, "
                    f"for {{{count}:psnr_edge_db vs 1}} PSNR at edges and {{{count}:shimmer vs 1}} shimmer."
                    for count in (4, "last")
                ),
            ),
            topic="MSAA",
            section="decision",
        ),
        Answer(
            "bias",
            ("On the slanted floor, a LOD bias of -1 gives {-1:psnr_db vs 0} PSNR and {-1:shimmer vs 0} shimmer.",),
            topic="Filtering",
            rank=3,
        ),
        Extremes(topic="Scene", rank=3),
    )
    card = (
        CardFigure("The scene, one frame", "samples", 1),
        CardFigure("The scene with 16x anisotropy, time over none", "anisotropy", 16, over=1),
        CardFigure("The scene with 4x MSAA, time over none", "samples", 4, over=1),
    )
    specification = MappingProxyType(SAMPLING_SECTIONS | MULTISAMPLE_SECTIONS)
    picture_keys = MappingProxyType(
        {
            "level": PictureKey.of("The mip level that an ideal sampler reads", range(len(FALSE_COLORS)), FALSE_COLORS),
            "taps": PictureKey.of("The taps that an ideal sampler takes", DEGREES, FALSE_COLORS),
            "error": ERROR_MAP_KEY,
        }
    )
    trials = TRIALS

    def cases(self, values: Mapping[str, Sequence[Value]], given: frozenset[str]) -> Iterable[Params]:
        asked_for = given >= {"filter", "anisotropy"}
        return (
            params
            for params in with_resolves(super().cases(values, given), values)
            if asked_for or _can_be_checked(params)
        )

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> Workload:
        if not _can_be_checked(params):
            raise UnsupportedError(f"anisotropy cannot be checked with filter={params['filter']}, which reads no mips")
        return SceneWorkload(bench, scope, params)


SUITE = SceneSuite()
