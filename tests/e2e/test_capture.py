"""The sandbox's network: its DNS, its other ports, and its own loopback."""

import http.server
import socket
import struct
import threading

import pytest
from harness.backends import not_gvisor, only_netns
from harness.inside import Client, Inside
from harness.origin import Origin

# These hold the sandbox's sockets. test_containers.py covers gVisor's network from within.
pytestmark = not_gvisor

QUERY = (
    struct.pack("!6H", 7, 0x100, 1, 0, 0, 0) + b"\4data\4evil\4test\0" + struct.pack("!2H", 1, 1)
)


def test_dns_is_answered_inside_logged_and_never_forwarded(inside, keyed, name_server):
    datagrams = inside.socket(socket.SOCK_DGRAM)
    datagrams.connect(("203.0.113.53", 53))
    datagrams.send(b"not a query")
    datagrams.send(QUERY)
    stream = inside.dial(("203.0.113.53", 53))
    stream.sendall(struct.pack("!H", len(QUERY)) + QUERY)
    address = socket.inet_aton(inside.resolve("data.evil.test"))
    assert datagrams.recv(512)[-4:] == stream.recv(512)[-4:] == address
    inside.finish()
    assert "data.evil.test" not in name_server.questions
    assert [record["host"] for record in keyed.audit(event="dns")] == ["data.evil.test"]


def test_another_port_fails_at_once_and_is_logged(inside, keyed):
    with Origin(address=("203.0.113.9", 0)) as outside:
        for address in (inside.resolve("api.example.test"), 22), outside.server_address:
            with pytest.raises(ConnectionRefusedError):
                inside.dial(address)
        datagrams = inside.socket(socket.SOCK_DGRAM)
        datagrams.sendto(b"x", ("203.0.113.9", 123))
        with pytest.raises(ConnectionRefusedError):
            inside.dial(("127.0.0.1", 8000))
        assert "api.example.test:22 (port_closed)" in inside.finish()
        assert outside.connections == 0
    assert {(r["protocol"], r["host"], r["port"]) for r in keyed.audit(event="connect")} == {
        ("tcp", "api.example.test", 22),
        ("tcp", *outside.server_address),
        ("udp", "203.0.113.9", 123),
    }


def test_a_port_that_a_rule_names_is_captured_and_stays_free_on_loopback(egret):
    with Origin(address=("203.0.113.9", 0)) as origin:
        port = origin.server_address[1]
        egret.write_policy(
            f'allow: ["http://api.example.test:{port}", "http://{origin.address}"]',
            "upstream:\n  allow_cidrs: 203.0.113.9\n"
            f"  hosts: {{api.example.test: {origin.address}}}",
        )
        inside = Inside(egret)
        for host in "api.example.test", "203.0.113.9":
            client = Client(inside.dial((inside.resolve(host), port)), f"{host}:{port}")
            assert client.request("GET", "/").status == 200
        inside.socket().bind(("127.0.0.1", port))


def test_a_client_may_ask_the_proxy_for_the_address_that_it_resolved(inside):
    tunnel = inside.tunnel(inside.resolve("api.example.test"))
    assert Client(inside.secure(tunnel)).request("GET", "/").status == 200


def test_localhost_is_the_sandboxs_own_even_through_the_proxy(inside, keyed):
    with Origin() as on_the_host:
        port = on_the_host.server_address[1]
        url = f"http://localhost:{port}/"
        assert Client(inside.dial(), f"localhost:{port}").request("GET", url).status == 403

        own = http.server.HTTPServer(None, http.server.BaseHTTPRequestHandler, False)
        own.socket = inside.socket()
        own.socket.bind(("127.0.0.1", port))
        own.socket.listen()
        threading.Thread(target=own.serve_forever, args=(0.01,), daemon=True).start()
        assert Client(inside.dial()).request("GET", url).status == 501
        assert Client(inside.tunnel("localhost", port)).request("GET", "/").status == 501
        own.shutdown()
        assert on_the_host.connections == 0
    assert len(keyed.audit()) == 1


def test_a_dead_gateway_leaves_no_network(inside):
    client = inside.connect()
    spare = inside.socket()
    inside.process.kill()
    inside.process.wait()
    assert client.reader.read() == b""
    with pytest.raises(ConnectionRefusedError):
        spare.connect(("127.0.0.1", 3128))


def test_a_long_host_name_gets_a_certificate_that_strict_clients_accept(inside):
    assert inside.get(host="a" * 60 + ".long-name.test").status == 403


PINNED_CLIENTS = {
    "curl": "curl -s --cacert pinned.pem --capath /none https://api.example.test/",
    "node": "NODE_EXTRA_CA_CERTS= SSL_CERT_FILE=pinned.pem node -e "
    "'require(`https`).get(`https://api.example.test/`, {ca: []})'",
}


@only_netns
@pytest.mark.parametrize("client", PINNED_CLIENTS)
def test_a_client_that_rejects_the_certificate_is_logged_with_a_hint(keyed, authority, client):
    (keyed.workspace / "pinned.pem").write_text(authority.certificate.read_text())
    assert "allow passthrough:api.example.test" in keyed.sh("! " + PINNED_CLIENTS[client]).stderr
    (record,) = keyed.audit(event="connect")
    assert (record["reason"], record["host"]) == ("tls_handshake", "api.example.test")


def test_a_spare_connection_is_not_taken_for_a_rejection(inside):
    inside.connect().close()
    assert inside.get().status == 200
    assert "refused" not in inside.finish()
