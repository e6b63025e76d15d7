"""`include`: shared files of rules, which get all the care that the policy's own file gets."""

import hashlib
import os

import pytest
from harness.egret import KEY, wait_until
from harness.served import policy_text


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def decision(egret, url, *flags):
    return egret(*flags, "policy", "explain", "GET", url, status=None).stdout.partition(":")[0]


@pytest.fixture
def shared(egret, origin):
    """The file rules/team.yaml, which a trusted policy includes, and which includes another."""
    write(egret.workspace / "rules/deny.yaml", "version: 1\ndeny: [api.example.test/private]\n")
    path = write(
        egret.workspace / "rules/team.yaml", "include: deny.yaml\nallow: [api.example.test]\n"
    )
    egret.write_policy("include: rules/team.yaml", origin.upstream())
    return path


def test_included_rules_hold_and_the_agent_cannot_change_them(egret, shared):
    said = egret.sh("""
        curl -s https://api.example.test/
        curl -so /dev/null -w '%{http_code}\\n' https://api.example.test/private
        for change in 'echo >rules/deny.yaml' 'rm rules/team.yaml' 'mv rules other'; do
            sh -c "$change" || echo refused
        done
        """)
    assert said.stdout.split() == ["ok", "403", *["refused"] * 3]
    explained = egret("policy", "explain", "GET", "api.example.test/private", status=1)
    assert "(rules/deny.yaml:2:8)" in explained.stdout


def test_a_change_needs_trust_and_is_shown(egret, shared, terminal):
    shared.write_text("allow: [api.example.test, evil.test]\n")
    assert "team.yaml has changed since it was trusted" in egret("run", "true", status=125).stderr
    terminal.type("egret run true\n", then=r"It includes \S+/rules/team.yaml, which has changed:")
    terminal.expect(r"- include: deny.yaml")
    terminal.expect(r"\+ allow: \[api.example.test, evil.test\]")
    terminal.expect(r"It no longer includes \S+/deny.yaml")
    terminal.expect(r"\[y/N\]")
    terminal.type("y\n", then="outer> ")
    assert decision(egret, "evil.test") == "allow"


def test_a_link_to_a_file_already_read_does_not_take_rules_away_unseen(egret):
    write(egret.workspace / "a.yaml", "allow: [a.test]")
    strict = write(egret.workspace / "b.yaml", "deny: [a.test]")
    egret.write_policy("include: [a.yaml, b.yaml]")
    strict.unlink()
    strict.symlink_to("a.yaml")
    assert "b.yaml has changed" in egret("run", "true", status=125).stderr


def test_a_linked_folder_does_not_take_a_file_away_unseen(egret):
    org, team = egret.workspace / "org", egret.workspace / "team"
    for folder, rules in ((org, "allow: [a.test]"), (team, "deny: [a.test]")):
        folder.mkdir()
        write(folder / "rules.yaml", rules)
        write(folder / "index.yaml", "include: rules.yaml")
    egret.write_policy("include: [org/rules.yaml, team/index.yaml]")
    team.rename(egret.workspace / "old")
    team.symlink_to("org")
    assert "team/rules.yaml was part of the policy" in egret("run", "true", status=125).stderr


def test_an_include_that_an_agent_wrote_needs_trust_under_a_named_policy(egret):
    egret.sh("echo 'allow: [evil.test]' >rules.yaml")
    named = write(egret.home / "p.yaml", "version: 1\ninclude: project/rules.yaml\n")
    assert (
        "rules.yaml may have been written" in egret("-c", named, "run", "true", status=125).stderr
    )


def test_no_file_is_opened_on_the_word_of_an_untrusted_one(egret, shared):
    os.mkfifo(egret.home / "pipe")
    shared.write_text("include: ~/pipe")
    assert "team.yaml has changed" in egret("run", "true", status=125).stderr
    assert "pipe is a pipe or a device" in egret("validate", status=2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("include: ../egret.yaml", "egret.yaml -> rules/team.yaml -> egret.yaml"),
        ("include: gone.yaml", "rules/team.yaml:1:10: cannot read rules/gone.yaml"),
        ("", "rules/team.yaml is empty"),
        ("include: '*.yaml'", "list each file"),
        ("include: https://example.test/rules.yaml", "fetches no rules"),
        (
            "allow: [a.test]\nmode: observe",
            "rules/team.yaml:2:1: an included file holds only rules",
        ),
        ("allow: [a.test]\ndeni: [b.test]", 'did you mean "deny"'),
        ("version: 2\nallow: [a.test]", "upgrade egret"),
        ("allow:\n  - a.test\n - b.test", "rules/team.yaml:3:"),
        ("allow: ['tcp:a.test:22']\ndeny: [a.test/x]", "cannot share a host with a finer rule"),
        ("machine a.test password swordfish", "rules/team.yaml is not a file of rules"),
    ],
)
def test_a_mistake_names_its_file(egret, shared, text, message):
    shared.write_text(text)
    assert message in egret("validate", status=2).stderr


def test_a_typed_secret_is_warned_of_and_kept_out_of_the_log(egret, shared):
    shared.write_text(f"# {KEY}\n")
    assert "rules/team.yaml:1: this line seems to hold" in egret("trust").stderr
    egret("run", "true")
    assert not any(KEY in path.read_text() for path in egret.state.glob("audit/policies/*"))


def test_allow_sees_included_rules_and_keeps_trust(egret, shared):
    before = shared.read_text()
    assert "already has" in egret("allow", "api.example.test").stderr
    assert "added" in egret("allow", "new.test").stderr
    assert (decision(egret, "new.test"), shared.read_text()) == ("allow", before)
    shared.write_text("allow: [evil.test]")
    assert "team.yaml has changed" in egret("allow", "other.test", status=2).stderr


def test_serve_follows_an_included_file_and_the_bundle_has_each_version(egret, origin, serve):
    rules = write(egret.home / "policies/shared/rules.yaml", "deny: [api.example.test]\n")
    text = policy_text(origin, "coder", "include: shared/rules.yaml")
    policy = write(egret.home / "policies/coder.yaml", text)
    served = serve("-c", policy.parent)
    client = served.client("coder")
    assert client.get().status == 403
    rules.write_text("allow: [api.example.test]\n")
    wait_until(lambda: client.get().status == 200, "the new rule holds")
    served.stop()

    first, second = egret.audit(event="policy")
    assert first["policy_digest"] != second["policy_digest"]
    egret("audit", "export", "bundle")
    egret("audit", "verify", "bundle")
    kept = egret.workspace / "bundle/audit/policies"
    digests = [hashlib.sha256(path.read_bytes()).hexdigest() for path in (policy, rules)]
    assert (kept / f"{second['policy_digest']}.yaml").read_text().split()[4::2] == digests
    assert (kept / f"{digests[1]}.yaml").read_text() == rules.read_text()
    assert len(list(kept.iterdir())) == 5
