"""`firedamp doctor`."""

import typer

from firedamp.cli.options import BrokerOption, ConfigOption, DataDirOption, StoreOption


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Operate")(doctor)


def doctor(
    broker: BrokerOption = None,
    store: StoreOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Check the broker, the services, the store, Grafana and the clock, and say what to fix."""
    from firedamp.domain.errors import FiredampError
    from firedamp.operations.doctor import examine
    from firedamp.operations.doctor.diagnosis import Verdict
    from firedamp.settings import load_settings

    colours = {Verdict.OK: "green", Verdict.WARN: "yellow", Verdict.FAIL: "red"}
    failures = 0
    for diagnosis in examine(load_settings(config, broker=broker, store=store, data_dir=data_dir)):
        verdict = typer.style(f"{diagnosis.verdict:4}", fg=colours[diagnosis.verdict])
        typer.echo(f"{verdict}  {diagnosis.subject:8}  {diagnosis.observation}")
        if diagnosis.fix:
            typer.echo(f"{'':16}Fix: {diagnosis.fix}")
        failures += diagnosis.verdict is Verdict.FAIL
    if failures:
        raise FiredampError(f"{failures} of the checks failed")
