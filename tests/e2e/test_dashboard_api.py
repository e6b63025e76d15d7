"""The dashboard's REST API, and who is kept from it."""

import socket

import pytest
from harness.dashboard import Dashboard
from harness.inside import Inside

ALLOW = "allow: [api.example.test]"


def test_every_route_of_the_api_needs_the_token(dashboard):
    for path, route in dashboard.document["paths"].items():
        for method in route:
            for given in (None, "Bearer", "Bearer " + dashboard.token[:-1], dashboard.token):
                response = dashboard.send(method.upper(), path, headers={"Authorization": given})
                assert response.status == (200 if path == "/health" else 401), path
    for path in ("//api/agents", "/dashboard/../api/agents", "/%61pi/agents", "/presets/npm.yaml"):
        assert dashboard.send("GET", path, headers={"Authorization": None}).status == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8080", "Origin": "http://localhost:8080"}, 200),
        ({"Host": "[::1]:8080"}, 200),
        ({"Host": "rebound.example.test"}, 403),
        ({"Host": "127.0.0.1.example.test"}, 403),
        ({"Origin": "https://evil.example.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(dashboard, headers, status):
    assert [
        dashboard.send("GET", path, headers=headers).status
        for path in ("/api/agents", "/dashboard")
    ] == [status] * 2


def test_the_page_has_a_strict_policy_and_no_token(dashboard):
    response = dashboard.send("GET", "/dashboard", headers={"Authorization": None})
    policy = response.headers["Content-Security-Policy"]
    assert (
        "default-src 'none'" in policy
        and "frame-ancestors 'none'" in policy
        and "unsafe" not in policy
    )
    assert dashboard.token.encode() not in response.read()


def test_it_listens_on_loopback_alone_and_takes_only_a_long_token(egret):
    for address in ("0.0.0.0:0", "203.0.113.1:0", "[::]:0", "nonsense"):
        assert "loopback" in egret("dashboard", "--listen", address, status=2).stderr
    assert (
        "at least 16" in egret("dashboard", env={"EGRET_DASHBOARD_TOKEN": "short"}, status=2).stderr
    )
    chosen = Dashboard(egret, env={"EGRET_DASHBOARD_TOKEN": "a-made-up-token-0123"})
    assert chosen.token == ""
    assert "--listen" in egret("dashboard", "--listen", chosen.port, status=2).stderr
    chosen.token = "a-made-up-token-0123"
    assert chosen("GET", "/api/agents") == {"agents": []}
    chosen.stop()


def test_no_policy_lets_a_sandbox_reach_it(egret, dashboard):
    port = dashboard.port
    egret.write_policy(
        f"allow: ['http://127.0.0.1:{port}', 'http://alias.example.test']",
        "upstream:\n  allow_cidrs: [127.0.0.0/8]\n"
        f"  hosts: {{alias.example.test: '127.0.0.1:{port}'}}",
    )
    for url in (f"http://127.0.0.1:{port}/health", "http://alias.example.test/health"):
        assert "(gateway_address)" in egret("run", "curl", "-s", "--noproxy", "", url).stdout
    egret.write_policy(f"sandbox: {{host_ports: [{port}]}}")
    assert (
        "status"
        not in egret("run", "curl", "-s", f"http://127.0.0.1:{port}/health", status=None).stdout
    )
    assert egret.audit(event="connect")[-1]["reason"] == "gateway_address"


def test_a_run_is_started_listed_and_killed(egret, governed, dashboard):
    governed(ALLOW, "command: [sleep, '300']", "limits: {max_requests: 10, max_pids: 50}")
    run = dashboard("POST", "/api/agents", {"policy": str(egret.policy), "name": "n"}, 201)["run"]
    assert dashboard("GET", "/api/agents")["agents"] == egret.listing("ps") != []
    assert "already named" in dashboard(
        "POST", "/api/agents", {"policy": str(egret.policy), "name": "n"}, 409
    )
    assert "no such agent" in dashboard("DELETE", f"/api/agents/{run}?agent=other", status=404)
    assert dashboard("DELETE", f"/api/agents/{run}") == {"killed": [run]}
    assert "already ended" in dashboard("DELETE", f"/api/agents/{run}", status=404)
    assert [row["state"] for row in dashboard("GET", "/api/agents?all=true")["agents"]] == [
        "killed"
    ]
    assert egret.audit(event="control")[0]["via"] == "dashboard"


def test_a_command_is_only_ever_the_sandboxs(egret, governed, dashboard):
    governed()
    body = {"policy": str(egret.workspace), "command": ["--allow=**", "true"]}
    assert "command not found" in dashboard("POST", "/api/agents", body, 422)
    run = dashboard("POST", "/api/agents", body | {"command": ["pwd"]}, 201)["run"]
    assert egret("logs", "-f", run).stdout == f"{egret.workspace}\n"


def test_only_a_trusted_policy_is_started(egret, dashboard):
    other = egret.workspace / "other.yaml"
    other.write_text("version: 1\ncommand: ['true']\n")
    egret("-c", other, "run")  # Which is the operator's word, for that once.
    assert "egret trust" in dashboard("POST", "/api/agents", {"policy": str(other)}, 403)
    egret("trust", "-c", other)
    dashboard("POST", "/api/agents", {"policy": str(other)}, 201)
    other.write_text("version: 1\ncommand: ['false']\n")
    dashboard("POST", "/api/agents", {"policy": str(other)}, 403)
    assert "root" not in dashboard("POST", "/api/agents", {"policy": "/etc/passwd"}, 403)
    assert len(egret.audit(event="run_start")) == 2


def test_a_malformed_call_gets_a_clear_error_and_changes_nothing(egret, governed, dashboard):
    governed("command: ['true']")
    good = {"policy": str(egret.policy)}
    for body, message in [
        ("", "one JSON object"),
        ("{'policy': 1}", "one JSON object"),
        ("[" * 5000, "one JSON object"),
        ({}, "absolute path"),
        ({"policy": "egret.yaml"}, "absolute path"),
        ({"policy": "/no/such/file"}, "cannot read"),
        (good | {"command": "ls -l"}, "list of words"),
        (good | {"command": ["a\0b"]}, "list of words"),
        (good | {"name": 5}, "name is up to"),
        (good | {"allow": ["**"]}, 'unknown member "allow"'),
    ]:
        assert message in dashboard("POST", "/api/agents", body, 400)
    assert "64 KiB" in dashboard("POST", "/api/agents", "x" * 70_000, 413)
    assert "nobody" in dashboard("DELETE", "/api/agents/nobody", status=404)
    assert dashboard.send("PUT", "/api/agents").headers["Allow"] == "GET, POST"
    for query in (
        "hots=a",
        "limit=0",
        "limit=x",
        "cursor=x~1",
        "order=up",
        "last=soon",
        "deny=maybe",
    ):
        assert query.partition("=")[0] in dashboard("GET", f"/api/audit?{query}", status=400)
    with socket.create_connection(("127.0.0.1", dashboard.port)) as raw:
        raw.sendall(b"\x16\x03\x01 no HTTP\r\n\r\n")
        assert raw.recv(100).startswith(b"HTTP/1.1 400")
    assert dashboard("GET", "/api/agents?all")["agents"] == []


def test_a_held_request_is_answered_once(egret, governed, dashboard):
    governed("mode: ask")
    run = Inside(egret)
    client = run.connect().begin("GET", "/docs")
    (held,) = egret.held()
    assert dashboard("GET", "/api/approvals")["approvals"] == [held]
    route = f"/api/approvals/{held['id']}"
    for body in (
        {},
        {"decision": True},
        {"decision": "approve", "for": "ever"},
        {"decision": "deny", "for": "run"},
    ):
        dashboard("POST", route, body, 400)
    dashboard("POST", "/api/approvals/0", {"decision": "approve"}, 404)
    assert (
        dashboard("POST", route, {"decision": "approve", "for": "always"})["rule"]
        == "GET api.example.test/docs"
    )
    assert "it was approved by" in dashboard("POST", route, {"decision": "deny"}, 409)
    assert client.response().status == 200


@pytest.mark.parametrize("order", ["oldest", "newest"])
def test_pages_of_the_log_add_up_to_what_the_command_prints(egret, governed, dashboard, order):
    governed(ALLOW)
    egret("run", "curl", "-s", "-Z", "https://{api,other}.example.test/[1-12]")
    for query, flags in [
        ("", []),
        ("deny=true&path=/1*", ["--deny", "--path=/1*"]),
        ("host=api.example.test&last=1h", ["--host=api.example.test"]),
    ]:
        events, page = [], {"next": ""}
        while page["next"] is not None:
            cursor = page["next"] and f"&cursor={page['next']}"
            page = dashboard("GET", f"/api/audit?{query}&order={order}&limit=3{cursor}")
            events += page["events"]
        assert events[:: 1 if order == "oldest" else -1] == egret.audit(*flags, event=None) != []


def test_the_stream_tells_of_what_happens_from_now_on(egret, governed, dashboard):
    governed(ALLOW, "ask: [api.example.test/ask]")
    run = Inside(egret)
    run.get("/past")
    egret.outcome()
    events = dashboard.events("host=api.example.test&path=/past&path=/new")
    assert [(name, len(value[name])) for name, value in (next(events), next(events))] == [
        ("agents", 1),
        ("approvals", 0),
    ]
    run.get("/unwanted"), run.get("/new")
    assert next(value for name, value in events if name == "audit")["path"] == "/new"
    client = run.connect().begin("GET", "/ask")
    assert (
        next(value for name, value in events if name == "approvals")["approvals"][0]["path"]
        == "/ask"
    )
    client.close()


def test_the_report_and_the_chain_agree_with_the_commands(egret, governed, dashboard):
    assert dashboard("GET", "/api/chain")["state"] == "empty"
    assert (
        dashboard("GET", "/api/report")["items"] == dashboard("GET", "/api/audit")["events"] == []
    )
    governed(ALLOW)
    egret.sh('curl -s https://other.example.test/ -H "X-Api-Key: $API_KEY"')
    items = [item for item in egret.listing("audit", "report") if item["type"] == "item"]
    assert dashboard("GET", "/api/report")["items"] == items != []
    assert dashboard("GET", "/api/chain")["state"] == "intact"
    (chain,) = [
        file
        for file in egret.state.glob("audit/**/*.jsonl")
        if b"other.example" in file.read_bytes()
    ]
    chain.chmod(0o600)
    chain.write_bytes(chain.read_bytes().replace(b"other.example", b"inner.example"))
    verdict = dashboard("GET", "/api/chain")
    assert verdict["state"] == "tampered" and chain.name in verdict["damage"][0]
