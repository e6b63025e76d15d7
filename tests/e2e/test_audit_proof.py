"""Signatures, heads, rotation, pruning and bundles, on logs that real gateways wrote."""

import fcntl
import hashlib
import json
import os
import pty
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from audit_log import Log, verify_without_egret
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from harness.egret import KEY, wait_until
from harness.inside import Inside

URL = "https://api.example.test"
LONG = "/" + "a" * 4000


@pytest.fixture(autouse=True)
def policy(egret, origin):
    egret.write_policy("allow: [api.example.test]", "audit: {rotate: 64KiB}", origin.upstream())


def chains(folder):
    return sorted((folder / "audit").glob("*/*.jsonl"))


def reports(egret, *words, status=0):
    lines = egret("audit", "verify", "--json", *words, status=status).stdout.splitlines()
    return [json.loads(line) for line in lines]


def damage(egret, *words):
    return {report["damage"] for report in reports(egret, *words, status=1) if "damage" in report}


def public_key(egret):
    return egret("audit", "head", "--key").stdout.strip()


def forge(state, signer):
    """Rewrites a one-run log with every hash right, and signed by `signer` or not at all."""
    ends = {}
    for path in [*chains(state), state / "audit/ledger.jsonl"]:
        lines, previous = [], "0" * 64
        for record in map(json.loads, path.read_text().replace("/loot", "/fine").splitlines()):
            del record["hash"]
            was_signed = record.pop("signature", None)
            if "head" in record:
                record["head"] = ends[record["records"]]
            if record.pop("key", None) and signer:
                raw = signer.public_key().public_bytes(Encoding.Raw, PublicFormat.Raw)
                record["key"] = raw.hex()
            if "version" in record and not signer:
                record["version"] = 1
            text = json.dumps(record, separators=(",", ":"))[:-1]
            if was_signed and signer:
                signature = signer.sign(f"egret-audit-2\n{previous}{text}".encode())
                text += f',"signature":"{signature.hex()}"'
            previous = hashlib.sha256((previous + text).encode()).hexdigest()
            ends.setdefault(record["seq"], previous)
            lines.append(f'{text},"hash":"{previous}"}}\n')
        path.write_text("".join(lines))
    (state / "audit/ledger.head").write_text(f"{len(lines):020} {previous}\n")


def test_a_copy_verifies_with_the_public_key_alone(egret):
    egret.sh(f"curl -sf {URL}/a")
    key = public_key(egret)
    assert egret("audit", "verify").stdout.endswith(f"1 sealed\nsigned by {key}\n")
    shutil.copytree(egret.state / "audit", egret.workspace / "copy/audit")
    shutil.rmtree(egret.state)
    assert "which only the log names" in egret("audit", "verify", "copy").stdout
    assert egret("audit", "verify", "copy", "--key", key).stdout.endswith(f"signed by {key}\n")
    assert verify_without_egret(egret.workspace / "copy", key).stdout == "ok\n"
    assert damage(egret, "copy", "--key", "ab" * 32) == {"foreign_key"}
    assert "64 hex digits" in egret("audit", "verify", "copy", "--key", "ab", status=2).stderr


@pytest.mark.parametrize("kind", ["stripped", "foreign_key"])
def test_a_log_rewritten_whole_is_caught_also_after_the_next_run(egret, kind):
    egret.sh(f"curl -sf {URL}/loot")
    key = public_key(egret)
    forge(egret.state, Ed25519PrivateKey.generate() if kind == "foreign_key" else None)
    assert verify_without_egret(egret.state).stdout == "ok\n", "the forgery's hashes are right"
    for _ in range(2):
        assert damage(egret) == damage(egret, "--key", key) == {kind}
        assert verify_without_egret(egret.state, key).returncode == 1
        assert "is damaged" in egret("audit", "head", status=2).stderr
        egret.sh("true")


def test_a_lone_request_in_a_file_of_its_own_is_caught(egret):
    egret.sh(f"curl -sf {URL}/a")
    (chain,) = chains(egret.state)
    (record,) = [r for r in map(json.loads, chain.open()) if r["event"] == "request"]
    del record["hash"]
    text = json.dumps(record | {"seq": 1}, separators=(",", ":"))[:-1]
    digest = hashlib.sha256(("0" * 64 + text).encode()).hexdigest()
    chain.with_name("x.jsonl").write_text(f'{text},"hash":"{digest}"}}\n')
    assert damage(egret) == {"unlisted"}
    assert verify_without_egret(egret.state).returncode == 1


