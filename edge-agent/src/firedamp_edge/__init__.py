"""The Firedamp edge agent: `core` runs everywhere, `pi` on CPython and `esp32` on MicroPython."""
