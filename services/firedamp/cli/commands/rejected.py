"""`firedamp rejected`."""

from typing import Annotated

import typer

from firedamp.cli.options import ConfigOption, DataDirOption, StoreOption
from firedamp.domain.text import printable

TopicOption = Annotated[
    str, typer.Option(metavar="FILTER", help="Only messages whose topic matches this MQTT filter.")
]


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="See and mend what ingest could not use.", no_args_is_help=True)
    group.command("list")(list_rejected)
    group.command()(retry)
    group.command()(discard)
    app.add_typer(group, name="rejected", rich_help_panel="Operate")


def list_rejected(
    topic: TopicOption = "#",
    as_json: Annotated[
        bool, typer.Option("--json", help="Print every message whole, as JSON Lines.")
    ] = False,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """List rejected messages by topic and reason."""
    from firedamp.operations import rejects
    from firedamp.settings import load_settings

    kept = rejects.read(load_settings(config, data_dir=data_dir), topic)
    for line in rejects.as_json_lines(kept) if as_json else rejects.summarise(kept):
        typer.echo(line)


def retry(
    topic: TopicOption = "#",
    store: StoreOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Decode rejected messages with today's settings, and store those that now read."""
    from firedamp.domain.errors import FiredampError
    from firedamp.domain.phrases import counted
    from firedamp.operations import rejects
    from firedamp.settings import load_settings

    stored, failures = rejects.retry(load_settings(config, store=store, data_dir=data_dir), topic)
    typer.echo(f"Stored the readings of {counted(stored, 'message')}.")
    if failures:
        reason = printable(failures.most_common(1)[0][0])
        raise FiredampError(f"{failures.total():,} still rejected, most often because {reason}")


def discard(
    topic: Annotated[
        str, typer.Option(metavar="FILTER", help="The MQTT filter to match; '#' for all.")
    ],
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Delete rejected messages for good."""
    from firedamp.domain.phrases import counted
    from firedamp.operations import rejects
    from firedamp.settings import load_settings

    count = rejects.discard(load_settings(config, data_dir=data_dir), topic)
    typer.echo(f"Deleted {counted(count, 'message')}.")
