"""What the user has chosen, apart from each side's settings."""

from dataclasses import dataclass
from typing import Literal

from vkbench.workloads.scene.floor import Camera
from vkbench.workloads.scene.quality import CAMERAS

Overlay = Literal["none", "level", "taps", "difference"]
OVERLAYS: tuple[Overlay, ...] = ("none", "level", "taps", "difference")
TECHNIQUE_OVERLAYS: tuple[Overlay, ...] = ("none", "difference")
BENCHMARK_CAMERA = CAMERAS[0]


@dataclass
class State:
    camera: Camera = BENCHMARK_CAMERA
    paused: bool = False
    split: bool = False
    active: int = 0
    """The side that the keys change, and the one that is shown alone."""
    divider: float = 0.5
    """The divider's position, as a share of the window's width."""
    dragging: bool = False
    overlay: Overlay = "none"
    overlays: tuple[Overlay, ...] = OVERLAYS
    """The overlays that the sides can have."""
    magnifier: bool = False
    magnification: int = 4
    cursor: tuple[int, int] | None = None
    picked: tuple[int, int] | None = None
    """The pixel of the frame that the user clicked."""
    shows_settings: bool = True
    shows_keys: bool = False
    notice: str = ""
    """A message that is shown until the next key press."""

    @property
    def shown_sides(self) -> list[int]:
        return [0, 1] if self.split else [self.active]
