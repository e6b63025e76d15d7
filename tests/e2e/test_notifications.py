"""Alerts to webhooks and ntfy, and approvals from a phone through a real ntfy server."""

import json
import threading
import urllib.request

import pytest
from harness.egret import wait_until
from harness.inside import Inside
from harness.origin import Origin
from harness.servers import Ntfy, free_port

ALLOW = "allow: [api.example.test]"
SECRET = "glpat-" + "madeUp0123456789abcd"


@pytest.fixture
def ntfy(tmp_path, request):
    (tmp_path / "ntfy").mkdir()
    with Ntfy(tmp_path / "ntfy", getattr(request, "param", False)).serve() as server:
        yield server


@pytest.fixture
def hook():
    with Origin() as server:
        server.url = f"http://{server.address}/hook/made-up-path"
        yield server


def alerts_at(hook):
    return [json.loads(seen.body) for seen in hook.requests if seen.body]


def test_a_webhook_gets_the_chosen_events_up_to_the_kill(egret, governed, hook):
    egret("vault", "add", "HOOK_URL", input=hook.url)
    egret.env["HOOK_TOKEN"] = "made-up-hook-token"
    governed(
        ALLOW,
        """
        limits: {max_requests: 5}
        sandbox: {env_passthrough: [HOOK_*]}
        alerts:
          - webhook: vault:HOOK_URL
            token: env:HOOK_TOKEN
            events: [denial, finding, budget, limit]
        """,
    )
    script = f"""env; curl -sg 'https://other.example.test/<!channel>'
        curl -s https://api.example.test/ -d {SECRET}
        while :; do curl -s https://api.example.test/; done"""
    assert "made-up-hook-token" not in egret.sh(script, status=137).stdout
    denial, finding, budget, limit = alerts_at(hook)[:4]
    assert (denial["event"], denial["reason"], denial["agent"]) == ("denial", "no_rule", "coder")
    assert "/<!channel>" in denial["message"] and "<" not in denial["text"]
    assert "https[:]//other[.]example[.]test/" in denial["text"]
    assert (finding["event"], finding["run"]) == ("finding", egret.audit()[0]["run"])
    assert (budget["limit"], budget["used"], budget["max"]) == ("max_requests", "4", "5")
    assert (limit["event"], limit["action"]) == ("limit", "kill")
    assert SECRET not in str(alerts_at(hook))
    assert hook.requests[0].headers["Authorization"] == "Bearer made-up-hook-token"


def test_a_flood_of_denials_is_a_few_alerts_and_a_count(egret, governed, hook):
    governed(f"alerts: [{{webhook: '{hook.url}', events: denial}}]")
    egret("run", "curl", "-s", "https://api.example.test/[1-50]")
    assert [alert.get("left_out") for alert in alerts_at(hook)] == [None] * 10 + [40]


def test_denials_are_not_sent_unless_they_are_chosen(egret, governed, hook):
    governed(f"alerts: [{{webhook: '{hook.url}'}}]")
    egret("run", "curl", "-s", "https://api.example.test/")
    assert hook.requests == []


def test_an_alert_is_tried_again_and_a_failure_is_told_without_the_url(egret, governed, hook):
    statuses = [403, 200, 404]
    hook.default_route = lambda exchange: (
        exchange.read_body(),
        exchange.reply(statuses.pop(0) if statuses else 404),
    )
    governed(f"alerts: [{{webhook: '{hook.url}', events: denial}}]")
    run = Inside(egret)
    run.get("/first"), run.get("/second")
    wait_until(lambda: not statuses, "all are tried")
    said = run.finish()
    assert ["/first" in alert["message"] for alert in alerts_at(hook)[:3]] == [True, True, False]
    assert f"a notification to {hook.address} was not sent" in said and "made-up-path" not in said


def test_an_alerts_secret_must_be_there_at_the_start(egret, governed):
    governed("alerts: [{webhook: 'env:HOOK_URL'}]")
    assert "HOOK_URL" in egret("run", "true", status=125).stderr


def test_an_alert_reaches_ntfy(egret, governed, ntfy):
    governed(f"alerts: [{{ntfy: '{ntfy.url}/alerts'}}]", "limits: {max_duration: 1s}")
    egret("run", "sleep", "300", status=137)
    near, over = ntfy.messages("alerts", 2)
    assert "80% of max_duration" in near["message"] and over["title"].startswith("coder: limit")


