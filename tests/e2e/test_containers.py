"""What is particular to the docker and gvisor backends. test_sandbox_*.py covers the rest."""

import hashlib
import json
import os
import random
import signal
import socket
import struct
import subprocess
import textwrap

import pytest
from harness.backends import containers, every_backend, only_docker, only_gvisor
from harness.egret import KEY, PATIENCE, wait_until
from harness.engine import OUTSIDE
from harness.origin import Origin

pytestmark = containers

SECRET = "made-up-secret-value"


def start_waiting(egret, script="", *options):
    run = egret.start(*options, "run", "sh", "-c", f"echo up; read x; {script}")
    assert run.stdout.readline() == "up\n", run.stderr.read()
    return run


def containers_of(engine, egret):
    label = f"--filter=label=egret.workspace={egret.workspace}"
    return engine("ps", "--all", "--quiet", label).stdout.split()


def leftovers(engine, egret):
    return [*containers_of(engine, egret), *egret.state.glob("containers/egret-*")]


def save_as_editors_do(path, text):
    draft = path.with_name("draft")
    draft.write_text(text)
    draft.replace(path)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.mark.parametrize("user", ["ordinary", pytest.param("root", marks=pytest.mark.as_root)])
def test_allowed_request_has_the_real_key_and_a_denied_one_does_not_arrive(keyed, origin, user):
    result = keyed.sh("""
        ask() { curl -sS -o /dev/null -w '%{http_code} ' -H "X-Api-Key: $API_KEY" "$@"; }
        ask https://api.example.test/proxied
        ask --noproxy '*' https://api.example.test/captured
        env -i curl -sS -o /dev/null -w '%{http_code} ' -H "X-Api-Key: $API_KEY" \
            https://api.example.test/bare
        ask https://api.example.test/forbidden/a
        ask --noproxy '*' https://unlisted.example.test/
        env
        """)
    assert result.stdout.startswith("200 200 200 403 403 ")
    assert KEY not in result.stdout
    seen = [(request.target, request.headers["X-Api-Key"]) for request in origin.requests]
    assert seen == [("/proxied", KEY), ("/captured", KEY), ("/bare", KEY)]
    assert [record["decision"] for record in keyed.audit()] == ["allow"] * 3 + ["deny"] * 2


def test_direct_connection_and_dns_query_go_nowhere(egret, outside, outside_names, backend):
    outside_names.records["outside.example.test"] = [OUTSIDE]
    result = egret.python(f"""
        import errno, socket
        print(errno.errorcode[socket.socket().connect_ex({outside.server_address})])
        query = b"ab\\1\\0\\0\\1" + bytes(6) + b"\\7outside\\7example\\4test\\0\\0\\1\\0\\1"
        for kind, prefix in (socket.SOCK_DGRAM, b""), (socket.SOCK_STREAM, bytes([0, len(query)])):
            asking = socket.socket(type=kind)
            asking.connect(("{OUTSIDE}", 53))
            asking.send(prefix + query)
            print(socket.inet_ntoa(asking.recv(512)[-4:]))
        print(socket.gethostbyname("outside.example.test"))
        """)
    assert result.stdout.split() == ["ECONNREFUSED", *["198.19.0.1"] * 3]
    assert (outside.connections, outside_names.questions) == (0, [])
    assert [record["host"] for record in egret.audit(event="dns")] == ["outside.example.test"]
    refused = [record["host"] for record in egret.audit(event="connect")]
    assert refused == [OUTSIDE] * (backend == "docker")


def test_image_without_a_c_library(egret, engine):
    with Origin() as origin:
        egret.write_policy("allow: [http://api.example.test]", origin.upstream())
        egret.flags[-1] = f"--image={engine.busybox_image()}"
        script = "ls /lib* /usr/lib; wget -qY off -O- http://api.example.test/; whoami; exit 7"
        assert egret.sh(script, status=7).stdout == "ok\nnobody\n"
    assert egret("shell", input="echo $0").stdout == "/bin/sh\n"


def test_policy_names_the_image_whose_variables_apply_and_whose_programs_do_not_run(
    egret, engine, backend
):
    busybox = os.path.realpath("/bin/busybox")
    changes = ["ENV PATH=/opt TOOL=image MODE=image", 'ENTRYPOINT ["/absent"]', "USER 7"]
    image = engine.image(paths=[busybox], links={"/opt/env": busybox}, changes=changes)
    egret.flags = []
    egret.write_policy(f'sandbox: {{backend: {backend}, image: "{image}", env: {{MODE: policy}}}}')
    assert {"PATH=/opt", "TOOL=image", "MODE=policy"} <= set(egret("run", "env").stdout.split())
    plan = egret("run", "--plan", "env").stdout
    assert f"Backend: {backend}\n" in plan and f"(the image {image})" in plan
    assert "TOOL=image" in plan and "/usr " not in plan
    assert "Backend: netns" in egret("run", "--backend=netns", "--plan", "env").stdout
    assert egret.audit(event="run_start")[0]["backend"] == backend


