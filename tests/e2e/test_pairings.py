"""One behaviour, whichever version of HTTP the client and the origin speak."""

import random
import threading

import pytest
from harness.egret import KEY, PATIENCE, wait_until
from harness.http2 import Http2Origin
from harness.origin import Origin


@pytest.fixture(params=[Origin, Http2Origin], ids=["to http1", "to http2"])
def origin(request, authority):
    with request.param(authority) as server:
        yield server


@pytest.fixture(params=["connect", "connect_http2"], ids=["from http1", "from http2"])
def client(request, inside):
    return getattr(inside, request.param)()


def test_allow_and_swap(client, inside, keyed, origin):
    origin.route("/a%2fb")(lambda exchange: exchange.reply(302, b"go", {"location": "/next"}))
    response = client.request(
        "GET", "/a%2fb?c", {"Authorization": "Bearer " + inside.env["API_KEY"]}
    )
    assert (response.status, response.headers["Location"], response.body) == (302, "/next", b"go")
    (seen,) = origin.requests
    assert (seen.target, seen.headers["Authorization"]) == ("/a%2fb?c", "Bearer " + KEY)
    assert (seen.headers["Host"] or seen.headers[":authority"]) == "api.example.test"
    assert not seen.headers["Content-Length"] and not seen.headers["Transfer-Encoding"]
    record = keyed.outcome()
    assert (record["status"], record["outcome"], record["credentials"]) == (
        302,
        "complete",
        ["API_KEY"],
    )


def test_deny(client, keyed, origin):
    response = client.request("POST", "/forbidden/a", body=bytes(1_000_000))
    assert (response.status, response.headers["Egret-Denied"]) == (403, "deny_rule")
    assert b"Retrying will not help" in response.body
    assert (origin.connections, keyed.outcome()["decision"]) == (0, "deny")


def test_head_keeps_its_length_and_connections_are_reused(client, origin):
    for _ in range(3):
        response = client.request("HEAD", "/")
        assert (response.headers["Content-Length"], response.body) == ("3", b"")
    assert client.request("POST", "/", body=b"").body == b"ok\n"
    assert origin.connections == 1


def test_both_bodies_stream_at_once_and_end_in_trailers(client, origin):
    @origin.route("/echo")
    def echo(exchange):
        exchange.begin()
        for chunk in exchange.chunks():
            exchange.write(chunk)
        exchange.end({"x-seen": ",".join(exchange.trailers)})

    call = client.open("POST", "/echo").head()
    chunks = call.chunks()
    for word in b"one ", b"two ", b"three ":
        call.write(word)
        assert next(chunks) == word
    call.end({"x-mine": "1", "authorization": "late"})
    assert (list(chunks), call.trailers) == ([], {"x-seen": "x-mine"})


def test_large_bodies_arrive_whole_and_are_counted(client, keyed, origin):
    data = random.Random(1).randbytes(6_000_000)
    origin.route("/")(lambda exchange: exchange.reply(body=exchange.read_body()[1:]))
    same = client.request("POST", "/", body=data).body == data[1:]
    record = keyed.outcome()
    assert (same, record["bytes_out"], record["bytes_in"]) == (True, len(data), len(data) - 1)


def test_an_early_response_reaches_a_client_that_is_still_sending(client, origin):
    origin.route("/")(lambda exchange: (exchange.reply(413), exchange.await_cancel()))
    assert client.request("POST", "/", body=bytes(20_000_000)).status == 413


@pytest.mark.parametrize("answering", [False, True], ids=["waiting", "reading"])
def test_cancel(client, keyed, origin, answering):
    freed = threading.Event()

    @origin.route("/")
    def think(exchange):
        if answering:
            exchange.begin()
        exchange.await_cancel()
        freed.set()

    call = client.open("GET", "/", end=True)
    call.head() if answering else wait_until(lambda: origin.requests, "the request has arrived")
    call.break_off()
    assert freed.wait(PATIENCE)
    record = keyed.outcome()
    assert (record["outcome"], record["status"]) == ("cancelled", 200 if answering else 0)


def test_a_cut_response_is_not_a_clean_end(client, keyed, origin):
    read = threading.Event()

    @origin.route("/")
    def cut(exchange):
        exchange.begin()
        exchange.write(b"half ")
        read.wait(PATIENCE)
        exchange.break_off()

    chunks = client.open("GET", "/", end=True).head().chunks()
    assert next(chunks) == b"half "
    read.set()
    with pytest.raises(ConnectionError):
        next(chunks)
    assert keyed.outcome()["outcome"] == "cut_off"


def test_a_cut_upload_is_not_a_clean_end(client, keyed, origin):
    broke = threading.Event()

    @origin.route("/")
    def read(exchange):
        with pytest.raises(OSError):
            exchange.read_body()
        broke.set()

    call = client.open("POST", "/")
    call.write(b"half ")
    wait_until(lambda: origin.requests, "the request has arrived")
    call.break_off()
    assert broke.wait(PATIENCE)
    assert keyed.outcome()["outcome"] == "cancelled"


def test_a_post_that_may_have_been_acted_on_is_never_sent_again(client, origin):
    origin.route("/drop")(lambda exchange: (exchange.read_body(), origin.drop_connections()))
    client.request("GET", "/")
    assert client.request("POST", "/drop", body=b"billed").status == 502
    assert len(origin.requests) == 2
