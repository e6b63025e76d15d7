"""deploy/Dockerfile, the Compose stack, and the manual's recipe, on a real engine.

Starting a project takes seconds, so each test takes one project through several checks.
"""

import json
import re
import shutil
import socket
import urllib.request

import pytest
from harness.compose import CHECKOUT, Project, compose_program, gateway_image, spare_net
from harness.egret import KEY, wait_until
from harness.engine import OUTSIDE, OutsideNameServer, OutsideOrigin
from harness.origin import Origin

API = "api.anthropic.com"
WITH_ENV = "/run/egret/with-env"
both_composes = pytest.mark.parametrize("source", ["debian", "conda-forge"])

# Connects to each ADDRESS:PORT, and asks for NAME both of the system and of the outside host.
GO_DIRECT = f"""
import socket, sys
from concurrent.futures import ThreadPoolExecutor
patience, name, *places = sys.argv[1:]
socket.setdefaulttimeout(float(patience))

def fetch(place):
    host, port = place.split(":")
    with socket.create_connection((host, int(port))) as direct:
        direct.sendall(b"GET /direct HTTP/1.0\\r\\n\\r\\n")
        direct.recv(1)

def ask():
    labels = b"".join(bytes([len(l)]) + l.encode() for l in f"direct.{{name}}.".split("."))
    with socket.socket(type=socket.SOCK_DGRAM) as direct:
        direct.sendto(b"id\\1\\0\\0\\1" + bytes(6) + labels + b"\\0\\1\\0\\1", ("{OUTSIDE}", 53))
        direct.recv(512)

with ThreadPoolExecutor(8) as pool:
    for job in [(ask,), (socket.gethostbyname, name), *((fetch, place) for place in places)]:
        pool.submit(*job)
"""


@pytest.fixture
def api(engine, authority):
    with OutsideOrigin(authority, names=(API,)) as server:
        yield server


@pytest.fixture
def stack(engine, api, source, tmp_path):
    folder = shutil.copytree(CHECKOUT / "deploy", tmp_path / "deploy") / "compose"
    project = Project(engine, compose_program(source), folder, folder)
    project.configure(api)
    yield project
    project("down", "--volumes", "--timeout=0")


def from_manual(heading):
    """The code blocks under a heading of docs/compose.md."""
    section = (CHECKOUT / "docs/compose.md").read_text().split(f"# {heading}\n")[1]
    return re.findall(r"```\w+\n(.*?)```", section.split("\n##")[0], re.DOTALL)


def post(project, path="/v1/messages", wrapper=(WITH_ENV,), options="", service="agent"):
    """The status that the agent's curl gets."""
    curl = f"""curl -sS -o /dev/null -w '%{{http_code}}' -d hello {options} \
        -H "x-api-key: $ANTHROPIC_API_KEY" https://{API}{path}"""
    return project.within(service, *wrapper, "sh", "-c", curl).stdout


def check_requests(project, api, wrapper):
    for options in ("--proxy $HTTPS_PROXY", "--noproxy '*'"):
        assert post(project, "/v1/messages", wrapper, options) == "200"
        assert post(project, "/v1/files", wrapper, options) == "403"
    assert [(r.target, r.headers["x-api-key"]) for r in api.requests] == [("/v1/messages", KEY)] * 2


def check_no_real_key(project, wrapper):
    for service in ("agent", "egret"):
        assert KEY not in json.dumps(project.inspect(service))
    assert KEY not in project("logs").stdout
    assert KEY not in project.within("agent", *wrapper, "env").stdout
    mounts = {mount["Destination"]: mount["RW"] for mount in project.inspect("agent")["Mounts"]}
    places = ["/run", "/etc", "/tmp", "/proc/1/environ", *mounts]
    phantom = project.within("agent", *wrapper, "printenv", "ANTHROPIC_API_KEY").stdout.strip()
    search = ("grep", "-rhosF", "-e", KEY, "-e", phantom, *places)
    assert set(project.within("agent", *search, status=None).stdout.split()) == {phantom}
    assert mounts["/run/egret"] is False, "the client's files are writable"