def test_engine_knows_no_secret_and_grants_nothing(keyed, engine, backend):
    run = start_waiting(keyed, "echo $API_KEY")
    inspected = wait_until(
        lambda: (
            len(found := containers_of(engine, keyed)) == 1 and engine("inspect", *found).stdout
        ),
        "the network step is gone",
    )
    phantom = run.communicate("\n", timeout=PATIENCE)[0].strip()
    assert len(phantom) == len(KEY)
    assert KEY not in inspected and phantom not in inspected
    (container,) = json.loads(inspected)
    host = container["HostConfig"]
    assert container["Config"]["User"] == f"{os.getuid()}:{os.getgid()}"
    assert (host["NetworkMode"], host["CapDrop"], host["CapAdd"]) == ("none", ["ALL"], None)
    assert not host["Privileged"]
    assert host["Runtime"] == {"docker": "runc", "gvisor": "runsc"}[backend]
    assert leftovers(engine, keyed) == []


def test_container_is_gone_when_egret_is_killed(egret, engine):
    run = start_waiting(egret)
    assert containers_of(engine, egret)
    run.kill()
    wait_until(lambda: not leftovers(engine, egret), "nothing is left")


def test_container_is_gone_when_egret_is_killed_as_it_starts(egret, engine):
    run = egret.start("run", "sleep", "600")
    wait_until(lambda: containers_of(engine, egret), "the container exists")
    run.kill()
    wait_until(lambda: not leftovers(engine, egret), "nothing is left")


def test_container_is_gone_when_the_helper_is_killed_while_egret_is_suspended(egret, engine):
    run = start_waiting(egret)
    helper = subprocess.check_output(["pgrep", "-P", str(run.pid)])
    run.send_signal(signal.SIGSTOP)
    os.kill(int(helper), signal.SIGKILL)
    wait_until(lambda: not containers_of(engine, egret), "the container is gone")
    run.send_signal(signal.SIGCONT)
    assert run.wait(PATIENCE) == 125
    egret("run", "true")
    assert leftovers(engine, egret) == []


def test_container_that_is_stopped_from_outside_is_an_error(egret, engine):
    run = start_waiting(egret)
    engine("stop", *containers_of(engine, egret), status=None)
    assert run.wait(PATIENCE) == 125
    assert "killed from outside" in run.stderr.read()


@pytest.mark.parametrize(
    "name", [".env", *(pytest.param(n, marks=only_docker) for n in ["late.key", "RULES.md"])]
)
def test_file_that_comes_to_lie_uncovered_ends_the_run(egret, name):
    for existing in [".env", "RULES.md"]:
        (egret.workspace / existing).touch()
    egret.write_policy("sandbox: {hide: [.env, '*.key'], read: RULES.md}")
    run = start_waiting(egret)
    save_as_editors_do(egret.workspace / name, SECRET)
    assert run.wait(PATIENCE) == 125
    assert f"{egret.workspace / name} was made or replaced" in run.stderr.read()


def test_replaced_policy_is_reported_and_still_needs_trust(egret):
    egret.write_policy()
    run = start_waiting(egret, "echo 'allow: [api.example.test]' >>egret.yaml")
    save_as_editors_do(egret.policy, "version: 1\n")
    assert "egret.yaml was replaced" in run.stderr.readline()
    run.communicate("\n", timeout=PATIENCE)
    assert run.returncode == 0
    assert "egret trust" in egret("run", "true", status=125).stderr


def test_rule_that_is_added_applies_to_the_live_run(egret, origin):
    egret.write_policy(origin.upstream())
    run = start_waiting(egret, "curl -sS https://api.example.test/")
    egret("allow", "api.example.test")
    assert run.communicate("\n", timeout=PATIENCE)[0] == "ok\n"


def test_ports_lead_in_and_out(egret):
    published = free_port()
    with Origin() as on_host, Origin(address=("203.0.113.9", 0)) as far:
        host_port, far_port = on_host.server_address[1], far.server_address[1]
        egret.write_policy(
            f'allow: [tcp: "db.example.test:{far_port}", tcp: "{far.address}"]',
            f"sandbox: {{publish: [{published}], host_ports: [{host_port}]}}",
            f"upstream: {{allow_cidrs: 203.0.113.9, hosts: {{db.example.test: {far.address}}}}}",
        )
        urls = f"http://localhost:{host_port} http://db.example.test:{far_port} {far.address}"
        program = f"""
            import os, socket
            server = socket.create_server(("127.0.0.1", {published}))
            os.system("curl -sS --noproxy '*' {urls}")
            visitor = server.accept()[0]
            visitor.sendall(visitor.makefile("rb").read().upper())
            """
        run = egret.start("run", "python3", "-c", textwrap.dedent(program))
        assert [run.stdout.readline() for _ in range(3)] == ["ok\n"] * 3
    with socket.create_connection(("127.0.0.1", published), PATIENCE) as visitor:
        visitor.sendall(b"half closed")
        visitor.shutdown(socket.SHUT_WR)
        assert visitor.makefile("rb").read() == b"HALF CLOSED"


