"""The `atlas` suite: finding a texel of a face's own sprite, by derivatives or by known sizes."""

import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from vkbench.errors import UnsupportedError
from vkbench.gpu import faults
from vkbench.gpu.commands import Commands, Rectangle
from vkbench.gpu.device import Scope
from vkbench.gpu.meter import Pass, Replica, draw_untimed
from vkbench.gpu.pipelines import Bound, Raster, Target, graphics_pipeline
from vkbench.gpu.resources import R32_UINT, Image, TargetFormat, sampler
from vkbench.gpu.transfer import upload_buffer, upload_texture
from vkbench.reference import atlas as reference
from vkbench.reference.atlas import LARGEST_ATLAS, NO_FACE, ORIENTATIONS, Sprites, Wall
from vkbench.results.schema import Metric, Value
from vkbench.suites.axes import Axis, count, frame_size, number, one_of, resolution
from vkbench.suites.base import Bench, Metrics, Outcome, Params, Suite, Trial, Workload, departures
from vkbench.suites.checks import Check, within
from vkbench.suites.sampler_probes import judge_sampler
from vkbench.suites.splitting import frame_areas
from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.image import Texture
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.strips import map_strips

TECHNIQUES = ("derivatives", "known-sizes")
ATLAS_FORMAT = FORMATS["R8G8B8A8_UNORM"]
STATE = SamplerState("nearest", "clamp")
VARIED_ONE_AT_A_TIME = ("sprite", "distance", "angle", "orientation")
EMPTY, RIGHT, WRONG, BLED = range(4)
ERROR_COLORS = np.array([(0, 0, 0), (70, 70, 70), (255, 190, 0), (230, 30, 30)], np.uint8)

Draw = Callable[[Rectangle, Commands, int], None]

wall_for = lru_cache(maxsize=4)(Wall)


def texel_picture(texels: np.ndarray) -> np.ndarray:
    """Each texel in a colour of its own, so that a face which fetches exactly is flat."""
    hashed = np.nan_to_num(texels).astype(np.int32) @ np.array([[53, 97, 151], [131, 59, 83]], np.int32)
    return np.where(texels[..., :1] >= 0, 64 + hashed % 191, 0).astype(np.uint8)


class Judge:
    """Holds a frame of fetched texels, and the probe's frame of coordinates, against the reference."""

    def __init__(self, wall: Wall, sprites: Sprites, from_derivatives: bool, sub_pixel_bits: int) -> None:
        self._wall, self._sprites = wall, sprites
        self._from_derivatives, self._sub_pixel_bits = from_derivatives, sub_pixel_bits

    def judge(self, words: np.ndarray, probe: np.ndarray, with_images: bool = False) -> Outcome:
        sprites = self._sprites
        texels, low, high = np.empty((3, *words.shape, 2), np.float32)
        certain, kinds = np.empty(words.shape, bool), np.full(words.shape, EMPTY, np.uint8)

        def measure(rows: slice) -> tuple[float, float, np.ndarray]:
            pixels = self._wall.pixels(rows, self._sub_pixel_bits)
            texels[rows], certain[rows] = reference.addresses(words[rows]), pixels.certain
            with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
                low[rows], high[rows] = sprites.allowed_texels(pixels, self._from_derivatives)
                on_face = pixels.certain & (pixels.face != NO_FACE)
                faces = pixels.face[on_face]
                start, chosen = sprites.start.take(faces, axis=0), sprites.chosen.take(faces, axis=0)
                fetched, face_uv, probed = (
                    part.reshape(on_face.size, -1).compress(on_face.ravel(), axis=0)
                    for part in (texels[rows], pixels.face_uv, probe[rows])
                )
                right = np.logical_and(*(fetched - start == chosen).T)
                in_sprite = np.logical_and(*((fetched >= start) & (fetched < start + sprites.side)).T)
                kinds[rows][on_face] = np.where(right, RIGHT, np.where(in_sprite, WRONG, BLED))
                error = np.hypot(*(probed[:, :2] * sprites.atlas - start - chosen - 0.5).T)
                drift = (probed[:, 2:] * sprites.atlas - start) / sprites.side
                along = face_uv - 0.5
                sums = [np.einsum("ij,ij->j", along, other) for other in (drift, along)]
                return float(error.max(initial=0)), float(error.sum()), np.array(sums, np.float64)

        worst_errors, error_sums, sums = zip(*map_strips(measure, *words.shape), strict=True)
        _, right, wrong, bled = np.bincount(kinds.ravel(), minlength=len(ERROR_COLORS)).tolist()
        on_faces = right + wrong + bled
        covariance, variance = np.sum(sums, axis=0)
        orientation = reference.orientation_from(covariance / variance)
        metrics: Metrics = {
            "wrong_texel_percent": 100 * (wrong + bled) / on_faces,
            "bleeding_percent": 100 * bled / on_faces,
            "worst_error_texels": max(worst_errors),
            "mean_error_texels": sum(error_sums) / on_faces,
            "orientation_found": orientation,
        }
        check = within("texel fetched (R is its column, G its row)", texels, low, high, certain)
        if check.failure:
            pictures = {"device": texel_picture(texels), "reference": texel_picture(np.floor((low + high) / 2))}
            check = replace(check, pictures=check.pictures | pictures)
        sizes = {"pixels": words.size, "face_pixels": on_faces, "faces": self._wall.faces}
        outcome = Outcome([replace(check, name="frame"), self._orientation(orientation)], metrics, sizes)
        if with_images:
            outcome.images = {"frame": texel_picture(texels), "errors": ERROR_COLORS[kinds]}
        return outcome

    def _orientation(self, found: str) -> Check:
        agrees = ORIENTATIONS[found] == self._sprites.flipped
        return Check("orientation", None if agrees else f"the faces read as {found}, which they are not")


