"""Where readings and results are kept: InfluxDB or SQLite, behind one interface."""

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
