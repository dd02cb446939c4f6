"""Who gets what into the broker, under the shipped configuration and the generated logins."""

import json
import ssl
import time
import tomllib
from contextlib import contextmanager
from itertools import count

import paho.mqtt.client as mqtt
import pytest
import trustme
import typer
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from firedamp.bus.address import Broker
from firedamp.cli.device_access import add_commands
from firedamp.domain.errors import FiredampError
from firedamp.operations import device_access, dynamic_security
from firedamp_schemas.names import DeviceKey, check_name
from support.listener import Listener
from support.waiting import wait_until
from tests.deploy.local_stack import LocalStack

_numbers = count()


@contextmanager
def running_broker(folder, dot_env=""):
    with LocalStack(folder, dot_env) as stack:
        stack.run("setup")
        stack.start_mosquitto()
        yield stack


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with running_broker(tmp_path_factory.mktemp("stack")) as stack:
        yield stack


def device_command(stack, *arguments, service="admin"):
    group = typer.Typer()
    add_commands(group)
    environment = stack.environment(service)
    return CliRunner().invoke(group, arguments, env=environment, catch_exceptions=False).stdout


def add(stack, name, *options):
    """The keywords with which the new device connects."""
    broker = tomllib.loads(device_command(stack, "add", name, *options))["broker"]
    return {
        "username": broker["username"],
        "password": broker["password"],
        "client_id": broker.get("client_id", name),
    }


class Client:
    """MQTT 3.1.1, as devices speak it: a forbidden message is acknowledged like any other."""

    def __init__(self, port, username=None, password=None, client_id="", will=None, **options):
        self.answer, self.messages, self.grants = None, [], []
        self.paho = mqtt.Client(
            mqtt.CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=options.get("clean", True),
            reconnect_on_failure=False,
        )
        self.paho.on_connect = lambda *event: setattr(self, "answer", event[3])
        self.paho.on_subscribe = lambda *event: self.grants.extend(event[3])
        self.paho.on_message = lambda *event: self.messages.append(event[2].topic)
        if username:
            self.paho.username_pw_set(username, password)
        if will:
            self.paho.will_set(will, "forged", qos=1)
        if tls := options.get("tls"):
            self.paho.tls_set_context(tls)
        self.paho.connect("127.0.0.1", port)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.paho.disconnect()

    def wait(self, condition):
        """Until the condition holds or the connection has ended."""
        deadline = time.monotonic() + 120
        while not condition() and self.paho.loop(0.05) == mqtt.MQTT_ERR_SUCCESS:
            assert time.monotonic() < deadline

    @property
    def admitted(self):
        self.wait(lambda: self.answer is not None)
        return self.answer is not None and not self.answer.is_failure

    def send(self, *topics):
        """Whether or not the broker has let it in."""
        for topic in topics:
            info = self.paho.publish(topic, "{}", qos=1)
            self.wait(lambda info=info: info.rc or info.is_published())

    def may_subscribe(self, topic):
        self.grants.clear()
        self.paho.subscribe(topic, qos=1)
        self.wait(lambda: self.grants)
        return not self.grants[0].is_failure


@contextmanager
def arrivals(stack):
    """The topics that reach the services while the block runs."""
    topics = []
    login = ("firedamp", stack.secret("broker-services"))
    with Listener(stack.mqtt_port, "#", login=login) as listener:
        yield topics
        listener.publish(end := f"firedamp/end/{next(_numbers)}", "")
        wait_until(lambda: end in [message.topic for message in listener.messages])
    topics += [message.topic for message in listener.messages if message.topic != end]


def test_a_device_sends_its_readings_and_status_and_hears_its_receipts(stack):
    own = ["firedamp/plant/good/readings", "firedamp/plant/good/status"]
    with Client(stack.mqtt_port, **add(stack, "plant/good")) as device:
        with arrivals(stack) as arrived:
            device.send(*own)
        assert arrived == own
        assert device.may_subscribe("firedamp/plant/good/receipt")
        with Client(stack.mqtt_port, "firedamp", stack.secret("broker-services")) as ingest:
            ingest.send("firedamp/plant/other/receipt", "firedamp/plant/good/receipt")
        device.wait(lambda: device.messages)
        assert device.messages == ["firedamp/plant/good/receipt"]


