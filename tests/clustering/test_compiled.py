import os
import subprocess
import sys
import textwrap

import numba
import numpy as np
import pytest

from firedamp.clustering.compiled import compiled
from firedamp.detection import learning_kernels
from firedamp.detection.kernels import learning

# Root may write anywhere, so a read-only install is imitated by refusing as the system would.
READ_ONLY = """
import os, tempfile
def refuse(*_, **__): raise OSError(30, "Read-only file system")
allowed = tempfile.TemporaryFile
tempfile.TemporaryFile = lambda dir: refuse() if dir.startswith({folder!r}) else allowed(dir=dir)
os.access = lambda path, mode: not str(path).startswith({folder!r})
"""


@pytest.fixture
def run(tmp_path):
    """Make a package whose kernel uses a constant two imports away; return how to call it."""
    package = tmp_path / "install" / "kernels"
    package.mkdir(parents=True)
    sources = {
        "__init__": "",
        "constants": "FACTOR = 2",
        "inner": """
            from firedamp.clustering.compiled import compiled
            from .constants import FACTOR
            @compiled(allocates=False, inline=True)
            def scale(x): return FACTOR * x
            """,
        "outer": """
            from firedamp.clustering.compiled import compiled
            from kernels import inner
            @compiled
            def answer(x): return inner.scale(x) + inner.scale(1) + inner.scale(-1)
            """,
    }
    for name, source in sources.items():
        (package / f"{name}.py").write_text(textwrap.dedent(source))
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment["XDG_CACHE_HOME"] = str(tmp_path / "home")

    def call(read_only=None, first=""):
        script = READ_ONLY.format(folder=str(read_only)) if read_only else first
        script += (
            "from kernels.outer import answer; print(answer(21), len(answer.func.stats.cache_hits))"
        )
        output = subprocess.check_output(
            [sys.executable, "-B", "-c", script], cwd=package.parent, env=environment, text=True
        )
        result, hits = output.split()
        return int(result), "cached" if int(hits) else "compiled"

    return call


def test_the_cache_follows_imports_and_serves_a_read_only_install(run, tmp_path):
    install = tmp_path / "install"
    assert run() == (42, "compiled")
    assert run(read_only=tmp_path) == (42, "cached")
    (install / "kernels" / "constants.py").write_text("FACTOR = 3")
    assert run(read_only=tmp_path) == (63, "compiled")
    assert run(read_only=install) == (63, "compiled")
    assert run(read_only=install) == (63, "cached")


def test_a_caller_takes_what_another_process_compiled_while_it_waited(run):
    imports = "from firedamp.clustering.compiled import *; from kernels.inner import scale; "
    helper = imports + "compile_for(scale, numba.int64)"
    script = f"""{imports}import subprocess
wait = functools.cache(lambda: subprocess.check_call([sys.executable, "-B", "-c", {helper!r}]))
take_from_disk(scale, wait)
from kernels.outer import answer
assert answer(21) == 42 and scale.func.stats.cache_hits and not scale.func.stats.cache_misses
"""
    assert run(first=script) == (42, "compiled")
    assert run() == (42, "cached")


def test_the_kernels_that_learn_take_the_types_that_they_are_compiled_apart_for():
    learning_kernels.compile_them()
    assert len(learning.learn.func.signatures) == 1


def test_kernels_load_no_heavy_library():
    script = (
        "import sys; from firedamp.clustering.kernels import centroid, denstream, mcod, mewma; "
        "print(*(name for name in ('river', 'sklearn', 'scipy.special') if name in sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script]).strip()


def test_a_function_that_kernels_call_is_compiled_once_and_not_for_python():
    @compiled
    def double(number):
        return 2 * number

    @compiled
    def total(number):
        return double(number) + double(1) + double(2)

    assert total(10) == 26
    assert (len(double.for_kernels.signatures), len(double.func.signatures)) == (1, 0)


def test_a_function_that_allocates_nothing_counts_no_references():
    @compiled(allocates=False)
    def allocate():
        return np.zeros(3).sum()

    with pytest.raises(numba.TypingError, match="array passed into the function"):
        allocate()
