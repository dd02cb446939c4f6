"""What nightly writes to the store, and reads back from it. It keeps no other state."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import orjson

from firedamp.analysis.analyse import versions
from firedamp.analysis.history.agreement import LiveAlarms
from firedamp.analysis.history.conclusions import Conclusions
from firedamp.analysis.history.result import Result, drifts
from firedamp.domain.points import FieldValue, Point
from firedamp.domain.time import Span
from firedamp.store.base import Store
from firedamp.store.documents import documents_in
from firedamp.store.versions import stamped, upgraded
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.signatures import Signature, Signatures
from firedamp_schemas.times import DAY_MS

MOST_SIGNATURES = 200
UNNAMED_KEPT_DAYS = 90


@dataclass(frozen=True)
class Run:
    """The record of a finished run."""

    site: str
    window: Span
    time_ms: int
    values: int
    inputs: str
    """A digest of all that the result depends on."""
    summary: str
    report: str
    """A file name, or nothing if there was nothing to report."""


def read_runs(store: Store, site: str) -> dict[Span, Run]:
    """The last run of each window."""
    runs = {}
    for point in map(upgraded, store.read_points("nightly_run", tags={"site": site})):
        window = Span(int(point.fields["window_start"]), int(point.fields["window_end"]))
        texts = (str(point.fields.get(name, "")) for name in ("inputs", "summary", "report"))
        runs[window] = Run(site, window, point.time_ms, int(point.fields["values"]), *texts)
    return runs


def read_live_alarms(store: Store, site: str, window: Span) -> LiveAlarms:
    """An alarm that began before the window shows through its later events."""
    span = Span(window.start_ms - DAY_MS, window.end_ms + DAY_MS)
    points = store.read_points("alarm_event", span, {"site": site, "kind": "leak"})
    return LiveAlarms(documents_in(points, AlarmEvent))


def read_signatures(store: Store, site: str, names: Mapping[str, str]) -> Signatures | None:
    """The newest form of each signature that is still in use, or None if there never was one."""
    points = store.read_points("signature", tags={"site": site})
    if not points:
        return None
    newest = {point.tags["signature"]: point for point in points}.values()
    current = list(documents_in((one for one in newest if not one.fields["retired"]), Signature))
    oldest_ms = points[-1].time_ms - UNNAMED_KEPT_DAYS * DAY_MS
    useful = [each for each in current if each.id in names or each.last_seen >= oldest_ms]
    useful.sort(key=lambda each: (each.id not in names, -each.last_seen, each.id))
    kept = sorted(useful[:MOST_SIGNATURES], key=lambda each: (each.first_seen, each.id))
    return Signatures(site=site, time=points[-1].time_ms, signatures=kept)


def write_result(store: Store, result: Result, run: Run) -> None:
    """The run's own point goes last, so that a run that was cut short is done again."""
    points = [
        Point(measurement, {"site": run.site, **tags}, run.time_ms, fields)
        for conclusions in result.conclusions
        for measurement, tags, fields in _rows(result, conclusions)
    ]
    store.write_points(points)
    totals: dict[str, FieldValue] = {
        "devices": result.devices,
        "values": run.values,
        "exposures": result.exposures,
        "signatures": result.signatures,
        "window_start": run.window.start_ms,
        "window_end": run.window.end_ms,
        "summary": run.summary,
        "report": run.report,
        "inputs": run.inputs,
        "seed": result.seed,
        "versions": orjson.dumps(versions()).decode(),
    }
    store.write_points([stamped(Point("nightly_run", {"site": run.site}, run.time_ms, totals))])


_Row = tuple[str, dict[str, str], Mapping[str, FieldValue]]


def _rows(result: Result, conclusions: Conclusions) -> Iterator[_Row]:
    sensor_type = str(conclusions.sensor_type)
    for basis, quality in result.quality(conclusions).items():
        yield "nightly_quality", {"sensor_type": sensor_type, "basis": basis}, quality
    for each in drifts(conclusions):
        figures = {
            "baseline": each.drift.baseline,
            "noise": each.drift.noise,
            "drift_per_day": each.drift.per_day,
            "drift_percent_per_month": each.drift.percent_per_month,
            "drift_against_peers": each.against_peers,
        }
        known = {name: figure for name, figure in figures.items() if figure is not None}
        yield "nightly_drift", {"device": each.device, "channel": each.channel}, known
    yield from _sensor_rows(conclusions)
    if gases := conclusions.gases:
        for signature in (*gases.signatures, *gases.retired):
            fields: dict[str, FieldValue] = {
                "sensor_type": sensor_type,
                "exposures": signature.exposures,
                "retired": float(signature in gases.retired),
                "json": signature.model_dump_json(),
            }
            yield "signature", {"signature": signature.id}, fields


def _sensor_rows(conclusions: Conclusions) -> Iterator[_Row]:
    groups = {device: group for group in conclusions.groups for device in group.correlations}
    for study in (history.study for history in conclusions.histories):
        device = study.device.device
        group = groups.get(device)
        fields: dict[str, FieldValue] = {
            "sensor_type": str(conclusions.sensor_type),
            "group": group.representative if group else "",
            "representative": float(group is not None and group.representative == device),
            "odd": float(group is not None and device in group.odd),
            "exposures": len(study.exposures),
            "exposed_share": study.exposed_share,
        }
        if group:
            fields["correlation"] = group.correlations[device]
        yield "nightly_sensor", {"device": device}, fields
