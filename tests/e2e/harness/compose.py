"""Builds deploy/Dockerfile, and drives Compose projects made from the files in deploy/."""

import glob
import itertools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from .egret import BINARY, KEY, PATIENCE
from .engine import exclusively, installed, lacking, libraries_of

CHECKOUT = Path(__file__).parents[2]
NETS = itertools.count()
BUILDER_TOOLS = [
    "sh",
    "bash",
    "dirname",
    "dpkg-query",
    "grep",
    "install",
    "ldd",
    "mkdir",
    "patchelf",
    "realpath",
    "sed",
]


def package_records(libraries):
    """The files in which dpkg keeps what it knows of these libraries, and their licences."""
    patterns = ["*" + library.removeprefix("/usr") for library in libraries]
    found = subprocess.run(["dpkg-query", "--search", *patterns], capture_output=True, text=True)
    records = {"/var/lib/dpkg/status", "/var/lib/dpkg/info/format"}
    for package in {
        line.split(": ")[0] for line in found.stdout.splitlines() if " by " not in line
    }:
        records.add(f"/var/lib/dpkg/info/{package}.list")
        records.add(f"/usr/share/doc/{package.split(':')[0]}/copyright")
    return sorted(records)


def build(engine, name, **arguments):
    # The tests' copy of the checkout also holds their scratch folders.
    with tempfile.TemporaryDirectory() as context:
        shutil.copytree(CHECKOUT / "deploy", f"{context}/deploy")
        for file in ("LICENSE", ".dockerignore", BINARY):
            shutil.copy(CHECKOUT / file, context)
        flags = [f"--build-arg={key}={value}" for key, value in arguments.items()]
        engine("build", "-f", "deploy/Dockerfile", "-t", name, *flags, ".", cwd=context)


def gateway_image(engine, base="scratch"):
    """The image of deploy/Dockerfile, built once, around the binary under test."""
    name = "egret-gateway:" + base.replace(":", "-")
    libpq = glob.glob("/lib/*/libpq.so.5")
    libraries = sorted({*libpq, *libraries_of([BINARY, *libpq])})
    builder = engine.image(
        programs=BUILDER_TOOLS,
        paths=[
            *("/bin/sh", "/bin/bash", "/usr/bin/env", "/etc/ssl/certs/ca-certificates.crt"),
            *libraries,
            *package_records(libraries),
        ],
    )
    with exclusively("gateway-image"):
        if engine("image", "inspect", name, status=None).returncode != 0:
            build(engine, name, BUILDER=builder, BINARY="/src/egret", BASE=base)
    return name


def compose_program(source):
    if source == "debian":
        return installed("docker-compose")
    program = Path(os.environ["EGRET_TOOLS"]) / "docker-compose/bin/docker-compose"
    if not program.exists():
        lacking("`scripts/conda-tool docker-compose` has not installed Compose")
    return str(program)


def spare_net():
    """The first three numbers of a /24 that no other test has."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    return f"10.{worker}.{next(NETS)}"


class Project:
    """A Compose project in `folder`, with its policy and secrets in `config`."""

    def __init__(self, engine, program, folder, config):
        self.engine, self.program, self.folder, self.config = engine, program, folder, config
        self.name = engine.unique("egret")
        self.net = spare_net()
        self.policy = config / "policy/agent.yaml"
        self.secret = config / "secrets/anthropic_api_key"
        self.env = {
            **os.environ,
            "COMPOSE_PROJECT_NAME": self.name,
            "EGRET_CONFIG": str(config),
            "EGRET_IMAGE": gateway_image(engine),
            "EGRET_NET": self.net,
            "AGENT_IMAGE": engine.tools_image(),
        }

    def configure(self, origin):
        """Saves the key, and the policy that is shipped, with its one host sent to `origin`."""
        shutil.copytree(CHECKOUT / "deploy/compose/policy", self.policy.parent, dirs_exist_ok=True)
        shutil.copy(origin.authority.certificate, self.policy.parent)
        hosts = ", ".join(f'{name}: "{origin.address}"' for name in origin.names)
        with self.policy.open("a") as policy:
            policy.write(f"upstream: {{ca_file: ca.pem, hosts: {{{hosts}}}}}\n")
        self.secret.parent.mkdir(mode=0o700)
        self.secret.write_text(KEY + "\n")

    def __call__(self, *words, status=0):
        """Runs `docker compose WORDS...`."""
        return self._run([self.program, *words], status)

    def type(self, commands):
        """Runs shell commands from the manual."""
        return self._run(["sh", "-ec", commands.replace("docker compose", self.program)], 0)

    def container(self, service):
        labels = (f"project={self.name}", f"service={service}", "oneoff=False")
        filters = [f"--filter=label=com.docker.compose.{label}" for label in labels]
        (found,) = self.engine("ps", "--all", "--quiet", *filters).stdout.split()
        return found

    def inspect(self, service):
        return json.loads(self.engine("inspect", self.container(service)).stdout)[0]

    def within(self, service, *command, **options):
        return self.engine("exec", self.container(service), *command, **options)

    def _run(self, command, status):
        result = subprocess.run(
            command,
            cwd=self.folder,
            env=self.env,
            input="",
            capture_output=True,
            text=True,
            timeout=2 * PATIENCE,
        )
        assert status in (None, result.returncode), f"{result.stdout}\n{result.stderr}"
        return result
