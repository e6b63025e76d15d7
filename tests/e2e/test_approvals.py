"""Held requests, and answers from the command line."""

import base64
import gzip
import os
import pwd

from harness.backends import every_backend
from harness.egret import KEY, PATIENCE, wait_until

ASKING = "allow: [api.example.test]\nask: ['PUT,DELETE api.example.test/repos/**']"
GITHUB_TOKEN = "glpat-" + "madeUp0123456789abcd"


def put(run, target="/repos/a", body=b"{}", headers=()):
    return run.connect().begin("PUT", target, headers, body)


def verdict(client):
    response = client.response()
    return response.headers["Egret-Denied"] or response.status


def test_a_request_is_held_unsent_while_others_carry_on(egret, origin, start):
    run = start(ASKING)
    client = put(run, "/repos/a?force=1", b'{"title": "hi"}', {"X-Api-Key": run.env["API_KEY"]})
    (held,) = egret.held()
    assert (held["method"], held["host"], held["path"]) == ("PUT", "api.example.test", "/repos/a")
    assert (held["credentials"], held["preview"]) == (["API_KEY"], '{"title": "hi"}')
    assert origin.connections == 0
    assert run.get().status == 200
    shown = egret("approvals").stdout
    assert (
        f"{held['id']}  PUT https://api.example.test/repos/a?force=1" in shown
        and "API_KEY" in shown
    )

    egret("approve", held["id"])
    assert verdict(client) == 200
    assert (origin.requests[1].body, origin.requests[1].headers["X-Api-Key"]) == (
        b'{"title": "hi"}',
        KEY,
    )
    assert f"egret approve {held['id']}" in run.finish()
    asked, answered = egret.audit(event="approval")
    assert (asked["result"], answered["result"], answered["for"]) == ("asked", "approved", "once")
    assert (answered["by"], answered["via"]) == (pwd.getpwuid(os.getuid()).pw_name, "cli")
    assert (egret.audit()[1]["decision"], egret.audit()[1]["approval"]) == ("allow", held["id"])


@every_backend
def test_a_real_client_waits_for_its_answer(egret, governed):
    governed(ASKING)
    process = egret.start("run", "curl", "-s", "-X", "DELETE", "https://api.example.test/repos/a")
    egret("approve", egret.held()[0]["id"])
    assert process.communicate(timeout=PATIENCE)[0] == "ok\n"


def test_a_denial_and_a_timeout_send_nothing(egret, origin, governed, start):
    run = start(ASKING)
    client = put(run)
    egret("deny", egret.held()[0]["id"])
    assert verdict(client) == "approval"
    governed(ASKING, "approval: {timeout: 1s}")
    egret("reload")
    assert verdict(put(run)) == "approval"
    assert [r["result"] for r in egret.audit(event="approval")] == [
        "asked",
        "denied",
        "asked",
        "timed_out",
    ]
    late = egret.audit(event="approval")[-1]["id"]
    assert "nobody answered in time" in egret("approve", late, status=2).stderr
    assert origin.connections == 0


def test_identical_requests_share_a_prompt_and_no_other_does(egret, origin, start):
    run = start(ASKING)
    twins = [put(run) for _ in range(3)]
    wait_until(lambda: egret.held()[0]["count"] == 3, "all three wait")
    late_body = b"{}" + b" " * 5000
    others = [
        put(run, body=late_body + b"1"),
        put(run, body=late_body + b"2"),
        put(run, "/repos/a?x"),
        put(run, headers={"X-Mode": "force"}),
    ]
    egret("approve", egret.held(5)[0]["id"])
    assert [verdict(client) for client in twins] == [200] * 3
    others.append(put(run))
    assert len(egret.held(5)) == len(others) and len(origin.requests) == 3


def test_an_answer_for_the_run_covers_that_method_path_and_credential(egret, start):
    run = start(ASKING)
    first, second = put(run), put(run, body=b"other")
    egret("approve", egret.held(2)[0]["id"], "--for", "run")
    assert [verdict(client) for client in (first, second, put(run, body=b"third"))] == [200] * 3
    waiting = [
        put(run, "/repos/b"),
        run.connect().begin("DELETE", "/repos/a"),
        put(run, headers={"X-Api-Key": run.env["API_KEY"]}),
        put(start(ASKING)),
    ]
    assert len(egret.held(len(waiting))) == 4


