"""Everything that a suite is built from. It is the only part of vkbench that your own suite needs to import."""

from vkbench.errors import UnsupportedError
from vkbench.faults.fault import Fault
from vkbench.gpu.collectors import PipelineStatistics, QueryCollector
from vkbench.gpu.commands import Commands
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.measure.meter import Pass, Replica
from vkbench.gpu.needs import Need
from vkbench.gpu.pipelines import Bound, Target, compute_pipeline, graphics_pipeline
from vkbench.gpu.resources import Buffer, Image, sampler
from vkbench.gpu.transfer import download, upload_buffer, upload_texture
from vkbench.kit.axes import Axis, Sweep, count, format_names, number, one_of, resolution
from vkbench.kit.checks import Check, within
from vkbench.kit.suite import Bench, Metrics, Outcome, Params, Suite, Trial, Workload
from vkbench.results.presentation import (
    Answer,
    Artefacts,
    BestPerRate,
    Budgets,
    CardFigure,
    Cheapest,
    Costs,
    Curves,
    Dots,
    Extremes,
    Flagged,
    Lines,
    Pareto,
    PictureKey,
    Statements,
)
from vkbench.results.schema import Crops, Metric, Time
from vkbench.texture.formats import FORMATS
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.texture import Texture

__all__ = [
    "FORMATS",
    "Answer",
    "Artefacts",
    "Axis",
    "Bench",
    "BestPerRate",
    "Bound",
    "Budgets",
    "Buffer",
    "CardFigure",
    "Cheapest",
    "Check",
    "Commands",
    "Costs",
    "Crops",
    "Curves",
    "Dots",
    "Extremes",
    "Fault",
    "Flagged",
    "Gpu",
    "Image",
    "Lines",
    "Metric",
    "Metrics",
    "Need",
    "Outcome",
    "Params",
    "Pareto",
    "Pass",
    "PictureKey",
    "PipelineStatistics",
    "QueryCollector",
    "Replica",
    "SamplerState",
    "Scope",
    "Statements",
    "Suite",
    "Sweep",
    "Target",
    "Texture",
    "Time",
    "Trial",
    "UnsupportedError",
    "Workload",
    "compute_pipeline",
    "count",
    "download",
    "format_names",
    "graphics_pipeline",
    "number",
    "one_of",
    "resolution",
    "sampler",
    "upload_buffer",
    "upload_texture",
    "within",
]
