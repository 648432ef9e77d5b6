"""Every shader that the sampling suites can time, and its machine code for a GPU of the catalogue."""

import re
import subprocess
import tempfile
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from vkbench.catalogue.entries import entries
from vkbench.gpu.device import Gpu
from vkbench.gpu.instance import Instance
from vkbench.gpu.measure.executables import executables_of
from vkbench.gpu.pipelines import Target, compute_pipeline, graphics_pipeline
from vkbench.gpu.resources import RGBA32_UINT, Image
from vkbench.suites.lookups import SUITE
from vkbench.suites.lookups.kinds import KINDS, LOADED_FORMATS
from vkbench.workloads.sampling.kernel import GPU_ROUND, GROUP, Mode

BARE_LOOKUPS = Path(__file__).with_name("bare_lookups.glsl")


class Loop(NamedTuple):
    name: str
    shader: str | Path
    constants: tuple[int, ...]
    bindings: tuple[str, ...]
    feature: str = ""

    @property
    def stage(self):
        return "compute" if str(self.shader).endswith("comp") else "fragment"


def timed_loops():
    for stage in ("comp", "frag"):
        usual = Mode.IMPLICIT if stage == "frag" else Mode.EXPLICIT_LOD
        plain = {"2d": (usual, 0, 0), "array": (usual, 1, 0)}
        if stage == "comp":
            plain["gradients"] = Mode.EXPLICIT_GRADIENTS, 0, 0
        for (name, constants), precision in product(plain.items(), ("", "_mediump")):
            yield Loop(name, f"sampling/lookups{precision}.{stage}", (GPU_ROUND, *constants), ("texture",) * 2)
        if stage == "frag":
            yield Loop("min-max", "sampling/lookups.frag", (GPU_ROUND, Mode.EXPLICIT_LOD, 0, 0), ("texture",) * 2)
        yield Loop("random", f"sampling/lookups.{stage}", (GPU_ROUND, Mode.EXPLICIT_LOD, 1, 1), ("texture",) * 2)
        for name, kind in KINDS.items():
            variants = {name: (kind.shader, 0)} if kind.shader else {}
            if kind.binding == "image":
                variants = {f"{name} {each}": (f"{kind.shader}_{each}", 0) for each in LOADED_FORMATS.values()}
            if kind.binding == "buffer":
                variants = {f"{name} {each}": (kind.shader, at) for at, each in enumerate(LOADED_FORMATS.values())}
            implicit = int(stage == "frag" and kind.operation == "filter")
            for label, (shader, option) in variants.items():
                constants = GPU_ROUND, implicit, option
                yield Loop(label, f"lookups/kinds.{shader}.{stage}", constants, (kind.binding,), kind.feature)
        yield Loop("chain", f"access/chain.{stage}", (), ("texture",))


@cache
def compiled_loops(device):
    """The executable of each loop that the GPU has the features for."""
    return _compiled(device, timed_loops())


def compiled_bare_loops(device, loops):
    """For each loop, the executable of the same kernel and lookups with no arithmetic for their addresses."""
    with tempfile.TemporaryDirectory() as folder:
        bare = {loop: _bare_loop(loop, Path(folder)) for loop in loops}
        compiled = _compiled(device, dict.fromkeys(bare.values()))
    return {loop: compiled[each] for loop, each in bare.items()}


def _bare_loop(loop, folder):
    *_, variant, stage = loop.shader.split(".")
    constants, macros = loop.constants, ["-DHAS_DERIVATIVES"] if stage == "frag" else []
    if loop.shader.startswith("sampling"):
        variant, constants = {"2d": "plain", "random": "array"}.get(loop.name, loop.name), constants[:1]
    binary = folder / f"{variant}.{stage}"
    if not binary.exists():
        options = ["--quiet", "--target-env", "vulkan1.1", "-S", stage, f"-D{variant.upper()}", *macros]
        subprocess.run(["glslangValidator", *options, "-o", binary, BARE_LOOKUPS], check=True)
    return Loop(variant, binary, constants, loop.bindings[:1])


def _compiled(device, loops):
    driver, compiled = entries()[device].driver, {}
    # The validation layer sees these shaders when their suites run.
    with mock.patch.object(Instance, "message_sink", None), Instance(gpu=device) as instance:
        instance.start(dict(driver.listing_variables), keep_log=True)
        with Gpu(instance.select(), SUITE.needs) as gpu:
            target = Target(gpu.scope, Image(gpu.scope, RGBA32_UINT, *GROUP, ("color",)), load="DONT_CARE")
            for loop in (each for each in loops if not each.feature or gpu.has(each.feature)):
                if loop.stage == "compute":
                    pipeline = compute_pipeline(gpu, loop.shader, (*loop.bindings, "buffer"), loop.constants)
                else:
                    shaders = "fullscreen.vert", loop.shader
                    pipeline = graphics_pipeline(gpu, target, *shaders, loop.bindings, loop.constants)
                compiled[loop] = executables_of(gpu, pipeline, with_assembly=True)[-1]
    return _with_printed_code(compiled, driver.listing, instance.link.log) if driver.listing else compiled


def _with_printed_code(compiled, patterns, log):
    """Some drivers only print their machine code: for each pipeline, and again for its copy that gives statistics."""
    part, code = patterns
    for stage in ("compute", "fragment"):
        printed = re.findall(part.replace("STAGE", stage.upper()), log)[1::2]
        for loop, text in zip([each for each in compiled if each.stage == stage], printed, strict=True):
            compiled[loop] = compiled[loop]._replace(assembly="\n".join(re.findall(code, text)))
    return compiled
