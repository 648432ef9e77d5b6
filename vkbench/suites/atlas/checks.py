"""Checks the texels that a frame of the `atlas` suite fetched against the reference."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from vkbench.errors import UnsupportedError
from vkbench.kit.checks import Check, within
from vkbench.kit.criteria import Bits, Ranges
from vkbench.kit.suite import Metrics, Outcome
from vkbench.suites.atlas import reference
from vkbench.suites.atlas.reference import ADDRESS_BITS, LARGEST_ATLAS, NO_FACE, ORIENTATIONS, Pixels, Sprites, Wall
from vkbench.texture.strips import map_strips

EMPTY, RIGHT, WRONG, BLED = range(4)
ERROR_COLORS = np.array([(0, 0, 0), (70, 70, 70), (255, 190, 0), (230, 30, 30)], np.uint8)
# Neighbouring cases draw the same wall, and a frame of the default size has this many strips.
KEPT_STRIPS = 8


@lru_cache(maxsize=KEPT_STRIPS)
def _pixels_of(wall: Wall, top: int, bottom: int, sub_pixel_bits: int) -> Pixels:
    return wall.pixels(slice(top, bottom), sub_pixel_bits)


def texel_picture(texels: np.ndarray) -> np.ndarray:
    """A picture with each texel in a colour of its own, so that a face which fetches exactly is flat."""
    hashed = np.nan_to_num(texels).astype(np.int32) @ np.array([[53, 97, 151], [131, 59, 83]], np.int32)
    return np.where(texels[..., :1] >= 0, 64 + hashed % 191, 0).astype(np.uint8)


class Checker:
    """Checks a frame of fetched texels, and the probe's frame of coordinates, against the reference."""

    def __init__(self, wall: Wall, sprites: Sprites, from_derivatives: bool, sub_pixel_bits: int) -> None:
        self._wall, self._sprites = wall, sprites
        self._from_derivatives, self._sub_pixel_bits = from_derivatives, sub_pixel_bits

    def check(self, words: np.ndarray, probe: np.ndarray, with_images: bool = False) -> Outcome:
        sprites = self._sprites
        texels, low, high = np.empty((3, *words.shape, 2), np.float32)
        certain, kinds = np.empty(words.shape, bool), np.full(words.shape, EMPTY, np.uint8)

        def measure(rows: slice) -> tuple[float, float, np.ndarray]:
            pixels = _pixels_of(self._wall, rows.start, rows.stop, self._sub_pixel_bits)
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
        if not on_faces:
            raise UnsupportedError("at this distance and angle, no pixel lies clearly on a face")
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

        def criteria() -> Iterator[Ranges]:
            for axis, what in enumerate(("column", "row")):
                bits = Bits(words[..., None], (LARGEST_ATLAS - 1) << axis * ADDRESS_BITS)
                least, most = (np.maximum(end[..., axis, None], 0) for end in (low, high))
                yield Ranges(f"the {what} of the texel that was fetched", bits, least, most, certain)

        outcome = Outcome(
            [replace(check, name="frame", criteria=criteria), self._orientation(orientation)], metrics, sizes
        )
        if with_images:
            outcome.images = {"frame": texel_picture(texels), "errors": ERROR_COLORS[kinds]}
        return outcome

    def _orientation(self, found: str) -> Check:
        agrees = ORIENTATIONS[found] == self._sprites.flipped
        return Check("orientation", None if agrees else f"the faces read as {found}, which is not how they were drawn")
