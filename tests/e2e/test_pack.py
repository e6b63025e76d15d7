"""`egret pack` and `egret unpack`."""

import gzip
import hashlib
import io
import json
import os
import platform
import shutil
import subprocess
import tarfile

import pytest
from harness.egret import KEY, Egret
from harness.environments import build_policy, builds, write
from harness.packages import PASSWORD

POLICY = b"version: 1\n"


@pytest.fixture
def stranger(tmp_path):
    """A user on another machine, with another HOME and state folder."""
    return Egret(tmp_path / "elsewhere")


def test_a_python_environment_runs_elsewhere_with_no_network(egret, channel, stranger):
    assert os.geteuid() != 0
    channel.add_wheel("pad")
    write(egret.workspace / "requirements.txt", "pad")
    egret.write_policy(
        "sandbox: {runtime: 'python:3.12', build: pip install -r requirements.txt}",
        channel.upstream(),
    )
    archive = egret.root / "app.tar.gz"
    egret("pack", archive)
    shutil.rmtree(egret.home)
    channel.files.clear()
    channel.requests.clear()

    stranger("unpack", archive, "moved")
    moved = stranger.workspace / "moved"
    assert "is not trusted" in stranger("run", "pad", cwd=moved, status=125).stderr
    stranger("trust", cwd=moved)
    script = """pad; python -c 'import ssl, sys; print(sys.prefix, *sys.version_info[:2])'
        python -v -c 'import asyncio' 2>&1 | grep 'is stale'
        pip list --disable-pip-version-check --format freeze | grep pad"""
    assert stranger.sh(script, cwd=moved).stdout == "pad 1.0\n/opt/egret 3 12\npad==1.0\n"
    assert channel.requests == [] and stranger.audit() == [] and builds(stranger) == 0
    assert [entry["kind"] for entry in stranger.listing("cache", "list")] == ["unpacked"]


def test_a_pack_keeps_its_files_places_and_arrives_untrusted(egret, stranger):
    write(egret.home / "shared/rules.yaml", "deny: [a.example]\n")
    write(egret.workspace / "make.sh", "#!/bin/sh\ncd /opt/egret; mkdir $1; echo made >$1/$1\n")
    (egret.workspace / "make.sh").chmod(0o755)
    long = "n" * 150
    script = (
        f"./make.sh {long}; cd /opt/egret; ln -s {long}/{long} link; touch \"$(printf '\\377')\""
    )
    egret.write_policy("include: ../shared/rules.yaml", build_policy(script))
    assert egret("pack").stdout.startswith("project.egret.tar.gz ")
    archive = egret.workspace / "project.egret.tar.gz"
    assert subprocess.check_output(["tar", "tf", archive], text=True).splitlines() == [
        "manifest.json",
        "project/project/egret.yaml",
        "project/project/make.sh",
        "project/shared/rules.yaml",
        "environment/link",
        f"environment/{long}",
        f"environment/{long}/{long}",
        "environment/\\377",
    ]

    assert "project/shared/rules.yaml" in stranger("unpack", "--dry-run", archive).stdout
    assert os.listdir(stranger.workspace) == [] and not stranger.state.exists()
    policy = stranger.workspace / "project/project/egret.yaml"
    for folder in ([], ["project"]):  # The second time, it is there already, and was trusted.
        stranger("unpack", archive, *folder)
        assert "egret trust" in stranger("-c", policy, "run", "true", status=125).stderr
        stranger("-c", policy, "trust")
    assert stranger.sh("cat /opt/egret/link", cwd=policy.parent).stdout == "made\n"
    assert builds(stranger) == 0 and os.access(policy.parent / "make.sh", os.X_OK)

    write(policy, "version: 1\n")
    assert "nothing is overwritten" in stranger("unpack", archive, "project", status=2).stderr
    assert policy.read_text() == "version: 1\n"


