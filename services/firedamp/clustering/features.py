"""Turning dicts, sequences and tables into rows whose columns are always in the same order."""

from __future__ import annotations

import math
import struct
from collections.abc import Hashable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from firedamp.clustering import checks
from firedamp.clustering.checks import ClusteringError
from firedamp.clustering.kernels.summary import Floats

Point = Mapping[Any, Any] | ArrayLike


class Features:
    """What a model knows of its columns: nothing, their number, or also their names.

    Reading returns the points with what would then be known, so a refused input changes nothing.
    """

    __slots__ = ("_pack", "_pick", "names", "width")

    def __init__(self, width: int = 0, names: tuple[Hashable, ...] = ()) -> None:
        self.width, self.names = width, names
        self._pack = struct.Struct(f"{width}d").pack
        self._pick = itemgetter(*names) if len(names) > 1 else lambda x: (x[names[0]],)

    def __reduce__(self) -> tuple[type[Features], tuple[int, tuple[Hashable, ...]]]:
        return Features, (self.width, self.names)

    def pack(self, x: Point) -> bytes | None:
        """Return a plain dict of the known features as doubles. Anything else needs `read_one`."""
        if type(x) is not dict or len(x) != self.width:
            return None
        try:
            values = self._pick(x)
            return self._pack(*values) if math.hypot(*values) <= checks.LARGEST else None
        except (LookupError, TypeError, OverflowError):
            return None

    def unpack(self, packed: bytearray) -> Floats:
        """Return packed points as a table."""
        return np.ndarray((len(packed) // (8 * self.width), self.width), np.float64, packed)

    def read_one(self, x: Point) -> tuple[Floats, Features]:
        """Return a mapping or a sequence as a table of one row."""
        if packed := self.pack(x):
            return self.unpack(bytearray(packed)), self
        if not isinstance(x, Mapping):
            if hasattr(x, "to_dict"):  # This is a row of a data frame.
                return self.read_one(x.to_dict())
            point = checks.floats("x", x)
            if point.ndim != 1:
                raise ClusteringError(f"x must be one point, but has shape {point.shape}")
            return point[None], self._of_width(len(point))
        known = self if self.names else self._named(list(x))
        values = list(map(x.get, known.names))
        if len(x) != known.width or not checks.is_usable(*values):
            if x.keys() != set(known.names):
                raise known._mismatch(list(x))
            name = next(name for name in known.names if not checks.is_usable(x[name]))
            raise ClusteringError(f"feature {name!r} {checks.not_finite(x[name])}")
        return np.array([values], np.float64), known

    def read_many(self, table: ArrayLike) -> tuple[Floats, Features]:
        """Return an array or a data frame, with a point in each row, as a table."""
        points = checks.floats("X", table)
        if points.shape == (0,):
            return np.empty((0, self.width)), self
        if points.ndim != 2:
            raise ClusteringError(f"X must have a point in each row, but has shape {points.shape}")
        if not hasattr(table, "columns"):
            return points, self._of_width(points.shape[1])
        columns = {name: column for column, name in enumerate(table.columns)}
        known = self if self.names else self._named(list(columns))
        if columns.keys() != set(known.names) or points.shape[1] != known.width:
            raise known._mismatch(list(table.columns))
        return points.take([columns[name] for name in known.names], axis=1), known

    def label(self, point: Floats) -> dict[Hashable, float]:
        """Return a point as a dict, keyed by name or else by column."""
        return dict(zip(self.names or range(self.width), point.tolist(), strict=True))

    def _of_width(self, width: int) -> Features:
        if not self.width:
            return Features(checks.count("the number of features", width, 1, checks.MOST_FEATURES))
        if width != self.width:
            raise ClusteringError(f"expected {self.width} features, got {width}")
        return self

    def _named(self, names: Sequence[Hashable]) -> Features:
        width = self._of_width(len(names)).width
        are_columns = set(names) == set(range(width))
        return Features(width, tuple(range(width) if are_columns else names))

    def _mismatch(self, names: Sequence[Hashable]) -> ClusteringError:
        missing = [name for name in self.names if name not in names]
        unknown = [name for name in names if name not in self.names]
        return ClusteringError(
            f"expected {self.width} features, got {len(names)}: "
            f"missing {missing[:5]}, unknown {unknown[:5]}"
        )
