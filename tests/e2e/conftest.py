import os

import pytest
from harness.certificates import Authority
from harness.dashboard import Dashboard
from harness.dns import NameServer
from harness.egret import KEY, Egret
from harness.faults import Faults
from harness.inside import Inside
from harness.origin import Origin
from harness.served import Served, stop_all
from harness.terminal import Terminal

pytest_plugins = ["harness.engine", "harness.matrix", "harness.fleet", "harness.environments"]


def pytest_addoption(parser):
    parser.addoption("--soak-minutes", type=float, default=20)


def pytest_configure():
    if "EGRET_TEST_NETWORK" not in os.environ:
        raise pytest.UsageError("these tests need their own network: use tests/e2e/run")


def pytest_generate_tests(metafunc):
    marker = metafunc.definition.get_closest_marker("backends")
    if marker and "backend" in metafunc.fixturenames:
        marks = {"netns": [], "docker": [pytest.mark.engine], "gvisor": [pytest.mark.engine]}
        metafunc.parametrize("backend", [pytest.param(b, marks=marks[b]) for b in marker.args])


def pytest_collection_modifyitems(items):
    """One case of a test may be marked for fewer backends than the test is."""

    def is_wanted(item):
        backend = item.callspec.params.get("backend") if hasattr(item, "callspec") else None
        return not backend or all(backend in mark.args for mark in item.iter_markers("backends"))

    items[:] = filter(is_wanted, items)


@pytest.fixture
def backend():
    """What the user's runs use, unless the test is marked `backends`."""
    return "netns"


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    """The CA that the test origins' certificates come from."""
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def egret(tmp_path, backend, request):
    """A new user: an empty HOME, state folder and workspace."""
    user = Egret(tmp_path)
    if not os.path.exists("/run/engine"):  # Keeps `doctor` from asking the machine's own engine.
        user.env["DOCKER_HOST"] = "unix:///nonexistent"
    if backend != "netns":
        image = request.getfixturevalue("tools_image")
        user.flags = [f"--backend={backend}", f"--image={image}"]
    yield user
    user.close()


@pytest.fixture
def origin(authority):
    """An HTTPS server for api.example.test and other.example.test."""
    with Origin(authority) as server:
        yield server


@pytest.fixture
def terminal(egret):
    operator = Terminal(egret)
    yield operator
    operator.hang_up()


@pytest.fixture
def faults(tmp_path):
    return Faults(tmp_path)


@pytest.fixture
def name_server():
    with NameServer() as server:
        yield server


@pytest.fixture
def keyed(egret, origin):
    """A user whose policy allows the origin's names, with $API_KEY bound to api.example.test."""
    egret.env["REAL_KEY"] = KEY
    egret.write_policy(
        """
        allow: [api.example.test, other.example.test]
        deny: [api.example.test/forbidden/**]
        credentials:
          API_KEY: {hosts: [api.example.test], source: "env:REAL_KEY"}
        """,
        origin.upstream(),
    )
    return egret


@pytest.fixture
def governed(egret, origin):
    """Writes a policy with these sections, for the agent `coder` and its $API_KEY."""
    egret.env["REAL_KEY"] = KEY
    credential = 'credentials: {API_KEY: {hosts: [api.example.test], source: "env:REAL_KEY"}}'
    return lambda *sections: egret.write_policy(
        "name: coder", credential, origin.upstream(), *sections
    )


@pytest.fixture
def inside(keyed):
    """A live run of that user's. It must end cleanly, which under a sanitizer checks for leaks."""
    run = Inside(keyed)
    yield run
    if run.process.returncode is None:
        said = run.finish()
        assert run.process.returncode == 0 and "internal error" not in said, said


@pytest.fixture
def start(egret, governed):
    """Starts a run under a policy with these sections. It must end cleanly."""
    runs = []

    def begin(*sections, **options):
        governed(*sections)
        runs.append(Inside(egret, **options))
        return runs[-1]

    yield begin
    for run in runs:
        said = run.finish() if run.process.returncode is None else ""
        assert run.process.returncode == 0 and "internal error" not in said, said


@pytest.fixture
def dashboard(egret):
    egret.env["REAL_KEY"] = KEY  # For the runs that it starts.
    started = Dashboard(egret)
    yield started
    started.stop()


@pytest.fixture
def serve(egret):
    """Starts `egret serve FLAGS...`. Each must end cleanly."""
    started = []

    def start(*flags, **options):
        started.append(Served(egret, *flags, **options))
        return started[-1]

    yield start
    stop_all(started)
