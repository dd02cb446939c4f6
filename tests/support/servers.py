"""Real Mosquitto and InfluxDB processes on loopback."""

import getpass
import os
import shutil
import subprocess

import httpx
import pytest

from firedamp.bus.address import Broker
from firedamp.store.influx import InfluxStore
from support.processes import Process, free_port, is_listening

ROOMY_QUEUES = "max_queued_messages 1000000\nmax_inflight_messages 2000\nset_tcp_nodelay true"


def find_program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    return path or pytest.skip(f"{name} is not installed")


class Mosquitto(Process):
    """`config` is added to mosquitto.conf. With `logins`, anonymous clients are refused."""

    def __init__(self, folder, config=ROOMY_QUEUES, logins=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        lines = [
            f"user {getpass.getuser()}",
            f"listener {self.port} 127.0.0.1",
            f"allow_anonymous {'false' if logins else 'true'}",
            f"persistence_location {folder}/",
            config,
        ]
        if logins:
            passwords = folder / "passwords"
            passwords.write_text("".join(f"{user}:{word}\n" for user, word in logins.items()))
            subprocess.run([find_program("mosquitto_passwd"), "-U", passwords], check=True)
            lines.append(f"password_file {passwords}")
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        super().__init__(
            [find_program("mosquitto"), "-c", folder / "mosquitto.conf"], folder / "log"
        )

    @property
    def address(self):
        return Broker(self.url)

    def start(self):
        super().start()
        self.wait_for(lambda: is_listening(self.port), "Mosquitto to listen")
        return self


class InfluxDB(Process):
    """With `admin`, a user and a password, authentication is on."""

    def __init__(self, folder, admin=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.server = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.server}/firedamp"
        self.admin = admin
        (folder / "influxdb.conf").write_text(f"""
            reporting-enabled = false
            bind-address = "127.0.0.1:{free_port()}"
            [meta]
            dir = "{folder}/meta"
            [data]
            dir = "{folder}/data"
            wal-dir = "{folder}/wal"
            query-log-enabled = false
            [monitor]
            store-enabled = false
            [http]
            bind-address = "127.0.0.1:{self.port}"
            log-enabled = false
            auth-enabled = {str(bool(admin)).lower()}
        """)
        super().__init__(
            [find_program("influxd"), "-config", folder / "influxdb.conf"], folder / "log"
        )

    def start(self):
        super().start()
        self.wait_for(lambda: is_listening(self.port), "InfluxDB to listen")
        if self.admin:
            self.execute(
                "CREATE USER {} WITH PASSWORD '{}' WITH ALL PRIVILEGES".format(*self.admin)
            )
        self.execute("CREATE DATABASE firedamp")
        return self

    def execute(self, statement):
        """Run InfluxQL without any of Firedamp's code, and return its series."""
        response = httpx.post(
            f"{self.server}/query",
            data={"db": "firedamp", "epoch": "ms", "q": statement},
            auth=self.admin,
            timeout=120,
            trust_env=False,
        )
        (result,) = response.raise_for_status().json()["results"]
        assert "error" not in result, result
        return result.get("series", [])

    def count(self, channel):
        series = self.execute(f'SELECT count("{channel}") FROM "reading"')
        return series[0]["values"][0][1] if series else 0

    def store(self):
        return InfluxStore(self.url, *(self.admin or ()))
