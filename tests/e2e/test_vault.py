"""The vault's commands, through pipes and at a terminal."""

import contextlib
import json
import os
import pty
import re
import select
import signal
import sqlite3
import subprocess
import termios

import pytest
from harness.egret import BINARY, PASSWORD, PATIENCE

VALUE = "made-up-value-0123456789"
NO_PASSWORD = {"EGRET_VAULT_PASSWORD": None}
COMMANDS = [("add", "KEY"), ("list",), ("test", "KEY"), ("delete", "KEY"), ("rekey",)]

# Written by the first release. Every later one must open it.
FORMAT_1 = """
PRAGMA application_id = 1701278326;
PRAGMA user_version = 1;
CREATE TABLE header (memory_kib INTEGER NOT NULL, passes INTEGER NOT NULL, lanes INTEGER NOT NULL,
    salt BLOB NOT NULL, verifier BLOB NOT NULL, checksum TEXT NOT NULL);
CREATE TABLE entries (name TEXT PRIMARY KEY, updated TEXT NOT NULL, sealed BLOB NOT NULL)
    WITHOUT ROWID;
INSERT INTO header VALUES (65536, 3, 4, X'7747BCC47E1ABBD9E8D37821566EC463',
    X'1AD73D843DF32B0822928D33EB5DC59C98B866D8FFB62F4C20DF3115',
    'ba70929f51b6d81514590758380d36429e3cbb9c7c94881a69445f312936f180');
INSERT INTO entries VALUES ('OLD', '2026-12-25T07:48:44Z', X'{}');
""".format(
    "438E83C1352F9588BC7F610AFADDEF2B0C8BAD56CEF68F75E39631A6"
    "A07F1F9A0E81A78DCE078475101EFDF9D3A1E4E78BE4F47C24"
)


@pytest.fixture
def vault(egret):
    """The file of a vault that holds KEY."""
    egret("vault", "add", "KEY", input=VALUE)
    return egret.state / "vault.db"


def names(egret, **options):
    lines = egret("vault", "list", "--json", **options).stdout.splitlines()
    return [json.loads(line)["name"] for line in lines]


def size_of(egret, name, **options):
    return int(re.search(r"(\d+) bytes?$", egret("vault", "test", name, **options).stdout)[1])


def run_sql(file, script):
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.executescript(script)


class Terminal:
    """`egret vault WORDS...` on a terminal of its own, with no password in its environment."""

    def __init__(self, egret, *words):
        self.keyboard, self.device = pty.openpty()
        self.screen = b""
        self.process = subprocess.Popen(
            ["setsid", "--ctty", BINARY, "vault", *words],
            stdin=self.device,
            stdout=self.device,
            stderr=self.device,
            env={name: value for name, value in egret.env.items() if name not in NO_PASSWORD},
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)
        os.close(self.device)

    def expect(self, text):
        while text.encode() not in self.screen:
            assert select.select([self.keyboard], [], [], PATIENCE)[0], self.screen
            self.screen += os.read(self.keyboard, 4096)

    def answer(self, prompt, keys):
        self.expect(prompt)
        os.write(self.keyboard, keys.encode())

    def finish(self):
        status = self.process.wait(PATIENCE)
        assert termios.tcgetattr(self.device)[3] & termios.ECHO
        return status


def test_an_entry_is_added_listed_replaced_and_deleted(egret, vault):
    assert "stored ALPHA" in egret("vault", "add", "ALPHA", input=VALUE).stderr
    listed = [json.loads(line) for line in egret("vault", "list", "--json").stdout.splitlines()]
    assert [(entry["name"], entry["damaged"]) for entry in listed] == [
        ("ALPHA", False),
        ("KEY", False),
    ]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", listed[0]["updated"])
    assert egret("vault", "list").stdout.startswith(f"ALPHA  {listed[0]['updated']}\nKEY    ")

    assert "replaced KEY" in egret("vault", "add", "KEY", input=VALUE + "x").stderr
    assert size_of(egret, "KEY") == len(VALUE) + 1
    egret("vault", "delete", "KEY")
    assert "no entry KEY" in egret("vault", "test", "KEY", status=1).stderr
    assert "no entry KEY" in egret("vault", "delete", "KEY", status=1).stderr
    assert names(egret) == ["ALPHA"]


