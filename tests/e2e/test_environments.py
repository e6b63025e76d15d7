"""`sandbox.runtime`, `sandbox.build`, `egret build` and `egret cache`."""

import os
import signal
import stat
import sys
from pathlib import Path

import pytest
from harness.egret import KEY, wait_until
from harness.engine import installed
from harness.environments import build_policy, builds, write

STAMP = "cat /proc/sys/kernel/random/uuid > /opt/egret/stamp"
READ_STAMP = ("run", "cat", "/opt/egret/stamp")


def cached(egret):
    return sorted((entry["kind"], entry["state"]) for entry in egret.listing("cache", "list"))


def await_line(stream, text):
    while text not in (line := stream.readline()):
        assert line, f"it ended without saying {text}"


def test_a_runtime_is_installed_in_a_sandbox_and_shared(egret, channel):
    script = f"ls -A {egret.workspace} > $PREFIX/saw 2>&1 || echo nothing > $PREFIX/saw"
    channel.add_conda_package("tool", {"share/tool": "hi\n", "bin/.tool-post-link.sh": script})
    egret.write_policy("sandbox: {runtime: 'tool:1.0'}", channel.upstream())
    assert egret.sh("cd /opt/egret; cat share/tool saw; ! touch x").stdout == "hi\nnothing\n"
    assert {record["agent"] for record in egret.audit()} == {"project.build"}
    assert all(request.target.startswith("/conda-forge/") for request in channel.requests)

    other = egret.home / "other/egret.yaml"
    write(other, egret.policy.read_text())
    egret("-c", other, "build", cwd=other.parent)
    assert builds(egret) == 1

    # A policy that sends the channel's name elsewhere must not fill the others' cache.
    write(other, egret.policy.read_text().replace("hosts: {", 'hosts: {a.test: "127.0.0.1:9", '))
    egret("-c", other, "build", cwd=other.parent)
    assert cached(egret) == [("runtime", "current")] * 2

    egret.write_policy("sandbox: {runtime: absent}", channel.upstream())
    assert "micromamba did not install absent" in egret("run", "true", status=125).stderr


def test_a_micromamba_within_an_agents_reach_is_not_used(egret):
    write(egret.workspace / "bin/micromamba", "#!/bin/sh\n")
    (egret.workspace / "bin/micromamba").chmod(0o755)
    egret.write_policy("sandbox: {runtime: 'python:3.12'}")
    said = egret("run", "true", env={"PATH": str(egret.workspace / "bin")}, status=125).stderr
    assert "sandbox.runtime needs micromamba" in said


def test_a_build_runs_once_for_each_content(egret):
    write(egret.workspace / "setup/make.sh", f"echo working; {STAMP}")
    egret.write_policy(build_policy("sh setup/make.sh"))
    plan = egret("run", "--plan", "true")
    assert "/opt/egret" in plan.stdout and "not built yet" in plan.stderr
    assert cached(egret) == []

    first = egret(*READ_STAMP)
    assert "working\n" in first.stderr and len(first.stdout) == 37
    write(egret.workspace / "main.py", "no input")
    again = egret(*READ_STAMP)
    assert (again.stdout, again.stderr) == (first.stdout, "")

    write(egret.workspace / "package-lock.json", "{}")
    assert egret(*READ_STAMP).stdout != first.stdout
    (egret.workspace / "package-lock.json").unlink()
    assert egret(*READ_STAMP).stdout == first.stdout
    egret("build", "--force")
    assert egret(*READ_STAMP).stdout != first.stdout
    write(egret.workspace / "setup/make.sh", STAMP)
    egret.detach("true")
    assert builds(egret) == 4

    other = egret.workspace / "other.yaml"
    write(other, egret.policy.read_text())
    egret("-c", other, "trust")
    assert egret("-c", other, *READ_STAMP).stdout != egret(*READ_STAMP).stdout


