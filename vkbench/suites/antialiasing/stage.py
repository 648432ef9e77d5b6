"""What stands in the frame: the scene's floor, posts and wires, a post that moves, and cards that face the camera."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, lru_cache
from math import ceil, floor
from typing import NamedTuple, Self

import numpy as np

from vkbench.reference.raster import Polygons
from vkbench.workloads.scene.floor import Camera, Projection, depth_of
from vkbench.workloads.scene.scenery import NEAREST_DRAWN, POST, POST_WIDTH, ribbons, scenery, shades_touching


class Kind(IntEnum):
    FOLIAGE = 0
    FENCE = 1
    PANEL = 2


CUT_OUTS = (Kind.FOLIAGE, Kind.FENCE)

# These positions and lengths are in metres. A card is its kind, its bottom left corner, and its width and height.
CARDS = (
    (Kind.PANEL, (-0.45, 0.0, 3.1), (0.5, 0.5)),
    (Kind.FENCE, (-1.95, 0.0, 3.3), (1.2, 2.1)),
    (Kind.FOLIAGE, (1.0, 0.0, 3.7), (1.2, 1.2)),
    (Kind.FOLIAGE, (3.2, 1.3, 6.4), (2.2, 2.2)),
)
FENCE_MESH = 0.2
MOVING_POST_FOOT, MOVING_POST_HEIGHT = (0.75, 0.0, 4.2), 1.4
# All this stands along the path again and again, and the two nearest copies are drawn.
PERIOD, COPIES = 9.0, 2

PANEL_COLOUR = (0.02, 0.05, 0.09, 0.0)
# The ring's radius is a share of the panel's width. Its half width is in pixels of the output, so it always aliases.
RING_RADIUS, RING_HALF_WIDTH = 0.3, 0.45
# Most techniques draw the same few stages, whose shades take long to find.
KEPT_STAGES = 8


class Shot(NamedTuple):
    camera: Camera
    """The camera, whose pan is in pixels of the output."""
    post_shift: float = 0.0
    """Metres to the right of its usual place at which the moving post stands."""


class Card(NamedTuple):
    """A rectangle of the frame, in pixels, all at one depth."""

    kind: Kind
    corner: np.ndarray
    extent: np.ndarray
    depth: float
    uv_per_pixel: np.ndarray

    @property
    def centre(self) -> np.ndarray:
        return self.corner + self.extent / 2

    def pixels(self, margin: float) -> tuple[slice, slice]:
        """The rows and columns that the card touches, if it is larger by `margin` pixels on every side."""
        starts, ends = self.corner - margin, self.corner + self.extent + margin
        columns, rows = (slice(max(floor(a), 0), max(ceil(b), 0)) for a, b in zip(starts, ends, strict=True))
        return rows, columns


def glint(from_ring: np.ndarray, half_width: float) -> np.ndarray:
    """The share of white on the panel at these distances from the ring, as antialiasing/highlight.frag has it."""
    return np.clip(2 - 2 * from_ring / half_width, 0, 1)


def moving_posts(view: Projection, shift: float) -> np.ndarray:
    feet = _copies(MOVING_POST_FOOT, view.camera) + np.array([shift, 0, 0])
    return ribbons(view, feet, feet + np.array([0, MOVING_POST_HEIGHT, 0]), POST_WIDTH, true_depth=True)


def _copies(place: tuple[float, float, float], camera: Camera) -> np.ndarray:
    first = camera.position // PERIOD
    return np.array([(*place[:2], place[2] + (first + copy) * PERIOD) for copy in range(COPIES)])


def _cards(view: Projection, foliage_size: tuple[int, int]) -> list[Card]:
    cards = []
    for kind, place, metres in CARDS:
        size = np.array(metres) * (np.divide(foliage_size, max(foliage_size)) if kind == Kind.FOLIAGE else 1)
        repeats = size / FENCE_MESH if kind == Kind.FENCE else 1
        for x, y, distance in view.project(_copies(place, view.camera)):
            if distance > NEAREST_DRAWN:
                extent = size * view.focal_pixels / distance
                cards.append(
                    Card(kind, np.array([x, y - extent[1]]), extent, float(depth_of(distance)), repeats / extent)
                )
    return sorted(cards, key=lambda card: card.depth)


@dataclass(frozen=True, eq=False)
class Stage:
    view: Projection
    polygons: Polygons
    """Posts, then wires, then the floor."""
    cards: list[Card]
    """The cards, nearest first."""
    ring_half_width: float

    @classmethod
    @lru_cache(maxsize=KEPT_STAGES)
    def of(cls, shot: Shot, size: tuple[int, int], zoom: float, foliage_size: tuple[int, int]) -> Self:
        """The stage in a frame of this size, which has `zoom` pixels for each of the output's along an axis."""
        x, y = shot.camera.pan
        view = Projection(replace(shot.camera, pan=(x * zoom, y * zoom)), size)
        (corners, shades), posts = scenery(view, true_depth=True), moving_posts(view, shot.post_shift)
        polygons = Polygons(np.concatenate([posts, corners]), np.concatenate([np.full(len(posts), POST), shades]))
        return cls(view, polygons, _cards(view, foliage_size), RING_HALF_WIDTH * zoom)

    def shifted(self, offset: tuple[float, float]) -> "Stage":
        """The stage with everything moved right and down by these pixels."""
        if not any(offset):
            return self
        camera, (x, y) = self.view.camera, offset
        return Stage(
            Projection(replace(camera, pan=(camera.pan[0] + x, camera.pan[1] + y)), self.view.size),
            self.polygons._replace(corners=self.polygons.corners + np.array([x, y, 0])),
            [card._replace(corner=card.corner + offset) for card in self.cards],
            self.ring_half_width,
        )

    def ring(self, panel: Card) -> tuple[np.ndarray, float, float]:
        """The centre, radius and half width of a panel's highlight."""
        return panel.centre, RING_RADIUS * panel.extent[0], self.ring_half_width

    @cached_property
    def shades(self) -> np.ndarray:
        """The shades of the polygons that may show in each pixel, as if there were no cards."""
        return shades_touching(self.polygons, self.view.size)

    def covered_by(self, *kinds: Kind, margin: float) -> np.ndarray:
        """The pixels that `Card.pixels` gives for any card of these kinds, as bool (rows, columns)."""
        mask = np.zeros(self.view.size[::-1], bool)
        for card in self.cards:
            if card.kind in kinds:
                mask[card.pixels(margin)] = True
        return mask

    def outlines(self, *kinds: Kind, margin: float) -> np.ndarray:
        """The pixels that come within `margin` of the outline of a card of these kinds."""
        mask = np.zeros(self.view.size[::-1], bool)
        for card in self.cards:
            if card.kind in kinds:
                inside = mask[card.pixels(-1 - margin)].copy()
                mask[card.pixels(margin)] = True
                mask[card.pixels(-1 - margin)] = inside
        return mask
