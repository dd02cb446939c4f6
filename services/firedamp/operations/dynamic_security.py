"""Mosquitto's dynamic-security plugin: its file of logins, and its control topic."""

import base64
import hashlib
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from firedamp.bus.session import Session
from firedamp.domain.errors import FiredampError

CONTROL_TOPIC = "$CONTROL/dynamic-security/v1"
RESPONSE_TOPIC = f"{CONTROL_TOPIC}/response"
ANSWER_WAIT_S = 10
# Mosquitto's own figure. Generated passwords are too long to guess, however fast the hash.
_HASH_ITERATIONS = 101

Json = dict[str, Any]


@dataclass(frozen=True)
class Login:
    """A user name and all that it may do. Whatever is not listed is denied."""

    username: str
    publishes: Sequence[str] = ()
    subscribes: Sequence[str] = ()
    client_id: str | None = None
    """The only client id that it may use. Without one it can take over anyone's session."""

    def role(self) -> Json:
        """Each login has a role of its own, under its own name."""
        grants = {
            "publishClientSend": self.publishes,
            "subscribePattern": self.subscribes,
            "publishClientReceive": self.subscribes,
        }
        return {
            "rolename": self.username,
            "acls": [
                {"acltype": kind, "topic": topic, "priority": 0, "allow": True}
                for kind, filters in grants.items()
                for topic in dict.fromkeys(filters)
            ],
        }

    def client(self) -> Json:
        pinned = {"clientid": self.client_id} if self.client_id else {}
        return {"username": self.username, "roles": [{"rolename": self.username}], **pinned}


def with_logins(config: Json, logins: Sequence[tuple[Login, str]]) -> Json:
    """The plugin's file with these logins and passwords set, and every other login kept."""
    names = {login.username for login, _ in logins}
    clients = [client for client in config.get("clients", []) if client["username"] not in names]
    roles = [role for role in config.get("roles", []) if role["rolename"] not in names]
    return config | {
        "defaultACLAccess": {
            "publishClientSend": False,
            "publishClientReceive": False,
            "subscribe": False,
            "unsubscribe": True,
        },
        "clients": clients + [login.client() | _hashed(password) for login, password in logins],
        "roles": roles + [login.role() for login, _ in logins],
    }


def _hashed(password: str) -> Json:
    # A random password needs no random salt, and this way the same logins give the same file.
    salt = hashlib.sha256(password.encode()).digest()[:12]
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _HASH_ITERATIONS)
    return {
        "password": base64.b64encode(digest).decode(),
        "salt": base64.b64encode(salt).decode(),
        "iterations": _HASH_ITERATIONS,
    }


class Control:
    """Changes a running broker's logins, over a session subscribed to `RESPONSE_TOPIC`."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def logins(self) -> list[Login]:
        clients = self._call("listClients", verbose=True)["clients"]
        roles = self._call("listRoles", verbose=True)["roles"]
        grants = {role["rolename"]: role.get("acls", []) for role in roles}

        def allowed(client: Json, kind: str) -> list[str]:
            return sorted(
                grant["topic"]
                for role in client.get("roles", [])
                for grant in grants[role["rolename"]]
                if grant["allow"] and grant["acltype"] == kind
            )

        return [
            Login(
                client["username"],
                allowed(client, "publishClientSend"),
                allowed(client, "subscribePattern"),
                client.get("clientid"),
            )
            for client in clients
        ]

    def create(self, login: Login, password: str) -> None:
        """Create a login, in place of any with its name."""
        self.delete(login.username)
        self._call("createRole", **login.role())
        self._call("createClient", **login.client(), password=password)

    def delete(self, username: str) -> None:
        """Delete a login, if it exists, and disconnect whoever is using it."""
        # The order matters, since Mosquitto 2.0 can crash on a client whose role has gone.
        self._call("deleteClient", tolerate="Client not found", username=username)
        self._call("deleteRole", tolerate="Role not found", rolename=username)

    def _call(self, command: str, tolerate: str | None = None, **arguments: Any) -> Json:
        token = uuid4().hex  # Every administrator receives every answer.
        request = {"command": command, "correlationData": token, **arguments}
        self._session.publish(CONTROL_TOPIC, json.dumps({"commands": [request]}))
        response = self._answer(token)
        if response.get("error") not in (None, tolerate):
            raise FiredampError(f"the broker refused {command}: {response['error']}")
        data: Json = response.get("data", {})
        return data

    def _answer(self, token: str) -> Json:
        deadline = time.monotonic() + ANSWER_WAIT_S
        while time.monotonic() < deadline:
            for message in self._session.receive(0.05):
                responses: list[Json] = json.loads(message.payload)["responses"]
                for response in responses:
                    if response.get("correlationData") == token:
                        return response
        raise FiredampError(
            f"the broker at {self._session.broker.url} did not answer on {RESPONSE_TOPIC}: "
            "it needs Mosquitto's dynamic-security plugin, and that plugin's admin login"
        )
