"""Real servers from conda-forge, on the loopback of the tests' own network."""

import contextlib
import http.client
import json
import os
import re
import shutil
import socket
import subprocess

import pytest

from .egret import PATIENCE, wait_until
from .matrix import TOOLS


def conda_program(package, program):
    path = TOOLS / package / "bin" / program
    if not path.exists():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"{program} is not installed; `scripts/conda-tool {package}` installs it")
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def running(command, env, folder, is_ready):
    with open(folder / "server.log", "w") as log:
        process = subprocess.Popen(command, env=env, cwd=folder, stdout=log, stderr=log)

    def ready():
        assert process.poll() is None, (folder / "server.log").read_text()
        with contextlib.suppress(OSError):
            return is_ready()

    try:
        wait_until(ready, f"{command[0]} is ready")
        yield process
    finally:
        process.kill()
        process.wait()


class Minio:
    HOST = "s3.example.test"
    KEY_ID = "AKIAMADEUPKEYID23456"
    SECRET = "madeUp/SecretAccessKey+0123456789abcdefg"

    def __init__(self, folder, authority):
        self.folder, self.authority, self.port = folder, authority, free_port()

    def serve(self):
        certificate, key = self.authority.issue((self.HOST, "127.0.0.1"))
        shutil.copy(certificate, self.folder / "public.crt")
        shutil.copy(key, self.folder / "private.key")
        command = [conda_program("minio-server", "minio"), "--certs-dir", self.folder, "server"]
        env = {
            "HOME": str(self.folder),
            "MINIO_ROOT_USER": self.KEY_ID,
            "MINIO_ROOT_PASSWORD": self.SECRET,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
        }
        address = f"127.0.0.1:{self.port}"
        curl = ["curl", "-sf", "--cacert", self.authority.certificate]
        return running(
            [*command, "--address", address, self.folder / "data"],
            env,
            self.folder,
            lambda: subprocess.call([*curl, f"https://{address}/minio/health/cluster"]) == 0,
        )

    def upstream(self):
        return (
            f'upstream: {{hosts: {{{self.HOST}: "127.0.0.1:{self.port}"}}, '
            f"ca_file: {self.authority.certificate}}}"
        )


class HashicorpVault:
    TOKEN = "made-up-root-token-0123456789"

    def __init__(self, folder):
        self.folder, self.address = folder, f"127.0.0.1:{free_port()}"
        self.program = conda_program("vault", "vault")
        self.env = {"VAULT_ADDR": f"http://{self.address}", "VAULT_TOKEN": self.TOKEN}

    def serve(self):
        flags = [f"-dev-root-token-id={self.TOKEN}", f"-dev-listen-address={self.address}"]
        return running(
            [self.program, "server", "-dev", *flags],
            {"HOME": str(self.folder), "PATH": "/usr/bin:/bin"},
            self.folder,
            lambda: "Root Token" in (self.folder / "server.log").read_text(),
        )

    def __call__(self, *words):
        env = {**self.env, "HOME": str(self.folder)}
        done = subprocess.run([self.program, *words], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout


class Ntfy:
    """With `private`, only the user `egret` has access, but for writing to reply topics."""

    def __init__(self, folder, private=False):
        self.folder, self.url = folder, f"http://127.0.0.1:{free_port()}"
        self.program = conda_program("ntfy", "ntfy")
        self.env = {"HOME": str(folder), "NTFY_CONFIG_FILE": str(folder / "ntfy.yml")}
        self.private, self.token = private, None
        settings = {
            "listen-http": self.url.removeprefix("http://"),
            "visitor-request-limit-exempt-hosts": "127.0.0.1,127.0.0.2",
        }
        if private:
            settings |= {"auth-file": str(folder / "users.db"), "auth-default-access": "deny-all"}
        (folder / "ntfy.yml").write_text(json.dumps(settings))

    @contextlib.contextmanager
    def serve(self):
        command = [self.program, "serve"]
        with running(command, self.env, self.folder, lambda: self._ask("/v1/health")):
            if self.private:
                self._manage("user", "add", "--role=admin", "egret")
                self._manage("access", "everyone", "*-reply", "write-only")
                self.token = re.search(r"tk_\w+", self._manage("token", "add", "egret"))[0]
            yield self

    def messages(self, topic, count):
        """All that the topic has had, once it is at least that many."""

        def polled():
            found = [json.loads(line) for line in self._ask(f"/{topic}/json?poll=1").splitlines()]
            return found if len(found) >= count else None

        return wait_until(polled, f"{topic} has {count} messages")

    def tap(self, message, label):
        """Does what the app does when that button is pressed, which sends no login."""
        (action,) = [action for action in message["actions"] if action["label"] == label]
        self._send(action["method"], action["url"].removeprefix(self.url), action["body"], {})

    def _ask(self, path):
        return self._send(
            "GET", path, None, {"Authorization": f"Bearer {self.token}"} if self.token else {}
        )

    def _send(self, method, path, body, headers):
        """From an address that is not egret's, since ntfy can mix up one visitor's logins."""
        place = self.url.removeprefix("http://")
        connection = http.client.HTTPConnection(
            place, timeout=PATIENCE, source_address=("127.0.0.2", 0)
        )
        with contextlib.closing(connection):
            connection.request(method, path, body, headers)
            answer = connection.getresponse()
            assert answer.status == 200, answer.read()
            return answer.read()

    def _manage(self, *words):
        env = {**self.env, "NTFY_PASSWORD": "a made-up password"}
        done = subprocess.run([self.program, *words], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr
