"""SenML packs in JSON (RFC 8428)."""

from typing import Any

from firedamp.domain.text import quoted
from firedamp.domain.vocabulary import words_in
from firedamp.payloads.values import PayloadError
from firedamp.payloads.vendors.reduced import MAX_PATH_LENGTH, Record

_VERSION = 10
_RELATIVE_BELOW_S = 2**28
_KELVIN = 273.15
_KINDS = {"bn": str, "n": str, "bu": str, "u": str, "vb": bool}
_KINDS_OF_NUMBERS = dict.fromkeys(("bt", "t", "bv", "v", "bver"), (int, float))
# A channel's name is all that says what it measures, so these units become part of it.
_UNIT_WORDS = {"ppm": "ppm", "ppb": "ppb", "Ohm": "ohm"}
_NAMES_BY_UNIT = {"Cel": "temperature", "K": "temperature", "%RH": "humidity"} | _UNIT_WORDS


def read_pack(pack: Any, arrival_ms: int, *, is_old: bool) -> list[Record]:
    """One record for each base name and time. An old pack's relative times mean nothing."""
    if not isinstance(pack, list) or not all(isinstance(entry, dict) for entry in pack):
        raise PayloadError("a SenML pack must be a list of objects")
    base: dict[str, Any] = {}
    readings: dict[tuple[str, float], dict[str, float]] = {}
    for entry in pack:
        _check(entry)
        base |= {key: entry[key] for key in ("bn", "bt", "bu", "bv") if entry.get(key) is not None}
        if (value := _value(entry, base)) is not None:
            unit = entry.get("u") or base.get("bu", "")
            device, name = _names(base.get("bn", ""), entry.get("n") or "", unit)
            time = base.get("bt", 0) + (entry.get("t") or 0)
            readings.setdefault((device, time), {})[name] = value - _KELVIN * (unit == "K")

    only_now = all(time == 0 for _, time in readings)
    records = []
    for (device, time), fields in sorted(readings.items(), key=lambda item: item[0][1]):
        if time >= _RELATIVE_BELOW_S:
            records.append(Record(fields, time, device))
        elif not is_old:
            records.append(Record(fields, None if only_now else arrival_ms + time * 1000, device))
    return records


def _check(entry: dict[str, Any]) -> None:
    for key, value in entry.items():
        if key.endswith("_"):
            raise PayloadError(f"the SenML field {quoted(key)} must be understood, and is not")
        kind = _KINDS.get(key) or _KINDS_OF_NUMBERS.get(key)
        if kind and value is not None and not isinstance(value, kind):
            raise PayloadError(f"the SenML field {key!r} cannot be {quoted(value)}")
        if kind is str and len(value or "") > MAX_PATH_LENGTH:
            raise PayloadError(f"a SenML name is past the limit of {MAX_PATH_LENGTH} characters")
    if (entry.get("bver") or _VERSION) > _VERSION:
        raise PayloadError(f"SenML version {entry['bver']} is newer than {_VERSION}")


def _value(entry: dict[str, Any], base: dict[str, Any]) -> float | None:
    if entry.get("v") is not None:
        return float(base.get("bv", 0) + entry["v"])
    return None if entry.get("vb") is None else float(entry["vb"])


def _names(base_name: str, name: str, unit: str) -> tuple[str, str]:
    """The device's name and the field's."""
    device = base_name.rstrip(":/._-")
    if not name:
        return device, _NAMES_BY_UNIT.get(unit, "value")
    word = _UNIT_WORDS.get(unit)
    return device, f"{name}_{word}" if word and word not in words_in(name) else name
