"""Drives a viewer on an X display as a user does, and sees only what a user sees."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageGrab

HERE = Path(__file__).parent
PATIENCE_SECONDS = 120
POLL_SECONDS = 0.02


def until(condition, what):
    """What `condition` returns, once that is not None, False or empty."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not isinstance(result := condition(), np.ndarray) and not result:
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(POLL_SECONDS)
    return result


def read_png(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


class Desktop:
    def __init__(self, display):
        self.display = display
        self.environment = os.environ | {
            "DISPLAY": display,
            "PYGLFW_LIBRARY_VARIANT": "x11",
            "PYTHONPATH": str(HERE.parents[1]),
        }

    def tool(self, *words, check=True):
        command = list(map(str, words))
        done = subprocess.run(
            command, env=self.environment, capture_output=True, text=True, check=check, timeout=PATIENCE_SECONDS
        )
        return done.stdout.strip()


class Viewer:
    def __init__(self, desktop, folder, arguments, environment):
        self.desktop, self.folder = desktop, folder
        self._out, self._err = folder / "stdout.txt", folder / "stderr.txt"
        command = [sys.executable, HERE / "launch.py", "view", *map(str, arguments)]
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                command, cwd=folder, env=desktop.environment | environment, stdout=out, stderr=err
            )

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def stderr(self):
        return self._err.read_text()

    def until(self, condition, what):
        def while_alive():
            assert self.process.poll() is None, self.stderr
            return condition()

        return until(while_alive, lambda: f"{what}\n{self.stderr}")

    def shown(self):
        """Once its first frame is up, and it has the keyboard."""
        search = ("xdotool", "search", "--all", "--pid", self.process.pid, "--name", "format=")
        self.window = self.until(lambda: self.desktop.tool(*search, check=False), "the first frame")
        self.act("windowactivate", "--sync")
        return self

    def act(self, action, *arguments):
        options = [word for word in arguments if str(word).startswith("--")]
        values = [word for word in arguments if word not in options]
        return self.desktop.tool("xdotool", action, *options, self.window, *values)

    def keys(self, *keys):
        self.desktop.tool("xdotool", "key", *keys)

    def mouse(self, x, y, *then):
        self.desktop.tool("xdotool", "mousemove", "--window", self.window, x, y, *then)

    def titled(self, text):
        self.until(lambda: text in self.act("getwindowname"), f"{text!r} in the title")

    def _lines_after(self, act, read, pattern, count=1):
        def found():
            return re.findall(f"^{pattern}\n", read(), re.MULTILINE)

        before = len(found())
        act()
        self.until(lambda: len(found()) >= before + count, pattern)
        return found()[before:]

    def command(self, *keys):
        """What C prints after these keys."""
        return self._lines_after(lambda: self.keys(*keys, "c"), lambda: self.stdout, "(vkbench run .*)")[0]

    def screenshots(self, *keys):
        """The files that the P keys among these save."""
        names = self._lines_after(lambda: self.keys(*keys), lambda: self.stderr, "Saved (.*)", keys.count("p"))
        return [self.folder / name for name in names]

    def screenshot(self, *keys):
        return read_png(self.screenshots(*keys, "p")[0])

    def click(self, x, y, sides=1):
        return self._lines_after(lambda: self.mouse(x, y, "click", 1), lambda: self.stderr, "(pixel .*)", sides)

    def on_screen(self):
        """What the X server shows in the window."""
        facts = self.desktop.tool("xwininfo", "-id", self.window)
        names = ("Absolute upper-left X", "Absolute upper-left Y", "Width", "Height")
        x, y, width, height = (int(re.search(rf"{name}: +(-?\d+)", facts)[1]) for name in names)
        return np.asarray(ImageGrab.grab((x, y, x + width, y + height), xdisplay=self.desktop.display).convert("RGB"))

    def shows(self, picture):
        self.until(lambda: np.array_equal(self.on_screen(), picture), "the window to show the picture")

    def ended(self):
        return self.process.wait(PATIENCE_SECONDS)
