"""What every stream model shares: its features, its clock, its warm-up, and saving."""

from __future__ import annotations

import abc
import os
import tempfile
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from river import base

from firedamp.clustering import archive, checks
from firedamp.clustering.checks import ClusteringError
from firedamp.clustering.features import Features, Point
from firedamp.clustering.kernels.summary import Floats

Result = TypeVar("Result")

_UNIT_WEIGHT = np.ones(1)


class StreamModel(base.Base, abc.ABC, Generic[Result]):
    """Checks input, keeps time, and hands the points to a subclass in runs.

    The first `warm_up` points are also kept. Each time that their number doubles, and when all
    have come, the subclass restarts from them. So a model answers from its first point, and yet
    gets the start-up batch that its paper asks for. Runs end at fixed counts, so the way that a
    stream is cut into calls makes no difference.
    """

    # The attributes that hold what has been learned: arrays, and values that JSON can hold.
    _learned: ClassVar[tuple[str, ...]] = ()
    _CLOCK = ("_seen", "_now", "_stamped_at", "_steps", "_early")

    def __init__(self, warm_up: int = 0, time_step: float = 1.0) -> None:
        self._warm_up = warm_up
        self._time_step = time_step
        self._features = Features()
        self._seen = 0
        self._now = -checks.LARGEST
        self._stamped_at = 0.0
        self._steps = 0
        self._early: Floats = np.empty((0, 0))

    @property
    def n_samples_seen(self) -> int:
        """The number of points learned."""
        self._catch_up()
        return self._seen

    @abc.abstractmethod
    def _allocate(self, width: int) -> None:
        """Make the arrays of an empty model."""

    @abc.abstractmethod
    def _learn(self, points: Floats, times: Floats, weights: Floats) -> Result:
        """Learn a run of checked points."""

    def _admit(self, features: Features) -> None:
        """Refuse first points whose features do not suit the parameters."""

    def _restart(self, points: Floats, times: Floats, weights: Floats) -> None:
        """Choose unset parameters and start anew, given every point so far."""

    def _next_stop(self, end: int) -> int:
        """Return the count, on the way to `end`, at which the next run must stop."""
        return end

    def _after_run(self) -> None:
        """Do whatever is due at the present count."""

    def _catch_up(self) -> None:
        """Learn any points that were put off. Call it before using what has been learned."""

    def _feed_one(self, x: Point, w: float | None, t: Any) -> list[Result]:
        points, features = self._features.read_one(x)
        self._admit(features)
        weights = _UNIT_WEIGHT if w is None else np.array([checks.number("w", w)])
        if t is None:
            self._steps += 1
            time = self._stamped_at + self._steps * self._time_step
        else:
            time = self._time_of(t)
            self._stamped_at, self._steps = time, 0
        return self._feed(features, points, np.array([time]), weights)

    def _feed_many(self, table: ArrayLike, w: ArrayLike | None, t: Any) -> list[Result]:
        points, features = self._features.read_many(table)
        self._admit(features)
        weights = checks.weights(w, len(points))
        if not len(points):
            return []
        if t is None:
            times = self._step_clock(len(points))
        else:
            times = checks.times(t, len(points))
            backwards = np.flatnonzero(np.diff(times, prepend=self._now) < 0)
            if len(backwards):
                row = backwards[0]
                raise _backwards(f"t[{row}]", times[row], times[row - 1] if row else self._now)
            self._stamped_at, self._steps = float(times[-1]), 0
        return self._feed(features, points, times, weights)

    def _step_clock(self, count: int) -> Floats:
        """Return the times of the next points, where they have no timestamps."""
        steps = np.arange(self._steps + 1.0, self._steps + 1.0 + count)
        self._steps += count
        return self._stamped_at + steps * self._time_step

    def _time_of(self, t: Any) -> float:
        """Return a timestamp that is not in the past; by default, that of the latest point."""
        if t is None:
            return self._now
        time = checks.time(t)
        if time < self._now:
            raise _backwards("t", time, self._now)
        return time

    def _feed(
        self, features: Features, points: Floats, times: Floats, weights: Floats
    ) -> list[Result]:
        self._features = features
        if not self._seen:
            self._allocate(features.width)
            self._early = np.zeros((self._warm_up, 2 + features.width))
        end = self._seen + len(points)
        if self._seen >= self._warm_up and self._next_stop(end) >= end:
            # One run takes it all, as it does for nearly every single point.
            self._now = times.item(-1)
            result = self._learn(points, times, weights)
            self._seen = end
            self._after_run()
            return [result]
        return self._feed_in_runs(points, times, weights)

    def _feed_in_runs(self, points: Floats, times: Floats, weights: Floats) -> list[Result]:
        first, end = self._seen, self._seen + len(points)
        results = []
        while self._seen < end:
            warming = self._seen < self._warm_up
            restart = min(1 << self._seen.bit_length(), self._warm_up) if warming else end
            stop = min(self._next_stop(end), restart, end)
            run = slice(self._seen - first, stop - first)
            self._now = times.item(run.stop - 1)
            results.append(self._learn(points[run], times[run], weights[run]))
            if warming:
                kept = self._early[self._seen : stop]
                kept[:, 0], kept[:, 1], kept[:, 2:] = times[run], weights[run], points[run]
            self._seen = stop
            if warming and stop == restart:
                self._restart_from_early()
            self._after_run()
        return results

    def _restart_from_early(self) -> None:
        early = self._early[: self._seen]
        self._restart(early[:, 2:].copy(), early[:, 0].copy(), early[:, 1].copy())
        if self._seen == self._warm_up:
            self._early = np.empty((0, 0))

    def _get_state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._CLOCK + self._learned}

    def _set_state(self, state: dict[str, Any]) -> None:
        for name in self._CLOCK + self._learned:
            setattr(self, name, state[name])

    def to_bytes(self) -> bytes:
        """Return the model in a versioned form that holds no pickle."""
        self._catch_up()
        state = self._get_state() if self._seen else {}
        arrays = {name: value for name, value in state.items() if isinstance(value, np.ndarray)}
        header = {
            "model": type(self).__name__,
            "parameters": self._get_params(),
            "width": self._features.width,
            "names": self._features.names,
            "state": {name: value for name, value in state.items() if name not in arrays},
        }
        return archive.pack(header, arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Restore a model, which goes on exactly as the saved one would have."""
        header, arrays = archive.unpack(data)
        if header["model"] != cls.__name__:
            raise ClusteringError(f"the saved model is a {header['model']}, not a {cls.__name__}")
        model = cls(**header["parameters"])
        if header["state"]:
            names = (tuple(name) if isinstance(name, list) else name for name in header["names"])
            model._features = Features(header["width"], tuple(names))
            model._allocate(header["width"])
            model._set_state(header["state"] | arrays)
        return model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file, which is replaced whole or not at all."""
        target = Path(path)
        try:
            with tempfile.TemporaryDirectory(dir=target.parent) as folder:
                draft = Path(folder, target.name)
                with draft.open("wb") as file:
                    file.write(self.to_bytes())
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(target)
        except OSError as error:
            raise ClusteringError(f"cannot write {target}: {error.strerror}") from error

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model from a file that `save` wrote."""
        try:
            return cls.from_bytes(Path(path).read_bytes())
        except OSError as error:
            raise ClusteringError(f"cannot read {path}: {error.strerror}") from error


def _backwards(name: str, time: float, latest: float) -> ClusteringError:
    return ClusteringError(f"time runs backwards: {name} is {time}, after a point at {latest}")
