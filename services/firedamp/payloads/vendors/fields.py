"""Turns the fields of one vendor's reading into channels: numbers, flags and words."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from firedamp.domain import verdicts
from firedamp.domain.channels import Role, role_of
from firedamp.domain.text import fit_channel, quoted
from firedamp.payloads.sources import FieldMapping, Format, Source
from firedamp.payloads.values import PayloadError
from firedamp.payloads.vendors.payloads import to_value
from firedamp.payloads.vendors.reduced import Record
from firedamp.payloads.vendors.word_faults import WordFaults
from firedamp_schemas.names import DeviceKey

_is_plain_number = re.compile(r"-?[0-9]+\.?[0-9]*").fullmatch
_CACHED = 4096
_LONGEST_CACHED_WORD = 64


class _Target(NamedTuple):
    """What a field becomes."""

    channel: str
    """Empty for a field that is left out."""
    mapping: FieldMapping | None
    fault_channel: str = ""
    is_gas: bool = False
    is_status: bool = False


class FieldReader:
    """Devices send the same few names and words over and over, so each is worked out once."""

    def __init__(self, source: Source, faults: WordFaults) -> None:
        self._source = source
        self._faults = faults
        self._target = lru_cache(_CACHED)(self._find_target)
        self._cached_word = lru_cache(_CACHED, typed=True)(self._read_word)

    def values(self, record: Record, device: DeviceKey, only_reports: bool) -> dict[str, float]:
        """With `only_reports`, a field that is not listed counts only as a verdict or a fault."""
        values: dict[str, float] = {}
        fahrenheit = record.fahrenheit
        for field, sent in record.fields.items():
            channel, mapping, fault_channel, _, is_status = self._target(field)
            if not channel:
                continue
            kind = type(sent)
            if (
                kind is float
                or kind is int
                or (kind is str and not only_reports and _is_plain_number(sent))
            ):
                values[channel] = _convert(float(sent), channel, mapping, fahrenheit)
            elif only_reports and not mapping:
                values |= verdicts.own_reports(channel, sent, beside_gas=False)
            else:
                is_word = kind is bool or (kind is str and len(sent) <= _LONGEST_CACHED_WORD)
                read = self._cached_word if is_word else self._read_word
                found = read(field, sent, is_status and self._is_beside_gas(record), fahrenheit)
                values |= found
                if found.get(fault_channel):
                    self._faults.begin(device, channel)
        if device in self._faults.channels:
            self._faults.end_recovered(device, values)
        return values

    def _find_target(self, field: str) -> _Target:
        mapping = self._source.fields.get(field)
        channel = (mapping and mapping.channel) or fit_channel(field)
        is_wanted = mapping or not self._source.only_listed
        if channel in {"", "time", "site", "device"}:
            return _Target("", None)
        return _Target(
            channel if is_wanted else "",
            mapping,
            verdicts.fault_channel(channel),
            is_gas=role_of(channel).watched,
            is_status=verdicts.is_status(channel),
        )

    def _is_beside_gas(self, record: Record) -> bool:
        # A bare value comes alone, so nothing shows what else its device measures.
        return self._source.format is Format.NUMBER or any(
            self._target(field).is_gas for field in record.fields
        )

    def _read_word(
        self, field: str, sent: object, beside_gas: bool, fahrenheit: bool
    ) -> Mapping[str, float]:
        """The channels for anything but a plain number."""
        target = self._target(field)
        channel, mapping = target.channel, target.mapping
        if mapping and (number := _listed_word(mapping, sent)) is not None:
            return {channel: _convert(number, channel, mapping, fahrenheit)}
        try:
            value = _convert(to_value(sent), channel, mapping, fahrenheit)
        except PayloadError as error:
            reports = verdicts.own_reports(channel, sent, beside_gas=beside_gas)
            if not reports and self._must_be_read(target, str(sent)):
                raise PayloadError(f"field {quoted(field)}: {error}") from None
            return reports
        if str(sent).strip().lower() in verdicts.SWITCH_STATES:
            sent = bool(value)  # The mapping may have turned it round.
        return {channel: value} | verdicts.own_reports(channel, sent, beside_gas=beside_gas)

    def _must_be_read(self, target: _Target, text: str) -> bool:
        """Text is passed over, but `12 ppm` or `>100` in a gas channel must not vanish unseen."""
        is_asked_for = target.mapping is not None or self._source.format is Format.NUMBER
        may_be_gas = target.is_gas and bool(
            self._source.sends_bare_numbers or re.match(r"\W{0,3}\d", text)
        )
        return (is_asked_for or may_be_gas) and not verdicts.says_nothing(target.channel, text)


def _listed_word(mapping: FieldMapping, sent: object) -> float | None:
    word = str(sent).strip().casefold()
    return next((value for text, value in mapping.words.items() if text.casefold() == word), None)


@lru_cache(_CACHED)
def _is_in_degrees(channel: str) -> bool:
    return role_of(channel) is Role.TEMPERATURE or channel.endswith(("Temperature", "DewPoint"))


def _convert(value: float, channel: str, mapping: FieldMapping | None, fahrenheit: bool) -> float:
    """`fahrenheit` says that the device gives all its temperatures in it."""
    if mapping:
        value = value * mapping.scale + mapping.offset
    if (mapping and mapping.fahrenheit) or (fahrenheit and _is_in_degrees(channel)):
        return round((value - 32) / 1.8, 6)
    return value
