"""What each key and the mouse do."""

from dataclasses import replace
from typing import Protocol

from vkbench.viewer.state import BENCHMARK_CAMERA, State
from vkbench.viewer.window import Key, Mouse

SETTING_KEYS = {
    "f": "format",
    "t": "filter",
    "a": "anisotropy",
    "b": "bias",
    "s": "samples",
    "r": "resolve",
    "n": "technique",
    "z": "scale",
}
QUIT_KEYS = ("q", "escape")
KEY_LIST = (
    ("F, T, A, B", "format, filter, anisotropy, LOD bias"),
    ("S, R", "sample count, resolve path"),
    ("N, Z", "antialiasing technique, render scale"),
    ("O", "overlay: mip level, taps, difference"),
    ("Shift", "with those: step backwards"),
    ("V", "split view; drag the divider"),
    ("Tab", "change to the other side"),
    ("M", "magnifier; the wheel zooms"),
    ("Click", "a pixel's footprint; right click clears"),
    ("Space", "pause"),
    ("Left, Right", "step the camera"),
    ("Up, Down", "tilt the camera"),
    ("Home", "the benchmark's camera"),
    ("P", "save a screenshot"),
    ("C", "print the command that benchmarks this"),
    ("I", "hide the settings"),
    ("H, F1", "this list"),
    ("Q, Esc", "quit"),
)
STEP_METRES = 0.01
TILT_STEP, TILT_RANGE = 2.0, (0.0, 80.0)
MAGNIFICATION_RANGE = (2, 16)
DIVIDER_REACH_POINTS = 10


class Actions(Protocol):
    """The actions that take more than a change of `State`."""

    def step_setting(self, axis: str, backwards: bool) -> None: ...
    def pick(self, pixel: tuple[int, int]) -> None: ...
    def save_screenshot(self) -> None: ...
    def print_command(self) -> None: ...
    def quit(self) -> None: ...


def press_key(key: Key, state: State, actions: Actions) -> None:
    state.notice = ""
    match key.name:
        case name if name in SETTING_KEYS:
            actions.step_setting(SETTING_KEYS[name], key.shifted)
        case "o":
            overlays = state.overlays
            state.overlay = overlays[(overlays.index(state.overlay) + (-1 if key.shifted else 1)) % len(overlays)]
            if state.overlay == "difference" and not state.split:
                state.notice = "The difference needs two sides: press V"
                state.overlay = overlays[-2] if key.shifted else "none"
        case "v":
            state.split = not state.split
            if state.split:
                state.active = 1
            elif state.overlay == "difference":
                state.overlay = "none"
        case "tab":
            state.active = 1 - state.active
        case "m":
            state.magnifier = not state.magnifier
        case "space":
            state.paused = not state.paused
        case "left" | "right":
            position = state.camera.position + (STEP_METRES if key.name == "right" else -STEP_METRES)
            state.camera, state.paused = replace(state.camera, position=position), True
        case "up" | "down":
            tilt = state.camera.tilt + (TILT_STEP if key.name == "down" else -TILT_STEP)
            state.camera = replace(state.camera, tilt=min(max(tilt, TILT_RANGE[0]), TILT_RANGE[1]))
        case "home":
            state.camera, state.paused = BENCHMARK_CAMERA, True
        case "p":
            actions.save_screenshot()
        case "c":
            actions.print_command()
        case "i":
            state.shows_settings = not state.shows_settings
        case "h" | "f1":
            state.shows_keys = not state.shows_keys
        case name if name in QUIT_KEYS:
            actions.quit()


def use_mouse(mouse: Mouse, state: State, actions: Actions, width: int, scale: float) -> None:
    state.cursor, x = mouse.pixel, mouse.pixel[0]
    match mouse.action:
        case "press" if state.split and abs(x - state.divider * width) <= DIVIDER_REACH_POINTS * scale:
            state.dragging = True
        case "press":
            actions.pick(mouse.pixel)
        case "move" if state.dragging:
            state.divider = min(max(x / width, 0.0), 1.0)
        case "release":
            state.dragging = False
        case "right-click":
            state.picked = None
        case "wheel-up" if state.magnifier:
            state.magnification = min(state.magnification * 2, MAGNIFICATION_RANGE[1])
        case "wheel-down" if state.magnifier:
            state.magnification = max(state.magnification // 2, MAGNIFICATION_RANGE[0])
