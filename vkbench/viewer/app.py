"""The viewer's loop: take events, draw the sides that need it, and present."""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial

import numpy as np

from vkbench.errors import InputError, UnsupportedError
from vkbench.gpu import swapchain
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.instance import Instance
from vkbench.gpu.needs import Need
from vkbench.gpu.transfer import require_sampling
from vkbench.kit.suite import Params
from vkbench.results.schema import Value
from vkbench.suites.antialiasing import AntialiasingSuite
from vkbench.texture.encode import encode
from vkbench.texture.formats import FORMATS
from vkbench.texture.texture import Texture
from vkbench.viewer import captions, screenshots
from vkbench.viewer.command import run_command
from vkbench.viewer.compositor import Composition, Layer, capture
from vkbench.viewer.controls import QUIT_KEYS, press_key, use_mouse
from vkbench.viewer.layout import Layout, pick_on
from vkbench.viewer.request import ViewRequest
from vkbench.viewer.side import Side, frame_for
from vkbench.viewer.state import BENCHMARK_CAMERA, TECHNIQUE_OVERLAYS, State
from vkbench.viewer.technique_side import TechniqueSide
from vkbench.viewer.window import Key, Window, display, instance_extensions
from vkbench.workloads.scene.renderer import within_limit

# The window's size in points, by whether the device is a software driver.
WINDOW_SIZES = {False: (1280, 720), True: (640, 360)}
METRES_PER_SECOND = 0.6
# An unattended run moves by this much per frame, so that it always ends on the same picture.
UNATTENDED_FRAME_SECONDS = 1 / 60
# A frame counts as at most this long, so that after a stall the camera goes on from where it was.
LONGEST_FRAME_SECONDS = 0.25
SECONDS_BETWEEN_PROGRESS = 0.2


class _Quit(Exception):
    """Leaves the loop from any depth, as from within an encoder."""


def view(request: ViewRequest) -> None:
    with display(), Instance(window_extensions=instance_extensions()) as instance:
        physical_device = instance.select(request.device)
        swapchain.require_swapchain(physical_device)
        window = Window(request.size or WINDOW_SIZES[physical_device.info.is_software])
        with (
            Gpu(physical_device, [Need(extension=swapchain.EXTENSION), *request.suite.needs]) as gpu,
            Scope(gpu) as scope,
        ):
            Viewer(request, window, scope).run()


