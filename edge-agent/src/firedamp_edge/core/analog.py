"""From the voltage on a converter's input to a measurement."""

from firedamp_edge.core.options import Options
from firedamp_edge.core.sampling import NoValueError, Sensor

# Rs/R0 = A * ppm ** -alpha, as (alpha, A, Rs/R0 in clean air). These are datasheet curves, as
# fitted by the GADEN simulator (TGS) and MQSensorsLib (MQ), and not calibrations.
_CURVES = {
    "mq2": (0.45, 17.4, 9.83),  # LPG
    "mq4": (0.36, 12.0, 4.4),  # methane
    "mq7": (0.66, 20.6, 27.5),  # carbon monoxide
    "mq135": (0.40, 6.5, 3.6),  # ammonia
    "tgs2600": (0.35, 0.68, 1.0),  # hydrogen
    "tgs2611": (0.43, 38.5, 8.8),  # methane
    "tgs2612": (0.59, 146.0, 19.5),  # methane
    "tgs2620": (0.72, 62.3, 21.0),  # ethanol
}

# The currents in mA that are not measurements. Any other current above 20 mA is gas.
_LOWEST_MA = 3.6
_BANDS: dict[str, list[tuple[float, float, str]]] = {
    "generic": [],
    "namur-ne43": [(21.0, 1000.0, "fault")],
    "msa-ultima-x": [(3.6, 3.85, "starting or being calibrated")],
    "honeywell-sensepoint-xcd": [(1.7, 2.3, "inhibited")],
}


class _Conversion:
    range: tuple[float, float]

    def convert(self, volts: float) -> float:
        raise NotImplementedError


class _Millivolts(_Conversion):
    def __init__(self, options: Options, top_v: float) -> None:
        self.range = (0.0, 1000 * top_v)

    def convert(self, volts: float) -> float:
        return 1000 * volts


class _Resistance(_Conversion):
    """A metal oxide above a load resistor: Rs = RL * (Vc - Vout) / Vout."""

    def __init__(self, options: Options, top_v: float) -> None:
        self._load_ohm = options.number("load_ohm", low=1)
        self._supply_v = options.number("supply_v", 5.0, 0.5, 24)
        self._lowest_v = 0.001 * self._supply_v
        self._highest_v = min(top_v, 0.999 * self._supply_v)
        ends = self.convert(self._lowest_v), self.convert(self._highest_v)
        self.range = (min(ends), max(ends))

    def convert(self, volts: float) -> float:
        if volts < self._lowest_v:
            raise NoValueError("there is no voltage: the sensor is unplugged or unpowered")
        volts = min(volts, self._highest_v)
        return self._load_ohm * (self._supply_v - volts) / volts


class _Ppm(_Resistance):
    def __init__(self, options: Options, top_v: float) -> None:
        self._alpha, factor, in_air = _CURVES[options.choice("model", _CURVES)]
        self._ohm_at_1_ppm = factor * options.number("clean_air_ohm", low=1) / in_air
        super().__init__(options, top_v)

    def convert(self, volts: float) -> float:
        ppm: float = (self._ohm_at_1_ppm / super().convert(volts)) ** (1 / self._alpha)
        return min(ppm, 1e6)


class _Loop(_Conversion):
    """A 4-20 mA head, read across a shunt."""

    def __init__(self, options: Options, top_v: float) -> None:
        self._shunt_ohm = options.number("shunt_ohm", low=1)
        if 0.020 * self._shunt_ohm > top_v:
            raise options.error("shunt_ohm", f"is too large: 20 mA must give at most {top_v:g} V")
        self._zero, self._full = options.span("span")
        self._bands = [
            (band.number("from_ma"), band.number("to_ma"), band.text("means"))
            for band in options.tables("bands")
        ] + _BANDS[options.choice("model", _BANDS, "generic")]
        self.range = (self._scale(_LOWEST_MA), self._full)

    def _scale(self, milliamps: float) -> float:
        return self._zero + (self._full - self._zero) * (milliamps - 4) / 16

    def convert(self, volts: float) -> float:
        milliamps = 1000 * volts / self._shunt_ohm
        for low, high, meaning in self._bands:
            if low <= milliamps <= high:
                raise NoValueError(f"the loop is at {low:g} to {high:g} mA: {meaning}")
        if milliamps <= _LOWEST_MA:
            raise NoValueError(f"the loop is below {_LOWEST_MA:g} mA: a fault or a broken wire")
        return min(self._scale(milliamps), self._full)


_CONVERSIONS = {"millivolts": _Millivolts, "resistance": _Resistance, "ppm": _Ppm, "loop": _Loop}


class AnalogSensor(Sensor):
    """One input of a converter that reads up to `top_v`. A driver supplies `volts`.

    A converter with a `floor_v` gives about that much for anything lower, a broken wire included.
    """

    def __init__(self, options: Options, top_v: float, floor_v: float = 0) -> None:
        channel = options.text("channel")
        self._top_v = top_v
        self._floor_v = floor_v
        self._divider = options.number("divider", 1.0, 1, 100)
        conversion = _CONVERSIONS[options.choice("convert", _CONVERSIONS, "millivolts")]
        self._conversion = conversion(options, top_v * self._divider)
        super().__init__([channel], {channel: self._conversion.range})

    def volts(self) -> float:
        raise NotImplementedError

    def read(self) -> dict[str, float]:
        volts = max(0.0, min(self.volts(), self._top_v))
        if volts < self._floor_v:
            raise NoValueError(
                f"the input is below the {1000 * self._floor_v:g} mV that this converter can "
                "measure: the sensor is unplugged or unpowered, or its signal is too small"
            )
        return {self.channels[0]: self._conversion.convert(volts * self._divider)}