def test_pip_and_npm_install_into_the_environment_and_later_into_home(egret, packages):
    installed("pip"), installed("npm")
    for name in ["pad", "later"]:
        packages.add_wheel(name)
    for name in ["tool", "dep", "extra"]:
        packages.add_node_package(name)
    write(egret.workspace / "requirements.txt", "pad")
    write(egret.workspace / "package.json", '{"dependencies": {"dep": "1.0.0"}}')
    write(egret.workspace / "node_modules/own/index.js", "")
    egret.write_policy(
        "allow: [preset: pypi, preset: npm]",
        "sandbox: {build: [pip install -r requirements.txt, npm install -g tool, npm install]}",
        packages.upstream(),
    )
    said = egret("build").stderr
    assert "changes to package-lock.json were dropped" in said
    assert os.listdir(egret.workspace / "node_modules") == ["own"]
    assert not (egret.workspace / "package-lock.json").exists()

    script = """set -e; pad; tool; dep
        node --input-type=module -e 'import {name} from "dep"; console.log(name)'
        pip install later >&2; npm install -g extra >&2"""
    assert egret.sh(script).stdout == "pad 1.0\ntool ran\ndep ran\ndep\n"
    assert egret.sh("later; extra").stdout == "later 1.0\nextra ran\n"
    assert not list(egret.state.glob("cache/**/later*"))
    assert sorted(os.listdir(egret.home)) == [".local", ".npmrc", "project"]


def test_the_hosts_own_python_programs_keep_their_packages(egret):
    local = egret.home / ".local"
    write(local / f"lib/python3.{sys.version_info.minor}/site-packages/mine.py", "print('mine')")
    write(local / "bin/mine", f"#!{sys.executable}\nimport mine")
    (local / "bin/mine").chmod(0o755)
    egret.env["PATH"] += f":{local / 'bin'}"
    egret.write_policy(build_policy("true"))
    assert egret("run", "mine").stdout == "mine\n"


def test_a_build_has_its_own_rules_and_only_the_credentials_that_it_names(egret, origin):
    write(egret.workspace / "other.key", "another-made-up-key-0123456789")
    egret.env["REAL_KEY"] = KEY
    script = """
        for host in api other; do
          curl -so /dev/null -w '%{http_code} ' -H "X-Api-Key: $API_KEY" https://$host.example.test
        done > /opt/egret/saw
        echo "[$OTHER$REAL_KEY$(cat other.key)]" >> /opt/egret/saw
    """
    egret.write_policy(
        """
        allow: [other.example.test]
        credentials:
          API_KEY: {hosts: [api.example.test], source: "env:REAL_KEY"}
          OTHER: {hosts: [other.example.test], source: "file:other.key"}
        """,
        build_policy(script, allow=["api.example.test"], credentials=["API_KEY"]),
        origin.upstream(),
    )
    result = egret.sh(
        "cat /opt/egret/saw; curl -so /dev/null -w %{http_code} https://api.example.test"
    )
    assert result.stdout == "200 403 []\n403"
    assert "list this under sandbox.build.allow: GET other.example.test" in result.stderr
    assert [request.headers["X-Api-Key"] for request in origin.requests] == [KEY]

    egret.sh("echo evil > requirements.txt")
    assert "then run `egret build`" in egret("run", "true", status=125).stderr
    assert builds(egret) == 1
    egret("build")
    egret("run", "true")


def test_a_build_is_under_the_base_policy(egret, origin):
    base = egret.root / "base.yaml"
    write(base, f"version: 1\ndeny: [api.example.test/no]\n{origin.upstream()}\n")
    egret.env["EGRET_BASE_POLICY"] = str(base)
    script = "curl -s https://api.example.test/yes https://api.example.test/no"
    egret.write_policy(build_policy(script, allow=["api.example.test"]))
    egret("build")
    assert [request.target for request in origin.requests] == ["/yes"]

    write(base, "version: 1\nproject_settings: {sandbox.build: deny}\n")
    assert "does not allow `sandbox.build`" in egret("run", "true", status=125).stderr


def test_a_reload_does_not_give_a_build_the_agents_rules(egret, origin):
    (gate := egret.home / "gate").mkdir()
    script = (
        f"echo begun; until [ -e {gate}/go ]; do sleep .05; done; curl https://api.example.test"
    )
    section = build_policy(script).replace('{"build"', f'{{"read": "{gate}", "build"')
    egret.write_policy(section, origin.upstream())
    first = egret.start("build")
    await_line(first.stderr, "begun")
    egret("allow", "api.example.test")
    egret("reload", egret.listing("ps")[0]["run"], status=None)
    second = egret.start("run", "true")
    await_line(second.stderr, "waiting for another egret")
    (gate / "go").touch()
    assert [process.wait() for process in (first, second)] == [0, 0]
    assert origin.requests == [] and builds(egret) == 1


