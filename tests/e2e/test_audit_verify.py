"""`egret audit verify`, and the script that does without egret, on unsigned logs."""

import json
import shutil

import pytest
from audit_log import Log, verify_without_egret


@pytest.fixture
def chain(egret):
    log = Log(egret.state)
    chain = log.start("aaaa1111")
    chain.allowed("/a")
    chain.denied("/b")
    log.seal(chain)
    chain.log = log
    return chain


def test_a_whole_log_passes(egret, chain):
    assert egret("audit", "verify").stdout.startswith(
        "ok: 5 records in 1 chain, 1 sealed\nunsigned: "
    )
    assert egret("audit", "--json", "verify").stdout == egret("audit", "verify", "--json").stdout
    assert verify_without_egret(egret.state).stdout == "ok\n"


@pytest.mark.parametrize(
    ("kind", "record", "change"),
    [
        ("edited", 4, lambda lines: [line.replace('"deny"', '"allow"') for line in lines]),
        ("edited", 1, lambda lines: [line.replace("\n", "\r\n") for line in lines]),
        ("deleted", 2, lambda lines: lines[:1] + lines[2:]),
        ("reordered", 3, lambda lines: [lines[i] for i in (0, 1, 3, 2, 4)]),
        ("cut_short", 4, lambda lines: lines[:3]),
    ],
)
def test_damage_is_named_with_its_first_record(egret, chain, kind, record, change):
    chain.path.write_text("".join(change(chain.path.read_text().splitlines(keepends=True))))
    assert f"{chain.path}:{record}: tampered: " in egret("audit", "verify", status=1).stdout
    ledger, run = map(json.loads, egret("audit", "verify", "--json", status=1).stdout.splitlines())
    assert ledger["state"] == "intact"
    assert (run["run"], run["damage"], run["record"]) == ("aaaa1111", kind, record)
    assert str(chain.path) in verify_without_egret(egret.state).stderr


def test_a_missing_file_is_named(egret, chain):
    chain.path.unlink()
    assert (
        f"{chain.path}: tampered: the file is missing" in egret("audit", "verify", status=1).stdout
    )
    assert verify_without_egret(egret.state).returncode == 1


def test_a_crash_is_not_tampering(egret, chain):
    crashed = chain.log.start("bbbb2222")
    with crashed.path.open("a") as file:
        file.write(crashed.line("dns")[:40])
    said = egret("audit", "verify").stdout
    assert f"{crashed.path}: crashed: 1 record intact; the last line is torn" in said
    assert "skipped 1 line" in egret("audit").stderr
    assert len(egret.audit()) == 2
    assert verify_without_egret(egret.state).stdout == "ok\n"


def test_a_log_verifies_wherever_it_is_moved(egret, chain):
    shutil.copy(chain.path, egret.workspace / "one chain")
    shutil.move(egret.state / "audit", egret.workspace / "archive")
    assert "1 sealed" in egret("audit", "verify", "archive").stdout
    assert "no ledger" in egret("audit", "verify", "one chain").stdout


def test_no_log_is_an_error_only_where_one_was_named(egret):
    assert "no log" in egret("audit", "verify").stderr
    assert "no log" in egret("audit", "verify", ".", status=2).stderr
    assert "nowhere" in egret("audit", "verify", "nowhere", status=2).stderr


def test_a_file_that_cannot_be_read_does_not_pass(egret, chain):
    chain.path.chmod(0)
    for words in (["audit", "verify"], ["audit"]):
        assert "Permission denied" in egret(*words, status=2).stderr
