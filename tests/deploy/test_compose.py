"""The Compose files as Compose resolves them, and the one-shot that prepares their volumes."""

import json
import os
import re
import stat
from pathlib import Path

import jsonschema
import pytest
import trustme
import yaml

from firedamp.domain.errors import FiredampError
from firedamp.operations.mounted_files import open_to_containers
from firedamp.operations.stack import SECRETS, Reader, prepare
from firedamp.settings import load_settings
from tests.deploy.local_stack import (
    DOCKERFILE,
    ROOT,
    compose_config,
    compose_services,
    copy_project,
)

OURS = ("ingest", "stream", "nightly", "console")
SERVERS = ("mosquitto", "influxdb", "grafana")
SERVICES_ONLY = ("--file", "docker-compose.services.yml")
OWN_SERVERS = """
FIREDAMP_BROKER=mqtt://broker.example:1883
FIREDAMP_BROKER_PASSWORD='pa$$word'
FIREDAMP_STORE=http://influx.example:8086/gas
FIREDAMP_CONSOLE__PASSWORD=long-enough
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return copy_project(tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="module")
def services(project):
    return compose_services(project, "--profile", "*")


def published(services):
    return {
        (name, port.get("host_ip"), port["published"])
        for name, service in services.items()
        for port in service.get("ports", [])
    }


def settings_of(service, monkeypatch):
    with monkeypatch.context() as patch:
        for name, value in service["environment"].items():
            if not name.endswith("_FILE"):
                patch.setenv(name, value)
        return load_settings()


@pytest.mark.parametrize("name", ["docker-compose.yml", "docker-compose.services.yml"])
def test_a_file_matches_the_compose_specification(specs_dir, name):
    schema = json.loads((specs_dir / "compose/compose-spec.json").read_text())
    jsonschema.Draft7Validator(schema).validate(yaml.safe_load((ROOT / name).read_text()))


def test_up_needs_no_editing_and_the_demo_is_a_profile(project):
    usual = {"setup", *SERVERS, *OURS}
    assert set(compose_services(project)) == usual
    assert set(compose_services(project, "--profile", "demo")) == usual | {"simulator"}


def test_what_runs_is_pinned_restarted_and_checked(services):
    for name in (*SERVERS, *OURS):
        assert services[name]["restart"] == "unless-stopped"
        assert services[name]["healthcheck"]["test"]
        assert "setup" in services[name]["depends_on"]
    images = [services[name]["image"] for name in SERVERS] + re.findall(r"python:\S+", DOCKERFILE)
    assert all(re.search(r":\d+\.\d+\.\d+", image) for image in images)
    assert not any("influxdb" in services[name]["depends_on"] for name in OURS)


def test_only_the_broker_is_published_beyond_this_host(services):
    assert published(services) == {
        ("mosquitto", None, "1883"),
        ("mosquitto", None, "8883"),
        ("grafana", "127.0.0.1", "3000"),
        ("console", "127.0.0.1", "8470"),
    }


def test_every_mounted_file_is_there_and_read_only(services):
    written = dict.fromkeys(("backup", "restore-files", "restore-store"), "/backup")
    written["setup"] = "/deploy"
    for name, service in services.items():
        for mount in service["volumes"]:
            if mount["type"] == "bind":
                assert Path(mount["source"]).is_dir()
                assert mount.get("read_only") or mount["target"] == written.get(name)
                assert not mount["target"].startswith("/mosquitto")


def test_each_container_can_read_the_secrets_that_it_names_and_no_admins(services):
    image_user = re.search(r"^USER (\d+)", DOCKERFILE, re.MULTILINE)[1]
    provisioning = (ROOT / "deploy/grafana/provisioning/datasources/influxdb.yaml").read_text()
    for name in ("grafana", "simulator", "admin", *OURS):
        service = services[name]
        assert "user" not in service
        groups = {int(group) for group in service.get("group_add", [])}
        groups |= set() if name == "grafana" else {int(image_user)}
        text = json.dumps(service) + (provisioning if name == "grafana" else "")
        assert {SECRETS[secret] for secret in re.findall(r"/secrets/([\w-]+)", text)} <= groups
        assert Reader.ROOT not in groups
        assert (Reader.ADMIN in groups) == (name == "admin")


def test_a_backup_covers_every_volume(services):
    def volumes(name):
        mounts = services[name]["volumes"]
        return {mount["source"]: mount["target"] for mount in mounts if mount["type"] == "volume"}

    in_use = {volume for name in services for volume in volumes(name)}
    for name in "backup", "restore-files":
        named = {word.rpartition("=")[2] for word in services[name]["entrypoint"]}
        copied = {volume for volume, target in volumes(name).items() if target in named}
        assert in_use - copied == {"data", "influxdb"}  # The commands know of these themselves.


def test_influxdbs_setup_leaves_nothing_behind(services):
    kinds = {mount["target"]: mount["type"] for mount in services["influxdb"]["volumes"]}
    assert kinds["/etc/influxdb2"] == "tmpfs"


def clone_under_a_strict_umask(folder):
    project = copy_project(folder)
    (project / "deploy/config/tls").mkdir()
    for name in "firedamp.toml", "tls/server.key":
        (project / "deploy/config" / name).touch()
    for path in project.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    return project


def test_after_setup_each_container_can_read_a_clone_made_under_a_strict_umask(
    tmp_path, monkeypatch
):
    groups = {}
    monkeypatch.setattr(os, "chown", lambda path, _, group: groups.update({path: group}))
    project = clone_under_a_strict_umask(tmp_path)
    services = compose_services(project)
    assert "--deploy=/deploy" in services["setup"]["command"]
    open_to_containers(project / "deploy")

    for name, group in {"grafana": Reader.GRAFANA, "stream": Reader.SERVICES}.items():
        mounts = [
            Path(each["source"]) for each in services[name]["volumes"] if each["type"] == "bind"
        ]
        for path in (path for mount in mounts for path in (mount, *mount.rglob("*"))):
            expected = (
                (None, 0) if "tls" in path.parts else (group, 0o50 if path.is_dir() else 0o40)
            )
            assert (groups.get(path), path.stat().st_mode & 0o77) == expected, path
    assert os.access(project / "deploy/influxdb/create-logins.sh", os.X_OK)


def test_a_working_folder_that_cannot_be_read_is_named(monkeypatch):
    def refuse(_):
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "exists", refuse)
        with pytest.raises(FiredampError, match=r"firedamp\.toml in .*: Permission denied"):
            load_settings()


def test_no_password_is_written_in_the_file(services):
    for service in services.values():
        for name in service.get("environment", {}):
            assert name.endswith("_FILE") or not re.search("PASSWORD|TOKEN", name)


def test_grafana_has_a_value_for_each_variable_in_its_files(services):
    text = (ROOT / "deploy/grafana/provisioning/alerting/notifications.yaml").read_text()
    variables = re.findall(r"\$\{(\w+)\}", text)
    assert variables
    assert all(services["grafana"]["environment"][name] for name in variables)


def test_one_setting_notifies_through_one_path(tmp_path, monkeypatch):
    direct = copy_project(tmp_path / "a", "FIREDAMP_NOTIFICATIONS__URL=json://pager.example\n")
    services = compose_services(direct)
    assert settings_of(services["stream"], monkeypatch).notifications.routes()
    assert "pager.example" not in json.dumps(services["grafana"])

    services = compose_services(copy_project(tmp_path / "b", "GRAFANA_WEBHOOK_URL=http://pager\n"))
    assert not settings_of(services["stream"], monkeypatch).notifications.routes()
    assert services["grafana"]["environment"]["GRAFANA_WEBHOOK_URL"] == "http://pager"


def test_every_line_of_the_example_takes_effect(tmp_path, monkeypatch):
    lines = re.findall(r"^#(\w+=.*)", (ROOT / "deploy/example.env").read_text(), re.MULTILINE)
    compose_file = (ROOT / "docker-compose.yml").read_text()
    for name in (line.partition("=")[0] for line in lines):
        assert name.startswith("FIREDAMP_") or f"${{{name}:" in compose_file
    services = compose_services(copy_project(tmp_path, "\n".join(lines)))
    assert settings_of(services["ingest"], monkeypatch).retention_days == 400
    assert published(services) == {
        ("mosquitto", "127.0.0.1", "1883"),  # With TLS on, no device can use plain MQTT.
        ("mosquitto", None, "8883"),
        ("grafana", "0.0.0.0", "3000"),
        ("console", "0.0.0.0", "8470"),
    }


def test_the_services_only_variant_runs_the_same_services(tmp_path, services, monkeypatch):
    alone = compose_services(copy_project(tmp_path, OWN_SERVERS), *SERVICES_ONLY)
    assert set(alone) == set(OURS)
    for name, service in alone.items():
        for key in ("image", "command", "healthcheck", "read_only", "cap_drop", "restart"):
            assert service[key] == services[name][key]
        settings = settings_of(service, monkeypatch)
        assert settings.broker_address().password == "pa$$word"
        assert settings.store == "http://influx.example:8086/gas"


def test_the_services_only_variant_has_no_default_password(tmp_path):
    project = copy_project(tmp_path, OWN_SERVERS.replace("FIREDAMP_CONSOLE__PASSWORD", "#"))
    result = compose_config(project, *SERVICES_ONLY)
    assert result.returncode != 0
    assert "FIREDAMP_CONSOLE__PASSWORD" in result.stderr


def run_setup(folder, tls_host=None):
    prepare(folder / "secrets", folder / "broker", tls_host, folder / "own")
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def test_secrets_are_random_private_and_kept(tmp_path):
    first, other = run_setup(tmp_path / "a", "sink"), run_setup(tmp_path / "b")
    passwords = [files[f"secrets/{name}"] for files in (first, other) for name in SECRETS]
    assert len(set(passwords)) == len(passwords)
    assert all(re.fullmatch(rb"[0-9a-f]{32}", password) for password in passwords)
    assert not any(password in first["broker/dynamic-security.json"] for password in passwords)
    for name in first.keys() - {"broker/tls/ca.crt"}:
        assert not (tmp_path / "a" / name).stat().st_mode & stat.S_IRWXO
    assert run_setup(tmp_path / "a", "sink") == first


def test_a_deleted_secret_is_replaced_and_the_devices_logins_stay(tmp_path):
    before = run_setup(tmp_path)
    logins = json.loads(before["broker/dynamic-security.json"])
    logins["clients"].append({"username": "plant/boiler-1"})
    (tmp_path / "broker/dynamic-security.json").write_text(json.dumps(logins))
    (tmp_path / "secrets/broker-services").unlink()
    after = run_setup(tmp_path)
    changed = {name for name in after if after[name] != before[name]}
    assert changed == {"secrets/broker-services", "broker/dynamic-security.json"}
    clients = json.loads(after["broker/dynamic-security.json"])["clients"]
    assert [c["username"] for c in clients if c not in logins["clients"]] == ["firedamp"]
    assert {"username": "plant/boiler-1"} in clients


def test_a_new_host_name_keeps_the_authority_and_no_name_ends_tls(tmp_path):
    old, new = run_setup(tmp_path, "old.example"), run_setup(tmp_path, "192.0.2.7")
    assert old["broker/tls/ca.crt"] == new["broker/tls/ca.crt"]
    assert old["broker/tls/server.crt"] != new["broker/tls/server.crt"]
    assert not any(name.endswith(".conf") for name in run_setup(tmp_path))


@pytest.mark.parametrize(
    ("files", "tls_host", "cause"),
    [
        ({"broker/dynamic-security.json": b'{"clients": ['}, None, "is damaged"),
        ({"broker/dynamic-security.json": b"[]"}, None, "is damaged"),
        ({"secrets/format-version": b"2"}, None, "another version"),
        ({}, "mqtts://sink:8883", "bare name"),
        ({"own/server.crt": b""}, "sink", "server.key"),
        ({"own/server.crt": trustme.CA().cert_pem.bytes(), "own/server.key": b""}, "sink", "PEM"),
    ],
)
def test_setup_names_what_is_wrong_and_overwrites_nothing(tmp_path, files, tls_host, cause):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    with pytest.raises(FiredampError, match=cause):
        run_setup(tmp_path, tls_host)
    assert {name: (tmp_path / name).read_bytes() for name in files} == files
