"""The kernels that learn, which are a third of all the code and can be compiled apart."""

from collections.abc import Callable

import numba

from firedamp.clustering.compiled import compile_for, take_from_disk
from firedamp.detection.kernels import layout, learning


def compile_them() -> None:
    """Leave them on disk, with the types that `scan` calls them with."""
    rows = map(numba.from_dtype, (layout.TRACK, layout.DEVICE, layout.RULES))
    reading = layout.Reading._make(kind() for kind in layout.Reading.__annotations__.values())
    compile_for(learning.learn, *rows, numba.typeof(reading))


def expect_them(wait: Callable[[], object]) -> None:
    """Have this process `wait` for them when it comes to need them."""
    take_from_disk(learning.learn, wait)
