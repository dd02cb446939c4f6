"""The alert rules. They mirror the stream service's alarms, and watch the services themselves."""

from dataclasses import dataclass, field
from typing import Any

from .influxql import MEMORY_DAYS, Query

MINUTE, HOUR, DAY = 60, 3600, 86_400
SILHOUETTE_FALL = 0.2

Json = dict[str, Any]


def _expression(ref_id: str, **model: Any) -> Json:
    return {
        "refId": ref_id,
        "datasourceUid": "__expr__",
        "relativeTimeRange": {"from": 0, "to": 0},
        "model": {"refId": ref_id, **model},
    }


def _reduce(ref_id: str, reducer: str) -> Json:
    return _expression(
        ref_id, type="reduce", expression="A", reducer=reducer, settings={"mode": "dropNN"}
    )


def _threshold(of: str, comparison: str, value: float) -> Json:
    evaluator = {"type": comparison, "params": [value]}
    return _expression(
        "FIRING", type="threshold", expression=of, conditions=[{"evaluator": evaluator}]
    )


def _last_is(comparison: str, value: float) -> list[Json]:
    return [_reduce("LAST", "last"), _threshold("LAST", comparison, value)]


@dataclass(frozen=True)
class Rule:
    name: str
    title: str
    summary: str
    severity: str
    query: str
    window_s: int
    expressions: list[Json]
    labels: dict[str, str] = field(default_factory=lambda: {"kind": "pipeline"})
    pending: str = "0s"
    # By default a failed query fires the rule, so that a database outage would read as a leak,
    # and an empty answer ends it. The last known state is the honest one.
    without_data: str = "KeepLast"
    on_error: str = "KeepLast"

    def provisioning(self, data_source: str) -> Json:
        query = {
            "refId": "A",
            "datasourceUid": data_source,
            "relativeTimeRange": {"from": self.window_s, "to": 0},
            "model": Query(self.query).to_json(),
        }
        return {
            "uid": f"firedamp-{self.name}",
            "title": self.title,
            "condition": "FIRING",
            "for": self.pending,
            "noDataState": self.without_data,
            "execErrState": self.on_error,
            "labels": {"severity": self.severity, **self.labels},
            "annotations": {"summary": self.summary},
            "data": [query, *self.expressions],
        }


def _mirror(kind: str, title: str, severity: str) -> Rule:
    """Grafana resolves a series that vanishes, so this looks back days for the last state."""
    return Rule(
        kind,
        title,
        f"{title} at {{{{ $labels.site }}}}/{{{{ $labels.device }}}}",
        severity,
        'SELECT last("annunciated") FROM "alarm_state" '
        f'WHERE "kind" = \'{kind}\' AND $timeFilter GROUP BY "site", "device"',
        MEMORY_DAYS * DAY,
        _last_is("gt", 0.5),
        labels={"kind": kind},
    )


def _recent_points(source: str, where: str, by: str, step: str, steps: int) -> str:
    """Zero for a series that has no point in its last steps, where a plain count would vanish."""
    measurement, column = source.split(".")
    return (
        f'SELECT moving_average(count("{column}"), {steps}) FROM "{measurement}" '
        f'WHERE {where} GROUP BY time({step}), "{by}" fill(0)'
    )


def _quiet(service: str, consequence: str, severity: str) -> Rule:
    where = f"\"service\" = '{service}' AND $timeFilter"
    return Rule(
        f"{service}-quiet",
        f"The {service} service is quiet",
        f"No heartbeat from {service} has been stored for minutes: {consequence}.",
        severity,
        _recent_points("health.ok", where, "instance", "1m", 3),
        DAY,
        _last_is("lt", 0.01),
        pending="2m",  # After an outage of the store, services need a moment to catch up.
        without_data="Alerting",
    )


_ALARMS = [
    _mirror("leak", "Gas leak", "critical"),
    _mirror("limit", "Gas limit exceeded", "critical"),
    _mirror("fault", "Fault", "warning"),
    _mirror("drift", "Sensor drift", "info"),
]
_SERVICES = [
    _quiet("ingest", "readings may not be reaching the store", "warning"),
    _quiet("stream", "leaks may go unnoticed", "critical"),
    _quiet("nightly", "there may be no reports", "info"),
    Rule(
        "store-down",
        "The store does not answer",
        "Grafana cannot query InfluxDB, so its other rules hold their last state.",
        "warning",
        'SELECT count("ok") FROM "health" WHERE $timeFilter',
        5 * MINUTE,
        _last_is("lt", 0),  # Never true: only a failed query fires this rule.
        pending="1m",
        without_data="OK",
        on_error="Alerting",
    ),
]
_NIGHTLY = [
    Rule(
        "nightly-missed",
        "A nightly run is missing",
        "{{ $labels.site }} has had no nightly analysis for a day and a half.",
        "info",
        _recent_points("nightly_run.devices", "$timeFilter", "site", "1h", 37),
        MEMORY_DAYS * DAY,
        _last_is("lt", 0.01),
    ),
    Rule(
        "quality-fell",
        "Clustering quality fell",
        "At {{ $labels.site }}, the {{ $labels.basis }} of {{ $labels.sensor_type }} "
        "separate less well than usual. See the nightly report.",
        "info",
        'SELECT "silhouette" FROM "nightly_quality" WHERE $timeFilter '
        'GROUP BY "site", "sensor_type", "basis"',
        14 * DAY,
        [
            _reduce("LAST", "last"),
            _reduce("USUAL", "median"),
            _expression("FALL", type="math", expression="$USUAL - $LAST"),
            _threshold("FALL", "gt", SILHOUETTE_FALL),
        ],
    ),
]


def provisioning(data_source: str) -> Json:
    # Grafana does not start unless each interval is a multiple of 10 s.
    groups = [
        ("Alarms", "10s", _ALARMS),
        ("Services", "30s", _SERVICES),
        ("Nightly", "10m", _NIGHTLY),
    ]
    return {
        "apiVersion": 1,
        "groups": [
            {
                "orgId": 1,
                "name": name,
                "folder": "Firedamp",
                "interval": interval,
                "rules": [rule.provisioning(data_source) for rule in rules],
            }
            for name, interval, rules in groups
        ],
    }
