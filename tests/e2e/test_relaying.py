"""An honest client and origin should not be able to tell that the gateway is there."""

import http.client
import socket
import threading

import pytest
from harness.egret import PATIENCE, wait_until
from harness.inside import Client

CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


@pytest.mark.parametrize("door", ["connect", "captured"])
def test_target_and_headers_arrive_as_sent(inside, origin, door):
    target = "/@scope%2fname/a%20b;c//d?x=%2F&y=a+b&z"
    headers = {"x-LOWER-Upper": "a  b", "X-Empty": "", "Accept-Encoding": "identity"}
    assert inside.connect(door=door).request("POST", target, headers, b"").status == 200
    (seen,) = origin.requests
    assert seen.target == target
    assert seen.headers.items() == [
        ("Host", "api.example.test"),
        *headers.items(),
        ("Content-Length", "0"),
    ]


def test_response_arrives_as_sent(inside, origin):
    raw = b"HTTP/1.1 299 Odd \xe9\r\nset-COOKIE: a\r\ncontent-length: 2\r\nSet-Cookie: b\r\n\r\nhi"
    origin.route("/")(lambda exchange: exchange.send(raw))
    assert inside.connect().begin("GET", "/").reader.read(len(raw)) == raw


def test_headers_of_one_hop_stay_behind(inside, origin):
    inside.get(headers={"Connection": "X-Hop, Host", "X-Hop": "1", "Proxy-Authorization": "a"})
    assert origin.requests[0].headers.keys() == ["Host"]


def test_connections_are_kept_and_pooled(inside, origin):
    for _ in range(3):
        client = inside.connect()
        assert [client.request("GET", "/").status for _ in range(3)] == [200] * 3
    assert origin.connections == 1


def test_a_pooled_connection_serves_only_its_own_host(inside, origin):
    inside.get()
    inside.get(host="other.example.test")
    assert origin.connections == 2


def test_pipelined_requests_are_answered_in_order(inside, origin):
    origin.default_route = lambda exchange: exchange.reply(body=exchange.seen.target.encode())
    paths = ["/1", "/forbidden/2", "/3"]
    client = inside.connect()
    client.send("".join(f"GET {path} HTTP/1.1\r\nHost: {client.host}\r\n\r\n" for path in paths))
    first, second, third = (client.response() for _ in paths)
    assert (first.body, second.status, third.body) == (b"/1", 403, b"/3")


def test_an_absolute_https_url_works_at_the_proxy_and_in_a_tunnel(inside, origin):
    for client in Client(inside.dial()), inside.connect():
        assert client.request("GET", "https://api.example.test?q").status == 200
    assert [seen.target for seen in origin.requests] == ["/?q", "/?q"]


def test_a_handshake_may_follow_connect_without_waiting(inside):
    connection = inside.dial()
    connection.sendall(b"CONNECT api.example.test:443 HTTP/1.1\r\n\r\n\x16\x03\x01\x00\x01x")
    connection.shutdown(socket.SHUT_WR)
    connection.makefile("rb").read()
    assert "tls_handshake" in inside.finish()


@pytest.mark.parametrize(("method", "status"), [("HEAD", 200), ("GET", 204), ("GET", 304)])
def test_bodiless_responses_keep_their_length_and_the_connection(inside, origin, method, status):
    raw = f"HTTP/1.1 {status} X\r\nContent-Length: 12345\r\n\r\n".encode()
    origin.route("/empty")(lambda exchange: exchange.send(raw))
    client = inside.connect()
    assert client.begin(method, "/empty").read_until() == raw
    assert client.request("GET", "/").body == b"ok\n"
    assert origin.connections == 1


def test_interim_responses_are_relayed(inside, origin):
    hints = b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
    origin.route("/")(lambda exchange: (exchange.send(hints), exchange.reply()))
    client = inside.connect().begin("GET", "/")
    assert client.read_until() == hints
    assert client.response().status == 200


def test_expect_continue_is_answered_only_if_the_request_is_allowed(inside, origin):
    headers = {"Expect": "100-continue", "Content-Length": 4}
    client = inside.connect().begin("PUT", "/", headers)
    assert client.read_until() == b"HTTP/1.1 100 Continue\r\n\r\n"
    assert client.send("body").response().status == 200
    assert origin.requests[0].body == b"body"
    assert inside.connect().begin("PUT", "/forbidden/", headers).read_until()[9:12] == b"403"


