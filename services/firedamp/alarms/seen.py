"""What people know of an alarm. An acknowledgement or a shelving covers that, and nothing worse."""

from firedamp.alarms.extent import MORE_THAN_ANSWERED, MUCH_MORE, Extent, joined, outgrows
from firedamp.alarms.memory import Alarm
from firedamp_schemas.alarms import Severity


def is_news(alarm: Alarm, now: Extent) -> bool:
    """Tell whether the alarm is worse than people know, and note that they will now know."""
    shelved = alarm.shelved_until is not None
    if not (shelved or alarm.is_active):
        alarm.seen = now
        return False
    known = lapse(alarm, now)
    if shelved and not known:  # It was shelved in advance.
        is_worse = any(level.severity.rank > Severity.MEDIUM.rank for level in now.values())
    else:
        answered = shelved or (alarm.latest is not None and alarm.latest.acknowledged)
        is_worse = outgrows(now, known, MORE_THAN_ANSWERED if answered else MUCH_MORE)
    if is_worse:
        alarm.seen = joined(known, now) if alarm.is_active else now
    return is_worse


def note(alarm: Alarm, now: Extent) -> None:
    alarm.seen = joined(lapse(alarm, now), now)


def lapse(alarm: Alarm, now: Extent) -> Extent:
    """Forget the critical dangers that have ended, so that each is news when it comes back."""
    if alarm.seen is None:
        alarm.seen = now if alarm.is_active else {}
    alarm.seen = {
        danger: level
        for danger, level in alarm.seen.items()
        if level.severity is not Severity.CRITICAL or danger in now
    }
    return alarm.seen
