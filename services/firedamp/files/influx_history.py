"""Reads the history that another system has kept in an InfluxDB measurement."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from firedamp.domain.errors import FiredampError
from firedamp.domain.readings import Readings
from firedamp.domain.text import fit_channel, fit_name
from firedamp.files.options import RecordingOptions
from firedamp.files.ordering import DEVICE, TIME, VALUES, Rows, open_sorter
from firedamp.files.recording_columns import (
    DEVICE_COLUMNS,
    MAYBE_DEVICE_COLUMNS,
    SITE_COLUMNS,
    named_like,
)
from firedamp.payloads.registry import MAX_DEVICES
from firedamp.payloads.sources import DEFAULT_SITE
from firedamp_schemas.names import DeviceKey, check_channel, check_name

Series = dict[str, Any]
"""A chunk of a reply to `SELECT *::field ... GROUP BY *`, with times in milliseconds."""

log = logging.getLogger(__name__)


def read_series(replies: Iterable[Series], options: RecordingOptions) -> Iterator[Readings]:
    """Yield the readings in time order, once all of them have been fetched and checked."""
    history = _History(options)
    with open_sorter() as sorter:
        for series in replies:
            try:
                rows = history.read(series)
            except ValueError as error:
                raise FiredampError(f"in the series {series.get('tags', {})}, {error}") from None
            if len(rows):
                sorter.add(rows)
        if not sorter.count:
            raise FiredampError("the measurement does not exist, or has no numbers in that span")
        if unknown := options.rename.keys() - history.fields:
            raise FiredampError(f"--rename: {unknown.pop()!r} is not among {history.fields}")
        if not options.device and sorter.mixes_devices():
            raise FiredampError(
                "several series give one device other values at the same times; name the tags "
                "that tell them apart with --device-column and --site-column"
            )
        yield from sorter.readings(history.devices, history.channels)
    if history.text_fields:
        log.warning("left out: the text in %s", ", ".join(sorted(history.text_fields)))


class _History:
    def __init__(self, options: RecordingOptions) -> None:
        self._options = options
        self._markers = []
        for marker in options.missing:
            with suppress(ValueError):
                self._markers.append(float(marker))
        self.devices: dict[DeviceKey, int] = {}
        self.channels: dict[str, int] = {}
        self.fields: set[str] = set()
        self.text_fields: set[str] = set()

    def read(self, series: Series) -> Rows:
        times, *columns = zip(*series["values"], strict=True)
        found: dict[int, tuple[float | None, ...]] = {}
        for field, cells in zip(series["columns"][1:], columns, strict=True):
            self.fields.add(field)
            kinds = set(map(type, cells))
            if str in kinds:
                self.text_fields.add(field)
            elif kinds != {type(None)}:
                channel = check_channel(self._options.rename.get(field) or fit_channel(field))
                position = self.channels.setdefault(channel, len(self.channels))
                if found.setdefault(position, cells) is not cells:
                    raise ValueError(f"two fields give the channel {channel!r}")

        rows = np.full((len(times), 2 + len(self.channels)), np.nan)
        values = rows[:, VALUES]
        for position, cells in found.items():
            values[:, position] = np.array(cells, np.float64)
        values[np.isin(values, self._markers)] = np.nan
        rows[:, TIME], rows[:, DEVICE] = times, self._device(series)
        reported: Rows = rows[~np.isnan(values).all(axis=1)]
        return reported

    def _device(self, series: Series) -> int:
        options, tags = self._options, series.get("tags", {})
        site = options.site or _tag(tags, options.site_column, SITE_COLUMNS) or DEFAULT_SITE
        device = options.device or _tag(
            tags, options.device_column, DEVICE_COLUMNS + MAYBE_DEVICE_COLUMNS
        )
        if not device and any(tags.values()):
            raise ValueError("no tag names the device; add --device-column TAG or --device NAME")
        key = DeviceKey(check_name(site), check_name(device or fit_name(series["name"])))
        if len(self.devices) > MAX_DEVICES:
            raise ValueError(f"the limit of {MAX_DEVICES:,} devices is passed")
        return self.devices.setdefault(key, len(self.devices))


def _tag(tags: dict[str, str], chosen: str | None, usual: list[str]) -> str:
    if chosen and not tags.get(chosen):
        raise ValueError(f"the tag {chosen!r} is missing")
    candidates = [chosen] if chosen else named_like(list(tags), usual)
    return next((fit_name(tags[tag]) for tag in candidates if tags[tag]), "")
