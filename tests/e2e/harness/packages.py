"""A package mirror that serves files from memory, and the archives to put in it."""

import io
import json
import subprocess
import tarfile
import zipfile
from urllib.parse import unquote

from .origin import Origin

HOST = "mirror.example.test"
PASSWORD = "made-up-mirror-password"


class Mirror(Origin):
    """It accepts any upload, so a refusal can only be egret's."""

    def __init__(self, authority):
        super().__init__(authority, (HOST,))
        self.url = f"https://{HOST}"
        self.url_with_password = f"https://me:{PASSWORD}@{HOST}"
        self.files = {}
        self.default_route = self._serve

    def add(self, path, content, kind="application/octet-stream"):
        self.files[path] = (content.encode() if isinstance(content, str) else content, kind)

    def add_npm_package(self, registry, name, files, **fields):
        """Version 1.0.0, with `fields` in its package.json."""
        manifest = {"name": name, "version": "1.0.0", **fields}
        files = {"package.json": json.dumps(manifest), **files}
        path = f"{registry}/{name}/-/1.0.0.tgz"
        self.add(path, tarball({f"package/{file}": text for file, text in files.items()}))
        version = {**manifest, "dist": {"tarball": self.url + path}}
        index = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
        self.add(f"{registry}/{name}", json.dumps(index), "application/json")

    def _serve(self, exchange):
        exchange.read_body()
        path = unquote(exchange.seen.target.partition("?")[0])
        if exchange.command not in ("GET", "HEAD"):
            exchange.reply(200, b"{}")
        elif path in self.files:
            content, kind = self.files[path]
            exchange.reply(200, content, {"Content-Type": kind})
        else:
            exchange.reply(404, b"")


def tarball(files, compression="gz"):
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode=f"w:{compression}") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return output.getvalue()


def zipped(files):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return output.getvalue()


def sign(folder, text):
    """Returns `text` signed in the clear by a new OpenPGP key, and that key."""
    folder.mkdir(mode=0o700)

    def gpg(*words):
        command = ["gpg", "--homedir", folder, "--batch", "--armor", "--passphrase", "", *words]
        return subprocess.check_output(command, input=text, text=True, stderr=subprocess.DEVNULL)

    try:
        gpg("--quick-generate-key", "mirror@example.test", "ed25519")
        return gpg("--clearsign"), gpg("--export")
    finally:
        subprocess.run(["gpgconf", "--homedir", folder, "--kill", "gpg-agent"], check=False)