def test_no_output_or_file_holds_a_value_or_the_password(egret, vault):
    for words in [("add", "KEY"), ("list",), ("list", "--json"), ("test", "KEY"), ("rekey",)]:
        result = egret("--debug", "vault", *words, input=VALUE)
        assert VALUE not in result.stdout + result.stderr
    assert [f for f in egret.state.rglob("*") if f.is_file() and f.stat().st_size] == [vault]
    assert VALUE.encode() not in vault.read_bytes()
    assert PASSWORD.encode() not in vault.read_bytes()
    assert vault.stat().st_mode & 0o777 == 0o600
    assert egret.state.stat().st_mode & 0o777 == 0o700


def test_looking_makes_no_vault_and_needs_no_policy(egret):
    egret.policy.write_text("not: [a policy")
    assert names(egret, env=NO_PASSWORD) == []
    egret("vault", "test", "KEY", status=1)
    egret("vault", "delete", "KEY", status=1)
    assert "no vault" in egret("vault", "rekey", status=2).stderr
    assert not egret.state.exists()


@pytest.mark.parametrize(
    "encoding, end", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_piped_value_loses_its_line_end(egret, encoding, end):
    result = egret("vault", "add", "KEY", input=(VALUE + end).encode(encoding), text=False)
    assert b"warning" not in result.stderr
    assert size_of(egret, "KEY") == len(VALUE)


@pytest.mark.parametrize(
    "value, reason",
    [
        pytest.param("\n", "is empty", id="empty"),
        pytest.param(f"{VALUE}\n{VALUE}\n", "more than one line", id="lines"),
        pytest.param(f"{VALUE}\x1b", "control character", id="escape"),
        pytest.param(f"{VALUE}\0", "control character", id="nul"),
        pytest.param(VALUE * 3000, "limit of 65536 bytes", id="large"),
    ],
)
def test_a_bad_value_is_refused_unseen(egret, value, reason):
    message = egret("vault", "add", "KEY", input=value, status=2).stderr
    assert reason in message
    assert VALUE not in message
    assert not egret.state.exists()


def test_a_short_value_is_stored_with_a_warning(egret):
    assert "shorter than 16 bytes" in egret("vault", "add", "PIN", input="1234\n").stderr
    assert size_of(egret, "PIN") == 4


@pytest.mark.parametrize(
    "words", [("add", "KEY", "{}"), ("add", "KEY={}"), ("add", "{}"), ("test", "{}")]
)
def test_a_value_on_the_command_line_is_not_repeated(egret, words):
    key = "ghp_" + "madeUp" * 6
    result = egret("vault", *(word.format(key) for word in words), input=VALUE, status=None)
    assert result.returncode != 0
    assert "madeUp" not in result.stdout + result.stderr
    assert not egret.state.exists()


def test_a_wrong_password_changes_nothing(egret, vault):
    before = vault.read_bytes()
    for words in COMMANDS:
        result = egret("vault", *words, input=VALUE, env={"EGRET_VAULT_PASSWORD": "no"}, status=2)
        assert "wrong password" in result.stderr
        assert result.stdout == ""
    assert vault.read_bytes() == before


@pytest.mark.parametrize("kept", [0, 5000])
def test_a_damaged_vault_says_so_and_is_left_alone(egret, vault, kept):
    remains = vault.read_bytes()[:kept]
    vault.write_bytes(remains)
    for words in COMMANDS:
        assert f"{vault} is damaged" in egret("vault", *words, input=VALUE, status=2).stderr
    assert vault.read_bytes() == remains


def test_a_damaged_entry_is_named_and_can_be_removed(egret, vault):
    run_sql(vault, "INSERT INTO entries SELECT 'COPY', updated, sealed FROM entries")
    listing = egret("vault", "list", status=2)
    assert listing.stdout.startswith("COPY  damaged\nKEY   2")
    assert "egret vault delete COPY" in listing.stderr
    assert "is damaged" in egret("vault", "test", "COPY", status=2).stderr
    egret("vault", "delete", "COPY")
    assert names(egret) == ["KEY"]


def test_a_vault_that_cannot_be_written_keeps_its_entries(egret, vault):
    vault.chmod(0o400)
    assert str(vault) in egret("vault", "add", "KEY", input="other", status=2).stderr
    assert size_of(egret, "KEY") == len(VALUE)


def test_the_password_may_be_in_a_file(egret, vault):
    file = egret.home / "password.txt"
    env = {**NO_PASSWORD, "EGRET_VAULT_PASSWORD_FILE": str(file)}
    assert "No such file" in egret("vault", "list", env=env, status=2).stderr
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        file.write_bytes(f"{PASSWORD} \r\n  \r\n".encode(encoding))
        assert names(egret, env=env) == ["KEY"]


def test_with_no_password_and_no_terminal_the_variables_are_named(egret):
    result = egret("vault", "add", "KEY", input=VALUE, env=NO_PASSWORD, status=2)
    assert "EGRET_VAULT_PASSWORD_FILE" in result.stderr


def test_rekey_takes_the_new_password_from_stdin_or_a_variable(egret, vault):
    assert "no new password" in egret("vault", "rekey", status=2).stderr
    egret("vault", "rekey", input="second\n")
    assert "wrong password" in egret("vault", "list", status=2).stderr
    egret(
        "vault", "rekey", env={"EGRET_VAULT_PASSWORD": "second", "EGRET_VAULT_NEW_PASSWORD": "3rd"}
    )
    assert size_of(egret, "KEY", env={"EGRET_VAULT_PASSWORD": "3rd"}) == len(VALUE)


def test_rivals_that_all_find_no_vault_lose_nothing(egret):
    rivals = {f"KEY_{i}": egret.start("vault", "add", f"KEY_{i}") for i in range(6)}
    for rival in rivals.values():
        rival.stdin.write(VALUE)
        rival.stdin.close()
        rival.stdin = None
    assert [rival.wait(PATIENCE) for rival in rivals.values()] == [0] * len(rivals)
    assert names(egret) == list(rivals)


def test_a_vault_of_format_1_opens(egret):
    egret.state.mkdir(parents=True)
    run_sql(egret.state / "vault.db", FORMAT_1)
    env = {"EGRET_VAULT_PASSWORD": "a made-up vault password"}
    assert size_of(egret, "OLD", env=env) == len("made-up-value-of-format-1")


def test_a_terminal_echoes_nothing_and_takes_a_long_edited_line(egret):
    with Terminal(egret, "add", "KEY") as terminal:
        terminal.answer("Value for KEY: ", "wrong\x15" + VALUE * 200 + "é\x7f\r")
        terminal.answer("New vault password: ", PASSWORD + "\r")
        terminal.answer("Repeat the password: ", PASSWORD + "\r")
        terminal.expect("stored KEY")
        assert terminal.finish() == 0
        assert b"made-up" not in terminal.screen
    assert size_of(egret, "KEY") == len(VALUE) * 200


def test_a_mistyped_new_password_changes_nothing(egret, vault):
    before = vault.read_bytes()
    with Terminal(egret, "rekey") as terminal:
        terminal.answer("Vault password: ", PASSWORD + "\r")
        terminal.answer("New vault password: ", "one\r")
        terminal.answer("Repeat the password: ", "two\r")
        terminal.expect("passwords differ")
        assert terminal.finish() == 2
    assert vault.read_bytes() == before


def test_ctrl_c_at_a_prompt_restores_the_terminal(egret):
    with Terminal(egret, "add", "KEY") as terminal:
        terminal.answer("Value for KEY: ", "half\x03")
        assert terminal.finish() == -signal.SIGINT
    assert not egret.state.exists()
