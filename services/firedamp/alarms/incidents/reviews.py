"""What people add to an incident's record: an acknowledgement, a verdict, notes and the repair."""

from firedamp.alarms.extent import worst
from firedamp.alarms.incidents.tracked import ESTIMATED
from firedamp.domain.errors import FiredampError
from firedamp.domain.time import short_iso
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.commands import Command
from firedamp_schemas.incidents import IncidentRecord, Review
from firedamp_schemas.times import MINUTE_MS

MOST_REVIEWS = 100
_CONCLUSIONS = ("verdict", "cause", "repair", "repaired_at")
_FROM_PEOPLE = ("acknowledged_at", "acknowledged_by", "reviews", *_CONCLUSIONS)
_CLOCK_TOLERANCE_MS = 5 * MINUTE_MS


def revised(kept: IncidentRecord | None, found: IncidentRecord) -> IncidentRecord:
    """What the readings show now, with all that people had added."""
    if kept is None:
        return found
    carried = {name: getattr(kept, name) for name in _FROM_PEOPLE}
    if _has_forgotten(kept, found):
        carried |= _earlier_part(kept, found)
    return found.model_copy(update=carried)


def _has_forgotten(kept: IncidentRecord, found: IncidentRecord) -> bool:
    """Whether the panel has lost part of an incident that is on record.

    Only an estimate from the wind can take alarms from an incident, and no estimate is withdrawn.
    """
    has_shrunk = found.gas is None and (kept.gas is not None or found.alarms < kept.alarms)
    return has_shrunk or found.raised_at != kept.raised_at


def _earlier_part(kept: IncidentRecord, found: IncidentRecord) -> dict[str, object]:
    """The fields to restore from the kept record.

    A panel that lost its state knows only the alarms that stood then or came later.
    """
    known = {sighting.device for sighting in kept.sensors}
    added = [sighting for sighting in found.sensors if sighting.device not in known]
    estimate = {name: getattr(kept, name) for name in (*ESTIMATED, "region") if found.gas is None}
    return estimate | {
        "start": min(kept.start, found.start),
        "raised_at": kept.raised_at,
        "severity": worst(kept.severity, found.severity),
        "alarms": kept.alarms + sum(sighting.alarms for sighting in added),
        "size": kept.size + len(added),
        "first": kept.first,
        "sensors": kept.sensors + added,
    }


def acknowledged(record: IncidentRecord, event: AlarmEvent) -> IncidentRecord:
    if record.acknowledged_at is not None:
        return record
    return record.model_copy(
        update={"acknowledged_at": event.time, "acknowledged_by": event.author}
    )


def has_review(record: IncidentRecord, command: Command) -> bool:
    """Whether this command has been applied already, since MQTT may deliver it twice."""
    return any(review.id == command.id for review in record.reviews)


def reviewed(record: IncidentRecord, command: Command, wall_ms: int) -> IncidentRecord:
    """A later conclusion replaces an earlier one, and the list of reviews keeps both."""
    if wall_ms > command.expires:
        raise FiredampError("the command expired before it arrived")
    if len(record.reviews) >= MOST_REVIEWS:
        raise FiredampError(f"an incident can be added to {MOST_REVIEWS} times at most")
    review = Review(time=wall_ms, **command.model_dump(include=set(Review.model_fields)))
    if review.repaired_at is not None:
        _check_repair_time(record, review.repaired_at, wall_ms)
    elif review.repair and record.repaired_at is None:
        review.repaired_at = wall_ms
    conclusions = review.model_dump(include=set(_CONCLUSIONS), exclude_none=True)
    return record.model_copy(update=conclusions | {"reviews": [*record.reviews, review]})


def _check_repair_time(record: IncidentRecord, repaired_ms: int, wall_ms: int) -> None:
    if repaired_ms > wall_ms + _CLOCK_TOLERANCE_MS:
        raise FiredampError("the time of the repair is in the future")
    if repaired_ms < record.start - _CLOCK_TOLERANCE_MS:
        began = short_iso(record.start)
        raise FiredampError(f"the repair cannot come before the incident, which began at {began}")
