"""How origins are reached: DNS, IPv6, and a corporate proxy."""

import base64
import select
import socket

import pytest
from harness.http2 import Exchange, Http2Client, Peer
from harness.inside import Client, Inside
from harness.origin import Origin

LOGIN = "Basic " + base64.b64encode(b"me:p@ss word").decode()


def policy_for(egret, authority, origin):
    port = origin.server_address[1]
    egret.write_policy(
        f'allow: ["**:{port}"]',
        f"upstream:\n  ca_file: {authority.certificate}\n"
        "  allow_cidrs: [203.0.113.0/24, 2001:db8::/32]",
    )
    return port


@pytest.mark.parametrize(("ttl", "lookups"), [(60, 1), (0, 3)])
def test_an_answer_is_kept_for_its_ttl(egret, authority, name_server, ttl, lookups):
    name_server.records, name_server.ttl = {"api.example.test": ["203.0.113.7"]}, ttl
    with Origin(authority, address=("203.0.113.7", 0)) as origin:
        port = policy_for(egret, authority, origin)
        client = Inside(egret).connect(port=port)
        assert [client.request("GET", "/").status for _ in range(3)] == [200] * 3
    assert name_server.questions.count("api.example.test") == 2 * lookups  # A and AAAA


def test_an_origin_may_have_only_ipv6(egret, authority, name_server):
    name_server.records = {"api.example.test": ["2001:db8::1"]}
    with Origin(authority, address=("2001:db8::1", 0)) as origin:
        port = policy_for(egret, authority, origin)
        assert Inside(egret).connect(port=port, door="captured").request("GET", "/").status == 200
    assert egret.outcome()["address"] == f"[2001:db8::1]:{port}"


@pytest.mark.parametrize("silent", ["2001:db8::1", "203.0.113.7"])
def test_a_family_that_never_answers_does_not_hold_up_the_other(
    egret, authority, name_server, silent
):
    addresses = name_server.records["api.example.test"] = ["2001:db8::1", "203.0.113.7"]
    (working,) = set(addresses) - {silent}
    with Origin(authority, address=(working, 0)) as origin:
        port = policy_for(egret, authority, origin)
        # A listener whose queue is full drops every SYN.
        family = socket.AF_INET6 if ":" in silent else socket.AF_INET
        full = socket.create_server((silent, port), family=family, backlog=0)
        with full, socket.create_connection((silent, port)):
            assert Inside(egret).connect(port=port).request("GET", "/").status == 200


@pytest.fixture
def corporate(origin):
    """A proxy that wants a login, and alone knows where the origin is."""

    def serve(exchange):
        if exchange.headers["Proxy-Authorization"] != LOGIN:
            return exchange.reply(407)
        if exchange.command != "CONNECT":
            return exchange.reply(body=b"forwarded")
        exchange.hang_up()
        with socket.create_connection(origin.server_address) as far:
            exchange.send(b"HTTP/1.0 200 Here you are\r\n\r\n")
            ends = {far: exchange.connection, exchange.connection: far}
            while data := (end := select.select(ends, [], [])[0][0]).recv(65536):
                ends[end].sendall(data)

    with Origin() as proxy:
        proxy.default_route = serve
        proxy.url = f"http://me:p%40ss%20word@{proxy.address}"
        yield proxy


@pytest.mark.parametrize("named_in", ["policy", "environment"])
def test_every_path_goes_through_the_proxy_with_names_unresolved(
    egret, authority, origin, corporate, name_server, named_in
):
    setting = f", proxy: {corporate.url}" if named_in == "policy" else ""
    if named_in == "environment":
        egret.env |= {"HTTPS_PROXY": corporate.url, "http_proxy": corporate.url}
    egret.write_policy(
        "allow: [api.example.test, http://api.example.test, tcp:other.example.test:22]",
        f"upstream: {{ca_file: {authority.certificate}{setting}}}",
    )
    inside = Inside(egret)
    assert inside.get().body == b"ok\n"
    assert Client(inside.dial()).request("GET", "http://api.example.test/a?b").body == b"forwarded"
    inside.tunnel("other.example.test", 22)
    assert [(seen.method, seen.target) for seen in corporate.requests] == [
        ("CONNECT", "api.example.test:443"),
        ("GET", "http://api.example.test/a?b"),
        ("CONNECT", "other.example.test:22"),
    ]
    assert origin.requests[0].headers["Proxy-Authorization"] is None
    assert {"api.example.test", "other.example.test"}.isdisjoint(name_server.questions)
    assert "p%40ss" not in str(inside.env) + inside.finish() + egret("audit", "--json").stdout


def test_no_proxy_and_none_go_direct(egret, authority, corporate, name_server):
    name_server.records = {"api.example.test": ["203.0.113.7"]}
    with Origin(authority, address=("203.0.113.7", 0)) as direct:
        port = policy_for(egret, authority, direct)
        egret.env |= {"HTTPS_PROXY": corporate.url, "NO_PROXY": "localhost, .example.test"}
        assert Inside(egret).connect(port=port).request("GET", "/").status == 200
        egret.env |= {"HTTPS_PROXY": "socks5://secret@proxy", "NO_PROXY": None}
        said = egret("run", "true", status=125).stderr
        assert "HTTPS_PROXY" in said and "secret" not in said
        egret.policy.write_text(egret.policy.read_text() + "  proxy: none\n")
        egret("trust")
        assert Inside(egret).connect(port=port).request("GET", "/").status == 200
    assert corporate.connections == 0


def test_a_proxy_that_fails_gives_502_with_the_cause(egret, corporate):
    egret.write_policy("allow: [api.example.test, http://api.example.test, 203.0.113.7]")
    for proxy, cause in (
        (corporate.address, b"answered 407"),
        ("127.0.0.1:1", b"upstream proxy: cannot"),
    ):
        inside = Inside(egret, env={"https_proxy": proxy, "http_proxy": proxy})
        for response in inside.get(), Client(inside.tunnel(port=80)).request("GET", "/"):
            assert (response.status, cause in response.body) == (502, True)
        assert inside.get(host="203.0.113.7").headers["Egret-Denied"] == "private_address"


@pytest.mark.parametrize(("method", "status"), [("TRACE", 200), ("GET", 503)])
def test_a_page_that_quotes_the_login_does_not_reach_the_agent(egret, corporate, method, status):
    corporate.default_route = lambda exchange: exchange.reply(status, exchange.headers.as_bytes())
    egret.write_policy("allow: [http://api.example.test]")
    client = Client(Inside(egret, env={"http_proxy": corporate.url}).tunnel(port=80))
    response = client.request(method, "/")
    assert (response.status, response.body) == (status, b"")
    assert corporate.requests[0].headers["Proxy-Authorization"] == LOGIN


def test_the_login_never_goes_down_a_tunnel_to_the_origin(egret, origin, corporate):
    def refuse_http2_once(connection, address):
        if origin.connections > 1:
            return Origin.serve_connection(origin, connection, address)
        Peer(connection, False).pump(lambda peer, event: Exchange(peer, event).break_off(13))

    origin.tls, origin.serve_connection = None, refuse_http2_once
    egret.write_policy("allow: [http://api.example.test]")
    inside = Inside(egret, env={"http_proxy": corporate.url})
    cleartext = Http2Client(inside.tunnel(port=80), "api.example.test", "http")
    assert cleartext.request("GET", "/").body == b"ok\n"
    assert Client(inside.tunnel(port=80)).request("GET", "/").body == b"forwarded"
