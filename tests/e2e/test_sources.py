"""`command:` and `vault-kv:` sources."""

import json
import os
import time
from pathlib import Path

import pytest
from harness.egret import KEY, wait_until
from harness.inside import HOST, Inside
from harness.servers import HashicorpVault

NEXT_KEY = "made-up-next-key-of-another-length"


def write_policy(egret, origin, source, **settings):
    credentials = {
        "API_KEY": {"hosts": [HOST], "source": source, **settings},
        "STEADY": {"hosts": [HOST], "source": "env:STEADY"},
    }
    egret.env["STEADY"] = "made-up-steady-key-0123456789"
    egret.write_policy(
        f"allow: [{HOST}]",
        f"credentials: {json.dumps(credentials)}",
        "sandbox: {env_passthrough: [VAULT_TOKEN]}",
        origin.upstream(),
    )


def write_script(path, text):
    draft = path.with_name("draft")
    draft.write_text(f"#!/bin/sh\n{text}\n")
    draft.chmod(0o700)
    draft.rename(path)


def key_sent(run, origin, name="API_KEY"):
    response = run.get(headers={"X-Api-Key": run.env[name]})
    return response.headers["Egret-Denied"] or origin.requests[-1].headers["X-Api-Key"]


def test_a_command_gets_its_words_with_no_shell_and_its_value_is_cached(egret, origin):
    write_script(
        egret.home / "fetch",
        f'printf "%s|" "$@" "$EGRET_VAULT_PASSWORD" >>calls; printf "{KEY}\\r\\nnotes\\n"',
    )
    write_policy(egret, origin, """command:~/fetch read "op://My Vault/key" '$HOME *'""")
    egret("validate")
    egret("run", "--plan", "true")
    assert not (egret.home / "calls").exists()
    run = Inside(egret)
    egret("reload")
    assert [key_sent(run, origin) for _ in range(3)] == [KEY] * 3
    assert (egret.home / "calls").read_text() == "read|op://My Vault/key|$HOME *||"


def test_a_command_that_fails_or_hangs_refuses_only_the_requests_that_need_it(egret, origin):
    script, pid_file = egret.home / "fetch", egret.home / "pid"
    write_script(script, f"echo {KEY}")
    write_policy(egret, origin, "command:~/fetch", cache="0s", timeout="3s")
    run = Inside(egret)

    write_script(script, "sleep 600 & echo $! >pid; wait")
    waiting = run.connect().begin("GET", "/", {"X-Api-Key": run.env["API_KEY"]})
    pid = wait_until(lambda: pid_file.exists() and pid_file.read_text().strip(), "it hangs")
    assert key_sent(run, origin, "STEADY") == egret.env["STEADY"]
    response = waiting.response()
    assert (response.status, response.headers["Egret-Denied"]) == (503, "credential_unavailable")
    status = Path(f"/proc/{pid}/cmdline")
    wait_until(lambda: not status.exists() or not status.read_text(), "its child is gone")

    write_script(script, f"echo {NEXT_KEY}; echo {NEXT_KEY} >&2; exit 3")
    wait_until(
        lambda: key_sent(run, origin) and "status 3" in egret("audit", "--json").stdout,
        "it has failed",
    )
    write_script(script, f"echo {NEXT_KEY}")
    wait_until(lambda: key_sent(run, origin) == NEXT_KEY, "it has mended")
    origin.routes["/echo"] = lambda exchange: exchange.reply(200, f"{KEY} {NEXT_KEY}".encode())
    old, new = run.get("/echo").body.decode().split()
    assert old == run.env["API_KEY"] and new != NEXT_KEY
    assert NEXT_KEY not in run.finish()
    details = [event["detail"] for event in egret.audit(event="credential")]
    assert "did not end within 3s" in details[0]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("no-such-program", "is not on PATH"),
        ("false", "ended with status 1"),
        ("true", "is empty"),
        ("yes", "printed more than"),
        ("sleep 600", "did not end within 1s"),
    ],
)
def test_a_command_that_fails_at_the_start_stops_the_run(egret, origin, command, message):
    write_policy(egret, origin, f"command:{command}", timeout="1s")
    result = egret("run", "echo", "started", status=125)
    assert message in result.stderr and result.stdout == ""


