"""`firedamp discover`."""

from typing import Annotated

import typer

from firedamp.cli.options import BrokerOption, ConfigOption


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Operate")(discover)


def discover(
    duration: Annotated[
        float, typer.Option(min=0.1, metavar="SECONDS", help="How long to listen.")
    ] = 30,
    topic: Annotated[str, typer.Option(metavar="FILTER", help="What to listen to.")] = "#",
    broker: BrokerOption = None,
    config: ConfigOption = None,
) -> None:
    """Listen to a broker, and print the settings that read the devices on it."""
    import textwrap
    import time

    from firedamp.bus.session import Session
    from firedamp.domain.errors import FiredampError
    from firedamp.operations.discovery.advice import Survey
    from firedamp.payloads.patterns import TopicPattern
    from firedamp.runtime.service import stop_on_signals
    from firedamp.settings import load_settings

    try:
        topic_filter = TopicPattern(topic).filter
    except ValueError as error:
        raise FiredampError(f"--topic: {error}") from None
    present = load_settings(config, broker=broker)
    address = present.broker_address()
    survey = Survey(present.load_inventory(), present.sources, present.sites)
    stop = stop_on_signals()
    with Session(address, [topic_filter]) as session:
        session.connect()
        typer.echo(f"Listening to {address.url} for {duration:g} s; Ctrl-C ends early.", err=True)
        deadline = time.monotonic() + duration
        while time.monotonic() < deadline and not stop.is_set():
            for message in session.receive(0.1):
                survey.add(message)

    if native := len(survey.native_devices):
        typer.echo(
            f"Devices in Firedamp's own format, which need no settings: {native:,}.", err=True
        )
    settings = survey.settings()
    if survey.already_read:
        typer.echo(f"Topics that the settings already read: {survey.already_read:,}.", err=True)
    if settings:
        if present.equipment and not present.sources and "sources" in present.model_fields_set:
            # TOML has one `sources`, so appending these would stop every service from starting.
            fix = 'Change `sources = "FILE"` to `equipment = "FILE"`, and then uncomment these.'
            typer.echo(fix, err=True)
            settings = textwrap.indent(f"{fix}\n{settings}", "# ")
        typer.echo(settings, nl=False)
    elif not (native or survey.already_read):
        raise FiredampError(
            f"no readings on the {len(survey.topics):,} topics heard. Tasmota reports every "
            "300 s, and LoRaWAN devices less often: try a longer --duration"
        )
