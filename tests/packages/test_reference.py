"""The man pages, with `man`, and the completions, at the prompts of real shells."""

import contextlib
import os
import pty
import re
import select
import subprocess

import pytest
from roots import run

PATIENCE = 60
SHELLS = {
    "bash": ("bash --norc", ". /usr/share/bash-completion/bash_completion"),
    "zsh": (
        "zsh -f",
        "bindkey -e; fpath=($USR/share/zsh/vendor-completions $fpath); "
        "autoload compinit; compinit -u -D",
    ),
    "fish": ("fish --private", "set fish_autosuggestion_enabled 0"),
}
# What is typed before the Tab key, and what the line then is.
LINES = {
    "egret vau": "egret vault",
    "egret vault rek": "egret vault rekey",
    "egret -c run vau": "egret -c run vault",
    "egret audit --cred": "egret audit --credential",
    "egret audit --deny ver": "egret audit --deny verify",
    "egret audit verify --cred": "egret audit verify --cred",
    "egret audit verify pol": "egret audit verify policy.yaml",
    "egret audit --path pol": "egret audit --path pol",
    "egret vault list --deb": "egret vault list --debug",
    "egret vault add pol": "egret vault add pol",
    "egret nonsense vau": "egret nonsense vau",
    "egret init --profile cla": "egret init --profile claude-code",
    "egret init --profile=cla": "egret init --profile=claude-code",
    "egret serve --log-format j": "egret serve --log-format json",
    "egret presets hug": "egret presets huggingface",
    "egret validate -c pol": "egret validate -c policy.yaml",
    "egret validate -c two": "egret validate -c two words.yaml",
    "egret validate --config=pol": "egret validate --config=policy.yaml",
    "egret run -w p": "egret run -w project",
    "egret run --allow 'GET a.test' --pl": "egret run --allow GET a.test --plan",
    "egret run --allow a.test:8443 sha256s": "egret run --allow a.test:8443 sha256sum",
    "egret run --workspace=. -- sha256s": "egret run --workspace=. -- sha256sum",
    "egret run cat pol": "egret run cat policy.yaml",
    "egret run true --pl": "egret run true --pl",
    "egret-service vault rek": "egret-service vault rekey",
}


@pytest.fixture
def environment(unpacked, tmp_path):
    return {
        "PATH": f"{unpacked}/bin:{unpacked}/sbin:/usr/bin:/bin",
        "XDG_DATA_DIRS": f"{unpacked}/share",
        "MANPATH": f"{unpacked}/share/man",
        "USR": str(unpacked),
        "HOME": str(tmp_path),
        "LANG": "C.UTF-8",
        "TERM": "vt100",
    }


def type_at_prompt(command, keys, **options):
    terminal, other_end = pty.openpty()
    words = ["setsid", "--ctty", "--wait", *command.split()]
    shell = subprocess.Popen(words, stdin=other_end, stdout=other_end, stderr=other_end, **options)
    os.close(other_end)
    shown = b""
    try:
        for number, line in enumerate(keys):
            os.write(terminal, f"{line}; printf 'done %s.' {number}\r".encode())
            while f"done {number}.".encode() not in shown:
                assert select.select([terminal], [], [], PATIENCE)[0], shown[-2000:]
                shown += os.read(terminal, 65536)
    finally:
        os.close(terminal)
        with contextlib.suppress(subprocess.TimeoutExpired):
            shell.wait(PATIENCE)


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(shell, environment, tmp_path):
    folder = tmp_path / "work"
    (folder / "project").mkdir(parents=True)
    (folder / "policy.yaml").touch()
    (folder / "two words.yaml").touch()
    # Without this folder, fish starts to make completions from every man page.
    (tmp_path / ".local/share/fish/generated_completions").mkdir(parents=True)
    command, set_up = SHELLS[shell]
    # Ctrl-A goes to the line's start, where `echo` is put, and Ctrl-E to its end.
    keys = [f"{typed}\t\x01echo \x05 >>../lines" for typed in LINES]
    type_at_prompt(command, [set_up, *keys], env=environment, cwd=folder)
    lines = [line.rstrip("/") for line in (tmp_path / "lines").read_text().splitlines()]
    assert dict(zip(LINES, lines, strict=True)) == LINES


def helps(environment, *command):
    """Each command that does something, with what its --help says."""
    text = run(*command, "--help", env=environment)
    subcommands = re.findall(r"^  (\w[\w-]*) ", text.partition("Commands:")[2], re.MULTILINE)
    if not subcommands:
        yield " ".join(command), text
    for name in subcommands:
        yield from helps(environment, *command, name)


def test_the_man_page_has_every_command_and_option(environment):
    page = run("man", "egret", env={**environment, "MANWIDTH": "200"})
    shared = page.partition("\nOPTIONS\n")[2].partition("\nCOMMANDS\n")[0]
    commands = dict(helps(environment, "egret"))
    assert {"egret run", "egret vault add"} <= commands.keys()
    for command, text in commands.items():
        section = re.search(rf"^   {command}\b.*\n(    .*\n|\n)+", page, re.MULTILINE)
        assert section, command
        for option in re.findall(r"--[a-z-]+", text):
            assert option in section[0] + shared, (command, option)


@pytest.mark.parametrize("name", ["egret", "egret-service"])
def test_a_man_page_renders_without_warnings(name, environment):
    page = run("man", "--warnings=w", name, env=environment)
    assert page.startswith(name.upper()) and "warning:" not in page and "@EGRET" not in page
