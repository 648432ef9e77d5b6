"""One kind of lookup on the device, with its probes."""

from dataclasses import replace
from functools import partial
from math import log2

import numpy as np

from vkbench.errors import UnsupportedError
from vkbench.gpu.binding.api import Struct, vk
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.resources import Buffer, Image, sampler
from vkbench.gpu.transfer import require_sampling, upload_buffer, upload_stack
from vkbench.kit.checks import Check
from vkbench.kit.suite import Outcome, Params
from vkbench.reference.precision import Precision
from vkbench.suites.lookups import stacks
from vkbench.suites.lookups.kinds import DEPTH_FORMATS, KINDS, LOADED_FORMATS, Kind
from vkbench.suites.lookups.reference import Reference
from vkbench.texture.formats import FORMATS
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.stack import Stack
from vkbench.workloads.sampling.causes import faulty_states, with_cause
from vkbench.workloads.sampling.expectation import Bounds, kept_by_threads
from vkbench.workloads.sampling.kernel import Mode, Program, Walk, footprint, lookups_per_round, plain_program
from vkbench.workloads.sampling.probes import sampler_checker
from vkbench.workloads.sampling.walks import SINGLE_LOOKUPS_SIZE, WalkWorkload, patch_walk, short_walks

# Texels per pixel. A trilinear lookup then blends levels 0 and 1, and a bilinear one reads level 0.
SCALE = 1.5
# These LODs cover the top level, a blend, and the last levels, where most of a cube's texels are at an edge.
PROBE_LODS = (0.0, 1.3125, 3.6875)
# The bounds of probes with an explicit LOD are the same in both stages.
_probe_bounds = kept_by_threads(1024)(Reference.bounds)


def timed_walk(gpu: Gpu, kind: Kind, stack: Stack) -> Walk:
    scale = 1 if kind.operation == "load" else SCALE
    # A cube's face spans two units of direction.
    is_cube = kind.shape.startswith("cube")
    span = 2 if is_cube else 1
    walk = patch_walk(gpu.info, footprint(span * scale, span * scale, 0, (stack.width, stack.height)), log2(scale))
    if is_cube:
        # The walk crosses a face from beyond one corner to beyond the other.
        return replace(walk, origin=(-1.15, -1.1), step=(2.2 / walk.count, 2.1 / walk.count), third=(1, 0, 0, 0))
    if kind.operation == "load":
        return replace(walk, step=(5 / stack.width, 3 / stack.height), zigzags=kind.binding in ("texture", "image"))
    if kind.shape == "array":
        return replace(walk, zigzags=len(stack.levels[0]) > 1)
    if kind.operation == "compare":
        return replace(walk, third=(0.2, 0.002, 0.001, 0.6 / walk.count))
    return replace(walk, third=(-0.26, 0.05 / stack.depth, 0.03 / stack.depth, 1.47 / walk.count))


def sweeping_walks(kind: Kind, lod: float) -> list[Walk]:
    """Single lookups from -1 to 2 on every axis, at every sub-texel position, or over all of a cube's surface."""
    columns, rows = SINGLE_LOOKUPS_SIZE
    if not kind.shape.startswith("cube"):
        third = (0.2, 0.011, 0.03, 0) if kind.operation == "compare" else (-1, 0.063, 0.15, 0)
        by_x, by_y = (3.01 / columns, 0.0029), (0.0017, 2.77 / rows)
        return [Walk((-1 + at / 97, -1 + at / 23), by_x, by_y, lod, first_layer=at, third=third) for at in range(3)]
    walks = []
    for face in range(6):
        # The first and last rows run along two edges into their corners, and the first and last columns the other two.
        plane = np.array([(-0.99, -0.985, 1), (2 / (columns - 1), 0, 0), (0, 2 / (rows - 1), 0)])
        for _ in range(face):
            plane = plane[:, [1, 2, 0]] * (1, 1, -1)
        (origin, by_x, by_y), (start, per_x, per_y) = map(tuple, plane[:, :2]), plane[:, 2]
        walks.append(Walk(origin, by_x, by_y, lod, first_layer=face, third=(start, per_x, per_y, 0)))
    return walks


