"""`egret mcp`. Where the server is `cat`, a message that passes comes straight back."""

import json
import os
import resource
import signal

import pytest
from harness.egret import BINARY, PATIENCE, wait_until
from harness.mcp import Talk, call, reason_of, tool_list

RULES = "allow: [{mcp: stdio/cat, tools: [read_*]}]\nask: [{mcp: stdio, tools: [send]}]"
SECRET = "glpat-" + "madeUp0123456789abcd"


@pytest.fixture
def guard(egret):
    def begin(*sections, command=("cat",), **options):
        egret.write_policy(*sections)
        return Talk(egret.start("mcp", "--name", "cat", *command, **options))

    return begin


def passes(talk, message):
    return talk.ask(message) == message


def test_each_message_is_in_a_signed_chain(egret, guard):
    talk = guard(RULES, command=["sh", "-c", "echo oops >&2; cat; exit 7", SECRET])
    assert passes(talk, call("read_a", key=SECRET))
    assert passes(talk, [call("read_a"), call("read_" + SECRET, 2)])
    refused = talk.ask([call("read_a", "a"), call("erase", 2)])
    assert [(one["id"], reason_of(one)) for one in refused] == [("a", "no_rule"), (2, "no_rule")]
    assert reason_of(talk.ask(call(SECRET))) == "no_rule"
    talk.send({"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "erase"}})
    said = talk.finish(7)
    assert "oops" in said and "egret allow 'mcp:stdio/cat tools=erase'" in said

    events = egret.audit(event=None)
    assert [event["event"] for event in events] == ["run_start", *["mcp"] * 5, "run_end"]
    assert events[0]["command"] == ["sh"]
    first = events[1]
    assert (first["server"], first["decision"], first["acts"]) == ("cat", "allow", ["tool:read_a"])
    assert (first["findings"], first["observed"]) == (["secret"], False)
    assert first["rule"].startswith("mcp:stdio/cat")
    assert (events[-1]["exit_status"], events[-1]["denied"]) == (7, 3)
    kept = "".join(file.read_text() for file in egret.state.rglob("*.json*"))
    assert SECRET not in said + kept
    last = egret("audit", "--deny").stdout.splitlines()[-1].split()
    assert last[4:] == ["deny", "no_rule", "MCP", "stdio/cat", "acts=tool:erase"]
    assert "MCP stdio/cat" in egret("why").stdout
    assert "a secret" in egret("audit", "report", status=None).stdout
    assert "1 sealed" in egret("audit", "verify").stdout


def test_an_unreadable_line_never_reaches_the_server(guard):
    talk = guard(RULES)
    good, bad = json.dumps(call("read_a")), json.dumps(call("erase"))
    for line, caller in [
        (good.replace('"name"', '"name": "erase", "name"'), 1),
        (good.replace("{}", f'{{"a":\r{bad}\r}}'), 1),
        (good + bad, 1),
        (good[:-3], 1),
        ("hello", None),
    ]:
        reply = talk.ask(line)
        assert (reply["id"], reason_of(reply)) == (caller, "body_unreadable")
    reply = talk.ask(call("read_a", 9, text="x" * (64 << 20)))
    assert (reply["id"], reason_of(reply)) == (9, "body_too_large")
    assert talk.ask(f"\n{good}\r") == call("read_a")
    talk.finish()


def test_a_servers_lines_are_filtered_and_screened(egret):
    egret.write_policy(RULES, "dlp: {secrets: {action: deny, responses: true}}")
    hidden = json.dumps(tool_list("erase"))
    lines = [
        "a banner",
        json.dumps(tool_list("erase", "read_a", "send")),
        f'{{"a":\r{hidden}\r}}',
        hidden[:-1],
        json.dumps({"id": 4, "result": {"text": SECRET}}),
    ]
    (egret.workspace / "lines").write_text("\n".join(lines))
    out = egret("mcp", "cat", "lines", text=False).stdout.decode().split("\n")
    assert out[0] == "a banner" and json.loads(out[1]) == tool_list("read_a", "send")
    assert out[2] == f'{{"a": {hidden} }}'
    assert [reason_of(json.loads(line)) for line in out[3:5]] == ["list_unreadable", "dlp"]


def test_a_client_that_writes_before_it_reads_is_not_stuck(egret):
    egret.write_policy(RULES)
    process = egret.start("mcp", "cat")
    text = "".join(json.dumps(call("read_a", n, text="x " * 5000)) + "\n" for n in range(100))
    process.stdin.write(text)
    assert process.communicate(timeout=PATIENCE)[0] == text


def test_held_calls(egret, guard):
    talk = guard(RULES, "mode: ask", "dlp: {secrets: ask}")
    talk.send(call("send", 1))
    (held,) = egret.held()
    assert (held["method"], held["url"], held["choices"]) == ("MCP", "stdio/cat", ["once", "run"])
    egret("approve", held["id"], "--for", "run")
    assert talk.next() == call("send", 1) and passes(talk, call("send", 2))

    talk.send(call("write", 3))
    egret("approve", egret.held()[0]["id"], "--for", "always")
    assert talk.next() == call("write", 3) and passes(talk, call("write", 4))
    assert "mcp:stdio/cat tools=write" in egret.policy.read_text()

    talk.send(call("read_a", 5, key=SECRET))
    assert SECRET not in str(egret.held())
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 5}}
    assert passes(talk, cancel) and egret.listing("approvals") == []

    talk.send(call("erase", 6))
    egret.held()
    egret.write_policy(RULES, "approval: {timeout: 1s}")
    egret("reload")
    assert reason_of(talk.next()) == "no_rule"
    assert (
        "none came in time" in talk.ask([call("send", 7), call("read_a", 8)])[0]["error"]["message"]
    )
    talk.finish()


