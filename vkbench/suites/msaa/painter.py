"""Draws the `msaa` suite's pattern on the device."""

from dataclasses import replace
from functools import partial

import numpy as np

from vkbench.gpu.commands import Commands, Rectangle
from vkbench.gpu.device import Scope
from vkbench.gpu.pipelines import Bound, Raster, Target, graphics_pipeline
from vkbench.gpu.resources import Buffer
from vkbench.gpu.transfer import upload_buffer
from vkbench.suites.msaa.pattern import FENCE, Pattern, fence, triangles
from vkbench.workloads.multisample.frame import VERTEX_ATTRIBUTES, vertices


def _upload(pattern: Pattern, size: tuple[int, int], scope: Scope) -> tuple[Buffer, list[int]]:
    """The vertices, and the number of triangles of each shade."""
    layers = [triangles(pattern.edges, size, pattern.slopes_along_x)]
    if pattern.shading == "alpha-to-coverage":
        layers.append(fence(size))
    data = np.concatenate([vertices(layer, pattern.palette, size) for layer in layers])
    return upload_buffer(scope, data), np.bincount(np.concatenate([layer.shades for layer in layers])).tolist()


class Painter:
    def __init__(self, scope: Scope, pattern: Pattern, size: tuple[int, int]) -> None:
        self._scope, self._pattern = scope, pattern
        self._vertices, self._triangles_by_shade = scope.borrow((pattern, size), partial(_upload, pattern, size))
        self.triangles = sum(self._triangles_by_shade)

    def _pipelines(self, target: Target) -> tuple[Bound, Bound]:
        """The pipelines of the triangles and of the fence."""
        gpu, by_sample = self._scope.gpu, self._pattern.shading == "sample"
        raster = Raster(VERTEX_ATTRIBUTES, sample_shading=by_sample)
        solid = cut_out = graphics_pipeline(
            gpu, target, "multisample/shapes.vert", "multisample/shapes.frag", (), (by_sample,), raster
        )
        if self._pattern.shading == "alpha-to-coverage":
            raster = replace(raster, alpha_to_coverage=True)
            cut_out = graphics_pipeline(gpu, target, "multisample/shapes.vert", "msaa/fence.frag", raster=raster)
        return Bound(self._scope, solid), Bound(self._scope, cut_out)

    def draw(self, commands: Commands, target: Target, area: Rectangle) -> None:
        solid, cut_out = self._pipelines(target)
        with commands.render(target, clear=self._pattern.palette[0].tolist(), area=area):
            commands.geometry(self._vertices)
            commands.bind(solid)
            first = 0
            for shade, count in enumerate(self._triangles_by_shade):
                if shade == FENCE:
                    commands.bind(cut_out)
                if count:
                    commands.draw(3 * count, first_vertex=3 * first)
                first += count
