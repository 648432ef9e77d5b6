"""Faults that skip or change part of the work."""

from collections.abc import Callable
from itertools import count
from typing import Any

from vkbench.faults.fault import DriverFunction, Fault, Info, in_timed_work, pipeline_state
from vkbench.gpu.binding.api import Interceptor


def _halve_work() -> dict[str, Interceptor]:
    def dispatch(call: DriverFunction, commands: Any, x: int, y: int, z: int) -> Any:
        return call(commands, x, y // 2, z) if y > 1 else call(commands, x // 2, y, z)

    def scissor(call: DriverFunction, commands: Any, first: int, number: int, areas: list[Info]) -> Any:
        extent = areas[0]["extent"]
        return call(commands, first, number, [areas[0] | {"extent": extent | {"height": extent["height"] // 2}}])

    return {"CmdDispatch": dispatch, "CmdSetScissor": scissor}


def _skip_a_submission() -> dict[str, Interceptor]:
    """Interceptors that skip every third submission of each command buffer."""
    submissions: dict[Any, count[int]] = {}

    def begin(call: DriverFunction, commands: Any, info: Info) -> Any:
        submissions[commands] = count(1)
        return call(commands, info)

    def submit(call: DriverFunction, queue: Any, number: int, batches: list[Info], fence: Any) -> Any:
        skipped = next(submissions[batches[0]["pCommandBuffers"][-1]]) % 3 == 0
        return call(queue, 0, None, fence) if skipped else call(queue, number, batches, fence)

    return {"BeginCommandBuffer": begin, "QueueSubmit": submit}


HALF_THE_WORK = in_timed_work("half the threads or pixels skipped", _halve_work)
SUBMISSIONS_SKIPPED = Fault("some submissions skipped", _skip_a_submission)


def _skip_draws(period: int) -> dict[str, Interceptor]:
    draws = count(1)
    return {"CmdDraw": lambda call, *arguments: call(*arguments) if next(draws) % period else None}


def _shorten_draws() -> dict[str, Interceptor]:
    def draw(call: DriverFunction, commands: Any, vertices: int, *rest: Any) -> Any:
        return call(commands, vertices - vertices // 24 * 3, *rest)

    return {"CmdDraw": draw}


DEPTH_TEST_OFF = Fault("depth test off", lambda: pipeline_state("pDepthStencilState", depthTestEnable=False))
DRAWS_SKIPPED = in_timed_work("every second draw skipped", lambda: _skip_draws(2))
DRAWS_SHORTENED = in_timed_work("an eighth of each draw skipped", _shorten_draws)


def _skip_third_indirect_draw() -> dict[str, Interceptor]:
    def draw(call: DriverFunction, commands: Any, draws: Any, offset: int, number: int, stride: int) -> Any:
        return call(commands, draws, offset, 0 if offset == 2 * stride else number, stride)

    return {"CmdDrawIndexedIndirect": draw}


def push_constants_changed(name: str, change: Callable[[bytes], bytes]) -> Fault:
    def push(call: DriverFunction, *arguments: Any) -> Any:
        return call(*arguments[:-1], change(arguments[-1]))

    return in_timed_work(name, lambda: {"CmdPushConstants": push})


INDIRECT_DRAW_SKIPPED = in_timed_work("the third indirect draw skipped", _skip_third_indirect_draw)
