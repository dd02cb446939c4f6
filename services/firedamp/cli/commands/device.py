"""`firedamp device`."""

from typing import TYPE_CHECKING, Annotated

import typer

from firedamp.cli import device_access
from firedamp.cli.operator_options import DeviceArgument, JsonOption, ReasonOption, with_operator
from firedamp.cli.options import (
    BrokerOption,
    ConfigOption,
    DataDirOption,
    StoreOption,
    parse_seconds,
)
from firedamp.cli.recording_options import time_of

if TYPE_CHECKING:
    from firedamp.cli.stream_client import Operator

ChannelOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Only this channel. Default: every gas channel.")
]
LotOption = Annotated[str | None, typer.Option(metavar="TEXT", help="The test gas's lot.")]
ReadingOption = Annotated[float | None, typer.Option(metavar="VALUE", help="Read in test gas.")]
AtOption = Annotated[
    str | None, typer.Option("--at", metavar="TIME", help="When it was done, if not just now.")
]
CleanAirOption = Annotated[
    bool,
    typer.Option(
        "--air-is-clean", help="Go ahead although a gas alarm stands: you have checked the air."
    ),
]


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Look at devices, and record their upkeep.", no_args_is_help=True)
    group.command("list")(list_devices)
    group.command()(show)
    group.command()(records)
    upkeep = (start_test, bump_test, calibrate, swap_sensor, rebaseline)
    for command in (*upkeep, out_of_service, in_service, rename, forget):
        group.command(rich_help_panel="Upkeep")(command)
    device_access.add_commands(group)
    app.add_typer(group, name="device", rich_help_panel="Operate")


def list_devices(
    as_json: JsonOption = False, broker: BrokerOption = None, config: ConfigOption = None
) -> None:
    """List the devices, with their states and alarms."""
    from firedamp.cli import listings, stream_client

    listings.print_devices(stream_client.device_states(broker, config), as_json)


def show(
    device: DeviceArgument,
    as_json: JsonOption = False,
    broker: BrokerOption = None,
    config: ConfigOption = None,
) -> None:
    """Print each channel's role, direction, unit, baseline and limits."""
    from firedamp.cli import listings, stream_client
    from firedamp.domain.errors import FiredampError
    from firedamp_schemas import topics
    from firedamp_schemas.state import DeviceState

    states = stream_client.retained(
        DeviceState, topics.state(stream_client.parse_key(device)), broker, config
    )
    if not states:
        raise FiredampError(f"there is no device {device}: see `firedamp device list`")
    listings.print_device(states[0], as_json)


def records(
    device: DeviceArgument,
    as_json: JsonOption = False,
    store: StoreOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Print every calibration, bump test and new baseline from the store, oldest first."""
    from firedamp.cli import stored_listings, stream_client
    from firedamp.settings import load_settings

    settings = load_settings(config, store=store, data_dir=data_dir)
    stored_listings.print_records(settings, stream_client.parse_key(device), as_json)


@with_operator
def start_test(
    operator: "Operator",
    device: DeviceArgument,
    duration: Annotated[str, typer.Option("--for", metavar="TIME", help="4h at most.")] = "30m",
) -> None:
    """Before applying test gas: set the device's alarms aside, and stop its learning."""
    operator.order(device, action="start_test", duration_s=parse_seconds(duration))


@with_operator
def bump_test(
    operator: "Operator",
    device: DeviceArgument,
    passed: Annotated[bool, typer.Option("--passed/--failed", show_default=False)],
    channel: ChannelOption = None,
    gas_lot: LotOption = None,
    as_found: ReadingOption = None,
    at: AtOption = None,
) -> None:
    """Record a bump test. A failed one is a fault until the next calibration or pass."""
    details = {"passed": passed, "channel": channel, "gas_lot": gas_lot, "as_found": as_found}
    operator.order(device, action="bump_test", performed_at=_time(at), **details)


@with_operator
def calibrate(
    operator: "Operator",
    device: DeviceArgument,
    channel: ChannelOption = None,
    gas_lot: LotOption = None,
    as_found: ReadingOption = None,
    as_left: ReadingOption = None,
    test_gas: Annotated[
        float | None,
        typer.Option(metavar="VALUE", help="The test gas's value, which --as-left must match."),
    ] = None,
    tolerance: Annotated[
        float | None, typer.Option(metavar="PERCENT", help="How closely. Default: 10.")
    ] = None,
    air_is_clean: CleanAirOption = False,
    at: AtOption = None,
) -> None:
    """Record a calibration, which resets the drift reference and sets the next due date."""
    details = {"channel": channel, "gas_lot": gas_lot, "as_found": as_found, "as_left": as_left}
    check = {"test_gas": test_gas, "tolerance_percent": tolerance, "performed_at": _time(at)}
    operator.order(
        device, action="calibrate", air_is_clean=air_is_clean or None, **details, **check
    )


@with_operator
def swap_sensor(
    operator: "Operator",
    device: DeviceArgument,
    serial: Annotated[str, typer.Option(metavar="TEXT", help="The new sensor's serial number.")],
    channel: ChannelOption = None,
    air_is_clean: CleanAirOption = False,
    at: AtOption = None,
) -> None:
    """Record a new sensor. Its baseline is learned afresh, and it is due for calibration."""
    details = {"channel": channel, "serial": serial, "air_is_clean": air_is_clean or None}
    operator.order(device, action="swap_sensor", performed_at=_time(at), **details)


@with_operator
def rebaseline(
    operator: "Operator",
    device: DeviceArgument,
    channel: ChannelOption = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="For the journal.")] = None,
    air_is_clean: CleanAirOption = False,
) -> None:
    """Record that a sensor was moved or replaced. It takes the present air for clean."""
    details = {"channel": channel, "reason": reason, "air_is_clean": air_is_clean or None}
    operator.order(device, action="rebaseline", **details)


@with_operator
def out_of_service(operator: "Operator", device: DeviceArgument, reason: ReasonOption) -> None:
    """Set a device's alarms aside, and stop its learning, until it is back in service."""
    operator.order(device, action="out_of_service", reason=reason)


@with_operator
def in_service(operator: "Operator", device: DeviceArgument) -> None:
    """Put a device back in service, or end its test."""
    operator.order(device, action="in_service")


@with_operator
def rename(
    operator: "Operator",
    device: DeviceArgument,
    name: Annotated[str, typer.Argument(metavar="NEW", help="Its new name within the site.")],
) -> None:
    """Give a device's baselines, records and history to the name that it now reports by."""
    operator.order(device, action="rename", name=name.removeprefix(f"{device.partition('/')[0]}/"))


@with_operator
def forget(
    operator: "Operator", device: DeviceArgument, air_is_clean: CleanAirOption = False
) -> None:
    """Drop the alarms and baselines of a device that is gone for good. Its readings are kept."""
    operator.order(device, action="forget", air_is_clean=air_is_clean or None)


def _time(text: str | None) -> int | None:
    return time_of("--at", text) if text else None
