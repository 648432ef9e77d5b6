"""The axes of a frame: its size, its samples and their resolve."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from vkbench.errors import InputError
from vkbench.kit.axes import Axis, frame_size, one_of, resolution
from vkbench.kit.suite import Bench, Params
from vkbench.results.schema import Value
from vkbench.workloads.multisample.frame import RESOLVES

SAMPLE_COUNTS = (1, 2, 4, 8, 16)
# The size that `auto` stands for, by whether the device is a software driver and whether the run is quick.
AUTO_SIZES = {
    (False, False): (1920, 1080),
    (False, True): (1280, 720),
    (True, False): (480, 270),
    (True, True): (256, 144),
}


def _resolution_or_auto(axis: str, word: str) -> Sequence[Value]:
    return ["auto"] if word.lower() == "auto" else resolution(axis, word)


SAMPLES = Axis(
    "samples", "Samples per pixel", one_of(*SAMPLE_COUNTS), SAMPLE_COUNTS, label="{}x MSAA", labels={1: "no MSAA"}
)
RESOLVE = Axis(
    "resolve",
    "How samples become pixels; none with one sample",
    one_of(*RESOLVES, "none"),
    RESOLVES,
    follows="samples",
    label="{}",
    labels={"none": ""},
)
RESOLUTION = Axis(
    "resolution",
    "The frame's size; auto suits the device",
    _resolution_or_auto,
    ("auto",),
    condition=True,
    label="{}",
    automatic=("width", "height"),
)


def size_of(bench: Bench, params: Params) -> tuple[int, int]:
    if params["resolution"] == "auto":
        return AUTO_SIZES[bench.gpu.info.is_software, bench.quick]
    return frame_size(params["resolution"])


def with_resolves(cases: Iterable[Params], values: Mapping[str, Sequence[Value]]) -> Iterator[Params]:
    """The cases with a valid resolve: one sample has no resolve, and more samples need one."""
    if list(values["resolve"]) == ["none"] and 1 not in values["samples"]:
        raise InputError("resolve=none goes with samples=1: more samples need a resolve")
    for params in cases:
        if params["samples"] == 1:
            yield params | {axis: "none" for axis in ("resolve", "depth_resolve") if axis in params}
        elif params["resolve"] != "none":
            yield params