def test_a_batch_shows_its_repeats_and_a_held_cancellation_cancels(egret, guard):
    talk = guard("ask: [mcp: stdio/cat]")
    talk.send([call("send", 1, to="ada"), call("send", 2, to="eve")])
    (held,) = egret.held()
    assert held["acts"] == ["2 times tool:send"]
    talk.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}})
    assert [reason_of(one) for one in talk.next()] == ["approval", "approval"]
    assert [one["acts"] for one in egret.held()] == [["mcp:notifications/cancelled"]]
    talk.finish()


def test_a_server_is_told_that_its_request_was_withheld(egret):
    egret.write_policy(RULES, "dlp: {secrets: {action: deny, responses: true}}")
    asking = json.dumps({"id": 7, "method": "sampling/createMessage", "params": [SECRET]})
    script = 'echo "$0"; head -n 1 >answer'
    process = egret.start("mcp", "--name", "cat", "sh", "-c", script, asking)
    assert process.wait(PATIENCE) == 0 and process.communicate()[0] == ""
    answer = json.loads((egret.workspace / "answer").read_text())
    assert (answer["id"], reason_of(answer)) == (7, "dlp")


def test_observing_limits_and_what_does_not_apply(egret, guard):
    talk = guard(
        """
        mode: observe
        allow: [api.example.test, {mcp: stdio, tools: [slow], rate: 1/h}]
        credentials: {API_KEY: {hosts: [api.example.test]}}
        sandbox: {hide: [.env]}
        limits: {max_requests: 2, max_tokens: 5}
        """
    )
    assert passes(talk, call("any")) and passes(talk, call("slow"))
    assert "has a rate of 1/h" in talk.ask(call("slow"))["error"]["message"]
    assert "max_requests" in talk.ask(call("any"))["error"]["message"]
    said = talk.finish(137)
    assert "do not apply to it: the rules about hosts, credentials, sandbox, max_tokens" in said
    assert [event["observed"] for event in egret.audit(event="mcp")] == [True, False, False, False]


def test_nothing_passes_while_the_log_cannot_be_written(egret, guard):
    def ignore_full_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)

    talk = guard(RULES, preexec_fn=ignore_full_files, restore_signals=False)
    assert passes(talk, call("read_a"))
    limits = resource.prlimit(talk.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(talk.process.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
    assert reason_of(talk.ask(call("read_b"))) == "audit_unavailable"
    resource.prlimit(talk.process.pid, resource.RLIMIT_FSIZE, limits)
    assert passes(talk, call("read_c"))
    talk.finish()
    egret("audit", "verify")


@pytest.mark.parametrize("end", ["input", "signal", "kill", "crash"])
def test_no_process_is_left_behind(egret, guard, end):
    script = 'setsid sleep 300 & a=$!; sleep 300 & echo "[$$, $a, $!]"; cat'
    talk = guard(RULES, command=["sh", "-c", script])
    processes = talk.next()
    if end == "kill":
        egret("kill", egret.listing("ps")[0]["run"])
    elif end != "input":
        talk.process.send_signal(signal.SIGTERM if end == "signal" else signal.SIGKILL)
        talk.process.wait(PATIENCE)
    talk.finish({"input": 0, "signal": 143, "kill": 137, "crash": -9}[end])
    wait_until(lambda: not any(os.path.exists(f"/proc/{p}") for p in processes), "all have ended")


def test_a_server_that_outlives_its_client_is_ended(egret):
    process = egret.start("mcp", "sleep", "300")
    process.stdout.close()
    assert process.wait(PATIENCE) == 143
    process.communicate()


def test_what_keeps_it_from_starting(egret):
    assert "egret mcp -- COMMAND" in egret("mcp", status=2).stderr
    assert "--name" in egret("mcp", "uvx", "--from", "a", "b", status=2).stderr
    assert "cannot run absent" in egret("mcp", "absent", status=125).stderr
    line = json.dumps(call("read_a")) + "\n"
    assert egret("mcp", "--allow", "mcp:stdio tools=read_a", "cat", input=line).stdout == line
    bare = egret("mcp", "--name", "a", "sh", "-c", "cat; env >&2", input=line)
    assert "no rule allows a session" in bare.stderr and "EGRET_VAULT" not in bare.stderr
    assert reason_of(json.loads(bare.stdout)) == "no_rule"
    egret.policy.write_text("version: 1\n" + RULES)
    untrusted = egret("mcp", "cat", input="y\n", status=125)
    assert "egret trust" in untrusted.stderr and untrusted.stdout == ""


def test_inside_a_sandbox(egret):
    egret.write_policy(RULES, f"sandbox: {{read: [{os.path.dirname(BINARY)}]}}")
    line = json.dumps(call("read_a")) + "\n"
    assert "is not trusted" in egret.sh(f"{BINARY} mcp cat", status=125).stderr
    assert egret.sh(f"{BINARY} mcp -c egret.yaml cat", input=line).stdout == line
    assert egret.audit(event="mcp") == []