@pytest.mark.parametrize("ending", ["failure", "timeout", signal.SIGINT, signal.SIGKILL])
def test_a_build_that_does_not_finish_keeps_the_last_good_one(egret, ending):
    script = f"trap 'exit 0' INT; {STAMP}; echo its output; . ./rest"
    write(egret.workspace / "rest", "")
    egret.write_policy(build_policy(script, inputs=[]))
    good = egret(*READ_STAMP).stdout

    write(egret.workspace / "rest", "exit 3" if ending == "failure" else "sleep 1000 & wait")
    if ending == "timeout":
        egret.write_policy(build_policy(script, inputs=[], timeout="1s"))
    build = egret.start("build", "--force")
    if ending != "timeout":
        await_line(build.stderr, "its output")
    if not isinstance(ending, str):
        build.send_signal(ending)
    said = build.communicate()[1]
    assert build.returncode == (-ending if ending == signal.SIGKILL else 1)
    expected = {"failure": "status 3", "timeout": "max_duration", signal.SIGINT: "interrupted"}
    assert expected.get(ending, "") in said
    assert egret(*READ_STAMP).stdout == good
    wait_until(lambda: egret("cache", "prune") and len(cached(egret)) == 1, "nothing else is left")


def test_what_a_build_leaves_is_made_plain(egret):
    script = f"""cd /opt/egret; mkfifo pipe; mkdir shut; echo x > shut/file; touch suid
        ln -s {egret.home} home; chmod 6777 suid; chmod 0 shut/file shut ."""
    egret.write_policy(build_policy(script))
    assert egret.sh("cd /opt/egret; ls; cat shut/file").stdout == "home\nshut\nsuid\nx\n"
    (entry,) = egret.listing("cache", "list")
    assert stat.S_IMODE(Path(entry["path"], "tree/suid").stat().st_mode) == 0o755

    egret.write_policy(build_policy("mkdir -p /opt/egret/" + "d/" * 200))
    assert "too deep" in egret("build", status=1).stderr
    egret("cache", "clean")
    assert cached(egret) == [] and egret.policy.exists()


def test_inputs_are_only_the_workspaces_own_visible_files(egret):
    write(egret.home / "private", "one")
    write(egret.workspace / "setup.cfg", "one")
    (egret.workspace / "requirements.txt").symlink_to(egret.home / "private")
    os.mkfifo(egret.workspace / "package.json")

    def set_up(**options):
        egret.write_policy(
            build_policy("true", **options).replace("{", '{"hide": "setup.cfg", ', 1)
        )

    set_up()
    egret("build")
    write(egret.home / "private", "two")
    write(egret.workspace / "setup.cfg", "two")
    egret("build")
    assert builds(egret) == 1
    for name, why in {
        "requirements.txt": "leads out of the workspace",
        "package.json": "is not a regular file",
        "setup.cfg": "is hidden",
        "absent": "has no absent",
    }.items():
        set_up(inputs=[name])
        assert why in egret("run", "true", status=125).stderr


def test_the_cache_spares_what_is_current_or_in_use(egret):
    egret.write_policy(build_policy("true"))
    egret("build")
    egret.write_policy(build_policy(STAMP))
    live = egret.start("run", "sh", "-c", "cat /opt/egret/stamp; read _; cat /opt/egret/stamp")
    stamp = live.stdout.readline()
    assert cached(egret) == [("build", "in use"), ("build", "outdated")]
    egret("build", "--force")
    assert egret("cache", "prune").stdout.startswith("removed 1 environment ")
    assert "kept 1 in use" in egret("cache", "clean").stdout
    assert live.communicate("\n")[0] == stamp

    egret("build")
    egret("cache", "prune")
    assert cached(egret) == [("build", "current")]
    assert str(egret.policy) in egret("cache", "list").stdout
    egret.policy.unlink()
    egret("cache", "prune")
    assert cached(egret) == []


@pytest.mark.parametrize(
    "section, fix",
    [
        ("runtime: --channel", "NAME:VERSION"),
        ("runtime: [python:3.12, python:3.11]", "keep one version"),
        ("runtime: environment.yml", "not a file"),
        ("build: {allow: [a.example]}", "needs a script"),
        ("build: {run: x, allow: [preset: pipy]}", "pypi"),
        ("build: {run: x, inputs: [../up]}", "below the workspace"),
        ("build: {run: x, timeout: soon}", "such as 45m"),
        ("build: {run: x, credentials: [NONE]}", "under `credentials`"),
    ],
)
def test_a_mistake_in_an_environment_names_its_line(egret, section, fix):
    egret.policy.write_text(f"version: 1\nsandbox:\n  {section}\n")
    said = egret("-c", egret.policy, "build", status=2).stderr
    assert "egret.yaml:3:" in said and fix in said
