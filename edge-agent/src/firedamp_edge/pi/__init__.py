"""The agent on CPython, for a Raspberry Pi or any other Linux machine."""
