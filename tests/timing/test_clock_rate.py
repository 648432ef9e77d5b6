"""The check of the clock's rate, on modelled devices and hosts."""

import numpy as np
import pytest

from vkbench.timing.clock_rate import measure_clock_rate

MS = 1e6
# The nanoseconds of one unit of work, and the latency of a submission.
DEVICES = {"desktop GPU": (3, 0.08 * MS), "phone": (500, 0.5 * MS), "software": (100_000, 0.03 * MS)}
# How late a host wakes, in milliseconds.
HOSTS = {
    "idle": lambda random: random.exponential(0.02),
    "busy": lambda random: random.exponential(6) * (random.random() < 0.8),
    "swamped": lambda random: 3 + random.exponential(30),
    "ticking": lambda random: 4 * random.integers(1, 4),
}
every_device = pytest.mark.parametrize("device", DEVICES)


def measured(device, host, rate, seed):
    (unit_ns, latency_ns), random = DEVICES[device], np.random.default_rng(seed)

    def run(work):
        true_ns = 5000 + work * unit_ns
        assert true_ns < 400 * MS
        return true_ns + latency_ns + HOSTS[host](random) * MS, true_ns * rate

    return measure_clock_rate(run)


@every_device
@pytest.mark.parametrize("host", HOSTS)
def test_an_honest_clock_is_never_accused(device, host):
    assert not any(measured(device, host, 1.0, seed).failure for seed in range(500))


@every_device
@pytest.mark.parametrize("rate", [0.7, 0.95, 1.05, 1.09])
def test_a_wrong_clock_is_caught_with_its_rate(device, rate):
    for seed in range(50):
        found = measured(device, "idle", rate, seed)
        assert found.failure and found.rate == pytest.approx(rate, abs=0.02)


@every_device
def test_an_idle_host_confirms_an_honest_clock(device):
    assert measured(device, "idle", 1.0, 0).rate == pytest.approx(1, abs=0.01)


@every_device
@pytest.mark.parametrize("host", ["busy", "swamped", "ticking"])
def test_a_busy_host_never_confirms_a_slow_clock(device, host):
    for found in (measured(device, host, 0.95, seed) for seed in range(200)):
        assert found.failure or found.rate is None


def test_a_clock_that_reads_zero_never_makes_a_long_submission():
    longest = []
    assert measure_clock_rate(lambda work: longest.append(work * 1e3) or (longest[-1], 0.0)).rate is None
    assert max(longest) < 0.2e9