@pytest.mark.parametrize(
    "change",
    [{"username": None}, {"password": "wrong"}, {"password": None}, {"username": "unknown"}],
    ids=["anonymous", "wrong password", "no password", "unknown user"],
)
def test_a_client_without_the_right_login_gets_nothing_in(stack, change):
    login = add(stack, "plant/known", "--replace") | change
    with arrivals(stack) as arrived, Client(stack.mqtt_port, **login) as client:
        client.send("firedamp/plant/known/readings")
        assert not client.admitted
    assert arrived == []


def test_a_revoked_device_is_cut_off_at_once_and_stays_out(stack):
    login = add(stack, "plant/stolen")
    broker_process = stack.processes["mosquitto"].child
    with Client(stack.mqtt_port, **login) as connected:
        assert connected.admitted
        device_command(stack, "remove", "plant/stolen")
        with arrivals(stack) as arrived, Client(stack.mqtt_port, **login) as again:
            for client in (connected, again):
                client.send("firedamp/plant/stolen/readings")
            assert not again.admitted
        assert not connected.paho.is_connected()
    assert arrived == []
    assert broker_process.poll() is None
    assert "plant/stolen" not in device_command(stack, "logins")


def test_a_device_cannot_write_as_another_nor_forge_what_services_send(stack):
    forged = [
        "firedamp/plant/victim/readings",
        "firedamp/plant/victim/status",
        "firedamp/other/rogue/readings",
        *(
            f"firedamp/plant/{device}/{leaf}"
            for device in ("rogue", "victim")
            for leaf in ("receipt", "alarms/leak", "commands", "results", "state")
        ),
        "firedamp/plant/signatures",
        "firedamp/_services/stream/health",
        "homeassistant/device/firedamp/config",
        "tele/other/SENSOR",
    ]
    with arrivals(stack) as arrived, Client(stack.mqtt_port, **add(stack, "plant/rogue")) as rogue:
        rogue.send(*forged, "firedamp/plant/rogue/readings")
        for topic in ("#", "firedamp/plant/+/receipt", "$SYS/#", dynamic_security.RESPONSE_TOPIC):
            assert not rogue.may_subscribe(topic)
    assert arrived == ["firedamp/plant/rogue/readings"]


def test_a_last_will_is_held_to_the_same_rules(stack):
    login = add(stack, "plant/dying")
    with arrivals(stack) as arrived:
        for leaf in ("commands", "status"):
            # Each connection ends the one before, which sets off its will.
            with Client(stack.mqtt_port, **login, will=f"firedamp/plant/dying/{leaf}") as first:
                first.send("firedamp/plant/dying/readings")
                with Client(stack.mqtt_port, **login) as second:
                    second.send("firedamp/plant/dying/readings")
    assert set(arrived) == {"firedamp/plant/dying/status", "firedamp/plant/dying/readings"}


def test_a_device_cannot_take_over_a_session(stack):
    services = ("firedamp", stack.secret("broker-services"), "firedamp-ingest")
    login = add(stack, "plant/usurper")
    with Client(stack.mqtt_port, *services, clean=False) as ingest:
        assert ingest.may_subscribe("firedamp/plant/usurper/readings")
        with Client(stack.mqtt_port, **login | {"client_id": "firedamp-ingest"}) as usurper:
            assert not usurper.admitted
        with Client(stack.mqtt_port, **login) as device:
            device.send("firedamp/plant/usurper/readings")
        ingest.wait(lambda: ingest.messages)
        assert ingest.messages == ["firedamp/plant/usurper/readings"]


def test_a_gateway_speaks_for_the_devices_that_it_covers(stack):
    login = add(stack, "plant/gateway", "--covers", "plant/pit", "--covers", "annex/+")
    allowed = [f"firedamp/{key}/readings" for key in ("plant/gateway", "plant/pit", "annex/any")]
    with arrivals(stack) as arrived, Client(stack.mqtt_port, **login) as gateway:
        gateway.send(*allowed, "firedamp/plant/roof/readings", "firedamp/annex/any/commands")
        assert gateway.may_subscribe("firedamp/annex/+/receipt")
    assert arrived == allowed


