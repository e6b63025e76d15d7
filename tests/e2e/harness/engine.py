"""A pytest plugin for the Docker engine that `tests/e2e/run --engine` starts.

A test that uses the `engine` fixture runs only then. The tests' own network is the engine's host:
a container on a bridge reaches a server at 203.0.113.1 as it would one on its host, and `outside`
as it would the internet. All workers share the engine, so name things with `engine.unique`.
"""

import contextlib
import fcntl
import glob
import hashlib
import io
import os
import re
import secrets
import shutil
import socket
import subprocess
import sysconfig
import tarfile
from pathlib import Path

import pytest

from .dns import NameServer
from .egret import PATIENCE
from .origin import Origin

FOLDER = Path("/run/engine")
OUTSIDE = "198.51.100.2"
TOOLS = """
    bash busybox cat chmod cmp cp curl cut dd df dirname env false find getent git
    git-receive-pack git-upload-pack grep head hostname id ip ln mkdir mkfifo mktemp mount mv
    openssl printenv printf ps python3 readlink rm rmdir sed seq setsid sh sleep sort stty tail
    tee test touch tr true tty umount uname unshare wc whoami
"""


def lacking(why):
    """Skips the test, or fails it in CI, which must run every one."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(why)


def installed(program):
    if not (found := shutil.which(program, path="/usr/bin:/bin:/usr/sbin")):
        lacking(f"{program} is not installed; `scripts/install-packages engine` installs it")
    return found


@contextlib.contextmanager
def exclusively(name):
    """Keeps the other workers out."""
    with open(Path(os.environ["HOME"]) / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def libraries_of(programs):
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    return set(re.findall(r"(/\S+) \(0x", listing))


def with_links(path):
    """Yields every folder and link on the way to `path`, and then what it leads to."""
    here = Path("/")
    for name in Path(path).parts[1:]:
        here = Path(os.path.normpath(here / name))
        yield here
        if here.is_symlink():
            yield from with_links(here.parent / os.readlink(here))
            here = here.resolve()


class Engine:
    def __call__(self, *words, status=0, **options):
        """Runs `docker WORDS...`, and checks its status unless that is None."""
        result = subprocess.run(
            ["docker", *map(str, words)],
            **{"capture_output": True, "text": True, "timeout": PATIENCE, "input": "", **options},
        )
        if status is not None:
            assert result.returncode == status, f"{result.stdout}\n{result.stderr}"
        return result

    @staticmethod
    def unique(stem):
        return f"{stem}-{secrets.token_hex(4)}"

    def image(self, programs=(), paths=(), files=(), links=(), changes=()):
        """Imports an image of this machine's files, once, and returns its name.

        It holds `programs` with their libraries, `paths` with all that is below them, `files` (a
        map from path to text) and `links` (from path to target). `changes` are Dockerfile lines.
        """
        recipe = (list(programs), list(paths), dict(files), dict(links), list(changes))
        name = "egret-test:" + hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]
        with exclusively("images"):
            if self("image", "inspect", name, status=None).returncode != 0:
                self._import(name, *recipe)
        return name

    def tools_image(self):
        """As a small Debian: glibc, shells, the common tools, curl, git and Python."""
        python = sysconfig.get_path("stdlib")
        helpers = ["git-remote-http", "git-remote-https", "git-submodule", "git-sh-setup"]
        return self.image(
            programs=[
                *TOOLS.split(),
                *sorted(glob.glob(f"{python}/lib-dynload/*.so")),
                *(f"/usr/lib/git-core/{name}" for name in helpers),
            ],
            paths=[python, "/bin/sh", "/usr/share/git-core", "/usr/lib/ssl/openssl.cnf"],
            files={
                "/etc/passwd": "root:x:0:0:root:/root:/bin/sh\n",
                "/etc/group": "root:x:0:\n",
                "/etc/ssl/certs/ca-certificates.crt": "",
            },
            links={
                "/usr/lib/ssl/cert.pem": "/etc/ssl/certs/ca-certificates.crt",
                # Debian 12's runsc refuses a flag that coreutils gives to statx.
                **{f"/usr/bin/{name}": installed("busybox") for name in ["ls", "stat"]},
            },
        )

    def busybox_image(self):
        """One static program: no C library, and nothing in /etc."""
        busybox = os.path.realpath(installed("busybox"))
        names = subprocess.check_output([busybox, "--list"], text=True).split()
        links = {f"/bin/{name}": busybox for name in names if name != "busybox"}
        return self.image(paths=[busybox], links=links)

    def _import(self, name, programs, paths, files, links, changes):
        programs = [program if "/" in program else installed(program) for program in programs]
        wanted = [*programs, *(libraries_of(programs) if programs else ()), *paths]
        members = {step for path in wanted for step in with_links(path)}
        for path in paths:
            members.update(Path(path).resolve().rglob("*"))
        flags = [f"--change={change}" for change in changes]
        with (
            subprocess.Popen(
                ["docker", "import", *flags, "-", name],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
            ) as importing,
            tarfile.open(fileobj=importing.stdin, mode="w|") as archive,
        ):
            for member in sorted(members):
                archive.add(member, recursive=False)
            add_entry(archive, "/tmp", type=tarfile.DIRTYPE, mode=0o1777)
            for path, target in links.items():
                add_entry(archive, path, type=tarfile.SYMTYPE, linkname=target)
            for path, text in files.items():
                add_entry(archive, path, text.encode())
        assert importing.returncode == 0


def add_entry(archive, path, content=b"", **fields):
    entry = tarfile.TarInfo(path.lstrip("/"))
    for name, value in {"size": len(content), **fields}.items():
        setattr(entry, name, value)
    archive.addfile(entry, io.BytesIO(content))


def outside_socket(kind=socket.SOCK_STREAM):
    """A new socket of the outside host's."""
    with socket.socket(socket.AF_UNIX) as door:
        door.connect(str(FOLDER / "outside"))
        door.send(bytes([kind]))
        return socket.socket(fileno=socket.recv_fds(door, 1, 1)[1][0])


class OutsideOrigin(Origin):
    """An Origin on the outside host."""

    def __init__(self, authority=None, port=0, **options):
        super().__init__(authority, address=(OUTSIDE, port), **options)

    def server_bind(self):
        self.socket.close()
        self.socket = outside_socket()
        super().server_bind()


class OutsideNameServer(NameServer):
    """The name server that the engine gives to containers, and forwards their questions to."""

    address = (OUTSIDE, 53)

    def open_socket(self):
        return outside_socket(socket.SOCK_DGRAM)


@pytest.fixture(scope="session")
def engine():
    if why := os.environ.get("EGRET_NO_ENGINE"):
        lacking(f"no Docker engine can start: {why}")
    if (absent := FOLDER / "absent").exists():
        lacking(f"no Docker engine can start: {absent.read_text().strip()}")
    assert FOLDER.exists(), "only the tests' own engine may be used: tests/e2e/run --engine"
    return Engine()


@pytest.fixture(scope="session")
def tools_image(engine):
    return engine.tools_image()


@pytest.fixture
def outside(engine):
    """A plain HTTP server on the outside host, at `outside.address`."""
    with OutsideOrigin() as server:
        yield server


@pytest.fixture
def outside_names(engine):
    with OutsideNameServer() as server:
        yield server


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "engine" in item.fixturenames:
            item.add_marker("engine")
