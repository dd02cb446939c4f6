"""Where readings and results are kept: InfluxDB or SQLite, behind one interface."""

from contextlib import AbstractContextManager, closing

from firedamp.domain.errors import FiredampError
from firedamp.settings import Settings
from firedamp.store.base import Store


def open_store(settings: Settings) -> Store:
    """The configured InfluxDB, or else a SQLite file in the data folder."""
    if settings.store is None:
        from firedamp.store.sqlite import SqliteStore

        return SqliteStore(settings.data_dir / "store" / "firedamp.db")

    from firedamp.store.influx import InfluxStore

    password = settings.store_password.get_secret_value() if settings.store_password else None
    return InfluxStore(settings.store, settings.store_username, password, settings.store_ca_file)


def open_existing_store(settings: Settings) -> AbstractContextManager[Store]:
    """Open the store for a command that only reads.

    It must exist, so that a wrong folder cannot pass for an empty store.
    """
    if settings.store is None and not settings.data_dir.is_dir():
        raise FiredampError(f"there is no {settings.data_dir}; give --data-dir or --store")
    return closing(open_store(settings))
