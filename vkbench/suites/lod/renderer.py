"""The `lod` suite on the device: two dispatches that choose and group the instances, and one indirect draw a level."""

import struct

import numpy as np

from vkbench.errors import UnsupportedError
from vkbench.gpu.commands import INDEXED_DRAW_BYTES, Commands, run_once
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.pipelines import Bound, Raster, Target, compute_pipeline, graphics_pipeline
from vkbench.gpu.resources import D32_SFLOAT, R32_UINT, Buffer, Image
from vkbench.gpu.transfer import download, upload_buffer
from vkbench.reference.lod_coverage import DITHER_SIDE
from vkbench.reference.lod_scene import FADE_WIDTH, MOST_LEVELS, Mesh, View
from vkbench.reference.lod_selection import FULL_FADE, Technique
from vkbench.texture.formats import FORMATS

# As in lod_lists.glsl.
CHUNK = 1024
LEVEL_LAYOUT = "=8f2I8x"
SELECT_PUSH = struct.Struct("=28f3I")
# Windows resets a GPU after 2 s, and a busy machine can double a frame's time.
LONGEST_FRAME_SECONDS = 0.8
FIRST_PILOT_INSTANCES, PILOT_GROWTH = 256, 4


def _level_table(mesh: Mesh) -> np.ndarray:
    fade_ranges = FADE_WIDTH * np.diff(mesh.reaches, prepend=0)
    rows = zip(mesh.boxes, mesh.reaches, fade_ranges, mesh.starts, mesh.triangle_counts, strict=False)
    table = b"".join(
        struct.pack(LEVEL_LAYOUT, *centre, reach, *extents, fade_range, 3 * first, 3 * triangles)
        for (centre, extents), reach, fade_range, first, triangles in rows
    )
    return np.frombuffer(table, np.uint8)


class Selector:
    """Turns instances into entries grouped by level, and the draws for them."""

    def __init__(self, scope: Scope, instances: np.ndarray, mesh: Mesh, technique: Technique) -> None:
        gpu = scope.gpu
        gpu.require("drawIndirectFirstInstance")
        self.mesh, self.technique, self.count = mesh, technique, len(instances)
        chunks = -(-self.count // CHUNK)
        self.instances = upload_buffer(scope, instances)
        self.entries = Buffer(scope, 4 * CHUNK * chunks * (2 if technique.fades else 1))
        self.draws = Buffer(scope, INDEXED_DRAW_BYTES * mesh.levels)
        self._tally = Buffer(scope, 4 * (MOST_LEVELS + chunks * (1 + MOST_LEVELS)))
        lists = [upload_buffer(scope, _level_table(mesh)), self._tally, Buffer(scope, 4 * 2 * CHUNK * chunks)]
        select = compute_pipeline(gpu, "lod_select.comp", ("buffer",) * 4)
        self._select = Bound(scope, select, [*lists, self.instances])
        group = compute_pipeline(gpu, "lod_group.comp", ("buffer",) * 5)
        self._group = Bound(scope, group, [*lists, self.entries, self.draws])

    def record(self, commands: Commands, view: View, count: int) -> None:
        """For the first `count` instances."""
        flags = sum(flag << bit for bit, flag in enumerate((view.orthographic, *self.technique)))
        push = SELECT_PUSH.pack(*view.planes.flat, *view.eye_and_scale, count, self.mesh.levels, flags)
        commands.fill(self._tally, 0)
        # If a faulty driver skips a dispatch, the draws must be empty and not poison, which could hang the device.
        commands.fill(self.draws, 0)
        commands.dispatch(self._select, -(-count // CHUNK), push=push)
        commands.dispatch(self._group, -(-count // CHUNK))


class Painter:
    """Draws a selector's entries. A pixel names its instance and level or, if `lit`, holds a grey from 0 to 255."""

    def __init__(self, scope: Scope, selector: Selector, size: tuple[int, int], lit: bool = False) -> None:
        self._gpu, self._selector = scope.gpu, selector
        self.frame = Image(scope, R32_UINT, *size, ("color", "transfer_src", "transfer_dst"))
        depth = Image(scope, D32_SFLOAT, size[0], size[1], ["depth"], transient=True)
        self._target = Target(scope, self.frame, depth)
        constants = (selector.technique.fades, lit)
        pipeline = graphics_pipeline(
            scope.gpu, self._target, "lod.vert", "lod.frag", ("buffer", "buffer"), constants, Raster((3,))
        )
        self._bound = Bound(scope, pipeline, [selector.instances, selector.entries])
        self._geometry = upload_buffer(scope, selector.mesh.vertices), upload_buffer(scope, selector.mesh.triangles)

    def record(self, commands: Commands, view: View) -> None:
        selector, to_clip = self._selector, view.to_clip.T.tobytes()
        with commands.render(self._target, clear=(0, 0, 0, 0)):
            commands.geometry(*self._geometry)
            for level in range(selector.mesh.levels if selector.technique.selects else 1):
                commands.bind(self._bound, to_clip + struct.pack("=I", level))
                commands.draw_indexed_indirect(selector.draws, INDEXED_DRAW_BYTES * level)

    def _run(self, view: View, count: int) -> float:
        """Select and draw, and return the host's seconds."""
        with Scope(self._gpu) as scope:
            commands = Commands(scope)
            self._selector.record(commands, view, count)
            self.record(commands, view)
            return commands.submit() / 1e9

    def render(self, view: View) -> np.ndarray:
        """An untimed frame."""
        self._run(view, self._selector.count)
        return download(self._gpu, self.frame).view(np.uint32).reshape(self.frame.height, self.frame.width)

    def require_short_frames(self, view: View) -> None:
        """Draws ever more of the instances, until it is clear whether all of them would stay far from a watchdog."""
        total = self._selector.count
        count = min(total, FIRST_PILOT_INSTANCES)
        # The first run compiles the shaders; the second shows what a frame costs however few its instances.
        fixed = min(self._run(view, 1), self._run(view, 1))
        while (seconds := self._run(view, count)) * total / count > LONGEST_FRAME_SECONDS:
            more = min(total, count * PILOT_GROWTH)
            allowed = fixed + (LONGEST_FRAME_SECONDS - fixed) * count / more
            # A slow reading may be the host's hiccup, so it is taken again.
            if seconds > allowed and (seconds := min(seconds, self._run(view, count))) > allowed:
                estimate = max(seconds, fixed + (seconds - fixed) * total / count)
                raise UnsupportedError(
                    f"a frame would take about {estimate:.3g} s, since {count} of the {total} instances took "
                    f"{seconds:.2g} s; over {LONGEST_FRAME_SECONDS} s risks the watchdog that resets a device"
                )
            count = more


def dither_tiles(gpu: Gpu) -> np.ndarray:
    """uint8 (fade bytes, rows, columns, 2): where each byte from 1 up covers a tile, and where its negative does."""
    with Scope(gpu) as scope:
        size = FULL_FADE * DITHER_SIDE, DITHER_SIDE
        frame = Image(scope, FORMATS["R8G8B8A8_UNORM"], *size, ("color", "transfer_src"))
        target = Target(scope, frame)
        pipeline = graphics_pipeline(gpu, target, "fullscreen.vert", "lod_dither.frag", raster=Raster(blend="add"))
        with run_once(gpu) as commands, commands.render(target):
            for side in (1, -1):
                commands.bind(Bound(scope, pipeline), struct.pack("=i", side))
                commands.draw(3)
        return download(gpu, frame).reshape(DITHER_SIDE, FULL_FADE, DITHER_SIDE, 4).swapaxes(0, 1)[..., :2]
