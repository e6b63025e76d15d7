"""The gateway's surroundings fail: requests are refused with a cause, and service resumes."""

import contextlib
import random
import resource
import socket
import subprocess
import time

import pytest
from harness import frames
from harness.dns import SILENT
from harness.egret import is_sanitized, wait_until
from harness.faults import has_closed, reset
from harness.http2 import Http2Origin
from harness.inside import HOST, Client
from harness.origin import Origin
from harness.served import policy_text

FLAGS = ["--admin", "127.0.0.1:0", "--threads", 1]
OUTSIDE = "203.0.113.1"


def await_service(connection):
    wait_until(lambda: connection.request("GET", "/again").status == 200, "service resumes")


def assert_log_is_whole(egret, served, origin):
    served.stop()
    assert {seen.target for seen in origin.requests} <= {r["path"] for r in egret.audit()}
    assert "1 sealed" in egret("audit", "verify").stdout


def assert_refuses_for_the_log(served, connection, origin):
    def refusal():
        response = connection.request("GET", "/" + "long/" * 600)
        return response if response.status != 200 else None

    assert wait_until(refusal, "it refuses").headers["Egret-Denied"] == "audit_unavailable"
    assert [connection.request("GET", "/refused").status for _ in range(3)] == [503] * 3
    assert "/refused" not in [seen.target for seen in origin.requests]
    assert served.ask_admin("/readyz") == (503, "the audit log cannot be written\n")


@pytest.mark.as_root
def test_a_full_disk(keyed, origin, serve, request):
    disk = keyed.state / "audit"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m,mode=700", "tmpfs", disk], check=True)
    request.addfinalizer(lambda: subprocess.run(["umount", "-l", disk], check=True))
    served = serve(*FLAGS)
    connection = served.client().connect()
    with pytest.raises(OSError, match="No space"):
        (disk / "ballast").write_bytes(bytes(1 << 20))
    assert_refuses_for_the_log(served, connection, origin)

    (disk / "ballast").unlink()
    await_service(connection)
    assert_log_is_whole(keyed, served, origin)
    assert "No space left" in keyed.audit(event="log_fault")[0]["error"]


@pytest.mark.parametrize("sync", ["batch", "always"])
def test_a_failing_sync(egret, origin, serve, faults, sync):
    egret.write_policy(f"allow: [{HOST}]", f"audit: {{sync: {sync}}}", origin.upstream())
    served = serve(*FLAGS, env=faults.env)
    connection = served.client().connect()
    faults.fail_syncs()
    assert_refuses_for_the_log(served, connection, origin)
    assert sync == "batch" or origin.requests == []

    faults.fail_syncs(False)
    await_service(connection)
    assert_log_is_whole(egret, served, origin)
    assert "Input/output error" in egret.audit(event="log_fault")[0]["error"]


