"""Signing a policy, and a base policy that demands it."""

import hashlib
import shutil
import subprocess

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from harness.egret import wait_until
from harness.inside import Inside


@pytest.fixture
def key(egret, origin, authority):
    """Signs a policy that has an include and a ca_file, under a base that demands this key."""
    public = egret("policy", "keygen").stdout.strip()
    base = egret.root / "base.yaml"
    base.write_text(f"version: 1\nsigners: [{public}]\n{origin.upstream()}\n")
    egret.env["EGRET_BASE_POLICY"] = str(base)
    shutil.copy(authority.certificate, egret.workspace / "ca.pem")
    (egret.workspace / "rules.yaml").write_text("allow: [api.example.test]\n")
    egret.write_policy(
        "name: coder", "mode: ask", "include: rules.yaml", "upstream: {ca_file: ca.pem}"
    )
    egret("policy", "sign")
    return public


def refusal(egret, *flags):
    return egret("run", *flags, "true", status=125).stderr


def test_a_signed_policy_runs_also_from_another_folder(egret, key):
    assert egret("policy", "verify").stdout == f"egret.yaml is signed by {key}\n"
    moved = shutil.copytree(egret.workspace, egret.home / "elsewhere")
    script = "curl -s https://api.example.test/ && ! rm egret.yaml.sig"
    assert egret("-c", "egret.yaml", "run", "sh", "-c", script, cwd=moved).stdout == "ok\n"


def test_another_implementation_verifies_the_documented_format(egret, key):
    names = {"policy": "egret.yaml", "include": "rules.yaml", "ca_file": "ca.pem"}
    message = "egret-policy-signature 1\n" + "".join(
        f"{role} {hashlib.sha256((egret.workspace / name).read_bytes()).hexdigest()}\n"
        for role, name in names.items()
    )
    text = (egret.workspace / "egret.yaml.sig").read_text()
    assert text.startswith(f"{message}signature {key} ")
    public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
    public.verify(bytes.fromhex(text.split()[-1]), message.encode())


@pytest.mark.parametrize("name", ["egret.yaml", "rules.yaml", "ca.pem"])
def test_a_changed_file_is_named_though_the_user_trusts_it(egret, key, name):
    with (egret.root / "base.yaml").open("a") as base:
        base.write("project_settings: {upstream.ca_file: allow}\n")
    with (egret.workspace / name).open("a") as file:
        file.write("# more\n")
    egret("trust")
    changed = f"{name} has changed since it was signed"
    assert changed in refusal(egret)
    assert changed in egret("serve", status=2).stderr
    assert changed in egret("policy", "verify", status=1).stderr
    assert changed in egret("validate").stderr


def test_a_missing_foreign_forged_or_newer_signature_is_refused(egret, key):
    signature = egret.workspace / "egret.yaml.sig"
    genuine = signature.read_text()
    signature.unlink()
    assert "egret.yaml is not signed" in refusal(egret)

    other = egret.root / "other.pem"
    subprocess.run(["openssl", "genpkey", "-algorithm", "ed25519", "-out", other], check=True)
    egret("policy", "sign", "--key", other)
    assert "egret.yaml.sig has no signature by an accepted key" in refusal(egret)
    public = egret("policy", "keygen", "--key", other).stdout.strip()
    egret("policy", "verify", "--signer", public)

    for text, message in [
        (signature.read_text().replace(public, key), "egret.yaml.sig is damaged or forged"),
        (genuine.replace("include", "ca_file"), "egret.yaml.sig is damaged or forged"),
        (genuine[:-9], "egret.yaml.sig:5: this line is damaged"),
        (genuine.replace("signature 1", "signature 2", 1), "a newer egret"),
        ("", "egret.yaml.sig holds no signature"),
    ]:
        signature.write_text(text)
        assert message in refusal(egret)


def test_nothing_widens_a_signed_policy(egret, key):
    before = egret.policy.read_text()
    assert "demands a signed policy" in refusal(egret, "--allow", "other.example.test")
    assert "demands a signed policy" in egret("allow", "other.example.test", status=2).stderr
    assert "demands a signed policy" in egret("run", "true", cwd=egret.home, status=125).stderr

    run = Inside(egret)
    client = run.connect("other.example.test").begin("GET", "/")
    (held,) = egret.held()
    assert "must be signed" in egret("approve", held["id"], "--for=always", status=2).stderr
    client.close()
    run.finish()
    assert egret.policy.read_text() == before


def test_an_edit_can_be_tested_before_it_is_signed(egret, key):
    egret.write_policy("tests: [deny: GET a.test]")
    assert "note:" in egret("policy", "test").stderr
    assert "and sign again" in egret("policy", "explain", "GET", "a.test", status=1).stdout


def test_serve_takes_a_change_only_once_it_is_signed(egret, key, serve):
    served = serve("-c", egret.policy)
    client = served.client("coder")
    (egret.workspace / "rules.yaml").write_text("deny: [api.example.test]\n")
    served.await_saying("rules.yaml has changed since it was signed")
    egret("reload", status=2)
    assert client.get().status == 200
    egret("policy", "sign", "-c", egret.policy)
    wait_until(lambda: client.get().status == 403, "the signed change holds")


def test_only_a_trusted_policy_is_signed(egret, key):
    (egret.workspace / "rules.yaml").write_text("allow: [evil.test]\n")
    assert "changed since it was trusted" in egret("policy", "sign", status=2).stderr


def test_keys_and_signatures_where_none_is_demanded(egret):
    egret.write_policy()
    assert "egret policy keygen" in egret("policy", "sign", status=2).stderr
    assert (
        "not an unencrypted Ed25519"
        in egret("policy", "sign", "--key", egret.policy, status=2).stderr
    )
    assert egret("policy", "keygen").stdout == egret("policy", "keygen").stdout
    assert (egret.state / "policy.key").stat().st_mode & 0o777 == 0o600
    egret("policy", "keygen", "--key", "near.pem")
    assert "an agent may be able to read" in egret("policy", "sign", "--key", "near.pem").stderr
    assert "--signer" in egret("policy", "verify", status=2).stderr
    assert "egret.yaml.sig no longer holds" in egret("allow", "a.test").stderr
    egret("run", "true")
