"""A root with systemd running in it, and no network but its own loopback."""

import os
import subprocess
import time
from pathlib import Path

from roots import ENVIRONMENT, run

PATIENCE = 60

# systemd sees only a cgroup that was made for it, and nspawn only a /run of its own.
BOOT = """
    echo $$ >"$1/cgroup.procs"
    exec unshare --cgroup --pid --fork --mount-proc sh -ec '
        mount -t tmpfs tmpfs /sys/fs/cgroup
        mount -t cgroup2 cgroup2 /sys/fs/cgroup
        mount -t tmpfs tmpfs /run
        exec systemd-nspawn --quiet --boot --directory "$0" --machine egret-test --register=no \
            --keep-unit --private-network --link-journal=no --console=passive' "$2"
"""


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.1)
    return value


def own_cgroup():
    top = run("findmnt", "--types", "cgroup2", "--first-only", "-no", "TARGET").strip()
    return Path(top + Path("/proc/self/cgroup").read_text().partition("0::")[2].strip())


class Booted:
    def __init__(self, root):
        self.root = root
        self._cgroup = own_cgroup() / f"egret-test-{os.getpid()}"

    def __enter__(self):
        self._cgroup.mkdir()
        self._nspawn = subprocess.Popen(["sh", "-ec", BOOT, "boot", self._cgroup, self.root.path])
        try:
            self._init = wait_until(self._find_init, "systemd has started")
            wait_until(Path(f"/proc/{self._init}/root/run/systemd/private").exists, "it listens")
            self.sh("systemctl is-system-running --wait || true")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        (self._cgroup / "cgroup.kill").write_text("1")
        self._nspawn.wait()
        events = self._cgroup / "cgroup.events"
        wait_until(lambda: "populated 0" in events.read_text(), "its processes have ended")
        for folder, _, _ in os.walk(self._cgroup, topdown=False):
            os.rmdir(folder)

    def _find_init(self):
        assert self._nspawn.poll() is None, "systemd-nspawn has ended"
        members = self._cgroup / "payload/init.scope/cgroup.procs"
        return members.exists() and min(map(int, members.read_text().split()), default=None)

    def sh(self, script, status=0):
        enter = ("nsenter", "--target", self._init, "--all", "env", "-i", *ENVIRONMENT)
        return run(*enter, "bash", "-eo", "pipefail", "-c", script, status=status)