@contextlib.contextmanager
def descriptor_limit(served, count):
    pid = served.process.pid
    before = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (count, before[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_NOFILE, before)


@pytest.mark.skipif(is_sanitized(), reason="UBSan opens a pipe to check a pointer")
def test_no_descriptor_is_left(egret, origin, serve):
    folder = egret.root / "agents"
    folder.mkdir()
    (folder / "ann.yaml").write_text(policy_text(origin, "ann", f"allow: [{HOST}]"))
    served = serve("-c", folder, *FLAGS)
    client = served.client()
    connection = client.connect()
    with descriptor_limit(served, 3):
        response = connection.request("GET", "/")
        assert (response.status, b"Too many open files" in response.body) == (502, True)
        waiting = Client(client.dial()).begin("CONNECT", f"{HOST}:443")
        served.await_saying("Too many open files")  # It cannot look at its policies.
        assert b"Too many open files" in connection.request("GET", "/").body

    assert waiting.head().status == 200
    await_service(connection)
    assert "Too many open files" in egret.audit()[0]["error"]
    assert_log_is_whole(egret, served, origin)


def test_a_dead_name_server(egret, authority, name_server, serve):
    with Origin(authority, (SILENT,), address=(OUTSIDE, 0)) as origin:
        port = origin.server_address[1]
        egret.write_policy(
            f"allow: ['{SILENT}:{port}']",
            f"upstream: {{ca_file: {authority.certificate}, allow_cidrs: [{OUTSIDE}/32]}}",
        )
        served = serve(*FLAGS)
        connection = served.client().connect(SILENT, port)
        name_server.records[SILENT] = [OUTSIDE]
        name_server.is_silent = True
        response = connection.request("GET", "/")
        assert (response.status, f"cannot resolve {SILENT}" in response.reason) == (504, True)
        assert "Timeout" in egret.outcome()["error"] and origin.connections == 0

        name_server.is_silent = False
        assert connection.request("GET", "/").status == 200


def test_names_that_never_resolve_do_not_pile_up(egret, name_server, serve, faults):
    folder = egret.root / "agents"
    folder.mkdir()
    for name in "ann", "bob":
        rules = f"version: 1\nname: {name}\nallow: ['http://*.{SILENT}']\n"
        (folder / f"{name}.yaml").write_text(rules)
    served = serve("-c", folder, *FLAGS, env=faults.env)
    ann, bob = served.client("ann"), served.client("bob")
    name_server.is_silent = True
    faults.stop_clock()

    def ask(agent, name):
        host = f"{name}.{SILENT}"
        return Client(agent.dial(), host).begin("GET", f"http://{host}/", agent.proxy_headers())

    for number in range(1024):
        ask(ann, f"n{number}").close()
    wait_until(lambda: served.total("outcomes_total", "cancelled") == 1024, "they are given up")
    assert b"too many other names" in ask(ann, "more").response().body

    def is_bob_heard():
        ask(bob, f"bobs{time.monotonic_ns()}").close()  # A busy name server may lose one.
        return any(name.startswith("bobs") for name in name_server.questions)

    wait_until(is_bob_heard, "bob's name is asked about")
    faults.stop_clock(False)


GARBAGE = {
    "nothing": b"",
    "noise": random.Random(1).randbytes(4000),
    "another protocol": b"SSH-2.0-OpenSSH_9.2\r\n",
    "half a head": b"HTTP/1.1 200 OK\r\nContent-Le",
    "no status": b"HTTP/1.1 OK\r\n\r\n",
    "two lengths": b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
    "an endless head": b"HTTP/1.1 200 OK\r\n" + b"X-Pad: a\r\n" * 20_000,
    "endless interim responses": b"HTTP/1.1 102 Processing\r\n\r\n" * 200,
}


def test_an_origin_that_sends_garbage_or_resets(keyed, origin, serve):
    @origin.route("/bad")
    def bad(exchange):
        exchange.send(GARBAGE[exchange.headers["X-Kind"]])
        if exchange.headers["X-Reset"] == "True":
            reset(exchange.connection)
        exchange.hang_up()

    served = serve(*FLAGS)
    client = served.client()
    for kind in GARBAGE:
        for resets in False, True:
            connection = client.connect_http2()
            response = connection.request("GET", "/bad", {"X-Kind": kind, "X-Reset": resets})
            assert (response.status, b"the origin failed: it" in response.body) == (502, True), kind
            assert connection.request("GET", "/").status == 200
    served.stop()
    failures = [record for record in keyed.audit() if record["path"] == "/bad"]
    assert [(r["outcome"], bool(r["error"])) for r in failures] == [("failed", True)] * 16


@pytest.mark.parametrize("ending", ["reset", "garbage", "noise under tls"])
def test_a_body_that_goes_wrong_is_cut_off(keyed, origin, serve, ending):
    @origin.route("/bad")
    def bad(exchange):
        exchange.begin()
        exchange.write(b"first\n")
        wait_until(lambda: first, "the client has the first piece")
        if ending == "reset":
            reset(exchange.connection)
        elif ending == "garbage":
            exchange.send(b"this is no chunk\r\n")
        else:
            socket.socket.sendall(exchange.connection, GARBAGE["noise"])
        exchange.hang_up()

    first = []
    client = serve(*FLAGS).client()
    chunks = client.connect().open("GET", "/bad", end=True).head().chunks()
    first.append(next(chunks))
    with pytest.raises(OSError):
        list(chunks)
    record = keyed.outcome()
    assert record["outcome"] == "cut_off" and record["error"]
    assert client.get().status == 200


@pytest.mark.parametrize("fault", ["noise for tls", "noise for http2", "a frame out of place"])
def test_an_origin_that_does_not_speak_what_it_should(egret, authority, serve, fault):
    def babble(connection, _address):
        misplaced = frames.frame(frames.SETTINGS, 0, 0) + frames.frame(frames.DATA, 0, 0, b"a")
        connection.sendall(GARBAGE["noise"] if "noise" in fault else misplaced)
        while connection.recv(4096):
            pass

    with Http2Origin(authority) as origin:
        egret.write_policy(f"allow: [{HOST}]", origin.upstream())
        connection = serve(*FLAGS).client().connect()
        tls, origin.serve_connection = origin.tls, babble
        if fault == "noise for tls":
            origin.tls = None
        assert connection.request("POST", "/", body=b"a").status == 502
        assert ("TLS" if fault == "noise for tls" else "HTTP/2") in egret.outcome()["error"]

        origin.tls = tls
        del origin.serve_connection
        assert connection.request("GET", "/").status == 200


def test_an_origin_that_never_answers_a_hello(keyed, origin, serve, faults):
    origin.tls, tls = None, origin.tls
    origin.serve_connection = lambda connection, _: connection.makefile("rb").read()
    served = serve(*FLAGS, env=faults.env)
    connection = served.client().connect().begin("GET", "/")
    wait_until(lambda: origin.connections, "it is dialled")
    faults.skip(31)
    served.wake()
    response = connection.response()
    assert (response.status, "did not answer within 30 seconds" in response.reason) == (504, True)
    assert keyed.outcome()["outcome"] == "failed"

    origin.tls = tls
    del origin.serve_connection
    assert connection.request("GET", "/").status == 200


def test_an_origin_may_think_for_hours(keyed, origin, serve, faults):
    @origin.route("/think")
    def think(exchange):
        faults.skip(4 * 3600)
        served.wake()
        exchange.reply()

    served = serve(*FLAGS, env=faults.env)
    assert served.client().get("/think").status == 200


def test_slow_clients_are_given_up(keyed, origin, serve, faults):
    served = serve(*FLAGS, env=faults.env)
    client = served.client()
    idle, half_head, half_body = client.connect(), client.connect(), client.connect()
    assert [c.request("GET", "/").status for c in (idle, half_head)] == [200, 200]
    half_head.send("GET / HTTP/1.1\r\nHo")
    half_body.send(f"POST /half HTTP/1.1\r\nHost: {HOST}\r\nContent-Length: 9\r\n\r\nhalf")
    silent, half_connect, half_socks = client.dial(), client.dial(), client.dial()
    half_connect.sendall(b"CONNECT api.exa")
    half_socks.sendall(b"\x05")
    silent_tunnel, half_hello, half_http2 = client.tunnel(), client.tunnel(), client.tunnel(port=80)
    half_hello.sendall(b"\x16\x03\x01")
    half_http2.sendall(frames.opening() + frames.head(1, "GET", "/half2", flags=0))

    def after(seconds):
        served.wake()
        faults.skip(seconds)
        served.wake()

    after(31)
    wait_until(lambda: has_closed(half_hello), "the handshake is given up")
    closed_at_60 = [silent, half_connect, half_socks, silent_tunnel]
    after(30)
    wait_until(lambda: all(map(has_closed, closed_at_60)), "they are closed")
    assert b"did not arrive in time" in half_head.response().body
    wait_until(
        lambda: "did not arrive" in str([r for r in keyed.audit() if r.get("path") == "/half2"]),
        "it is refused",
    )

    after(5 * 60)
    assert b"did not arrive in time" in half_body.response().body
    assert idle.request("GET", "/").status == 200
    after(31 * 60)
    wait_until(lambda: has_closed(idle.socket), "the idle one is closed")
    assert {seen.target for seen in origin.requests} == {"/"}
