"""Git works inside, and the agent cannot use it to run a program on the host."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness.backends import every_backend, first_everywhere, not_gvisor, only_netns
from harness.egret import PATIENCE, wait_until

pytestmark = every_backend


@pytest.fixture
def git(egret):
    """The host's git, in a workspace that is a repository with one commit."""

    def run(*words, cwd=None):
        command = ["git", "-c", "protocol.file.allow=always", *map(str, words)]
        return subprocess.check_output(command, text=True, **egret._context(None, cwd)).strip()

    (egret.home / ".gitconfig").write_text(
        '[user]\nname = Ada "Q" Example\nemail = ada@example.test\n'
        "[http]\nextraHeader = Authorization: made-up\n"
    )
    run("init", "-qb", "main")
    run("commit", "-qm", "First", "--allow-empty")
    return run


def test_commit_has_the_users_name_and_nothing_else_carries(egret, git):
    result = egret.sh("touch a && git add -A && git commit -qm Second && git config --list")
    assert git("log", "-1", "--format=%s %an %ae") == "Second Ada Q Example ada@example.test"
    assert "made-up" not in result.stdout


@only_netns
def test_repositorys_own_identity_wins(egret, git):
    git("config", "user.email", "work@example.test")
    egret.sh("git commit -qm Second --allow-empty")
    assert git("log", "-1", "--format=%ae") == "work@example.test"


def test_remote_add_and_push_u_stay(egret, git):
    result = egret.sh("""
        set -e
        git remote add origin https://api.example.test/app.git
        git init -q --bare /tmp/copy; git remote add copy /tmp/copy; git push -qu copy main
        """)
    assert "undid" not in result.stderr
    assert git("config", "branch.main.remote") == "copy"
    assert git("remote", "get-url", "origin") == "https://api.example.test/app.git"


def test_clone_into_an_empty_workspace(egret):
    egret.sh("git init -q --bare /tmp/source && git clone -q /tmp/source .")
    assert (egret.workspace / ".git/HEAD").exists()


@pytest.mark.parametrize("hooks_exist", [True, False])
def test_git_cannot_be_moved_and_its_hooks_are_read_only(egret, git, hooks_exist):
    hooks = egret.workspace / ".git/hooks"
    if not hooks_exist:
        hooks.rename(egret.root / "hooks")
    script = "mv .git moved; mv .git/hooks .git/old; mkdir -p .git/hooks; touch .git/hooks/pre-push"
    errors = egret.sh(script, status=1).stderr
    assert (errors.count("busy"), errors.count("Read-only")) == (2, 1)
    assert not (hooks / "pre-push").exists()


@pytest.mark.parametrize(
    "change",
    first_everywhere(
        "git config core.fsmonitor ./program",
        "git config core.hooksPath hooks",
        "git config include.path ../settings",
        "git config remote.other.url ext::./program",
        "printf '[core] pager = ./program' >>.git/config",
        "cp .git/config settings; ln -sf ../settings .git/config",
        "mkfifo .git/pipe; mv .git/pipe .git/config",
        "echo ../other >.git/commondir",
        "printf '[core]\\npager=./program' >.git/config.worktree",
    ),
)
def test_dangerous_change_is_undone_and_reported(egret, git, change):
    before = git("config", "--local", "--list")
    assert "undid a change" in egret.sh(change, status=None).stderr
    assert git("config", "--local", "--list") == before
    assert not (egret.workspace / ".git/config").is_symlink()
    assert not (egret.workspace / ".git/commondir").exists()
    extra = egret.workspace / ".git/config.worktree"
    assert not extra.exists() or extra.read_text() == ""  # It may have been accepted while empty.


def test_change_is_undone_during_the_run_and_the_users_settings_stay(egret, git):
    git("config", "core.editor", "nano")
    script = "git config user.name Bot; git config core.editor ./program; echo done; read x"
    assert egret.start("run", "sh", "-c", script).stdout.readline() == "done\n"
    wait_until(lambda: git("config", "core.editor") == "nano", "the change is undone")
    assert git("config", "user.name") == "Bot"


def test_change_does_not_outlast_a_killed_egret(egret, git):
    # An open file that is written through another name raises no event.
    script = """
        ln .git/config .git/refs/link; exec 3>>.git/refs/link; rm .git/refs/link
        printf '[core]\npager = ./program\n' >&3; echo done; read x
        """
    run = egret.start("run", "sh", "-c", script)
    assert run.stdout.readline() == "done\n"
    run.kill()
    wait_until(lambda: "pager" not in git("config", "--list"), "the change is undone")


def test_worktree_commits_and_is_protected(egret, git):
    tree = egret.home / "tree"
    git("worktree", "add", "-q", tree)
    (egret.workspace / "private").touch()
    script = """
        git commit -qm Second --allow-empty; git config core.pager ./program; ls -A ../project
        echo 'gitdir: other' >.git; touch ../project/.git/hooks/pre-push
        """
    result = egret.sh(script, cwd=tree, status=1)
    assert result.stdout == ".git\n"
    assert (result.stderr.count("Read-only"), result.stderr.count("undid")) == (2, 1)
    assert git("log", "-1", "--format=%s", "tree") == "Second"


@only_netns
def test_pointer_to_another_repository_mounts_nothing(egret, git):
    other = egret.home / "other"
    other.mkdir()
    egret.sh(f"echo 'gitdir: {egret.workspace}/.git' >.git", cwd=other)
    egret("run", "test", "-e", egret.workspace / ".git/HEAD", cwd=other, status=1)


@pytest.mark.parametrize("hidden", [".git", ".git/config"])
def test_git_can_be_hidden(egret, git, hidden):
    git("config", "core.editor", "nano")
    egret.write_policy(f"sandbox: {{hide: {hidden}}}")
    assert egret.sh("cat .git/config; true").stdout == ""
    assert git("config", "core.editor") == "nano"


