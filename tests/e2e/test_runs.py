"""Detached runs, and `ps`, `logs`, `stop`, `restart` and `kill`."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness.backends import every_backend
from harness.egret import KEY, PATIENCE, wait_until
from harness.served import policy_text
from harness.terminal import processes_naming, state_of

ALLOW = "allow: [api.example.test]"
STUBBORN = "trap '' TERM; echo ready; sleep 300"


def await_output(egret, run, text):
    wait_until(lambda: text in egret("logs", run).stdout, f"it prints {text}")


def ended(egret):
    return [(row["state"], row["exit_status"]) for row in egret.listing("ps", "--all")]


@pytest.fixture
def two_agents(egret, origin, serve):
    @origin.route("/stream")
    def stream(exchange):
        exchange.begin()
        exchange.await_cancel()

    folder = egret.root / "policies"
    folder.mkdir()
    for name in ("a", "b"):
        (folder / f"{name}.yaml").write_text(policy_text(origin, name, ALLOW))
    return serve("-c", folder, "--threads", 2)


@every_backend
def test_a_detached_run_is_listed_and_its_output_is_kept(egret, governed):
    governed(ALLOW)
    script = "cat; curl -s https://api.example.test/; echo to stderr >&2; sleep 300"
    run = egret.detach("--name", "night", "sh", "-c", script, input="unread")
    await_output(egret, "night", "to stderr")
    assert egret("logs", run).stdout == "ok\nto stderr\n"
    (row,) = egret.listing("ps")
    assert (row["run"], row["agent"], row["name"], row["state"]) == (
        run,
        "coder",
        "night",
        "running",
    )
    assert (row["credentials"], row["requests"], row["detached"]) == (["API_KEY"], 1, True)
    assert egret("ps").stdout.splitlines()[1].split()[:4] == [run, "night", "coder", "running"]


@every_backend
def test_kill_ends_the_whole_tree_and_seals_the_log(egret, tmp_path):
    # The marker is put together inside: egret has the script too, and may still be exiting.
    script = f'stay="{STUBBORN}; : $0-inside"; setsid sh -c "$stay" & exec sh -c "$stay"'
    process = egret.start("run", "sh", "-c", script, tmp_path)
    assert [process.stdout.readline() for _ in range(2)] == ["ready\n"] * 2
    assert "killed run" in egret("kill", "project").stderr
    assert processes_naming(f"{tmp_path}-inside") == []
    assert "sealed" in egret("audit", "verify", "--json").stdout
    assert "was killed: the operator killed the agent" in process.communicate(timeout=PATIENCE)[1]
    assert (process.returncode, ended(egret)) == (137, [("killed", 137)])
    (order,) = egret.audit(event="control")
    assert (order["action"], order["via"]) == ("kill", "cli") and order["by"]
    assert egret.audit(event="run_end")[0]["cause"] == "killed"


def test_kill_cuts_a_stream_whose_socket_outlives_the_sandbox(inside, keyed, origin):
    origin.default_route = lambda exchange: (exchange.begin(), exchange.await_cancel())
    call = inside.connect().open("GET", "/", end=True).head()
    keyed("kill", "--all")
    with pytest.raises(OSError):
        list(call.chunks())
    inside.finish()
    assert keyed.outcome()["outcome"] == "cut_off"


def test_kill_reaches_a_suspended_run(egret):
    process = egret.start("run", "sh", "-c", STUBBORN)
    process.stdout.readline()
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: state_of(process.pid) == "T", "it is stopped")
    assert egret.listing("ps")[0]["state"] == "suspended"
    assert egret.listing("approvals") == []
    # Callers that it cannot accept would fill its queue, and keep the kill out.
    assert Path("/proc/net/unix").read_text().count(egret.listing("ps")[0]["run"]) == 2
    egret("kill", "--all")
    assert process.wait(PATIENCE) == 137


def test_a_stale_record_signals_nobody(egret):
    process = egret.start("run", "sh", "-c", STUBBORN)
    process.stdout.readline()
    (entry,) = egret.state.glob("runs/*.lock")
    process.kill()
    process.wait()
    with subprocess.Popen(["sleep", "300"]) as bystander:
        entry.write_text(entry.read_text().replace(str(process.pid), str(bystander.pid), 1))
        assert "has already ended" in egret("kill", entry.stem, status=2).stderr
        assert bystander.poll() is None
        bystander.kill()
    assert (egret.listing("ps"), ended(egret)) == ([], [("crashed", None)])


def test_a_run_that_does_not_answer_is_killed_by_its_process(egret):
    process = egret.start("run", "sh", "-c", STUBBORN)
    process.stdout.readline()
    (urgent,) = egret.state.glob("runs/*.ctl")
    urgent.unlink()
    assert egret.listing("ps")[0]["state"] == "unresponsive"
    egret("kill", "--all")
    assert process.wait(PATIENCE) == -signal.SIGKILL


def test_stop_lets_the_command_finish_its_business(egret, governed, origin):
    governed(ALLOW)
    script = (
        "trap 'curl -s https://api.example.test/bye; exit 7' TERM; echo ready; sleep 300 & wait"
    )
    run = egret.detach("sh", "-c", script)
    await_output(egret, run, "ready")
    egret("stop", run, "--timeout", "1m")
    assert ([seen.target for seen in origin.requests], ended(egret)) == (["/bye"], [("stopped", 7)])


def test_stop_kills_a_command_that_ignores_it(egret):
    run = egret.detach("sh", "-c", STUBBORN)
    await_output(egret, run, "ready")
    egret("stop", run, "-t", "1")
    assert ended(egret) == [("stopped", 137)]
    assert "did not end in time" in egret("logs", run).stdout


def test_restart_starts_the_same_again_from_anywhere(egret, governed, origin):
    governed()
    script = 'curl -s https://api.example.test/ -d "$PWD $1"; sleep 300'
    first = egret.detach(
        "--name=n", "--allow=api.example.test", "sh", "-c", script, "-", "caf\udce9"
    )
    await_output(egret, "n", "ok")
    second = egret("restart", "n", cwd="/").stdout.strip()
    await_output(egret, second, "ok")
    egret("kill", "n")
    third = egret("restart", "n", cwd="/").stdout.strip()
    await_output(egret, "n", "ok")
    assert [row["run"] for row in egret.listing("ps", "--all")] == [first, second, third]
    assert [seen.body for seen in origin.requests] == [bytes(egret.workspace) + b" caf\xe9"] * 3


def test_restart_leaves_the_run_alone_if_the_new_one_could_not_start(egret, governed):
    governed()
    run = egret.detach("sleep", "300")
    assert "API_KEY" in egret("restart", run, env={"REAL_KEY": None}, status=125).stderr
    egret.policy.write_text("version: 1\nallow: ['**']\n")
    assert "egret trust" in egret("restart", run, status=2).stderr
    egret.policy.unlink()
    assert "is gone" in egret("restart", run, status=2).stderr
    assert ended(egret) == [("running", None)]


def test_restart_does_not_follow_a_link_that_replaced_its_folder(egret):
    folder = egret.workspace / "sub"
    folder.mkdir()
    run = egret.detach("true", cwd=folder)
    egret("logs", "-f", run)
    shutil.rmtree(folder)
    folder.symlink_to(egret.root)
    assert "now leads elsewhere" in egret("restart", run, status=2).stderr


def test_a_name_belongs_to_one_live_run(egret):
    egret.detach("--name", "one", "sleep", "300")
    assert "already named one" in egret("run", "--name", "one", "true", status=125).stderr
    assert "already named one" in egret("run", "-d", "--name", "one", "true", status=125).stderr
    egret("kill", "one")
    egret("run", "--name", "one", "true")
    assert "--name" in egret("run", "--name", "../x", "true", status=2).stderr


def test_a_detached_run_that_cannot_start_says_why(egret):
    result = egret("run", "-d", "no-such-program", status=125)
    assert result.stdout == "" and "command not found" in result.stderr
    assert "name a command" in egret("run", "-d", status=2).stderr
    assert egret.listing("ps") == []


def test_a_detached_run_asks_first_and_outlives_its_terminal(egret, terminal):
    egret.policy.write_text("version: 1\n")
    terminal.type("egret run -d sleep 300\n", then="Trust this policy")
    terminal.type("y\n", then=r"(?s)[0-9a-f]{10}.*outer> ")
    terminal.hang_up()
    assert ended(egret) == [("running", None)]


def test_logs_follows_to_the_end_and_keeps_only_so_much(egret):
    script = "echo first; until [ -e go ]; do sleep 0.02; done; head -c 40M /dev/zero; echo last"
    run = egret.detach("sh", "-c", script)
    follower = egret.start("logs", "-f", run)
    assert follower.stdout.readline() == "first\n"
    (egret.workspace / "go").touch()
    assert follower.stdout.read().endswith("\0last\n") and follower.wait() == 0
    kept = egret("logs", run).stdout
    assert kept.endswith("\0last\n") and 16 << 20 < len(kept) < 33 << 20


def test_logs_shows_a_terminal_only_text(egret, terminal):
    run = egret.detach("printf", r"\033]0;title\007caf\303\251\n")
    assert egret("logs", "-f", run).stdout == "\x1b]0;title\x07café\n"
    terminal.type(f"egret logs {run}\n", then=r"\\x1[bB]\]0;title\\x07café")


def test_a_key_that_was_typed_into_the_command_is_not_kept(egret, governed):
    governed()
    egret("logs", "-f", egret.detach("true", KEY))
    kept = "".join(file.read_text() for file in egret.state.glob("history/*"))
    assert "concealed" in kept and KEY not in kept and KEY.encode().hex() not in kept
    assert "held a secret" in egret("restart", "coder", status=2).stderr


@pytest.mark.parametrize("command", ["kill", "stop", "restart", "logs"])
def test_an_unknown_run_changes_nothing(egret, command):
    egret.detach("sleep", "300")
    assert '"nobody"' in egret(command, "nobody", status=2).stderr
    egret(command, status=2)
    egret(command, "", status=2)
    assert ended(egret) == [("running", None)]


def test_an_attached_run_has_no_logs_and_cannot_be_restarted(egret):
    egret("run", "true")
    assert "only `run -d` keeps" in egret("logs", "project", status=1).stderr
    assert "not started with `run -d`" in egret("restart", "project", status=2).stderr


def test_the_history_is_bounded(egret):
    egret("run", "true")
    (entry,) = egret.state.glob("history/*.json")
    for number in range(260):
        for ending in ("json", "log"):
            old = shutil.copy(entry, entry.with_name(f"{number}.{ending}"))
            os.utime(old, (number, number))
    egret("run", "true")
    assert len(egret.listing("ps", "--all")) == 200
    assert entry.exists() and not entry.with_name("0.log").exists()


def test_kill_halts_one_agent_of_serve_through_reloads_until_restart(egret, two_agents):
    a, b = two_agents.client("a"), two_agents.client("b")
    call = a.connect().open("GET", "/stream", end=True).head()
    assert "egret restart a" in egret("kill", "a").stderr
    with pytest.raises(OSError):
        list(call.chunks())
    egret("reload")
    assert (a.get().headers["Egret-Denied"], b.get().status) == ("killed", 200)
    assert [(row["agent"], row["state"]) for row in egret.listing("ps")] == [
        ("a", "killed"),
        ("b", "running"),
    ]
    egret("restart", "a")
    assert a.get().status == 200


def test_stop_lets_an_agents_open_request_finish(egret, origin, two_agents):
    a = two_agents.client("a")
    upload = a.connect().open("POST", "/")
    upload.write(b"begun\n")
    wait_until(lambda: origin.requests, "it has arrived")
    egret("stop", "a")
    assert a.get().headers["Egret-Denied"] == "stopped"
    upload.end()
    assert upload.head().status == 200


def test_kill_all_halts_a_serve_and_stop_ends_it(egret, two_agents):
    egret("kill", "--all")
    assert [two_agents.client(name).get().status for name in "ab"] == [403, 403]
    egret("stop", egret.listing("ps")[0]["run"])
    two_agents.wait()
    assert ended(egret) == [("stopped", 0)] * 2


def test_a_kill_outlasts_a_crash_of_serve(egret, governed, serve):
    governed(ALLOW)
    first = serve()
    egret("kill", "coder")
    first.kill()
    second = serve()
    second.await_saying("refused until `egret restart coder`")
    assert second.client().get().headers["Egret-Denied"] == "killed"
    egret("restart", "coder")
    second.stop()
    assert serve().client().get().status == 200