class Viewer:
    def __init__(self, request: ViewRequest, window: Window, scope: Scope) -> None:
        self._request, self._window, self._gpu = request, window, scope.gpu
        self._chain = swapchain.Swapchain(scope, window.create_surface)
        self._state = State(split=request.starts_split, active=int(request.starts_split))
        self._side_type: Callable[..., Side] = Side
        if isinstance(request.suite, AntialiasingSuite):
            self._side_type, self._state.overlays = partial(TechniqueSide, request.suite), TECHNIQUE_OVERLAYS
        self._sides: list[Side] = []
        self._presented: State | None = None
        """The state that is on screen, or None if the sides have changed since."""
        self._moved_at = self._progress_at = time.monotonic()
        scope.defer(self._close_sides)

    def run(self) -> None:
        with suppress(_Quit):
            self._start()
            frames = 0
            while frames != self._request.frames:
                self._take_events()
                if self._fit() and self._is_stale():
                    self._move_camera(first=frames == 0)
                    frames += self._show()
                else:
                    self._window.poll(wait=True)
        if self._request.screenshot and self._sides:
            screenshots.save(self._capture(), self._request.screenshot)
            _say(f"Saved {self._request.screenshot}")

    def _start(self) -> None:
        while not self._chain.fit(self._window.size):
            self._poll(wait=True)
        self._progress_at = time.monotonic()
        format = self._first_format()
        sides: list[Side] = []
        with ExitStack() as on_failure:
            for index in (0, 1):
                try:
                    sides.append(self._new_side(self._request.start(index, format), sides))
                except UnsupportedError as error:
                    raise InputError(f"cannot show that: {error}") from None
                on_failure.callback(sides[index].close)
            on_failure.pop_all()
        self._sides = sides

    def _first_format(self) -> Value:
        best, *_ = formats = self._request.first_formats
        for format in formats:
            with suppress(UnsupportedError):
                require_sampling(self._gpu, FORMATS[str(format)])
                if format != best and "format" not in self._request.given:
                    _say(f"The device cannot sample {best}: showing {format}")
                return format
        return best

    def _poll(self, wait: bool = False) -> None:
        self._window.poll(wait)
        if self._window.closed:
            self.quit()

    def _take_events(self) -> None:
        self._poll()
        while self._window.events:
            event = self._window.events.popleft()
            if isinstance(event, Key):
                press_key(event, self._state, self)
            else:
                use_mouse(event, self._state, self, self._chain.size[0], self._window.scale)

    def _fit(self) -> bool:
        """Follow the window's size. False while it is minimised."""
        if not self._chain.fit(self._window.size):
            return False
        size = frame_for(self._chain.size)[0]
        for index, side in enumerate(self._sides):
            if side.size != size:
                self._set_side(index, self._side_type(self._gpu, side.params, side.source, side.texture, size))
                self._state.picked = None
        return True

    def _is_stale(self) -> bool:
        """Whether the window needs a new frame. A paused window needs none once its frames are final."""
        state = self._state
        if self._request.frames or not state.paused or self._window.damaged or not self._presented:
            return True
        # Only the magnifier shows where the cursor is.
        presented = self._presented if state.magnifier else replace(self._presented, cursor=state.cursor)
        return presented != state or not all(self._sides[index].is_final for index in state.shown_sides)

    def _move_camera(self, first: bool) -> None:
        now, state = time.monotonic(), self._state
        seconds = UNATTENDED_FRAME_SECONDS if self._request.frames else min(now - self._moved_at, LONGEST_FRAME_SECONDS)
        self._moved_at = now
        if not (state.paused or first):
            state.camera = replace(state.camera, position=state.camera.position + METRES_PER_SECOND * seconds)

    def _drawn_layers(self, state: State) -> list[Layer]:
        for index in state.shown_sides if self._sides else []:
            side = self._sides[index]
            if side.camera != state.camera or not side.is_final:
                side.draw(state.camera)
        return Layout(state, self._sides, self._chain.size, self._window.scale).layers()

    def _show(self) -> bool:
        self._window.damaged = False
        shown = self._present(self._drawn_layers(self._state))
        self._presented = replace(self._state) if shown else None
        if shown:
            self._window.set_title(captions.title(self._state, self._sides))
        return shown

    def _present(self, layers: list[Layer]) -> bool:
        with Scope(self._gpu) as scope:
            return self._chain.present(Composition(scope, layers).record)

    def _capture(self) -> np.ndarray:
        return capture(self._gpu, self._drawn_layers(self._state), self._chain.size)

    def _new_side(self, params: Params, known: list[Side]) -> Side:
        """A side with these settings. Its UnsupportedError is the only test of support, so keys match the suite."""
        source, texture = self._request.source_for(params["format"]), self._texture(params["format"], known)
        return self._side_type(
            self._gpu, params, source, texture, known[0].size if known else frame_for(self._chain.size)[0]
        )

    def _texture(self, format: str, known: list[Side]) -> Texture:
        for side in known:
            if side.params["format"] == format:
                return side.texture
        require_sampling(self._gpu, FORMATS[format], linear=False)

        def progress(fraction: float) -> None:
            self._show_progress(f"Encoding {format}: {fraction:.0%}")

        return within_limit(encode(self._request.source_for(format), FORMATS[format], self._request.effort, progress))

    def _show_progress(self, notice: str) -> None:
        """Keeps the window responsive during long work. Key presses wait for its end, unless the next is to quit."""
        self._poll()
        if next((event.name for event in self._window.events if isinstance(event, Key)), None) in QUIT_KEYS:
            self.quit()
        if time.monotonic() - self._progress_at > SECONDS_BETWEEN_PROGRESS and self._chain.fit(self._window.size):
            self._present(self._drawn_layers(replace(self._state, notice=notice)))
            self._presented, self._progress_at = None, time.monotonic()

    def _set_side(self, index: int, side: Side) -> None:
        self._sides[index].close()
        self._sides[index], self._presented = side, None

    def _close_sides(self) -> None:
        for side in self._sides:
            side.close()

    def _tell(self, message: str) -> None:
        self._state.notice = message
        _say(message)

    def step_setting(self, axis: str, backwards: bool) -> None:
        active = self._state.active
        params = self._sides[active].params
        if axis not in params:
            how = "without" if self._request.shows_techniques else "with"
            self._state.notice = f"Start the viewer {how} -a technique to set the {axis}"
            return
        if held := self._sides[active].held_axes().get(axis):
            self._state.notice = held[1]
            return
        self._progress_at = time.monotonic()
        for candidate in self._request.steps(params, axis, backwards):
            with suppress(UnsupportedError):
                self._set_side(active, self._new_side(candidate, self._sides))
                return
        self._state.notice = f"The device offers no other {axis} setting"

    def pick(self, pixel: tuple[int, int]) -> None:
        state, zoom = self._state, frame_for(self._chain.size)[1]
        if self._request.shows_techniques:
            state.notice = "Start the viewer without -a technique to see a pixel's footprint"
            return
        state.picked, state.paused = (pixel[0] // zoom, pixel[1] // zoom), True
        for index in state.shown_sides:
            _say("; ".join(" ".join(row) for row in pick_on(self._sides[index], state).rows))

    def save_screenshot(self) -> None:
        try:
            self._tell(f"Saved {screenshots.save_new(self._capture())}")
        except InputError as error:
            self._tell(str(error))

    def print_command(self) -> None:
        state = self._state
        if state.camera.tilt != BENCHMARK_CAMERA.tilt:
            _say(f"The benchmark's camera has a tilt of {BENCHMARK_CAMERA.tilt:g} degrees: Home shows its view")
        cases = [self._sides[index].case for index in state.shown_sides]
        print(run_command(self._request, self._gpu.physical_device.index, cases), flush=True)
        state.notice = "The command is in the terminal"

    def quit(self) -> None:
        raise _Quit


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
