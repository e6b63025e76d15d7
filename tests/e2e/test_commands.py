"""The gate on commands. Rules about what destroys are tried on harmless stand-ins."""

import json
import shutil
import signal
import subprocess

import pytest
from harness.backends import not_gvisor, only_gvisor
from harness.egret import KEY, PATIENCE, wait_until
from harness.git_server import git_route
from harness.origin import Origin
from harness.servers import Ntfy

TOKEN = "glpat-" + "madeUp0123456789abcd"
ASK_TOUCH = "commands: {ask: [touch]}"


def git(folder, *words):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.test"]
    return subprocess.check_output(["git", "-C", folder, *identity, *words], text=True).strip()


def commands_in(egret, *filters):
    found = egret.audit(*filters, event="command")
    return [(" ".join(r["command"]), r["decision"], r["reason"]) for r in found]


def finish(process, status=0):
    printed, said = process.communicate(timeout=PATIENCE)
    assert process.returncode == status, said
    return printed, said


@pytest.fixture
def repository(egret):
    git(egret.workspace, "init", "-qb", "main")
    git(egret.workspace, "commit", "-q", "--allow-empty", "-m", "first")
    return egret.workspace


def test_a_git_push_waits_for_approval(egret, origin, repository, tmp_path):
    remote = tmp_path / "app.git"
    git(tmp_path, "init", "-q", "--bare", remote)
    git(remote, "config", "http.receivepack", "true")
    for path in ("info/refs", "git-receive-pack"):
        origin.routes[f"/app.git/{path}"] = git_route(tmp_path)
    git(repository, "remote", "add", "origin", "https://api.example.test/app.git")
    egret.write_policy(
        "allow: [api.example.test]", "commands: {preset: cautious}", origin.upstream()
    )

    run = egret.start("run", "sh", "-c", "git status -s >/dev/null && git push -q origin main")
    (held,) = egret.held()
    assert held["command"] == ["git", "push", "-q", "origin", "main"]
    assert (held["rule"], held["folder"]) == ("git push", str(repository))
    assert f"{held['id']}  EXEC git push -q origin main\n" in egret("approvals").stdout
    assert origin.requests == []
    assert "cannot be approved" in egret("approve", held["id"], "--for", "always", status=2).stderr
    egret("approve", held["id"])
    finish(run)
    assert git(remote, "rev-parse", "main") == git(repository, "rev-parse", "main")
    (record,) = egret.audit(event="command")
    assert (record["decision"], record["approval"]) == ("allow", held["id"])
    assert record["seq"] < egret.audit()[0]["seq"]

    seen = len(origin.requests)
    said = egret.sh("git push -f; git -c alias.up=push up origin +main", status=None).stderr
    assert said.count("the rule `git push --force main` denies it. Retrying won't help") == 2
    assert len(origin.requests) == seen


@not_gvisor
def test_a_rule_holds_however_the_program_is_started(egret):
    egret.write_policy("commands: {deny: [touch made]}")
    ways = [
        "touch made",
        "/usr/bin/touch -a made",
        "env touch made",
        "busybox touch made",
        "ln -s /usr/bin/touch link; ./link made",
        "cp /usr/bin/touch copy; ./copy made",
        "/lib*/ld-linux*.so.? ./copy made",
        "bash -c 'exec -a ls /dev/fd/7 made' 7<copy",
        "echo '#!/usr/bin/touch made' >script; chmod +x script; ./script",
        """python3 -c 'import os; os.execve(os.open("copy", 0), ["x", "made"], {})'""",
    ]
    said = egret.sh("\n".join([*ways, "touch other"])).stderr
    assert said.count("egret: refused to run") == len(ways), said
    assert not (egret.workspace / "made").exists() and (egret.workspace / "other").exists()
    assert [row[1:] for row in commands_in(egret)] == [("deny", "deny_rule")] * len(ways)