def test_a_login_covers_another_vendors_topics(stack):
    options = ["--topic", "tele/attic/#", "--reads", "cmnd/attic/#", "--client-id", "DVES_1A2B"]
    with (
        arrivals(stack) as arrived,
        Client(stack.mqtt_port, **add(stack, "home/attic", *options)) as device,
    ):
        device.send("tele/attic/SENSOR", "tele/cellar/SENSOR", "cmnd/attic/Power")
        assert device.may_subscribe("cmnd/attic/+")
    assert arrived == ["tele/attic/SENSOR"]
    assert "DVES_1A2B" in device_command(stack, "logins")
    with pytest.raises(FiredampError, match="belongs to home/attic"):
        add(stack, "home/cellar", "--client-id", "DVES_1A2B")


def test_a_sparkplug_node_is_heard_and_can_be_asked_for_a_rebirth_but_nothing_else(stack):
    login = add(stack, "plant/gw", "--client-id", "gw", "--topic", "spBv1.0/plant/+/gw/#")
    own = ["spBv1.0/plant/NBIRTH/gw", "spBv1.0/plant/DDATA/gw/head"]
    with Client(stack.mqtt_port, **login) as node:
        with arrivals(stack) as arrived:
            node.send(*own)
        assert arrived == own
        assert node.may_subscribe("spBv1.0/plant/NCMD/gw")
        assert node.may_subscribe("spBv1.0/plant/DCMD/gw/#")
        with Client(stack.mqtt_port, "firedamp", stack.secret("broker-services")) as stream:
            stream.send("spBv1.0/plant/DCMD/gw/head", "spBv1.0/plant/NCMD/gw")
        node.wait(lambda: node.messages)
        assert node.messages == ["spBv1.0/plant/NCMD/gw"]


