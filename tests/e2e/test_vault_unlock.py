"""`vault unlock`, `vault lock` and `vault add --from-env-file`."""

import json

import pytest
from harness.egret import KEY, PASSWORD, wait_until
from harness.inside import HOST, Inside

NO_PASSWORD = {"EGRET_VAULT_PASSWORD": None}


@pytest.fixture
def stored(egret, origin):
    egret("vault", "add", "API_KEY", input=KEY)
    egret.write_policy(
        f"allow: [{HOST}]", f"credentials: {{API_KEY: {{hosts: [{HOST}]}}}}", origin.upstream()
    )
    yield egret
    egret("vault", "lock")


def is_open(egret):
    return egret("vault", "test", "API_KEY", env=NO_PASSWORD, status=None).returncode == 0


def test_an_unlocked_vault_needs_no_password_until_it_is_locked(stored, origin):
    stored("vault", "unlock", env={"EGRET_VAULT_PASSWORD": "wrong"}, status=2)
    assert not is_open(stored)
    for _ in range(2):
        stored("vault", "unlock", "--for", "8h")
    stored("vault", "add", "OTHER", input=KEY, env=NO_PASSWORD)
    run = Inside(stored, env=NO_PASSWORD)

    assert "locked the vault" in stored("vault", "lock").stderr
    assert "was not unlocked" in stored("vault", "lock").stderr
    assert "needs a password" in stored("run", "true", env=NO_PASSWORD, status=125).stderr
    run.get(headers={"X-Api-Key": run.env["API_KEY"]})
    assert origin.requests[0].headers["X-Api-Key"] == KEY


def test_it_locks_itself_in_time(stored):
    stored("vault", "unlock", "--for", "1s")
    wait_until(lambda: not is_open(stored), "it has locked")
    stored("vault", "unlock")
    assert is_open(stored)
    assert "is not a duration" in stored("vault", "unlock", "--for", "8", status=2).stderr


def test_only_the_password_can_prolong_it_or_rekey_and_a_rekey_locks(stored):
    stored("vault", "unlock")
    stored("vault", "unlock", env=NO_PASSWORD, status=2)
    stored("vault", "rekey", input="another", env=NO_PASSWORD, status=2)
    stored("vault", "rekey", input=PASSWORD)
    assert not is_open(stored)


def test_a_sandbox_cannot_reach_the_key_even_with_all_of_home(stored):
    stored("vault", "unlock")
    socket = stored.state / "unlocked.sock"
    assert socket.is_socket()
    program = f"import socket; print(socket.socket(socket.AF_UNIX).connect_ex({str(socket)!r}))"
    assert int(stored("run", "-w", stored.home, "python3", "-c", program).stdout) != 0


def test_an_env_file_is_imported_whole_or_not_at_all(egret):
    env_file = egret.workspace / ".env"
    env_file.write_text(f'ONE={KEY}\nTWO="never closed\n')
    said = egret("vault", "add", "--from-env-file", ".env", status=2).stderr
    assert ".env:2: its quote is never closed" in said and not egret.state.exists()

    env_file.write_text(f"# Keys\nexport ONE={KEY} # mine\nEMPTY=\nTWO='{KEY}2'\n")
    egret("vault", "add", "--from-env-file", ".env", "TWO")
    said = egret("vault", "add", "--from-env-file", ".env").stderr
    assert "stored ONE" in said and "replaced TWO" in said and ".env:3: EMPTY is empty" in said
    assert KEY not in said and "still holds the values" in said
    listed = egret("vault", "list", "--json").stdout.splitlines()
    assert [json.loads(line)["name"] for line in listed] == ["ONE", "TWO"]
    assert egret("vault", "test", "ONE").stdout.endswith(f" {len(KEY)} bytes\n")
