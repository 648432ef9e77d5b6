"""A private X server with a window manager, and viewers on it that must leave the validation layer silent."""

import os
import shlex
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from tests.viewer.desktop import Desktop, Viewer, until

# A mouse binding would hold each click back, and let later keys overtake it. An animation would cover the window.
OPENBOX_SETTINGS = "<openbox_config><mouse/><theme><animateIconify>no</animateIconify></theme></openbox_config>"


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def desktop(tmp_path_factory):
    home = tmp_path_factory.mktemp("desktop")
    server = ["Xvfb", "-displayfd", "1", "-screen", "0", "1024x768x24", "-nolisten", "tcp", "-noreset"]
    with running(server, stdout=subprocess.PIPE) as xvfb:
        desktop = Desktop(f":{int(xvfb.stdout.readline())}")
        (home / "rc.xml").write_text(OPENBOX_SETTINGS)
        manager = ["openbox", "--sm-disable", "--config-file", home / "rc.xml"]
        manager += ["--startup", shlex.join(["touch", str(home / "ready")])]
        with running(manager, env={"PATH": os.environ["PATH"], "HOME": str(home), "DISPLAY": desktop.display}):
            until((home / "ready").exists, "the window manager")
            yield desktop


@pytest.fixture
def view(desktop, tmp_path):
    """view("--frames", 1, env={...}) starts a viewer in tmp_path."""

    def finish(viewer):
        if viewer.process.poll() is None:
            try:
                viewer.keys("q")
                assert viewer.ended() == 0, viewer.stderr
            finally:
                viewer.process.kill()
        assert "VALIDATION" not in viewer.stderr and "Traceback" not in viewer.stderr, viewer.stderr

    def start(*arguments, env=None):
        viewer = Viewer(desktop, tmp_path, arguments, env or {})
        started.callback(finish, viewer)
        return viewer

    with ExitStack() as started:
        yield start
