"""Values from a stream of text lines, as an Arduino or a sensor module prints them."""

from firedamp_edge.core.options import Options
from firedamp_edge.core.sampling import NoValueError, Sensor
from firedamp_edge.core.wind import DIRECTION, SPEED, nmea_fields, read_mwv

_MAX_LINE_BYTES = 512
_NO_MATCH = "lines arrive, but do not match `channels`; is the baud rate right?"
_NOT_NMEA = "lines arrive, but are not NMEA sentences; is the baud rate right?"
_PUNCTUATION = b',;|=:{}[]"'
_UNIT_LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ%°/"


def _words(line: bytes) -> list[str]:
    return bytes(32 if byte in _PUNCTUATION else byte for byte in line).decode().split()


def _number(word: str) -> float | None:
    """`12.5` or `12.5ppm`; None for anything else, `nan` included."""
    try:
        return float(word.rstrip(_UNIT_LETTERS))
    except ValueError:
        return None


class LineSensor(Sensor):
    """Reports each channel's latest value. A driver supplies `receive`.

    `channels` is a list for lines of bare numbers, or a table from labels to channels for lines
    such as `CH4: 12.5 ppm, T=21` or `{"CH4": 12.5}`. With `format = "nmea"`, the channels are an
    anemometer's.
    """

    def __init__(self, options: Options) -> None:
        self._labels: dict[str, str] = {}
        self._is_nmea = options.choice("format", ("text", "nmea"), "text") == "nmea"
        if self._is_nmea and options.text("speed_unit", "m/s") != "m/s":
            raise options.error("speed_unit", "must be left out: NMEA sentences state their unit")
        channels = [SPEED, DIRECTION] if self._is_nmea else options.raw("channels")
        if isinstance(channels, dict):
            table = options.table("channels")
            self._labels = {label: table.text(label) for label in table.names()}
            if any(_words(label.encode()) != [label] for label in self._labels):
                raise options.error("channels", "needs labels of one word, without punctuation")
            channels = list(self._labels.values())
        if not isinstance(channels, list) or {type(each) for each in channels} != {str}:
            raise options.error("channels", "must be a list of names, or a table of labels")
        super().__init__(channels)
        self._latest: dict[str, float] = {}
        self._problem: str | None = None
        """What was wrong with the latest line."""
        self._partial: bytes | None = None
        """The line so far; None until a line ends, since the tail of `1234` would read as 34."""

    def receive(self) -> bytes:
        """The bytes that have arrived, without waiting."""
        raise NotImplementedError

    def reset(self) -> None:
        self._partial = None

    def poll(self) -> None:
        pieces = self.receive().replace(b"\r", b"\n").split(b"\n")
        if self._partial is None:
            pieces = pieces[1:]
        else:
            pieces[0] = self._partial + pieces[0]
        self._partial = pieces[-1] if pieces and len(pieces[-1]) <= _MAX_LINE_BYTES else None
        for line in filter(None, pieces[:-1]):
            if self._is_nmea:
                self._take_sentence(line)
            else:
                self._take(self._parse(line), _NO_MATCH)

    def _take(self, values: dict[str, float], problem_if_empty: str) -> None:
        self._problem = None if values else problem_if_empty
        self._latest.update(values)

    def _take_sentence(self, line: bytes) -> None:
        try:
            fields = nmea_fields(line)
            if fields[0][2:] == "MWV":  # The first two letters name the kind of instrument.
                self._take(read_mwv(fields), "the anemometer marks its values as invalid")
        except ValueError:
            self._problem = _NOT_NMEA

    def _parse(self, line: bytes) -> dict[str, float]:
        try:
            words = _words(line)
        except UnicodeError:
            return {}
        numbers = [_number(word) for word in words] + [None, None]
        if self._labels:
            # A second number after the value is a decimal comma or a thousands separator.
            found = [
                (self._labels[word], numbers[index + 1])
                for index, word in enumerate(words)
                if word in self._labels and numbers[index + 2] is None
            ]
        elif len(words) == len(self.channels) and all(
            number is not None or word.lower() in ("nan", "null", "none", "ovf", "inf")
            for word, number in zip(words, numbers)
        ):
            found = list(zip(self.channels, numbers))
        else:
            found = []
        return {channel: number for channel, number in found if number is not None}

    def read(self) -> dict[str, float]:
        self.poll()
        values, self._latest = self._latest, {}
        if not values and self._problem:
            raise NoValueError(self._problem)
        return values
