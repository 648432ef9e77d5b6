"""Short names that tell runs apart."""

from collections import Counter
from collections.abc import Sequence

from vkbench.names import numbered
from vkbench.results.schema import Run

LONGEST_NAME = 30


def device_labels(runs: Sequence[Run], files: Sequence[str]) -> list[str]:
    """Each device's name, with its driver or else its file where names are shared."""
    names = [short_name(run.device.name) for run in runs]
    with_drivers = [_with_driver(name, short_name(run.device.driver)) for name, run in zip(names, runs, strict=True)]
    with_files = [f"{name}, {file}" for name, file in zip(names, files, strict=True)]
    name_counts, driver_counts = Counter(names), Counter(with_drivers)
    return numbered(
        [
            name if name_counts[name] == 1 else with_driver if driver_counts[with_driver] == 1 else with_file
            for name, with_driver, with_file in zip(names, with_drivers, with_files, strict=True)
        ]
    )


def _with_driver(name: str, driver: str) -> str:
    return driver if driver.startswith(f"{name} ") else f"{name}, {driver}"


def short_name(name: str) -> str:
    """The name without the build details that drivers add in brackets, if those make it long."""
    return name if len(name) <= LONGEST_NAME else name.partition(" (")[0] or name
