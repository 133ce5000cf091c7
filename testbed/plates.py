"""The real `plates` command, and a small JSON client for it."""

import json as json_module
import os
import secrets
import sys
from dataclasses import dataclass
from pathlib import Path

import urllib3

from testbed.process import Process, free_port

ADMIN = object()
PLATES = Path(sys.executable).parent / "plates"


@dataclass(frozen=True)
class Answer:
    status: int
    headers: urllib3.HTTPHeaderDict
    body: bytes

    @property
    def json(self):
        return json_module.loads(self.body)


def _environment(settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PLATES_")}
    ours = {f"PLATES_{name.upper()}": str(value) for name, value in settings.items() if value is not None}
    return inherited | ours


class Plates(Process):
    """Runs `plates serve` (or `subcommand`) with each setting as a PLATES_* variable.

    `admin_key=None` leaves it to the service to generate one. `environment` lets the other
    commands find this service.
    """

    not_ready_errors = (urllib3.exceptions.HTTPError,)
    # None leaves it to the service.
    workers = None

    def __init__(self, subcommand="serve", **settings):
        super().__init__([PLATES, subcommand])
        defaults = {
            "port": free_port(),
            "data": self.folder / "data",
            "workers": self.workers,
            "admin_key": secrets.token_urlsafe(24),
        }
        self.settings = defaults | settings
        self.data = Path(self.settings["data"])
        self.port = self.settings["port"]
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = _environment(self.settings | {"url": self.url})
        self.companions = []
        self._http = urllib3.PoolManager(maxsize=32, retries=False, timeout=60)

    @property
    def admin_key(self):
        return self.settings["admin_key"] or (self.data / "admin-key").read_text().strip()

    def call(self, method, path, json=None, key=ADMIN, headers=None, body=None, timeout=60):
        """Send one request, never twice. `key=None` sends no key; `body` sends bytes as they are."""
        key = self.admin_key if key is ADMIN else key
        sent = {"Authorization": f"Bearer {key}"} if key else {}
        if json is not None:
            body = json_module.dumps(json).encode()
        if body is not None:
            sent["Content-Type"] = "application/json"
        response = self._http.request(
            method, self.url + path, body=body, headers=sent | (headers or {}), timeout=timeout
        )
        return Answer(response.status, response.headers, response.data)

    def is_ready(self):
        return self.call("GET", "/readyz", key=None, timeout=10).status == 200

    def web(self, wait=True, **settings):
        """Start a `plates web` with the same settings on a port of its own. It is closed with this one."""
        web = Plates("web", **self.settings | {"port": free_port()} | settings)
        self.companions.append(web)
        return web.start(wait)

    def work(self, *roles, **settings):
        """Start a `plates work` for these roles, or for all. It is closed with this one."""
        options = [word for role in roles for word in ("--only", role)]
        work = Process([PLATES, "work", *options], _environment(self.settings | settings))
        self.companions.append(work)
        return work.start()

    def close(self):
        for companion in self.companions:
            companion.close()
        self._http.clear()
        super().close()
