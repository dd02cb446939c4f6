"""Signing in and out, and the page and API on which accounts are managed."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, ConfigDict

from firedamp.console.access import COOKIE, Gate, User
from firedamp.console.backend import TheBackend, operator
from firedamp.console.rendering import render
from firedamp.console.views import InFrame
from firedamp.state.accounts import Account, AccountError, AccountRole, Accounts
from firedamp_schemas.commands import Word

log = logging.getLogger(__name__)


async def _admin(request: Request, _: Annotated[str, Depends(operator)]) -> User:
    user: User = request.state.user
    if not user.is_admin:
        raise HTTPException(HTTPStatus.FORBIDDEN, "Only an admin can manage accounts.")
    return user


Admin = Annotated[User, Depends(_admin)]

public = APIRouter()
pages = APIRouter(include_in_schema=False, dependencies=[Depends(operator)])
api = APIRouter(prefix="/api", dependencies=[Depends(_admin)])


class SignIn(BaseModel):
    name: Word
    password: str = ""


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class OwnPassword(_Strict):
    password: str
    new_password: str


class NewAccount(_Strict):
    name: Word
    role: AccountRole
    password: str | None = None


class AccountChange(_Strict):
    name: Word
    role: AccountRole | None = None
    password: str | None = None


class NewToken(_Strict):
    name: Word
    label: Word


class IssuedToken(BaseModel):
    token: str


@public.get("/login", include_in_schema=False)
async def login_page(request: Request, backend: TheBackend) -> HTMLResponse:
    signed_in = backend.gate.user_in(request.cookies.get(COOKIE, "")) is not None
    return render(request, "login.html", gate=backend.gate, signed_in=signed_in)


@public.post("/api/session", status_code=HTTPStatus.NO_CONTENT)
async def sign_in(login: SignIn, request: Request, response: Response, backend: TheBackend) -> None:
    """Set a session cookie. Scripts send a token or HTTP Basic credentials instead."""
    gate = backend.gate
    who = await gate.check_login(request, login.name, login.password)
    gate.end_session(request.cookies.get(COOKIE, ""))
    _set_cookie(request, response, gate, who)


@public.delete("/api/session", status_code=HTTPStatus.NO_CONTENT)
async def sign_out(request: Request, response: Response, backend: TheBackend) -> None:
    """End the session on the server, so that no copy of its cookie works."""
    backend.gate.end_session(request.cookies.get(COOKIE, ""))
    response.delete_cookie(COOKIE)


@public.put("/api/password", status_code=HTTPStatus.NO_CONTENT)
async def change_own_password(
    change: OwnPassword, request: Request, response: Response, backend: TheBackend
) -> None:
    """Open to every role. It ends the account's other sessions."""
    gate = backend.gate
    user = await gate.identify(request)
    if not user.has_account:
        raise HTTPException(HTTPStatus.CONFLICT, "The shared password is a setting.")
    account = await gate.check_login(request, user.name, change.password)
    with _refusals():
        await asyncio.to_thread(gate.accounts.set_password, user.name, change.new_password)
    _set_cookie(request, response, gate, account)


@pages.get("/account")
async def account_page(frame: InFrame) -> HTMLResponse:
    accounts, user = frame.backend.gate.accounts, frame.request.state.user
    return frame.render("account", user=user, accounts=accounts.all() if user.is_admin else [])


@api.get("/accounts")
def list_accounts(backend: TheBackend) -> list[Account]:
    return backend.gate.accounts.all()


@api.post("/accounts", status_code=HTTPStatus.NO_CONTENT)
def add_account(new: NewAccount, admin: Admin, backend: TheBackend) -> None:
    """An account without a password can be used only through its tokens."""
    with _refusals():
        backend.gate.accounts.add(new.name, new.role, new.password)
    log.info("%r added the %s %r", admin.name, new.role, new.name)


@api.patch("/accounts", status_code=HTTPStatus.NO_CONTENT)
def change_account(change: AccountChange, admin: Admin, backend: TheBackend) -> None:
    """A new role holds at once. A new password ends the account's sessions."""
    accounts = backend.gate.accounts
    if change.role not in {None, AccountRole.ADMIN}:
        _spare_own_account(accounts, admin, change.name)
    with _refusals():
        if change.password is not None:
            accounts.set_password(change.name, change.password)
            log.info("%r set the password of %r", admin.name, change.name)
        if change.role:
            accounts.set_role(change.name, change.role)
            log.info("%r gave %r the role %s", admin.name, change.name, change.role)


@api.delete("/accounts", status_code=HTTPStatus.NO_CONTENT)
def remove_account(name: str, admin: Admin, backend: TheBackend) -> None:
    """Its sessions and tokens end with it."""
    _spare_own_account(backend.gate.accounts, admin, name)
    with _refusals():
        backend.gate.accounts.remove(name)
    log.info("%r removed the account %r", admin.name, name)


@api.post("/tokens")
def issue_token(new: NewToken, admin: Admin, backend: TheBackend) -> IssuedToken:
    """The token acts as the named account. It is shown this once."""
    with _refusals():
        token = backend.gate.accounts.issue_token(new.name, new.label)
    log.info("%r issued the token %r to %r", admin.name, new.label, new.name)
    return IssuedToken(token=token)


@api.delete("/tokens", status_code=HTTPStatus.NO_CONTENT)
def revoke_token(id: str, admin: Admin, backend: TheBackend) -> None:  # noqa: A002
    with _refusals():
        backend.gate.accounts.revoke_token(id)
    log.info("%r revoked the token %r", admin.name, id)


def _spare_own_account(accounts: Accounts, admin: User, name: str) -> None:
    """Refuse changes by which the last admin would lock everyone out, or leave the console open."""
    if (account := accounts.named(name)) and account.name == admin.name:
        raise HTTPException(HTTPStatus.CONFLICT, "Ask another admin to do that to your account.")


def _set_cookie(request: Request, response: Response, gate: Gate, who: str | Account) -> None:
    response.set_cookie(
        COOKIE,
        gate.new_session(who),
        max_age=gate.session_s,
        httponly=True,
        secure=request.headers.get("origin", "").startswith("https:"),
    )


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except AccountError as error:
        raise HTTPException(HTTPStatus.CONFLICT, str(error)) from None
