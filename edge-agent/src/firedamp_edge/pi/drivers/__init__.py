"""The drivers, by the names that the configuration uses. Each is imported only if it is used."""

from importlib import import_module

from firedamp_edge.core.clock import TimeSource
from firedamp_edge.core.options import Options
from firedamp_edge.core.sampling import Sensor
from firedamp_edge.core.simulated import SimulatedSensor

# Each driver's class, and the extra that installs its library.
_DRIVERS = {
    "ads1115": ("ads1115:Ads1115", "ads1115"),
    "mcp3008": ("mcp3008:Mcp3008", "mcp3008"),
    "bme680": ("bme680:Bme680", "bme680"),
    "sgp41": ("sgp41:Sgp41", "sgp41"),
    "scd4x": ("scd4x:Scd4x", "scd4x"),
    "modbus-rtu": ("modbus:ModbusRtu", "modbus"),
    "modbus-tcp": ("modbus:ModbusTcp", "modbus"),
    "serial": ("serial_lines:SerialLines", "serial"),
}


def _construct(path: str, options: Options) -> Sensor:
    module, _, name = path.partition(":")
    sensor: Sensor = getattr(import_module(module), name)(options)
    return sensor


def build_sensor(options: Options, time: TimeSource) -> Sensor:
    """Build the driver that a [[sensor]] table names: a built-in one, or `module:Class`."""
    if ":" in options.text("driver"):
        try:
            return _construct(options.text("driver"), options)
        except (ImportError, AttributeError) as error:
            raise options.error("driver", f"cannot be loaded: {error}") from None
    driver = options.choice("driver", [*_DRIVERS, "simulated"])
    if driver == "simulated":
        return SimulatedSensor(options, time.uptime_ms)
    path, extra = _DRIVERS[driver]
    try:
        return _construct(f"{__name__}.{path}", options)
    except ImportError as error:
        remedy = f"pip install './edge-agent[{extra}]'"
        raise options.error("driver", f"needs the module {error.name}: {remedy}") from None
