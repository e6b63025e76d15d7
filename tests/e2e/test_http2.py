"""What only HTTP/2 has: many streams, windows, GOAWAY and resets."""

import struct
import threading

import pytest
from harness.egret import KEY, PATIENCE, wait_until
from harness.http2 import Broken, Http2Client, Http2Origin
from harness.inside import Inside
from harness.origin import Origin
from hpack import NeverIndexedHeaderTuple

PROTOCOL_ERROR, REFUSED_STREAM, HTTP_1_1_REQUIRED = 1, 7, 13


@pytest.fixture
def origin(authority):
    with Http2Origin(authority, ["h2", "http/1.1"]) as server:
        yield server


def frame(kind, stream, payload, flags=0):
    return struct.pack("!I", len(payload))[1:] + struct.pack("!BBI", kind, flags, stream) + payload


def test_a_burst_of_streams_shares_one_connection_to_the_origin(inside, origin):
    everyone = threading.Barrier(50, timeout=PATIENCE)
    origin.default_route = lambda e: (everyone.wait(), e.reply(body=e.seen.target.encode()))
    client = inside.connect_http2()
    calls = [client.open("GET", f"/{n}", end=True) for n in range(50)]
    assert [call.response().body for call in calls] == [b"/%d" % n for n in range(50)]
    assert origin.connections == 1


def test_more_requests_than_the_origin_takes_get_more_connections(inside, origin):
    origin.max_streams = 8
    everyone = threading.Barrier(80, timeout=PATIENCE)
    origin.default_route = lambda exchange: (everyone.wait(), exchange.reply())
    client = inside.connect_http2()
    calls = [client.open("POST", "/", end=True) for _ in range(80)]
    assert {call.response().status for call in calls} == {200}
    assert origin.connections == 10


def test_a_request_that_is_cancelled_at_once_is_no_denial(inside, keyed):
    client = inside.connect_http2()
    post = b"\x83\x87\x84\x01\x10api.example.test"
    client.send_raw(frame(1, 1, post, 4) + frame(3, 1, struct.pack("!I", 8)))
    assert keyed.outcome()["outcome"] == "cancelled"


def test_each_streams_authority_and_scheme_are_checked(inside, origin):
    client = inside.connect_http2()
    for headers, reason in (
        ({":authority": "other.example.test"}, "host_mismatch"),
        ({"host": "other.example.test"}, "bad_request"),
        ({":scheme": "http"}, "bad_request"),
    ):
        assert client.request("GET", "/", headers).headers["Egret-Denied"] == reason
    assert origin.connections == 0
    assert client.request("GET", "/", {"host": "api.example.test"}).status == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"a": "b\r\nx-smuggled: 1"},
        {"a b": "c"},
        {"transfer-encoding": "chunked"},
        {":path": "/ HTTP/1.1\r\nx: y"},
        {":method": "GET /forbidden/"},
        {"content-length": "5"},
    ],
    ids=["line break", "blank in name", "hop header", "path", "method", "length with no body"],
)
def test_a_malformed_stream_is_reset_and_logged_and_no_other_is(inside, keyed, origin, headers):
    client = inside.connect_http2()
    bystander = client.open("POST", "/bystander")
    malformed = client.open("GET", "/", headers, end=True)
    with pytest.raises(Broken):
        malformed.head()
    assert malformed.reset_code == PROTOCOL_ERROR
    bystander.end()
    assert bystander.response().status == 200
    assert [seen.target for seen in origin.requests] == ["/bystander"]
    assert [record["reason"] for record in keyed.audit("--deny")] == ["bad_request"]


def test_a_body_longer_than_declared_cannot_become_a_second_request(egret, authority):
    with Origin(authority) as origin:
        # With nothing to search for, even a small body streams.
        egret.write_policy("allow: [api.example.test/ok]", "dlp: {secrets: off}", origin.upstream())
        call = Inside(egret).connect_http2().open("POST", "/ok", {"content-length": 1})
        wait_until(lambda: origin.requests, "the head has arrived")
        call.write(b"aGET /secret HTTP/1.1\r\nHost: a\r\n\r\n")
        with pytest.raises(Broken):
            call.head()
        assert egret.outcome()["outcome"] != "complete"
    assert [(seen.target, seen.body) for seen in origin.requests] == [("/ok", b"")]


def test_a_connection_error_ends_that_connection_alone(inside):
    good, bad = inside.connect_http2(), inside.connect_http2()
    bad.send_raw(frame(0, 0, b"data on stream zero"))
    bad.wait_for(lambda: bad.closed)
    assert bad.events[0].error_code == PROTOCOL_ERROR
    assert good.request("GET", "/").status == 200


