"""One finished frame of the `antialiasing` suite, with its checks and scores."""

from dataclasses import replace

import numpy as np

from vkbench.gpu.device import Scope
from vkbench.gpu.measure.meter import Replica
from vkbench.gpu.resources import Image
from vkbench.kit.checks import Check, within
from vkbench.kit.suite import Bench, Metrics, Outcome, Params, Workload
from vkbench.suites.antialiasing.chain import Chain, Moment, Square
from vkbench.suites.antialiasing.edge_reference import edge_filter_bounds
from vkbench.suites.antialiasing.frame_checks import DrawnFrame
from vkbench.suites.antialiasing.materials import Materials
from vkbench.suites.antialiasing.resample_reference import resample_bounds
from vkbench.suites.antialiasing.samplers import probed
from vkbench.suites.antialiasing.scores import WALK, frame_scores, regions, sequence_scores
from vkbench.suites.antialiasing.temporal_reference import temporal_bounds
from vkbench.suites.antialiasing.truth import truths
from vkbench.suites.antialiasing.user_filter import UserFilter
from vkbench.texture.formats import Format
from vkbench.texture.texels import to_float
from vkbench.workloads.multisample.axes import size_of
from vkbench.workloads.multisample.checks import SampleLocations
from vkbench.workloads.multisample.traffic import TILED_TRAFFIC, gb_per_s
from vkbench.workloads.sampling.expectation import Expectation
from vkbench.workloads.sampling.texture_parts import LARGEST_SIDE
from vkbench.workloads.scene.quality import error_map

Written = dict[Image, np.ndarray]
"""The bytes of each image that a frame wrote, as uint8 (rows, columns, bytes per pixel)."""


class AntialiasingWorkload(Workload):
    def __init__(self, bench: Bench, scope: Scope, params: Params, user_filter: UserFilter | None) -> None:
        self._bench = bench
        materials = Materials.with_picture(bench.textures.source(params), bench.textures.encoded(params, LARGEST_SIDE))
        self._chain = chain = Chain.of(scope, params, size_of(bench, params), materials, user_filter)
        if chain.history:
            chain.play(WALK[:-1])
        self._moment = chain.moment(WALK[-1])
        self.passes, self.outputs = chain.passes(scope, self._moment), chain.written

    def replica(self, scope: Scope) -> Replica:
        chain = self._chain.replica(scope)
        return Replica(chain.passes(scope, self._moment), chain.written)

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        chain, renderer, technique = self._chain, self._chain.renderer, self._chain.technique
        written = {
            image: data.reshape(image.height, image.width, -1)
            for image, data in zip(chain.written, outputs, strict=True)
        }
        frame, checks = written[chain.output], self._check_drawing(written)
        # A filter's reference needs a right input, and a wrong frame's scores would mean nothing.
        if _are_right(checks):
            checks += self._check_filters(written)
        if technique.user_filter and not technique.user_filter.reference:
            checks = [replace(check, confirms_output=False) for check in checks]
        metrics: Metrics = {
            "memory_bytes": chain.memory_bytes(),
            TILED_TRAFFIC.name: gb_per_s(chain.tiled_bytes(self._moment)),
        }
        (width, height), (drawn_width, drawn_height) = technique.output_size, technique.size
        sizes = {"width": width, "height": height, "drawn_width": drawn_width, "drawn_height": drawn_height}
        sizes["degree"] = renderer.settings.state.anisotropy
        outcome = Outcome(checks, metrics, sizes, images={"frame": frame})
        if _are_right(checks):
            wanted = truths(renderer.materials, technique.output_size)
            parts = regions(technique.output_size, renderer.materials.foliage_size)
            outcome.metrics |= frame_scores(frame, wanted[0], parts) | sequence_scores(chain, wanted, parts)
            if self._bench.save_images:
                outcome.images |= {"error": error_map(frame, wanted[0]), "truth": wanted[0].round().astype(np.uint8)}
        return outcome

    def _check_drawing(self, written: Written) -> list[Check]:
        renderer, frame, gpu = self._chain.renderer, self._chain.frame, self._bench.gpu
        materials = renderer.materials
        floor = probed(gpu, materials.floor.texture.format, renderer.settings.state)
        cards = probed(gpu, materials.foliage.texture.format, renderer.card_state)
        reference = DrawnFrame(
            self._moment.stage.shifted(self._moment.jitter),
            renderer.technique.name,
            frame.format,
            SampleLocations.of(gpu.info, frame.samples, frame.size),
            materials,
            renderer.shading,
            _biased(floor.expectation, renderer.technique.lod_bias),
            _biased(cards.expectation, renderer.technique.lod_bias),
        )
        checks = reference.checks(written[frame.resolved])
        if frame.depth in written:
            checks.append(reference.check_depth(_depths(written[frame.depth])))
        # The two samplers' probes have the same names, so those of the cards are kept only if they failed.
        return [*checks, *floor.checks, *(check for check in cards.checks if check.failure)]

    def _check_filters(self, written: Written) -> list[Check]:
        """Hold each filter to its reference, which is given the input that the device's filter had."""
        chain, technique, checks = self._chain, self._chain.technique, []
        if chain.applied:
            checks += chain.applied.checks(written[chain.frame.resolved], written[chain.filtered])
        if chain.output is not chain.filtered:
            assert isinstance(chain.filtered.format, Format)
            bounds = resample_bounds(
                chain.filtered.format,
                written[chain.filtered],
                Square.between(chain.filtered, chain.output),
                technique.output_size,
            )
            checks.append(within("resampling", written[chain.output][..., :3], *bounds))
        if technique.name == "edge-filter":
            bounds = edge_filter_bounds(written[chain.frame.resolved])
            checks.append(within("edge filter", written[chain.filtered][..., :3], *bounds))
        if chain.history:
            checks += self._check_temporal("temporal", written, chain.read(chain.history), self._moment)
            checks += self._check_next_frame(written)
        return checks

    def _check_temporal(self, name: str, written: Written, history: np.ndarray, moment: Moment) -> list[Check]:
        chain, bits = self._chain, self._bench.gpu.info.limit("subTexelPrecisionBits")
        assert chain.next_history
        depth = _depths(written[chain.frame.depth])
        bounds = temporal_bounds(written[chain.frame.resolved], depth, _halves(history), moment, bits)
        return [
            within(f"{name} filter", written[chain.filtered][..., :3], *bounds.codes),
            within(f"{name} history", _halves(written[chain.next_history])[..., :3], *bounds.history),
        ]

    def _check_next_frame(self, written: Written) -> list[Check]:
        """The timed frame's history is the device's word. The frame after it shows that a history is handed on."""
        chain = self._chain
        assert chain.next_history
        history = written[chain.next_history]
        # The meter may have left poison in the outputs, so the timed frame is drawn once more.
        chain.play(WALK[-1:])
        moment = chain.moment(WALK[-1])
        chain.draw(moment)
        return self._check_temporal(
            "next frame's", {image: chain.read(image) for image in chain.written}, history, moment
        )


def _are_right(checks: list[Check]) -> bool:
    return not any(check.failure and check.verdict == "invalid" for check in checks)


def _biased(expectation: Expectation, bias: float) -> Expectation:
    """A shader's bias adds to the sampler's."""
    return replace(expectation, state=replace(expectation.state, bias=expectation.state.bias + bias))


def _halves(data: np.ndarray) -> np.ndarray:
    return data.view(np.float16).astype(np.float32)


def _depths(data: np.ndarray) -> np.ndarray:
    return to_float(data.view(np.float32 if data.shape[2] == 4 else np.uint16))[..., 0]