@only_gvisor
def test_relay_carries_large_bodies_on_many_connections(keyed, origin):
    body = random.Random(1).randbytes(2 << 20)
    (keyed.workspace / "body").write_bytes(body)
    origin.default_route = lambda exchange: exchange.reply(body=exchange.read_body())
    result = keyed.python("""
        import concurrent.futures, hashlib, ssl, urllib.request
        body, context = open("body", "rb").read(), ssl.create_default_context()
        def echo(_):
            reply = urllib.request.urlopen("https://api.example.test/", body, context=context)
            return hashlib.sha256(reply.read()).hexdigest()
        print(*concurrent.futures.ThreadPoolExecutor(8).map(echo, range(16)))
        """)
    assert result.stdout.split() == [hashlib.sha256(body).hexdigest()] * 16


@only_gvisor
def test_relay_passes_on_a_reset_and_a_clients_last_words(egret):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        address = server.getsockname()
        egret.write_policy(f"sandbox: {{host_ports: [{address[1]}]}}")
        program = f"""
            import socket
            try:
                socket.create_connection({address}).recv(1)
            except ConnectionResetError:
                socket.create_connection({address}).sendall(b"last words" * 9999)
            """
        egret.start("run", "python3", "-c", textwrap.dedent(program))
        with server.accept()[0] as first:
            first.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        assert server.accept()[0].makefile("rb").read() == b"last words" * 9999


@every_backend
def test_files_as_streams_keep_their_place_and_pipes_stay_blocking(egret):
    reader, writer = os.pipe()
    with open(egret.root / "log", "wb", buffering=0) as log:
        log.write(b"before\n")
        subprocess.run(
            egret.command("run", "sh", "-c", "echo out; echo err >&2; echo out"),
            **{"stdin": reader, "stdout": log, "stderr": log, **egret._context(None, None)},
        )
    assert (egret.root / "log").read_text().startswith("before\nout\nerr\nout\n")
    assert os.get_blocking(reader)
    os.close(reader)
    os.close(writer)


def test_wrappers_and_nohup(egret):
    egret.write_policy("""sandbox: {wrappers: {cat: 'kill -HUP $$; exec cat -n "$@"'}}""")
    result = subprocess.run(
        ["nohup", *egret.command("run", "cat")],
        **{"input": b"a\n", "capture_output": True, **egret._context(None, None)},
    )
    assert result.stdout.split() == [b"1", b"a"], result.stderr


@pytest.mark.as_root
def test_mount_below_a_read_only_path_is_read_only(egret):
    disk = egret.home / "data/a disk"
    disk.mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", disk], check=True)
    try:
        (disk / "file").write_text("there\n")
        egret.write_policy("sandbox: {read: ~/data}")
        result = egret.sh("cd ~/data/a*; cat file; touch new", status=1)
        assert result.stdout == "there\n" and "Read-only" in result.stderr
    finally:
        subprocess.run(["umount", disk], check=True)


def test_engines_socket_cannot_be_shared(egret):
    egret.write_policy("sandbox: {read: /run/docker.sock}")
    egret.sh("test -e /run/docker.sock", status=1)


def test_what_a_container_cannot_do_is_refused(egret, engine):
    def refusal(*words):
        return egret(*words, "touch", "ran", status=125).stderr

    assert "whose image is there" in refusal("run", "-w", "/")
    egret.write_policy("sandbox: {nested: true}")
    assert "sandbox.nested does not work" in refusal("run")
    (egret.workspace / os.fsdecode(b"\xff.key")).touch()
    egret.write_policy("sandbox: {hide: '*.key'}")
    assert "not UTF-8" in refusal("run")
    egret.flags[-1] = "--image=egret-test:absent"
    assert "`docker pull egret-test:absent`" in refusal("run")
    assert not (egret.workspace / "ran").exists() and leftovers(engine, egret) == []


@only_gvisor
def test_doctor_names_the_engine(egret):
    checks = {c["check"]: c for c in map(json.loads, egret("doctor", "--json").stdout.splitlines())}
    for backend, runtime in [("docker", "runc"), ("gvisor", "runsc")]:
        assert checks[backend]["status"] == "ok" and runtime in checks[backend]["detail"]


@only_docker
def test_image_with_a_volume_is_refused(egret, engine):
    image = engine.image(files={"/note": ""}, changes=[f"VOLUME {egret.workspace}/made"])
    egret.flags[-1] = f"--image={image}"
    assert "declares a VOLUME" in egret.sh("true", status=125).stderr
    assert list(egret.workspace.iterdir()) == []


@only_gvisor
def test_agent_that_stops_init_cannot_keep_the_run_alive(egret, engine):
    assert "init was stopped" in egret.sh("kill -STOP 1; sleep 600", status=125).stderr
    assert leftovers(engine, egret) == []
