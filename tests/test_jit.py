import shutil
import subprocess
import sys

from tests.conftest import ROOT


def test_editing_what_a_kernel_inlines_recompiles_it(tmp_path):
    package = tmp_path / "vkbench"
    package.mkdir()
    (package / "__init__.py").touch()
    shutil.copy(ROOT / "vkbench" / "jit.py", package)
    (package / "inlined.py").write_text(
        "from numba import njit\nfrom vkbench.constant import VALUE\nvalue = njit(inline='always')(lambda: VALUE)\n"
    )
    (package / "outer.py").write_text(
        "from vkbench.inlined import value\nfrom vkbench.jit import kernel\nouter = kernel()(lambda: value())\n"
    )

    def result_and_cache_hits(value):
        (package / "constant.py").write_text(f"VALUE = {value}\n")
        script = "from vkbench.outer import outer; print(outer(), sum(outer.stats.cache_hits.values()))"
        return subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True).stdout.split()

    assert [result_and_cache_hits(value) for value in (1, 1, 22)] == [[b"1", b"0"], [b"1", b"1"], [b"22", b"0"]]
