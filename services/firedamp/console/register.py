"""The calibration register, its exports, and a round through many of its channels."""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Depends, Response
from fastapi.responses import HTMLResponse

from firedamp.console.backend import Now, TheBackend, operator
from firedamp.console.maintenance import NOTICE_DAYS
from firedamp.console.rendering import paginate
from firedamp.console.views import ROWS, InFrame
from firedamp.domain.text import natural_order
from firedamp.domain.time import now_ms
from firedamp.files.register_tables import records_as_csv, register_as_csv
from firedamp_schemas.state import DeviceState, Maintenance, RegisterEntry
from firedamp_schemas.times import DAY_MS, Timestamp

pages = APIRouter(include_in_schema=False, dependencies=[Depends(operator)])

Show = Literal["due", "failed", "undated"]


@dataclass(frozen=True)
class Line:
    """One sensor: a gas channel of a device."""

    device: DeviceState
    channel: str
    entry: RegisterEntry

    @property
    def failure(self) -> Maintenance | None:
        """A passed bump test does not make up for a failed calibration."""
        calibration, bump_test = self.entry.calibration, self.entry.bump_test
        if calibration and calibration.passed is False:
            return calibration
        if bump_test and bump_test.passed is False:
            return None if calibration and calibration.time >= bump_test.time else bump_test
        return None

    def done_since(self, start_ms: int) -> Maintenance | None:
        """The latest result that was entered since then."""
        results = filter(None, (self.entry.calibration, self.entry.bump_test))
        done = [one for one in results if (one.entered or one.time) >= start_ms]
        return max(done, key=lambda one: one.entered or one.time, default=None)

    def is_among(self, show: Show | None, time_ms: int) -> bool:
        due = self.entry.due
        return {
            None: True,
            "due": due is not None and due <= time_ms + NOTICE_DAYS * DAY_MS,
            "failed": self.failure is not None,
            "undated": due is None,
        }[show]


async def _lines(now: Now, search: str = "") -> list[Line]:
    """In the order of a walk: by site, zone and device."""
    lines = [
        Line(device, channel, entry)
        for device in now.devices.values()
        for channel, entry in device.sensors.items()
    ]
    words = search.casefold().split()
    found = [line for line in lines if all(word in _description(line) for word in words)]
    return sorted(found, key=_place)


Lines = Annotated[list[Line], Depends(_lines)]


@pages.get("/register")
async def register_page(
    frame: InFrame, lines: Lines, search: str = "", show: Show | None = None
) -> HTMLResponse:
    time_ms = now_ms()
    groups = {
        name: [line for line in lines if line.is_among(name, time_ms)]
        for name in (None, *get_args(Show))
    }
    shown = paginate(groups[show], ROWS, frame.request)
    return frame.render("register", search=search, show=show, groups=groups, lines=shown)


@pages.get("/round")
async def round_page(
    frame: InFrame, lines: Lines, since: Timestamp, show: Show | None = None
) -> HTMLResponse:
    """A sensor that is done stays in the round, although it is no longer due."""
    chosen = [line for line in lines if line.is_among(show, since) or line.done_since(since)]
    return frame.render(
        "round",
        since=since,
        done=sum(line.done_since(since) is not None for line in chosen),
        lines=paginate(chosen, ROWS, frame.request),
    )


@pages.get("/register.csv")
async def register_file(lines: Lines, show: Show | None = None) -> Response:
    time_ms = now_ms()
    rows = [(one.device, one.channel) for one in lines if one.is_among(show, time_ms)]
    return _download("firedamp-register.csv", register_as_csv(rows))


@pages.get("/upkeep.csv")
async def records_file(backend: TheBackend) -> Response:
    """Every record of every device, from the store."""
    records = await backend.history.upkeep(tuple(backend.settings.sites))
    return _download("firedamp-upkeep.csv", records_as_csv(records))


def _download(name: str, table: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(table, media_type="text/csv", headers=headers)


def _description(line: Line) -> str:
    device = line.device
    names = device.site, device.zone, device.device, device.name, line.channel, line.entry.serial
    return " ".join(filter(None, names)).casefold()


def _place(line: Line) -> tuple[str, ...]:
    device = line.device
    return tuple(map(natural_order, (device.site, device.zone or "", device.device, line.channel)))
