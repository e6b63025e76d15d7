"""`egret serve`: who its clients are, and by which doors they come."""

import json
import socket
import ssl
import subprocess

import pytest
from harness.egret import KEY, PATIENCE
from harness.inside import HOST, Client
from harness.origin import Origin
from harness.served import policy_text

OUTSIDE = "203.0.113.1"
OTHER_KEY = "ghp_madeUpKeyOfTheSecondAgent0123456789ab"


@pytest.fixture
def pair(egret, origin):
    """A folder with the policies of two agents, who each have a key for the same host."""
    folder = egret.root / "agents"
    folder.mkdir()
    for name, key, rule in [("ann", KEY, "GET"), ("bo:b", OTHER_KEY, "GET,POST")]:
        stem = name.replace(":", "")
        (folder / f"{stem}.key").write_text(key + "\n")
        sections = f"""
            allow: ["{rule} {HOST}"]
            credentials:
              API_KEY: {{hosts: [{HOST}], source: "file:{stem}.key"}}
            """
        (folder / f"{stem}.yaml").write_text(policy_text(origin, json.dumps(name), sections))
    return folder


def run_client(egret, env, *command):
    return subprocess.run(
        command, env={**egret.env, **env}, capture_output=True, text=True, timeout=PATIENCE
    )


def test_a_shell_that_evals_env_reaches_the_origin_with_the_real_key(keyed, origin, serve):
    served = serve()
    assert served.out == ["listening on {}:{}\n".format(*served.listeners[0])]
    script = f'{keyed("env").stdout} curl -sS -H "X-Api-Key: $API_KEY" https://{HOST}/ https://{HOST}/forbidden/x'
    said = run_client(keyed, {"REAL_KEY": ""}, "sh", "-c", script).stdout
    assert said.startswith("ok\negret denied GET") and KEY not in script
    assert [(r.target, r.headers["X-Api-Key"]) for r in origin.requests] == [("/", KEY)]
    assert "Proxy-Authorization" not in origin.requests[0].headers

    served.stop()
    events = [record["event"] for record in keyed.audit(event=None)]
    assert events == ["run_start", "policy", "request", "request", "run_end"]
    assert "1 sealed" in keyed("audit", "verify").stdout


def test_the_default_listener_is_loopbacks_3128(keyed):
    process = keyed.start("serve")
    assert process.stdout.readline() == "listening on 127.0.0.1:3128\n"


def test_each_agent_has_its_own_rules_phantoms_and_records(egret, origin, pair, serve):
    served = serve("-c", pair)
    ann, bob = served.client("ann"), served.client("bo:b")
    assert ann.get("/1", headers=ann.with_key()).status == 200
    assert bob.get("/2", headers=bob.with_key()).status == 200
    assert ann.get("/3", headers=bob.with_key()).headers["Egret-Denied"] == "foreign_credential"
    assert ann.connect().request("POST", "/4", body=b"").status == 403
    assert bob.connect().request("POST", "/5", body=b"").status == 200

    arrived = [(r.target, r.headers["X-Api-Key"]) for r in origin.requests]
    assert arrived == [("/1", KEY), ("/2", OTHER_KEY), ("/5", None)]
    assert [r["path"] for r in egret.audit("--agent", "ann")] == ["/1", "/3", "/4"]
    assert [r["path"] for r in egret.audit("--agent", "bo:b")] == ["/2", "/5"]
    assert f"egret allow 'POST {HOST}/4' -c {pair}/ann.yaml" in egret("why").stdout
    by_ann, by_bob = ({origin.requests[i].connection for i in own} for own in [(0,), (1, 2)])
    assert not by_ann & by_bob


def test_wrong_or_missing_credentials_get_407_with_the_cause(egret, origin, pair, serve):
    served = serve("-c", pair / "ann.yaml", "-c", pair / "bob.yaml")
    password = served.client("ann").own_login[1]
    for login, cause in [
        (False, "needs proxy credentials"),
        (("bo:b", password), "credentials are wrong"),
        (("ann", password[:-1]), "credentials are wrong"),
        (("nobody", ""), "credentials are wrong"),
    ]:
        response = served.client("ann", login=login).knock()
        assert (response.status, response.headers["Egret-Denied"]) == (407, "proxy_auth")
        assert cause in response.reason and cause in response.read().decode()
        assert response.headers["Proxy-Authenticate"].startswith("Basic ")
    served.stop()
    assert [r["reason"] for r in egret.audit(event="connect")] == ["proxy_auth"] * 3
    assert "proxy credentials" in egret("why").stdout
    assert password not in json.dumps(egret.audit(event=None))
    assert origin.connections == 0


