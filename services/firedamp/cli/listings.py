"""Alarms and devices, printed for people or as JSON Lines."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import typer
from pydantic import BaseModel

from firedamp.cli.terminal import moment, print_table
from firedamp.domain.errors import FiredampError
from firedamp.domain.phrases import counted, duration, number
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.state import ChannelState, DeviceState, Limits, Maintenance

if TYPE_CHECKING:
    from firedamp.operations.what_if import Difference


def print_json(models: Iterable[BaseModel]) -> None:
    for model in models:
        typer.echo(model.model_dump_json())


def _standing(event: AlarmEvent) -> str:
    words = ["active" if event.active else "latched" if event.latched else "over"]
    words += [] if event.acknowledged else ["unacknowledged"]
    words += [f"shelved until {moment(event.shelved_until)}"] if event.shelved_until else []
    words += ["out of service"] if event.out_of_service else []
    return ", ".join(words)


def print_alarms(events: list[AlarmEvent], as_json: bool) -> None:
    events.sort(key=lambda event: (not event.annunciated, -event.severity.rank, -event.time))
    if as_json:
        print_json(events)
    elif not events:
        typer.echo("No alarm needs attention.")
    else:
        rows = [
            (e.key, e.kind, e.severity, _standing(e), moment(e.raised_at or e.time), e.summary)
            for e in events
        ]
        print_table(("DEVICE", "KIND", "SEVERITY", "STATE", "RAISED", "WHY"), rows)


def print_devices(states: list[DeviceState], as_json: bool) -> None:
    states.sort(key=lambda state: state.key)
    if as_json:
        print_json(states)
        return
    rows = [
        (
            state.key,
            state.name,
            state.zone,
            state.phase.replace("_", " "),
            ", ".join(state.alarms) or None,
            state.last_reading and moment(state.last_reading),
        )
        for state in states
    ]
    print_table(("DEVICE", "NAME", "ZONE", "STATE", "ALARMS", "LAST READING"), rows)


def _limits(limits: Limits | None) -> str | None:
    if limits is None:
        return None
    points = limits.model_dump(exclude={"falling"}, exclude_none=True)
    return ", ".join(f"{name} {value:g}" for name, value in points.items())


def _channel_row(name: str, channel: ChannelState) -> Sequence[object]:
    figures = (channel.value, channel.baseline, channel.threshold)
    return (
        name,
        "not watched" if channel.role == "unwatched" else channel.role.replace("_", " "),
        channel.direction,
        channel.unit,
        *(None if figure is None else f"{figure:.6g}" for figure in figures),
        None if channel.drift is None else f"{channel.drift:+.1f}%",
        _limits(channel.limits),
    )


def _upkeep_row(record: Maintenance) -> Sequence[object]:
    details = record.model_dump(exclude={"time", "action", "author"}, exclude_none=True)
    listed = ", ".join(f"{name.replace('_', ' ')}: {value}" for name, value in details.items())
    return moment(record.time), record.action.replace("_", " "), record.author, listed


def print_upkeep(records: Iterable[Maintenance]) -> None:
    print_table(("TIME", "UPKEEP", "BY", "DETAILS"), map(_upkeep_row, records))


def print_device(state: DeviceState, as_json: bool) -> None:
    if as_json:
        print_json([state])
        return
    facts = {
        "name": state.name,
        "zone": state.zone,
        "model": state.model,
        "state": state.phase.replace("_", " "),
        "alarms": ", ".join(state.alarms) or "none",
        **{f"{kind} shelved until": moment(until) for kind, until in state.shelved.items()},
        "last reading": state.last_reading and moment(state.last_reading),
        "interval": state.interval_s and f"{state.interval_s:.4g} s",
        "calibration due": state.calibration_due and moment(state.calibration_due)[:10],
    }
    print_table(("device", str(state.key)), [fact for fact in facts.items() if fact[1]])
    typer.echo()
    header = (
        "CHANNEL",
        "ROLE",
        "WITH GAS",
        "UNIT",
        "VALUE",
        "BASELINE",
        "LEAK AT",
        "DRIFT",
        "LIMITS",
    )
    print_table(header, [_channel_row(*item) for item in state.channels.items()])
    if state.maintenance:
        typer.echo()
        print_upkeep(state.maintenance)
    if state.marks:
        typer.echo()
        print_marks([state])
    if any(channel.habits for channel in state.channels.values()):
        typer.echo()
        print_habits([state])


def print_marks(states: Sequence[DeviceState]) -> None:
    rows = [
        (
            state.key,
            mark.id,
            ", ".join(mark.channels),
            f"{mark.strength:g} thresholds, {mark.duration_s:g} s",
            moment(mark.time),
            mark.author,
            mark.reason,
        )
        for state in sorted(states, key=lambda state: state.key)
        for mark in state.marks
    ]
    if rows:
        print_table(("DEVICE", "MARK", "CHANNELS", "UP TO", "MADE", "BY", "REASON"), rows)
    else:
        typer.echo("There are no harmless marks.")


def print_habits(states: Sequence[DeviceState]) -> None:
    rows = [
        (
            state.key,
            name,
            habit.id,
            f"{habit.hour_utc:g} h UTC",
            number(habit.usual),
            "revoked" if habit.revoked else f"{number(habit.most)}, {duration(habit.duration_s)}",
            habit.days,
        )
        for state in sorted(states, key=lambda state: state.key)
        for name, channel in state.channels.items()
        for habit in channel.habits
    ]
    if rows:
        print_table(("DEVICE", "CHANNEL", "HABIT", "AT ABOUT", "USUAL", "UP TO", "DAYS"), rows)
    else:
        typer.echo("No channel has a habit.")


def print_difference(difference: "Difference") -> None:
    if not difference.readings:
        raise FiredampError("the store has no readings in that span")
    changes = [("gained", each.raised) for each in difference.gained]
    changes += [("lost", each.raised) for each in difference.lost]
    rows = [
        (change, moment(event.time), event.key, event.kind, event.summary)
        for change, event in sorted(changes, key=lambda each: each[1].time)
    ]
    if rows:
        print_table(("CHANGE", "TIME", "DEVICE", "KIND", "ALARM"), rows)
        typer.echo()
    typer.echo(
        f"On {counted(difference.readings, 'reading')}: {counted(len(difference.gained), 'alarm')} "
        f"gained, {len(difference.lost):,} lost, and {difference.kept:,} kept."
    )
