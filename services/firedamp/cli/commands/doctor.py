"""`firedamp doctor`."""

import typer

from firedamp.cli.options import BrokerOption, ConfigOption, DataDirOption, StoreOption


def register(app: typer.Typer) -> None:
    app.command()(doctor)


def doctor(
    broker: BrokerOption = None,
    store: StoreOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Check the broker, the services, the store, Grafana and the clock, and say what to fix."""
    from firedamp.errors import FiredampError
    from firedamp.operations.doctor import examine
    from firedamp.operations.doctor.findings import Verdict
    from firedamp.settings import load_settings

    colours = {Verdict.OK: "green", Verdict.WARN: "yellow", Verdict.FAIL: "red"}
    failures = 0
    for finding in examine(load_settings(config, broker=broker, store=store, data_dir=data_dir)):
        verdict = typer.style(f"{finding.verdict:4}", fg=colours[finding.verdict])
        typer.echo(f"{verdict}  {finding.subject:8}  {finding.observation}")
        if finding.fix:
            typer.echo(f"{'':16}Fix: {finding.fix}")
        failures += finding.verdict is Verdict.FAIL
    if failures:
        raise FiredampError(f"{failures} of the checks failed")
