"""Conditions, models, a provider's own tools, and `mode: observe`."""

import gzip
import json

import pytest
import zstandard
from harness.egret import KEY
from harness.model_apis import accept_websocket, client_frame, send_text_frame

JSON = {"Content-Type": "application/json"}
UPGRADE = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Key": "a" * 22 + "=="}
SMALL_MODELS = "allow: [{host: api.example.test, models: [small-*]}]"
SEARCH = {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}
ORDERS = """
allow:
  - host: api.example.test
    methods: [POST]
    paths: [/orders]
    query: {dry_run: "true"}
    headers: {X-Tenant: acme*}
    body: {order.total: {max: 100}}
"""


def post(run, target, body, headers=()):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return run.connect().request("POST", target, JSON | dict(headers), body)


def verdict(response):
    return response.headers["Egret-Denied"] or response.status


def test_every_condition_must_hold(egret, origin, start):
    run = start(ORDERS)
    tenant, cheap = {"X-Tenant": "acme-1"}, {"order": {"total": 99}}
    assert verdict(post(run, "/orders?dry_run=true", cheap, tenant)) == 200
    for response in (
        post(run, "/orders?dry_run=true&dry_run=false", cheap, tenant),
        post(run, "/orders?dry_run=true", cheap),
        post(run, "/orders?dry_run=true", {"order": {"total": 101}}, tenant),
    ):
        assert verdict(response) == "no_rule" and b"fails a condition of" in response.body
        assert b"egret allow" not in response.body
    assert [json.loads(seen.body) for seen in origin.requests] == [cheap]


def test_a_body_that_a_rule_cannot_read_is_denied_with_the_cause(egret, origin, start):
    run = start(
        "allow: [api.example.test]", "deny: [{host: api.example.test, body: {force: true}}]"
    )
    forced = b'{"force": true}'
    assert (
        verdict(post(run, "/", gzip.compress(forced), {"Content-Encoding": "gzip"})) == "deny_rule"
    )
    assert verdict(post(run, "/", forced, {"X-HTTP-Method-Override": "PUT"})) == "deny_rule"
    for body, headers, cause in [
        (b'{"force": false, "force": true}', {}, "duplicate keys"),
        (b'{"force": tru', {}, "malformed"),
        (forced, {"Content-Encoding": "lzma"}, "Content-Encoding is unknown"),
        (b"force=true", {"Content-Type": "application/x-www-form-urlencoded"}, "not JSON"),
    ]:
        response = post(run, "/", body, headers)
        assert verdict(response) == "body_unreadable" and cause in response.body.decode()
    huge = run.connect().begin("POST", "/", JSON | {"Content-Length": 65 << 20}).response()
    assert (huge.status, verdict(huge)) == (413, "body_too_large")
    assert origin.connections == 0


def test_a_condition_can_ask(egret, origin, start):
    run = start(
        "allow: [api.example.test]", "ask: [{host: api.example.test, body: {n: {min: 10}}}]"
    )
    assert verdict(post(run, "/", {"n": 9})) == 200
    client = run.connect().begin("POST", "/", JSON, b'{"n": 10}')
    egret("approve", egret.held()[0]["id"])
    assert verdict(client.response()) == 200 and origin.requests[1].body == b'{"n": 10}'


def test_only_listed_models_are_called(egret, origin, start):
    run = start(SMALL_MODELS)
    assert verdict(post(run, "/v1/messages", {"model": "small-1"})) == 200
    packed = zstandard.compress(b'{"model": "large"}')
    refused = post(run, "/v1/responses", packed, {"Content-Encoding": "zstd"})
    assert verdict(refused) == "no_rule" and b"allows the model large" in refused.body
    assert verdict(post(run, "/v1beta/models/large:generateContent", {})) == "no_rule"
    assert len(origin.requests) == 1
    run.finish()
    assert [r["acts"] for r in egret.audit()] == [["model:small-1"], *[["model:large"]] * 2]


def test_a_providers_tool_is_refused_until_it_is_allowed(egret, origin, start):
    run = start("allow: [api.example.test]")
    rule = "POST api.example.test/v1/messages provider_tools=web_search"
    refused = post(run, "/v1/messages", {"model": "m"} | SEARCH)
    assert verdict(refused) == "no_rule" and f"egret allow '{rule}'" in refused.body.decode()
    assert origin.connections == 0
    egret("allow", rule)
    assert verdict(post(run, "/v1/messages", SEARCH)) == 200
    assert verdict(post(run, "/v1/messages", {"mcp_servers": [{"type": "url"}]})) == "no_rule"