@pytest.mark.parametrize(("path", "status"), [("/early", 413), ("/forbidden/", 403)])
def test_an_early_response_reaches_a_client_that_is_still_sending(inside, origin, path, status):
    origin.route("/early")(lambda exchange: (exchange.reply(413), exchange.hang_up()))
    response = inside.connect().request("POST", path, body=bytes(30_000_000))
    assert response.status == status


def test_an_upload_goes_on_after_an_early_yes(inside, origin):
    origin.route("/")(lambda exchange: (exchange.reply(202), exchange.read_body()))
    call = inside.connect().open("POST", "/")
    assert call.client.response().status == 202
    call.write(b"late")
    call.end()
    wait_until(lambda: origin.requests[0].body == b"late", "the origin has the body")


def test_a_reader_that_stops_stops_the_origin(inside, origin):
    stalled = threading.Event()

    @origin.route("/")
    def flood(exchange):
        exchange.send(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % 2**40)
        exchange.connection.settimeout(0.5)
        with pytest.raises(TimeoutError):
            for _ in range(200):
                exchange.send(bytes(1 << 20))
        stalled.set()

    client = inside.connect().begin("GET", "/")
    assert stalled.wait(PATIENCE)
    client.close()


@pytest.mark.parametrize(
    "raw", [b"HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nhalf", CHUNKED + b"4\r\nhalf\r\n"]
)
def test_a_response_that_breaks_off_is_not_a_clean_end(inside, keyed, origin, raw):
    origin.route("/")(lambda exchange: (exchange.send(raw), exchange.hang_up()))
    with pytest.raises(http.client.IncompleteRead):
        inside.get()
    assert keyed.outcome()["outcome"] == "cut_off"


def test_a_body_that_ends_with_the_connection_is_relayed(inside, origin):
    origin.route("/")(lambda e: (e.send(b"HTTP/1.0 200\r\n\r\nall of it"), e.hang_up()))
    client = inside.connect()
    assert [client.request("GET", "/").body for _ in range(2)] == [b"all of it"] * 2


def test_an_http_1_0_client_gets_no_chunks(inside, origin):
    origin.route("/")(lambda exchange: exchange.send(CHUNKED + b"2\r\nhi\r\n0\r\n\r\n"))
    client = inside.connect().send("GET / HTTP/1.0\r\n\r\n")
    assert client.reader.read() == b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nhi"
    assert origin.requests[0].headers["Host"] == "api.example.test"


def test_a_pooled_connection_that_has_closed_is_not_used(inside, origin):
    client = inside.connect()
    client.request("GET", "/")
    origin.drop_connections()
    assert client.request("POST", "/", body=b"billed").status == 200


@pytest.mark.parametrize(("method", "status", "tries"), [("PUT", 200, 2), ("POST", 502, 1)])
def test_only_an_idempotent_request_is_sent_again(inside, origin, method, status, tries):
    @origin.route("/race")
    def close_once(exchange):
        exchange.read_body()
        exchange.hang_up() if len(origin.requests) == 2 else exchange.reply()

    client = inside.connect()
    client.request("GET", "/")
    assert client.request(method, "/race", body=bytes(40_000)).status == status
    assert [len(seen.body) for seen in origin.requests[1:]] == [40_000] * tries


@pytest.mark.parametrize(
    "raw",
    [
        b"garbage\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        b"HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n",
        b"HTTP/1.1 103 Again\r\n\r\n" * 200,
    ],
    ids=["garbage", "two lengths", "length and chunks", "unasked upgrade", "endless hints"],
)
def test_a_malformed_response_gives_502_with_the_cause(inside, keyed, origin, raw):
    origin.route("/")(lambda exchange: exchange.send(raw))
    client = inside.connect().begin("GET", "/")
    while (response := client.response()).status == 103:
        pass
    assert response.status == 502
    assert b"the origin failed: it" in response.body
    assert keyed.outcome()["outcome"] == "failed"


def test_bytes_after_a_response_never_answer_the_next_request(inside, origin):
    two = b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\na" * 2
    origin.route("/two")(lambda exchange: exchange.send(two))
    client = inside.connect()
    assert [client.request("GET", path).body for path in ("/two", "/")] == [b"a", b"ok\n"]
