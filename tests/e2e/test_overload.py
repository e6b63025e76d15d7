"""One agent of a shared gateway misbehaves: memory stays bounded, and the other is still served."""

import contextlib
import resource
import signal
import socket
import textwrap

import brotli
import pytest
from harness import frames
from harness.egret import KEY, is_sanitized, wait_until
from harness.faults import has_closed
from harness.inside import HOST, Client
from harness.origin import Origin

MIB = 1 << 20
BUDGET = 16 * MIB
PLAIN = "plain.example.test"


def plain(agent):
    return Client(agent.tunnel(PLAIN, 80), PLAIN)


class Neighbours:
    """ann is the hostile one. HTTP/1 is spoken without TLS, which costs the test less."""

    def __init__(self, served, origin, plain_origin):
        self.served, self.origin, self.plain_origin = served, origin, plain_origin
        self.ann, self.bob = served.client("ann"), served.client("bob")
        self.held = []
        self.assert_served(self.bob, b"so that the search for leaks is made ready")
        self.at_rest = served.peak_memory()

    def hold(self, connection):
        self.held.append(getattr(connection, "socket", connection))
        return connection

    def flood(self, connections, data):
        """Sends `data` on each of so many of ann's connections, if they are taken."""
        for _ in range(connections):
            with contextlib.suppress(ConnectionError):
                made = self.hold(socket.socket())
                made.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
                made.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1400)
                made.connect(self.ann.proxy)
                if self.ann.knock(Client(made), f"{PLAIN}:80").status == 200:
                    made.sendall(data)

    def flood_http2(self, connections, data, window=0):
        for _ in range(connections):
            made = self.hold(self.ann.dial())
            with contextlib.suppress(OSError):
                if self.ann.knock(Client(made)).status == 200:
                    self.held[-1] = self.ann.secure(made, protocols=["h2"])
                    frames.send_and_settle(self.held[-1], frames.opening(window) + data)

    def assert_served(self, agent, body=b""):
        client = plain(agent)
        assert client.request("POST", "/", body=body).status == 200
        client.close()

    def await_refusals(self, reason="memory_limit"):
        wait_until(lambda: self.served.total("denials_total", "ann", reason), "ann is refused")

    def assert_no_harm(self):
        self.assert_served(self.bob, bytes(MIB))

        growth = self.served.peak_memory() - self.at_rest
        print(f"the peak grew by {growth / MIB:.0f} MiB")
        assert is_sanitized() or growth < 4 * BUDGET
        self.assert_ann_recovers()

    def assert_ann_recovers(self):
        for connection in self.held:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)  # A reader may still refer to it.
            connection.close()

        def is_free():
            self.origin.drop_connections()
            self.plain_origin.drop_connections()
            metrics = self.served.metrics()
            return (
                metrics["egret_connections"]
                == 0
                == metrics['egret_agent_memory_bytes{agent="ann"}']
            )

        wait_until(is_free, "ann holds nothing")
        self.assert_served(self.ann)


@pytest.fixture
def start(egret, origin, serve):
    with Origin() as plain_origin:
        plain_origin.routes, plain_origin.requests = origin.routes, origin.requests
        origin.route("/silent")(lambda exchange: exchange.await_cancel())
        folder = egret.root / "agents"
        folder.mkdir()
        egret.env["REAL_KEY"] = KEY
        rules = f"""
            version: 1
            allow: [{HOST}, "http://{PLAIN}"]
            deny: [{HOST}/forbidden/**, "http://{PLAIN}/forbidden/**"]
            upstream:
              hosts: {{{HOST}: "{origin.address}", {PLAIN}: "{plain_origin.address}"}}
              ca_file: {origin.authority.certificate}
            credentials: {{API_KEY: {{hosts: [{HOST}], source: "env:REAL_KEY"}}}}
            """
        for name in "ann", "bob":
            (folder / f"{name}.yaml").write_text(f"name: {name}" + textwrap.dedent(rules))

        def start(memory=BUDGET, threads=2, descriptors=None):
            def limit():
                if descriptors:
                    resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))

            flags = ["--admin", "127.0.0.1:0", "--agent-memory", memory, "--threads", threads]
            served = serve("-c", folder, "--drain", 0, *flags, preexec_fn=limit)
            return Neighbours(served, origin, plain_origin)

        yield start


