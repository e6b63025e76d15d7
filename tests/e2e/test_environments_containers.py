"""Environments under Docker and gVisor, where a build makes an image layer."""

import glob
import hashlib
import json
import os
import subprocess

import pytest
from harness.backends import containers, only_docker
from harness.egret import KEY, Egret
from harness.environments import CHANNEL, build_policy, builds, write
from harness.packages import HOST


@pytest.fixture(autouse=True)
def no_image_is_left(egret, engine, backend):
    yield
    images = [entry["image"] for entry in egret.listing("cache", "list") if entry["image"]]
    egret("cache", "clean")
    for image in images:
        engine("image", "inspect", image, status=1)


@containers
def test_a_build_is_root_in_a_layer_that_is_reused(egret, engine, origin):
    egret.env["REAL_KEY"] = KEY
    script = """
        mkdir -p /usr/local/share; cd /usr/local/share; id -u > saw
        for host in api other; do
          curl -so /dev/null -w '%{http_code}\\n' -H "X-Api-Key: $API_KEY" \\
            https://$host.example.test
        done >> saw
        busybox chown 5:5 saw; echo $API_KEY > ~/.npmrc; echo added:x:5:5::/: >> /etc/passwd
        if touch "$OLDPWD/made"; then exit 9; fi
    """
    egret.write_policy(
        'credentials: {API_KEY: {hosts: [api.example.test], source: "env:REAL_KEY"}}',
        build_policy(script, allow=["api.example.test"], credentials=["API_KEY"]),
        origin.upstream(),
    )
    for _ in range(2):
        result = egret.sh("cat /usr/local/share/saw; id -u; ! touch /usr/local/x && ! cat ~/.npmrc")
        assert result.stdout == f"0\n200\n403\n{os.geteuid()}\n"
    assert builds(egret) == 1 and origin.requests[0].headers["X-Api-Key"] == KEY
    assert {path.lstat().st_uid for path in egret.root.rglob("*")} == {os.geteuid()}

    (entry,) = egret.listing("cache", "list")
    settings = json.loads(engine("image", "inspect", entry["image"]).stdout)[0]["Config"]
    assert not any("PROXY" in text or "API_KEY" in text for text in settings["Env"] or [])
    roots = "/etc/ssl/certs/ca-certificates.crt"
    inside = engine("run", "--rm", "--network=none", "--entrypoint=cat", entry["image"], roots)
    assert inside.stdout == ""


@only_docker
def test_a_failed_or_meddling_build_gives_no_run(egret, engine):
    egret.write_policy(build_policy("echo its output; exit 3"))
    said = egret("run", "true", status=125).stderr
    assert "its output" in said and "status 3" in said
    label = f"label=egret.workspace={egret.workspace}"
    assert engine("ps", "-aq", "--filter", label, "--filter", "name=egret-build").stdout == ""
    assert egret.listing("cache", "list") == []

    egret.write_policy(build_policy("mv /var /moved; ln -s moved /var"))
    assert "has a link on the way to /var/tmp" in egret("run", "true", status=125).stderr


@only_docker
def test_a_layer_with_a_runtime_is_packed_whole(egret, engine, channel, tmp_path):
    channel.add_conda_package("tool", {"share/tool": "from conda\n"})
    name = engine.unique("egret-test-base")
    programs = ["sh", "cat", "cp", "ln", "mkdir", str(CHANNEL / "bin/micromamba")]
    engine("tag", engine.image(programs, paths=["/bin/sh"]), name)
    build = "cd /opt/egret/share; echo built >> tool; ln tool /usr/hard"
    egret.flags = []
    egret.write_policy(
        f"sandbox: {{backend: docker, image: {name}, runtime: tool, build: '{build}'}}",
        channel.upstream(),
    )
    egret("pack", tmp_path / "app.tar.gz")
    engine("rmi", name)

    stranger = Egret(tmp_path / "elsewhere")
    stranger("unpack", tmp_path / "app.tar.gz", ".")
    stranger("trust")
    assert stranger.sh("cat /usr/hard /opt/egret/share/tool").stdout == "from conda\nbuilt\n" * 2
    assert builds(stranger) == 0
    stranger("cache", "clean")


@only_docker
@pytest.mark.parametrize("allowed_by", ["a rule", "the host's sources"])
def test_apt_installs_over_https_into_the_layer(egret, engine, packages, allowed_by):
    control = "Package: pad\nVersion: 1\nArchitecture: all\nMaintainer: nobody\nDescription: pad\n"
    write(egret.root / "pad/DEBIAN/control", control)
    write(egret.root / "pad/usr/share/pad", "padded\n")
    subprocess.run(["dpkg-deb", "--root-owner-group", "-b", egret.root / "pad"], check=True)
    deb = (egret.root / "pad.deb").read_bytes()
    packages.add("/apt/pad.deb", deb)
    place = f"Filename: pad.deb\nSize: {len(deb)}\nSHA256: {hashlib.sha256(deb).hexdigest()}\n"
    packages.add("/apt/Packages", control + place)

    tools = "sh cat rm tar diff apt-get dpkg dpkg-deb dpkg-split ldconfig start-stop-daemon"
    empty = ["var/lib/dpkg/status", "var/lib/dpkg/info/format-new", "var/log/apt/history.log"]
    empty += ["var/cache/apt/archives/lock", "var/lib/apt/lists/lock", "etc/apt/apt.conf.d/none"]
    image = engine.image(
        programs=[*tools.split(), *sorted(glob.glob("/usr/lib/apt/methods/*"))],
        paths=["/bin/sh", "/usr/share/dpkg"],
        files={
            "/etc/passwd": "root:x:0:0::/root:/bin/sh\n_apt:x:42:65534::/nonexistent:/bin/false\n",
            "/etc/group": "root:x:0:\n",
            "/etc/apt/sources.list": f"deb [trusted=yes] {packages.url}/apt /\n",
            **dict.fromkeys(empty, ""),
        },
    )
    egret.flags = ["--backend=docker", f"--image={image}"]
    script = "apt-get update; apt-get install -y pad"
    section = build_policy(script, allow=[f"GET {HOST}"])
    if allowed_by == "the host's sources":
        write(egret.root / "apt/apt.conf", f'Dir::Etc "{egret.root}/apt";\n')
        write(egret.root / "apt/sources.list", f"deb {packages.url}/apt another-release main\n")
        egret.env["APT_CONFIG"] = str(egret.root / "apt/apt.conf")
        section = f"sandbox: {{build: '{script}'}}"
    egret.write_policy(section, packages.upstream())
    assert egret("run", "cat", "/usr/share/pad").stdout == "padded\n"
