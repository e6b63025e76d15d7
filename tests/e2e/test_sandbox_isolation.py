"""What the kernel keeps from the agent: privileges, system calls, processes and the network."""

import errno
import json
import os
import platform
import shlex
import socket
import subprocess

import pytest
from harness.backends import every_backend, first_everywhere, not_gvisor, only_netns
from harness.egret import BINARY, PATIENCE

pytestmark = every_backend

both_users = pytest.mark.parametrize(
    "user", ["ordinary", pytest.param("root", marks=pytest.mark.as_root)]
)

CALLS = {
    "x86_64": {"keyctl": 250, "add_key": 248, "request_key": 249, "bpf": 321, "ioctl": 16},
    "aarch64": {"keyctl": 219, "add_key": 217, "request_key": 218, "bpf": 280, "ioctl": 29},
}[platform.machine()] | {"io_uring_setup": 425, "clone3": 435}


def errno_of(egret, call):
    """The errno that a call of libc's fails with inside, or 0."""
    program = f"""
        import ctypes
        libc = ctypes.CDLL(None, use_errno=True)
        print(ctypes.get_errno() if libc.{call} < 0 else 0)
        """
    return int(egret.python(program).stdout)


@not_gvisor
@both_users
def test_every_namespace_is_new(egret, user, backend):
    kinds = ["net", "mnt", "pid", "ipc", "uts", "cgroup", *["user"] * (backend == "netns")]
    links = [f"/proc/self/ns/{kind}" for kind in kinds]
    inside = egret("run", "readlink", *links).stdout.split()
    assert len(inside) == len(kinds)
    assert not set(inside) & set(map(os.readlink, links))


@both_users
@pytest.mark.parametrize("process", ["self", "1"])
def test_no_process_has_privileges(egret, user, process, backend):
    lines = egret("run", "cat", f"/proc/{process}/status").stdout.splitlines()
    status = {name: value.strip() for name, value in (line.split(":", 1) for line in lines)}
    for name in ["CapInh", "CapPrm", "CapEff", "CapBnd"]:
        assert int(status[name], 16) == 0
    assert status["Seccomp"] == "2"
    if backend != "gvisor":  # It has no such lines.
        assert (int(status["CapAmb"], 16), status["NoNewPrivs"]) == (0, "1")


@pytest.mark.parametrize(
    "name", first_everywhere("keyctl", "add_key", "request_key", "bpf", "io_uring_setup")
)
def test_system_call_is_refused(egret, name):
    assert errno_of(egret, f"syscall({CALLS[name]}, 0, 0, 0, 0, 0)") == errno.EPERM


@pytest.mark.parametrize("request_number", first_everywhere(0x5412, 0x541C, 0x1_0000_5412))
def test_terminal_injection_is_refused(egret, request_number):
    # On a pipe, the kernel's own answer would be ENOTTY.
    call = f"syscall({CALLS['ioctl']}, 0, ctypes.c_ulong({request_number}), b'x')"
    assert errno_of(egret, call) == errno.EPERM


@pytest.mark.parametrize(
    "family", first_everywhere(socket.AF_PACKET, socket.AF_VSOCK, socket.AF_ALG)
)
def test_socket_family_is_refused(egret, family):
    assert errno_of(egret, f"socket({family:d}, 1, 0)") == errno.EAFNOSUPPORT


@both_users
def test_agent_makes_no_raw_socket(egret, user):
    assert errno_of(egret, "socket(2, 3, 6)") == errno.EPERM


def test_namespaces_do_not_nest(egret):
    assert "not permitted" in egret("run", "unshare", "--user", "true", status=1).stderr
    assert errno_of(egret, f"syscall({CALLS['clone3']}, 0, 0)") == errno.ENOSYS


def test_threads_still_start(egret):
    program = "import threading; threading.Thread(target=print, args=['ran']).start()"
    assert egret.python(program).stdout == "ran\n"


@only_netns
def test_nested_allows_a_whole_inner_sandbox(egret):
    egret.write_policy("sandbox: {nested: true}")
    inner = "mount -t tmpfs tmpfs /tmp && ip link set lo up && echo /proc/[0-9]*"
    result = egret("run", "unshare", "-Urmnpf", "--mount-proc", "sh", "-c", inner)
    assert result.stdout == "/proc/1\n"


@only_netns
def test_nested_cannot_lift_a_cover(egret):
    (egret.workspace / ".env").write_text("made-up secret")
    egret.write_policy("sandbox: {nested: true, hide: .env}")
    inner = "umount .env; mount -o remount,bind,rw egret.yaml; cat .env; echo x >>egret.yaml"
    result = egret("run", "unshare", "-Urm", "sh", "-c", inner, status=2)
    assert result.stdout == ""
    assert "Read-only" in result.stderr


@pytest.mark.as_root
@only_netns
def test_nested_is_refused_for_root(egret):
    egret.write_policy("sandbox: {nested: true}")
    assert "ordinary user" in egret("run", "true", status=125).stderr


@not_gvisor
@both_users
def test_kernel_files_are_read_only(egret, user):
    program = """
        import os
        for path in ["/proc/sys/kernel/hostname", "/sys/kernel", "/usr", "/etc", "/"]:
            assert os.statvfs(path).f_flag & os.ST_RDONLY, path
        """
    egret.python(program)


