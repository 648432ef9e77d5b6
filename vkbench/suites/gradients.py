"""The `gradients` suite: the cost and the artefact of each way to sample across a seam or a branch."""

import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from itertools import product

import numpy as np

from vkbench.gpu import faults
from vkbench.gpu.api import Handle
from vkbench.gpu.commands import Commands, Rectangle, run_once
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.meter import POISON_COLOR, Pass, Replica, draw_untimed
from vkbench.gpu.pipelines import Bound, Target, graphics_pipeline
from vkbench.gpu.resources import Buffer, Image, View, sampler
from vkbench.gpu.transfer import upload_buffer, upload_texture
from vkbench.reference import gradients as reference
from vkbench.reference.gradients import QUAD_ORIGINS, STATE, TECHNIQUES, VIEWS, Lookups, Surface, level_read, material
from vkbench.reference.precision import Precision
from vkbench.results.schema import Metric, Value
from vkbench.suites.axes import Axis, frame_size, one_of, resolution
from vkbench.suites.base import Bench, Metrics, Outcome, Params, Suite, Trial, Workload
from vkbench.suites.checks import Check, within
from vkbench.suites.sampler_probes import judge_sampler
from vkbench.suites.splitting import frame_areas
from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.psnr import psnr
from vkbench.texture.strips import STRIP_TEXELS, map_strips

FRAME_FORMAT = FORMATS["R16G16B16A16_SFLOAT"]
# A value up to 1 may become either of the two nearest half floats.
HALF_FLOAT_STEP = 2.0**-11
# Checked exactly: this many pixels of the seams, and as many of the whole frame.
PIXELS_CHECKED = 8192
# No legal approximation of the footprint moves the LOD by more, so beyond it the gradients are to blame.
WRONG_MIP_LEVELS = 1.0
# The picture of the gradients runs from black at one texel a pixel to full at this many.
LONGEST_GRADIENT_SHOWN = 512

Bounds = Callable[[Lookups], tuple[np.ndarray, np.ndarray]]


class Shader:
    """gradients.frag, ready to cover a frame."""

    def __init__(
        self,
        scope: Scope,
        surface: Surface,
        texture: tuple[View, Handle],
        technique: str,
        fine: bool,
        show_gradients: bool = False,
        areas: Sequence[Rectangle] = (),
    ) -> None:
        format: Format = FORMATS["R32G32B32A32_SFLOAT"] if show_gradients else FRAME_FORMAT
        self.frame = Image(scope, format, *surface.size, ("color", "transfer_src", "transfer_dst"))
        self._target = Target(scope, self.frame, load="DONT_CARE")
        constants = (list(TECHNIQUES).index(technique), fine, show_gradients)
        pipeline = graphics_pipeline(
            scope.gpu, self._target, "fullscreen.vert", "gradients.frag", ("texture",), constants
        )
        self._bound = Bound(scope, pipeline, [texture])
        columns = np.pad(surface.matrix.T, ((0, 0), (0, 1)))
        disc = (*reference.DISC_TINT, reference.DISC_RADIUS, reference.DISC_SCALE)
        self._push = struct.pack("=18f", *columns.flat, *disc)
        self.areas = areas or frame_areas(scope.gpu, surface.size, lambda commands, area: self._record(area, commands))
        self.passes = [Pass("shade", partial(self._record, area)) for area in self.areas]

    def _record(self, area: Rectangle, commands: Commands, _repeat: int = 0) -> None:
        with commands.render(self._target, [self._bound], area=area):
            commands.bind(self._bound, self._push)
            commands.draw(3)

    def render(self, gpu: Gpu) -> np.ndarray:
        """An untimed frame."""
        with run_once(gpu) as commands:
            commands.clear(self.frame, POISON_COLOR)
        return self.pixels(draw_untimed(self.passes, self.frame))

    def pixels(self, data: np.ndarray) -> np.ndarray:
        values = data.view(np.float16 if self.frame.format == FRAME_FORMAT else np.float32)
        return values.astype(np.float32, copy=False).reshape(self.frame.height, self.frame.width, 4)


