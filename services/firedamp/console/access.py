"""Who may use the console and what for, and turning away other sites' pages."""

import asyncio
import base64
import hmac
import ipaddress
from collections import Counter
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import urlsplit

from fastapi import HTTPException, Request
from pydantic import TypeAdapter

from firedamp.domain.time import now_ms
from firedamp.runtime.service import Every
from firedamp.settings.console import ConsoleSettings
from firedamp.state.accounts import Account, AccountRole, Accounts
from firedamp_schemas.commands import Word

COOKIE = "firedamp_session"
UNNAMED = "operator"
WRONG_PASSWORDS_PER_MINUTE = 10
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_READING = frozenset({"GET", "HEAD"})
_OWN_PASSWORD = b"account"
_NAME: TypeAdapter[str] = TypeAdapter(Word)


@dataclass(frozen=True)
class User:
    name: str
    """As it goes in the journal."""
    role: AccountRole = AccountRole.OPERATOR
    has_account: bool = False

    @property
    def may_act(self) -> bool:
        return self.role is not AccountRole.VIEWER

    @property
    def is_admin(self) -> bool:
        return self.role is AccountRole.ADMIN


class Gate:
    """People sign in to an account, or give any other name with the password that operators share.

    With neither accounts nor that password, the console is open to the users of its own machine.
    """

    def __init__(self, settings: ConsoleSettings, accounts: Accounts, *, on_loopback: bool) -> None:
        self.accounts = accounts
        self.session_s = round(settings.session_days * 86_400)
        self._shared = settings.password.get_secret_value().encode() if settings.password else b""
        # The password is part of the seal, so changing it ends its sessions.
        self._shared_seal = b"shared:" + self._shared
        self._on_loopback = on_loopback
        self._wrong: Counter[str] = Counter()
        self._new_minute = Every(60)
        self._checking = asyncio.Lock()  # Each check of a hash takes 64 MB.

    @property
    def asks_for_password(self) -> bool:
        return bool(self._shared) or not self._on_loopback or self.accounts.exist()

    def refusal(self, request: Request) -> str | None:
        """Why a request is turned away, whoever is signed in."""
        # Another site can point its own name at loopback, and a proxy brings the network there.
        if not (_is_local(request) or self.asks_for_password):
            return "Without console.password, the console answers only at localhost or 127.0.0.1."
        if request.method not in _READING and _is_from_another_site(request):
            return "Another site's page may not act through the console."
        return None

    async def admit(self, request: Request) -> User:
        """Who is asking. A viewer may only read."""
        user = request.state.user = await self.identify(request)
        if request.method not in _READING and not user.may_act:
            raise HTTPException(HTTPStatus.FORBIDDEN, "A viewer can look, but cannot act.")
        return user

    async def identify(self, request: Request) -> User:
        """The user of a request's token, its session or its HTTP Basic login."""
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (
            account := self.accounts.with_token(credentials.strip())
        ):
            return _holder_of(account)
        if user := self.user_in(request.cookies.get(COOKIE, "")):
            return user
        if scheme.lower() == "basic":
            return self._user_named(await self.check_login(request, *_basic_login(credentials)))
        if self.asks_for_password:
            why = "That token is not valid." if scheme.lower() == "bearer" else "Sign in first."
            raise HTTPException(HTTPStatus.UNAUTHORIZED, why)
        return User(UNNAMED)

    async def check_login(self, request: Request, name: str, password: str) -> str | Account:
        """The account that a name and password open, or the bare name if it needs none."""
        if not self.asks_for_password:
            return name
        client = request.client.host if request.client else ""
        async with self._checking:
            if self._new_minute():
                self._wrong.clear()
            if self._wrong[client] >= WRONG_PASSWORDS_PER_MINUTE:
                raise HTTPException(
                    HTTPStatus.TOO_MANY_REQUESTS, "Too many wrong passwords. Wait a minute."
                )
            is_shared = hmac.compare_digest(password.encode(errors="replace"), self._shared)
            if self._shared and is_shared and not self.accounts.named(name):
                return name
            if not self.accounts.exist():
                why = "That password is wrong."
            elif account := await asyncio.to_thread(self.accounts.with_password, name, password):
                return account
            else:
                why = "That name or password is wrong."
            self._wrong[client] += 1
            raise HTTPException(HTTPStatus.UNAUTHORIZED, why)

    def new_session(self, login: str | Account) -> str:
        if isinstance(login, Account):
            return self.accounts.begin_session(login.name, _OWN_PASSWORD, self._oldest_ms())
        return self.accounts.begin_session(login, self._shared_seal, self._oldest_ms())

    def user_in(self, session: str) -> User | None:
        if not session:
            return None
        oldest_ms = self._oldest_ms()
        if name := self.accounts.name_in_session(session, _OWN_PASSWORD, oldest_ms):
            account = self.accounts.named(name)
            return _holder_of(account) if account else None
        name = self.accounts.name_in_session(session, self._shared_seal, oldest_ms)
        if name and (self._shared or not self.asks_for_password):
            return self._user_named(name)
        return None

    def _oldest_ms(self) -> int:
        """Sessions that began at this time or earlier have expired."""
        return now_ms() - 1000 * self.session_s

    def end_session(self, session: str) -> None:
        for seal in (_OWN_PASSWORD, self._shared_seal) if session else ():
            self.accounts.end_session(session, seal)

    def _user_named(self, login: str | Account) -> User:
        if isinstance(login, Account):
            return _holder_of(login)
        # Beside verified names in the journal, an unverified one must be marked.
        return User(f"{login[:100]} (unverified)" if self.accounts.exist() else login)


def _holder_of(account: Account) -> User:
    return User(account.name, account.role, has_account=True)


def _basic_login(encoded: str) -> tuple[str, str]:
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
    """Whether a browser says that another site made the request.

    Pages cannot forge that, and scripts do not send it.
    """
    if site := request.headers.get("sec-fetch-site"):
        return site != "same-origin"
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")
