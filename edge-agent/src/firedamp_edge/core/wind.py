"""An anemometer's values, as `wind_speed` in m/s and `wind_direction` in degrees from north."""

from firedamp_edge.core.options import Options

SPEED = "wind_speed"
DIRECTION = "wind_direction"

_METRES_A_SECOND = {"m/s": 1, "km/h": 1 / 3.6, "mph": 0.44704, "knots": 1852 / 3600}
_NMEA_UNITS = {"M": "m/s", "K": "km/h", "S": "mph", "N": "knots"}
_HIGHEST_ANGLE = 540
"""Some vanes count on past 360, to avoid a jump at north. Higher values are error codes."""


class WindCorrection:
    """Applies the `speed_unit` and `north_offset` of a sensor that reports wind."""

    def __init__(self, options: Options, channels: list[str]) -> None:
        self._factor = self._offset = 0.0
        if SPEED in channels:
            self._factor = _METRES_A_SECOND[options.choice("speed_unit", _METRES_A_SECOND, "m/s")]
        if DIRECTION in channels:
            self._offset = options.number("north_offset", 0, -360, 360)

    def value(self, channel: str, value: float) -> float | None:
        if channel == SPEED:
            return value * self._factor if value >= 0 else None
        if channel == DIRECTION:
            return (value + self._offset) % 360 if 0 <= value <= _HIGHEST_ANGLE else None
        return value

    def ranges(self, ranges: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
        """Calm and north are ordinary values, and must not be taken for a saturated input."""
        return {name: ends for name, ends in ranges.items() if name not in (SPEED, DIRECTION)}


def nmea_fields(line: bytes) -> list[str]:
    """The fields of an NMEA 0183 sentence. Raises ValueError unless its checksum is right."""
    body, _, stated = line.partition(b"$")[2].partition(b"*")
    checksum = 0
    for byte in body:
        checksum ^= byte
    if int(stated.decode(), 16) != checksum:
        raise ValueError("wrong checksum")
    return body.decode().split(",")


def read_mwv(fields: list[str]) -> dict[str, float]:
    """`$WIMWV,214.8,R,5.1,M,A`. In a calm, some instruments leave the angle out."""
    _, angle, _, speed, unit, status = fields
    values = {}
    if status == "A" and angle:
        values[DIRECTION] = float(angle)
    if status == "A" and speed and unit in _NMEA_UNITS:
        values[SPEED] = float(speed) * _METRES_A_SECOND[_NMEA_UNITS[unit]]
    return values
