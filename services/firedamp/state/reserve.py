"""A file that holds some of the disk back, for the day that it fills.

SQLite needs free space even to open a file or to delete from it. Without a reserve, a full disk
could never be emptied by the services that filled it.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

_LARGEST_BYTES = 8_000_000
_NEEDED_BYTES = 500_000


def keep_reserve(folder: Path) -> None:
    """Make the reserve whole, if the disk has ample room."""
    with suppress(OSError):
        path, disk = folder / "reserve", shutil.disk_usage(folder)
        size = min(_LARGEST_BYTES, disk.total // 10)
        if disk.free > 3 * size and not (path.exists() and path.stat().st_size >= size):
            path.write_bytes(os.urandom(size))  # A file system may compress zeros to nothing.


def is_full(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < _NEEDED_BYTES


def draw_on_reserve(folder: Path) -> None:
    """Free half of the reserve if the disk is full.

    The rest is kept, since another program may take that space first.
    """
    with suppress(OSError):
        if is_full(folder):
            os.truncate(path := folder / "reserve", path.stat().st_size // 2)