class Judge:
    """Holds a frame of one technique against the reference."""

    def __init__(self, surface: Surface, technique: str, fine: bool, precision: Precision) -> None:
        self._surface, self._technique, self._fine, self._precision = surface, TECHNIQUES[technique], fine, precision

    def colors(self, frame: np.ndarray) -> Check:
        def bounds(lookups: Lookups) -> tuple[np.ndarray, np.ndarray]:
            low, high = reference.color_bounds(lookups, self._technique, self._precision)
            return low - HALF_FLOAT_STEP, high + HALF_FLOAT_STEP

        return self._check("frame", frame, bounds)

    def derivatives(self, gradients: np.ndarray) -> Check:
        def bounds(lookups: Lookups) -> tuple[np.ndarray, np.ndarray]:
            return lookups.least_gradients.reshape(-1, 4), lookups.most_gradients.reshape(-1, 4)

        return self._check("derivatives", gradients, bounds)

    @cached_property
    def _spots(self) -> np.ndarray:
        random, seams = np.random.default_rng(0), self._surface.seams
        on_seams = random.permutation(np.flatnonzero(seams))[:PIXELS_CHECKED]
        return np.unique(np.concatenate([on_seams, random.integers(seams.size, size=PIXELS_CHECKED)]))

    def _allowed(self, pixels: np.ndarray, origin: tuple[int, int], bounds: Bounds) -> tuple[np.ndarray, ...]:
        y, x = np.divmod(pixels, self._surface.size[0])
        lookups = self._surface.lookups(self._technique, self._fine, x, y, origin)
        return *bounds(lookups), lookups.defined

    def _check(self, name: str, frame: np.ndarray, bounds: Bounds) -> Check:
        spots = frame.reshape(-1, 4)[self._spots]
        for origin in QUAD_ORIGINS:
            allowed = self._allowed(self._spots, origin, bounds)
            check = within(name, spots[None], *(part[None] for part in allowed))
            if not check.failure:
                return check

        # A failure is worth the whole frame, for its worst pixel and its pictures.
        low, high, defined = np.empty_like(frame), np.empty_like(frame), np.empty(frame.shape[:2], bool)
        for start in range(0, defined.size, STRIP_TEXELS):
            pixels = np.arange(start, min(start + STRIP_TEXELS, defined.size))
            place = np.unravel_index(pixels, defined.shape)
            low[place], high[place], defined[place] = self._allowed(pixels, QUAD_ORIGINS[0], bounds)
        return within(name, frame, low, high, defined)


def every_pixel_drawn(frame: np.ndarray) -> Check:
    """The photograph holds nothing like the poison, which is magenta with no alpha."""
    missed = frame[..., 0] == POISON_COLOR[0]
    missed[missed] = (frame[missed] == POISON_COLOR).all(axis=-1)
    if not missed.any():
        return Check("every pixel")
    row, column = np.argwhere(missed)[0]
    failure = f"{np.count_nonzero(missed)} of {missed.size} pixels were not drawn, the first at ({column}, {row})"
    return Check("every pixel", failure, pictures={"device": frame, "mask": missed})


def quality(frame: np.ndarray, surface: Surface) -> tuple[Metrics, np.ndarray]:
    """The artefact's metrics, and each pixel's LOD error. An undefined pixel that holds no number counts as black."""
    lod_error, squared = np.empty((2, *frame.shape[:2]), np.float32)
    ideal, seams, undecided = surface.ideal, surface.seams, surface.undecided

    def measure(rows: slice) -> None:
        error = np.fmin(np.fmax(frame[rows], 0), 1) - ideal[rows]
        error[undecided[rows]] = 0
        lod_error[rows] = np.abs(level_read(error))
        squared[rows] = (error[..., 0] ** 2 + error[..., 1] ** 2 + error[..., 2] ** 2) / 3

    map_strips(measure, *frame.shape[:2])
    metrics: Metrics = {
        "wrong_mip_percent": 100 * np.count_nonzero(lod_error > WRONG_MIP_LEVELS) / lod_error.size,
        "worst_lod_error": float(lod_error.max()),
    }
    for name, band in (("seam_psnr_db", seams), ("off_seam_psnr_db", ~seams), ("psnr_db", np.ones_like(seams))):
        if band.any():
            metrics[name] = psnr(squared[band].mean(dtype=np.float64))
    return metrics, lod_error


def gradient_picture(gradients: np.ndarray) -> np.ndarray:
    """The gradient by x beside that by y: red is the change of u and green of v, in texels, on a log scale."""
    texels = np.abs(np.nan_to_num(np.concatenate([gradients[..., :2], gradients[..., 2:]], axis=1))) * material().size
    shade = np.minimum(np.log2(1 + texels) / np.log2(LONGEST_GRADIENT_SHOWN), 1)
    return np.pad((255 * shade).astype(np.uint8), ((0, 0), (0, 0), (0, 1)))


@lru_cache(maxsize=4)
def surface_for(view: str, size: tuple[int, int], two_materials: bool) -> Surface:
    return Surface(reference.view_matrix(view, size), size, two_materials)


