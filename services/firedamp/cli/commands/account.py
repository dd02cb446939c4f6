"""`firedamp account`."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from firedamp.cli.option_groups import option_group
from firedamp.cli.options import ConfigOption, DataDirOption, SitesOption

if TYPE_CHECKING:
    from firedamp.settings import Settings
    from firedamp.state.accounts import Accounts

NameArgument = Annotated[str, typer.Argument(metavar="NAME", show_default=False)]
RoleName = Literal["viewer", "operator", "admin"]


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Manage the console's accounts and API tokens.", no_args_is_help=True)
    group.command("list")(list_accounts)
    for command in (add, password, role, remove, token, revoke):
        group.command()(command)
    app.add_typer(group, name="account", rich_help_panel="Operate")


def _settings(
    data_dir: DataDirOption = None, config: ConfigOption = None, sites: SitesOption = None
) -> "Settings":
    from firedamp.settings import load_settings

    return load_settings(config, data_dir=data_dir, sites=sites)


_with_settings = option_group("settings", _settings)


@_with_settings
def list_accounts(settings: "Settings") -> None:
    """List the accounts, with their roles and tokens."""
    from firedamp.domain.text import printable

    with _accounts(settings) as accounts:
        for account in accounts.all():
            typer.echo(f"{account.name} ({account.role})")
            for issued in account.tokens:
                typer.echo(f"  token {issued.id}: {printable(issued.label)}")
        if not accounts.exist():
            typer.echo("There are no accounts.")


@_with_settings
def add(
    settings: "Settings",
    name: NameArgument,
    role: Annotated[RoleName, typer.Option(help="What the account may do.")] = "operator",
    password: Annotated[bool, typer.Option(help="Without one, it works only by token.")] = True,
) -> None:
    """Add an account. Its password is asked for, or read from standard input."""
    from firedamp.state.accounts import AccountRole

    with _accounts(settings) as accounts:
        is_first = not accounts.exist()
        accounts.add(name, AccountRole(role), _ask_password() if password else None)
    typer.echo(f"Added the {role} {name}.")
    if is_first:
        typer.echo(f"The console that uses {settings.data_dir} now asks everyone to sign in.")


@_with_settings
def password(settings: "Settings", name: NameArgument) -> None:
    """Set an account's password, which ends its sessions."""
    with _accounts(settings) as accounts:
        accounts.set_password(name, _ask_password())
    typer.echo(f"Set the password of {name}.")


@_with_settings
def role(settings: "Settings", name: NameArgument, role: RoleName) -> None:
    """Give an account another role."""
    from firedamp.state.accounts import AccountRole

    with _accounts(settings) as accounts:
        accounts.set_role(name, AccountRole(role))
    typer.echo(f"{name} now has the role {role}.")


@_with_settings
def remove(settings: "Settings", name: NameArgument) -> None:
    """Remove an account, with its sessions and tokens."""
    with _accounts(settings) as accounts:
        accounts.remove(name)
        typer.echo(f"Removed {name}.")
        if not (accounts.exist() or settings.console.password):
            typer.echo("No account is left, so a console on loopback asks for no password.")


@_with_settings
def token(
    settings: "Settings",
    name: NameArgument,
    label: Annotated[str, typer.Option(metavar="TEXT", help="What it is for.")] = "token",
) -> None:
    """Print a new API token, which acts as the account. It cannot be shown again."""
    with _accounts(settings) as accounts:
        typer.echo(accounts.issue_token(name, label))


@_with_settings
def revoke(settings: "Settings", token_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Revoke a token, by the id that `list` shows."""
    with _accounts(settings) as accounts:
        accounts.revoke_token(token_id)
    typer.echo(f"Revoked the token {token_id}.")


@contextmanager
def _accounts(settings: "Settings") -> Iterator["Accounts"]:
    from firedamp.runtime.service import ServiceContext
    from firedamp.state.accounts import Accounts
    from firedamp.state.database import Database
    from firedamp.state.files import CONSOLE_FILE

    # The folder's lock is not taken: a running console sees each change at its next request.
    with closing(Database(ServiceContext("console", settings).directory / CONSOLE_FILE)) as file:
        yield Accounts(file)


def _ask_password() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return sys.stdin.readline().rstrip("\r\n")
