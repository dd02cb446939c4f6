"""Runs docker-compose.yml without Docker: each container's own command, as a local process.

Compose itself resolves the file. A service sees only the volumes that the file gives it, and
every host and port in it is moved to loopback. Debian's Mosquitto and InfluxDB 1 stand in for the
images, with the shipped configuration and the shipped setup script.
"""

import getpass
import json
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import pytest

from firedamp.bus.address import Broker
from support.processes import FIREDAMP, Process, free_port, is_listening
from support.servers import InfluxDB, find_program

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()
IMAGE_VARIABLES = dict(re.findall(r"\b(FIREDAMP_\w+)=(\S+)", DOCKERFILE))
IMAGE_FOLDER = re.findall(r"^WORKDIR (\S+)", DOCKERFILE, re.MULTILINE)[-1]
PLUGIN = "mosquitto_dynamic_security.so"


def copy_project(folder, dot_env=""):
    """What a user has after cloning, with a .env if there is any text for it."""
    ignored = shutil.ignore_patterns("config", "__pycache__")
    shutil.copytree(ROOT / "deploy", folder / "deploy", ignore=ignored)
    (folder / "deploy/config").mkdir()
    (folder / "backup").mkdir()
    for path in ROOT.glob("docker-compose*.yml"):
        shutil.copy(path, folder)
    if dot_env:
        (folder / ".env").write_text(dot_env)
    return folder


def compose_config(project, *options):
    return subprocess.run(
        [find_program("docker-compose"), *options, "config", "--format", "json"],
        cwd=project,
        env={"PATH": os.environ["PATH"], "HOME": str(project)},
        capture_output=True,
        text=True,
        check=False,
    )


def compose_services(project, *options):
    result = compose_config(project, *options)
    assert (result.returncode, result.stderr) == (0, "")
    # Compose prints a literal $ as it is written, doubled.
    return json.loads(result.stdout.replace("$$", "$"))["services"]


