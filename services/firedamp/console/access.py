"""Who may use the console: signing in, and turning away other sites' pages."""

import base64
import hmac
import ipaddress
import secrets
from collections import Counter
from http import HTTPStatus
from urllib.parse import urlsplit

from fastapi import HTTPException, Request
from itsdangerous import BadData, URLSafeTimedSerializer
from pydantic import TypeAdapter

from firedamp.runtime.service import Every
from firedamp.settings.console import ConsoleSettings
from firedamp.state.database import Database
from firedamp_schemas.commands import Word

COOKIE = "firedamp_session"
UNNAMED = "operator"
WRONG_PASSWORDS_PER_MINUTE = 10
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_NAME: TypeAdapter[str] = TypeAdapter(Word)


def load_key(database: Database) -> bytes:
    """The key that signs sessions. It is kept, so that a restart signs nobody out."""
    database.require("signing")
    with database.transaction() as connection:
        connection.execute("INSERT OR IGNORE INTO signing VALUES (1, ?)", [secrets.token_bytes()])
    return bytes(database.query("SELECT key FROM signing")[0][0])


class Gate:
    """Operators share one password, and each gives the name that goes in the journal."""

    def __init__(self, settings: ConsoleSettings, key: bytes) -> None:
        self._password = settings.password.get_secret_value().encode() if settings.password else b""
        # The password is the salt, so that a new one ends all sessions.
        self._signer = URLSafeTimedSerializer(key, salt=self._password)
        self.session_s = round(settings.session_days * 86_400)
        self._wrong: Counter[str] = Counter()
        self._new_minute = Every(60)

    @property
    def has_password(self) -> bool:
        return bool(self._password)

    def refusal(self, request: Request) -> str | None:
        """Why a request is turned away, whoever is signed in."""
        # Another site can point its own name at loopback, and a proxy brings the network there.
        if not self.has_password and not _is_local(request):
            return "Without console.password, the console answers only at localhost or 127.0.0.1."
        if request.method not in {"GET", "HEAD"} and _is_from_another_site(request):
            return "Another site's page may not act through the console."
        return None

    def operator(self, request: Request) -> str:
        """The name in a request's session or its HTTP Basic login."""
        if name := self.name_in(request.cookies.get(COOKIE, "")):
            return name
        if login := _basic_login(request):
            self.check_password(request, login[1])
            return login[0]
        if self.has_password:
            raise HTTPException(HTTPStatus.UNAUTHORIZED, "Sign in first.")
        return UNNAMED

    def check_password(self, request: Request, password: str) -> None:
        if not self.has_password:
            return
        if self._new_minute():
            self._wrong.clear()
        client = request.client.host if request.client else ""
        if self._wrong[client] >= WRONG_PASSWORDS_PER_MINUTE:
            raise HTTPException(
                HTTPStatus.TOO_MANY_REQUESTS, "Too many wrong passwords. Wait a minute."
            )
        if not hmac.compare_digest(password.encode(errors="replace"), self._password):
            self._wrong[client] += 1
            raise HTTPException(HTTPStatus.UNAUTHORIZED, "That password is wrong.")

    def new_session(self, name: str) -> str:
        return self._signer.dumps(name)

    def name_in(self, session: str) -> str | None:
        try:
            return str(self._signer.loads(session, max_age=self.session_s))
        except BadData:
            return None


def _basic_login(request: Request) -> tuple[str, str] | None:
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return None
    try:
        name, _, password = base64.b64decode(encoded).decode().partition(":")
        return _NAME.validate_python(name), password
    except ValueError:
        raise HTTPException(HTTPStatus.UNAUTHORIZED, "Log in as NAME:PASSWORD.") from None


def _is_local(request: Request) -> bool:
    if any(header in request.headers for header in _PROXY_HEADERS):
        return False
    try:
        host = urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _is_from_another_site(request: Request) -> bool:
    """Browsers say where a request comes from, and pages cannot alter that. Scripts say nothing."""
    if site := request.headers.get("sec-fetch-site"):
        return site != "same-origin"
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")