def test_a_client_may_log_in_after_a_407_but_not_guess_for_ever(pair, serve):
    served = serve("-c", pair)
    ann, stranger = served.client("ann"), served.client("ann", login=("ann", "guess"))
    connection = Client(ann.dial())
    served.client("ann", login=False).knock(connection).read()
    assert ann.knock(connection).status == 200

    connection = Client(ann.dial())
    for _ in range(4):
        stranger.knock(connection).read()
    with pytest.raises(ConnectionError):
        stranger.knock(connection)


def test_each_plain_request_on_a_connection_is_its_own_logins(egret, pair, serve):
    served = serve("-c", pair)
    ann, bob = served.client("ann"), served.client("bo:b")
    connection = Client(ann.dial())
    for client, status in [(ann, 403), (bob, 403), (served.client("ann", login=False), 407)]:
        assert connection.request("GET", f"http://{HOST}/", client.proxy_headers()).status == status
    assert [r["agent"] for r in egret.audit()] == ["ann", "bo:b"]


@pytest.mark.parametrize("scheme", ["http", "socks5h"])
def test_curl_logs_in_by_either_protocol(egret, origin, pair, serve, scheme):
    client = serve("-c", pair).client("ann")
    url = client.env["HTTPS_PROXY"].replace("http", scheme, 1)
    for proxy, arrived in [(url.replace("ann:", "ann:x"), 0), (url, 1)]:
        result = run_client(egret, client.env, "curl", "-sS", "-x", proxy, f"https://{HOST}/")
        assert (result.returncode == 0, len(origin.requests)) == (bool(arrived), arrived)


def test_git_gives_its_login_when_it_is_asked(egret, origin, pair, serve):
    client = serve("-c", pair).client("ann")
    run_client(egret, client.env, "git", "ls-remote", f"https://{HOST}/app.git")
    assert origin.requests[0].target == "/app.git/info/refs?service=git-upload-pack"


def test_a_listener_of_its_own_identifies_an_agent_and_takes_no_other(egret, pair, serve):
    served = serve("-c", pair, "--listen", "ann=127.0.0.1:0", "--listen", "bo:b=127.0.0.1:0")
    assert served.client("ann", listener=1, login=False).get("/who").status == 200
    assert egret.outcome()["agent"] == "bo:b"
    response = served.client("ann", listener=1).knock()
    assert response.status == 407 and "this listener's agent" in response.reason
    assert served.client("bo:b").env["HTTPS_PROXY"].endswith(f":{served.listeners[1][1]}")


@pytest.mark.parametrize("address", [OUTSIDE, "0.0.0.0", f"project={OUTSIDE}"])
def test_beyond_loopback_credentials_are_needed_unless_turned_off(keyed, serve, address):
    served = serve("--listen", f"{address}:0")
    assert served.client(login=False).knock().status == 407
    assert served.client().get().status == 200
    served.stop()
    served = serve("--listen", f"{address}:0", "--no-proxy-auth")
    assert served.client(login=False).get().status == 200


def test_a_shared_listener_needs_credentials_whatever_the_flags(pair, serve):
    served = serve("-c", pair, "--no-proxy-auth")
    assert served.client("ann", login=False).knock().status == 407
    served.await_saying("several agents share it")


def test_open_listeners_of_two_agents_on_one_address_are_warned_of(pair, serve):
    for second, warned in [(OUTSIDE, True), ("203.0.113.2", False)]:
        listeners = ["--listen", f"ann={OUTSIDE}:0", "--listen", f"bo:b={second}:0"]
        served = serve("-c", pair, "--no-proxy-auth", *listeners)
        served.stop()
        assert ("and pass for ann there" in served.said) == warned


def test_serve_refuses_to_be_its_own_upstream_proxy(keyed):
    env = {"HTTPS_PROXY": "http://localhost:13127"}
    said = keyed("serve", "--listen", "127.0.0.1:13127", env=env, status=2).stderr
    assert "is this gateway itself; unset HTTPS_PROXY" in said


def test_no_policy_leads_to_the_gateways_own_listeners(egret, serve):
    targets = ["127.0.0.1:19090", f"{OUTSIDE}:19090", "mapped.test:1", "127.0.0.1:13128"]
    egret.write_policy(
        f"""
        allow: {json.dumps([{"tcp": target} for target in targets])}
        upstream:
          allow_cidrs: [127.0.0.0/8, 203.0.113.0/24]
          hosts: {{mapped.test: "127.0.0.2:19090"}}
        """
    )
    client = serve("--listen", "127.0.0.1:13128", "--admin", "0.0.0.0:19090").client()
    for target in targets:
        assert client.knock(target=target).headers["Egret-Denied"] == "gateway_address"
    assert Client(client.dial()).request("GET", "/metrics").status == 400