def many(count):
    """Enough to pass the bound on memory, where that can be measured, and else to be refused."""
    return count // 4 if is_sanitized() else count


def test_http2_responses_that_are_never_read(start):
    both = start()
    both.origin.route("/large")(lambda exchange: exchange.reply(body=b"some text " * 20_000))
    both.flood_http2(many(12), b"".join(frames.head(n, "GET", "/large") for n in frames.STREAMS))
    wait_until(
        lambda: both.served.total("agent_memory_bytes", "ann") > BUDGET / 2, "ann holds much"
    )
    both.assert_no_harm()


def test_http1_responses_that_are_never_read(start):
    both = start()
    both.origin.route("/large")(lambda exchange: exchange.reply(body=b"some text " * 100_000))
    both.flood(
        400 if not is_sanitized() else 200, f"GET /large HTTP/1.1\r\nHost: {PLAIN}\r\n\r\n".encode()
    )
    both.await_refusals()
    both.assert_no_harm()


def test_uploads_that_never_end(start, egret):
    both = start()
    body = b"some text " * 20_000
    both.flood_http2(many(8), b"".join(frames.upload(n, "/", MIB, body) for n in frames.STREAMS))
    both.await_refusals()
    both.assert_no_harm()
    assert "must read its responses" in egret("why").stdout


def test_heads_that_never_end(start):
    both = start()
    both.flood(many(800), b"GET / HTTP/1.1\r\nX-Long: " + b"a" * 120_000)
    wait_until(lambda: any(map(has_closed, both.held)), "some are given up")
    both.assert_no_harm()


def test_heads_that_never_end_from_clients_with_no_login(start):
    both = start()
    for _ in range(many(800)):
        with contextlib.suppress(ConnectionError):
            both.hold(both.ann.dial()).sendall(b"GET / HTTP/1.1\r\nX-Long: " + b"a" * 120_000)
    both.assert_served(both.ann)
    both.assert_no_harm()


def test_tls_hellos_that_never_end(start):
    both = start()
    declares_128_kib = b"\x16\x03\x01\x00\x08" + b"\x01\x02\x00\x00" + b"\x03\x03\x00\x00"
    both.flood(many(480), declares_128_kib)
    both.assert_no_harm()


def test_heads_that_hpack_blows_up(start):
    both = start()
    first = frames.head(1, "GET", "/", frames.field("x-long", "a" * 4000, indexed=True))
    rest = [frames.head(n, "GET", "/forbidden/a", frames.LAST_INDEXED * 30) for n in frames.STREAMS]
    both.flood_http2(many(12), first + b"".join(rest[1:]))
    both.await_refusals()
    both.assert_no_harm()


@pytest.mark.parametrize(
    "flood",
    [
        b"".join(frames.head(n, "GET", "/silent") + frames.cancel(n) for n in range(1, 40_000, 2)),
        frames.head(1, "GET", "/", flags=0) + frames.frame(frames.CONTINUATION, 0, 1) * 1000,
    ],
    ids=["resets", "continuations"],
)
def test_a_flood_of_frames_ends_its_connection(start, flood):
    both = start()
    both.flood_http2(1 if is_sanitized() else 4, flood)
    wait_until(lambda: all(map(has_closed, both.held)), "they are closed")
    both.assert_no_harm()


def test_compressed_responses_with_large_windows(start, egret):
    both = start()
    compressor = brotli.Compressor(quality=1, lgwin=22)
    start_of_body = compressor.process(bytes(4 * MIB)) + compressor.flush()

    @both.origin.route("/bomb")
    def bomb(exchange):
        exchange.begin(headers={"Content-Encoding": "br", "Content-Type": "text/event-stream"})
        exchange.write(start_of_body)
        exchange.await_cancel()

    streams = frames.STREAMS[: many(32)]
    both.flood_http2(1, b"".join(frames.head(n, "GET", "/bomb") for n in streams), 65535)

    def ended():
        return [r for r in egret.audit() if r.get("reason") == "memory_limit"]

    wait_until(lambda: len(ended()) >= len(streams) - 4, "most are stopped")
    both.assert_no_harm()


