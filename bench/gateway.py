"""egret as a contender."""

import json
import random
import shlex
import string
import subprocess
import tempfile
from pathlib import Path

from .lab import (
    EVENTS_HOST,
    EVENTS_ORIGIN_PORT,
    HOST,
    HTTP2_HOST,
    HTTP2_ORIGIN_PORT,
    ORIGIN_PORT,
    OTHER_CORE,
    REAL_KEY,
    RELAY_CORE,
    Lab,
    pinned,
)
from .relays import Relay

PORTS = {HOST: ORIGIN_PORT, HTTP2_HOST: HTTP2_ORIGIN_PORT, EVENTS_HOST: EVENTS_ORIGIN_PORT}


def other_rule(number: int) -> str:
    """Half are for paths of the very host that is asked, and some of the rest have wildcards."""
    shapes = [
        f"{HOST}/v1/project-{number}/**",
        f"service-{number}.test",
        f"POST {HOST}/repos/team-{number}/*/issues",
        f"**.zone-{number}.test/api/**",
    ]
    return shapes[number % len(shapes)]


class Installation:
    """A state folder, a vault and a policy, with this many rules and credentials."""

    def __init__(
        self,
        lab: Lab,
        binary: Path,
        rules: int = 10,
        credentials: int = 10,
        more: dict[str, object] | None = None,
    ) -> None:
        self.binary = binary
        home = Path(tempfile.mkdtemp(dir=lab.folder))
        self.state = home / ".local/state/egret"
        self.policy = home / "egret.yaml"
        self.env = {"PATH": "/usr/bin:/bin", "HOME": str(home), "EGRET_VAULT_PASSWORD": "bench"}
        self.run = [str(binary), "run", "-c", str(home / "egret.yaml"), "-w", str(lab.workspace)]

        others = [other_rule(number) for number in range(rules - len(PORTS))]
        denied = len(others) // 3
        letters = random.Random(0)
        values, bindings = {"KEY": REAL_KEY}, {"KEY": list(PORTS)}
        for number in range(1, credentials):
            values[f"KEY_{number}"] = "".join(letters.choices(string.ascii_letters, k=40))
            bindings[f"KEY_{number}"] = [f"{'**.' if number % 4 == 0 else ''}service-{number}.test"]
        policy = {
            "version": 1,
            "allow": [*others[denied:], *(f"{host}/v1/**" for host in PORTS)],
            "deny": others[:denied],
            "credentials": {name: {"hosts": hosts} for name, hosts in bindings.items()},
            "upstream": {
                "ca_file": str(lab.certificate),
                "hosts": {host: f"127.0.0.1:{port}" for host, port in PORTS.items()},
            },
            **(more or {}),
        }
        (home / "egret.yaml").write_text(json.dumps(policy, indent=1))
        (home / "keys").write_text("".join(f"{name}={value}\n" for name, value in values.items()))
        self.command("vault", "add", "--from-env-file", str(home / "keys"))

    def command(self, *words: str) -> None:
        done = subprocess.run([self.binary, *words], env=self.env, capture_output=True, text=True)
        if done.returncode != 0:
            raise SystemExit(f"bench: egret {words[0]} failed: {done.stderr}")


class Egret(Relay):
    """`egret run` with its defaults. Clients run in its sandbox, and are captured."""

    name = "egret"

    def __init__(self, lab: Lab, installation: Installation) -> None:
        command = pinned(RELAY_CORE, [*installation.run, "sh"])
        pipe = subprocess.PIPE
        self._shell = lab.enter_context(
            subprocess.Popen(command, stdin=pipe, stdout=pipe, env=installation.env, text=True)
        )
        self.pid = self._shell.pid
        self.phantom = self.run_client(["printenv", "KEY"]).strip()

    def end(self) -> None:
        """Returns when the log is sealed."""
        self._shell.communicate()

    def address(self, host: str) -> str:
        return f"{host}:443"

    def run_client(self, command: list[str]) -> str:
        assert self._shell.stdin and self._shell.stdout
        print(f"{shlex.join(pinned(OTHER_CORE, command))}; echo; echo END", file=self._shell.stdin)
        self._shell.stdin.flush()
        output = ""
        for line in self._shell.stdout:
            if line == "END\n":
                return output
            output += line
        raise SystemExit("bench: egret ended early")