def check_no_way_around(project, outside):
    """Ends with the agent on a second network, to show that the same attempts then arrive."""
    engine, agent = project.engine, project.container("agent")
    way_out = f"{project.name}_egret-outside"
    name = f"{engine.unique('leak')}.example.test"
    with Origin(address=("0.0.0.0", 0)) as host, OutsideNameServer() as names:
        port = host.server_address[1]
        places = [outside.address, f"203.0.113.1:{port}"]
        engine(
            "exec", agent, "python3", "-c", GO_DIRECT, 1, name, *places, f"{project.net}.1:{port}"
        )
        assert (outside.connections, host.connections) == (0, 0)
        assert not [question for question in names.questions if name in question]
        verdict = project("run", "--rm", "-T", "egret-doctor").stdout
        assert "no route around the gateway" in verdict

        engine("network", "connect", way_out, agent)
        engine("exec", agent, "python3", "-c", GO_DIRECT, 30, name, *places)
        assert (outside.connections, host.connections) == (1, 1)
        assert f"direct.{name}" in names.questions
        engine(
            "run",
            "--rm",
            "--network",
            way_out,
            engine.tools_image(),
            "getent",
            "hosts",
            name,
            status=2,
        )
        assert name in names.questions
    verdict = project("run", "--rm", "-T", "egret-doctor", status=1).stdout
    assert "there is a route around the gateway: default via" in verdict


def check_an_edit_arrives(project, api, wrapper):
    draft = project.policy.with_name(".agent.yaml.new")
    rule = f"allow:\n  - POST {API}/v1/files\n"
    draft.write_text(project.policy.read_text().replace("allow:\n", rule))
    draft.rename(project.policy)
    wait_until(lambda: post(project, "/v1/files", wrapper) == "200", "the edit has arrived")
    assert api.requests[-1].target == "/v1/files"


def test_image_is_not_root_and_holds_little(engine):
    image = gateway_image(engine)
    assert json.loads(engine("inspect", image).stdout)[0]["Config"]["User"] == "65532:65532"
    assert "BEGIN CERTIFICATE" in engine("run", "--rm", "--network=none", image, "ca").stdout
    lacks = engine("run", "--rm", "--network=none", "--entrypoint=sh", image, status=None)
    assert "not found" in lacks.stderr


def test_image_works_on_a_base_with_no_c_library(engine):
    image = gateway_image(engine, engine.busybox_image())
    script = """
        stat -c '%u %a' /state /egret/bin/egret
        head -qn1 /var/lib/dpkg/status.d/libc6
        test -s /egret/licenses/libpq5
        test -s /egret/licenses/libc6 && egret doctor --routes
    """
    said = engine("run", "--rm", "--network=none", "--entrypoint=sh", image, "-ec", script).stdout
    assert said.splitlines()[:3] == ["65532 700", "0 755", "Package: libc6"]
    assert "only loopback" in said


def test_image_alone_serves_clients_that_have_its_env_file(engine, outside, tmp_path):
    (policy := tmp_path / "policy").mkdir()
    upstream = outside.upstream()
    (policy / "agent.yaml").write_text(f"version: 1\nallow: [http://api.example.test]\n{upstream}")
    name = engine.unique("gateway")
    engine("run", "-d", "--name", name, "-v", f"{policy}:/policy:ro", gateway_image(engine))
    try:
        wait_until(lambda: "listening on" in engine("logs", name).stdout, "it listens")
        variables = tmp_path / "agent.env"
        variables.write_text(engine("exec", name, "egret", "env", "--format=env-file").stdout)
        client = ("run", "--rm", f"--network=container:{name}", "--env-file", variables)
        curl = (engine.tools_image(), "curl", "-si", "http://api.example.test/")
        assert engine(*client, *curl, "-x", "127.0.0.1:3128").stdout.startswith("HTTP/1.1 407")
        assert engine(*client, *curl).stdout.startswith("HTTP/1.1 200")
        assert len(outside.requests) == 1
    finally:
        engine("rm", "-f", name)


def test_image_joins_a_fleet(engine, fleet, tmp_path):
    (policy := tmp_path / "policy").mkdir()
    (policy / "agent.yaml").write_text("version: 1\nname: boxed\nfleet: {postgres: 'env:URL'}\n")
    name = engine.unique("gateway")
    url = fleet.database.url("gateway").replace("127.0.0.1", "localhost")
    flags = ("--name", name, "--network=host", "-v", f"{policy}:/policy:ro", "-e", f"URL={url}")
    serve = ("serve", "-c", "/policy", "--listen", "127.0.0.1:0")
    engine("run", "-d", *flags, gateway_image(engine), *serve)
    try:
        wait_until(lambda: "listening on" in engine("logs", name).stdout, "it listens")
        wait_until(
            lambda: [run["agent"] for run in fleet.listing("ps")] == ["boxed"], "the fleet lists it"
        )
    finally:
        engine("rm", "-f", name)


@both_composes
def test_stack(stack, api, outside):
    stack("up", "-d")
    assert stack.inspect("egret")["State"]["Health"]["Status"] == "healthy"
    check_requests(stack, api, [WITH_ENV])
    check_no_real_key(stack, [WITH_ENV])
    check_an_edit_arrives(stack, api, [WITH_ENV])
    check_no_way_around(stack, outside)