def test_compressed_uploads_take_turns_with_other_agents(start, egret):
    both = start(threads=1)
    bomb = brotli.compress(bytes(9 * MIB), quality=1)
    coded = frames.field("content-encoding", "br")
    both.flood_http2(1, b"")
    bob = plain(both.bob)

    both.served.process.send_signal(signal.SIGSTOP)
    wait_until(both.served.is_stopped, "it has stopped")
    both.held[0].sendall(b"".join(frames.upload(n, "/", len(bomb), bomb, coded) for n in (1, 3, 5)))
    bob.send(f"GET /forbidden/a HTTP/1.1\r\nHost: {PLAIN}\r\n\r\n" * 3)
    both.served.process.send_signal(signal.SIGCONT)

    wait_until(lambda: len(egret.audit()) == 7, "all are recorded")
    assert [record["agent"] for record in egret.audit()][-2:] == ["ann", "ann"]


@pytest.mark.skipif(is_sanitized(), reason="it decodes and searches 64 MiB")
def test_grpc_messages_share_one_limit_on_what_they_expand_to(start):
    bomb = brotli.compress(bytes(40 * MIB), quality=5, lgwin=20)
    message = b"\1" + len(bomb).to_bytes(4, "big") + bomb
    headers = {"Content-Type": "application/connect+proto", "Connect-Content-Encoding": "br"}
    client = plain(start().ann)
    assert client.request("POST", "/", headers, message).status == 200
    assert b"expands past the limit" in client.request("POST", "/", headers, message * 2).body


def test_connections_are_shared(start):
    both = start(
        memory="1GiB", threads=1, descriptors=128
    )  # That leaves 48, of which 12 are bob's.
    wait_until(lambda: both.served.total("connections") == 0, "none is open")
    for _ in range(36):
        both.hold(both.ann.tunnel(PLAIN, 80))
    refusal = both.ann.knock(Client(both.hold(both.ann.dial())))
    assert (refusal.status, refusal.headers["Egret-Denied"]) == (503, "too_many_connections")

    for _ in range(200):
        both.hold(both.ann.dial())  # These do not say whose they are.
    bobs = [both.hold(plain(both.bob)) for _ in range(12)]
    assert [client.request("GET", "/").status for client in bobs] == [200] * 12
    for client in bobs:
        client.close()
    both.assert_ann_recovers()


def test_descriptors_for_origins_are_shared(start):
    both = start(memory="1GiB", threads=1, descriptors=128)
    both.plain_origin.drop_connections()
    both.flood_http2(1, b"".join(frames.head(n, "GET", "/silent") for n in frames.STREAMS), 4096)
    wait_until(
        lambda: both.served.total("outcomes_total", "ann", "failed") == 128 - 36, "the rest fail"
    )
    bobs = [plain(both.bob).begin("GET", "/silent") for _ in range(12)]
    wait_until(lambda: len(both.origin.requests) == 1 + 36 + 12, "all of bob's have arrived")
    refusal = both.hold(plain(both.ann)).request("GET", "/")
    assert (refusal.status, refusal.headers["Egret-Denied"]) == (503, "too_many_connections")
    for client in bobs:
        client.close()
    both.assert_ann_recovers()


def test_an_agent_has_at_most_8192_requests(start):
    both = start(memory="512MiB", threads=1)
    waiting = b"".join(frames.upload(n, "/", 10) for n in frames.STREAMS[:-1])
    both.flood_http2(63, waiting + frames.upload(255, "/", 10))
    both.flood_http2(1, waiting)
    both.assert_served(both.ann)
    frames.send_and_settle(both.held[-1], frames.upload(255, "/", 10))

    client = plain(both.ann)
    refusal = client.request("GET", "/")
    assert (refusal.status, b"8192 requests in progress" in refusal.body) == (503, True)
    client.close()
    both.assert_served(both.bob)
    both.assert_ann_recovers()


def test_the_flag_is_checked(keyed):
    assert "at least 16MiB" in keyed("serve", "--agent-memory", "1MiB", status=2).stderr
    assert "is not a size" in keyed("serve", "--agent-memory", "much", status=2).stderr