@not_gvisor
def test_other_programs_start_and_fail_as_ever(egret):
    egret.write_policy("commands: {deny: [ls]}")
    program = """
        import ctypes, errno, os, subprocess, threading
        ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE
        os.symlink("loop", "loop")
        for words in [["nothing"], ["/etc/passwd"], ["/tmp"], ["./loop"], ["/etc/passwd/x"],
                      ["true", "x" * 200_000], ["true", *["x" * 1000] * 500], ["ls"],
                      ["stat", "/"], ["/proc/self/exe", "-V"]]:
            try:
                print(subprocess.run(words, capture_output=True).returncode)
            except OSError as failure:
                print(errno.errorcode[failure.errno])
        many = [subprocess.Popen(["true"]) for _ in range(100)]
        print({one.wait() for one in many}, flush=True)
        threading.Thread(target=os.execvp, args=("printf", ["printf", "thread"])).start()
    """
    assert egret.python(program).stdout.replace("\n", " ") == (
        "ENOENT EACCES EACCES ELOOP ENOTDIR E2BIG 0 EPERM 0 0 {0} thread"
    )
    assert "command not found" in egret("run", "nothing", status=125).stderr
    assert "refused to run `ls /`" in egret("run", "ls", "/", status=125).stderr


def test_a_program_that_goes_by_its_name_is_not_taken_for_its_kin(egret):
    for name in ("bin/head", "sbin/cat", "shims/twine", "shims/pip"):
        (path := egret.workspace / name).parent.mkdir(exist_ok=True)
        if name.startswith("shims"):
            path.write_text('#!/bin/sh\necho "${0##*/}"\n')
            path.chmod(0o755)
        else:
            path.symlink_to(shutil.which("busybox"))
    egret.env["PATH"] = f"{egret.workspace}/bin:{egret.workspace}/shims:{egret.env['PATH']}"
    egret.write_policy("commands: {deny: [head, twine]}")
    assert egret.sh("head; twine; pip | sbin/cat").stdout == "pip\n"
    assert [row[0] for row in commands_in(egret)] == ["head", "twine"]


def test_paths_that_take_too_long_are_refused(egret):
    egret.write_policy("commands: {deny: [true <outside>]}")
    program = """
        import os, subprocess
        os.chdir("/tmp")
        for _ in range(1900):
            os.mkdir("d")
            os.chdir("d")
        try:
            subprocess.run(["/bin/true", *(f"{i}/x" for i in range(300_000))])
        except PermissionError:
            subprocess.run(["true", "x"], check=True)
    """
    assert "give it fewer at a time" in egret.python(program).stderr
    assert [row[1:] for row in commands_in(egret)] == [("deny", "unreadable")]


def test_a_process_that_cannot_be_read_starts_nothing(egret):
    egret.write_policy("commands: {deny: [ls]}")
    egret.sh("cp /usr/bin/env unread; chmod 100 unread; ./unread true", status=126)
    assert commands_in(egret) == [("", "deny", "unreadable")]


def test_a_refusal_reaches_a_file_and_never_waits_for_a_full_pipe(egret):
    egret.write_policy("commands: {deny: [ls]}")
    egret.python(
        """
        import os, subprocess
        subprocess.run("echo first >&2; ls", shell=True, stderr=open("said", "w"))
        _, full = os.pipe()
        os.write(full, bytes(65536))
        try:
            subprocess.run("ls", stderr=full)
        except PermissionError:
            subprocess.run("true", check=True)
        """
    )
    assert (egret.workspace / "said").read_text().startswith("first\negret: refused to run `ls`")


def test_a_refusal_is_told_everywhere_and_is_no_request(egret):
    with Origin() as hook:
        alerts = f"alerts: [{{webhook: 'http://{hook.address}/', events: denial}}]"
        egret.write_policy("commands: {deny: [ls -l]}", alerts)
        said = egret.sh("ls -al 'a b'; true").stderr
        assert json.loads(hook.requests[0].body)["request"] == "the command ls -al 'a b'"
    assert "denied the command ls -al 'a b' (deny_rule)" in said
    assert "ls -al 'a b'" in egret("audit", "--deny").stdout
    why = egret("why").stdout
    assert "the command ls -al 'a b'" in why and "`commands.deny`" in why
    assert egret.audit(event="run_end")[0]["requests"] == 0
    assert "has no request" in egret("policy", "replay", status=None).stderr
    assert "ls -al" not in egret("audit", "report").stdout
    egret("audit", "verify")


