"""`trust` and `allow`, and what a policy needs before it is used."""

import hashlib
import os
import select
import shutil
import subprocess
from urllib.parse import quote

import pytest
from harness.egret import BINARY, PATIENCE

ASK = ("policy", "explain", "GET", "a.example")


def edit_by_hand(egret, line="allow: a.example"):
    with egret.policy.open("a") as policy:
        policy.write(line + "\n")


def answer_on_a_terminal(egret, words, answer, typed_ahead=b"", meanwhile=lambda: None):
    """Returns the exit status, and what was shown up to the question."""
    ours, theirs = os.openpty()
    os.write(ours, typed_ahead)
    with subprocess.Popen(
        [BINARY, *words],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env=egret.env,
        cwd=egret.workspace,
        start_new_session=True,
    ) as process:
        try:
            shown = b""
            while not shown.endswith(b"[y/N] "):
                assert select.select([ours], [], [], PATIENCE)[0], shown
                shown += os.read(ours, 4096)
            meanwhile()
            os.write(ours, answer)
            return process.wait(PATIENCE), shown.decode()
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_a_discovered_policy_needs_trust_and_again_after_any_change(egret):
    egret.policy.write_text("version: 1\nallow: a.example\n")
    assert "is not trusted; read it, then run `egret trust`" in egret(*ASK, status=2).stderr
    egret("trust")
    egret(*ASK)
    edit_by_hand(egret, "# only a comment")
    assert "has changed since it was trusted" in egret(*ASK, input="y\n", status=2).stderr
    assert "+ # only a comment" in egret("trust").stderr
    egret(*ASK)


def test_only_the_latest_version_is_trusted(egret):
    egret.write_policy("allow: a.example")
    looser = egret.policy.read_text()
    egret.write_policy()
    egret.policy.write_text(looser)
    egret(*ASK, status=2)


@pytest.mark.parametrize("place", [shutil.copy, os.symlink])
def test_trust_belongs_to_one_path(egret, place):
    egret.write_policy("allow: a.example")
    other = egret.workspace / "sub"
    other.mkdir()
    place(egret.policy, other / "egret.yaml")
    egret(*ASK, cwd=other, status=2)


def test_a_folder_of_any_name_can_be_trusted(egret):
    folder = egret.workspace / os.fsdecode(b"a b\n%41\xff")
    folder.mkdir()
    egret("init", cwd=folder)
    egret("allow", "a.example", cwd=folder)
    egret(*ASK, cwd=folder)


def test_trust_covers_the_ca_file_but_not_a_secret_source(egret, authority):
    ca_file = egret.workspace / "ca.pem"
    shutil.copy(authority.certificate, ca_file)
    egret.write_policy(
        "upstream: {ca_file: ca.pem}", "credentials: {KEY: {hosts: a.example, source: 'file:key'}}"
    )
    (egret.workspace / "key").write_text("rotated")
    egret("allow", "a.example")
    egret(*ASK)
    ca_file.write_text(ca_file.read_text() * 2)
    assert "ca.pem has changed" in egret(*ASK, status=2).stderr
    egret("allow", "b.example", status=2)
    assert "ca.pem, which has changed" in egret("trust").stderr


def test_an_untrusted_policy_has_no_file_opened_for_it(egret):
    egret.policy.write_text("version: 1\nupstream: {ca_file: missing.pem}\n")
    assert "is not trusted" in egret(*ASK, status=2).stderr


@pytest.mark.parametrize(("answer", "status"), [(b"y\n", 0), (b"n\n", 2), (b"\n", 2), (b"\x04", 2)])
def test_a_terminal_is_shown_the_difference_and_asked(egret, answer, status):
    egret.write_policy("name: before")
    egret.policy.write_text("version: 1\nallow: a.example # \u202e\n")
    result, shown = answer_on_a_terminal(egret, ASK, answer, typed_ahead=b"y\n")
    assert result == status
    assert "2 - name: before" in shown
    assert r"2 + allow: a.example # \xe2\x80\xae" in shown
    egret(*ASK, status=status)


def test_the_difference_names_the_section_of_a_distant_change(egret):
    rules = "".join(f"\n  - h{number}.example" for number in range(20))
    egret.write_policy("allow:" + rules)
    edit_by_hand(egret, "  - a.example")
    shown = egret("trust").stderr
    assert "allow:" in shown
    assert "h9.example" not in shown


def test_the_difference_says_when_it_hides_part_of_a_new_line(egret):
    egret.write_policy()
    edit_by_hand(egret, "allow: sk-0123456789abcdef.example")
    assert "Open the file to read what is [hidden]" in egret("trust").stderr


