import subprocess
import sys

import pytest

from vkbench.timing.host_load import HostLoad, load_between


def test_another_program_is_seen():
    start = HostLoad.here(0)
    subprocess.run([sys.executable, "-c", "import time\nwhile time.process_time() < 0.3: pass"], check=True)
    assert HostLoad.here(0).used_by_others - start.used_by_others > 0.2


@pytest.mark.parametrize(("end", "share"), [((20, 10), 0.5), ((0.04, 0.02), 0), ((0, 0), 0), ((1, -0.01), 0)])
def test_shares(end, share):
    assert load_between(HostLoad(0, 0), HostLoad(*end)) == share


def test_another_machines_load_leaves_out_the_worker_and_guests_counted_twice():
    assert HostLoad.from_proc_stat("cpu  700 0 100 1100 100 0 0 0 300 0", 3.0) == (20, 5)


def test_a_machine_that_hides_its_load_is_not_called_idle():
    assert load_between(HostLoad.from_proc_stat("", 0), HostLoad.from_proc_stat("", 1)) is None