class LocalStack(ExitStack):
    def __init__(self, folder, dot_env=""):
        super().__init__()
        self.folder = folder
        self.project = copy_project(folder / "project", dot_env)
        self.services = compose_services(self.project, "--profile", "*")
        self.ports = defaultdict(free_port)
        """By service and container port."""
        self.processes = {}

    def volume(self, name):
        (path := self.folder / "volumes" / name).mkdir(parents=True, exist_ok=True)
        return path

    def secret(self, name):
        return (self.volume("secrets") / name).read_text()

    def localise(self, service, text):
        """Rewrite a container's paths and addresses as this machine's."""
        mounts = {
            mount["target"]: (
                self.volume(mount["source"]) if mount["type"] == "volume" else mount["source"]
            )
            for mount in self.services[service]["volumes"]
            if mount["type"] != "tmpfs"
        }
        targets = "|".join(map(re.escape, mounts))
        text = re.sub(rf"(?<![\w/])({targets})(?![\w-])", lambda hit: str(mounts[hit[1]]), text)
        hosts = "|".join(self.services)
        return re.sub(
            rf"//({hosts}):(\d+)",
            lambda hit: f"//127.0.0.1:{self.ports[hit[1], int(hit[2])]}",
            text,
        )

    def environment(self, service):
        definition = self.services[service]
        ours = definition["image"].startswith("firedamp")
        variables = (IMAGE_VARIABLES if ours else {}) | definition.get("environment", {})
        local = {name: self.localise(service, value) for name, value in variables.items()}
        for name, value in local.items():
            if name.startswith("FIREDAMP_") and name.endswith("_PORT"):
                local[name] = str(self.ports[service, int(value)])
            elif value == "0.0.0.0":
                local[name] = "127.0.0.1"
        return local

    def _firedamp(self, service, arguments):
        definition = self.services[service]
        program, *words = definition.get("entrypoint") or ["firedamp"]
        assert program == "firedamp"
        words += arguments or definition["command"]
        return [*FIREDAMP, *(self.localise(service, str(word)) for word in words)]

    def run(self, service, *arguments):
        """Like `docker compose run`."""
        result = self._run(service, self._firedamp(service, arguments))
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    def _run(self, service, command):
        folder = self.localise(service, IMAGE_FOLDER)
        return subprocess.run(
            command,
            env=os.environ | self.environment(service),
            cwd=self.project if folder == IMAGE_FOLDER else folder,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )

    def start(self, service):
        process = Process(
            self._firedamp(service, ()),
            self.folder / f"{service}.log",
            self.environment(service),
            self.localise(service, IMAGE_FOLDER),
        )
        self.processes[service] = self.enter_context(process)
        return process

    def health(self, service):
        """The outcome of the service's own health check."""
        form, *words = self.services[service]["healthcheck"]["test"]
        words = [
            re.sub(
                r"(?<=127.0.0.1:)\d+|(?<=-p )\d+",
                lambda port: str(self.ports[service, int(port[0])]),
                self.localise(service, word),
            )
            for word in words
        ]
        if form == "CMD-SHELL":
            return self._run(service, ["sh", "-c", *words])
        program = sys.executable if words[0] == "python" else find_program(words[0])
        return self._run(service, [program, *words[1:]])

    def wait_until_healthy(self, service):
        self.processes[service].wait_for(
            lambda: self.health(service).returncode == 0, f"{service} to be healthy"
        )

    def start_mosquitto(self):
        program, flag, shipped = self.services["mosquitto"]["command"]
        plugin = next(Path("/usr/lib").glob(f"*/{PLUGIN}"), None) or pytest.skip(f"no {PLUGIN}")
        text = Path(self.localise("mosquitto", shipped)).read_text()
        text = self.localise("mosquitto", text).replace(f"/usr/lib/{PLUGIN}", str(plugin))
        config = self.folder / "mosquitto.conf"
        config.write_text(f"user {getpass.getuser()}\n{text}")
        for path in [config, *self.volume("mosquitto").glob("*/*.conf")]:
            path.chmod(0o600)
            path.write_text(re.sub(r"(?m)^listener (\d+)$", self._local_listener, path.read_text()))
        process = Process([find_program(program), flag, config], self.folder / "mosquitto.log")
        self.processes["mosquitto"] = self.enter_context(process)
        process.wait_for(lambda: is_listening(self.mqtt_port), "Mosquitto to listen")
        return process

    def _local_listener(self, found):
        return f"listener {self.ports['mosquitto', int(found[1])]} 127.0.0.1"

    @property
    def mqtt_port(self):
        return self.ports["mosquitto", 1883]

    @property
    def broker_url(self):
        return f"mqtt://127.0.0.1:{self.mqtt_port}"

    def broker(self, username, secret):
        return Broker(self.broker_url, username, self.secret(secret))

    def start_influxdb(self):
        variables = self.environment("influxdb")
        assert variables["DOCKER_INFLUXDB_INIT_BUCKET"] == "firedamp"
        password = Path(variables["DOCKER_INFLUXDB_INIT_PASSWORD_FILE"]).read_text()
        admin = (variables["DOCKER_INFLUXDB_INIT_USERNAME"], password)
        server = self.enter_context(InfluxDB(self.folder / "influxdb", admin))
        self.processes["influxdb"], self.ports["influxdb", 8086] = server, server.port
        for options in self._logins_asked_of_influx(variables):
            assert (options["--org-id"], options["--read-bucket"]) == ("org-id", "bucket-id")
            user, rights = options["--username"], "ALL" if "--write-bucket" in options else "READ"
            server.execute(f"CREATE USER {user} WITH PASSWORD '{options['--password']}'")
            server.execute(f"GRANT {rights} ON firedamp TO {user}")
        return server

    def _logins_asked_of_influx(self, variables):
        """Run the setup scripts as the image does, with an `influx` that only shows its flags."""
        (stand_in := self.folder / "influx").write_text('#!/bin/sh\necho "$@"\n')
        stand_in.chmod(0o755)
        variables = variables | {
            "PATH": f"{self.folder}:{os.environ['PATH']}",
            "DOCKER_INFLUXDB_INIT_ORG_ID": "org-id",
            "DOCKER_INFLUXDB_INIT_BUCKET_ID": "bucket-id",
        }
        for script in Path(self.localise("influxdb", "/docker-entrypoint-initdb.d")).glob("*.sh"):
            for line in subprocess.check_output([script], env=variables, text=True).splitlines():
                words = line.split()
                assert words[:3] == ["v1", "auth", "create"]
                yield dict(zip(words[3::2], words[4::2], strict=True))
