"""A sandboxed command behaves like the bare one, and nothing outlives it."""

import os
import signal
import subprocess
import termios
import time
import uuid

import pytest
from harness.backends import every_backend, first_everywhere, not_gvisor, only_netns
from harness.egret import PATIENCE, wait_until
from harness.terminal import children_of, processes_naming, state_of

pytestmark = every_backend

# With a handler of its own, Python or a shell can miss a signal that comes just before it blocks.
SLEEPER = (
    "python3 -uc 'import signal as s; s.signal(s.SIGINT, s.SIG_DFL); print(111 * 111); s.pause()'"
)


def test_pipes_carry_bytes_unchanged(egret):
    data = bytes(range(256)) * 8192
    result = egret("run", "sh", "-c", "cat; echo apart >&2", input=data, text=False)
    assert result.stdout == data
    assert result.stderr.startswith(b"apart\n")


def test_arguments_arrive_unchanged(egret):
    words = ["", "two words", "--plan", "é\n", "x" * 100_000]
    assert egret("run", "printf", "%s|", *words).stdout == "|".join([*words, ""])


@pytest.mark.parametrize(
    ("script", "status"), [("exit 0", 0), ("exit 42", 42), ("kill -KILL $$", 137)]
)
def test_exit_status_is_the_commands(egret, script, status):
    assert egret.sh(script, status=None).returncode == status


def test_command_that_cannot_start_is_an_error(egret):
    assert "no-such: command not found" in egret("run", "no-such", status=125).stderr
    script = egret.workspace / "script"
    script.write_text("#!/no/such/shell\n")
    assert "Permission denied" in egret("run", "./script", status=125).stderr
    script.chmod(0o755)
    assert "interpreter" in egret("run", "./script", status=125).stderr


@not_gvisor
def test_signals_start_as_they_would_bare(egret):
    words = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
    assert egret("run", *words).stdout == subprocess.check_output(words, text=True)


@pytest.mark.parametrize("name", first_everywhere("TERM", "INT", "HUP", "QUIT", "USR1"))
def test_signal_reaches_the_command(egret, name):
    run = egret.start("run", "sh", "-c", f"trap 'exit 7' {name}; echo up; sleep 600 & wait")
    assert run.stdout.readline() == "up\n"
    run.send_signal(signal.Signals[f"SIG{name}"])
    assert run.wait(PATIENCE) == 7


def test_daemon_ends_with_the_command(egret):
    marker = uuid.uuid4().hex
    egret.sh(f"setsid sh -c 'touch up; sleep 600; : {marker}' & until [ -e up ]; do :; done")
    assert processes_naming(marker) == []


@pytest.mark.parametrize("user", ["ordinary", pytest.param("root", marks=pytest.mark.as_root)])
@pytest.mark.parametrize("victim", ["egret", "helper"])
@only_netns
def test_nothing_survives_sigkill(egret, user, victim):
    run = egret.start("run", "sh", "-c", "trap '' HUP TERM; setsid sleep 600 & echo up; wait")
    assert run.stdout.readline() == "up\n"
    family = children_of(run.pid)
    for pid in family:
        family += children_of(pid)
    assert len(family) == 4  # The helper, init, sh and sleep.
    os.kill(run.pid if victim == "egret" else family[0], signal.SIGKILL)
    assert run.wait(PATIENCE) == (-signal.SIGKILL if victim == "egret" else 125)
    wait_until(lambda: all(state_of(pid) in (None, "Z") for pid in family), "all are gone")


def test_terminal_is_real_and_follows_the_window(terminal, backend):
    name = "" if backend == "gvisor" else "/dev/pts/0"  # Its terminal has no name.
    script = 'trap "stty size; exit" WINCH; tty; stty size </dev/tty; sleep 600 & wait'
    terminal.type(f"egret run sh -c '{script}'\n", then=f"{name}\r\n24 80\r\n")
    termios.tcsetwinsize(terminal.master, (50, 132))
    terminal.expect("50 132")