@not_gvisor
def test_each_answer_covers_what_it_should(egret):
    egret.write_policy(ASK_TOUCH)
    (shims := egret.workspace / "shims").mkdir()
    (shims / "touch").write_text('#!/bin/sh\nexec /usr/bin/touch "$@"\n')
    (shims / "touch").chmod(0o755)
    run = egret.start("run", "sh", "-c", "shims/touch a; touch a; touch b; touch b; touch c; true")
    for name, *answer in [
        ("a", "approve"),
        ("a", "deny"),
        ("b", "approve", "--for=run"),
        ("c", "deny"),
    ]:
        (held,) = egret.held()
        assert held["command"][1:] == [name]
        egret(*answer, held["id"])
    assert finish(run)[1].count("the operator denied it. Retrying") == 2
    assert [row[1] for row in commands_in(egret)] == ["allow", "deny", "allow", "allow", "deny"]


def test_an_approval_is_only_for_the_arguments_that_were_shown(egret):
    egret.write_policy(ASK_TOUCH)
    program = """if True:
        import ctypes, threading
        name = ctypes.create_string_buffer(b"shown")
        words = (ctypes.c_char_p * 3)(b"touch", ctypes.cast(name, ctypes.c_char_p), None)
        threading.Thread(target=ctypes.CDLL(None).execv, args=(b"/usr/bin/touch", words)).start()
        name.value = input().encode()
        print(flush=True)
    """
    run = egret.start("run", "python3", "-c", program)
    (held,) = egret.held()
    print("other", file=run.stdin, flush=True)
    run.stdout.readline()
    egret("approve", held["id"])
    (held,) = egret.held()
    assert held["command"] == ["touch", "other"]
    egret("deny", held["id"])
    finish(run)
    assert not (egret.workspace / "other").exists()


def test_a_phone_is_shown_the_command(egret, tmp_path):
    (tmp_path / "ntfy").mkdir()
    with Ntfy(tmp_path / "ntfy", False).serve() as ntfy:
        egret.write_policy(ASK_TOUCH, f"approval: {{ntfy: '{ntfy.url}/topic'}}")
        egret.start("run", "bash", "-c", "exec -a ls touch 'a b'")
        (prompt,) = ntfy.messages("topic", 1)
    assert prompt["message"].startswith(
        f"EXEC [/usr/bin/touch] ls 'a b'\nProgram: /usr/bin/touch\nIn: {egret.workspace}\n"
    )


def test_no_answer_in_time_denies(egret):
    egret.write_policy(ASK_TOUCH, "approval: {timeout: 1s}")
    assert "no approval came in time" in egret("run", "touch", "a", status=125).stderr
    assert commands_in(egret, "--deny") == [("touch a", "deny", "approval")]


def test_a_prompt_goes_with_its_process_and_others_carry_on(egret):
    egret.write_policy(ASK_TOUCH)
    run = egret.start("run", "sh", "-c", "touch a & read _; /bin/kill -9 $!; read _")
    egret.held()
    print(file=run.stdin, flush=True)
    egret.held(0)
    assert egret.audit(event="approval")[-1]["result"] == "withdrawn"
    finish(run, 1)


@pytest.mark.parametrize("line", ["touch a", "sh -c 'touch a; touch b'"])
def test_ctrl_c_ends_a_held_command(egret, terminal, line):
    egret.write_policy(ASK_TOUCH)
    terminal.type(f"egret run {line}\n")
    egret.held()
    terminal.type("\x03", then="outer> ")
    assert egret.audit(event="run_end")[0]["exit_status"] == 128 + signal.SIGINT
    assert not (egret.workspace / "a").exists()


