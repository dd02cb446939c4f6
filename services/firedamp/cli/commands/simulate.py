"""`firedamp simulate`."""

from typing import Annotated

import typer

from firedamp.cli.options import BrokerOption, ConfigOption


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Send readings")(simulate)


def simulate(
    sensors: Annotated[int, typer.Option(min=3, max=10_000, help="How many devices.")] = 6,
    site: Annotated[str, typer.Option(help="The site's name.")] = "demo",
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same site.")] = 0,
    duration: Annotated[
        float | None, typer.Option(min=1, metavar="SECONDS", help="Stop after this long.")
    ] = None,
    broker: BrokerOption = None,
    config: ConfigOption = None,
) -> None:
    """Send a simulated site, with leaks and faults, to a broker."""
    from firedamp.domain.time import now_ms
    from firedamp.operations.live_simulation import play
    from firedamp.runtime.service import stop_on_signals
    from firedamp.settings import load_settings
    from firedamp.simulator.demo import demo_site
    from firedamp_schemas.names import check_name

    try:
        check_name(site)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--site") from None
    address = load_settings(config, broker=broker).broker_address()
    typer.echo(f"Sending {sensors} sensors of site {site} to {address.url}.", err=True)
    simulated = demo_site(now_ms(), seed=seed, sensors=sensors, name=site)
    play(simulated, address, stop_on_signals(), duration)
