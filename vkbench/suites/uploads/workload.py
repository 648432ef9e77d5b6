"""One upload of the `uploads` suite: alone, and while a frame is drawn. Both are read back through a sampler."""

from collections.abc import Mapping, Sequence
from statistics import median

import numpy as np

from vkbench.gpu.commands import Commands, Piece, run_once
from vkbench.gpu.device import Scope
from vkbench.gpu.measure.clock import clock_name
from vkbench.gpu.measure.meter import POISON_WORD, Pass
from vkbench.gpu.pipelines import Bound, Target, graphics_pipeline
from vkbench.gpu.resources import Buffer, Image, sampler
from vkbench.gpu.transfer import download_later, upload_buffer
from vkbench.kit.checks import Check, within
from vkbench.kit.criteria import Ranges
from vkbench.kit.suite import Metrics, Outcome, Workload
from vkbench.results.schema import Time
from vkbench.suites.uploads.frame import Frame
from vkbench.suites.uploads.paths import HOST_PASS, Path
from vkbench.suites.uploads.payload import READ_WIDTH, Payload
from vkbench.texture.formats import FORMATS
from vkbench.texture.sampler_state import SamplerState
from vkbench.timing.statistics import median_interval

ALONE, MEANWHILE = "frame alone", "frame meanwhile"
READ_CHECKS = ("sampled texels", "texels sampled meanwhile")
# So many bytes are compared at once, which stay in the CPU's cache.
COMPARED_BYTES = 2**18


def _differing_bytes(found: np.ndarray, wanted: np.ndarray) -> int:
    parts = (slice(start, start + COMPARED_BYTES) for start in range(0, len(wanted), COMPARED_BYTES))
    return sum(int(np.count_nonzero(found[part] != wanted[part])) for part in parts)


class UploadsWorkload(Workload):
    def __init__(self, scope: Scope, payload: Payload, path: Path) -> None:
        self._scope, self._payload, self._path, self.units = scope, payload, path, len(payload.textures)
        self._places = upload_buffer(scope, payload.places())
        self._junk = Buffer(scope, -(-payload.textures[0].levels[0].size // 4) * 4)
        with run_once(scope.gpu) as commands:
            commands.fill(self._junk, POISON_WORD)
        poison = Pass("poison", self._poison, counted=False)
        self._upload = [poison, *path.passes()]
        read, picture = self._read_back()
        self.passes, self.outputs = [*self._upload, read], [picture]
        # The host's clock cannot tell when a frame ends while the host is still copying.
        self._frame = scope.borrow("frame beside uploads", Frame) if clock_name(scope.gpu) == "device" else None
        if self._frame:
            read, picture = self._read_back()
            alone = Pass(ALONE, self._frame.draw_alone, counted=False)
            self.passes += [poison, alone, *path.beside(MEANWHILE, self._frame.draw_again), read]
            self.outputs += [picture, self._frame.image]

    def _poison(self, commands: Commands, _repeat: int) -> None:
        commands.discard(self._path.images, "transfer_dst")
        for image in self._path.images:
            commands.overlap()
            commands.copy_to_image(self._junk, image, [Piece(0, level) for level in range(image.levels)])

    def _read_back(self) -> tuple[Pass, Image]:
        scope, rows, images = self._scope, self._payload.rows_each, self._path.images
        size = READ_WIDTH, rows * len(images)
        picture = Image(scope, FORMATS["R32G32B32A32_SFLOAT"], *size, ("color", "transfer_src", "transfer_dst"))
        target, shaders = Target(scope, picture, load="DONT_CARE"), ("fullscreen.vert", "uploads/read_back.frag")
        pipeline = graphics_pipeline(scope.gpu, target, *shaders, ("texture", "buffer"), (READ_WIDTH,))
        nearest = sampler(scope, SamplerState("nearest", "clamp"), maxLod=float(self._payload.levels))
        bounds = [Bound(scope, pipeline, [(image.view(), nearest), self._places]) for image in images]

        def record(commands: Commands, _repeat: int) -> None:
            with commands.render(target, bounds):
                for index, bound in enumerate(bounds):
                    commands.viewport((0, index * rows, READ_WIDTH, rows))
                    commands.bind(bound)
                    commands.draw(3)

        return Pass("read back", record, counted=False), picture

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        payload, (low, high) = self._payload, self._payload.bounds
        checks = [
            within(name, output.view(np.float32).reshape(low.shape), low, high)
            for name, output in zip(READ_CHECKS, outputs[:2], strict=False)
        ]
        checks.append(self._check_every_byte())
        sizes = {"width": payload.size[0], "height": payload.size[1], "levels": payload.levels}
        sizes["textures"] = len(payload.textures)
        if self._frame:
            checks.append(self._frame.check(outputs[-1]))
            sizes["frame_passes"] = 2 * self._frame.rounds
        metrics = self._path.metrics | {"upload_bytes": payload.texture_bytes}
        if payload.unpack_ns:
            metrics["unpack_ns"] = payload.unpack_ns
        return Outcome(checks, metrics, sizes)

    def _check_every_byte(self) -> Check:
        """Uploads once more, and copies every level back, since the sampler reads only some thousands of texels."""
        gpu = self._scope.gpu
        for each in self._upload:
            if each.before:
                each.before()
            with run_once(gpu) as commands:
                each.record_once(commands)
        downloads = [
            (download_later(gpu, image.level(level)), data)
            for image, texture in zip(self._path.images, self._payload.textures, strict=True)
            for level, data in enumerate(texture.levels)
        ]
        wrong = sum(_differing_bytes(download(), data) for download, data in downloads)
        total = len(self._path.images) * self._payload.texture_bytes
        failure = f"bytes: {wrong} of the {total} that were uploaded came back changed" if wrong else None

        def criteria() -> list[Ranges]:
            pairs = ((download()[None, :, None], data[None, :, None]) for download, data in downloads)
            return [Ranges("each byte of a level", found, data, data) for found, data in pairs]

        return Check("bytes", failure, seen={"checked": total, "wrong": wrong}, criteria=criteria)

    def timed_metrics(self, time: Time) -> Metrics:
        return {"bytes_per_s": self._payload.texture_bytes / time.median_ns * 1e9}

    def sampled_metrics(self, counted_ns: Sequence[float], passes_ns: Mapping[str, Sequence[float]]) -> Metrics:
        metrics: Metrics = {"host_ns": median(passes_ns[HOST_PASS])}
        if self._frame and min(passes_ns[ALONE]) > 0:
            # Each sample holds both frames, so their ratio is free of slow drift.
            pairs = zip(passes_ns[MEANWHILE], passes_ns[ALONE], strict=True)
            slowdowns = [100 * (meanwhile / alone - 1) for meanwhile, alone in pairs]
            low, high = median_interval(slowdowns)
            metrics |= {"frame_slowdown": median(slowdowns), "frame_slowdown_low": low, "frame_slowdown_high": high}
            metrics["least_frame_slowdown"] = max(low, 0)
            metrics["frame_ns"] = median(passes_ns[ALONE]) * self.units
        return metrics