@pytest.mark.parametrize("order", ["stop", "kill"])
def test_a_detached_run_can_be_ended_while_its_command_is_held(egret, dashboard, order):
    egret.write_policy(ASK_TOUCH)
    run = egret.detach("touch", "a")
    egret.held()
    (held,) = dashboard("GET", "/api/approvals")["approvals"]
    assert held["summary"] == "the command touch a"
    egret(order, run)
    wait_until(lambda: egret.audit(event="run_end"), "the run has ended")
    assert commands_in(egret) == [("touch a", "deny", "approval")]


def test_a_reload_applies_to_a_run_that_has_a_gate(egret):
    egret.write_policy(ASK_TOUCH)
    run = egret.start("run", "sh", "-c", "touch a & touch b; wait")
    egret.held(2)
    egret.write_policy("commands: {deny: [touch a]}")
    egret("reload")
    finish(run)
    assert sorted(commands_in(egret)) == [
        ("touch a", "deny", "deny_rule"),
        ("touch b", "allow", ""),
    ]

    egret.write_policy()
    egret.detach("sleep", "300")
    egret.write_policy(ASK_TOUCH)
    reloaded = egret("reload")
    assert "waits for the next run" in reloaded.stdout + reloaded.stderr


def test_outside_is_what_lasts_beyond_the_workspace(egret, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    (shared / "kept").touch()
    egret.write_policy(f"sandbox: {{write: [{shared}]}}", "commands: {deny: [cat <outside>]}")
    egret.sh(
        f"""
        ln -s {shared} link; touch own /tmp/own
        cat own /tmp/own /tmp/new/a; cat link/kept; cat ../a; cd {shared}; cat kept; true
        """
    )
    assert [row[0] for row in commands_in(egret)] == ["cat link/kept", "cat ../a", "cat kept"]


def test_every_program_can_be_logged_without_its_secrets(egret, governed):
    governed("commands: {log: true}")
    (egret.workspace / "words").write_text(
        f"{KEY} {TOKEN} --password=hunter2 postgres://me:hunter2@db/x plain"
    )
    egret.sh("env true $(cat words)")
    records = egret.audit(event="command")
    assert [record["command"][0] for record in records] == ["sh", "cat", "env", "true"]
    assert records[-1]["command"][3:] == [
        "--password=[hidden]",
        "postgres://me:[hidden]@db/x",
        "plain",
    ]
    log = "".join(path.read_text() for path in egret.state.glob("audit/**/*.jsonl"))
    assert not any(secret in log for secret in (KEY, TOKEN, "hunter2"))
    assert egret.audit("--deny", event=None) == []


def test_nothing_starts_without_its_record(egret, faults):
    egret.write_policy("commands: {log: true}", "audit: {sync: always}")
    run = egret.start("run", "sh", "-c", "echo; read _; touch a; true", env=faults.env)
    run.stdout.readline()
    faults.fail_syncs()
    assert "the log cannot be written" in finish(run)[1]
    assert not (egret.workspace / "a").exists()


def test_a_base_policys_rules_add_to_the_projects(egret):
    (base := egret.root / "base.yaml").write_text("version: 1\ncommands: {deny: [ls]}\n")
    egret.env["EGRET_BASE_POLICY"] = str(base)
    egret.write_policy("commands: {ask: [ls], deny: [cat]}")
    assert "3 command rules" in egret("validate").stdout
    said = egret.sh("ls; cat; true").stderr
    assert "`ls` of the base policy denies it" in said and "`cat` denies it" in said


def test_serve_says_that_it_cannot_gate(egret):
    egret.write_policy(ASK_TOUCH)
    served = egret.start("serve", "--listen", "127.0.0.1:0")
    assert "`commands` does not apply" in served.stderr.readline()


@only_gvisor
def test_gvisor_cannot_gate(egret):
    egret.write_policy(ASK_TOUCH)
    assert "cannot be enforced under gVisor" in egret("run", "true", status=125).stderr
