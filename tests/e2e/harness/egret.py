"""Drives the egret binary as one user would."""

import functools
import json
import os
import pathlib
import subprocess
import textwrap
import time

BINARY = os.environ.get("EGRET_BINARY", "egret")
PASSWORD = "a made-up vault password"
KEY = "sk-ant-api03-madeUpRealKey0123456789abcdefghijklmnopqrstuv"


@functools.cache
def is_sanitized():
    """Such a build is many times slower, and its use of memory says nothing."""
    program = pathlib.Path(BINARY).read_bytes()
    return b"libasan.so" in program or b"libtsan.so" in program


# Long enough for a loaded machine. No test waits this long unless it is failing.
PATIENCE = 300 if os.path.exists(BINARY) and is_sanitized() else 60


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.01)
    return value


class Egret:
    def __init__(self, root):
        self.root = root
        self.home = root / "home"
        self.state = self.home / ".local/state/egret"
        self.workspace = self.home / "project"
        self.workspace.mkdir(parents=True)
        self.policy = self.workspace / "egret.yaml"
        self.env = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "EGRET_VAULT_PASSWORD": PASSWORD,
        }
        self.flags = []  # For every `run` and `shell`.
        self._started = []

    def __call__(self, *words, status=0, env=None, cwd=None, input="", text=True):
        """Runs `egret WORDS...` with no terminal, and checks its status unless that is None."""
        result = subprocess.run(
            self.command(*words),
            input=input if text else input or b"",
            text=text,
            capture_output=True,
            timeout=PATIENCE,
            **self._context(env, cwd),
        )
        if status is not None:
            assert result.returncode == status, f"{result.stdout}\n{result.stderr}"
        return result

    def command(self, *words):
        """The whole command line for `egret WORDS...`."""
        words = [*map(str, words)]
        at = 2 if words[:1] == ["-c"] else 0
        if words[at : at + 1] in (["run"], ["shell"]):
            words[at + 1 : at + 1] = self.flags
        return [BINARY, *words]

    def start(self, *words, env=None, cwd=None, stdin=subprocess.PIPE, **options):
        """Starts `egret WORDS...` with pipes. It is killed when the test ends."""
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            self.command(*words),
            stdin=stdin,
            stdout=pipe,
            stderr=pipe,
            text=True,
            **self._context(env, cwd),
            **options,
        )
        self._started.append(process)
        return process

    def sh(self, script, **options):
        """Runs a shell script in the sandbox."""
        return self("run", "sh", "-c", textwrap.dedent(script), **options)

    def python(self, program, **options):
        """Runs a Python program in the sandbox."""
        return self("run", "python3", "-c", textwrap.dedent(program), **options)

    def write_policy(self, *sections):
        """Writes and trusts the workspace's egret.yaml. The version line is added."""
        self.policy.write_text("\n".join(["version: 1", *map(textwrap.dedent, sections), ""]))
        self("trust")

    def audit(self, *filters, event="request"):
        """The log's events of one kind, or all of them for None."""
        lines = self("audit", "--json", *filters).stdout.splitlines()
        return [record for record in map(json.loads, lines) if event in (None, record["event"])]

    def outcome(self, event="request"):
        """The log's one record of this kind, once it has ended."""

        def ended():
            return [r for r in self.audit(event=event) if r.get("outcome") != "in_progress"]

        (record,) = wait_until(ended, "it has ended")
        return record

    def listing(self, *words):
        """What a command prints with --json."""
        return [json.loads(line) for line in self(*words, "--json").stdout.splitlines()]

    def held(self, count=1):
        """The requests that wait for approval, once they are that many."""

        def listed():
            found = self.listing("approvals")
            return [found] if len(found) == count else None

        return wait_until(listed, f"{count} requests are held")[0]

    def detach(self, *words, **options):
        """Starts `egret run -d WORDS...`, and returns the run's id."""
        return self("run", "-d", *words, **options).stdout.strip()

    def close(self):
        if any(self.state.glob("history/*.log")):
            self("kill", "--all", status=None)
        for process in self._started:
            if process.returncode is None:
                process.kill()
                process.communicate()

    def _context(self, env, cwd):
        """A variable set to None in `env` is left out."""
        merged = {**self.env, **(env or {})}
        return {
            "env": {name: value for name, value in merged.items() if value is not None},
            "cwd": cwd or self.workspace,
            "start_new_session": True,
        }