def test_replacing_a_login_ends_the_old_one(stack):
    old = add(stack, "plant/twice")
    with pytest.raises(FiredampError, match="already has a login"):
        add(stack, "plant/twice")
    new = add(stack, "plant/twice", "--replace")
    for login, admitted in ((old, False), (new, True)):
        with Client(stack.mqtt_port, **login) as client:
            assert client.admitted is admitted


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["add", "boiler"], "expected SITE/DEVICE"),
        (["add", "plant/+"], "may not contain"),
        (["add", "_services/stream"], "reserved"),
        (["add", "a/b", "--covers", "+/+"], "may not contain"),
        (["add", "a/b", "--topic", "#"], "forge"),
        (["add", "a/b", "--topic", "+/sensor/+/state"], "forge"),
        (["add", "a/b", "--topic", "firedamp/a/b/#"], "forge"),
        (["add", "a/b", "--topic", "$CONTROL/#"], "belongs to the broker"),
        (["add", "a/b", "--reads", "a/#/b"], "not an MQTT topic filter"),
        (["add", "a/b", "--client-id", "firedamp-stream"], "reserved"),
        (["add", "a/b", "--url", "sink:1883"], "--url must be"),
        (["remove", "a/b"], "has no login"),
        (["remove", "firedamp"], "expected SITE/DEVICE"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(stack, arguments, cause):
    with pytest.raises(FiredampError, match=cause):
        device_command(stack, *arguments)
    assert "a/b\n" not in device_command(stack, "logins")


def test_the_services_login_cannot_manage_logins(stack, monkeypatch):
    monkeypatch.setattr(dynamic_security, "ANSWER_WAIT_S", 0.5)
    with pytest.raises(FiredampError, match="admin login"):
        device_command(stack, "add", "plant/new", service="console")


def test_a_broker_without_the_plugin_is_named_as_the_cause(mosquitto, monkeypatch):
    monkeypatch.setattr(dynamic_security, "ANSWER_WAIT_S", 0.2)
    with pytest.raises(FiredampError, match="dynamic-security plugin"):
        device_access.device_logins(mosquitto.address)


def test_the_stacks_internal_address_is_never_given_to_a_device(stack):
    internal = Broker(stack.services["admin"]["environment"]["FIREDAMP_BROKER"])
    with pytest.raises(FiredampError, match="--url"):
        device_access.address_for_devices(internal, None)


def test_logins_and_queued_readings_outlive_a_restart(tmp_path):
    with running_broker(tmp_path) as stack:
        login = add(stack, "Werk Süd/Kessel 2")
        services = ("firedamp", stack.secret("broker-services"), "firedamp-ingest")
        with Client(stack.mqtt_port, *services, clean=False) as ingest:
            assert ingest.may_subscribe("firedamp/+/+/readings")

        def send(readings):
            with Client(stack.mqtt_port, **login) as device:
                for number in range(readings):
                    device.paho.publish("firedamp/Werk Süd/Kessel 2/readings", number, qos=0)
                device.send("firedamp/Werk Süd/Kessel 2/status")

        send(2500)
        saved = (logins_file := stack.volume("mosquitto") / "dynamic-security.json").read_bytes()
        stack.run("setup")
        assert logins_file.read_bytes() == saved
        stack.processes["mosquitto"].stop()
        stack.start_mosquitto()
        send(500)
        with Client(stack.mqtt_port, *services, clean=False) as ingest:
            ingest.wait(lambda: len(ingest.messages) >= 3000)
            assert len(ingest.messages) == 3000


def test_one_variable_turns_on_tls(tmp_path):
    with running_broker(tmp_path, "TLS_HOST=127.0.0.1\n") as stack:
        broker = tomllib.loads(device_command(stack, "add", "plant/safe"))["broker"]
        assert (broker["url"], broker["ca_file"]) == ("mqtts://127.0.0.1:8883", "ca.crt")
        esp32 = json.loads(device_command(stack, "add", "plant/small", "--esp32"))
        assert "ntp_host" in esp32["wifi"]
        login = (broker["username"], broker["password"], "plant/safe")
        port = stack.ports["mosquitto", 8883]
        trusting = ssl.create_default_context(cafile=stack.volume("mosquitto") / "tls/ca.crt")
        trusting.verify_flags |= ssl.VERIFY_X509_STRICT  # The default from Python 3.13.
        with arrivals(stack) as arrived:
            for who in (login, ()):
                with Client(port, *who, tls=trusting) as device:
                    device.send("firedamp/plant/safe/readings", "firedamp/plant/other/readings")
        assert arrived == ["firedamp/plant/safe/readings"]
        with pytest.raises(ssl.SSLCertVerificationError):
            Client(port, *login, tls=ssl.create_default_context())


def test_the_users_own_certificate_is_served(tmp_path):
    with LocalStack(tmp_path, "TLS_HOST=127.0.0.1\n") as stack:
        authority = trustme.CA()
        server = authority.issue_cert("127.0.0.1")
        (folder := stack.project / "deploy/config/tls").mkdir()
        server.cert_chain_pems[0].write_to_path(folder / "server.crt")
        server.private_key_pem.write_to_path(folder / "server.key")
        stack.run("setup")
        stack.start_mosquitto()
        authority.configure_trust(trusting := ssl.create_default_context())
        with Client(stack.ports["mosquitto", 8883], **add(stack, "a/b"), tls=trusting) as device:
            assert device.admitted


def _is_name(text):
    try:
        return bool(check_name(text))
    except ValueError:
        return False


@given(*[st.text(min_size=1, max_size=12).filter(_is_name)] * 2)
def test_any_name_survives_in_the_agents_configuration(site, name):
    key = DeviceKey(site, name)
    arguments = (key, device_access.device_login(key), "secret", Broker("mqtt://sink:1883"))
    for config in (
        tomllib.loads(device_access.agent_toml(*arguments)),
        json.loads(device_access.agent_json(*arguments)),
    ):
        assert (config["site"], config["device"]) == key
        assert config["broker"]["username"] == str(key)
