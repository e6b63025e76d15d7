"""Clean Debian systems, each in a folder."""

import os
import shutil
import subprocess
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
SUITES = {"12": "bookworm", "13": "trixie"}
ENVIRONMENT = [
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME=/root",
    "LANG=C.UTF-8",
    "DEBIAN_FRONTEND=noninteractive",
]

# The kernel refuses user namespaces inside a chroot, hence pivot_root. With no securityfs,
# nothing in the root can load an AppArmor profile.
ENTER = """
    cd "$1" && shift
    mount --bind . . && cd "$PWD"
    mount -t proc proc proc
    mount -t sysfs -o ro sysfs sys
    mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
    pivot_root . mnt && cd / && umount -l /mnt
    exec "$@"
"""


def run(*words, status=0, **options):
    """Returns stdout and stderr together."""
    result = subprocess.run(
        list(map(str, words)),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    assert result.returncode == status, result.stdout[-8000:]
    return result.stdout


def mirror(label):
    """This machine's mirror of one of Debian's archives, if it has one."""
    found = run("apt-get", "indextargets", "--format", "$(REPO_URI)", f"Label: {label}").split()
    return found[0] if found else None


class Root:
    def __init__(self, path, release):
        self.path = path
        self.release = release

    @classmethod
    def bootstrap(cls, path, release):
        suite = SUITES[release]
        run("unshare", "--mount", "debootstrap", "--variant=minbase", suite, path, mirror("Debian"))
        root = cls(path, release)
        if security := mirror("Debian-Security"):
            line = f"deb {security} {suite}-security main\n"
            root.write("/etc/apt/sources.list.d/security.list", line)
        kept = ["Acquire::http", "Acquire::https", "Acquire::Check-Valid-Until"]
        root.write("/etc/apt/apt.conf.d/50host", run("apt-config", "dump", *kept))
        root.write("/etc/dpkg/dpkg.cfg.d/unsafe-io", "force-unsafe-io\n")
        shutil.copy("/etc/hosts", root / "/etc/hosts")
        root.sh("useradd --create-home user && apt-get update", online=True)
        return root

    def __truediv__(self, inside):
        return self.path / inside.lstrip("/")

    def copy(self, path):
        run("cp", "-a", "--reflink=auto", self.path, path)
        return Root(path, self.release)

    def write(self, name, text):
        (self / name).write_text(text)

    def sh(self, script, status=0, online=False):
        """Runs a script as root. Nothing that it starts outlives it."""
        offline = [] if online else [PROJECT / "scripts/in-test-network", "--as-root"]
        proxies = [f"{k}={v}" for k, v in os.environ.items() if online and k.endswith("_proxy")]
        return run(
            *offline,
            *("unshare", "--mount", "--pid", "--fork", "--kill-child"),
            *("sh", "-ec", ENTER, "enter", self.path),
            *("env", "-i", *ENVIRONMENT, *proxies, "bash", "-eo", "pipefail", "-c", script),
            status=status,
        )

    def as_user(self, command, status=0):
        return self.sh(f"su --login user --command '{command}'", status)

    def install(self, *packages, status=0):
        """Installs packages by name, and .deb files of this machine."""
        files = [shutil.copy(p, self / "/tmp") for p in packages if isinstance(p, Path)]
        names = [p for p in packages if isinstance(p, str)] + [
            f"/tmp/{Path(f).name}" for f in files
        ]
        command = f"apt-get install -y --no-install-recommends {' '.join(names)}"
        return self.sh(command, status, online=True)

    def check_demo(self):
        assert "ok: the origin got the real key" in self.as_user("egret demo")
