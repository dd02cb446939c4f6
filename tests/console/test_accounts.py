"""Accounts, roles, tokens and sessions."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import httpx
import pytest
from argon2 import PasswordHasher, profiles
from fastapi.routing import iter_route_contexts
from playwright.sync_api import expect
from typer.testing import CliRunner

from firedamp.cli.app import build_app
from firedamp.console.app import create_app
from firedamp.state.accounts import AccountError, Accounts
from firedamp.state.database import Database
from firedamp_schemas.commands import Action
from support.browsing import button
from support.samples import MARKUP, alarm, state

PASSWORD = "grüne Lampe 1815"
ORDER = {"site": "plant", "device": "boiler-1", "action": "acknowledge"}
ONES_OWN = {("POST", "/api/session"), ("DELETE", "/api/session"), ("PUT", "/api/password")}


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    cheap = PasswordHasher.from_parameters(profiles.CHEAPEST)
    monkeypatch.setattr("firedamp.state.accounts._HASHER", cheap)


class Team:
    """A running console with an account for each role, which is named after it."""

    def __init__(self, stack, stage):
        self.stack, self.stage = stack, stage
        stage.show(state(), alarm())
        self.file = stage.settings.data_dir / "console" / "console.db"
        self.accounts = Accounts(stack.enter_context(closing(Database(self.file))))
        for role in ("viewer", "operator", "admin"):
            self.accounts.add(role, role, PASSWORD)

    def client(self, **options):
        client = httpx.Client(base_url=self.stage.url, timeout=120, trust_env=False, **options)
        return self.stack.enter_context(client)

    def signed_in(self, name, password=PASSWORD):
        answer = self.client().post("/api/session", json={"name": name, "password": password})
        return self.client(cookies=dict(answer.raise_for_status().cookies))

    def bearing(self, token):
        return self.client(headers={"Authorization": f"Bearer {token}"})

    def author_of(self, client):
        with ThreadPoolExecutor() as pool:
            answered = pool.submit(self.stage.answer)
            client.post("/api/commands", json=ORDER).raise_for_status()
        return answered.result()["author"]


@pytest.fixture
def make_team(make_stage):
    with ExitStack() as stack:
        yield lambda **settings: Team(stack, make_stage(**settings))


@pytest.fixture
def team(make_team):
    return make_team()


def every_route():
    """Those that the API's description leaves out too."""
    routes = iter_route_contexts(create_app(None).routes)
    return {(method, route.path) for route in routes for method in route.methods or ()}


def status(client):
    return client.get("/api/status").status_code


def test_every_route_is_closed_to_strangers_and_every_action_to_viewers(make_team):
    team = make_team(password="safety lamp")
    routes = every_route() - ONES_OWN - {("GET", "/login")}
    actions = {(method, path) for method, path in routes if method != "GET"}
    assert {("POST", "/api/commands"), ("GET", "/fragments/journal")} <= routes
    stranger = team.client()
    for method, path in routes:
        answer = stranger.request(method, path, json=ORDER)
        assert answer.status_code == 401 or answer.headers["location"].startswith("/login"), path

    for viewer in (
        team.signed_in("viewer"),
        team.client(auth=("viewer", PASSWORD)),
        team.bearing(team.accounts.issue_token("viewer", "wall")),
    ):
        assert status(viewer) == 200
        assert viewer.get("/api/accounts").status_code == 403
        for method, path in actions:
            assert viewer.request(method, path, json=ORDER).status_code == 403, path
        for action in Action:
            assert viewer.post("/api/commands", json=ORDER | {"action": action}).status_code == 403
    operator = team.signed_in("operator")
    for method, path in routes:
        if path in {"/api/accounts", "/api/tokens"}:
            assert operator.request(method, path, json={}).status_code == 403
    assert team.stage.broker.messages == []


def test_the_journal_gets_verified_names_and_the_shared_password_cannot_borrow_one(make_team):
    team = make_team(password="safety lamp")
    assert team.author_of(team.signed_in("OPERATOR")) == "operator"
    assert team.author_of(team.bearing(team.accounts.issue_token("admin", "job"))) == "admin"
    guest = team.signed_in("Zoë", "safety lamp")
    assert team.author_of(guest) == "Zoë (unverified)"
    assert guest.get("/api/accounts").status_code == 403
    for name in ("admin", "Admin.", "viewer"):
        assert status(team.client(auth=(name, "safety lamp"))) == 401
    team.accounts.add("zoë", "admin", PASSWORD)
    assert status(guest) == 401


