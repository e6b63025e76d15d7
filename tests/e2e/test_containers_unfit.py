"""An engine that is missing or unfit is an error with its fix, and never a weaker sandbox."""

import http.server
import json
import socketserver
import threading

import pytest

RUNC = {"runc": {"path": "runc"}}


class Answers(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Api-Version", self.server.version)
        self.end_headers()
        self.wfile.write(json.dumps(self.server.info).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def mock_engine(egret):
    path = str(egret.root / "engine")
    egret.env["DOCKER_HOST"] = f"unix://{path}"
    with socketserver.UnixStreamServer(path, Answers) as server:
        server.version = "1.41"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def refusal(egret, *flags, status=125):
    said = egret("run", *flags, "touch", "ran", status=status).stderr
    assert not (egret.workspace / "ran").exists()
    return said


@pytest.mark.parametrize(
    ("name", "info", "fix"),
    [
        ("gvisor", {"Runtimes": RUNC}, "no runtime named runsc\nInstall gVisor"),
        ("gvisor", {"Runtimes": {"runsc": {"path": "/usr/bin/runsc"}}}, "--host-uds=open"),
        ("docker", {"Runtimes": RUNC, "SecurityOptions": ["name=rootless"]}, "use the netns"),
        ("docker", {"Runtimes": RUNC, "OperatingSystem": "Docker Desktop"}, "use the netns"),
        ("docker", [], "no runtime named runc"),
    ],
)
def test_unfit_engine(egret, mock_engine, name, info, fix):
    mock_engine.info = info
    assert fix in refusal(egret, "--backend", name, "--image", "debian:12")
    assert fix.split("\n")[0] in egret("doctor").stdout


def test_old_engine(egret, mock_engine):
    mock_engine.version, mock_engine.info = "1.39", {}
    assert "Docker 20.10 or later" in refusal(egret, "--backend=docker", "--image=debian:12")


def test_engine_that_is_absent_closed_or_elsewhere(egret, mock_engine):
    flags = ["--backend=docker", "--image=debian:12"]
    (egret.root / "engine").chmod(0)
    assert "Join the group" in refusal(egret, *flags)
    (egret.root / "engine").unlink()
    assert "Install Docker and start it" in refusal(egret, *flags)
    planned = egret("run", *flags, "--plan", "true")
    assert "(the image debian:12)" in planned.stdout and "warning" in planned.stderr
    egret.env["DOCKER_HOST"] = "ssh://builder.example.test"
    assert "unix:///PATH" in refusal(egret, *flags)


def test_flags_and_keys(egret):
    assert "none of netns, docker, gvisor" in refusal(egret, "--backend=podman", status=2)
    assert "needs an image" in refusal(egret, "--backend=docker")
    assert "needs --backend" in refusal(egret, "--image=debian:12")
    for name in ["", "../info", "a?b", "a b"]:
        assert "not an image's name" in refusal(egret, "--image", name, status=2)
    egret.write_policy("sandbox: {image: debian:12}")
    assert "takes effect only with" in egret("run", "true").stderr
