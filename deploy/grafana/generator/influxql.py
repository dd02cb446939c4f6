"""Queries, and the pieces of InfluxQL that several of them share."""

from dataclasses import dataclass
from typing import Any

from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.cog.variants import Dataquery
from grafana_foundation_sdk.models.common import DataSourceRef

DATA_SOURCE_VARIABLE = DataSourceRef(type_val="influxdb", uid="${datasource}")

MEMORY_DAYS = 7
"""How long a last known state stands once stream stops repeating it. Silence is no all-clear."""
LAST_KNOWN = f"time > now() - {MEMORY_DAYS}d"


def matching(variable: str) -> str:
    """A regular expression for a variable's values, escaped so that a name stays a name."""
    return f"/^${{{variable}:regex}}$/"


SITE = f'"site" =~ {matching("site")}'
DEVICE = f'{SITE} AND "device" =~ {matching("device")}'
SITE_OR_SERVICES = f"({SITE} OR \"site\" = '_services')"


def latest(measurement: str, fields: str, by: str, where: str, since: str = LAST_KNOWN) -> str:
    """A subquery for the newest point of each series. Every point must have the first field."""
    first, *others = fields.split()
    columns = ", ".join([f'last("{first}") AS "{first}"', *(f'"{name}"' for name in others)])
    return f'(SELECT {columns} FROM "{measurement}" WHERE {where} AND {since} GROUP BY {names(by)})'


def names(words: str) -> str:
    return ", ".join(f'"{word}"' for word in words.split())


@dataclass
class Query(Dataquery, Builder[Dataquery]):
    """The SDK has no InfluxDB query of its own."""

    text: str
    alias: str = ""
    table: bool = False
    ref_id: str = "A"

    def build(self) -> "Query":
        return self

    def to_json(self) -> dict[str, Any]:
        return {
            "refId": self.ref_id,
            "rawQuery": True,  # Without this, Grafana ignores the text.
            "resultFormat": "table" if self.table else "time_series",
            "query": self.text,
            **({"alias": self.alias} if self.alias else {}),
        }