def test_mode_ask_holds_first_contact_and_always_adds_a_trusted_rule(egret, start):
    run = start("mode: ask  # a comment", "deny: [other.example.test]")
    assert run.get(host="other.example.test").headers["Egret-Denied"] == "deny_rule"
    client = run.connect().begin("GET", "/docs")
    (held,) = egret.held()
    assert (
        "added `GET api.example.test/docs`"
        in egret("approve", held["id"], "--for", "always").stderr
    )
    assert (verdict(client), run.get("/docs").status) == (200, 200)
    assert "# a comment" in egret.policy.read_text()
    assert egret("run", "curl", "-s", "https://api.example.test/docs").stdout == "ok\n"
    assert egret.audit(event="approval")[1]["via"] == "cli"


def test_a_held_name_is_not_even_resolved(egret, name_server, start):
    run = start("mode: ask")
    client = run.connect("secret-data.unmapped.test").begin("GET", "/")
    egret("deny", egret.held()[0]["id"])
    assert verdict(client) == "approval"
    assert "secret-data" not in str(name_server.questions)
    client = run.connect("approved.unmapped.test").begin("GET", "/")
    egret("approve", egret.held()[0]["id"])
    assert verdict(client) == 502 and "approved" in str(name_server.questions)


def test_always_changes_nothing_where_it_cannot_be_given(egret, start):
    run = start("mode: ask", "ask: [PUT api.example.test]")
    clients = [put(run)]
    egret.held()
    clients.append(run.connect().begin("GET", "/"))
    by_rule, by_mode = egret.held(2)
    assert (
        "an `ask` rule matches it"
        in egret("approve", by_rule["id"], "--for=always", status=2).stderr
    )
    edited = egret.policy.read_text() + "# edited by somebody\n"
    egret.policy.write_text(edited)
    assert "egret trust" in egret("approve", by_mode["id"], "--for=always", status=2).stderr
    assert (egret.policy.read_text(), len(egret.held(2))) == (edited, 2)


def test_a_reload_decides_what_is_held(egret, governed, start):
    run = start("mode: ask")
    allowed, denied = run.connect().begin("GET", "/a"), run.connect().begin("GET", "/b")
    egret.held(2)
    governed("mode: ask", "allow: [api.example.test/a]", "deny: [api.example.test/b]")
    egret("reload")
    assert (verdict(allowed), verdict(denied), egret.held(0)) == (200, "deny_rule", [])


def test_dlp_asks_and_the_preview_hides_what_it_found(egret, origin, start):
    run = start("allow: [api.example.test]", "dlp: {secrets: ask}")
    assert verdict(put(run)) == 200
    body = gzip.compress(f"token={GITHUB_TOKEN} \x1b[2J\nanswer      forged".encode())
    client = put(run, body=body, headers={"Content-Encoding": "gzip"})
    (held,) = egret.held()
    assert (held["reason"], held["choices"]) == ("dlp", ["once", "run"])
    shown = egret("approvals").stdout
    assert "| token=" in shown and "| answer      forged" in shown and "\x1b" not in shown
    assert GITHUB_TOKEN not in shown + str(held)
    egret("approve", held["id"], "--for", "run")
    assert (verdict(client), origin.requests[1].body) == (200, body)
    another = put(run, body=GITHUB_TOKEN.replace("0123", "9876").encode())
    egret("deny", egret.held()[0]["id"])
    assert verdict(another) == "approval"


def test_what_is_always_denied_is_not_asked_about(egret, start):
    run = start(ASKING)
    assert verdict(put(run, body=KEY.encode())) == "dlp"
    assert verdict(put(run, headers={"X-Api-Key": "sk-somebody-elses"})) == "foreign_credential"
    assert egret.audit(event="approval") == []


def test_an_open_ended_body_is_shown_only_when_it_is_whole(egret, origin, start):
    run = start(ASKING)
    call = run.connect().open("PUT", "/repos/a")
    call.write(b"harmless")
    assert (run.get().status, egret.listing("approvals")) == (200, [])
    call.write(b" and the rest")
    call.end()
    assert egret.held()[0]["preview"] == "harmless and the rest"


def test_pending_prompts_are_capped_and_go_with_their_requests(egret, start):
    run = start(ASKING)
    clients = [put(run, f"/repos/{number}") for number in range(32)]
    gone = egret.held(32)[0]["id"]
    response = put(run, "/repos/more").response()
    assert (response.headers["Egret-Denied"], response.headers["Retry-After"]) == ("approval", "30")
    for client in clients:
        client.close()
    egret.held(0)
    assert "its request has ended" in egret("approve", gone, status=2).stderr


def test_a_held_request_spends_nothing_until_it_is_approved(egret, start):
    run = start(ASKING, "limits: {max_requests: 1, on_limit: deny}")
    client = put(run)
    (held,) = egret.held()
    assert run.get().status == 200
    egret("approve", held["id"])
    assert (verdict(client), verdict(put(run))) == ("limit", "limit")