def test_an_answer_trusts_only_what_was_shown(egret):
    egret.policy.write_text("version: 1\n")
    status, _ = answer_on_a_terminal(egret, ASK, b"y\n", meanwhile=lambda: edit_by_hand(egret))
    assert status == 1
    egret(*ASK, status=2)


def test_a_record_of_format_one_still_opens_and_others_are_refused(egret):
    text = "version: 1\nallow: a.example\n"
    egret.policy.write_text(text)
    path = quote(str(egret.policy), safe="")
    record = egret.state / "trust" / f"{hashlib.sha256(bytes(egret.policy)).hexdigest()}.policy"
    record.parent.mkdir(parents=True)
    good = (
        f"egret-trusted-policy 1\nstanding trusted\nnamed-as {path}\n"
        f"file {path} {hashlib.sha256(text.encode()).hexdigest()}\n"
        f"bytes {quote(text, safe='')}\nend\n"
    )
    record.write_text(good)
    egret(*ASK)
    for damaged in ("", good[:-4], good.replace("a.example", "b.example")):
        record.write_text(damaged)
        assert "is damaged; remove it" in egret(*ASK, status=2).stderr
    record.write_text(good.replace("policy 1", "policy 2"))
    assert "newer egret" in egret("trust", status=2).stderr


def test_allow_adds_one_line_and_keeps_trust(egret):
    egret("init")
    before = egret.policy.read_text().splitlines()
    assert "added `GET a.example`" in egret("allow", "get", "https://A.example/").stderr
    assert "already has" in egret("allow", "GET a.example").stderr
    after = egret.policy.read_text().splitlines()
    after.remove("  - GET a.example")
    assert after == before
    egret(*ASK)


def test_allow_keeps_the_encoding_the_mode_and_a_link(egret):
    real = egret.home / "shared.yaml"
    real.write_bytes("version: 1\r\nallow: b.example # é\r\n".encode("utf-16"))
    real.chmod(0o640)
    egret.policy.symlink_to(real)
    egret("trust")
    egret("allow", "*.example")
    expected = 'version: 1\r\nallow:\r\n  - b.example # é\r\n  - "*.example"\r\n'
    assert real.read_bytes() == expected.encode("utf-16")
    assert real.stat().st_mode & 0o777 == 0o640
    assert egret.policy.is_symlink()
    egret(*ASK)


def test_allow_does_not_widen_a_credential_that_shares_its_list(egret):
    egret.write_policy("allow: &hosts [b.example]", "credentials: {KEY: {hosts: *hosts}}")
    egret("allow", "a.example")
    assert "KEY" not in egret(*ASK).stdout
    assert "KEY" in egret("policy", "explain", "GET", "b.example").stdout


def test_allow_refuses_a_policy_with_an_untrusted_edit(egret):
    egret.write_policy()
    edit_by_hand(egret)
    edited = egret.policy.read_text()
    assert "has changed" in egret("allow", "b.example", status=2).stderr
    assert egret.policy.read_text() == edited
    egret(*ASK, status=2)


def test_allow_refuses_an_edit_made_while_it_was_asking(egret):
    egret.policy.write_text("version: 1\n")
    words = ("allow", "b.example")
    status, _ = answer_on_a_terminal(egret, words, b"y\n", meanwhile=lambda: edit_by_hand(egret))
    assert status == 2
    egret(*ASK, status=2)


def test_allow_with_a_named_file_does_not_make_an_edit_safe_to_discover(egret):
    egret.write_policy()
    edit_by_hand(egret)
    egret("allow", "-c", "egret.yaml", "b.example")
    egret(*ASK, status=2)


@pytest.mark.parametrize(
    "rule", ["GTE a.example", "a.example\nmode: x", "a.example/ghp_" + "madeUp42" * 4, ""]
)
def test_allow_changes_nothing_for_a_bad_rule(egret, rule):
    egret.write_policy()
    assert "madeUp42" not in egret("allow", rule, status=2).stderr
    assert egret.policy.read_text() == "version: 1\n"


def test_allow_leaves_a_read_only_policy_alone(egret):
    egret.write_policy()
    egret.policy.chmod(0o444)
    assert "cannot change egret.yaml" in egret("allow", "a.example", status=2).stderr
    egret(*ASK, status=1)


def test_allow_says_when_a_deny_rule_still_wins(egret):
    egret.write_policy("deny: a.example")
    assert "deny rule at egret.yaml:2:7 wins" in egret("allow", "a.example").stderr


def test_concurrent_allows_lose_no_rule_and_readers_see_no_gap_in_trust(egret):
    egret.write_policy("allow: a.example")
    processes = []
    for number in range(8):
        processes += [egret.start("allow", f"h{number}.example"), egret.start(*ASK)]
    assert [process.wait(PATIENCE) for process in processes] == [0] * 16
    result = egret("validate")
    assert "9 allow rules" in result.stdout
    assert result.stderr == ""
