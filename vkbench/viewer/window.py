"""The glfw window. Its input comes out as plain events, in order, with positions in pixels."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import glfw

from vkbench.errors import NoDeviceError

SMALLEST_SIZE = (160, 90)
# A wait is cut into slices so that Ctrl-C is seen.
WAIT_SLICE_SECONDS = 0.1
NAMED_KEYS = {
    getattr(glfw, f"KEY_{name.upper()}"): name
    for name in ("space", "tab", "left", "right", "up", "down", "home", "escape", "f1")
}
REPEATING_KEYS = ("left", "right", "up", "down")


class Key(NamedTuple):
    name: str
    shifted: bool = False


class Mouse(NamedTuple):
    action: Literal["move", "press", "release", "right-click", "wheel-up", "wheel-down"]
    pixel: tuple[int, int]


Event = Key | Mouse


def _failure(what: str) -> NoDeviceError:
    cause = glfw.get_error()[1]
    return NoDeviceError(f"{what} ({os.fsdecode(cause)})" if cause else what)


@contextmanager
def display() -> Iterator[None]:
    glfw.ERROR_REPORTING = "ignore"
    if not glfw.init():
        raise _failure("no display to open a window on")
    try:
        yield
    finally:
        glfw.terminate()


def instance_extensions() -> list[str]:
    extensions = glfw.get_required_instance_extensions()
    if not extensions:
        raise _failure("no Vulkan driver that can draw in a window: install your GPU's driver and the loader")
    return extensions


class Window:
    """A glfw window, which lasts until the `display` block ends."""

    def __init__(self, size: tuple[int, int]) -> None:
        """`size` is in points, each of which is `scale` pixels."""
        glfw.window_hint(glfw.CLIENT_API, glfw.NO_API)
        glfw.window_hint(glfw.SCALE_TO_MONITOR, True)
        self._title = "vkbench"
        self._handle = handle = glfw.create_window(*size, self._title, None, None)
        if not handle:
            raise _failure("cannot open a window")
        self.events: deque[Event] = deque()
        self.damaged = True
        """Whether the system has asked for the window to be drawn again."""
        self._cursor = self._in_pixels(*glfw.get_cursor_pos(handle))
        least_width, least_height = map(min, size, SMALLEST_SIZE)
        glfw.set_window_size_limits(handle, least_width, least_height, glfw.DONT_CARE, glfw.DONT_CARE)
        glfw.set_key_callback(handle, self._on_key)
        glfw.set_cursor_pos_callback(handle, self._on_move)
        glfw.set_mouse_button_callback(handle, self._on_button)
        glfw.set_scroll_callback(handle, self._on_wheel)
        glfw.set_window_refresh_callback(handle, self._on_damage)
        glfw.set_framebuffer_size_callback(handle, self._on_damage)
        glfw.set_window_content_scale_callback(handle, self._on_damage)
        self._scrolled = 0.0

    def create_surface(self, instance: Any, surface: Any) -> int:
        return glfw.create_window_surface(instance, self._handle, None, surface)

    @property
    def size(self) -> tuple[int, int]:
        """The window's size in pixels, which is zero while it is minimised."""
        return (
            (0, 0) if glfw.get_window_attrib(self._handle, glfw.ICONIFIED) else glfw.get_framebuffer_size(self._handle)
        )

    @property
    def scale(self) -> float:
        return max(glfw.get_window_content_scale(self._handle))

    @property
    def closed(self) -> bool:
        return bool(glfw.window_should_close(self._handle))

    def set_title(self, title: str) -> None:
        if title != self._title:
            self._title = title
            glfw.set_window_title(self._handle, title)

    def poll(self, wait: bool = False) -> None:
        if wait:
            glfw.wait_events_timeout(WAIT_SLICE_SECONDS)
        else:
            glfw.poll_events()

    def _in_pixels(self, x: float, y: float) -> tuple[int, int]:
        """A cursor position in pixels. macOS and Wayland give it in points."""
        pixels, units = glfw.get_framebuffer_size(self._handle), glfw.get_window_size(self._handle)
        return int(x * pixels[0] / max(units[0], 1)), int(y * pixels[1] / max(units[1], 1))

    def _on_key(self, _handle: Any, key: int, scancode: int, action: int, modifiers: int) -> None:
        name = NAMED_KEYS.get(key) or _letter(key, scancode)
        pressed = action == glfw.PRESS or (action == glfw.REPEAT and name in REPEATING_KEYS)
        if name and pressed and not modifiers & (glfw.MOD_CONTROL | glfw.MOD_ALT | glfw.MOD_SUPER):
            self.events.append(Key(name, bool(modifiers & glfw.MOD_SHIFT)))

    def _on_move(self, _handle: Any, x: float, y: float) -> None:
        self._cursor = self._in_pixels(x, y)
        self.events.append(Mouse("move", self._cursor))

    def _on_button(self, _handle: Any, button: int, action: int, _modifiers: int) -> None:
        if button == glfw.MOUSE_BUTTON_LEFT:
            self.events.append(Mouse("press" if action == glfw.PRESS else "release", self._cursor))
        elif button == glfw.MOUSE_BUTTON_RIGHT and action == glfw.PRESS:
            self.events.append(Mouse("right-click", self._cursor))

    def _on_wheel(self, _handle: Any, _across: float, up: float) -> None:
        # A touchpad sends a notch in many small parts.
        self._scrolled += up
        if abs(self._scrolled) >= 1:
            self.events.append(Mouse("wheel-up" if self._scrolled > 0 else "wheel-down", self._cursor))
            self._scrolled = 0.0

    def _on_damage(self, *_details: object) -> None:
        self.damaged = True


def _letter(key: int, scancode: int) -> str | None:
    """The letter that the key types; in a layout of another script, the one that it would type in the US layout."""
    typed = (glfw.get_key_name(key, scancode) or "").lower()
    if typed.isascii() and typed:
        return typed
    return chr(key).lower() if glfw.KEY_A <= key <= glfw.KEY_Z else None
