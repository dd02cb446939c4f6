"""`firedamp stack`: what the Compose stack runs to set itself up, and to show its logins."""

from pathlib import Path
from typing import Annotated

import typer

SecretsOption = Annotated[
    Path, typer.Option(metavar="DIR", envvar="SECRETS_DIR", help="The folder of secrets.")
]


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Set up the Compose stack, and show its logins.", no_args_is_help=True)
    group.command()(init)
    group.command()(logins)
    app.add_typer(group, name="stack", rich_help_panel="Operate")


def init(
    secrets: SecretsOption,
    broker_data: Annotated[Path, typer.Option(metavar="DIR", help="Mosquitto's data folder.")],
    tls_host: Annotated[
        str | None, typer.Option(metavar="HOST", help="Serve TLS under this name or address.")
    ] = None,
    own_tls: Annotated[
        Path,
        typer.Option(metavar="DIR", help="Use the server.crt and server.key here, if they exist."),
    ] = Path("tls"),
    deploy: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Let the containers read their files in this folder."),
    ] = None,
) -> None:
    """Generate the secrets that are missing, and give the broker its logins."""
    from firedamp.operations.mounted_files import open_to_containers
    from firedamp.operations.stack import prepare

    if deploy:
        open_to_containers(deploy)
    prepare(secrets, broker_data.absolute(), tls_host, own_tls)
    typer.echo("Ready. For the logins: docker compose run --rm admin stack logins")


def logins(secrets: SecretsOption) -> None:
    """Print the logins of the console and of Grafana."""
    from firedamp.operations.stack import read_secret

    typer.echo(f"Console: your own name, password {read_secret(secrets, 'console')}")
    typer.echo(f"Grafana: user admin, password {read_secret(secrets, 'grafana-admin')}")
