"""One frame of the `passes` suite, and its checks."""

import numpy as np

from vkbench.gpu.compression import Compression, applied_compression
from vkbench.gpu.device import Scope
from vkbench.gpu.measure.meter import Replica
from vkbench.kit.checks import Check, found_within, within
from vkbench.kit.suite import Bench, Metrics, Outcome, Workload
from vkbench.reference.resolve import stored_values, to_stored
from vkbench.suites.passes import reference
from vkbench.suites.passes.designs import COMPRESSIONS, RGBA8, Design
from vkbench.suites.passes.frames import DEPTH_SHOWN_AS, AttachmentFrame, GBufferFrame
from vkbench.suites.passes.layers import BAND_ROWS, CONTENT_SIDE
from vkbench.texture.formats import Format
from vkbench.texture.psnr import psnr
from vkbench.workloads.tiles import repeated_over, repeats_its_tile


class PassesWorkload(Workload):
    def __init__(self, bench: Bench, scope: Scope, design: Design, content: str, size: tuple[int, int]) -> None:
        self._bench, self._design, self._content, self._size = bench, design, content, size
        self._frame = self._new_frame(scope)
        self.passes, self.outputs = self._frame.replica

    def _new_frame(self, scope: Scope) -> AttachmentFrame | GBufferFrame:
        kind = GBufferFrame if self._design.gbuffer else AttachmentFrame
        return kind(scope, self._design, self._content, self._size)

    def replica(self, scope: Scope) -> Replica:
        return self._new_frame(scope).replica

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        design, content, (width, height) = self._design, self._content, self._size
        first, last = (output.reshape(height, width, -1) for output in (outputs[0], outputs[-1]))
        attachments = self._frame.attachments
        metrics: Metrics = {
            "attachment_bytes": sum(image.allocated_bytes for image in attachments),
            "committed_bytes": sum(image.committed_bytes() for image in attachments),
        }
        outcome = Outcome([], metrics, {"width": width, "height": height})
        if design.gbuffer or design.has_frame:
            bounds = (reference.lit_bounds if design.gbuffer else reference.frame_bounds)(design, content)
            outcome.checks.append(_within("frame", RGBA8, first, bounds))
        if isinstance(self._frame, GBufferFrame) and self._frame.merge_status:
            metrics["merged"] = self._frame.merge_status == "MERGED"
            outcome.checks.append(_is_merged(self._frame.merge_status))
        if design.is_stored and design.tests_depth:
            outcome.checks.append(_within("depth", DEPTH_SHOWN_AS, last, reference.depth_bounds(design, content)))
        elif design.is_stored and not design.gbuffer:
            self._check_colour(last, outcome)
        if (
            self._bench.save_images
            and first.shape[2] == RGBA8.block_bytes
            and design.target.name.startswith("R8G8B8A8")
        ):
            outcome.images["frame"] = first
        return outcome

    def _check_colour(self, pixels: np.ndarray, outcome: Outcome) -> None:
        design, format = self._design, self._design.target
        assert isinstance(format, Format)
        applied = applied_compression(self._frame.attachments[-1]) if design.experiment == "usage" else None
        if applied:
            outcome.metrics["compression"] = str(applied)
        if applied and applied.fixed_bits and design.name.startswith("fixed"):
            drawn = to_stored(format, reference.drawn(design, self._content)[0])
            differences = stored_values(format, pixels) - repeated_over(drawn, *pixels.shape[:2])
            errors = np.square(differences)[..., : format.channels].mean(axis=(1, 2))
            outcome.checks.append(_resembles(errors, float(drawn[..., : format.channels].var(axis=(0, 1)).mean())))
            outcome.metrics["psnr_db"] = psnr(float(errors.mean()))
        else:
            bounds = reference.color_bounds(design, format, self._content)
            outcome.checks.append(_within("attachment", format, pixels, bounds))
        if applied and design.name in COMPRESSIONS:
            outcome.checks.append(_is_applied(COMPRESSIONS[design.name], applied))


def _within(name: str, format: Format, frame: np.ndarray, bounds: reference.Bounds) -> Check:
    """Checks a frame's bytes against the bounds of one repeat of the picture, in as many channels as those have."""

    def check(pixels: np.ndarray) -> Check:
        values = stored_values(format, pixels)[..., : bounds[0].shape[2]]
        return within(name, values, *(repeated_over(bound, *pixels.shape[:2]) for bound in bounds))

    if repeats_its_tile(frame, CONTENT_SIDE) and not check(frame[:CONTENT_SIDE, :CONTENT_SIDE].copy()).failure:
        return found_within(name, frame.shape[0] * frame.shape[1], lambda: check(frame))
    return check(frame)


def _resembles(row_errors: np.ndarray, variance: float) -> Check:
    """Vulkan puts no bound on what a fixed rate loses. Each band must be nearer the picture than its mean colour is."""
    bands = np.array_split(row_errors, -(-len(row_errors) // BAND_ROWS))
    worst = float(np.max([band.mean() for band in bands]))
    failure = f"lossy attachment: a band has a mean squared error of {worst:.3g}, and a flat colour {variance:.3g}"
    return Check("lossy attachment", None if worst < variance else failure, seen={"worst_error": worst})


def _is_merged(status: str) -> Check:
    failure = f"the subpasses are not merged: the driver gives the reason {status}"
    return Check("merging", None if status == "MERGED" else failure, "ineffective", confirms_output=False)


def _is_applied(wanted: Compression, applied: Compression) -> Check:
    failure = f"compression control is ignored: the image asked for {wanted}, and the driver applied {applied}"
    return Check("compression", None if applied == wanted else failure, "ineffective", confirms_output=False)
