"""Which device and which channels a node's metric belongs to."""

import math
from collections.abc import Sequence
from functools import lru_cache

from firedamp.domain.channels import role_of, with_unit
from firedamp.domain.text import fit_name
from firedamp.payloads.patterns import TopicPattern
from firedamp.payloads.sources import DeviceNaming, Source
from firedamp.payloads.sparkplug.metrics import GOOD_QUALITY, UNUSABLE_QUALITIES, Sample
from firedamp.payloads.sparkplug.protocol import Address
from firedamp.payloads.sparkplug.standing import Change
from firedamp.payloads.values import PayloadError
from firedamp.payloads.vendors.fields import FieldReader
from firedamp.payloads.vendors.reduced import Record
from firedamp.payloads.vendors.word_faults import WordFaults
from firedamp_schemas.names import DeviceKey

_CACHED_NAMES = 100_000
_with_unit = lru_cache(_CACHED_NAMES)(with_unit)


class Placement:
    """Applies one source's settings."""

    def __init__(self, source: Source, sites: Sequence[str], faults: WordFaults) -> None:
        self.repeat_ms = round(1000 * source.repeat_s)
        self._source = source
        self._sites = sites
        self._pattern = TopicPattern(source.layout.topic)
        may_serve = not sites or "site" in self._pattern.names or source.site in sites
        self.filters = [self._pattern.filter] if may_serve else []
        self._fields = FieldReader(source, faults)
        self.site_of = lru_cache(_CACHED_NAMES)(self._site_of)
        self.locate = lru_cache(_CACHED_NAMES)(self._locate)

    def _site_of(self, sender: Address) -> str | None:
        """None unless the sender is this source's, and at a site that is served."""
        levels = self._pattern.match(sender.of_node.topic("NDATA") + f"/{sender.device}")
        if levels is None:
            return None
        site = fit_name(levels["site"]) if "site" in levels else self._source.site
        return site if not self._sites or site in self._sites else None

    def _locate(self, sender: Address, metric: str) -> tuple[DeviceKey, str] | None:
        """A metric's device, and the name under which `fields` knows it."""
        source, site = self._source, self.site_of(sender)
        device = sender.device or sender.node
        if source.device_from is DeviceNaming.NODE_AND_DEVICE and sender.device:
            device = f"{sender.node}-{sender.device}"
        elif source.device_from is DeviceNaming.FOLDER:
            folder, _, metric = metric.rpartition("/")
            device = folder or device
        device = source.device or fit_name(device)
        if site is None or (source.devices is not None and device not in source.devices):
            return None
        return DeviceKey(site, device), metric

    def change(self, sample: Sample, key: DeviceKey, field: str) -> Change:
        is_lost = sample.value is None or sample.quality in UNUSABLE_QUALITIES
        try:
            record = Record({field: math.nan if is_lost else sample.value})
            values = self._fields.values(record, key, only_reports=False)
        except PayloadError as error:
            return Change(sample, {}, str(error))
        is_number = not isinstance(sample.value, bool | str)
        if values and is_number and sample.unit and field not in self._source.fields:
            channel = next(iter(values))
            values = {_with_unit(channel, sample.unit): values.pop(channel), **values}
        doubt = None
        if sample.quality != GOOD_QUALITY:
            doubt = (
                f"{field} has the quality {UNUSABLE_QUALITIES.get(sample.quality, sample.quality)}"
            )
        elif is_lost:
            doubt = f"{field} has no value"
        is_gas = doubt and any(role_of(channel).watched for channel in values)
        return Change(sample, values, doubt if is_gas else None)