def test_an_unknown_id_and_a_second_answer_change_nothing(egret, origin, start):
    run = start(ASKING)
    client = put(run)
    (held,) = egret.held()
    assert "egret approvals" in egret("approve", "12345678", status=2).stderr
    assert "once, run or always" in egret("approve", held["id"], "--for", "ever", status=2).stderr
    egret("deny", held["id"])
    assert "it was denied by" in egret("approve", held["id"], status=2).stderr
    assert (verdict(client), origin.connections) == ("approval", 0)


def test_the_agent_cannot_answer_for_itself(egret, governed, origin):
    governed(
        ASKING, f"sandbox: {{read: [{egret.home}/.local, {os.path.dirname(egret.command()[0])}]}}"
    )
    (egret.home / ".local").mkdir(exist_ok=True)
    script = f"""curl -s -X PUT https://api.example.test/repos/a & read id
        ls {egret.state}/runs; EGRET_HOME={egret.state} {egret.command()[0]} approve $id; echo $?"""
    process = egret.start("run", "sh", "-c", script)
    output = process.communicate(egret.held()[0]["id"] + "\n", timeout=PATIENCE)[0]
    assert (output, origin.connections) == ("2\n", 0)


def test_the_bell_rings_and_the_desktop_is_told_but_the_screen_is_the_agents(
    egret, governed, terminal
):
    programs, told = egret.root / "programs", egret.root / "told"
    programs.mkdir()
    (programs / "notify-send").write_text(
        f'#!/bin/sh\nprintf "%s\\n" "$@" >{told}.new; mv {told}.new {told}\n'
    )
    (programs / "notify-send").chmod(0o755)
    governed(ASKING)
    terminal.type(
        f"DISPLAY=:9 PATH={programs}:$PATH egret run curl -gX PUT 'https://api.example.test/repos/<b>'\n",
        then="another terminal\r\n\a",
    )
    (held,) = egret.held()
    wait_until(told.exists, "the desktop is told")
    assert f"/repos/&lt;b&gt;\negret approve {held['id']}" in told.read_text()
    egret("approve", held["id"])
    terminal.expect("^ok")


def test_serve_holds_on_many_threads_and_over_http2(egret, governed, origin, serve):
    governed(ASKING)
    client = serve("--threads", 3).client()
    twins = [put(client) for _ in range(6)]
    wait_until(lambda: egret.held()[0]["count"] == 6, "all wait")
    shared = client.connect_http2()
    call = shared.open("DELETE", "/repos/a", end=True)
    assert shared.request("GET", "/").status == 200
    for held in egret.held(2):
        egret("approve", held["id"])
    assert ([verdict(twin) for twin in twins], call.head().status) == ([200] * 6, 200)


def test_explain_says_that_it_would_ask(egret, governed):
    governed(ASKING)
    result = egret("policy", "explain", "PUT", "api.example.test/REPOS/a", status=3)
    assert result.stdout.startswith("ask: PUT")


def test_an_override_is_shown_and_a_login_in_any_header_is_not(egret, start):
    run = start(ASKING)
    login = base64.b64encode(f"u:{GITHUB_TOKEN}".encode()).decode()
    headers = {"X-Other": f"Basic {login}", "X-Pad": "x" * 3000, "X-HTTP-Method-Override": "DELETE"}
    client = run.connect().begin("POST", "/repos/a", headers, b"")
    (held,) = egret.held()
    assert held["summary"].startswith("POST (as DELETE) ") and login not in str(held)
    assert "acts as     DELETE" in egret("approvals").stdout
    client.close()


def test_trailers_are_part_of_what_is_approved(egret, start):
    run = start(ASKING)
    calls = [run.connect().open("PUT", "/repos/a") for _ in range(2)]
    for number, call in enumerate(calls):
        call.write(b"same")
        call.end({"X-Note": number})
    assert sorted(held["headers"][-1] for held in egret.held(2)) == ["X-Note: 0", "X-Note: 1"]


def test_a_reload_releases_nothing_that_its_dlp_might_ask_about(egret, governed, origin, start):
    client = put(start(ASKING), body=GITHUB_TOKEN.encode())
    egret.held()
    governed("allow: [api.example.test]", "dlp: {secrets: ask}")
    egret("reload")
    egret("deny", egret.held()[0]["id"])
    assert (verdict(client), origin.connections) == ("approval", 0)


def test_a_body_too_large_to_hold_is_told_which_rule_would_allow_it(start):
    response = start("mode: ask").connect().request("PUT", "/big", {"Content-Length": 70 << 20})
    assert response.status == 413 and b"egret allow 'PUT api.example.test/big'" in response.body
