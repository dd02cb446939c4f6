"""A backup as a whole, which is one ZIP file.

`files/NAME/` holds each folder, and `store/` holds what InfluxDB had. A SQLite store is a file of
the data folder.
"""

import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import BaseModel, ValidationError

from firedamp.domain.errors import FiredampError
from firedamp.domain.phrases import counted
from firedamp.domain.time import now_ms, short_iso
from firedamp.operations.backup import folders, history
from firedamp.operations.stored_formats import present_versions, too_new
from firedamp.settings import Settings
from firedamp.store import open_store
from firedamp.store.influx import InfluxStore

FORMAT_VERSION = 1
_MANIFEST = "manifest.json"


Part = Literal["files", "store"]


class Manifest(BaseModel):
    format: int = FORMAT_VERSION
    time_ms: int
    folders: list[str]
    store: Literal["sqlite", "influxdb", "left out"]
    versions: dict[str, int] = {}
    """The version of each stored format, in the release that took the backup."""


def back_up(
    settings: Settings, target: Path, others: Mapping[str, Path], *, with_influxdb: bool = True
) -> str:
    """Write a backup to a new file, or into a folder under a name of its own, and describe it."""
    sources, time_ms = {**others, folders.DATA: settings.data_dir}, now_ms()
    if target.is_dir():
        target /= f"firedamp-{short_iso(time_ms // 1000 * 1000).replace(':', '')}.zip"
    with _plain_errors(target):
        _check_places(sources, target)
    manifest = Manifest(
        time_ms=time_ms, folders=list(sources), store="sqlite", versions=present_versions()
    )
    damaged: list[Path] = []
    with (
        _plain_errors(target),
        TemporaryDirectory(prefix=".firedamp-", dir=target.parent) as scratch,
        closing(open_store(settings)) as store,
    ):
        draft, held = Path(scratch, "draft.zip"), []
        draft.touch(0o600)  # It holds passwords.
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            # The store goes last. A reading that leaves an outbox meanwhile is then in the store.
            files = sum(
                folders.save(archive, *each, Path(scratch), damaged) for each in sources.items()
            )
            held.append(counted(files, "file"))
            if isinstance(store, InfluxStore):
                manifest.store = "influxdb" if with_influxdb else "left out"
                held.append(history.save(archive, store) if with_influxdb else "no InfluxDB")
            archive.writestr(_MANIFEST, manifest.model_dump_json())
        _publish(draft, target)
    if damaged:
        raise FiredampError(
            f"{target} was written, but holds damaged files, so keep your earlier backups: "
            + ", ".join(map(str, damaged))
        )
    return f"Wrote {target}, with {' and '.join(held)}."


def restore(settings: Settings, source: Path, others: Mapping[str, Path], only: Part | None) -> str:
    """Fill empty folders and an empty store. With `only` the store, add to what it has."""
    with _plain_errors(source), zipfile.ZipFile(source) as archive:
        manifest = _read_manifest(archive, source)
        if only == "store" and manifest.store != "influxdb":
            raise FiredampError(f"{source} holds no copy of InfluxDB")
        if only is None:
            _check_store(settings, manifest)
        done = []
        if only != "store":
            targets = {**others, folders.DATA: settings.data_dir}
            if missing := targets.keys() - set(manifest.folders):
                raise FiredampError(f"{source} has no folder called {missing.pop()}")
            done.append(counted(folders.load(archive, targets), "file"))
        if only != "files" and manifest.store == "influxdb":
            with closing(open_store(settings)) as store:
                done.append(history.load(archive, store))
    return f"Restored {' and '.join(done)}, from the backup of {short_iso(manifest.time_ms)}."


def _check_places(sources: Mapping[str, Path], target: Path) -> None:
    if target.exists():
        raise FiredampError(f"{target} exists, and a backup never replaces a file")
    if not target.parent.is_dir():
        raise FiredampError(f"there is no folder {target.parent}")
    if not target.suffix:  # The folder may be on a share that is not mounted.
        raise FiredampError(f"there is no folder {target}; make it, or name a file ending in .zip")
    for name, folder in sources.items():
        if not folder.is_dir() or (name == folders.DATA and not any(folder.iterdir())):
            raise FiredampError(f"there is nothing to back up in {folder}")
        if target.resolve().is_relative_to(folder.resolve()):
            raise FiredampError(f"a backup of {folder} must be kept outside it")


def _publish(draft: Path, target: Path) -> None:
    """A backup gets its name only once it is whole and on the disk."""
    with draft.open("rb") as file:
        os.fsync(file.fileno())
    # In Compose this runs as root, so the file is given to the folder's owner.
    if os.geteuid() == 0:
        owner = target.parent.stat()
        os.chown(draft, owner.st_uid, owner.st_gid)
    draft.rename(target)


def _read_manifest(archive: zipfile.ZipFile, source: Path) -> Manifest:
    if damaged := archive.testzip():
        raise FiredampError(f"{source} is damaged, at {damaged}")
    try:
        manifest = Manifest.model_validate_json(archive.read(_MANIFEST))
    except (KeyError, ValidationError):
        raise FiredampError(f"{source} is not a backup that this Firedamp can read") from None
    if manifest.format > FORMAT_VERSION:
        raise FiredampError(f"{source} has format {manifest.format}, which needs a newer Firedamp")
    if newer := too_new(manifest.versions):
        raise FiredampError(f"{source} holds {newer[0]} in a form that needs a newer Firedamp")
    return manifest


def _check_store(settings: Settings, manifest: Manifest) -> None:
    if settings.store is None:
        return
    if manifest.store == "sqlite":
        raise FiredampError(
            f"the backup's readings are in SQLite, so {settings.store} would lack them; restore "
            "it with no store set, and move them with `export` and `import`"
        )
    with closing(open_store(settings)) as store:
        if manifest.store == "influxdb" and history.has_readings(store):
            raise FiredampError(
                f"{settings.store} already has readings; give `--only files` to leave it alone, "
                "and `--only store` to add the backup's to it"
            )


@contextmanager
def _plain_errors(backup: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise FiredampError(f"{backup} is damaged, or is not a backup: {error}") from error
    except OSError as error:
        raise FiredampError(f"cannot use {error.filename or backup}: {error.strerror}") from error
