"""Which files and variables exist inside, and which the agent can change."""

import os
import stat
import subprocess
from pathlib import Path

import pytest
from harness.backends import every_backend, only_netns
from harness.egret import BINARY, PATIENCE, wait_until

pytestmark = every_backend

SECRET = "made-up-secret-value"


def write(path, text=SECRET, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path


def save_as_editors_do(path, text):
    write(path.with_name("draft"), text).replace(path)


def variables(egret, **options):
    return dict(line.split("=", 1) for line in egret("run", "env", **options).stdout.splitlines())


class Shell:
    """A shell inside that stays up, for changes on the host during a run."""

    def __init__(self, egret):
        self.process = egret.start("run", "sh")
        assert self("echo up") == "up"

    def __call__(self, command):
        self.process.stdin.write(f'echo "$({command})"\n')
        self.process.stdin.flush()
        return self.process.stdout.readline().strip()


def test_only_what_is_shared_exists(egret):
    write(egret.home / ".ssh/id_ed25519")
    write(egret.root / "elsewhere")
    system = ".dockerenv bin dev etc gnu lib lib32 lib64 libx32 nix proc run sbin sys tmp usr var"
    assert set(egret("run", "ls", "-A", "/").stdout.split()) <= set(system.split())
    assert egret("run", "ls", "-A", egret.home).stdout == ".pki\nproject\n"
    assert egret("run", "ls", "-A", egret.root).stdout == "home\n"


@pytest.mark.parametrize("user", ["ordinary", pytest.param("root", marks=pytest.mark.as_root)])
def test_files_belong_to_the_user_and_follow_the_umask(egret, user):
    assert egret.sh("touch made; id -u").stdout == f"{os.getuid()}\n"
    (egret.workspace / "bare").touch()
    made, bare = ((egret.workspace / name).stat() for name in ["made", "bare"])
    assert (made.st_uid, made.st_gid, made.st_mode) == (bare.st_uid, bare.st_gid, bare.st_mode)


def test_scratch_folders_work_and_do_not_last(egret):
    made = egret.sh("mktemp; mktemp -p /dev/shm; mktemp -p /var/tmp").stdout.split()
    assert len(made) == 3
    assert not any(map(os.path.exists, made))
    assert egret("run", "cat", *made, status=1).stderr.count("No such file") == 3


def test_home_is_private_persistent_and_one_for_each_policy(egret):
    egret.write_policy()
    egret.sh("mkdir ~/.cache; echo kept >~/.cache/a; echo new >~/b.tmp; mv ~/b.tmp ~/.claude.json")
    assert egret.sh("cat ~/.cache/a ~/.claude.json").stdout == "kept\nnew\n"
    assert not (egret.home / ".cache").exists()
    other = write(egret.workspace / "other.yaml", "version: 1")
    egret("-c", other, "run", "test", "-e", egret.home / ".cache", status=1)


def test_link_left_in_home_does_not_redirect_a_mount(egret):
    write(egret.home / "data/sets/file", "shared")
    egret.write_policy()
    egret.sh(f"ln -s {egret.workspace} ~/data")
    egret.write_policy("sandbox: {read: ~/data/sets}")
    assert egret.sh("cat ~/data/sets/file").stdout == "shared"
    assert os.listdir(egret.workspace) == ["egret.yaml"]


def test_read_and_write_paths(egret):
    write(egret.home / "data/file", "data\n")
    write(egret.home / "models/file", "model\n")
    (egret.home / "out").mkdir()
    egret.write_policy("sandbox: {read: [~/data, {from: ~/models, to: /models}], write: ~/out}")
    egret.sh("cat ~/data/file /models/file >~/out/both")
    assert (egret.home / "out/both").read_text() == "data\nmodel\n"
    assert egret.sh("touch ~/data/new /models/new", status=1).stderr.count("Read-only") == 2


def test_symlinked_dotfile_and_home(egret):
    (egret.home / ".vimrc").symlink_to(write(egret.home / "dotfiles/vimrc", "set number"))
    write(egret.home / "dotfiles/netrc")
    (egret.root / "alias").symlink_to("home")
    egret.env["HOME"] = str(egret.root / "alias")
    egret.write_policy("sandbox: {read: ~/.vimrc}")
    for _ in range(2):
        assert egret.sh("cat ~/.vimrc; ls ~/dotfiles").stdout == "set numbervimrc\n"


def test_read_only_workspace(egret):
    (egret.workspace / "out").mkdir()
    egret.write_policy("sandbox: {workspace_mode: read-only, write: out}")
    assert "Read-only" in egret.sh("touch out/made made", status=1).stderr
    assert (egret.workspace / "out/made").exists()


def test_command_starts_in_the_current_folder(egret):
    egret.write_policy()
    (egret.workspace / "src").mkdir()
    result = egret.sh("pwd; ls ..", cwd=egret.workspace / "src")
    assert result.stdout.split() == [str(egret.workspace / "src"), "egret.yaml", "src"]


def test_hide_wins(egret):
    for name in [".env", "keys/a", "deploy/prod.pem", "../data/inner/token"]:
        write(egret.workspace / name)
    egret.write_policy("""
        sandbox:
          read: [keys/a, {from: ~/data, to: /data}]
          hide: [.env, keys, "*/*.pem", ~/data/inner]
        """)
    script = "rm -f .env; mv deploy moved; ln .env copy; grep -r made-up . /data; ls keys"
    assert egret.sh(script).stdout == ""
    assert (egret.workspace / ".env").read_text() == SECRET
    assert (egret.workspace / "deploy/prod.pem").exists()


def test_hidden_link_hides_its_target_and_stays(egret):
    (egret.workspace / ".env").symlink_to(write(egret.workspace / "real.env").name)
    egret.write_policy("sandbox: {hide: .env}")
    assert egret.sh("rm .env; cat .env; cat real.env").stdout == ""
    assert (egret.workspace / ".env").is_symlink()


@only_netns
def test_folder_locked_by_an_earlier_run_stops_the_next(egret):
    write(egret.workspace / "deploy/prod.pem")
    egret.write_policy("sandbox: {hide: 'deploy/*.pem'}")
    egret.sh("chmod 0 deploy")
    assert "chmod u+rX" in egret("run", "true", status=125).stderr


@only_netns
def test_hidden_file_is_hidden_again_when_the_host_saves_it(egret):
    write(egret.workspace / ".env")
    egret.write_policy("sandbox: {hide: [.env, '*.key']}")
    shell = Shell(egret)
    save_as_editors_do(egret.workspace / ".env", SECRET)
    write(egret.workspace / "late.key")
    wait_until(lambda: shell("cat .env late.key") == "", "both are hidden")


@only_netns
def test_read_path_in_the_workspace_is_read_only_again_when_the_host_saves_it(egret):
    rules = write(egret.workspace / "RULES.md", "old")
    egret.write_policy("sandbox: {read: RULES.md}")
    shell = Shell(egret)
    save_as_editors_do(rules, "new")
    wait_until(lambda: shell("test -w RULES.md || cat RULES.md") == "new", "it is read-only")


@only_netns
def test_workspace_cannot_be_moved_from_under_its_covers(egret):
    app = write(egret.home / "src/app/.env").parent
    egret.write_policy("sandbox: {hide: .env}")
    assert "busy" in egret("run", "-w", app, "mv", app.parent, "../../moved", status=1).stderr

    run = egret.start("run", "-w", app, "sh", "-c", "echo up; read x")
    assert run.stdout.readline() == "up\n"
    egret.sh("mv ~/src ~/moved")  # Another run with the same HOME.
    assert run.wait(PATIENCE) == 125
    assert "was moved" in run.stderr.read()


def test_secret_sources_are_hidden_and_the_policys_files_read_only(egret, authority):
    write(egret.workspace / "token")
    password = write(egret.workspace / "password")
    write(egret.workspace / "corp.pem", Path(authority.certificate).read_text())
    egret.write_policy("""
        credentials: {KEY: {hosts: api.example.test, source: "file:token"}}
        upstream: {ca_file: corp.pem}
        """)
    env = {"EGRET_VAULT_PASSWORD": None, "EGRET_VAULT_PASSWORD_FILE": str(password)}
    result = egret.sh("cat token password; touch corp.pem", env=env, status=1)
    assert result.stdout == ""
    assert "Read-only" in result.stderr


def test_named_pipe_that_serves_a_secret_is_hidden(egret, backend):
    os.mkfifo(egret.workspace / "token")
    egret.write_policy('credentials: {KEY: {hosts: api.example.test, source: "file:token"}}')
    run = egret.start("run", "test", "-p", "token")
    (egret.workspace / "token").write_text(SECRET)
    assert run.wait(PATIENCE) == (125 if backend == "gvisor" else 1)
    assert ("cannot cover the named pipe" in run.stderr.read()) == (backend == "gvisor")


def test_secret_on_stdin_does_not_reach_the_command(egret):
    egret.write_policy('credentials: {KEY: {hosts: api.example.test, source: "file:/dev/stdin"}}')
    with write(egret.root / "token").open() as token:
        run = egret.start("run", "cat", stdin=token)
    output, errors = run.communicate(timeout=PATIENCE)
    assert (output, run.returncode) == ("", 125)
    assert "standard input" in errors

    pipe, writer = os.pipe()
    os.write(writer, SECRET.encode())
    os.close(writer)
    run = egret.start("run", "cat", stdin=pipe)
    os.close(pipe)
    assert (run.communicate(timeout=PATIENCE)[0], run.returncode) == ("", 0)


@only_netns
def test_link_left_in_the_usual_workspace_does_not_redirect_another(egret):
    write(egret.home / "private/key")
    egret.write_policy()
    egret.sh("ln -s ../private app")
    result = egret("run", "-w", "app", "cat", "key", status=125)
    assert "a link that an agent could have made" in result.stderr


@pytest.fixture
def elsewhere(egret):
    """A folder that is nothing to the policy, beside a private one."""
    write(egret.home / "private/bin/tool", f"#!/bin/sh\necho {SECRET}\n", 0o755)
    (egret.home / "elsewhere").mkdir()
    return egret.home / "elsewhere"


@pytest.mark.parametrize("way", ["-w", "read", "write", "--plan"])
@only_netns
def test_link_left_by_a_run_with_no_policy_redirects_nothing(egret, elsewhere, way):
    egret.sh("ln -s ../private app", cwd=elsewhere)
    flags = {"-w": ["-w", elsewhere / "app"]}.get(way, [way] * (way == "--plan"))
    key = "write" if way == "write" else "read"
    egret.write_policy("" if way == "-w" else f"sandbox: {{{key}: [{elsewhere}/app/bin]}}")
    result = egret("run", *flags, "true", status=125)
    assert f"{elsewhere}/app is a link that an agent could have made" in result.stderr


@only_netns
def test_link_left_by_another_run_mounts_no_toolchain(egret, elsewhere):
    egret.sh("ln -s ../private tools; mkdir bin; ln -s ../../private/bin/tool bin", cwd=elsewhere)
    egret.env["PATH"] += f":{elsewhere}/tools/bin:{elsewhere}/bin"
    result = egret.sh("tool; ls ~/private", status=2)
    assert result.stdout == "" and f"{elsewhere}/tools/bin is not mounted" in result.stderr


@only_netns
def test_operators_link_that_a_run_moved_redirects_nothing(egret, elsewhere):
    (elsewhere / "mine").mkdir()
    (elsewhere / "mine/app").symlink_to(egret.home / "private")
    egret.sh("mv mine shared", cwd=elsewhere)
    result = egret("run", "-w", elsewhere / "shared/app", "true", status=125)
    assert "a link that an agent could have made" in result.stderr


@only_netns
def test_links_that_are_newer_than_any_run_or_stay_in_its_place_are_followed(egret, elsewhere):
    egret.sh("mkdir first; touch first/file; ln -s first latest", cwd=elsewhere)
    (elsewhere / "app").symlink_to("../private")
    assert egret("run", "-w", elsewhere / "app", "ls").stdout == "bin\n"
    assert egret("run", "-w", elsewhere / "latest", "ls").stdout == "file\n"


def test_nothing_is_left_in_the_work_tree(egret):
    policy = write(egret.root / "policy.yaml", "version: 1\nsandbox: {hide: [.env, a/b]}")
    assert egret("-c", policy, "run", "ls", "-A").stdout == ""
    assert os.listdir(egret.workspace) == []


def test_policy_cannot_be_changed_or_moved(egret):
    policy = write(egret.workspace / "conf/agent.yaml", "version: 1\n")
    script = """
        echo 'allow: ["**"]' >>conf/agent.yaml; chmod 0 conf/agent.yaml; rm -f conf/agent.yaml
        echo x >new; mv new conf/agent.yaml; ln conf/agent.yaml conf/link; mv conf moved; ls conf
        """
    assert egret("-c", policy, "run", "sh", "-c", script).stdout == "agent.yaml\n"
    assert policy.read_text() == "version: 1\n"


@only_netns
def test_policy_is_read_only_again_when_an_editor_replaces_it(egret):
    egret.write_policy()
    shell = Shell(egret)
    for edit in ["version: 1 # once", "version: 1 # twice"]:
        save_as_editors_do(egret.policy, edit)
        wait_until(lambda: shell("test -w egret.yaml || echo no") == "no", "it is read-only")
        assert shell("cat egret.yaml") == edit


def test_home_as_workspace_must_be_named_and_never_shows_the_state(egret):
    assert f"-w {egret.home}" in egret("run", "true", cwd=egret.home, status=125).stderr
    assert "-w /" in egret("run", "true", cwd="/", status=125).stderr
    script = f"cd; mv .local moved; ls -A {egret.state}; touch made"
    assert egret("run", "-w", egret.home, "sh", "-c", script).stdout == ""
    assert (egret.home / "made").exists()
    assert egret.state.is_dir()


@only_netns
def test_root_as_workspace_keeps_the_sandbox_whole(egret):
    result = egret("run", "-w", "/", "sh", "-c", "echo /proc/[0-9]*; ls /run; test -d /home")
    assert result.stdout == "/proc/1 /proc/2\negret\n"


def with_etc(egret, setup, script, launcher=""):
    """Runs a script inside, on a machine whose /etc is a changed copy."""
    outer = f"""
        mkdir {egret.root}/etc; cp -a /etc/passwd /etc/group /etc/ssl {egret.root}/etc
        mount --bind {egret.root}/etc /etc
        {setup}
        exec {launcher} {BINARY} run sh -c "$0"
        """
    return subprocess.run(
        ["unshare", "-m", "sh", "-ec", outer, script],
        capture_output=True,
        text=True,
        **egret._context(None, None),
    )


@pytest.mark.as_root
@only_netns
def test_system_secrets_are_hidden_from_root(egret):
    setup = f"""
        cd /etc; echo {SECRET} | tee shadow service.conf ssl/private/site >/dev/null
        chmod 640 service.conf; echo '{SECRET} PRIVATE KEY-----' >site.key
        echo made-up >public; cd {egret.workspace}
        """
    result = with_etc(egret, setup, "grep -rls made-up /etc")
    assert result.stdout == "/etc/public\n", result.stderr


@pytest.mark.as_root
@only_netns
def test_symlinked_resolv_conf(egret):
    setup = "ln -s ../run/systemd/resolve/stub-resolv.conf /etc/resolv.conf"
    result = with_etc(egret, setup, "cat /etc/resolv.conf")
    assert result.stdout == "nameserver 198.18.0.1\n", result.stderr


@pytest.mark.as_root
@only_netns
def test_ssh_accepts_the_settings_that_root_owns(egret):
    setup = f"""
        mkdir -p /etc/ssh/parts; cd /etc/ssh
        printf 'Host *\\n\\tinclude = "parts/*.conf" # and no more\\n' >ssh_config
        echo 'Include /etc/deeper' >../linked; ln -s ../../linked parts/first.conf
        echo 'ConnectTimeout 77' >/etc/deeper
        chmod a+x {egret.root} {egret.root.parent}; chown -R daemon {egret.home}
        cd {egret.workspace}
        """
    daemon = "setpriv --reuid daemon --regid daemon --clear-groups"
    result = with_etc(egret, setup, "ssh -G shell.example.test", daemon)
    assert "connecttimeout 77\n" in result.stdout, result.stderr


@pytest.mark.as_root
@only_netns
def test_hidden_ssh_settings_are_not_copied(egret):
    setup = f"""
        mkdir /etc/ssh; echo 'Include open closed' >/etc/ssh/ssh_config
        echo '# made-up' >/etc/ssh/open; echo '# {SECRET}' >/etc/ssh/closed
        chmod 600 /etc/ssh/closed
        """
    result = with_etc(egret, setup, "grep -rhs made-up /etc/ssh /run/egret")
    assert result.stdout == "# made-up\n" * 2, result.stderr


@only_netns
def test_toolchains_on_path_work_without_their_credentials(egret):
    def program(name, body):
        return write(egret.home / name, f"#!/bin/sh\n{body}\n", stat.S_IRWXU)

    program(".pyenv/shims/snake", 'exec "$HOME/.pyenv/versions/3/bin/snake"')
    program(".pyenv/versions/3/bin/snake", "echo snake")
    program(".cargo/bin/crab", "mkdir ~/.cargo/registry; cat ~/.rustup/name")
    write(egret.home / ".rustup/name", "crab\n")
    program(".nvm/versions/node/v20/bin/knot", "echo knot")
    agent = program(".local/share/agent/versions/2", "echo agent")
    (egret.home / ".local/bin").mkdir()
    (egret.home / ".local/bin/agent").symlink_to(agent)
    for name in [".cargo/credentials.toml", ".nvm/versions/node/v20/etc/npmrc", ".local/share/a"]:
        write(egret.home / name)
    folders = [".pyenv/shims", ".cargo/bin", ".nvm/versions/node/v20/bin", ".local/bin", ""]
    egret.env["PATH"] += "".join(f":{egret.home / folder}" for folder in folders)

    result = egret.sh("snake; crab; knot; agent; grep -r made-up ~; touch ~/.pyenv/x", status=1)
    assert result.stdout.split() == ["snake", "crab", "knot", "agent"]
    assert "Read-only" in result.stderr


def test_environment_holds_only_what_was_asked(egret):
    egret.write_policy("""
        sandbox:
          env: {DEBUG: "1"}
          env_passthrough: [CI, APP_*, EGRET_*]
        """)
    outside = {"CI": "yes", "APP_MODE": "dev", "APP_TOKEN": SECRET, "SSH_AUTH_SOCK": "/x"}
    inside = variables(egret, env=outside)
    assert (inside["DEBUG"], inside["CI"], inside["APP_MODE"]) == ("1", "yes", "dev")
    assert (inside["HOME"], inside["LANG"]) == (str(egret.home), "C.UTF-8")
    assert not {"APP_TOKEN", "SSH_AUTH_SOCK", "EGRET_VAULT_PASSWORD"} & set(inside)


def test_one_bundle_serves_every_client_and_the_system_path(egret):
    system = Path("/etc/ssl/certs/ca-certificates.crt")
    bundle = egret.sh(f'cmp "$SSL_CERT_FILE" {system} && cat "$NODE_EXTRA_CA_CERTS"').stdout
    assert bundle.startswith(system.read_text())
    assert bundle.count("BEGIN CERT") == system.read_text().count("BEGIN CERT") + 1


def test_plan_is_printed_and_nothing_runs(egret):
    egret.write_policy("sandbox: {hide: .env}")
    plan = egret("run", "--plan", "touch", "ran").stdout
    rows = [line.split()[:2] for line in plan.splitlines()]
    assert ["write", str(egret.workspace)] in rows
    assert ["hidden", str(egret.workspace / ".env")] in rows
    assert "HTTPS_PROXY=http://127.0.0.1:3128" in plan
    assert not (egret.workspace / "ran").exists()
