"""One frame of the `scene` suite, with its checks and scores."""

import numpy as np

from vkbench.gpu.device import Scope
from vkbench.gpu.measure.meter import Replica
from vkbench.gpu.transfer import texture_allocation
from vkbench.kit.suite import Bench, Metrics, Outcome, Params, Workload
from vkbench.texture.storage import PLAIN
from vkbench.workloads.multisample.axes import size_of
from vkbench.workloads.multisample.checks import SampleLocations
from vkbench.workloads.multisample.traffic import TILED_TRAFFIC, gb_per_s, modelled_bytes
from vkbench.workloads.sampling.probes import sampler_checker
from vkbench.workloads.sampling.texture_parts import LARGEST_SIDE, shared_texel_ranges
from vkbench.workloads.scene.checks import check_edges_and_floor, check_interiors
from vkbench.workloads.scene.floor import Projection
from vkbench.workloads.scene.quality import (
    CAMERAS,
    as_displayed,
    error_map,
    mean_taps,
    sampler_maps,
    score_frames,
    truths,
)
from vkbench.workloads.scene.renderer import RenderSettings, SceneRenderer, within_limit
from vkbench.workloads.scene.scenery import pixel_shades


class SceneWorkload(Workload):
    def __init__(self, bench: Bench, scope: Scope, params: Params) -> None:
        self._bench, self._source = bench, bench.textures.source(params)
        texture = within_limit(bench.textures.encoded(params, LARGEST_SIDE))
        levels = bench.textures.level_count(params)
        self._top_level = levels - len(texture.levels)
        self._view = Projection(CAMERAS[0], size_of(bench, params))
        renderer = SceneRenderer(scope, texture, self._source, RenderSettings.of(params), self._view.size)
        self._renderer = renderer
        self._texture_bytes = renderer.image.allocated_bytes
        if self._top_level:
            size = self._source.width, self._source.height
            self._texture_bytes = texture_allocation(bench.gpu, texture.format, *size, levels)
        self._draw = renderer.draw(scope, CAMERAS[0])
        self.passes, self.outputs = renderer.frame.timed_passes(self._draw), [renderer.frame.resolved]

    def replica(self, scope: Scope) -> Replica:
        frame = self._renderer.another_frame(scope)
        return Replica(frame.timed_passes(self._draw), [frame.resolved])

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        renderer, view, gpu = self._renderer, self._view, self._bench.gpu
        texture, settings, (width, height) = renderer.texture, renderer.settings, view.size
        frame = outputs[0].reshape(height, width, -1)

        # The probes come first, since they settle whether the frame is held to the anisotropy that was asked.
        checker = sampler_checker(gpu, texture.format, "fragment", settings.state, renderer.sampler)
        probes = checker.checks()
        locations = SampleLocations.of(gpu.info, settings.samples, view.size)
        checks = [
            check_interiors(pixel_shades(view.camera, view.size), settings.target, frame),
            check_edges_and_floor(
                view,
                settings.target,
                frame,
                shared_texel_ranges(texture),
                checker.expectation,
                renderer.shading,
                locations,
                settings.resolve,
            ),
            *probes,
        ]

        # The scene's shader draws the texels as they are stored, so a flipped or swizzled file is not its picture.
        is_scored = self._source.can_score(texture.format) and texture.storage == PLAIN
        frame = as_displayed(settings.target, frame)
        frames = [frame, *(as_displayed(settings.target, renderer.render(each)) for each in CAMERAS[1:] if is_scored)]
        texture_bytes, attachment_bytes = self._texture_bytes, renderer.frame.committed_bytes()
        pixel_bytes = settings.target.block_bytes, renderer.frame.depth.format.block_bytes
        tiled_bytes, _ = modelled_bytes(width * height, *pixel_bytes, settings.samples, settings.resolve)
        metrics: Metrics = {
            **(score_frames(frames, self._source, self._top_level) if is_scored else {}),
            "texture_bytes": texture_bytes,
            "attachment_bytes": attachment_bytes,
            "memory_bytes": texture_bytes + attachment_bytes,
            TILED_TRAFFIC.name: gb_per_s(tiled_bytes),
            "mean_taps": mean_taps(view, texture, settings.state),
        }
        sizes = {"width": width, "height": height, "texture_width": texture.width, "texture_height": texture.height}
        outcome = Outcome(checks, metrics, sizes)
        if self._bench.save_images:
            outcome.images = {"frame": frame.round().astype(np.uint8)}
            if is_scored:
                outcome.images["error"] = error_map(frame, truths(self._source, self._top_level, view.size)[0])
            outcome.images |= sampler_maps(view, texture, settings.state)
        return outcome