@pytest.mark.parametrize("source", ["conda-forge"])
def test_stack_outlives_its_containers_and_its_key(stack, api):
    show = (
        "run",
        "--rm",
        "-T",
        "agent",
        "sh",
        "-c",
        'cat "$SSL_CERT_FILE"; echo $ANTHROPIC_API_KEY',
    )
    stack("up", "-d")
    before = stack(*show).stdout
    assert post(stack) == "200"
    stack("down")
    stack.engine("volume", "rm", f"{stack.name}_egret-client")
    stack("up", "-d")
    assert stack(*show).stdout == before
    log = stack.within("egret", "egret", "audit", "--json").stdout.splitlines()
    assert [r["path"] for r in map(json.loads, log) if r["event"] == "request"] == ["/v1/messages"]
    assert "run_end" in [json.loads(line)["event"] for line in log]
    stack.within("egret", "egret", "audit", "verify")

    rotated = KEY.replace("madeUp", "second")
    stack.secret.write_text(rotated)
    wait_until(
        lambda: post(stack) == "200" and api.requests[-1].headers["x-api-key"] == rotated,
        "the new key is in use",
    )

    (copy_in,) = from_manual("Doctor inside the agent's container")
    assert "no route around the gateway" in stack.type(copy_in).stdout


@pytest.mark.parametrize("source", ["conda-forge"])
def test_unreadable_secret_is_named(stack):
    stack.secret.chmod(0o600)
    said = stack("run", "--rm", "-T", "egret", status=2).stderr
    assert "/run/secrets/anthropic_api_key: Permission denied" in said


@pytest.mark.parametrize("source", ["conda-forge"])
def test_second_agent_has_its_own_files_and_rules(stack, api):
    (addition,) = from_manual("A second agent")
    ours = addition.replace("10.213.53.", f"{stack.net}.").replace("10.213.54.", f"{spare_net()}.")
    (stack.folder / "compose.override.yaml").write_text(ours)
    policy = stack.policy.read_text().replace("name: agent", "name: reviewer")
    stack.policy.with_name("reviewer.yaml").write_text(f"{policy}deny: [{API}/v1/messages]\n")
    stack("up", "-d")
    assert (post(stack), post(stack, service="reviewer")) == ("200", "403")
    assert (
        post(stack, "/v1/messages/count_tokens", options="--noproxy '*'", service="reviewer")
        == "200"
    )
    assert [request.headers["x-api-key"] for request in api.requests] == [KEY, KEY]

    phantom = stack.within("agent", WITH_ENV, "printenv", "ANTHROPIC_API_KEY").stdout.strip()
    stack.within("reviewer", "grep", "-rF", phantom, "/run/egret", status=1)


@pytest.fixture
def existing(engine, api, source, tmp_path):
    """The manual's example project, whose images are web servers made here."""
    folder = tmp_path / "project"
    folder.mkdir()
    project = Project(engine, compose_program(source), folder, tmp_path / "config")
    project.configure(api)
    with socket.create_server(("127.0.0.1", 0)) as free:
        project.port = free.getsockname()[1]
    with_server = engine.unique("server")
    entrypoint = 'ENTRYPOINT ["python3", "-m", "http.server", "8080"]'
    engine("build", "-t", with_server, "-", input=f"FROM {engine.tools_image()}\n{entrypoint}\n")
    socat = engine.image(programs=["socat"], changes=['ENTRYPOINT ["socat"]'])
    example, project.commands = from_manual("An existing Compose file")
    for theirs, ours in [
        ("my-agent", with_server),
        ("my-search", with_server),
        ("alpine/socat", socat),
        ("127.0.0.1:8080:", f"127.0.0.1:{project.port}:"),
    ]:
        assert theirs in example
        example = example.replace(theirs, ours)
    (folder / "compose.yaml").write_text(example)
    shutil.copy(CHECKOUT / "deploy/compose/existing/compose.override.yaml", folder)
    yield project
    project("down", "--volumes", "--timeout=0")


@both_composes
def test_recipe(existing, api, outside):
    existing.type(existing.commands)
    assert existing.inspect("agent")["Config"]["Entrypoint"][0] == "python3"
    check_requests(existing, api, [])
    check_no_real_key(existing, [])
    check_an_edit_arrives(existing, api, [])

    def sibling_answers():
        said = existing.within("agent", "curl", "-s", "http://search:8080/", status=None).stdout
        return "Directory listing" in said

    wait_until(sibling_answers, "the sibling service answers")
    with urllib.request.urlopen(f"http://127.0.0.1:{existing.port}/run/egret/ca.pem") as published:
        assert b"BEGIN CERTIFICATE" in published.read()
    check_no_way_around(existing, outside)
