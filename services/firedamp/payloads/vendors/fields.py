"""Turns the fields of one vendor's reading into channels: numbers, flags and words."""

import math
import re
from functools import lru_cache

from firedamp.domain import verdicts
from firedamp.domain.channels import Role, role_of
from firedamp.domain.text import fit_channel, quoted
from firedamp.payloads.sources import FieldMapping, Format, Source
from firedamp.payloads.values import PayloadError
from firedamp.payloads.vendors.payloads import to_value
from firedamp.payloads.vendors.reduced import Record

_AS_SENT = FieldMapping()
_PLAIN = re.compile(r"-?[0-9]+\.?[0-9]*").fullmatch
_MOST_FAILING = 100_000


class FieldReader:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._failing: set[tuple[str, str]] = set()
        """Devices and channels that last sent a word for a fault. A number ends that fault."""

    def values(self, record: Record, device: object, only_reports: bool) -> dict[str, float]:
        values: dict[str, float] = {}
        has_words = False
        for field, sent in record.fields.items():
            mapping = self._source.fields.get(field)
            if mapping is None and self._source.only_listed:
                continue
            if not (channel := (mapping and mapping.channel) or _channel_for(field)):
                continue
            kind = type(sent)
            if kind is float or kind is int or (kind is str and not only_reports and _PLAIN(sent)):
                values[channel] = _convert(sent, channel, mapping or _AS_SENT, record)
            elif mapping or not only_reports:
                values |= self._read_other(record, field, channel)
                has_words |= kind is str
            else:
                values |= verdicts.own_reports(channel, sent, beside_gas=False)
        if self._failing or has_words:
            self._follow_faults(str(device), values)
        return values

    def _channel(self, field: str) -> str:
        mapping = self._source.fields.get(field)
        return (mapping and mapping.channel) or _channel_for(field)

    def _read_other(self, record: Record, field: str, channel: str) -> dict[str, float]:
        sent, mapping = record.fields[field], self._source.fields.get(field, _AS_SENT)
        if mapping.words and (number := _listed_word(mapping, sent)) is not None:
            return {channel: _convert(number, channel, mapping, record)}
        # A bare value comes alone, so nothing shows what else its device measures.
        beside_gas = verdicts.is_status(channel) and (
            self._source.format is Format.NUMBER
            or any(role_of(self._channel(other)).watched for other in record.fields)
        )
        try:
            value = _convert(to_value(sent), channel, mapping, record)
        except PayloadError as error:
            reports = verdicts.own_reports(channel, sent, beside_gas=beside_gas)
            if not reports and self._must_be_read(field, channel, sent):
                raise PayloadError(f"field {quoted(field)}: {error}") from None
            return reports
        if str(sent).strip().lower() in verdicts.SWITCH_STATES:
            sent = bool(value)  # The mapping may have turned it round.
        return {channel: value} | verdicts.own_reports(channel, sent, beside_gas=beside_gas)

    def _must_be_read(self, field: str, channel: str, text: object) -> bool:
        """Text is passed over, but `12 ppm` or `>100` in a gas channel must not vanish unseen."""
        is_asked_for = field in self._source.fields or self._source.format is Format.NUMBER
        is_gas = role_of(channel).watched and bool(
            self._source.sends_bare_numbers or re.match(r"\W{0,3}\d", str(text))
        )
        return (is_asked_for or is_gas) and not verdicts.says_nothing(channel, str(text))

    def _follow_faults(self, device: str, values: dict[str, float]) -> None:
        for channel, value in list(values.items()):
            if value and channel.endswith("_fault") and len(self._failing) < _MOST_FAILING:
                self._failing.add((device, channel))
            elif self._failing and not math.isnan(value):
                fault = verdicts.fault_channel(channel)
                if (device, fault) in self._failing and fault not in values:
                    self._failing.remove((device, fault))
                    values[fault] = 0.0


@lru_cache(maxsize=4096)
def _channel_for(field: str) -> str:
    """Empty for a field that cannot be a channel."""
    channel = fit_channel(field)
    return "" if channel in {"time", "site", "device"} else channel


def _listed_word(mapping: FieldMapping, sent: object) -> float | None:
    word = str(sent).strip().casefold()
    return next((value for text, value in mapping.words.items() if text.casefold() == word), None)


def _is_in_degrees(channel: str) -> bool:
    return role_of(channel) is Role.TEMPERATURE or channel.endswith(("Temperature", "DewPoint"))


def _convert(value: float | str, channel: str, mapping: FieldMapping, record: Record) -> float:
    value = float(value) * mapping.scale + mapping.offset
    if mapping.fahrenheit or (record.fahrenheit and _is_in_degrees(channel)):
        return round((value - 32) / 1.8, 6)
    return value
