"""`firedamp alarms`."""

from typing import Annotated

import typer

from firedamp.cli.operator_options import AuthorOption, DeviceArgument, JsonOption, ReasonOption
from firedamp.cli.options import BrokerOption, ConfigOption, DataDirOption, StoreOption

_KINDS = "leak, limit, drift or fault"
KindArgument = Annotated[str, typer.Argument(metavar="KIND", help=f"{_KINDS}.")]
AnyKindArgument = Annotated[
    str | None, typer.Argument(metavar="[KIND]", help=f"{_KINDS}. Default: all.")
]


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="List, answer and set aside alarms.", no_args_is_help=True)
    group.command("list")(list_alarms)
    for command in (ack, reset, shelve, unshelve, harmless, marks, revoke, name, journal):
        group.command()(command)
    app.add_typer(group, name="alarms")


def list_alarms(
    everything: Annotated[bool, typer.Option("--all", help="Include those that are over.")] = False,
    as_json: JsonOption = False,
    broker: BrokerOption = None,
    config: ConfigOption = None,
) -> None:
    """List the alarms that stand or have not been acknowledged, worst first."""
    from firedamp.cli import listings, operating
    from firedamp_schemas import topics
    from firedamp_schemas.alarms import AlarmEvent

    topic = topics.alarm(topics.ANY_DEVICE, topics.ANY)
    events = operating.retained(AlarmEvent, topic, broker, config)
    listings.print_alarms([one for one in events if everything or one.needs_attention], as_json)


def ack(
    device: DeviceArgument,
    kind: AnyKindArgument = None,
    author: AuthorOption = None,
    broker: BrokerOption = None,
    config: ConfigOption = None,
) -> None:
    """Acknowledge a device's alarms."""
    from firedamp.cli.operating import order

    order(device, author, broker, config, action="acknowledge", kind=kind)


def reset(
    device: DeviceArgument,
    kind: AnyKindArgument = None,
    author: AuthorOption = None,
    broker: BrokerOption = None,
    config: ConfigOption = None,
) -> None:
    """Release a latched alarm whose cause has gone."""
    from firedamp.cli.operating import order

    order(device, author, broker, config, action="reset", kind=kind)


def shelve(
    device: DeviceArgument,
    kind: KindArgument,
    reason: ReasonOption,
    duration: Annotated[str, typer.Option("--for", metavar="TIME", help="Such as 30m.")] = "8h",
    author: AuthorOption = None,
    broker: BrokerOption = None,
    config: ConfigOption = None,
) -> None:
    """Stop announcing one kind of alarm for a time. It stays on the list."""
    from firedamp.cli.operating import order, parse_seconds

    details = {"kind": kind, "reason": reason, "duration_s": parse_seconds(duration)}
    order(device, author, broker, config, action="shelve", **details)


def unshelve(
    device: DeviceArgument,
    kind: KindArgument,
    author: AuthorOption = None,
    broker: BrokerOption = None,
    config: ConfigOption = None,
) -> None:
    """End a shelving early."""
    from firedamp.cli.operating import order

    order(device, author, broker, config, action="unshelve", kind=kind)


def harmless(
    device: DeviceArgument,
    reason: ReasonOption,
    author: AuthorOption = None,
    broker: BrokerOption = None,
    config: ConfigOption = None,
) -> None:
    """Mark the latest leak alarm harmless: the same again will be of low severity."""
    from firedamp.cli.operating import order

    order(device, author, broker, config, action="mark_harmless", reason=reason)


def marks(broker: BrokerOption = None, config: ConfigOption = None) -> None:
    """List every device's harmless marks."""
    from firedamp.cli import listings, operating
    from firedamp_schemas import topics
    from firedamp_schemas.state import DeviceState

    topic = topics.state(topics.ANY_DEVICE)
    listings.print_marks(operating.retained(DeviceState, topic, broker, config))


def revoke(
    device: DeviceArgument,
    mark: Annotated[str, typer.Argument(help="Such as mark-1.")],
    author: AuthorOption = None,
    broker: BrokerOption = None,
    config: ConfigOption = None,
) -> None:
    """Revoke a harmless mark."""
    from firedamp.cli.operating import order

    order(device, author, broker, config, action="revoke_mark", mark=mark)


def name(
    site: str,
    signature: Annotated[str, typer.Argument(help="From an alarm or the nightly report.")],
    gas: Annotated[str, typer.Argument(help="Such as acetone.")],
    author: AuthorOption = None,
    broker: BrokerOption = None,
    config: ConfigOption = None,
) -> None:
    """Name a gas signature, so that alarms say what they resemble."""
    from firedamp.cli.operating import order

    order(f"{site}/_site", author, broker, config, action="name", signature=signature, name=gas)


def journal(
    device: Annotated[str | None, typer.Argument(metavar="[SITE/DEVICE]")] = None,
    last: Annotated[str, typer.Option(metavar="TIME", help="How far back, such as 30d.")] = "24h",
    as_json: JsonOption = False,
    store: StoreOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Print alarm events and operators' commands from the store, oldest first."""
    from firedamp.cli import listings, operating
    from firedamp.settings import load_settings

    key = operating.parse_key(device) if device else None
    settings = load_settings(config, store=store, data_dir=data_dir)
    listings.print_journal(settings, key, operating.parse_seconds(last), as_json)
