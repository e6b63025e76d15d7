"""An operator's terminal, and the processes that can be seen from it."""

import os
import pty
import re
import select
import subprocess
import termios
from pathlib import Path

from .egret import BINARY, PATIENCE


def processes_naming(marker):
    found = subprocess.run(["pgrep", "-f", marker], capture_output=True, text=True)
    return found.stdout.split()


def state_of(pid):
    """The state's letter, or None for a process that is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None


def children_of(pid):
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True)
    return [int(child) for child in found.stdout.split()]


class Terminal:
    """An operator at an interactive shell."""

    def __init__(self, egret):
        self.master, self.slave = pty.openpty()
        termios.tcsetwinsize(self.master, (24, 80))
        self.unread = ""
        self.run = " ".join(["egret", "run", *egret.flags])
        env = {"PS1": "outer> ", "TERM": "dumb", "PATH": f"{Path(BINARY).parent}:/usr/bin:/bin"}
        self.shell = subprocess.Popen(
            ["setsid", "--ctty", "bash", "--norc", "--noediting", "+H"],
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            **egret._context(env, None) | {"start_new_session": False},
        )
        self.expect("outer> ")

    def type(self, keys, then=None):
        os.write(self.master, keys.replace("egret run", self.run).encode())
        if then:
            self.expect(then)

    def expect(self, pattern):
        while not (match := re.search(pattern, self.unread)):
            assert select.select([self.master], [], [], PATIENCE)[0], f"{pattern}: {self.unread!r}"
            self.unread += os.read(self.master, 65536).decode()
        self.unread = self.unread[match.end() :]

    def hang_up(self):
        if self.shell.returncode is None:
            os.close(self.master)
            os.close(self.slave)
            self.shell.wait(PATIENCE)
