"""A request is cancelled at each place where it can wait, and leaves nothing behind.

Descriptors and the agent's budget are counted here. Under ASan, the gateway's exit checks memory.
"""

import contextlib
import json
import socket

import brotli
import pytest
from harness.dns import SILENT
from harness.egret import KEY, wait_until
from harness.faults import reset
from harness.http2 import Http2Origin
from harness.inside import HOST
from harness.oauth import AUTH, Provider

STALLED, FULL = "stalled.example.test", "full.example.test"
WEBSOCKET = {"Connection": "Upgrade", "Upgrade": "websocket"}


class Waits:
    """Brings a gateway's tasks to their waits, and knows when they are there."""

    def __init__(self, egret, origin, serve, name_server, stack):
        self.egret, self.origin, self.name_server = egret, origin, name_server
        self.sockets = []
        self.provider = Provider(origin)
        self.stalled = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        full = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=0))
        stack.enter_context(socket.create_connection(full.getsockname()))  # No more SYNs get in.
        self._add_routes()
        self._write_policy(full)
        self.served = serve("--admin", "127.0.0.1:0", "--threads", 1, "--drain", 0)
        self.client = self.served.client()

    def _write_policy(self, full):
        self.egret.env["REAL_KEY"] = KEY
        oauth = {"type": "oauth2", "grant": "client_credentials", "client_id": "app"}
        common = {"hosts": [HOST], "source": "env:REAL_KEY"}
        credentials = {
            "API_KEY": common,
            "API": {**common, **oauth, "token_url": f"https://{AUTH}/token"},
        }
        hosts = {name: self.origin.address for name in self.origin.names}
        for name, listener in (STALLED, self.stalled), (FULL, full):
            hosts[name] = "{}:{}".format(*listener.getsockname())
        upstream = {"hosts": hosts, "ca_file": str(self.origin.authority.certificate)}
        self.egret.write_policy(
            f"allow: ['*.example.test', 'tcp:{STALLED}:5432']",
            f"credentials: {json.dumps(credentials)}",
            f"upstream: {json.dumps(upstream)}",
        )

    def _add_routes(self):
        def stalls_after(begin):
            def route(exchange):
                begin(exchange)
                exchange.await_cancel()

            return route

        def stream(exchange, headers=(), piece=b"first\n"):
            exchange.begin(headers=headers)
            exchange.write(piece)

        compressor = brotli.Compressor()
        coded = compressor.process(b"first\n") + compressor.flush()
        upgrade = b"HTTP/1.1 101 Go\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
        self.origin.routes |= {
            "/silent": stalls_after(lambda exchange: None),
            "/stream": stalls_after(stream),
            "/coded": stalls_after(lambda e: stream(e, {"content-encoding": "br"}, coded)),
            "/large": stalls_after(lambda e: stream(e, piece=b"some text\n" * 100_000)),
            "/socket": stalls_after(lambda exchange: exchange.send(upgrade)),
        }

    def _keep(self, connection):
        self.sockets.append(connection)
        return connection

    def _open(self, http2, method, target, headers=(), host=HOST):
        connection = self.client.connect_http2(host) if http2 else self.client.connect(host)
        self._keep(connection.socket)
        return connection.open(method, target, headers, end=method == "GET")

    def before_any_request(self):
        for start in b"", b"CONNECT api", b"\x05", b"\x05\x01\x00\x05\x01":
            self._keep(self.client.dial()).sendall(start)
        for start in b"", b"\x16\x03\x01", b"GET / HT", b"PRI * HTTP/2.0\r\n":
            self._keep(self.client.tunnel()).sendall(start)
        self._keep(self.client.connect().socket)
        self._keep(self.client.connect().send("GET / HTTP/1.1\r\nHo").socket)
        lingering = self.client.connect()
        assert lingering.send("this is not HTTP\r\n").response().status == 400
        self._keep(lingering.socket)

    def before_the_origin(self, http2):
        name = f"{int(http2)}{SILENT}"
        self._open(http2, "GET", "/", host=name)
        wait_until(lambda: name in self.name_server.questions, "it resolves")
        self._open(http2, "GET", "/", {"Authorization": f"Bearer {self.client.env['API']}"})
        wait_until(lambda: self.provider.asked, "it asks for a token")
        for host in FULL, FULL, STALLED:  # The second waits for the first's connection.
            self._open(http2, "GET", "/", host=host)
        whole = self.client.connect_http2() if http2 else self.client.connect()
        self._keep(whole.socket)
        (whole.open if http2 else whole.begin)("POST", "/", {"Content-Length": 9})

    def with_the_origin(self, http2):
        seen = len(self.origin.requests)
        self._open(http2, "GET", "/silent")
        self._open(http2, "POST", "/silent").write(b"a piece\n")
        self._open(http2, "GET", "/coded")
        self._open(http2, "GET", "/large").head()
        assert next(self._open(http2, "GET", "/stream").head().chunks()) == b"first\n"
        wait_until(lambda: len(self.origin.requests) >= seen + 5, "the origin has them")

    def in_tunnels(self):
        self._keep(self.client.tunnel(STALLED, 5432)).sendall(b"hello")
        upgraded = self.client.connect().begin("GET", "/socket", WEBSOCKET)
        assert upgraded.read_until().startswith(b"HTTP/1.1 101")
        self._keep(upgraded.socket)

    def reach_all(self):
        self.name_server.is_silent = True
        self.provider.may_answer.clear()
        self.before_any_request()
        for http2 in False, True:
            self.before_the_origin(http2)
            self.with_the_origin(http2)
        self.in_tunnels()
        self.served.wake()

    def hang_up(self):
        for connection in self.sockets:
            with contextlib.suppress(OSError):
                reset(connection)
                socket.socket.shutdown(connection, socket.SHUT_RD)
                socket.close(connection.detach())


