"""`firedamp device add`, `remove` and `logins`: who may send readings."""

from typing import Annotated

import typer

from firedamp.cli.operator_options import DeviceArgument
from firedamp.cli.options import BrokerOption, ConfigOption


def add_commands(group: typer.Typer) -> None:
    for command in (add, remove, logins):
        group.command(rich_help_panel="Broker access")(command)


def add(
    device: DeviceArgument,
    url: Annotated[
        str | None,
        typer.Option(
            "--url",
            metavar="URL",
            envvar="FIREDAMP_EDGE_URL",
            help="The broker's address as the device reaches it. Default: as this command does.",
        ),
    ] = None,
    covers: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SITE/DEVICE",
            help="Another device that this gateway speaks for; SITE/+ for a whole site.",
        ),
    ] = None,
    topic: Annotated[
        list[str] | None,
        typer.Option(metavar="FILTER", help="Another vendor's topics, to publish and subscribe."),
    ] = None,
    reads: Annotated[
        list[str] | None, typer.Option(metavar="FILTER", help="Topics that it may only read.")
    ] = None,
    client_id: Annotated[
        str | None,
        typer.Option(metavar="ID", help="The one client id that it may use. Default: SITE/DEVICE."),
    ] = None,
    esp32: Annotated[
        bool, typer.Option("--esp32", help="Print the ESP32's firedamp.json, not the Pi's TOML.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Revoke the device's present login, if it has one.")
    ] = False,
    broker: BrokerOption = None,
    config: ConfigOption = None,
) -> None:
    """Issue a broker login, and print the agent's configuration with it."""
    from firedamp.operations import device_access as access
    from firedamp.settings import load_settings

    key = access.parse_device(device)
    covered = [access.parse_device(other, whole_site=True) for other in covers or []]
    login = access.device_login(key, covered, topic or [], reads or [], client_id)
    address = load_settings(config, broker=broker).broker_address()
    public = access.address_for_devices(address, url)
    password = access.issue(address, login, replace=replace)
    render = access.agent_json if esp32 else access.agent_toml
    typer.echo(render(key, login, password, public))


def remove(
    device: DeviceArgument, broker: BrokerOption = None, config: ConfigOption = None
) -> None:
    """Revoke a device's broker login, and disconnect it."""
    from firedamp.operations import device_access as access
    from firedamp.settings import load_settings

    key = access.parse_device(device)
    access.revoke(load_settings(config, broker=broker).broker_address(), key)
    typer.echo(
        f"Revoked {key}. If it is gone for good, `firedamp device forget` "
        "stops its silence from raising a fault."
    )


def logins(broker: BrokerOption = None, config: ConfigOption = None) -> None:
    """List the devices' broker logins, with what each may publish and read."""
    from firedamp.operations import device_access as access
    from firedamp.settings import load_settings

    for login in access.device_logins(load_settings(config, broker=broker).broker_address()):
        typer.echo(login.username)
        typer.echo(f"  client id  {login.client_id or 'any'}")
        typer.echo(f"  publishes  {'  '.join(login.publishes)}")
        typer.echo(f"  reads      {'  '.join(login.subscribes)}")
