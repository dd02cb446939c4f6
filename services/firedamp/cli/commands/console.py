"""`firedamp console`, and `firedamp notify` to try the notification targets."""

from typing import Annotated

import typer

from firedamp.cli.options import ConfigOption, SettingsLoader, with_service_options


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="One service")(console)
    app.command(rich_help_panel="Operate")(notify)


@with_service_options
def console(
    load: SettingsLoader,
    host: Annotated[
        str | None,
        typer.Option(help="Where to listen. Beyond loopback, set FIREDAMP_CONSOLE__PASSWORD."),
    ] = None,
    port: Annotated[int | None, typer.Option(help="Default: 8470; 0 takes any free one.")] = None,
) -> None:
    """Serve the operator's web page."""
    from firedamp.console.service import run
    from firedamp.runtime.service import run_services

    settings = load(console={"host": host, "port": port})
    run_services(settings, [run])


def notify(config: ConfigOption = None) -> None:
    """Send a test notice to each notification target, and check its sites and zones."""
    from firedamp.domain.errors import FiredampError
    from firedamp.notices.targets import Destination
    from firedamp.notices.wording import TEST_LETTER
    from firedamp.operations.doctor.diagnosis import Verdict
    from firedamp.operations.doctor.notices import check_notices
    from firedamp.settings import load_settings

    settings = load_settings(config)
    routes = settings.notifications.routes()
    if not routes:
        raise FiredampError("no notification target is set; see FIREDAMP_NOTIFICATIONS__URL")
    failed = []
    for destination in [Destination(name, route) for name, route in routes.items()]:
        if destination.send(TEST_LETTER):
            typer.echo(f"Sent to {destination.name}.")
        else:
            failed.append(destination.name)
    problems = [f"could not send to {', '.join(failed)}; `apprise -vv` shows why"] * bool(failed)
    for diagnosis in check_notices(settings):
        if diagnosis.verdict is Verdict.FAIL:
            problems.append(diagnosis.observation)
        elif diagnosis.verdict is Verdict.WARN:
            typer.echo(f"Warning: {diagnosis.observation}.", err=True)
    if problems:
        raise FiredampError("; ".join(problems))
