import subprocess
import sys

import pytest

from vkbench.timing.host_load import HostLoad


def test_another_program_is_seen():
    start = HostLoad.now()
    subprocess.run([sys.executable, "-c", "import time\nwhile time.process_time() < 0.3: pass"], check=True)
    end = HostLoad.now()
    assert end.used_by_others - start.used_by_others > 0.2


@pytest.mark.parametrize(("end", "share"), [((20, 10), 0.5), ((0.04, 0.02), 0), ((0, 0), 0), ((1, -0.01), 0)])
def test_shares(end, share):
    assert HostLoad(*end).share_since(HostLoad(0, 0)) == share
