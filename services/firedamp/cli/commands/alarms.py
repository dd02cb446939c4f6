"""`firedamp alarms`."""

from typing import TYPE_CHECKING, Annotated

import typer

from firedamp.cli.operator_options import DeviceArgument, JsonOption, ReasonOption, with_operator
from firedamp.cli.options import (
    BrokerOption,
    ConfigOption,
    DataDirOption,
    StoreOption,
    parse_seconds,
)

if TYPE_CHECKING:
    from firedamp.cli.stream_client import Operator

_KINDS = "leak, limit, drift or fault"
KindArgument = Annotated[str, typer.Argument(metavar="KIND", help=f"{_KINDS}.")]
AnyKindArgument = Annotated[
    str | None, typer.Argument(metavar="[KIND]", help=f"{_KINDS}. Default: all.")
]


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="List, answer and set aside alarms.", no_args_is_help=True)
    group.command("list")(list_alarms)
    for command in (ack, reset, shelve, unshelve, harmless, marks, revoke):
        group.command()(command)
    for command in (habits, revoke_habit, name, journal):
        group.command()(command)
    app.add_typer(group, name="alarms", rich_help_panel="Operate")


def list_alarms(
    everything: Annotated[bool, typer.Option("--all", help="Include those that are over.")] = False,
    as_json: JsonOption = False,
    broker: BrokerOption = None,
    config: ConfigOption = None,
) -> None:
    """List the alarms that stand or have not been acknowledged, worst first."""
    from firedamp.cli import listings, stream_client
    from firedamp_schemas import topics
    from firedamp_schemas.alarms import AlarmEvent

    topic = topics.alarm(topics.ANY_DEVICE, topics.ANY)
    events = stream_client.retained(AlarmEvent, topic, broker, config)
    listings.print_alarms([one for one in events if everything or one.needs_attention], as_json)


@with_operator
def ack(operator: "Operator", device: DeviceArgument, kind: AnyKindArgument = None) -> None:
    """Acknowledge a device's alarms."""
    operator.order(device, action="acknowledge", kind=kind)


@with_operator
def reset(operator: "Operator", device: DeviceArgument, kind: AnyKindArgument = None) -> None:
    """Release a latched alarm whose cause has gone."""
    operator.order(device, action="reset", kind=kind)


@with_operator
def shelve(
    operator: "Operator",
    device: DeviceArgument,
    kind: KindArgument,
    reason: ReasonOption,
    duration: Annotated[str, typer.Option("--for", metavar="TIME", help="Such as 30m.")] = "8h",
) -> None:
    """Stop announcing one kind of alarm for a time. It stays on the list."""
    details = {"kind": kind, "reason": reason, "duration_s": parse_seconds(duration)}
    operator.order(device, action="shelve", **details)


@with_operator
def unshelve(operator: "Operator", device: DeviceArgument, kind: KindArgument) -> None:
    """End a shelving early."""
    operator.order(device, action="unshelve", kind=kind)


@with_operator
def harmless(operator: "Operator", device: DeviceArgument, reason: ReasonOption) -> None:
    """Mark the latest leak alarm harmless: the same again will be of low severity."""
    operator.order(device, action="mark_harmless", reason=reason)


def marks(broker: BrokerOption = None, config: ConfigOption = None) -> None:
    """List every device's harmless marks."""
    from firedamp.cli import listings, stream_client

    listings.print_marks(stream_client.device_states(broker, config))


@with_operator
def revoke(
    operator: "Operator",
    device: DeviceArgument,
    mark: Annotated[str, typer.Argument(help="Such as mark-1.")],
) -> None:
    """Revoke a harmless mark."""
    operator.order(device, action="revoke_mark", mark=mark)


def habits(broker: BrokerOption = None, config: ConfigOption = None) -> None:
    """List the routine rises that have been learned, and raise no leak alarm."""
    from firedamp.cli import listings, stream_client

    listings.print_habits(stream_client.device_states(broker, config))


@with_operator
def revoke_habit(
    operator: "Operator",
    device: DeviceArgument,
    channel: Annotated[str, typer.Argument(help="The channel that has the habit.")],
    habit: Annotated[str, typer.Argument(help="Such as habit-1.")],
) -> None:
    """Revoke a habit, so that such rises raise leak alarms."""
    operator.order(device, action="revoke_habit", channel=channel, habit=habit)


@with_operator
def name(
    operator: "Operator",
    site: str,
    signature: Annotated[str, typer.Argument(help="From an alarm or the nightly report.")],
    gas: Annotated[str, typer.Argument(help="Such as acetone.")],
) -> None:
    """Name a gas signature, so that alarms say what they resemble."""
    operator.order(f"{site}/_site", action="name", signature=signature, name=gas)


def journal(
    device: Annotated[str | None, typer.Argument(metavar="[SITE/DEVICE]")] = None,
    last: Annotated[str, typer.Option(metavar="TIME", help="How far back, such as 30d.")] = "24h",
    as_json: JsonOption = False,
    store: StoreOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Print alarm events and operators' commands from the store, oldest first."""
    from firedamp.cli import stored_listings, stream_client
    from firedamp.settings import load_settings

    key = stream_client.parse_key(device) if device else None
    settings = load_settings(config, store=store, data_dir=data_dir)
    stored_listings.print_journal(settings, key, parse_seconds(last), as_json)