def test_grpc_to_a_model_is_refused_without_waiting_for_its_end(egret, start):
    run = start("allow: [api.example.test]")
    run.connect().open("POST", "/Service/BidiGenerateContent", {"Content-Type": "application/grpc"})
    assert egret.outcome()["detail"] == "a rule must read it, but it is gRPC"


def test_always_adds_the_rule_for_the_act(egret, start):
    run = start(SMALL_MODELS, "mode: ask")
    client = run.connect().begin("POST", "/v1/messages", JSON, b'{"model": "large"}')
    egret("approve", egret.held()[0]["id"], "--for", "always")
    assert verdict(client.response()) == 200
    assert "POST api.example.test/v1/messages models=large" in egret.policy.read_text()
    assert verdict(post(run, "/v1/messages", {"model": "large"})) == 200


def test_no_record_has_a_secret_that_was_sent_as_a_name(egret, start):
    token = "glpat-" + "madeUp0123456789abcd"
    run = start(SMALL_MODELS)
    for name in (token, KEY, "\x1b[2J"):
        assert verdict(post(run, "/v1/messages", {"model": name})) == "no_rule"
    written = run.finish() + "".join(log.read_text() for log in egret.state.rglob("*.jsonl"))
    assert token not in written and KEY not in written and "\x1b" not in written


@pytest.fixture
def heard(origin):
    """The messages that have reached a model's WebSocket, which answers each."""
    messages = []

    @origin.route("/v1/responses")
    def listen(exchange):
        for message in accept_websocket(exchange):
            messages.append(json.loads(message))
            send_text_frame(exchange, b"done")

    return messages


def open_socket(run):
    client = run.connect().begin("GET", "/v1/responses", UPGRADE)
    client.read_until()
    return client


@pytest.mark.parametrize("second", [{"model": "large"}, {"model": "small-1"} | SEARCH])
def test_each_message_on_a_websocket_is_judged(egret, start, heard, second):
    client = open_socket(start(SMALL_MODELS))
    client.send(b"\x01\x89\0\0\0\0" + b'{"model":').send(b"\x89\x80\0\0\0\0")
    client.send(b"\x80\x8a\0\0\0\0" + b'"small-1"}').read_until(b"done")
    client.send(client_frame(second))
    record = egret.outcome()
    assert (record["reason"], record["outcome"]) == ("message_refused", "cut_off")
    assert record["acts"][0] == "model:small-1" and len(record["acts"]) == 2
    assert heard == [{"model": "small-1"}]


def test_a_method_override_does_not_turn_that_off(egret, start, heard):
    run = start("allow: [api.example.test]", "ask: [PUT api.example.test]")
    headers = UPGRADE | {"X-HTTP-Method-Override": "PUT"}
    client = run.connect().begin("GET", "/v1/responses", headers)
    egret("approve", egret.held()[0]["id"])
    client.read_until()
    client.send(client_frame(SEARCH))
    record = egret.outcome()
    assert (record["reason"], record["other_methods"], heard) == ("message_refused", ["PUT"], [])


def test_a_reload_ends_a_websocket_only_if_the_rules_for_it_change(egret, governed, start, heard):
    client = open_socket(start("allow: [api.example.test]"))
    governed("allow: [api.example.test, other.example.test]")
    egret("reload")
    client.send(client_frame({"model": "large"})).read_until(b"done")
    governed(SMALL_MODELS)
    egret("reload")
    assert "the rules for its messages have changed" in egret.outcome()["error"]


def test_observe_allows_and_marks_and_the_rest_still_holds(egret, origin, start):
    run = start(
        "mode: observe", "allow: [api.example.test/known]", "deny: [DELETE api.example.test]"
    )
    key = {"X-Api-Key": run.env["API_KEY"]}
    assert run.get("/known").status == run.get("/new", headers=key).status == 200
    assert verdict(post(run, "/v1/messages", SEARCH)) == 200
    assert run.get(host="other.example.test", headers=key).status == 200
    assert [seen.headers["X-Api-Key"] for seen in origin.requests[1::2]] == [KEY, key["X-Api-Key"]]
    assert verdict(run.connect().request("DELETE", "/")) == "deny_rule"
    assert verdict(run.get(host="192.168.7.7")) == "private_address"
    assert verdict(run.get(headers={"X-Api-Key": "someone-elses"})) == "foreign_credential"
    assert "`mode: enforce` would have denied 3 requests" in run.finish()
    marks = [record.get("observed", False) for record in egret.audit()]
    assert marks == [False, True, True, True, False, False, False]
