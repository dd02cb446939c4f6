import os
import sys
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import pytest
import trustme

from support.processes import Process, free_port, is_listening
from support.servers import Mosquitto

# Blinka decides once, as it is imported, which board it is on.
os.environ |= {"BLINKA_FORCEBOARD": "RASPBERRY_PI_4B", "BLINKA_FORCECHIP": "BCM2XXX"}


@pytest.fixture(autouse=True)
def fresh_modbus_lines():
    """Drivers share their lines for as long as the process lives, and ports' names are reused."""
    yield
    if modbus := sys.modules.get("firedamp_edge.pi.drivers.modbus"):
        while modbus._lines:
            _, (_, line) = modbus._lines.popitem()
            line.client.close()


@pytest.fixture
def write_config(tmp_path):
    """Writes a configuration for the device plant/boiler, and returns its path."""

    def write(url="mqtt://127.0.0.1:1", sensors='driver = "simulated"', top="", broker=""):
        path = tmp_path / "edge.toml"
        path.write_text(
            f'site = "plant"\ndevice = "boiler"\n{top}\n[broker]\nurl = "{url}"\n{broker}\n'
            f'[spool]\ndirectory = "spool"\n[[sensor]]\n{sensors}\n'
        )
        return path

    return write


@pytest.fixture
def start_agent(tmp_path):
    """Starts `firedamp-edge run`, which can load the drivers in `edge.rigged`."""
    numbers = count()
    with ExitStack() as stack:

        def start(config, **env):
            command = [sys.executable, "-m", "firedamp_edge", "run", "--config", config]
            path = [str(Path(__file__).parents[1]), *filter(None, [os.getenv("PYTHONPATH")])]
            env["PYTHONPATH"] = os.pathsep.join(path)
            log = tmp_path / f"agent-{next(numbers)}.log"
            return stack.enter_context(Process(command, log, env, tmp_path))

        yield start


@pytest.fixture
def secure_mosquitto(tmp_path):
    """A broker with the login boiler/s3crét, and TLS on `tls_url` under the authority in ca.crt."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.crt")
    trustme.CA().cert_pem.write_to_path(tmp_path / "other-ca.crt")
    server = authority.issue_cert("localhost")
    server.private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    port = free_port()
    config = (
        f"listener {port} 127.0.0.1\ncertfile {tmp_path}/server.pem\nkeyfile {tmp_path}/server.pem"
    )
    logins = {"boiler": "s3crét", "sink": "sink"}
    with Mosquitto(tmp_path / "mosquitto", config, logins) as broker:
        broker.wait_for(lambda: is_listening(port), "its TLS port to open")
        broker.tls_url = f"mqtts://localhost:{port}"
        yield broker
