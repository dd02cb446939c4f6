"""A payload's metrics as plain values, by way of what their birth declared."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from firedamp.payloads.sparkplug.protocol import DataType
from firedamp.payloads.values import PayloadError

GOOD_QUALITY = 192
UNUSABLE_QUALITIES = {0: "bad", 500: "stale"}
"""Any other code keeps its value, as it may only mean that the head is over its range."""

_SIGNED_BITS = {DataType.INT8: 8, DataType.INT16: 16, DataType.INT32: 32, DataType.INT64: 64}
_UNDECLARED_TYPES = {"int_value": DataType.INT32, "long_value": DataType.INT64}
_HOUSEKEEPING = ("Node Control/", "Device Control/", "Node Info/", "Device Info/", "Properties/")
_SESSION = "bdSeq"


class Sample(NamedTuple):
    name: str
    time_ms: int
    value: float | bool | str | None
    unit: str
    quality: int
    is_historical: bool


class Birth:
    """The names, types and units of one node's or device's metrics. Data may leave them out."""

    def __init__(self, payload: Any = None) -> None:
        self._names: dict[int, str] = {}
        self._declared: dict[str, tuple[int, str]] = {}
        for name, metric, _ in self._leaves(payload.metrics if payload else [], learn=True):
            unit = _property(metric, "engUnit")
            self._declared[name] = metric.datatype, _text(unit.string_value) if unit else ""

    def read(self, payload: Any, time_ms: int) -> tuple[list[Sample], list[str]]:
        """The samples, and the metrics that the birth did not declare.

        Those of the latter that have a name are among the samples too.
        """
        samples, strangers = [], []
        for name, metric, outermost in self._leaves(payload.metrics):
            if name == _SESSION or name.startswith(_HOUSEKEEPING):
                continue
            if name not in self._declared:
                strangers.append(name)
            datatype, unit = self._declared.get(name, (0, ""))
            datatype = metric.datatype or datatype
            if name and datatype <= DataType.STRING:  # Not a date, an array or a file.
                quality = _property(metric, "Quality")
                samples.append(
                    Sample(
                        name,
                        metric.timestamp or outermost.timestamp or time_ms,
                        _value(metric, datatype),
                        unit,
                        quality.int_value if quality else GOOD_QUALITY,
                        metric.is_historical or outermost.is_historical,
                    )
                )
        return samples, strangers

    def _leaves(
        self, metrics: Any, *, learn: bool = False, folder: str = "", outermost: Any = None
    ) -> Iterator[tuple[str, Any, Any]]:
        """Each metric under its full name, or an empty one. A template's members count singly."""
        for metric in metrics:
            name = folder + _text(metric.name) if metric.name else ""
            if metric.HasField("alias"):
                if learn and name:
                    self._names[metric.alias] = name
                name = name or self._names.get(metric.alias, "")
            if not (name and metric.HasField("template_value")):
                yield name, metric, outermost or metric
            elif not metric.template_value.is_definition:
                yield from self._leaves(
                    metric.template_value.metrics,
                    learn=learn,
                    folder=f"{name}/",
                    outermost=outermost or metric,
                )


def session_number(payload: Any) -> int | None:
    """What ties a node's death to its birth."""
    found = (each for each in payload.metrics if each.name == _SESSION)
    return next((each.long_value or each.int_value for each in found), None)


def _text(value: str | bytes) -> str:
    if isinstance(value, bytes):  # As protobuf gives a string that it cannot decode.
        raise PayloadError("a name, unit or value in it is not UTF-8 text")
    return value


def _property(metric: Any, key: str) -> Any:
    if not metric.HasField("properties"):
        return None
    return dict(zip(metric.properties.keys, metric.properties.values, strict=False)).get(key)


def _value(metric: Any, datatype: int) -> float | bool | str | None:
    field = metric.WhichOneof("value")
    if metric.is_null or field in {None, "template_value"}:
        return None
    value: float | bool | str = getattr(metric, field)
    if field == "float_value":
        return float(f"{value:.7g}")  # Or 2.1 would be stored as 2.0999999046325684.
    if field == "string_value":
        return _text(metric.string_value)
    if field in _UNDECLARED_TYPES:
        # Nodes differ in the width to which they extend a negative number.
        bits = _SIGNED_BITS.get(DataType(datatype or _UNDECLARED_TYPES[field]))
        if bits:
            return (int(value) + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)
    return value