class AtlasWorkload(Workload):
    def __init__(self, bench: Bench, scope: Scope, params: Params) -> None:
        self._bench, self._from_derivatives = bench, params["technique"] == "derivatives"
        self._wall = wall_for(frame_size(params["resolution"]), params["distance"], params["angle"])
        if not self._wall.faces:
            smallest = f"{reference.SMALLEST_FACE_PIXELS:g} pixels"
            raise UnsupportedError(f"at this distance and angle, the frame holds no face of at least {smallest}")
        side = params["atlas"]
        self._sprites = Sprites.seeded(self._wall.faces, side, params["sprite"], params["orientation"])
        atlas = Texture(ATLAS_FORMAT, side, side, (reference.atlas_words(side).view(np.uint8).ravel(),), "addresses")
        self._texture = upload_texture(scope, atlas).view(), sampler(scope, STATE)
        self._vertices = upload_buffer(scope, self._sprites.vertices(self._wall))
        frame, draw = self._drawing(scope, R32_UINT, "atlas.frag")
        self._areas = frame_areas(bench.gpu, self._wall.size, lambda commands, area: draw(area, commands, 0))
        self.passes, self.outputs = self._passes(draw), [frame]

    def replica(self, scope: Scope) -> Replica:
        frame, draw = self._drawing(scope, R32_UINT, "atlas.frag")
        return Replica(self._passes(draw), [frame])

    def _passes(self, draw: Draw) -> list[Pass]:
        return [Pass("draw", partial(draw, area)) for area in self._areas]

    def _drawing(self, scope: Scope, format: Format | TargetFormat, shader: str) -> tuple[Image, Draw]:
        frame = Image(scope, format, *self._wall.size, ("color", "transfer_src", "transfer_dst"))
        target = Target(scope, frame)
        pipeline = graphics_pipeline(
            scope.gpu, target, "atlas.vert", shader, ("texture",), (self._from_derivatives,), Raster((4, 4, 2))
        )
        bound = Bound(scope, pipeline, [self._texture])

        def draw(area: Rectangle, commands: Commands, _repeat: int) -> None:
            with commands.render(target, [bound], clear=(0, 0, 0, 0), area=area):
                commands.bind(bound, struct.pack("=2f", self._sprites.side, self._sprites.side))
                commands.geometry(self._vertices)
                commands.draw(len(reference.CORNERS) * self._wall.faces)

        return frame, draw

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        gpu, shape = self._bench.gpu, self._wall.size[::-1]
        with Scope(gpu) as scope:
            frame, draw = self._drawing(scope, FORMATS["R32G32B32A32_SFLOAT"], "atlas_probe.frag")
            probe = draw_untimed(self._passes(draw), frame).view(np.float32).reshape(*shape, 4)
        judge = Judge(self._wall, self._sprites, self._from_derivatives, gpu.info.limit("subPixelPrecisionBits"))
        outcome = judge.judge(outputs[0].view(np.uint32).reshape(shape), probe, self._bench.save_images)
        outcome.checks += judge_sampler(gpu, ATLAS_FORMAT, "fragment", STATE, self._texture[1]).checks()
        return outcome


class Atlas(Suite):
    name = "atlas"
    description = "Fetching a chosen texel of each face's own sprite from an atlas"
    workload_version = 2
    unit_of_work = "one frame"
    axes = (
        Axis("technique", "Where the sprite's scale comes from", one_of(*TECHNIQUES), TECHNIQUES),
        Axis("atlas", "The atlas's side, in texels", count(256, LARGEST_ATLAS), (1024, 8192), quick=(4096,)),
        Axis("sprite", "A sprite's side, in texels", count(2, 256), (16, 128), quick=(16,)),
        Axis(
            "distance",
            "From the camera to the wall, in face widths",
            number(0.05, 128),
            (0.125, 16),
            quick=(0.0625, 16),
        ),
        Axis("angle", "The wall's tilt, in degrees", number(0, 85), (0, 60)),
        Axis("orientation", "How a sprite lies on its face", one_of(*ORIENTATIONS), ("upright", "flipped-u")),
        Axis("resolution", "The frame's size", resolution, ("960x540",), quick=("320x180",)),
    )
    metrics = (
        Metric("wrong_texel_percent", "%", "lower", "Pixels that fetched another texel than the chosen", "quality"),
        Metric("bleeding_percent", "%", "lower", "Pixels that fetched from another sprite", "quality"),
        Metric("worst_error_texels", "texels", "lower", "The largest miss of the chosen texel's centre", "quality"),
        Metric("mean_error_texels", "texels", "lower", "The mean miss", "quality", headline=False),
        Metric("orientation_found", description="Told by whether the recovered start is constant over a face"),
    )
    trials = (
        *(
            Trial(fault, {"technique": "derivatives"})
            for fault in (faults.CHANNELS_SWAPPED, faults.NEAREST_IGNORED, faults.HALF_THE_WORK)
        ),
        *(
            Trial(fault, {"technique": "known-sizes"})
            for fault in (faults.CHANNELS_SWAPPED, faults.ADDRESS_IGNORED, faults.SUBMISSIONS_SKIPPED)
        ),
    )

    def cases(self, values: Mapping[str, Sequence[Value]], given: frozenset[str]) -> Iterator[Params]:
        """Of the lesser axes that the user left alone, only one at a time leaves its first default."""
        for params in super().cases(values, given):
            if departures(params, values, given, *VARIED_ONE_AT_A_TIME) <= 1:
                yield params

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> Workload:
        return AtlasWorkload(bench, scope, params)


SUITE = Atlas()