def test_a_pack_holds_no_secret(egret, authority):
    write(egret.workspace / "api.key", KEY)
    credential = 'credentials: {API_KEY: {hosts: [a.example], source: "file:api.key"}}'
    script = """cat api.key; cd /opt/egret; echo kept > kept; echo said > install.log
        echo "//a.example/:_authToken=$API_KEY" > .npmrc; ln -s /etc/passwd out
        openssl genpkey -algorithm ed25519 -out own.pem"""
    egret.write_policy(credential, build_policy(script, credentials=["API_KEY"]))
    archive = egret.root / "a.tar.gz"
    assert ".npmrc is left out" in egret("pack", archive).stderr
    with tarfile.open(archive) as packed:
        assert packed.getnames() == ["manifest.json", "project/egret.yaml", "environment/kept"]
    archive.unlink()

    def refusal(*sections):
        egret.write_policy(*sections)
        said = egret("pack", archive, status=2).stderr
        assert not archive.exists() and KEY not in said and PASSWORD not in said
        return said

    baking = build_policy("echo $API_KEY > /opt/egret/baked", credentials=["API_KEY"])
    assert "baked holds the phantom" in refusal(credential, baking)
    assert "egret.yaml:2: this line seems to hold" in refusal(f"# {KEY}")
    write(egret.workspace / "requirements.txt", f"-i https://me:{PASSWORD}@a.example")
    assert "requirements.txt:1: this line" in refusal(build_policy("true"))
    key = subprocess.check_output(["openssl", "genpkey", "-algorithm", "ed25519"], text=True)
    write(egret.workspace / "ca.pem", authority.certificate.read_text() + key)
    assert "a private key" in refusal("upstream: {ca_file: ca.pem}")


def test_a_pack_holds_no_login_or_log_that_the_script_names(egret):
    write(egret.workspace / "build.log", "said")
    write(egret.workspace / ".npmrc", "# The token.\n//a.example/:_authToken=${NPM_TOKEN}\n")
    egret.write_policy(build_policy("echo .npmrc .netrc .pgpass | tee build.log"))
    egret("pack", "a.tar.gz")
    with tarfile.open(egret.workspace / "a.tar.gz") as packed:
        assert packed.getnames() == ["manifest.json", "project/.npmrc", "project/egret.yaml"]

    for name, login in {
        ".npmrc": "//a.example/:_authToken=abc123",
        ".netrc": "machine a.example login me password hunter2",
        ".pgpass": "a.example:5432:*:me:hunter2",
    }.items():
        write(egret.workspace / name, login)
        assert f"{name}:1: this line seems to hold" in egret("pack", "a.tar.gz", status=2).stderr
        (egret.workspace / name).unlink()


def test_pack_replaces_only_an_archive(egret):
    egret.write_policy()
    assert "is no archive" in egret("pack", "egret.yaml", status=2).stderr
    assert egret.policy.read_bytes() == POLICY
    (egret.workspace / "a").touch()
    for _ in range(2):
        egret("pack", "a")


def entry(name, kind=tarfile.REGTYPE, content=b"", link=""):
    made = tarfile.TarInfo(name)
    made.type, made.size, made.linkname = kind, len(content), link
    return made, content


