"""The spool's folder on disk."""

import errno
import fcntl
import os
from pathlib import Path

from firedamp_edge.core.spool import Storage


class DiskStorage(Storage):
    """An append reaches the kernel at once, so only a power cut can lose it before `sync`."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._descriptor = os.open(folder, os.O_RDONLY)
        self._unsynced: set[str] = set()
        self._has_new_file = False
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise OSError(errno.EBUSY, "another agent is using the spool", str(folder)) from None

    def close(self) -> None:
        os.close(self._descriptor)

    def sizes(self) -> dict[str, int]:
        with os.scandir(self._folder) as entries:
            return {entry.name: entry.stat().st_size for entry in entries}

    def read(self, name: str) -> bytes:
        return (self._folder / name).read_bytes()

    def append(self, name: str, data: bytes) -> None:
        with (self._folder / name).open("ab") as file:
            self._has_new_file |= file.tell() == 0
            try:
                file.write(data)
                file.flush()
            except OSError:
                if not os.fstat(file.fileno()).st_size:
                    self.remove(name)  # A full disk would otherwise collect empty files.
                raise
        self._unsynced.add(name)

    def remove(self, name: str) -> None:
        self._unsynced.discard(name)
        (self._folder / name).unlink(missing_ok=True)

    def rename(self, name: str, new_name: str) -> None:
        self._unsynced.discard(name)
        (self._folder / name).rename(self._folder / new_name)

    def sync(self, force: bool = False) -> None:
        while self._unsynced:
            with (self._folder / self._unsynced.pop()).open("rb") as file:
                os.fsync(file.fileno())
        if self._has_new_file:
            self._has_new_file = False
            os.fsync(self._descriptor)
