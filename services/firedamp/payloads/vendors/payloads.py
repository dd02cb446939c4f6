"""What is particular to each vendor's payload."""

from typing import Any

from firedamp.domain.messages import Message
from firedamp.domain.verdicts import SWITCH_STATES
from firedamp.payloads.sources import Format, Layout, Source
from firedamp.payloads.values import PayloadError, check_size, load_json, to_number
from firedamp.payloads.vendors import senml
from firedamp.payloads.vendors.reduced import Record, flatten, look_up
from firedamp_schemas.readings import MAX_ROWS

_DECODER_NAMES = {Format.THINGS_STACK: "payload formatter", Format.CHIRPSTACK: "codec"}


def read_records(
    source: Source, layout: Layout, message: Message, channel: str | None
) -> list[Record]:
    """`channel` is the level of the topic that names the value, if one does."""
    if source.sends_bare_numbers:
        return _read_bare(message, channel or message.topic.rpartition("/")[2])
    document = load_json(message.payload)
    if source.format is Format.SENML:
        return senml.read_pack(document, message.arrival_ms, is_old=message.retained)
    documents = document if isinstance(document, list) else [document]
    if len(documents) > MAX_ROWS:
        raise PayloadError(f"it has {len(documents):,} rows, and the limit is {MAX_ROWS:,}")
    return [_read_object(source, layout, one, channel) for one in documents]


def to_value(value: object) -> float:
    """As `to_number`, and a switch's `ON` and `OFF` as 1 and 0."""
    if isinstance(value, str) and (word := value.strip().lower()) in SWITCH_STATES:
        return SWITCH_STATES[word]
    return to_number(value)


def _read_bare(message: Message, field: str) -> list[Record]:
    check_size(message.payload)
    return [Record({field: message.payload.decode(errors="replace").rstrip("\0").strip()})]


def _read_object(source: Source, layout: Layout, document: Any, channel: str | None) -> Record:
    if not isinstance(document, dict):
        raise PayloadError("the payload must be a JSON object; a bare value has the number format")
    values = look_up(document, layout.values_field) if layout.values_field else document
    if values is None and source.format in _DECODER_NAMES:
        return _read_undecoded_uplink(source, document)
    if not isinstance(values, dict | list):
        raise PayloadError(f"there is no object in `{layout.values_field}`")

    fields = flatten(values)
    for path in (layout.time_field, source.device_field or ""):
        fields.pop(path.removeprefix(f"{layout.values_field}."), None)
    if channel:
        fields = {
            channel if name == "value" else f"{channel}.{name}": value
            for name, value in fields.items()
        }
    record = Record(
        fields,
        look_up(document, layout.time_field) if layout.time_field else None,
        look_up(document, source.device_field) if source.device_field else None,
    )
    return _adapt_tasmota(record) if source.format is Format.TASMOTA else record


def _read_undecoded_uplink(source: Source, document: dict[str, Any]) -> Record:
    if look_up(document, "uplink_message.frm_payload") or document.get("data"):
        decoder = _DECODER_NAMES[source.format]
        raise PayloadError(f"the uplink is not decoded; give the device a {decoder}")
    return Record({})  # It carries only the network's own commands.


def _adapt_tasmota(record: Record) -> Record:
    fields = record.fields
    # Serial numbers are text, even when they have only digits.
    for name in [name for name in fields if name.endswith((".Id", ".Address"))]:
        del fields[name]
    # Bosch's "Gas" is a resistance, which falls where a channel of that name would rise.
    for name in [name for name in fields if name.startswith("BME68") and name.endswith(".Gas")]:
        fields[f"{name}Resistance_kOhm"] = fields.pop(name)
    return record._replace(
        time=fields.pop("Epoch", record.time), fahrenheit=fields.get("TempUnit") == "F"
    )
