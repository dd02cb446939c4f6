"""The console's accounts, their API tokens, and who is signed in. No secret is kept as it is."""

import hmac
import secrets
from enum import StrEnum
from functools import cache
from sqlite3 import Connection

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from pydantic import BaseModel

from firedamp.domain.errors import FiredampError
from firedamp.domain.text import plain_spelling
from firedamp.domain.time import now_ms
from firedamp.state.database import Database
from firedamp_schemas.times import Timestamp

SHORTEST_PASSWORD = 8
LONGEST_NAME = 64
MAX_SESSIONS_EACH = 100
_TOKEN_PREFIX = "firedamp_"
_HASHER = PasswordHasher()


class AccountError(FiredampError):
    """A change to the accounts is refused."""


class AccountRole(StrEnum):
    VIEWER = "viewer"
    """Sees everything, and changes nothing."""
    OPERATOR = "operator"
    """Also acts on alarms and devices."""
    ADMIN = "admin"
    """Also manages accounts and tokens."""


class Token(BaseModel):
    id: str
    label: str
    created: Timestamp


class Account(BaseModel):
    name: str
    role: AccountRole
    has_password: bool
    tokens: list[Token] = []


class Accounts:
    """Names that differ only in letter case, spaces or punctuation are one account's."""

    def __init__(self, database: Database) -> None:
        self._database = database
        database.path.chmod(0o600)
        database.require("account", "token", "session")

    def exist(self) -> bool:
        return bool(self._database.query("SELECT 1 FROM account LIMIT 1"))

    def all(self) -> list[Account]:
        """By name, each with its tokens."""
        found = self._select("ORDER BY key")
        for account in found:
            statement = "SELECT id, label, created FROM token WHERE account = ? ORDER BY rowid"
            rows = self._database.query(statement, plain_spelling(account.name))
            account.tokens = [Token(id=id_, label=label, created=time) for id_, label, time in rows]
        return found

    def named(self, name: str) -> Account | None:
        return next(iter(self._select("WHERE key = ?", plain_spelling(name))), None)

    def with_password(self, name: str, password: str) -> Account | None:
        """The account that this password opens.

        The check takes as long if there is no such account.
        """
        rows = self._database.query("SELECT hash FROM account WHERE key = ?", plain_spelling(name))
        try:
            _HASHER.verify((rows and rows[0][0]) or _hash_of_nothing(), _encoded(password))
        except VerificationError:
            return None
        return self.named(name)

    def with_token(self, token: str) -> Account | None:
        owner = "WHERE key = (SELECT account FROM token WHERE digest = ?)"
        return next(iter(self._select(owner, _digest(token))), None)

    def add(self, name: str, role: AccountRole, password: str | None) -> None:
        """Without a password, it can be used only through tokens."""
        name = name.strip()
        if not (0 < len(name) <= LONGEST_NAME and name.isprintable()) or ":" in name:
            raise AccountError(f"A name has 1 to {LONGEST_NAME} characters, and no colon.")
        row = plain_spelling(name), name, role, None if password is None else _hashed(password)
        with self._database.transaction() as connection:
            if other := self.named(name):
                raise AccountError(f"There is already an account named {other.name}.")
            connection.execute("INSERT INTO account VALUES (?, ?, ?, ?)", row)
            # End any session that was begun under this name with the shared password.
            _end_sessions(connection, row[0])

    def set_role(self, name: str, role: AccountRole) -> None:
        with self._database.transaction() as connection:
            connection.execute("UPDATE account SET role = ? WHERE key = ?", (role, self._key(name)))

    def set_password(self, name: str, password: str) -> None:
        """This ends the account's sessions."""
        hashed = _hashed(password)
        with self._database.transaction() as connection:
            key = self._key(name)
            connection.execute("UPDATE account SET hash = ? WHERE key = ?", (hashed, key))
            _end_sessions(connection, key)

    def remove(self, name: str) -> None:
        with self._database.transaction() as connection:
            key = self._key(name)
            connection.execute("DELETE FROM account WHERE key = ?", (key,))
            connection.execute("DELETE FROM token WHERE account = ?", (key,))
            _end_sessions(connection, key)

    def issue_token(self, name: str, label: str) -> str:
        token = _TOKEN_PREFIX + secrets.token_urlsafe()
        with self._database.transaction() as connection:
            row = secrets.token_hex(4), self._key(name), label, now_ms(), _digest(token)
            connection.execute("INSERT INTO token VALUES (?, ?, ?, ?, ?)", row)
        return token

    def revoke_token(self, token_id: str) -> None:
        with self._database.transaction() as connection:
            if not connection.execute("DELETE FROM token WHERE id = ?", (token_id,)).rowcount:
                raise AccountError(f"There is no token with the id {token_id}.")

    def begin_session(self, name: str, seal: bytes, begun_after_ms: int) -> str:
        """Return the session's secret, which is valid only together with the same `seal`.

        Sessions that did not begin after `begun_after_ms` have expired, and are deleted.
        """
        secret, key = secrets.token_urlsafe(), plain_spelling(name)
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM session WHERE began <= ?", (begun_after_ms,))
            row = _digest(secret, seal), key, name, now_ms()
            connection.execute("INSERT INTO session VALUES (?, ?, ?, ?)", row)
            connection.execute(
                "DELETE FROM session WHERE rowid IN (SELECT rowid FROM session WHERE key = ? "
                "ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
                (key, MAX_SESSIONS_EACH),
            )
        return secret

    def name_in_session(self, secret: str, seal: bytes, begun_after_ms: int) -> str | None:
        statement = "SELECT name FROM session WHERE digest = ? AND began > ?"
        rows = self._database.query(statement, _digest(secret, seal), begun_after_ms)
        return str(rows[0][0]) if rows else None

    def end_session(self, secret: str, seal: bytes) -> None:
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM session WHERE digest = ?", (_digest(secret, seal),))

    def _key(self, name: str) -> str:
        if not self.named(name):
            raise AccountError(f"There is no account named {name}.")
        return plain_spelling(name)

    def _select(self, clause: str, *parameters: object) -> list[Account]:
        rows = self._database.query(f"SELECT name, role, hash FROM account {clause}", *parameters)
        return [
            Account(name=name, role=role, has_password=bool(hash_)) for name, role, hash_ in rows
        ]


def _end_sessions(connection: Connection, key: str) -> None:
    connection.execute("DELETE FROM session WHERE key = ?", (key,))


def _hashed(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise AccountError(f"A password needs at least {SHORTEST_PASSWORD} characters.")
    return _HASHER.hash(_encoded(password))


@cache
def _hash_of_nothing() -> str:
    return _HASHER.hash(secrets.token_bytes())


def _digest(secret: str, seal: bytes = b"") -> bytes:
    """These secrets are long and random, so a quick hash protects them."""
    return hmac.digest(seal, _encoded(secret), "sha256")


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