def test_limits_on_streams_and_heads_are_told_and_kept(inside):
    client = inside.connect_http2()
    assert client.request("GET", "/", {"a": "a" * 60_000}).status == 200
    assert client.h2.remote_settings.max_concurrent_streams == 128
    large = client.request("GET", "/", {name: "a" * 50_000 for name in "abc"})
    assert (large.status, large.headers["Egret-Denied"]) == (431, "head_too_large")
    assert client.request("GET", "/").status == 200


def test_a_flood_of_resets_ends_the_connection(inside):
    client = inside.connect_http2()
    get = b"\x82\x87\x84\x01\x01x"
    client.send_raw(
        b"".join(frame(1, n, get, 5) + frame(3, n, struct.pack("!I", 8)) for n in range(1, 6000, 2))
    )
    client.wait_for(lambda: client.closed)
    assert inside.connect_http2().request("GET", "/").status == 200


def test_a_stream_that_nobody_reads_is_bounded_and_holds_up_no_other(inside, origin):
    floods = []

    @origin.route("/flood")
    def flood(exchange):
        exchange.sent = 0
        floods.append(exchange)
        exchange.begin()
        while True:
            exchange.write(bytes(16384))
            exchange.sent += 16384

    client = inside.connect_http2()
    client.open("GET", "/flood", end=True).head()
    wait_until(
        lambda: floods[0].sent >= 256 << 10 and not floods[0].room(), "its window is used up"
    )
    assert client.request("POST", "/", body=bytes(1_000_000)).status == 200
    assert (floods[0].sent < 1 << 20, origin.connections) == (True, 1)


def test_a_refused_stream_is_sent_again_even_if_it_is_a_post(inside, origin):
    @origin.route("/")
    def refuse_once(exchange):
        exchange.read_body()
        exchange.break_off(REFUSED_STREAM) if len(origin.requests) == 1 else exchange.reply()

    assert inside.connect().request("POST", "/", body=bytes(300_000)).status == 200
    assert [len(seen.body) for seen in origin.requests] == [300_000] * 2


def test_goaway_drains_what_was_accepted_and_retries_the_rest(inside, origin):
    held = []
    origin.route("/held")(held.append)

    @origin.route("/late")
    def go_away(exchange):
        exchange.read_body()
        if exchange.peer is not held[0].peer:
            return exchange.reply()
        exchange.peer.send_raw(frame(7, 0, struct.pack("!II", held[0].number, 0)))

    client = inside.connect_http2()
    first = client.open("GET", "/held", end=True)
    wait_until(lambda: held, "the first request has arrived")
    assert client.request("POST", "/late", body=b"once").status == 200
    held[0].reply(body=b"drained")
    assert (first.response().body, origin.connections) == (b"drained", 2)


def test_an_origin_may_ask_for_http_1(inside, origin):
    @origin.route("/")
    def old_fashioned(exchange):
        exchange.break_off(HTTP_1_1_REQUIRED) if exchange.headers[":path"] else exchange.reply()

    assert inside.connect_http2().request("GET", "/").status == 200


def test_a_real_value_is_never_indexed(inside, origin):
    fields = []
    origin.route("/")(lambda exchange: (fields.extend(exchange.fields), exchange.reply()))
    inside.get(headers={"X-Api-Key": inside.env["API_KEY"], "TE": "trailers, deflate"})
    never = [field for field in fields if isinstance(field, NeverIndexedHeaderTuple)]
    assert never == [("x-api-key", KEY)]
    assert ("te", "trailers") in fields


def test_cookie_crumbs_are_joined_and_an_empty_post_has_a_length_for_http_1(egret, authority):
    with Origin(authority) as origin:
        egret.write_policy("allow: [api.example.test]", origin.upstream())
        client = Inside(egret).connect_http2()
        client.request("POST", "/", [("cookie", "a=1"), ("cookie", "b=2")])
    headers = origin.requests[0].headers
    assert (headers.get_all("Cookie"), headers["Content-Length"]) == (["a=1; b=2"], "0")


def test_a_response_that_is_only_trailers_stays_one_frame(inside, origin):
    origin.route("/")(lambda e: e.send_head([(":status", 200), ("grpc-status", 5)], end=True))
    response = inside.connect_http2().request("POST", "/", body=b"a")
    assert response.head_ended_stream
    assert response.headers.items() == [(":status", "200"), ("grpc-status", "5")]


def test_http_2_in_the_clear_reaches_the_origin_as_that(egret):
    with Http2Origin() as origin:
        egret.write_policy("allow: [GET http://api.example.test]", origin.upstream())
        inside = Inside(egret)
        connection = inside.dial((inside.resolve("api.example.test"), 80))
        client = Http2Client(connection, "api.example.test", "http")
        assert [client.request(method, "/").status for method in ("GET", "PUT")] == [200, 403]


def test_curl_shows_the_denial_of_a_large_upload(keyed):
    script = (
        "head -c 30M /dev/zero >big; curl -sS --http2 -T big https://api.example.test/forbidden/"
    )
    assert "deny_rule" in keyed.sh(script).stdout
