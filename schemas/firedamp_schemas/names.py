"""The rules for names, which must survive as a topic level, a database tag and a file column."""

import re
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, StringConstraints

MAX_NAME_LENGTH = 128
SERVICES_SITE = "_services"
"""The site under which Firedamp's own services report their health and faults."""

# MQTT forbids control characters and noncharacters; line protocol cannot escape a backslash.
_NEVER = r"\x00-\x1f\x7f-\x9f\\\u2028\u2029\ud800-\udfff\ufdd0-\ufdef" + "".join(
    f"{chr(plane + 0xFFFE)}{chr(plane + 0xFFFF)}" for plane in range(0, 0x110000, 0x10000)
)
_NOT_IN_CHANNEL = re.compile(f"[{_NEVER}]")
_NOT_IN_TOPIC_LEVEL = re.compile(f"[{_NEVER}/+#]")
_RESERVED_CHANNELS = frozenset({"time", "site", "device"})


def _check(name: str, forbidden: re.Pattern[str]) -> str:
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ValueError(f"a name must have 1 to {MAX_NAME_LENGTH} characters, not {len(name)}")
    if found := forbidden.search(name):
        raise ValueError(f"the name {name!r} may not contain {found.group()!r}")
    if name != name.strip():
        raise ValueError(f"the name {name!r} may not begin or end with a space")
    if name.startswith("_"):
        raise ValueError(f"the name {name!r} is reserved, as it begins with an underscore")
    return name


def check_name(name: str) -> str:
    """Return a site's or device's name, or raise ValueError with what is wrong with it."""
    return _check(name, _NOT_IN_TOPIC_LEVEL)


def check_channel(name: str) -> str:
    """Return a channel's name, or raise ValueError with what is wrong with it."""
    if name in _RESERVED_CHANNELS:
        raise ValueError(f"a channel may not be called {name!r}")
    return _check(name, _NOT_IN_CHANNEL)


_Text = Annotated[str, StringConstraints(min_length=1, max_length=MAX_NAME_LENGTH)]
Name = Annotated[_Text, AfterValidator(check_name)]
ChannelName = Annotated[_Text, AfterValidator(check_channel)]


class DeviceKey(NamedTuple):
    """A device's identity."""

    site: str
    device: str

    def __str__(self) -> str:
        return f"{self.site}/{self.device}"
