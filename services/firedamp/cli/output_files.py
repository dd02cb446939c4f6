"""The files that commands write."""

from pathlib import Path

import typer

from firedamp.domain.errors import FiredampError


def check_folder(path: Path) -> None:
    """Refuse before long work what would fail after it."""
    if not path.parent.is_dir():
        raise FiredampError(f"cannot write {path}: there is no folder {path.parent}")


def write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise FiredampError(f"cannot write {path}: {error.strerror}") from error
    typer.echo(f"Wrote {path}", err=True)
