"""An origin that echoes a real value gives the agent only its phantom."""

import base64
import contextlib
import gzip
import json
import random
import threading
import zlib

import brotli
import pytest
import zstandard
from harness.egret import KEY, PATIENCE
from harness.inside import HOST, Inside

FINDING = ["credential_in_response"]
CODINGS = {
    "gzip": gzip.compress,
    "x-gzip": lambda body: gzip.compress(body[:20]) + gzip.compress(body[20:]),
    "deflate": zlib.compress,
    "Deflate": lambda body: zlib.compress(body, wbits=-15),
    "br": lambda body: brotli.compress(body, quality=1),
    "zstd": zstandard.compress,
}


def answer_with(origin, body, headers=()):
    origin.routes["/"] = lambda exchange: exchange.reply(200, body, headers)


def test_every_part_of_a_response_is_scrubbed_and_the_finding_is_logged(inside, keyed, origin):
    @origin.route("/")
    def echo(exchange):
        key = exchange.headers["X-Api-Key"]
        exchange.send(f"HTTP/1.1 103 Hints\r\nLink: <{key}>\r\n\r\n".encode())
        exchange.send(f"HTTP/1.1 200 Hello {key}\r\nX-{key}: was {key}\r\n".encode())
        exchange.send(b"Transfer-Encoding: chunked\r\n\r\n")
        for letter in key:
            exchange.write(letter.encode())
        exchange.end({"X-Last": key})

    phantom = inside.env["API_KEY"]
    client = inside.connect().begin("GET", "/", {"X-Api-Key": phantom})
    raw = client.read_until(b"X-Last").decode() + client.read_until().decode()
    assert raw.count(phantom) == 6 and KEY[-20:] not in raw
    assert keyed.outcome()["findings"] == FINDING
    inside.get("/clean")
    assert [r["path"] for r in keyed.audit("--finding", FINDING[0])] == ["/"]


@pytest.mark.parametrize("protocol", ["connect", "connect_http2"])
def test_an_echoed_login_from_another_host_decodes_to_the_phantom(inside, origin, protocol):
    answer_with(origin, base64.b64encode(f"user:{KEY}".encode()))
    response = getattr(inside, protocol)("other.example.test").request("GET", "/")
    assert base64.b64decode(response.body).decode() == "user:" + inside.env["API_KEY"]


def test_a_value_with_slashes_in_escaped_json_becomes_its_phantom(keyed, origin):
    value = keyed.env["REAL_KEY"] = "madeUp/secret+with/slashes0123456789"
    run = Inside(keyed)
    answer_with(origin, json.dumps({"key": value}).replace("/", "\\/").encode())
    assert json.loads(run.get().body) == {"key": run.env["API_KEY"]}


@pytest.mark.parametrize("coding", CODINGS)
def test_a_small_compressed_body_is_rewritten_only_if_it_must_be(inside, keyed, origin, coding):
    clean = CODINGS[coding](b"nothing to see here, " * 9)
    answer_with(origin, clean, {"Content-Encoding": coding})
    response = inside.get()
    assert (response.body, response.headers["Content-Encoding"]) == (clean, coding)

    answer_with(origin, CODINGS[coding](f"key={KEY};".encode()), {"Content-Encoding": coding})
    response = inside.get()
    assert response.body.decode() == f"key={inside.env['API_KEY']};"
    assert response.headers["Content-Encoding"] is None


@pytest.mark.parametrize("coding", ["gzip", "br", "zstd"])
def test_a_large_compressed_body_passes_whole_or_is_cut_before_the_value(
    inside, keyed, origin, coding
):
    noise = random.Random(1).randbytes(2 << 20)
    clean, dirty = (CODINGS[coding](noise + end + noise[:999]) for end in [b"", KEY.encode()])
    answer_with(origin, clean, {"Content-Encoding": coding})
    assert inside.get().body == clean

    answer_with(origin, dirty, {"Content-Encoding": coding})
    client = inside.connect().begin("GET", "/")
    client.read_until()
    arrived = b""
    with contextlib.suppress(OSError):
        while piece := client.reader.read1():
            arrived += piece
    assert dirty.startswith(arrived) and 1 << 20 < len(arrived) <= dirty.index(KEY[:8].encode())
    inside.finish()
    record = keyed.audit()[-1]
    assert (record["outcome"], record["findings"]) == ("cut_off", FINDING)


def test_compressed_events_arrive_at_once(inside, origin):
    heard = threading.Event()

    @origin.route("/")
    def events(exchange):
        packer = zlib.compressobj(wbits=31)
        exchange.begin(200, {"Content-Type": "text/event-stream", "Content-Encoding": "gzip"})
        exchange.write(packer.compress(b"data: first\n\n") + packer.flush(zlib.Z_SYNC_FLUSH))
        heard.wait(PATIENCE * 2)

    chunks = inside.connect().open("GET", "/", end=True).head().chunks()
    assert zlib.decompressobj(31).decompress(next(chunks)) == b"data: first\n\n"
    heard.set()


def test_a_body_that_expands_without_bound_is_stopped(inside, keyed, origin):
    packer = zstandard.ZstdCompressor(level=1).compressobj()
    bomb = b"".join(packer.compress(bytes(1 << 20)) for _ in range(80)) + packer.flush()
    answer_with(origin, bomb, {"Content-Encoding": "zstd"})
    assert inside.get().status == 502
    assert "expands past the limit of 64 MiB and 200 times its size" in keyed.outcome()["error"]


def test_a_body_that_cannot_be_searched_is_refused(inside, origin):
    for body, coding in [
        (gzip.compress(gzip.compress(KEY.encode())), "gzip, gzip"),
        (b"\x1fno", "gzip"),
    ]:
        answer_with(origin, body, {"Content-Encoding": coding})
        assert inside.get().status == 502


def test_the_origin_is_offered_only_codings_that_can_be_searched(inside, origin):
    for offer in ["gzip;q=0.5,BR", "compress, dcz;q=1, zstd;q=0.1", "*"]:
        inside.get(headers={"Accept-Encoding": offer})
    offers = [request.headers["Accept-Encoding"] for request in origin.requests]
    assert offers == ["gzip;q=0.5,BR", "zstd;q=0.1", "identity"]


def test_a_websocket_message_is_scrubbed_across_its_frames(inside, origin):
    def frames(key):
        return b"\x01\x14" + key[:20].encode() + bytes([0x80, len(key) - 20]) + key[20:].encode()

    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"}

    @origin.route("/")
    def talk(exchange):
        exchange.send(b"HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
        exchange.send(frames(KEY))
        exchange.await_cancel()

    client = inside.connect(HOST).begin("GET", "/", upgrade)
    client.read_until()
    assert client.reader.read(len(frames(KEY))) == frames(inside.env["API_KEY"])
