"""The spool's folder on flash, which wears out."""

import os

from firedamp_edge.core.clock import TimeSource
from firedamp_edge.core.spool import BLOCK_BYTES, Storage

_MAX_HELD_BYTES = 4 * BLOCK_BYTES


class FlashStorage(Storage):
    """Appends wait `hold_ms` in memory. What is receipted by then never touches the flash."""

    def __init__(self, folder: str, hold_ms: int, time: TimeSource) -> None:
        try:
            os.stat(folder)
        except OSError:
            os.mkdir(folder)
        self._folder = folder
        self._hold_ms = hold_ms
        self._time = time
        self._held: dict[str, tuple[int, bytearray]] = {}
        """For each file, when it must be written, and what."""
        self._unwritable: set[str] = set()

    def _path(self, name: str) -> str:
        return f"{self._folder}/{name}"

    def room(self) -> int:
        """The bytes that the spool holds, and those that are free."""
        block_bytes, _, _, free_blocks = os.statvfs(self._folder)[:4]
        return block_bytes * free_blocks + BLOCK_BYTES * len(os.listdir(self._folder))

    def sizes(self) -> dict[str, int]:
        return {name: os.stat(self._path(name))[6] for name in os.listdir(self._folder)}

    def _written(self, name: str) -> bool:
        try:
            os.stat(self._path(name))
        except OSError:
            return False
        return True

    def read(self, name: str) -> bytes:
        held = bytes(self._held[name][1]) if name in self._held else b""
        if held and not self._written(name):
            return held
        with open(self._path(name), "rb") as file:
            return file.read() + held

    def append(self, name: str, data: bytes) -> None:
        if name in self._unwritable:
            self._unwritable.remove(name)
            raise OSError("the flash cannot be written")
        if name not in self._held:
            self._held[name] = (self._time.uptime_ms() + self._hold_ms, bytearray())
        self._held[name][1].extend(data)
        if sum(len(held) for _, held in self._held.values()) > _MAX_HELD_BYTES:
            self.sync(force=True)

    def remove(self, name: str) -> None:
        self._held.pop(name, None)
        self._unwritable.discard(name)
        if self._written(name):
            os.remove(self._path(name))

    def rename(self, name: str, new_name: str) -> None:
        self.sync(force=True)
        os.rename(self._path(name), self._path(new_name))

    def sync(self, force: bool = False) -> None:
        now_ms = self._time.uptime_ms()
        for name in sorted(self._held):
            due_ms, data = self._held[name]
            if force or now_ms >= due_ms:
                del self._held[name]
                try:
                    with open(self._path(name), "ab") as file:
                        file.write(data)
                except OSError:
                    self._unwritable.add(name)  # Later rows would land in the wrong place.
                    raise
