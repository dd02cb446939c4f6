"""Nightly's reports in the store, where the console finds them from any machine."""

import base64
import re
import zlib

from pydantic import BaseModel

from firedamp.domain.errors import FiredampError
from firedamp.domain.points import Point
from firedamp.domain.time import Span
from firedamp.store.base import Store
from firedamp_schemas.times import Timestamp

_PART_LETTERS = 60_000
"""InfluxDB documents a limit of 64 kB for a string."""


class NightlyReport(BaseModel, frozen=True):
    site: str
    name: str
    written: Timestamp

    @property
    def covers(self) -> str:
        """The span of history that the report covers, as its name gives it."""
        return re.sub(r"T(\d\d)(\d\d)[\d.]*Z", r" \1:\2", self.name).replace("_", " to ") + " UTC"


def write_report(store: Store, report: NightlyReport, page: str) -> None:
    """The entry in the list goes last, so that whatever is listed is whole."""
    packed = base64.b64encode(zlib.compress(page.encode())).decode()
    tags = {"site": report.site, "report": report.name}
    parts = {
        f"part_{number:04}": packed[start : start + _PART_LETTERS]
        for number, start in enumerate(range(0, len(packed), _PART_LETTERS))
    }
    store.write_points([Point("nightly_page", tags, report.written, parts)])
    store.write_points([Point("nightly_report", tags, report.written, {"parts": len(parts)})])


def list_reports(store: Store, site: str | None = None) -> list[NightlyReport]:
    """The latest version of each report, with the newest window first."""
    latest = {
        (point.tags["site"], point.tags["report"]): point.time_ms
        for point in store.read_points("nightly_report", tags={"site": site} if site else None)
    }
    reports = [
        NightlyReport(site=site, name=name, written=at) for (site, name), at in latest.items()
    ]
    return sorted(reports, key=lambda one: (one.name.partition("_")[2], one.site), reverse=True)


def read_report(store: Store, report: NightlyReport) -> str:
    tags, moment = {"site": report.site, "report": report.name}, report.written
    points = store.read_points("nightly_page", Span(moment, moment + 1), tags)
    packed = "".join(str(part) for point in points for _, part in sorted(point.fields.items()))
    try:
        return zlib.decompress(base64.b64decode(packed)).decode()
    except (ValueError, zlib.error):
        raise FiredampError(f"the stored report {report.name} is damaged") from None
