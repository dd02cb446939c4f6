"""Where the broker is, and how to log in to it."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from firedamp.domain.errors import FiredampError

MqttVersion = Literal["auto", "5", "3.1.1"]


@dataclass(frozen=True)
class Broker:
    url: str
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    version: MqttVersion = "auto"
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None

    @property
    def secure(self) -> bool:
        return urlsplit(self.url).scheme == "mqtts"

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def port(self) -> int:
        return urlsplit(self.url).port or (8883 if self.secure else 1883)

    def tls_context(self) -> ssl.SSLContext | None:
        if not self.secure:
            return None
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file)
        except OSError as error:
            raise FiredampError(f"cannot load the broker's TLS files: {error}") from error
        return context
