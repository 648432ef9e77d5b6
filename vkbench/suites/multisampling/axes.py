"""The axes that `msaa` and `scene` share, and their way of making few cases from many axes."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from vkbench.errors import InputError
from vkbench.results.schema import Value
from vkbench.suites.axes import Axis, frame_size, one_of, resolution
from vkbench.suites.base import Bench, Params
from vkbench.suites.multisampling.frame import RESOLVES

SAMPLE_COUNTS = (1, 2, 4, 8, 16)
# What `auto` means, by whether the device is a software driver and whether the run is quick.
AUTO_SIZES = {
    (False, False): (1920, 1080),
    (False, True): (1280, 720),
    (True, False): (480, 270),
    (True, True): (256, 144),
}


def _resolution_or_auto(axis: str, word: str) -> Sequence[Value]:
    return ["auto"] if word.lower() == "auto" else resolution(axis, word)


SAMPLES = Axis("samples", "Samples a pixel", one_of(*SAMPLE_COUNTS), SAMPLE_COUNTS)
RESOLVE = Axis("resolve", "How samples become pixels; none with one sample", one_of(*RESOLVES, "none"), RESOLVES)
RESOLUTION = Axis("resolution", "The frame's size; auto suits the device", _resolution_or_auto, ("auto",))


def size_of(bench: Bench, params: Params) -> tuple[int, int]:
    if params["resolution"] == "auto":
        return AUTO_SIZES[bench.gpu.info.is_software, bench.quick]
    return frame_size(params["resolution"])


class Sweep(NamedTuple):
    """Every combination of the axes in `varied`. The others take their values in `held`, or else their first."""

    varied: tuple[str, ...]
    held: Mapping[str, Sequence[Value]] = {}


def swept(sweeps: Sequence[Sweep], values: Mapping[str, Sequence[Value]], given: frozenset[str]) -> Iterator[Params]:
    """The cases of each sweep, in which an axis that the user gave is always varied."""
    if list(values["resolve"]) == ["none"] and 1 not in values["samples"]:
        raise InputError("resolve=none goes with samples=1: more samples need a resolve")
    for sweep in sweeps:
        chosen = {
            axis: every if axis in given or axis in sweep.varied else sweep.held.get(axis, every[:1])
            for axis, every in values.items()
        }
        for combination in product(*chosen.values()):
            params: Params = dict(zip(chosen, combination, strict=True))
            if params["samples"] == 1:
                yield params | {axis: "none" for axis in ("resolve", "depth_resolve") if axis in params}
            elif params["resolve"] != "none":
                yield params
