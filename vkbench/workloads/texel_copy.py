"""A render pass that reads every texel of one image and writes it to another."""

from vkbench.gpu.commands import Commands
from vkbench.gpu.device import Scope
from vkbench.gpu.pipelines import Bound, Target, graphics_pipeline
from vkbench.gpu.resources import Image, sampler
from vkbench.texture.sampler_state import SamplerState


class TexelCopy:
    def __init__(self, scope: Scope, source: Image, destination: Image, shift: int = 0) -> None:
        """The picture is rolled left by `shift` texels."""
        self._target = Target(scope, destination, load="DONT_CARE")
        shaders = ("fullscreen.vert", "texel_copy.frag")
        pipeline = graphics_pipeline(scope.gpu, self._target, *shaders, ("texture",), (shift,))
        self._bound = Bound(scope, pipeline, [(source.view(), sampler(scope, SamplerState("nearest")))])

    def record(self, commands: Commands, _repeat: int = 0) -> None:
        with commands.render(self._target, [self._bound]):
            commands.bind(self._bound)
            commands.draw(3)
