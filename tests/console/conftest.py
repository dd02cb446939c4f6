import json
import threading
from contextlib import ExitStack, closing

import httpx
import pytest
from playwright.sync_api import sync_playwright

from firedamp.console import service
from firedamp.runtime.health import Monitor
from firedamp.runtime.service import background
from firedamp.settings import Settings
from firedamp.store import open_store
from firedamp_schemas import topics
from firedamp_schemas.state import DeviceState
from support.browsing import PATIENCE_MS
from support.control_room import ControlRoom
from support.listener import Listener
from support.processes import free_port, is_listening
from support.servers import Mosquitto, find_program
from support.waiting import wait_until


class Stage:
    """A console on a real broker, with the test in the place of the stream service."""

    def __init__(self, stack, mosquitto, settings):
        self.settings = settings
        self.url = f"http://127.0.0.1:{settings.console.port}"
        self.broker = stack.enter_context(Listener(mosquitto.port, "firedamp/+/+/commands"))
        self.store = stack.enter_context(closing(open_store(settings)))
        password = settings.console.password
        login = ("tester", password.get_secret_value()) if password else None
        self.http = stack.enter_context(
            httpx.Client(base_url=self.url, auth=login, timeout=120, trust_env=False)
        )
        stack.enter_context(background(lambda stop: service.run(settings, stop), threading.Event()))
        wait_until(lambda: is_listening(settings.console.port), "the console to listen")
        self.show()

    def show(self, *messages):
        """Publish alarms and states, then a heartbeat, and wait until the console has that."""
        for message in messages:
            is_state = isinstance(message, DeviceState)
            topic = (
                topics.state(message.key) if is_state else topics.alarm(message.key, message.kind)
            )
            self.broker.publish(topic, message.model_dump_json(), retain=True)
        health = Monitor("stream").report()
        self.broker.publish(topics.health("stream"), health.model_dump_json(), retain=True)
        expected = {"health": health.model_dump(mode="json"), "running": True}
        wait_until(lambda: expected in self.http.get("/api/status").json()["services"])

    def answer(self, ok=True, message="done"):
        """Answer the next command, and return it."""
        sent = wait_until(lambda: self.broker.messages, "a command").pop(0)
        command = json.loads(sent.payload)
        result = {"id": command["id"], "ok": ok, "message": message}
        self.broker.publish(sent.topic.removesuffix("commands") + "results", result)
        return command


@pytest.fixture
def make_stage(mosquitto, tmp_path, monkeypatch):
    monkeypatch.setattr("firedamp.console.mirror.QUIET_AFTER_S", 3600)  # One heartbeat will do.
    monkeypatch.setattr("firedamp.console.api.COMMAND_TIMEOUT_S", 120)
    with ExitStack() as stack:

        def make(password=None, **settings):
            console = {"port": free_port(), "password": password}
            chosen = Settings(broker=mosquitto.url, data_dir=tmp_path, console=console, **settings)
            return Stage(stack, mosquitto, chosen)

        yield make


@pytest.fixture
def stage(make_stage):
    return make_stage()


@pytest.fixture(scope="module")
def shared_stage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setattr("firedamp.console.mirror.QUIET_AFTER_S", 3600)
        patch.setattr("firedamp.console.api.COMMAND_TIMEOUT_S", 120)
        mosquitto = stack.enter_context(Mosquitto(folder / "broker"))
        settings = Settings(broker=mosquitto.url, data_dir=folder, console={"port": free_port()})
        yield Stage(stack, mosquitto, settings)


@pytest.fixture
def open_room(shared_stage):
    """Starts a site on the console that the module's tests share, and clears it away again."""
    with ExitStack() as stack:

        def start(*arguments, **options):
            room = stack.enter_context(closing(ControlRoom(shared_stage, *arguments, **options)))
            stack.enter_context(background(room.answer_commands, threading.Event()))
            return room

        yield start


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_program("chromium"))


@pytest.fixture
def page(browser):
    """Fails the test if a script throws, or if anything is asked of another host."""
    with browser.new_context(timezone_id="Asia/Kolkata") as context:
        context.set_default_timeout(PATIENCE_MS)
        opened, errors, urls = context.new_page(), [], []
        opened.on("pageerror", lambda error: errors.append(error.message))
        opened.on("request", lambda request: urls.append(request.url))
        yield opened
    assert errors == []
    assert all(url.startswith("http://127.0.0.1:") for url in urls)
