"""The `gpu_benchmark` fixture, which gives pytest-benchmark a device's times.

pytest loads this in every project that has vkbench installed, so it imports the rest only inside the fixture.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from vkbench.results.schema import Case, Run


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("vkbench")
    group.addoption("--vkbench-device", metavar="D", help="An index or part of a name. Default: the fastest kind.")
    group.addoption("--vkbench-host", metavar="HOST", help="Use that machine: ssh://NAME or adb://SERIAL.")
    group.addoption("--vkbench-quick", action="store_true", help="Smaller frames and shorter timing.")


@pytest.fixture
def gpu_benchmark(request: pytest.FixtureRequest, benchmark: Any) -> Callable[..., "Case"]:
    """gpu_benchmark(suite, **axes) runs and checks one case, and records each device time as a round."""
    from vkbench.api import list_cases, run_cases, shader_suite
    from vkbench.errors import InputError
    from vkbench.runner.devices import means_every_device
    from vkbench.runner.request.request import ShaderInputs
    from vkbench.shading.compiling.languages import is_shader_file
    from vkbench.timing.rules import SHORTEST_LIMITS

    def run(
        suite: Any, /, *, textures: Any = (), device: Any = None, host: Any = None, limits: Any = None, **axes: Any
    ) -> "Case":
        __tracebackhide__ = True
        if is_shader_file(suite):
            inputs = {name: axes.pop(name) for name in ShaderInputs.__annotations__ if name in axes}
            suite = shader_suite(suite, **inputs)
        job = list_cases(
            suite,
            axes={name: [value] for name, value in axes.items()},
            textures=textures,
            quick=request.config.getoption("vkbench_quick"),
            limits=SHORTEST_LIMITS if benchmark.disabled else limits,
        )
        if len(job.cases) != 1:
            params = [listed.params for listed in job.cases]
            unset = {name for each in params for name, value in each.items() if value != params[0].get(name)}
            unset_axes = ", ".join(sorted(unset))
            raise InputError(f"a benchmark is one case, but these axes give {len(params)}: set {unset_axes}")
        device = request.config.getoption("vkbench_device") if device is None else device
        if means_every_device(device):
            raise InputError("a benchmark runs on one device: parametrize the test by device=")
        host = request.config.getoption("vkbench_host") if host is None else host
        (result,) = run_cases(job, device=device, host=host)
        _settle(result.cases[0])
        _record(benchmark, result)
        return result.cases[0]

    return run


def _settle(case: "Case") -> None:
    """End the test unless the case is `ok` or `unchecked`, since no other case's time may be compared."""
    from vkbench.results.schema import TIMED

    __tracebackhide__ = True
    message = f"{case.id} is {case.status}: {case.reason}"
    if case.status == "unsupported":
        pytest.skip(message)
    if case.status == "ineffective":
        pytest.xfail(message)
    if case.status not in TIMED:
        pytest.fail(message, pytrace=False)


def _record(benchmark: Any, run: "Run") -> None:
    (case,) = run.cases
    assert case.time
    benchmark.extra_info.update(
        case=case.id,
        status=case.status,
        device=run.device.name,
        driver=run.device.driver,
        **({"host": run.host["address"]} if "address" in run.host else {}),
        unit_of_work=run.suites[case.suite].unit_of_work,
        **case.metrics,
    )
    # pytest-benchmark takes no times from outside, so it times as many empty rounds and they are replaced.
    benchmark.pedantic(lambda: None, rounds=len(case.time.samples_ns))
    if benchmark.enabled:
        benchmark.stats.stats.data[:] = [nanoseconds / 1e9 for nanoseconds in case.time.samples_ns]