def test_submodule_is_protected(egret, git):
    git("clone", "-q", ".", egret.root / "library")
    git("submodule", "-q", "add", egret.root / "library", "vendor/library")
    script = """
        cd vendor/library; git config core.fsmonitor ./program
        echo 'gitdir: other' >.git; touch "$(git rev-parse --git-dir)/hooks/pre-push"
        """
    errors = egret.sh(script, status=1).stderr
    assert (errors.count("Read-only"), errors.count("undid")) == (2, 1)
    assert "fsmonitor" not in git("-C", "vendor/library", "config", "--list")


def add_submodule(egret, git, path):
    git("clone", "-q", ".", egret.root / "library")
    git("submodule", "-q", "add", egret.root / "library", path)


@pytest.mark.parametrize("path", ["vendor/library", "vendor/objects", "vendor/c/library"])
@only_netns
def test_decoy_repository_does_not_uncover_a_submodule(egret, git, path):
    add_submodule(egret, git, path)
    egret.sh("git init -q --bare /tmp/decoy; cp -r /tmp/decoy/config .git/modules/vendor")
    errors = egret.sh(f"touch .git/modules/{path}/hooks/pre-push", status=1).stderr
    assert "Read-only" in errors


@only_netns
def test_submodules_branch_may_be_named_config(egret, git):
    add_submodule(egret, git, "library")
    git("-C", "library", "checkout", "-qb", "config")
    assert "undid" not in egret.sh("git -C library commit -qm Second --allow-empty").stderr


@pytest.mark.parametrize("folder", ["library", "../out"])
@only_netns
def test_work_tree_locked_by_an_earlier_run_stops_the_next(egret, git, folder):
    add_submodule(egret, git, "library")
    git("init", "-q", egret.home / "out")
    egret.write_policy("sandbox: {write: ~/out}")
    egret.sh(f"chmod 0 {folder}")
    assert "chmod u+rX" in egret("run", "true", status=125).stderr


@only_netns
def test_worktree_cannot_be_disowned_for_the_next_run(egret, git):
    git("worktree", "add", "-q", "trees/next")
    egret.sh("echo /nowhere/.git >.git/worktrees/next/gitdir", status=None)
    assert "Read-only" in egret.sh("echo 'gitdir: other' >trees/next/.git", status=2).stderr


@not_gvisor
def test_prune_spares_a_worktree_that_is_not_inside(egret, git):
    tree = egret.home / "tree"
    git("worktree", "add", "-q", tree)
    (tree / "staged").touch()
    git("add", "staged", cwd=tree)
    result = egret.sh("git worktree prune && git gc -q && ls -A ../tree", status=None)
    assert git("status", "--short", cwd=tree) == "A  staged"
    assert (result.returncode, result.stdout) == (0, ".git\n")


@only_netns
def test_worktrees_pointer_mounts_nothing_but_its_own_answer(egret, git):
    other = egret.home / "other"
    other.mkdir()
    (other / ".git").write_text("gitdir: elsewhere\n")
    egret.sh(f"mkdir -p .git/worktrees/other; echo {other}/.git >.git/worktrees/other/gitdir")
    egret("run", "test", "-e", other, status=1)


@only_netns
def test_missing_include_that_the_agent_could_supply_stops_the_run(egret, git):
    git("config", "include.path", "~/out-of-reach")
    egret("run", "true")
    git("config", "include.path", "../local.gitconfig")
    assert "local.gitconfig does not exist" in egret("run", "true", status=125).stderr
    (egret.workspace / "local.gitconfig").touch()
    assert "Read-only" in egret("run", "touch", "local.gitconfig", status=1).stderr


@only_netns
def test_broken_link_to_hooks_stops_the_run(egret, git):
    (egret.workspace / ".git/hooks").rename(egret.root / "hooks")
    (egret.workspace / ".git/hooks").symlink_to("../hooks")
    assert "hooks does not exist" in egret("run", "true", status=125).stderr


@only_netns
def test_submodule_without_its_config_is_still_protected(egret, git):
    add_submodule(egret, git, "library")
    git("submodule", "-q", "deinit", "-f", "library")
    egret.sh("rm .git/modules/library/config")
    errors = egret.sh("touch .git/modules/library/hooks/post-checkout", status=1).stderr
    assert "Read-only" in errors


def start_waiting(egret, *options):
    run = egret.start(*options, "run", "sh", "-c", "echo up; read x")
    assert run.stdout.readline() == "up\n"
    return run


def test_second_run_does_not_adopt_a_change_that_is_yet_to_be_undone(egret, git):
    first = start_waiting(egret)
    helper = int(Path(f"/proc/{first.pid}/task/{first.pid}/children").read_text())
    os.kill(helper, signal.SIGSTOP)  # Holds open the moment before the first run's check.
    try:
        git("config", "core.pager", "./program")
        second = start_waiting(egret)
    finally:
        os.kill(helper, signal.SIGCONT)
    for run in [first, second]:
        run.communicate("\n", timeout=PATIENCE)
    assert "pager" not in git("config", "--list")
    assert os.listdir(egret.state / "git") == []

    git("config", "core.pager", "less")
    egret("run", "true")
    assert git("config", "core.pager") == "less"


@not_gvisor
def test_run_that_hides_the_settings_does_not_empty_them_for_another(egret, git):
    git("config", "core.editor", "nano")
    hiding = egret.root / "hiding.yaml"
    hiding.write_text("version: 1\nsandbox: {hide: .git/config}")
    start_waiting(egret, "-c", hiding)
    assert "undid" not in egret("run", "true").stderr
    assert git("config", "core.editor") == "nano"