def test_an_edited_policy_text_is_caught(egret):
    egret.sh("true")
    next((egret.state / "audit/policies").iterdir()).write_text("version: 1\n")
    assert damage(egret) == {"edited"}
    assert verify_without_egret(egret.state).returncode == 1


def test_what_comes_with_a_copy_hides_and_proves_nothing(egret):
    egret.sh(f"curl -sf {URL}/a")
    egret("audit", "export", "bundle")
    bundle = egret.workspace / "bundle"
    os.utime(chains(bundle)[0], (0, 0))
    assert len(egret.audit("--log", "bundle", "--last", "1h")) == 1
    shutil.copy(egret.state / "audit.key", bundle)
    assert egret("audit", "verify", "bundle").stdout.startswith("ok: a bundle of ")
    shutil.copytree(egret.state, egret.workspace / "copy")
    assert "only the log names" in egret("audit", "verify", "copy").stdout


def test_an_idle_run_signs_what_it_has(egret):
    run = Inside(egret)
    assert run.get("/loot").status == 200
    egret.outcome()
    wait_until(lambda: (r := reports(egret)[1])["signed"] == r["records"], "all is signed")
    assert "checkpoint" not in [event["event"] for event in egret.audit(event=None)]
    run.finish()


def test_a_head_catches_an_older_copy_and_a_deleted_log(egret):
    egret.sh("true")
    shutil.copytree(egret.state / "audit", egret.root / "older")
    egret.sh("true")
    head = egret.workspace / "head"
    head.write_text(egret("audit", "head").stdout)
    egret.sh("true")
    assert "3 sealed" in egret("audit", "verify", "--head", head).stdout
    shutil.rmtree(egret.state / "audit")
    assert "no log" in egret("audit", "verify", "--head", head, status=1).stderr
    shutil.copytree(egret.root / "older", egret.state / "audit")
    egret("audit", "verify")
    assert damage(egret, "--head", head) == {"cut_short"}
    head.write_text(head.read_text().replace('"records":5', '"records":3'))
    assert "signature" in egret("audit", "verify", "--head", head, status=2).stderr


def test_an_unsigned_log_goes_on_signed(egret):
    log = Log(egret.state)
    old, outliving = log.start("aaaa1111"), log.start("bbbb2222")
    old.allowed("/old")
    log.seal(old)
    assert "\nunsigned: whoever" in egret("audit", "verify").stdout
    egret.sh(f"curl -sf {URL}/new")
    last = json.loads(log.ledger.path.read_text().splitlines()[-1])
    log.ledger.seq, log.ledger.hash = last["seq"], last["hash"]
    log.seal(outliving)
    key = public_key(egret)
    assert "unsigned: 2 chains from before" in egret("audit", "verify", "--key", key).stdout
    assert verify_without_egret(egret.state, key).stdout == "ok\n"
    assert [event["path"] for event in egret.audit()] == ["/old", "/new"]


def test_pruning_goes_on_until_it_is_stopped(egret, serve):
    assert "1s to 24h" in egret("audit", "prune", "--max-size=0", "--every=2d", status=2).stderr
    assert "what to prune" in egret("audit", "prune", "--every=1s", status=2).stderr
    pruner = egret.start("audit", "prune", "--max-size=0", "--every=1s")
    assert pruner.stderr.readline()  # There is no log yet.
    client = serve().client().connect()
    assert [client.request("GET", f"{LONG}/{i}").status for i in range(20)] == [200] * 20
    assert pruner.stdout.readline().endswith(".jsonl\n")
    pruner.terminate()
    assert pruner.wait() == 0


def test_a_live_gateway_rotates_and_is_pruned_and_exported(egret, serve):
    served = serve()
    client = served.client().connect()
    assert [client.request("GET", f"{LONG}/{i}").status for i in range(60)] == [200] * 60
    assert len(egret.audit()) == 60
    assert [report["state"] for report in reports(egret)] == ["intact", *["rotated"] * 4, "live"]

    listed = egret("audit", "prune", "--max-size", "0", "--dry-run").stdout
    assert len(chains(egret.state)) == 5
    assert egret("audit", "prune", "--max-size", "0").stdout == listed
    assert client.request("GET", "/last").status == 200
    assert "1 live; 4 files pruned" in egret("audit", "verify").stdout
    assert egret.audit()[-1]["path"] == "/last"

    assert "lacks 4 files" in egret("audit", "export", "--last", "1h", "bundle").stderr
    (text,) = (egret.workspace / "bundle/audit/policies").iterdir()
    assert text.read_text() == egret.policy.read_text()
    served.stop()
    assert "1 live" in egret("audit", "verify", "bundle").stdout
    for folder in (egret.state, egret.workspace / "bundle"):
        assert verify_without_egret(folder, public_key(egret)).stdout == "ok\n"