@pytest.mark.parametrize("ntfy", [True], indirect=True)
def test_a_phone_gives_each_answer_through_a_private_server(egret, governed, origin, ntfy):
    egret.env |= {"NTFY_URL": f"{ntfy.url}/topic", "NTFY_KEY": ntfy.token}
    governed("mode: ask", "approval: {ntfy: {url: 'env:NTFY_URL', token: 'env:NTFY_KEY'}}")
    run = Inside(egret)
    key = {"X-Api-Key": run.env["API_KEY"]}
    for number, label in enumerate(["Allow once", "Deny", "Allow for run", "Always allow"], 1):
        client = run.connect().begin("POST", f"/{number}", key, f"hello {SECRET}".encode())
        prompt, offer = ntfy.messages("topic", 2 * number)[-2:]
        assert f"POST https://api.example.test/{number}\nCredential: API_KEY\n" in prompt["message"]
        assert "hello" in prompt["message"] and SECRET not in prompt["message"]
        assert ntfy.token not in str(prompt)
        ntfy.tap(offer if label == "Always allow" else prompt, label)
        assert client.response().status == (403 if label == "Deny" else 200)
    assert [seen.target for seen in origin.requests] == ["/1", "/3", "/4"]
    assert "POST api.example.test/4" in egret.policy.read_text()
    answers = [(r["result"], r["for"], r["via"]) for r in egret.audit(event="approval")[1::2]]
    assert answers == [
        ("approved", "once", "ntfy"),
        ("denied", "", "ntfy"),
        ("approved", "run", "ntfy"),
        ("approved", "always", "ntfy"),
    ]
    assert "warning" not in run.finish()


def test_only_a_buttons_own_token_answers_and_only_once(egret, governed, origin, ntfy):
    governed("ask: [api.example.test]", f"approval: {{ntfy: '{ntfy.url}/topic'}}")
    run = Inside(egret)
    client = run.connect().begin("GET", "/")
    (prompt,), (held,) = ntfy.messages("topic", 1), egret.held()
    for guess in (held["id"], f"approve {held['id']}", "0" * 32):
        urllib.request.urlopen(f"{ntfy.url}/topic-reply", guess.encode()).close()
    ntfy.tap(prompt, "Deny")
    assert client.response().status == 403

    again = run.connect().begin("GET", "/")
    ntfy.messages("topic", 2)
    ntfy.tap(prompt, "Allow once")
    assert "it was denied by" in ntfy.messages("topic", 3)[2]["message"]
    egret("deny", egret.held()[0]["id"])
    assert (again.response().status, origin.connections) == (403, 0)
    assert "the agent can read this topic's name" in run.finish()


def test_no_rule_lets_the_agent_reach_the_server_that_answers_come_from(egret, ntfy):
    place = ntfy.url.removeprefix("http://")
    egret.env["NTFY_URL"] = f"{ntfy.url}/topic"
    egret.write_policy(
        f"allow: ['http://{place}']",
        "upstream: {allow_cidrs: [127.0.0.0/8]}",
        "approval: {ntfy: 'env:NTFY_URL'}",
    )
    output = egret("run", "curl", "-s", "--noproxy", "", f"{ntfy.url}/topic/json?poll=1").stdout
    assert "(approval_server)" in output


def test_an_unreachable_server_leaves_the_command_line_working(egret, governed):
    governed(
        "ask: [api.example.test]", f"approval: {{ntfy: 'http://127.0.0.1:{free_port()}/topic'}}"
    )
    run = Inside(egret)
    client = run.connect().begin("GET", "/")
    egret("approve", egret.held()[0]["id"])
    assert client.response().status == 200
    other = run.connect().begin("GET", "/other")
    assert any("a notification to 127.0.0.1" in line for line in run.process.stderr)
    egret("deny", egret.held()[0]["id"])
    assert other.response().status == 403
    run.finish()
    assert run.process.returncode == 0


def test_prompts_that_are_withdrawn_at_once_do_not_crowd_out_the_next(egret, governed, hook):
    governed("mode: ask", f"approval: {{ntfy: 'http://{hook.address}/topic'}}")
    answering = threading.Event()
    hook.default_route = lambda exchange: (exchange.read_body(), answering.wait(), exchange.reply())
    run = Inside(egret)
    for number in range(5):
        client = run.connect().begin("GET", f"/gone/{number}")
        egret.held()
        client.close()
        egret.held(0)
    client = run.connect().begin("GET", "/live")
    answering.set()
    wait_until(lambda: "/live" in str(alerts_at(hook)), "the live one is sent")
    assert str(alerts_at(hook)).count("/gone/") <= 1
