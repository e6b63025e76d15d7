"""A pytest plugin with the packages that environments are made from."""

import hashlib
import json
import textwrap

import pytest

from .engine import lacking
from .matrix import TOOLS
from .packages import Mirror, tarball, zipped

CHANNEL = TOOLS / "conda-channel"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))


def build_policy(script, **options):
    """The `sandbox` section for this build. It has no network unless `allow` is given."""
    build = {"run": textwrap.dedent(script), "allow": [], **options}
    return f"sandbox: {json.dumps({'build': build})}"


def builds(egret):
    """How many runs have made an environment."""
    return sum(record["agent"].endswith(".build") for record in egret.audit(event="run_start"))


class Packages(Mirror):
    def add_wheel(self, name, version="1.0"):
        """A module with a program of the same name, which prints both."""
        info = f"{name}-{version}.dist-info"
        files = {
            f"{name}.py": f"def main(): print('{name} {version}')",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
            f"{info}/RECORD": "",
        }
        file = f"{name}-{version}-py3-none-any.whl"
        self.add(f"/pypi/packages/{file}", zipped(files))
        self.add(
            f"/pypi/simple/{name}/", f'<a href="../../packages/{file}">{file}</a>', "text/html"
        )

    def add_node_package(self, name):
        files = {
            "index.js": f"exports.name = '{name}'",
            "main.js": f"#!/usr/bin/env node\nconsole.log('{name} ran')",
        }
        self.add_npm_package("/npm", name, files, bin={name: "main.js"})

    def add_conda_package(self, name, files):
        """Version 1.0, of these files."""
        record = {"name": name, "version": "1.0", "build": "0", "build_number": 0, "depends": []}
        record |= {"subdir": "noarch", "noarch": "generic"}
        info = {"info/index.json": json.dumps(record), "info/files": "\n".join(files) + "\n"}
        content = tarball(files | info, "bz2")
        record |= {"size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
        self.add(f"/conda-forge/noarch/{name}-1.0-0.tar.bz2", content)
        index = json.loads(self.files["/conda-forge/noarch/repodata.json"][0])
        index["packages"][f"{name}-1.0-0.tar.bz2"] = record
        self.add("/conda-forge/noarch/repodata.json", json.dumps(index))


@pytest.fixture
def packages(egret, authority):
    """A mirror that the user's pip and npm are set up for."""
    with Packages(authority) as server:
        egret.env["PIP_INDEX_URL"] = f"{server.url}/pypi/simple"
        write(egret.home / ".npmrc", f"registry={server.url}/npm/\n")
        yield server


@pytest.fixture
def channel(egret, packages):
    """The same, with conda-forge's Python on it, and micromamba on the user's PATH."""
    if not (CHANNEL / ".installed").exists():
        lacking("there is no local conda channel; `scripts/conda-channel` makes it")
    for file in CHANNEL.glob("conda-forge/*/*"):
        packages.add(f"/{file.relative_to(CHANNEL)}", file.read_bytes())
    write(egret.home / ".condarc", f"channel_alias: {packages.url}\nchannels: [other]\n")
    egret.env["PATH"] += f":{CHANNEL / 'bin'}"
    return packages
