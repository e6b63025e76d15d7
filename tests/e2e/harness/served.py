"""A live `egret serve`, and clients of it."""

import base64
import contextlib
import json
import pathlib
import signal
import socket
import textwrap
import threading
import urllib.error
import urllib.parse
import urllib.request

from .egret import PATIENCE, wait_until
from .inside import HOST, Client, Inside


def endpoint(text):
    host, _, port = text.rpartition(":")
    return host.strip("[]"), int(port)


def policy_text(origin, name, *sections):
    """A policy for the agent `name`, to whom the origin's names are mapped."""
    parts = ["version: 1", f"name: {name}", *map(textwrap.dedent, sections), origin.upstream(), ""]
    return "\n".join(parts)


class Served:
    """Listens on a free port of loopback, unless the flags say where."""

    def __init__(self, egret, *flags, **options):
        self.egret = egret
        flags = [str(flag) for flag in flags]
        if "--listen" not in flags:
            flags += ["--listen", "127.0.0.1:0"]
        self.process = egret.start("serve", *flags, **options)
        self.out, self.err = [], []
        self._readers = [
            threading.Thread(target=self._collect, args=pair, daemon=True)
            for pair in [(self.process.stdout, self.out), (self.process.stderr, self.err)]
        ]
        for reader in self._readers:
            reader.start()
        wait_until(
            lambda: len(self._told("listening on ")) == flags.count("--listen"), "it listens"
        )
        self.listeners = [endpoint(text) for text in self._told("listening on ")]

    @staticmethod
    def _collect(stream, lines):
        for line in stream:
            lines.append(line)

    def _told(self, phrase):
        assert self.process.poll() is None, self.said
        lines = [line for line in self.out + self.err if phrase in line]
        return [line.partition(phrase)[2].strip('"}\n') for line in lines]

    @property
    def said(self):
        return "".join(self.err)

    def await_saying(self, phrase, times=1):
        wait_until(lambda: len(self._told(phrase)) >= times, f"it says {phrase!r}")

    def client(self, agent=None, listener=0, login=True):
        """A client that has been set up with `egret env`. `login` may be False, or a pair."""
        named = ["--agent", agent] if agent else []
        env = json.loads(self.egret("env", "--json", *named).stdout)
        return ServedClient(env, self.listeners[listener], login)

    @property
    def admin(self):
        return wait_until(lambda: self._told("health and metrics at http://"), "it has said so")[0]

    def ask_admin(self, path):
        try:
            response = urllib.request.urlopen(f"http://{self.admin}{path}", timeout=PATIENCE)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, response.read().decode()

    def metrics(self):
        lines = self.ask_admin("/metrics")[1].splitlines()
        samples = [line.rpartition(" ") for line in lines if not line.startswith("#")]
        return {name: float(value) for name, _, value in samples}

    def total(self, name, *labels):
        """The sum of a metric's samples that have all these among their labels' values."""
        return sum(
            value
            for sample, value in self.metrics().items()
            if sample.partition("{")[0] == f"egret_{name}"
            and all(f'"{v}"' in sample for v in labels)
        )

    def wake(self):
        """Makes the first thread's loop take some turns: for what has been sent, and for timers."""
        for _ in range(4):
            self.ask_admin("/healthz")

    def is_stopped(self):
        """Whether SIGSTOP has reached every thread."""
        threads = pathlib.Path(f"/proc/{self.process.pid}/task").iterdir()
        return all("State:\tT" in (thread / "status").read_text() for thread in threads)

    def peak_memory(self):
        with open(f"/proc/{self.process.pid}/status") as status:
            return next(int(line.split()[1]) << 10 for line in status if line.startswith("VmHWM"))

    def wait(self):
        """It must end cleanly, which under a sanitizer checks for leaks."""
        assert self._end() == 0 and "internal error" not in self.said, self.said

    def kill(self):
        self.process.kill()
        assert self._end() == -signal.SIGKILL and "internal error" not in self.said, self.said

    def _end(self):
        status = self.process.wait(PATIENCE)
        for reader in self._readers:
            reader.join()
        self.process.communicate()
        return status

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        self.wait()


def stop_all(gateways):
    """Stops those that still run: all of them, even if one does not end cleanly."""
    with contextlib.ExitStack() as stack:
        for served in reversed(gateways):
            if served.process.returncode is None:
                stack.callback(served.stop)


class ServedClient(Inside):
    """Has the ways of a client in a sandbox, on the test's own network."""

    def __init__(self, env, proxy, login):
        self.env = env
        self.proxy = proxy
        with open(env["SSL_CERT_FILE"]) as bundle:
            text = bundle.read()
        self.ca = text[text.rindex("-----BEGIN") :]
        url = urllib.parse.urlsplit(env["HTTPS_PROXY"])
        self.own_login = urllib.parse.unquote(url.username), url.password
        self.login = self.own_login if login is True else login

    def dial(self, address=None):
        made = socket.create_connection(address or self.proxy, PATIENCE)
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return made

    def proxy_headers(self):
        if not self.login:
            return {}
        pair = base64.b64encode(":".join(self.login).encode()).decode()
        return {"Proxy-Authorization": f"Basic {pair}"}

    def knock(self, client=None, target=f"{HOST}:443"):
        """The head of the answer to a CONNECT."""
        client = client or Client(self.dial())
        return client.begin("CONNECT", target, self.proxy_headers()).head()

    def tunnel(self, host=HOST, port=443):
        client = Client(self.dial())
        assert self.knock(client, f"{host}:{port}").status == 200
        client.reader.close()
        return client.socket

    def with_key(self, name="API_KEY"):
        return {"X-Api-Key": self.env[name]}
