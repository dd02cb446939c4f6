"""The text of a notice. It is plain text, which Apprise escapes for services that take markup."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel

from firedamp import ADVISORY
from firedamp.alarms.incidents import wording as incident_words
from firedamp.domain.time import in_utc
from firedamp.notices.news import News, Occasion
from firedamp_schemas.alarms import GAS_KINDS, Kind, Severity
from firedamp_schemas.incidents import IncidentRecord
from firedamp_schemas.names import SERVICES_SITE

# With its footer, this fits the 2,000 characters that chat services allow.
_DIGEST_CHARACTERS = 1500
_KINDS = {Kind.LEAK: "Leak", Kind.LIMIT: "Limit", Kind.DRIFT: "Drift", Kind.FAULT: "Fault"}
_HEADLINES = {
    Occasion.NEW: "{kind} at {place} ({severity})",
    Occasion.SPREAD: "{kind} has spread to {place} ({severity})",
    Occasion.WORSE: "{kind} at {place} is now {severity}",
    Occasion.MORE: "{kind} at {place} is getting worse ({severity})",
    Occasion.REMINDER: "{kind} at {place} still needs attention ({severity})",
    Occasion.ENDED: "{kind} at {place} has ended",
    Occasion.RETURNED: "{kind} at {place} is back ({severity})",
}


class Notice(BaseModel):
    """One piece of news, waiting for one target."""

    target: str
    created_ms: int
    kind: Kind
    severity: Severity
    ended: bool
    title: str
    body: str
    returned: bool = False
    story: str | None = None
    site: str | None = None
    zone: str | None = None
    any_zone: bool = False
    """A gateway that is down may blind any zone of its site."""

    @property
    def urgent(self) -> bool:
        return self.kind in GAS_KINDS


class Letter(NamedTuple):
    """What is handed to Apprise."""

    title: str
    body: str
    tone: str
    """One of Apprise's notification types."""


TEST_LETTER = Letter("Firedamp: a test", "This is only a test. Alarms will arrive here.", "info")


def write_notice(news: News, story: str, now_ms: int, source: str | None = None) -> Notice:
    """A notice that is yet to be addressed."""
    event = news.event
    device = f"{event.name} ({event.device})" if event.name else event.device
    if event.site == SERVICES_SITE:
        place = f"the {event.device} service"
    elif event.device.startswith("_"):  # Not a device, but the site's network.
        place = device = event.site
    elif event.kind is Kind.LEAK and event.zone:
        place = f"{event.site}, {event.zone}"
    else:
        place = f"{event.site}, {event.name or event.device}"
    lines = [f"{device}: {event.summary}", f"Time: {in_utc(event.time)} UTC"]
    if event.incident and event.incident.size > 1:
        lines.append(
            f"Seen by {event.incident.size} sensors: "
            f"first by {event.incident.first}, most by {event.incident.strongest}."
        )
    if source:
        lines.append(f"Likely source: {source}")
    if event.resembles:
        lines.append(f"Resembles: {event.resembles}")
    if event.late:
        lines.append("This was found in readings that arrived late.")
    title = _HEADLINES[news.occasion].format(
        kind=_KINDS[event.kind], place=place, severity=news.severity
    )
    return Notice(
        target="",
        story=story,
        site=event.site,
        zone=event.zone,
        any_zone=any(cause.code == "gateway" for cause in event.causes),
        returned=news.occasion is Occasion.RETURNED,
        created_ms=now_ms,
        kind=event.kind,
        severity=news.severity,
        ended=news.occasion is Occasion.ENDED,
        title=_one_line(title),
        body="\n".join(map(_one_line, lines)),
    )


def write_source_notice(
    incident: IncidentRecord, told: Severity | None, story: str, now_ms: int
) -> Notice:
    """A notice that names the source.

    It has the severity that people were `told`, so that it takes the same routes.
    """
    lines = [
        f"Source: {incident_words.source(incident)}",
        f"Rate: {incident_words.rate(incident) or 'unknown'}",
        f"Since: {in_utc(incident.start)} UTC",
    ]
    title = f"Leak at {incident_words.place(incident)} probably comes from {incident.source}"
    return Notice(
        target="",
        story=story,
        site=incident.site,
        zone=incident.zone,
        created_ms=now_ms,
        kind=Kind.LEAK,
        severity=told or incident.severity,
        ended=False,
        title=_one_line(title),
        body="\n".join(map(_one_line, lines)),
    )


def write_letter(notices: Sequence[Notice], console_url: str | None) -> Letter:
    """One notice in full, or a digest of several with the most severe first."""
    ranked = _ranked(notices)
    title, body = (ranked[0].title, ranked[0].body) if len(ranked) == 1 else _digest(ranked)
    return _letter(ranked[0], title, body, console_url)


def write_stub(notices: Sequence[Notice], console_url: str | None) -> Letter:
    """A short letter for a target that refuses these notices, with no name to object to."""
    worst = _ranked(notices)[0]
    title = f"{_tally(notices)} ({worst.severity})"
    body = "This target refused the full text. See the console, or `firedamp alarms list`."
    return _letter(worst, title, body, console_url)


def _ranked(notices: Sequence[Notice]) -> list[Notice]:
    return sorted(notices, key=lambda notice: (notice.ended, -notice.severity.rank))


def _letter(worst: Notice, title: str, body: str, console_url: str | None) -> Letter:
    footer = f"{console_url}\n{ADVISORY}" if console_url else ADVISORY
    tone = "success" if worst.ended else "failure" if worst.urgent else "warning"
    return Letter(f"Firedamp: {title}", f"{body}\n\n{footer}", tone)


def _tally(notices: Sequence[Notice]) -> str:
    counts = Counter("ended" if notice.ended else notice.kind.value for notice in notices)
    return ", ".join(f"{count} {what}" for what, count in counts.items())


def _digest(ranked: Sequence[Notice]) -> tuple[str, str]:
    lines: list[str] = []
    room = _DIGEST_CHARACTERS
    for notice in ranked:
        line = ". ".join([notice.title, *notice.body.splitlines()[:2]])[:_DIGEST_CHARACTERS]
        if (room := room - len(line)) < 0:
            lines.append(f"And {len(ranked) - len(lines)} more.")
            break
        lines.append(line)
    return f"{len(ranked)} notices ({_tally(ranked)})", "\n".join(lines)


def _one_line(text: str) -> str:
    """A line break in a name could forge a line of the notice, or a mail header. And Apprise lets
    `@everyone` summon a whole chat room, unless something invisible follows the sign."""
    return " ".join(text.split()).replace("@", "@\N{WORD JOINER}")
