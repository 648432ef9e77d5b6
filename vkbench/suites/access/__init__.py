"""What the order of lookups costs, and what that shows of the caches and the memory behind the texture unit."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from types import MappingProxyType

from vkbench.gpu.device import Scope
from vkbench.kit.axes import Axis, format_axis, one_of
from vkbench.kit.suite import Bench, Params, Suite, Values, Workload
from vkbench.results.presentation import Answer, Dots, Flagged, Lines, Statements
from vkbench.results.schema import Case, Metric
from vkbench.suites.access.chain import ChainWorkload
from vkbench.suites.access.copy import CopyWorkload
from vkbench.suites.access.patterns import PatternWorkload
from vkbench.suites.access.profile import PLAIN_FORMAT, derive_profile
from vkbench.suites.access.trials import TRIALS
from vkbench.workloads.copying import COPY_METHODS
from vkbench.workloads.sampling.axes import STAGE
from vkbench.workloads.sampling.sections import SAMPLING_SECTIONS
from vkbench.workloads.sampling.walks import CALIBRATED_SIZES, LOOKUP_RATE
from vkbench.workloads.sampling.working_set import working_sets

PATTERNS = ("coherent", "rotated", "minified", "random", "dependent", "copy")
# As RGBA8 these take from 4 KiB to 512 MiB.
SWEEP = tuple(2**exponent for exponent in range(10, 28))
COARSE_SWEEP = SWEEP[2::2]
# The axis that only one pattern has.
OWN_AXES = {"rotated": "angle", "minified": "mips", "copy": "method"}


class AccessSuite(Suite):
    name = "access"
    description = "Coherent, rotated, minified, random and dependent lookups, from the first cache to memory"
    workload_version = 3
    unit_of_work = "a million lookups, or a million texels read or written by a copy"
    axes = (
        Axis("pattern", "The order of the lookups", one_of(*PATTERNS), PATTERNS, condition=True, label="{}"),
        Axis("angle", "Degrees by which `rotated` turns the picture", one_of(90, 45), (90, 45), (90,), condition=True),
        Axis("method", "What makes the `copy`", one_of(*COPY_METHODS), COPY_METHODS, implied=True),
        Axis("mips", "Whether the `minified` picture has mips", one_of("off", "on"), ("off", "on")),
        format_axis((PLAIN_FORMAT, "BC1_RGB_UNORM", "BC7_UNORM", "ASTC_6x6_UNORM"), (PLAIN_FORMAT,)),
        Axis("tiling", "The image's tiling", one_of("optimal", "linear"), ("optimal", "linear"), ("optimal",)),
        Axis(
            "working_set",
            "Texels read: cache, memory, sweep or a count",
            partial(working_sets, sweep=SWEEP),
            ("memory", "cache", *SWEEP),
            ("memory",),
            condition=True,
        ),
        replace(STAGE, quick=("compute",)),
    )
    metrics = (
        LOOKUP_RATE,
        Metric("cost_over_coherent", "x", "lower", "Time relative to coherent lookups with optimal tiling", "time"),
        Metric("latency_ns", "ns", "lower", "From one dependent lookup to the next", "time"),
        Metric("bytes_per_s", "B/s", "higher", "One texel for each lookup, or read and written by a copy", "time"),
        Metric("share_of_copy", "%", "higher", "Bytes per second, over those of the faster copy", "time"),
        Metric("working_set_bytes", "B", None, "The size of the working set on the device", "memory"),
        Metric("emulated", "", None, "The driver allocates room to unpack this compressed format", headline=False),
        Metric("may_be_tiled", "", None, "The driver may have ignored the linear tiling", needs_legend=True),
        Metric("peak_lookups_per_s", "1/s", "higher", "The highest rate from the first cache", "time"),
        Metric("peak_share_of_copy", "%", "higher", "The share of copy of the same lookups from memory", "time", False),
        Metric("no_clear_level", "", None, "The latency curve that ends here shows no clear cache level", "time"),
        Metric("level_bytes", "B", None, "The size of the cache level that holds this working set", "time"),
        Metric("level_latency_ns", "ns", "lower", "The latency of a lookup that this level serves", "time"),
        Metric("level_lookups_per_s", "1/s", "higher", "The rate of random lookups within this level", "time"),
        Metric("compression_pays", "", None, "Whether the format beats RGBA8 from this working set on", "time"),
    )
    subject = "pattern"
    incidental_sizes = (*CALIBRATED_SIZES, "width", "height", "layers", "images")
    figures = (
        Dots(
            "access-patterns",
            "Sampling rate by access pattern",
            ("lookups_per_s",),
            ("pattern",),
            ("working_set", "stage"),
            {"working_set": ("memory", "cache"), "pattern": PATTERNS[:4]},
        ),
        Lines("access-latency", "Latency against working set, in texels", "working_set", ("latency_ns",), "stage"),
        Lines(
            "access-rate", "Sampling rate against working set, in texels", "working_set", ("lookups_per_s",), "format"
        ),
    )
    findings = (
        Answer(
            "pattern",
            ("From memory, a lookup at random {random vs coherent} one in order.",),
            at={"working_set": "memory"},
            topic="Access",
        ),
        Answer(
            "mips",
            ("Minified without mips, a lookup {off vs on} one with them.", "{if off slower on}Use mips."),
            at={"pattern": "minified", "working_set": "memory"},
            topic="Access",
            rank=2,
        ),
        Statements(
            "level_bytes",
            ("a cache of {level_bytes} ({level_latency_ns})",),
            "The latency shows {}",
            implies=("working_set",),
            topic="Access",
            rank=2,
        ),
        Statements(
            "no_clear_level",
            ("up to {working_set_bytes}",),
            "The latency shows no clear cache level {}",
            topic="Access",
            rank=2,
        ),
        Statements(
            "peak_lookups_per_s",
            (
                "{peak_lookups_per_s} in a {stage} shader",
                ". From memory, they reach {peak_share_of_copy} of a copy's rate",
            ),
            "Lookups peak at {}",
            topic="Access",
            rank=3,
        ),
        *(
            Statements(
                "compression_pays",
                (f"{{format}} is {outcome} {{working_set}} texels",),
                f"Read {order}, {{}}",
                at={"pattern": pattern, "compression_pays": pays},
                topic="Access",
                rank=3,
            )
            for pattern, order in (("coherent", "in order"), ("random", "at random"))
            for pays, outcome in (
                ("from", "faster than RGBA8 from"),
                ("only at", "faster than RGBA8 only at"),
                ("at no size up to", "never faster than RGBA8, up to"),
            )
        ),
        Flagged(
            "tiling",
            "may_be_tiled",
            "This driver runs over another API, and may not honour {} tiling.",
            topic="Access",
            rank=2,
        ),
    )
    specification = MappingProxyType(SAMPLING_SECTIONS | {"chain": "Image Operations: Texel Input Operations"})
    trials = TRIALS
    splits_groups = True

    def cases(self, values: Values, given: frozenset[str]) -> Iterator[Params]:
        """Each pattern at the named working sets, and then the sweeps that the profile is derived from."""

        def first(axis: str) -> Values:
            return {} if axis in given else {axis: values[axis][:1]}

        named = [each for each in values["working_set"] if isinstance(each, str)]
        counts = [each for each in values["working_set"] if isinstance(each, int)]
        # The default sweep is fine only for latency, whose knees need it.
        coarse = counts if "working_set" in given else [count for count in counts if count in COARSE_SWEEP]
        swept = [each for each in values["pattern"] if "working_set" in given or each in ("coherent", "random")]
        plain = {**values, **first("tiling"), **first("stage")}
        if "working_set" not in given and "coherent" in values["pattern"]:
            yield from _combinations({**plain, **first("format"), "pattern": ["coherent"], "working_set": ["cache"]})
        yield from _combinations({**values, **first("format"), **first("tiling"), "working_set": named})
        yield from _combinations({**values, **first("format"), **first("stage"), "working_set": named[:1]})
        if "dependent" in values["pattern"]:
            yield from _combinations({**plain, **first("format"), "pattern": ["dependent"], "working_set": counts})
        others = [pattern for pattern in swept if pattern != "dependent"]
        yield from _combinations({**plain, "pattern": others, "working_set": coarse}, last="format")

    def group(self, params: Params) -> Hashable:
        """What the profile compares is sampled in turns, so that a change of clock speed cannot pass for a knee."""
        if isinstance(params["working_set"], str) or params["pattern"] == "copy":
            return None
        compared = "working_set" if params["pattern"] == "dependent" else "format"
        return frozenset((params | {compared: None}).items())

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> Workload:
        workloads = {"dependent": ChainWorkload, "copy": CopyWorkload}
        return workloads.get(params["pattern"], PatternWorkload)(bench, scope, params)

    def relate(self, cases: Sequence[Case]) -> None:
        derive_profile(cases)


def _combinations(values: Values, last: str = "working_set") -> Iterator[Params]:
    """The cases for these values, in which `last` varies fastest. Each pattern takes only the axes that it has."""
    for pattern in values["pattern"]:
        axes = [OWN_AXES[str(pattern)]] if pattern in OWN_AXES else []
        axes += ["format", "working_set"]
        if pattern != "copy":
            axes += ["stage", "tiling"]
        axes = [*(axis for axis in axes if axis != last), last]
        for combination in product(*(values[axis] for axis in axes)):
            yield {"pattern": pattern, **dict(zip(axes, combination, strict=True))}


SUITE = AccessSuite()