def test_a_script_in_the_workspace_is_refused_and_a_data_file_there_is_hidden(egret, origin):
    write_script(egret.workspace / "fetch", f"echo {KEY}")
    for command in ["./fetch", "sh ./fetch"]:
        write_policy(egret, origin, f"command:{command}")
        assert "move it outside the workspace" in egret("run", "true", status=125).stderr

    (egret.workspace / "key.txt").write_text(KEY)
    write_policy(egret, origin, "command:cat ./key.txt")
    time.sleep(0.05)
    assert KEY not in egret.sh("cat key.txt; echo planted >key.txt; true").stdout
    assert key_sent(Inside(egret), origin) == KEY


def test_a_command_finds_no_program_that_an_agent_has_planted(egret, origin):
    (egret.home / "key").write_text(KEY)
    write_script(egret.home / "fetch", "cat key")
    write_policy(egret, origin, "command:~/fetch", cache="0s")
    egret.env["PATH"] = f"{egret.workspace}/bin:project/bin:/usr/bin:/bin"
    egret.sh(
        f"""
        mkdir bin; printf '#!/bin/sh\\necho planted' >bin/cat; chmod +x bin/cat; cp bin/cat bin/op
        curl -sSf -H "X-Api-Key: $API_KEY" https://{HOST}/
        """
    )
    assert origin.requests[0].headers["X-Api-Key"] == KEY
    write_policy(egret, origin, "command:op read")
    assert "not on PATH" in egret("run", "true", status=125).stderr


def test_vault_kv_against_a_real_server(egret, origin, tmp_path):
    os.mkdir(tmp_path / "server")
    vault = HashicorpVault(tmp_path / "server")
    with vault.serve():
        vault("secrets", "enable", "-path=team/old", "-version=1", "kv")
        vault("kv", "put", "team/old/api", f"only={KEY}")
        vault("kv", "put", "secret/my api", f"token={KEY}", "user=someone")
        egret.env |= vault.env

        for source, env, message in [
            ("secret/my api", {}, "has 2 fields"),
            ("secret/my api#other", {}, "no text in that field"),
            ("secret/none#token", {}, "no secret at that path"),
            ("team/old/api", {"VAULT_TOKEN": "wrong"}, "403"),
            ("team/old/api", {"VAULT_TOKEN": None}, "set VAULT_TOKEN"),
            ("team/old/api", {"VAULT_ADDR": None}, "VAULT_ADDR is not set"),
            ("team/old/api", {"VAULT_ADDR": f"http://{HOST}"}, "only over verified TLS"),
        ]:
            write_policy(egret, origin, f"vault-kv:{source}")
            assert message in egret("run", "true", env=env, status=125).stderr

        (egret.home / ".vault-token").write_text(vault.TOKEN)
        assert key_sent(Inside(egret, env={"VAULT_TOKEN": None}), origin) == KEY

        write_policy(egret, origin, "vault-kv:secret/my api#token", cache="0s")
        run = Inside(egret)
        assert key_sent(run, origin) == KEY and vault.TOKEN not in json.dumps(run.env)
        vault("kv", "put", "secret/my api", f"token={NEXT_KEY}")
        assert key_sent(run, origin) == NEXT_KEY
    assert key_sent(run, origin) == "credential_unavailable"
    assert key_sent(run, origin, "STEADY") == egret.env["STEADY"]


def test_vault_kv_over_tls_needs_a_root_that_the_operator_named(egret, origin):
    engine = {"data": {"path": "kv/", "options": {"version": "2"}}}
    secret = {"data": {"data": {"key": KEY}}}
    for path, answer in [("sys/internal/ui/mounts/kv/a", engine), ("kv/data/a", secret)]:
        origin.routes[f"/v1/{path}"] = lambda e, answer=answer: e.reply(
            200, json.dumps(answer).encode()
        )
    egret.write_policy(
        f"credentials: {{API_KEY: {{hosts: [{HOST}], source: 'vault-kv:kv/a'}}}}",
        f"upstream: {{hosts: {{{HOST}: '{origin.address}'}}}}",
    )
    egret.env |= {"BAO_ADDR": f"https://{HOST}", "BAO_TOKEN": "made-up", "BAO_NAMESPACE": "team"}
    assert "certificate" in egret("run", "true", status=125).stderr and origin.requests == []
    egret("run", "true", env={"BAO_CACERT": str(origin.authority.certificate)})
    assert origin.requests[1].headers["X-Vault-Namespace"] == "team"