@pytest.fixture(params=["http/1.1", "h2"])
def waits(egret, authority, name_server, serve, request):
    with contextlib.ExitStack() as stack:
        protocols = dict.fromkeys([request.param, "http/1.1"])
        origin = stack.enter_context(Http2Origin(authority, list(protocols)))
        waits = Waits(egret, origin, serve, name_server, stack)
        stack.callback(waits.provider.may_answer.set)
        yield waits


def assert_each_has_an_outcome(egret):
    outcomes = [record.get("outcome") for record in egret.audit() if record["decision"] == "allow"]
    assert len(outcomes) == 23 and set(outcomes) <= {"cancelled", "cut_off", "failed"}
    egret("audit", "verify")


def test_clients_that_hang_up_leave_nothing(waits, egret):
    served = waits.served
    at_rest = served.total("open_descriptors") + 1  # The resolver may keep one.
    waits.reach_all()
    assert served.total("open_descriptors") > at_rest + 40
    waits.hang_up()
    waits.provider.may_answer.set()
    wait_until(lambda: served.total("connections") == 0, "every client is gone")

    def is_at_rest():
        waits.origin.drop_connections()
        return served.total("open_descriptors") <= at_rest and not served.total(
            "agent_memory_bytes"
        )

    wait_until(is_at_rest, "nothing is left")
    served.stop()
    assert_each_has_an_outcome(egret)


def test_a_policy_that_allows_nothing_ends_every_request(waits, egret):
    waits.reach_all()
    egret.write_policy("allow: []")
    egret("reload")
    wait_until(lambda: waits.served.total("requests_in_progress") == 0, "they have ended")
    waits.provider.may_answer.set()
    waits.served.stop()
    assert not [record for record in egret.audit() if record.get("outcome") == "in_progress"]


def test_a_gateway_that_stops_ends_every_request(waits, egret):
    waits.reach_all()
    waits.served.process.terminate()
    waits.served.await_saying("cutting off")
    waits.provider.may_answer.set()
    waits.served.wait()
    assert_each_has_an_outcome(egret)