def craft(entries=(), files=(), **changes):
    """An archive whose digests are all right, as docs/environments.md gives them."""
    files = {"egret.yaml": POLICY, **dict(files)}
    digest = hashlib.sha256()
    for made, content in entries:
        numbers = f" {made.mode:o} 0 0 0 {made.size} {made.name}\0{made.linkname}\0"
        digest.update(made.type + numbers.encode() + content)
        made.name = f"environment/{made.name}"
    environment = {"kind": "tree", "architecture": platform.machine(), "key": "0"}
    environment |= {"entries": len(entries), "bytes": sum(made.size for made, _ in entries)}
    manifest = {
        "format": "egret-pack",
        "version": changes.pop("version", 1),
        "policy": "egret.yaml",
    }
    manifest["environment"] = environment | {"sha256": digest.hexdigest()} | changes
    manifest["files"] = [
        {"path": path, "size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
        for path, content in files.items()
    ]
    front = [entry("manifest.json", content=json.dumps(manifest).encode())]
    front += [entry(f"project/{path}", content=content) for path, content in files.items()]
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w") as archive:
        for made, content in [*front, *entries]:
            archive.addfile(made, io.BytesIO(content))
    return gzip.compress(output.getvalue(), 1)


def altered(old, new):
    return gzip.compress(gzip.decompress(sound()).replace(old, new))


def sound():
    return craft([entry("d", tarfile.DIRTYPE), entry("d/" + "f" * 120, content=b"honest")])


BAD_ARCHIVES = {
    "empty": (lambda: b"", "cut short"),
    "cut": (lambda: sound()[:-4], "cut short"),
    "checksum": (lambda: sound()[:-8] + bytes(8), "damaged"),
    "appended": (lambda: sound() + sound(), "follows its end"),
    "environment": (lambda: altered(b"honest", b"forged"), "does not match its digest"),
    "policy": (lambda: altered(POLICY, b"version: 2\n"), "does not match its digest"),
    "newer": (lambda: craft(version=2), "upgrade egret"),
    "foreign": (lambda: craft(architecture="vax"), "was packed for vax"),
    "dots": (lambda: craft([entry("../../escaped")]), "points outside"),
    "absolute": (lambda: craft([entry("/escaped")]), "points outside"),
    "project dots": (lambda: craft(files={"../escaped": b""}), "points outside"),
    "hook": (lambda: craft(files={".git/hooks/pre-commit": b""}), "cannot hold"),
    "bare repository": (lambda: craft(files={"HEAD": b""}), "cannot hold"),
    "clash": (lambda: craft(files={"egret.yaml/x": b""}), "as a file and as a folder"),
    "link": (lambda: craft([entry("a", tarfile.SYMTYPE, link="../..")]), "points outside"),
    "through": (
        lambda: craft([entry("a", tarfile.SYMTYPE, link="."), entry("a/b")]),
        "below a link",
    ),
    "hard": (lambda: craft([entry("a", tarfile.LNKTYPE, link="escaped")]), "points outside"),
    "device": (lambda: craft([entry("a", tarfile.CHRTYPE)]), "a device"),
    "twice": (lambda: craft([entry("a"), entry("a")]), "twice"),
    "bomb": (lambda: craft(bytes=1 << 33), "times its size"),
    "understated": (lambda: craft([entry("a", content=b"xx")], bytes=1), "does not account"),
}


@pytest.mark.parametrize("name", BAD_ARCHIVES)
def test_a_bad_archive_is_refused_whole(egret, name):
    make, why = BAD_ARCHIVES[name]
    archive = egret.root / "bad.tar.gz"
    archive.write_bytes(make())
    for flags in (["--dry-run"], []):
        assert why in egret("unpack", *flags, archive, status=2).stderr
    left = {path.name for path in egret.root.rglob("*") if not path.is_dir()}
    assert left <= {archive.name, "lock"} and os.listdir(egret.workspace) == []


def test_unpack_writes_through_no_link_of_the_destinations(egret):
    archive = egret.root / "sound.tar.gz"
    archive.write_bytes(craft(files={"sub/file": b"x"}))
    (egret.workspace / "sub").symlink_to(egret.root)
    assert "in the way" in egret("unpack", archive, ".", status=2).stderr
    assert not (egret.root / "file").exists() and not egret.policy.exists()

    assert "your own settings" in egret("unpack", archive, egret.home, status=2).stderr

    archive.write_bytes(sound())
    egret("unpack", archive, ".")
    assert egret.policy.read_bytes() == POLICY


def test_an_archives_name_picks_no_folder_that_exists(egret):
    (egret.home / "bin").mkdir()
    (egret.home / "bin.tar.gz").write_bytes(craft(files={"ls": b"x"}))
    assert "name a folder" in egret("unpack", "bin.tar.gz", cwd=egret.home, status=2).stderr
    assert os.listdir(egret.home / "bin") == []
