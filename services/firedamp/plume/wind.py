"""A site's wind, minute by minute, from whichever of its vanes can be believed."""

import math
from dataclasses import dataclass, field

from firedamp.plume.dispersion import NEUTRAL_SPREAD

_HELD_MINUTES = 15
"""How long a value stands for the wind. Weather stations often report every 10 or 15 minutes."""
_MISSING_MINUTES = 30
_STUCK_MINUTES = 60
_STUCK_SPEED_MINUTES = 180
_LEAST_MOVE = math.radians(1)
_BREEZE_M_S = 1.5
"""A wind of this speed swings any vane."""
_CARRIED_OVER = 0.25
"""The share of a minute's gas that set out in the wind of the minute before."""
_SPREAD_MINUTES = 8


@dataclass(slots=True)
class Instrument:
    """A vane or an anemometer."""

    value: float
    """Where the wind blows from in radians, or its speed in m/s."""
    heard: int
    anchor: float
    """The value when it last moved."""
    still: int = 0
    """The minutes since then in which it should have moved."""

    def take(self, minute: int, value: float, moved: bool, should_move: bool) -> None:
        self.still += should_move * min(minute - self.heard, _HELD_MINUTES)
        if moved:
            self.anchor, self.still = value, 0
        self.value, self.heard = value, minute


@dataclass(slots=True)
class Wind:
    vanes: dict[str, Instrument] = field(default_factory=dict)
    anemometers: dict[str, Instrument] = field(default_factory=dict)
    first_minute: int | None = None
    latest: tuple[float, float] | None = None
    """The last minute's speed, and the radians that it blew from."""
    meander: float = 0.0
    """The variance of the direction from minute to minute."""

    def take(
        self, minute: int, speeds: dict[str, float], directions: dict[str, float]
    ) -> tuple[float, float, float] | None:
        """The speed, heading and spread of the wind that brought this minute's gas, if known."""
        self.first_minute = self.first_minute or minute
        swinging = any(not vane.still for vane in self.vanes.values())
        for device, speed in speeds.items():
            meter = self.anemometers.setdefault(device, Instrument(speed, minute, speed))
            swung = swinging and self.latest is not None and self.meander > _LEAST_MOVE**2
            meter.take(minute, speed, abs(speed - meter.anchor) > 1e-6, swung or speed > 0)
        usable = _usable(self.anemometers, minute, _STUCK_SPEED_MINUTES)
        speed = math.fsum(usable) / len(usable) if usable else 0.0
        for device, angle in directions.items():
            vane = self.vanes.setdefault(device, Instrument(angle, minute, angle))
            moved = abs(math.remainder(angle - vane.anchor, math.tau)) > _LEAST_MOVE
            vane.take(minute, angle, moved, speed > _BREEZE_M_S)
        angles = _usable(self.vanes, minute, _STUCK_MINUTES)
        if not (usable and angles):
            self.latest = None
            return None
        angle = math.atan2(math.fsum(map(math.sin, angles)), math.fsum(map(math.cos, angles)))
        (earlier_speed, earlier_angle), self.latest = self.latest or (speed, angle), (speed, angle)
        if directions:
            step = min(math.remainder(angle - earlier_angle, math.tau) ** 2, 1.0)
            self.meander += (step / 2 - self.meander) / _SPREAD_MINUTES
        now, earlier = (1 - _CARRIED_OVER) * speed, _CARRIED_OVER * earlier_speed
        east = -now * math.sin(angle) - earlier * math.sin(earlier_angle)
        north = -now * math.cos(angle) - earlier * math.cos(earlier_angle)
        spread = math.sqrt(NEUTRAL_SPREAD**2 + self.meander)
        return math.hypot(east, north), math.atan2(east, north), spread

    def problems(self, minute: int) -> dict[str, str]:
        """What is wrong with each device that has sent wind, in words for a fault."""
        problems: dict[str, str] = {}
        for instruments, others, part, stuck_minutes in (
            (self.anemometers, self.vanes, "speed", _STUCK_SPEED_MINUTES),
            (self.vanes, self.anemometers, "direction", _STUCK_MINUTES),
        ):
            if not instruments and self.is_overdue(minute):
                problems |= dict.fromkeys(others, f"It sends no wind {part}")
            for device, instrument in instruments.items():
                if minute - instrument.heard > _MISSING_MINUTES:
                    problems[device] = f"The wind {part} is missing"
                elif instrument.still >= stuck_minutes:
                    problems[device] = f"The wind {part} is stuck"
        return problems

    def is_overdue(self, minute: int) -> bool:
        """Whether the site has reported for long enough to have sent its wind."""
        return minute - (self.first_minute or minute) > _MISSING_MINUTES


def _usable(instruments: dict[str, Instrument], minute: int, stuck_minutes: int) -> list[float]:
    return [
        each.value
        for each in instruments.values()
        if minute - each.heard <= _HELD_MINUTES and each.still < stuck_minutes
    ]