class LookupsWorkload(WalkWorkload):
    def __init__(self, scope: Scope, stack: Stack, params: Params) -> None:
        gpu, kind = scope.gpu, KINDS[params["kind"]]
        self._kind, self._params, self._stack = kind, params, stack
        self._depth_format = DEPTH_FORMATS[params["format"]][0] if kind.operation == "compare" else None
        self._require_support(gpu)
        state = SamplerState(params.get("filter", "bilinear" if kind.operation in ("compare", "reduce") else "nearest"))
        self._sampler = sampler(scope, state, **self._sampler_fields())
        implicit = params["stage"] == "fragment" and kind.operation == "filter"
        precision, reduction = Precision.of(gpu.info), params.get("reduction", "")
        self._reference = Reference(kind, stack, state, precision, implicit, reduction, lookups_per_round(gpu.info))
        program = self._program(self._upload(scope, stack), implicit)
        super().__init__(scope, params["stage"], [program], timed_walk(gpu, kind, stack))

    def _require_support(self, gpu: Gpu) -> None:
        kind, name = self._kind, self._params["format"]
        if kind.feature:
            gpu.require(kind.feature)
        support = gpu.info.formats.get(name)
        features = [*support.optimal, *support.buffer] if support else []
        if kind.binding in ("image", "buffer") and name not in LOADED_FORMATS:
            raise UnsupportedError(f"storage is read only as {', '.join(LOADED_FORMATS)}")
        if kind.binding == "texture" and not self._depth_format:
            require_sampling(gpu, self._stack.format, kind.operation == "filter")
        needed = {
            "sampled_image_filter_minmax": kind.operation == "reduce",
            "sampled_image_depth_comparison": kind.operation == "compare" and gpu.info.has_feature_flags_2,
            "storage_image": kind.binding == "image",
            "uniform_texel_buffer": kind.binding == "texel buffer",
        }
        if lacking := [feature for feature, is_needed in needed.items() if is_needed and feature not in features]:
            raise UnsupportedError(f"{name} lacks {lacking[0]} here")

    def _sampler_fields(self) -> dict[str, object]:
        if self._kind.operation == "compare":
            return {"compareEnable": True, "compareOp": vk.COMPARE_OP_LESS_OR_EQUAL}
        if self._kind.operation == "reduce":
            mode = getattr(vk, f"SAMPLER_REDUCTION_MODE_{self._params['reduction'].upper()}")
            return {"pNext": Struct("VkSamplerReductionModeCreateInfo", reductionMode=mode)}
        return {}

    def _upload(self, scope: Scope, stack: Stack) -> Buffer | Image:
        binding = self._kind.binding
        if binding in ("buffer", "texel buffer"):
            return upload_buffer(scope, stack.levels[0], stack.format if binding == "texel buffer" else None)
        if self._kind.operation != "filter":
            stack = replace(stack, levels=stack.levels[:1])
        return upload_stack(scope, stack, "storage" if binding == "image" else "sampled", self._depth_format)

    def _program(self, source: Buffer | Image, implicit: bool) -> Program:
        kind, name, layers = self._kind, self._params["format"], 1
        shader, option = kind.shader, 0
        resource: object = source
        if isinstance(source, Buffer):
            option = list(LOADED_FORMATS).index(name) if kind.binding == "buffer" else 0
        elif kind.binding == "image":
            shader, resource = f"{shader}_{LOADED_FORMATS[name]}", source.view()
        elif shader:
            resource, layers = (source.view(kind.shape), self._sampler), max(source.layers // 6, 1)
        else:
            return plain_program(Mode.IMPLICIT if implicit else Mode.EXPLICIT_LOD, source, self._sampler)
        return Program(f"lookups/kinds.{shader}", (implicit, option), (kind.binding,), (resource,), layers)

    def bounds(self, walk: Walk, columns: np.ndarray, rows: np.ndarray) -> Bounds:
        return self._reference.bounds(walk, columns, rows)

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        checks = self._trilinear_curve()
        with Scope(self._gpu) as scope:
            probes = self._probes(scope)
            bilinear = replace(probes[0], name="percentage-closer filter")
            if self._kind.operation == "compare" and not bilinear.failure:
                checks.append(bilinear)
            elif self._kind.operation == "compare":
                self._reference = replace(self._reference, any_weights=True)
                probes = self._probes(scope)
                failure = "depth comparisons are not filtered with bilinear weights, which Vulkan does not require"
                checks.append(replace(bilinear, failure=failure, verdict="ineffective"))
        stack = self._stack
        sizes = {"width": stack.width, "height": stack.height, "depth": stack.depth, "levels": len(stack.levels)}
        sizes |= {"layers": stack.layers, "faces": stack.faces}
        outcome = Outcome([*probes, *self.output_checks(outputs), *checks], sizes=sizes | self.walk_sizes)
        if self._kind.shape == "cube" and self._stage == "compute" and not probes[0].failure:
            outcome.metrics["needs_draw"] = self._gpu.shared("cube needs a draw", self._fails_before_a_draw)
        return outcome

    def _fails_before_a_draw(self) -> bool:
        reference = replace(self._reference, stack=stacks.noise("cube", FORMATS["R8G8B8A8_UNORM"], stacks.PROBE_SIDE))
        with Scope(self._gpu) as scope:
            program = self._program(upload_stack(scope, reference.stack, draw=False), implicit=False)
            walks = [(program, walk, reference.bounds) for walk in sweeping_walks(self._kind, 0)]
            return bool(self.check_walks("", walks).failure)

    def _trilinear_curve(self) -> list[Check]:
        """A flattened blend of levels is reported as in the other suites, and the other checks then allow for it."""
        reference = self._reference
        if not reference.state.blends_levels:
            return []
        checker = sampler_checker(self._gpu, reference.stack.format, self._stage, reference.state, self._sampler)
        checks = checker.check_curve_and_widen()
        self._reference = replace(reference, precision=checker.expectation.precision)
        return checks

    def _probes(self, scope: Scope) -> list[Check]:
        """Checks lookups in noise, which show errors that the timed picture may hide."""
        kind = self._kind
        side = stacks.SIDE if kind.operation == "load" else stacks.PROBE_SIDE
        timed = replace(self._reference, stack=stacks.noise(kind.shape, self._stack.format, side))
        source, explicit = self._upload(scope, timed.stack), replace(timed, implicit=False)
        program = self._program(source, implicit=False)
        singles = [
            replace(walk, first_layer=walk.first_layer % program.layers)
            for lod in (PROBE_LODS if timed.state.mipmapped else PROBE_LODS[:1])
            for walk in sweeping_walks(kind, lod)
        ]
        whole = timed_walk(self._gpu, kind, timed.stack)
        timed_program = self._program(source, timed.implicit)
        short = [(timed_program, walk, timed.bounds) for walk in short_walks(self._gpu.info, whole)]

        def check_as(state: SamplerState) -> Check:
            bounds = partial(_probe_bounds, replace(explicit, state=state))
            return self.check_walks("probe texture", [(program, walk, bounds) for walk in singles])

        check = check_as(timed.state)
        if check.failure:
            fitting = (text for text, state in faulty_states(timed.state) if not check_as(state).failure)
            check = with_cause(check, next(fitting, None))
        return [check, self.check_walks("probe walk", short)]