class GradientsWorkload(Workload):
    def __init__(self, bench: Bench, scope: Scope, params: Params) -> None:
        self._bench, self._name, self._fine = bench, params["technique"], params["derivatives"] == "fine"
        self._technique = TECHNIQUES[self._name]
        self._surface = surface_for(params["view"], frame_size(params["resolution"]), self._technique.two_materials)
        self._texture = upload_texture(scope, material().texture).view(), sampler(scope, STATE)
        self._new_shader = partial(
            Shader, surface=self._surface, texture=self._texture, technique=self._name, fine=self._fine
        )
        self._shader = self._new_shader(scope)
        self._seam_bits = None
        if self._technique.diverges:
            bits = np.packbits(self._surface.seams, bitorder="little")
            self._seam_bits = upload_buffer(scope, np.pad(bits, (0, -len(bits) % 4)))
        self.passes, self.outputs = self._work_of(scope, self._shader)

    def replica(self, scope: Scope) -> Replica:
        return self._work_of(scope, self._new_shader(scope, areas=self._shader.areas))

    def _work_of(self, scope: Scope, shader: Shader) -> Replica:
        blanking = [self._blank_seams(scope, shader.frame, self._seam_bits)] if self._seam_bits else []
        return Replica([*shader.passes, *blanking], [shader.frame])

    def _blank_seams(self, scope: Scope, frame: Image, seam_bits: Buffer) -> Pass:
        """Undefined pixels may differ from one repeat to the next, so they are wiped before the digest."""
        target = Target(scope, frame, load="LOAD")
        pipeline = graphics_pipeline(scope.gpu, target, "fullscreen.vert", "gradients_blank.frag", ("buffer",))
        bound = Bound(scope, pipeline, [seam_bits])

        def record(commands: Commands, _repeat: int) -> None:
            with commands.render(target):
                commands.bind(bound, struct.pack("=I", self._surface.size[0]))
                commands.draw(3)

        return Pass("wipe undefined pixels", record, counted=False)

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        gpu, frame = self._bench.gpu, self._shader.pixels(outputs[0])
        sampler_judge = judge_sampler(gpu, material().texture.format, "fragment", STATE, self._texture[1])
        probes = sampler_judge.checks()
        judge = Judge(self._surface, self._name, self._fine, sampler_judge.expectation.precision)
        checks = [every_pixel_drawn(frame), judge.colors(frame), *probes]
        if self._technique.diverges:
            frame = self._shader.render(gpu)
        metrics, lod_error = quality(frame, self._surface)
        outcome = Outcome(checks, metrics, {"pixels": lod_error.size, "seam_pixels": int(self._surface.seams.sum())})
        if self._bench.save_images:
            outcome.images = {"frame": frame, "lod error": np.minimum(64 * lod_error, 255).astype(np.uint8)}

        kind = self._technique.gradients
        if kind == "explicit" or (kind == "implicit" and self._bench.save_images):
            with Scope(gpu) as scope:
                gradients = self._new_shader(scope, show_gradients=True).render(gpu)
            if kind == "explicit":
                checks.append(judge.derivatives(gradients))
            if self._bench.save_images:
                outcome.images["gradients"] = gradient_picture(gradients)
        return outcome


class Gradients(Suite):
    name = "gradients"
    description = "Texture gradients at the seams of a repeating mapping and in a two-material branch"
    workload_version = 2
    unit_of_work = "one frame"
    axes = (
        Axis("technique", "How the shader gets its gradients", one_of(*TECHNIQUES), tuple(TECHNIQUES)),
        Axis("derivatives", "The kind behind explicit gradients", one_of("fine", "coarse"), ("fine", "coarse")),
        Axis("view", "How the plane faces the camera", one_of(*VIEWS), tuple(VIEWS), quick=("oblique",)),
        Axis("resolution", "The frame's size", resolution, ("960x540",), quick=("320x180",)),
    )
    metrics = (
        Metric("wrong_mip_percent", "%", "lower", "Pixels more than one level from the ideal LOD", "quality"),
        Metric("worst_lod_error", "levels", "lower", "The largest distance from the ideal LOD", "quality"),
        Metric("seam_psnr_db", "dB", "higher", "Next to a seam, against filtering with true gradients", "quality"),
        Metric("off_seam_psnr_db", "dB", "higher", "The same, away from the seams", "quality"),
        Metric("psnr_db", "dB", "higher", "The same, over the whole frame", "quality", headline=False),
    )
    trials = (
        *(
            Trial(fault, {"technique": "wrap-implicit"})
            for fault in (faults.WRONG_MIP, faults.lod_bias(1), faults.FILTER_IGNORED, faults.CHANNELS_SWAPPED)
        ),
        Trial(faults.lod_bias(-0.5), {"technique": "wrapped-gradients", "derivatives": "coarse"}),
        Trial(faults.MIPS_IGNORED, {"technique": "continuous-gradients", "derivatives": "fine"}),
        Trial(faults.MIP_MODE_IGNORED, {"technique": "branch-hoisted", "derivatives": "fine"}),
        Trial(faults.ADDRESS_IGNORED, {"technique": "repeat-sampler"}),
        Trial(faults.SRGB_AS_LINEAR, {"technique": "fixed-mip"}),
        Trial(faults.HALF_THE_WORK, {"technique": "branch-implicit"}),
        Trial(faults.SUBMISSIONS_SKIPPED, {"technique": "select-implicit"}),
    )

    def cases(self, values: Mapping[str, Sequence[Value]], given: frozenset[str]) -> Iterator[Params]:
        """Only explicit gradients leave the shader a choice of derivatives."""
        for size, view, technique in product(values["resolution"], values["view"], values["technique"]):
            kind = TECHNIQUES[str(technique)].gradients
            for derivatives in values["derivatives"] if kind == "explicit" else [kind]:
                yield {"technique": technique, "derivatives": derivatives, "view": view, "resolution": size}

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> Workload:
        return GradientsWorkload(bench, scope, params)


SUITE = Gradients()
