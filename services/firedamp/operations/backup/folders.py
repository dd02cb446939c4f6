"""Folders in a backup: copied while they are in use, and put back with their owners and modes."""

import os
import shutil
import sqlite3
import stat
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from zipfile import ZipFile

from firedamp.domain.errors import FiredampError

DATA = "data"

_SQLITE_HEADER = b"SQLite format 3\0"
_SQLITE_SIDE_FILES = ("-wal", "-shm", "-journal")
_OF_A_RUNNING_SERVICE = {"lock", "listening", "reserve"}
_STAGING = ".restoring"
_MADE_BY_THE_FILE_SYSTEM = "lost+found"


def save(archive: ZipFile, name: str, folder: Path, scratch: Path, damaged: list[Path]) -> int:
    """Add a folder to the archive, and return how many files it has.

    A damaged database is added as it is, and noted in `damaged`.
    """
    files = 0
    for path in _walk(folder, folder):
        member = f"files/{name}/{path.relative_to(folder)}"
        with suppress(FileNotFoundError):  # A service has deleted it since it was listed.
            status, copy = path.stat(), scratch / "database"
            is_database = _is_database(path)
            if is_database:
                _copy_database(path, copy)
                if not _is_sound(copy):
                    damaged.append(path)
            archive.write(copy if is_database else path, member)
            copy.unlink(missing_ok=True)
            entry = archive.infolist()[-1]
            entry.external_attr = status.st_mode << 16
            entry.comment = f"{status.st_uid}:{status.st_gid}".encode()
            files += not entry.is_dir()
    return files


def load(archive: ZipFile, folders: Mapping[str, Path]) -> int:
    """Fill empty folders, and return how many files they got."""
    for folder in folders.values():
        present = {path.name for path in folder.glob("*")} - {_STAGING, _MADE_BY_THE_FILE_SYSTEM}
        if present:
            raise FiredampError(f"{folder} is not empty; stop Firedamp, and move it aside first")
    # A service must never start on half of its files, so all are unpacked before any is in place.
    files = sum(_unpack(archive, name, folder) for name, folder in folders.items())
    os.sync()
    for name, folder in folders.items():
        for path in list((folder / _STAGING / "files" / name).iterdir()):
            path.rename(folder / path.name)
        shutil.rmtree(folder / _STAGING)
        _set_rights(archive, f"files/{name}/", folder)
    return files


def _walk(path: Path, folder: Path) -> Iterator[Path]:
    yield path
    children = []
    with suppress(FileNotFoundError):
        children = list(path.iterdir())
    # The store goes last, as it does in the backup as a whole.
    for child in sorted(children, key=lambda child: (child.name == "store", child.name)):
        if child.is_dir():
            # `up` makes its broker's folder afresh, and a damaged database cannot be copied.
            is_spare = child == folder / "broker" or child.name.startswith("damaged-")
            if not is_spare and child.name != _MADE_BY_THE_FILE_SYSTEM:
                yield from _walk(child, folder)
        elif child.is_file() and not (
            child.name in _OF_A_RUNNING_SERVICE or child.name.endswith(_SQLITE_SIDE_FILES)
        ):
            yield child


def _is_database(path: Path) -> bool:
    if path.is_dir():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def _copy_database(path: Path, copy: Path) -> None:
    """The copy is of one moment, and holds up no writer of a file with a write-ahead log."""
    try:
        with (
            closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True)) as source,
            closing(sqlite3.connect(copy)) as target,
        ):
            source.backup(target)
    except sqlite3.Error as error:
        raise FiredampError(f"cannot copy {path}: {error}") from error


def _is_sound(database: Path) -> bool:
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(database)) as connection:
        return bool(connection.execute("PRAGMA quick_check(1)").fetchone() == ("ok",))
    return False


def _unpack(archive: ZipFile, name: str, folder: Path) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    staging = folder / _STAGING
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(0o700)
    entries = [each for each in archive.infolist() if each.filename.startswith(f"files/{name}/")]
    for entry in entries:
        _set_rights(archive, entry.filename, Path(archive.extract(entry, staging)))
    return sum(not entry.is_dir() for entry in entries)


def _set_rights(archive: ZipFile, member: str, path: Path) -> None:
    entry = archive.getinfo(member)
    path.chmod(stat.S_IMODE(entry.external_attr >> 16) & 0o777)
    if os.geteuid() == 0 and entry.comment:  # Only root can give files away.
        os.chown(path, *map(int, entry.comment.split(b":")))
