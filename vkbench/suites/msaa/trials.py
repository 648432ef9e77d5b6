"""The faults that the `msaa` suite must catch."""

from vkbench.faults.multisample import COVERAGE_OFF, ONE_SAMPLE, RESOLVE_TAKES_TWO, SAMPLE_SHADING_OFF, SAMPLES_MASKED
from vkbench.faults.work import DEPTH_TEST_OFF, SUBMISSIONS_SKIPPED
from vkbench.workloads.multisample.trials import RESOLVE_TRIALS, at_4x

TRIALS = (
    *RESOLVE_TRIALS,
    at_4x(RESOLVE_TAKES_TWO, "shader"),
    at_4x(ONE_SAMPLE, "command"),
    at_4x(SAMPLES_MASKED),
    at_4x(DEPTH_TEST_OFF),
    at_4x(SAMPLE_SHADING_OFF, shading="sample"),
    at_4x(COVERAGE_OFF, shading="alpha-to-coverage"),
    at_4x(SUBMISSIONS_SKIPPED, "tonemap"),
)
