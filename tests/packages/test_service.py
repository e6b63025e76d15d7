"""egret.service under a real systemd."""

import json
import shutil

import pytest
from booted import Booted, wait_until

pytestmark = pytest.mark.service

KEY = "sk-madeUpRealKey0123456789abcdefghijklmnop"
POLICY = """
version: 1
name: coder
allow: [GET api.example.test]
credentials: {API_KEY: {hosts: [api.example.test]}}
upstream:
  ca_file: origin.pem
  hosts: {api.example.test: "127.0.0.1:8443"}
"""
# The origin answers 200 only to the real key.
ORIGIN = f"""
import http.server, ssl

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.headers["Authorization"] == "Bearer {KEY}" else 401)
        self.end_headers()

server = http.server.HTTPServer(("127.0.0.1", 8443), Handler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("/etc/egret/origin.pem", "/srv/origin.key")
server.socket = context.wrap_socket(server.socket, server_side=True)
open("/srv/listening", "w").close()
server.serve_forever()
"""


@pytest.fixture(scope="session")
def with_systemd(packaged, roots_folder):
    root = packaged.copy(roots_folder / f"systemd-{packaged.release}")
    root.install("systemd", "dbus", "python3")
    root.write("/etc/egret/coder.yaml", POLICY)
    root.write("/srv/origin.py", ORIGIN)
    root.sh(
        f"""
        openssl req -x509 -newkey ed25519 -nodes -subj /CN=api.example.test \
            -addext subjectAltName=DNS:api.example.test \
            -keyout /srv/origin.key -out /etc/egret/origin.pem
        echo {KEY} | egret-service vault add API_KEY
        """
    )
    return root


@pytest.fixture
def system(with_systemd, roots_folder):
    root = with_systemd.copy(roots_folder / "booted")
    try:
        with Booted(root) as system:
            system.sh("systemd-run python3 /srv/origin.py")
            wait_until((root / "/srv/listening").exists, "the origin listens")
            yield system
            print(system.sh("journalctl --unit egret"))
    finally:
        shutil.rmtree(root.path)


def request(system, options=""):
    """The status that an ordinary user's curl gets."""
    curl = """curl -s -o /dev/null -w %{http_code} -H "Authorization: Bearer $API_KEY" """
    return system.sh(
        f"""
        eval "$(egret-service env {options})"
        setpriv --reuid user --regid user --clear-groups {curl} https://api.example.test/
        """
    )


def main_pid(system):
    return int(system.sh("systemctl show --value --property MainPID egret"))


def test_it_serves_reloads_and_seals_its_log(system):
    assert system.sh("systemd-analyze verify --man=no egret.service") == ""
    system.sh("systemctl enable --now egret; egret-service health")
    pid = main_pid(system)
    assert request(system) == "200"

    system.root.write("/etc/egret/coder.yaml", POLICY + "nonsense: 1\n")
    system.sh("systemctl reload egret", status=1)
    system.root.write("/etc/egret/coder.yaml", POLICY + "deny: [api.example.test]\n")
    system.sh("systemctl reload egret")
    assert request(system) == "403"
    assert main_pid(system) == pid

    system.sh("systemctl stop egret; egret-service audit verify")
    assert system.sh("systemctl show --value --property Result egret") == "success\n"
    events = [json.loads(line) for line in system.sh("egret-service audit --json").splitlines()]
    assert [e["decision"] for e in events if e["event"] == "request"] == ["allow", "deny"]
    assert events[-1]["event"] == "run_end"


def test_a_drop_in_gives_options_and_an_encrypted_password(system):
    system.sh(
        """
        mkdir -p /etc/credstore.encrypted /etc/systemd/system/egret.service.d
        systemd-creds encrypt /etc/credstore{,.encrypted}/egret.vault-password
        rm /etc/credstore/egret.vault-password
        """
    )
    system.root.write(
        "/etc/systemd/system/egret.service.d/override.conf",
        "[Service]\n"
        "LoadCredential=\n"
        "LoadCredentialEncrypted=egret.vault-password\n"
        'Environment="SERVE_OPTIONS=--listen 127.0.0.1:88 --log-format json"\n'
        "CapabilityBoundingSet=CAP_NET_BIND_SERVICE\n"
        "AmbientCapabilities=CAP_NET_BIND_SERVICE\n",
    )
    system.sh("systemctl daemon-reload; systemctl start egret")
    assert request(system, "--proxy http://127.0.0.1:88") == "200"


def test_a_rotated_value_and_a_new_password_take_effect(system):
    system.sh("systemctl start egret")
    system.sh(f"echo {KEY[:-1]}q | egret-service vault add API_KEY; systemctl reload egret")
    assert request(system) == "401"
    system.sh(
        f"""
        echo {KEY} | egret-service vault add API_KEY
        echo 'a new made-up password' | egret-service vault rekey
        echo 'a new made-up password' >/etc/credstore/egret.vault-password
        systemctl restart egret
        """
    )
    assert request(system) == "200"


def test_an_upgrade_restarts_it_and_a_purge_stops_it(system, native_deb):
    shutil.copy(native_deb, system.root / "/srv/egret.deb")
    system.sh("dpkg --install /srv/egret.deb")
    assert main_pid(system) == 0

    system.sh("systemctl enable --now egret")
    first = main_pid(system)
    system.sh("dpkg --install /srv/egret.deb")
    second = main_pid(system)
    assert second not in (0, first)
    assert request(system) == "200"

    system.sh(f"dpkg --purge egret; test ! -e /proc/{second}")
    assert system.sh("find /etc/systemd -name 'egret*'") == ""
