import json
import threading
from contextlib import ExitStack, closing

import httpx
import pytest

from firedamp.console import service
from firedamp.runtime.health import Monitor
from firedamp.runtime.service import background
from firedamp.settings import Settings
from firedamp.store import open_store
from firedamp_schemas import topics
from firedamp_schemas.state import DeviceState
from support.listener import Listener
from support.processes import free_port, is_listening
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