def test_sessions_and_tokens_end_on_the_server(team):
    admin, first, second = map(team.signed_in, ("admin", "operator", "operator"))
    copy = team.client(cookies=dict(first.cookies))
    first.delete("/api/session")
    assert (status(copy), status(second)) == (401, 200)

    third, change = team.signed_in("operator"), {"new_password": "another lamp"}
    assert third.put("/api/password", json=change | {"password": "guess"}).status_code == 401
    changed = third.put("/api/password", json=change | {"password": PASSWORD})
    third = team.client(cookies=dict(changed.cookies))
    assert (status(second), status(third)) == (401, 200)

    admin.patch("/api/accounts", json={"name": "operator", "role": "viewer"}).raise_for_status()
    assert third.post("/api/commands", json=ORDER).status_code == 403

    issued = [admin.post("/api/tokens", json={"name": "operator", "label": one}) for one in "ab"]
    tokens = [answer.json()["token"] for answer in issued]
    admin.delete("/api/tokens", params={"id": team.accounts.all()[1].tokens[0].id})
    assert [status(team.bearing(token)) for token in tokens] == [401, 200]
    on_disk = b"".join(path.read_bytes() for path in team.file.parent.glob("console.db*"))
    for secret in (PASSWORD, *tokens, *admin.cookies.values()):
        assert secret.encode() not in on_disk

    assert admin.delete("/api/accounts", params={"name": "Admin"}).status_code == 409
    admin.delete("/api/accounts", params={"name": "operator"}).raise_for_status()
    team.accounts.add("operator", "operator", PASSWORD)
    assert (status(third), status(team.bearing(tokens[1]))) == (401, 401)


def test_a_name_given_to_the_open_console_is_no_sign_in_once_there_are_accounts(stage):
    stage.http.post("/api/session", json={"name": "early"}).raise_for_status()
    assert "early" in stage.http.get("/").text
    run = CliRunner().invoke
    folder = ("--data-dir", str(stage.settings.data_dir))
    assert run(build_app(), ["account", "add", "wall", "--no-password", *folder]).exit_code == 0
    assert status(stage.http) == 401
    assert stage.http.get("/api/status", auth=("wall", "")).status_code == 401

    run(build_app(), ["account", "add", "ann", "--role", "admin", *folder], input=f"{PASSWORD}\n")
    assert stage.http.get("/api/accounts", auth=("ann", PASSWORD)).status_code == 200
    token = run(build_app(), ["account", "token", "wall", *folder]).output.strip()
    assert stage.http.get("/", headers={"Authorization": f"Bearer {token}"}).status_code == 200
    assert "wall (operator)\n  token " in run(build_app(), ["account", "list", *folder]).output


@pytest.mark.parametrize(
    ("name", "password", "why"),
    [("a:b", PASSWORD, "no colon"), ("A N N", PASSWORD, "already"), ("bob", "short", "at least 8")],
)
def test_a_bad_account_is_refused(tmp_path, name, password, why):
    with closing(Database(tmp_path / "console.db")) as database:
        accounts = Accounts(database)
        accounts.add("ann", "admin", None)
        with pytest.raises(AccountError, match=why):
            accounts.add(name, "viewer", password)


def test_an_admin_adds_a_viewer_who_is_offered_no_action(team, page):
    def sign_in(name):
        page.get_by_label("Your name").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")

    name = MARKUP[:40]
    page.goto(team.stage.url)
    sign_in("admin")
    expect(button(page, "Acknowledge")).to_be_visible()
    page.get_by_role("link", name="admin").click()
    button(page, "Add an account").click()
    dialog = page.locator("dialog[open]")
    dialog.get_by_label("Name").fill(name)
    dialog.get_by_label("Role").select_option("viewer")
    dialog.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    button(page.get_by_role("listitem").filter(has_text=name), "New token").click()
    dialog.get_by_label("What it is for").fill("wall")
    page.keyboard.press("Enter")
    expect(page.locator("#issued")).to_be_visible()
    assert status(team.bearing(page.locator("#issued input").input_value())) == 200
    button(page, "Done").click()
    button(page, "Sign out").click()

    sign_in(name)
    expect(page.get_by_role("link", name=name)).to_be_visible()
    for path in ("/", "/device?site=plant&device=boiler-1"):
        page.goto(team.stage.url + path)
        assert page.locator("[data-action]").count() > 0
        expect(page.locator("[data-action]:visible")).to_have_count(0)
    assert page.evaluate("window.ran") is None