def test_a_bundle_holds_one_run_and_verifies_elsewhere(egret):
    egret.sh(f"curl -sf {URL}/wanted")
    egret.sh(f"curl -sf {URL}/private")
    key = public_key(egret)
    assert key in egret("audit", "export", "--run", egret.audit()[0]["run"], "bundle").stdout
    shutil.rmtree(egret.state)
    bundle = egret.workspace / "bundle"
    assert egret("audit", "verify", "bundle", "--key", key).stdout.startswith("ok: a bundle of ")
    assert verify_without_egret(bundle, key).stdout == "ok\n"
    subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=bundle, check=True)
    assert [event["path"] for event in egret.audit("--log", "bundle")] == ["/wanted"]

    files = [path for path in bundle.rglob("*") if path.is_file()]
    assert len(files) == 7
    for path in files:
        original = path.read_bytes()
        path.write_bytes(original.replace(b"1", b"2", 1) if b"1" in original else b"")
        egret("audit", "verify", "bundle", "--key", key, status=1)
        path.unlink()
        egret("audit", "verify", "bundle", "--key", key, status=1)
        path.write_bytes(original)
    (bundle / "audit/policies/planted.yaml").write_text("version: 1\n")
    assert damage(egret, "bundle") == {"unlisted"}


@pytest.mark.parametrize("line", [f"# {KEY}", "upstream: {proxy: 'user:word@127.0.0.1:9'}"])
def test_a_policy_that_holds_a_real_value_is_not_kept(egret, line):
    egret.write_policy(line, "credentials: {K: {hosts: [a.test], source: 'env:REAL'}}")
    egret("run", "true", env={"REAL": KEY})
    assert "did not keep the text" in egret("audit", "export", "bundle").stderr
    assert not (egret.state / "audit/policies").exists()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("export --run nobody bundle", 'no records of run "nobody"'),
        ("export --until 2001-01-01 bundle", "no records at that time"),
        ("export .", "exists"),
        ("export ../.local/state/egret/audit/bundle", "inside the log"),
        ("--run other export bundle", "takes only"),
        ("prune", "say what to prune"),
        ("prune --before soon", "--before"),
        ("prune --max-size 2GiBs", "not a size"),
        ("verify --head egret.yaml", "not an egret head"),
    ],
)
def test_bad_input_changes_nothing(egret, words, complaint):
    egret.sh("true")
    before = sorted(egret.home.rglob("*"))
    assert complaint in egret("audit", *words.split(), status=2).stderr
    assert sorted(egret.home.rglob("*")) == before


def test_a_flood_of_denials_is_counted_and_hides_nothing(egret, origin):
    egret.write_policy("allow: [api.example.test/open]", origin.upstream())
    run = Inside(egret)
    client = run.connect()
    flood = LONG + "?" + "b" * 4000
    assert {client.request("GET", flood).status for _ in range(2200)} == {403}
    assert run.get("/unusual", host="other.example.test").status == 403
    assert client.request("GET", "/open").status == 200
    run.finish()
    events = egret.audit(event=None)
    paths = [event["path"] for event in events if event["event"] == "request"]
    counted = sum(event["count"] for event in events if event["event"] == "suppressed")
    assert counted > 0
    assert paths.count(LONG) + counted == 2200
    assert paths[-2:] == ["/unusual", "/open"]
    assert sum(path.stat().st_size for path in chains(egret.state)) < 17 << 20


def test_a_verification_that_takes_long_shows_progress_on_a_terminal(egret):
    egret.sh("true")
    terminal, its_end = pty.openpty()
    with open(egret.state / "audit/ledger.jsonl") as ledger:
        fcntl.flock(ledger, fcntl.LOCK_EX)
        verify = subprocess.Popen(egret.command("audit", "verify"), env=egret.env, stderr=its_end)
        wait_until(lambda: f" READ {verify.pid} " in Path("/proc/locks").read_text(), "it waits")
        time.sleep(0.6)
    assert verify.wait() == 0
    assert os.read(terminal, 100).endswith(b"verifying: 100%\r\x1b[K")
    os.close(terminal)
    os.close(its_end)