@only_netns
@both_users
def test_hosts_device_nodes_are_read_only(egret, user):
    program = """
        import os
        assert os.statvfs("/dev/null").f_flag & os.ST_RDONLY
        open("/dev/null", "w").write("still takes writes")
        """
    egret.python(program)


@pytest.mark.as_root
@only_netns
def test_root_owns_nothing_writable_or_private_in_proc(egret):
    program = """
        import os
        for entry in os.scandir("/proc"):
            if not entry.name.isdigit() and not entry.is_symlink():
                assert os.statvfs(entry).f_flag & os.ST_RDONLY, entry
                assert entry.stat().st_mode & 0o004 or not os.access(entry, os.R_OK), entry
        """
    egret.python(program)


@not_gvisor
@both_users
def test_only_init_is_visible_and_it_is_closed(egret, user):
    own, *listed = egret.sh("echo /proc/$$ /proc/[0-9]*").stdout.split()
    assert listed == ["/proc/1", own]
    result = egret.sh("cat /proc/1/environ; readlink /proc/1/fd/0 /proc/1/exe", status=1)
    assert result.stdout == ""


def test_signal_to_the_group_stays_inside(egret):
    script = f"{shlex.join(egret.command('run'))} sh -c 'kill -TERM 0'; echo survived $?"
    result = subprocess.run(
        ["sh", "-c", script], capture_output=True, text=True, **egret._context(None, None)
    )
    assert result.stdout == "survived 143\n"


def test_no_descriptor_is_inherited(egret):
    with open(egret.root / "outside", "w") as outside:
        result = subprocess.run(
            egret.command("run", "ls", "/proc/self/fd"),
            pass_fds=[outside.fileno()],
            capture_output=True,
            timeout=PATIENCE,
            **egret._context(None, None),
        )
    assert result.stdout.split() == [b"0", b"1", b"2", b"3"]  # The last is the listing's own.


def test_folder_as_a_stream_is_refused(egret):
    folder = os.open(egret.root, os.O_RDONLY)
    result = subprocess.run(
        egret.command("run", "true"),
        stdin=folder,
        capture_output=True,
        **egret._context(None, None),
    )
    os.close(folder)
    assert result.returncode == 125
    assert b"is a folder" in result.stderr


def test_landlock_keeps_an_input_file_read_only(egret):
    checks = map(json.loads, egret("doctor", "--json").stdout.splitlines())
    if {check["check"]: check["status"] for check in checks}["landlock"] != "ok":
        pytest.skip("this kernel has no Landlock")
    source, sink = egret.root / "input", egret.root / "output"
    source.write_text("original")
    with source.open() as stdin, sink.open("w") as stdout:
        subprocess.run(
            egret.command("run", "sh", "-c", "cat /dev/stdin >/dev/stdout; echo more >>/dev/stdin"),
            stdin=stdin,
            stdout=stdout,
            **egret._context(None, None),
        )
    assert (source.read_text(), sink.read_text()) == ("original", "original")


@both_users
def test_network_is_loopback_alone(egret, user):
    links = json.loads(egret("run", "ip", "-json", "address").stdout)
    assert [link["ifname"] for link in links if "UP" in link["flags"]] == ["lo"]
    assert "198.18.0.1" in [address["local"] for address in links[0]["addr_info"]]
    assert egret("run", "cat", "/etc/resolv.conf").stdout == "nameserver 198.18.0.1\n"


@pytest.mark.parametrize("address", ["127.0.0.1", "203.0.113.1"])
def test_port_outside_is_refused_at_once(egret, address):
    with socket.create_server((address, 0)) as server:
        program = f"import socket; print(socket.socket().connect_ex({server.getsockname()}))"
        assert int(egret.python(program).stdout) == errno.ECONNREFUSED


def test_localhost_and_unix_sockets_are_private(egret):
    name = f"\0egret-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX) as outside:
        outside.bind(name)
        outside.listen()
        egret.python(f"""
            import socket
            assert socket.socket(socket.AF_UNIX).connect_ex({name!r}) != 0
            for address in [{name!r}, "/tmp/socket"]:
                server = socket.create_server(address, family=socket.AF_UNIX)
                socket.socket(socket.AF_UNIX).connect(address)
            server = socket.create_server(("", 8000))
            for host in ["localhost", socket.gethostname()]:
                socket.create_connection((host, 8000))
            """)


@both_users
@only_netns
def test_doctor_passes_and_leaves_nothing(egret, user):
    scratch = egret.root / "tmp"
    scratch.mkdir()
    assert egret("doctor", env={"TMPDIR": str(scratch)}).stdout.split()[:2] == ["ok", "sandbox"]
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(("words", "status"), [("doctor", 1), ("run touch ran", 125)])
@only_netns
def test_machine_without_namespaces_is_told_the_fix(egret, words, status):
    # The limit is that of a user namespace made for this test.
    script = f"echo 0 >/proc/sys/user/max_user_namespaces && exec {BINARY} {words} 2>&1"
    result = subprocess.run(
        ["unshare", "-Ur", "sh", "-c", script], capture_output=True, **egret._context(None, None)
    )
    assert result.returncode == status
    assert b"sysctl user.max_user_namespaces" in result.stdout
    assert not (egret.workspace / "ran").exists()
