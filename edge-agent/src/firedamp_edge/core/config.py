"""The settings that every platform shares."""

from firedamp_edge.core.options import ConfigError, Options

_MAX_NAME_LENGTH = 128
_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}


def _is_unprintable(code: int) -> bool:
    """Control characters, line separators and noncharacters."""
    spans = (0, 0x1F), (0x7F, 0x9F), (0x2028, 0x2029), (0xD800, 0xDFFF), (0xFDD0, 0xFDEF)
    return code & 0xFFFE == 0xFFFE or any(low <= code <= high for low, high in spans)


def _check_name(name: str, what: str, forbidden: str) -> str:
    """The sink's rules. It would receipt a message that breaks them, but not store it."""
    if not 0 < len(name) <= _MAX_NAME_LENGTH:
        raise ConfigError(f"{what} must have 1 to {_MAX_NAME_LENGTH} characters")
    for character in name:
        if character in forbidden or _is_unprintable(ord(character)):
            raise ConfigError(f"{what} may not contain {repr(character)}")
    if name != name.strip() or name.startswith("_"):
        raise ConfigError(f"{what} may not begin with an underscore, or begin or end with a space")
    return name


def read_name(options: Options, key: str, default: str | None = None) -> str:
    """The name of a site or a device."""
    return _check_name(options.text(key, default), key, "\\/+#")


def check_channel(name: str) -> str:
    if name in ("time", "site", "device"):
        raise ConfigError(f"a channel may not be called '{name}'")
    return _check_name(name, f"the channel name '{name}'", "\\")


class Broker:
    """Where to connect, as whom, and on which topics."""

    def __init__(self, options: Options, site: str, device: str) -> None:
        self.url = options.text("url")
        if "@" in self.url:
            raise options.error("url", "may not hold a login: use username and password")
        scheme, _, address = self.url.rstrip("/").partition("://")
        host, _, port = address.rpartition(":")
        if not host or address.endswith("]"):
            host, port = address, str(_DEFAULT_PORTS.get(scheme))
        valid_port = port.isdigit() and 0 < int(port) < 65536
        if scheme not in _DEFAULT_PORTS or not host or "/" in host or not valid_port:
            raise options.error("url", "must be mqtt://HOST:PORT or mqtts://HOST:PORT")
        self.host = host.strip("[]")
        self.port = int(port)
        self.tls = scheme == "mqtts"

        self.client_id = options.text("client_id", f"{site}/{device}")
        self.username = options.text("username", "")
        self.password = options.text("password", "")
        self.ca_file = options.text("ca_file", "")
        self.cert_file = options.text("cert_file", "")
        self.key_file = options.text("key_file", "")
        if self.password and not self.username:
            raise options.error("username", "is needed with a password")
        if bool(self.cert_file) != bool(self.key_file):
            raise options.error("cert_file", "and key_file must be given together")
        if (self.ca_file or self.cert_file) and not self.tls:
            raise options.error("url", "must begin with mqtts:// for certificates to be used")

        self._site = site
        self.readings_topic = self.topic(device, "readings")
        self.status_topic = self.topic(device, "status")
        self.receipt_topic = self.topic(device, "receipt")

    def topic(self, device: str, kind: str) -> str:
        return f"firedamp/{self._site}/{device}/{kind}"


class Config:
    def __init__(self, options: Options) -> None:
        self.site = read_name(options, "site")
        self.device = read_name(options, "device")
        self.interval_ms = options.milliseconds("interval_s", 1, 0.001)
        self.batch_ms = options.milliseconds("batch_s", 5)
        self.broker_options = options.table("broker")
        self.broker = Broker(self.broker_options, self.site, self.device)