def resolve(server, name, kind):
    query = b"\0\1\1\0\0\1" + bytes(6)
    query += b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    query += b"\0\0\1\0\1"
    with socket.socket(type=kind) as asker:
        asker.settimeout(PATIENCE)
        asker.connect((server, 53))
        asker.send(len(query).to_bytes(2, "big") * (kind == socket.SOCK_STREAM) + query)
        return socket.inet_ntoa(asker.recv(512)[-4:])


def test_transparent_listeners_serve_clients_that_know_of_no_proxy(egret, origin, pair, serve):
    address = "203.0.113.77"
    client = serve("-c", pair, "--transparent", f"ann={address}", "--no-proxy-auth").client("ann")
    assert resolve(address, HOST, socket.SOCK_DGRAM) == address
    assert resolve(address, "secret.leak.test", socket.SOCK_STREAM) == address

    def get(server_name, host):
        secured = client.secure(client.dial((address, 443)), server_name)
        return Client(secured, host).request("GET", "/", client.with_key())

    assert get(HOST, HOST).status == 200
    assert get("other.example.test", "other.example.test").headers["Egret-Denied"] == "no_rule"
    assert get(HOST, "other.example.test").headers["Egret-Denied"] == "host_mismatch"
    with pytest.raises((ssl.SSLError, ConnectionError)):
        get(address, HOST)
    assert [r.headers["X-Api-Key"] for r in origin.requests] == [KEY]
    assert [r["host"] for r in egret.audit("--agent", "ann", event="dns")] == [
        HOST,
        "secret.leak.test",
    ]


def test_on_transparent_port_80_each_request_goes_by_its_host(egret, serve):
    address = "127.0.80.1"
    with Origin() as plain:
        egret.write_policy(f"allow: [http://{HOST}]", plain.upstream())
        client = serve("--transparent", address).client()
        connection = Client(client.dial((address, 80)))
        for host, status in [
            (HOST, 200),
            ("other.example.test", 403),
            (f"{HOST}:81", 403),
            ("", 400),
        ]:
            assert connection.request("GET", "/", {"Host": host}).status == status
        words = [
            "--http2-prior-knowledge",
            "--connect-to",
            f"::{address}",
            "http://other.example.test/",
        ]
        assert "(no_rule)" in run_client(egret, {}, "curl", "-sS", *words).stdout
        assert len(plain.requests) == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--listen", "3128"], "not an address and a port"),
        (["--listen", "egret:3128"], "not an address and a port"),
        (["--listen", "::1:3128"], "not an address and a port"),
        (["--listen", "127.0.0.1:65536"], "not an address and a port"),
        (["--listen", "198.51.100.1:0"], "this machine has no such address"),
        (["--listen", "cat=127.0.0.1:0"], 'no policy is for the agent "cat"'),
        (["--transparent", f"ann={OUTSIDE}"], "--no-proxy-auth"),
        (["--transparent", "127.0.0.9"], "an address serves one agent"),
        (["--transparent", "ann=0.0.0.0"], "the one IPv4 address"),
        (["--listen", "ann=127.0.0.1:0"], "bo:b has no listener"),
        (["--threads", "0"], "from 1 to 256"),
        (["--drain", "soon"], "--drain"),
        (["--log-format", "xml"], "text or json"),
    ],
)
def test_a_bad_flag_is_refused_with_its_cause(egret, pair, flags, cause):
    assert cause in egret("serve", "-c", pair, *flags, status=2).stderr
    assert egret.audit(event=None) == []


def test_a_port_in_use_is_named(keyed, serve):
    address = "{}:{}".format(*serve().listeners[0])
    for flags in [["--listen", address], ["--listen", "127.0.0.1:0", "--admin", address]]:
        said = keyed("serve", *flags, status=2).stderr
        assert f"cannot listen on {address}: Address already in use" in said


def test_an_unreadable_secret_file_is_named(egret, pair):
    (pair / "bob.key").chmod(0)
    said = egret("serve", "-c", pair, "--listen", "127.0.0.1:0", status=2).stderr
    assert f"cannot read {pair}/bob.key: Permission denied" in said


def test_serve_needs_a_policy_and_trust_in_one_that_it_finds(egret):
    assert "there is no egret.yaml" in egret("serve", status=2).stderr
    egret.policy.write_text("version: 1\n")
    assert "egret trust" in egret("serve", status=2).stderr


def test_env_asks_a_live_serve_and_needs_no_password(egret, origin, serve):
    egret("vault", "add", "API_KEY", input=KEY)
    egret.write_policy(f"credentials: {{API_KEY: {{hosts: [{HOST}]}}}}")
    offline = json.loads(egret("env", "--json").stdout)
    serve()
    live = egret("env", "--json", env={"EGRET_VAULT_PASSWORD": None}, cwd=egret.root).stdout
    assert json.loads(live)["API_KEY"] == offline["API_KEY"]