def test_all_output_is_shown_and_modes_are_put_back(terminal):
    before = termios.tcgetattr(terminal.slave)
    terminal.type("egret run sh -c 'stty -echo; seq 50000'\n", then="\n49999\r\n50000\r\n")
    terminal.expect("outer> ")
    assert termios.tcgetattr(terminal.slave) == before


@pytest.mark.parametrize("rest", ["", "| cat"])
def test_ctrl_c(terminal, rest):
    terminal.type(f"egret run {SLEEPER} {rest}\n", then="12321")
    terminal.type("\x03", then="outer> ")
    terminal.type("echo status $?\n", then="status 130")


def test_ctrl_c_also_ends_the_calling_script(terminal):
    terminal.type(f'sh -c "while :; do egret run {SLEEPER}; done"\n', then="12321")
    terminal.type("\x03", then="outer> ")


@pytest.mark.parametrize("rest", ["", "| cat"])
def test_ctrl_z_and_fg(terminal, rest):
    terminal.type(f"egret run sh -c 'echo up$((1 + 1)); read x; echo got $x' {rest}\n", then="up2")
    terminal.type("\x1a", then="(?s)Stopped.*outer> ")
    terminal.type("echo $((6 * 7))\n", then="42")
    terminal.type("fg\n", then="egret run")
    terminal.type("words\n", then="(?s)got words.*outer> ")


@only_netns
@pytest.mark.parametrize(("key", "then"), [("\x03", "outer> "), ("\x1a", "(?s)Stopped.*outer> ")])
def test_key_waits_until_the_command_has_the_terminal(terminal, key, then):
    terminal.type(f"egret run {SLEEPER} | cat\n", then="12321")
    (helper,) = [pid for job in children_of(terminal.shell.pid) for pid in children_of(job)]
    (init,) = children_of(helper)
    os.kill(init, signal.SIGSTOP)
    terminal.type("a line that nobody reads\n")
    wait_until(lambda: not termios.tcgetattr(terminal.slave)[3] & termios.ICANON, "it is raw")
    terminal.type(key)
    time.sleep(0.3)
    os.kill(init, signal.SIGCONT)
    terminal.expect(then)


def test_shell_inside_has_job_control(terminal):
    terminal.type("egret run env PS1='in''ner> ' bash --norc\n", then="inner> ")
    terminal.type("sh -c 'echo up$((6 * 7)); read x'\n", then="up42")
    terminal.type("\x1a", then="(?s)Stopped.*inner> ")
    terminal.type("kill -KILL %1; disown; exit 3\n", then="outer> ")
    terminal.type("echo status $?\n", then="status 3")


def test_background_run_takes_no_keys(terminal):
    terminal.type("egret run sh -c 'echo up$((1 + 1)); read x; echo got $x' &\n", then="up2")
    terminal.type("echo $((6 * 7))\n", then="42")
    terminal.type("fg\n", then="egret run")
    terminal.type("words\n", then="got words")


def test_pager_in_the_pipeline_gets_the_keys(terminal):
    pager = "{ read up; echo $up; read x </dev/tty; echo pager got $x; }"
    terminal.type(f"egret run sh -c 'echo up$((1 + 1)); exec sleep 600' | {pager}\n", then="up2")
    terminal.type("words\n", then="pager got words")


def test_prompt_works_while_stdin_is_a_pipe(terminal):
    program = "import getpass; print(input() + getpass.getpass())"
    terminal.type(f"echo piped | egret run python3 -c '{program}'\n", then="Password: ")
    terminal.type("-typed\n", then="piped-typed")


def test_command_that_polls_gets_its_input_in_a_pipeline(terminal):
    program = "import select; print(6 * 7); select.select([0], [], []); print(input().upper())"
    terminal.type(f"egret run python3 -uc '{program}' | cat\n", then="42")
    terminal.type("words\n", then="WORDS")


def test_closing_the_terminal_ends_the_run(terminal):
    marker = uuid.uuid4().hex
    terminal.type(f"egret run sh -c 'echo up$((1 + 1)); sleep 600; : {marker}'\n", then="up2")
    terminal.hang_up()
    wait_until(lambda: not processes_naming(marker), "the run is over")
