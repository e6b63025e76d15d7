"""`init`, `validate` and `policy explain`, and how a policy file is found and read."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest

TOKEN = "ghp_" + "madeUp42" * 4
CLEAN = """\
version: 1
allow:
  - GET api.example.test/repos/**
  - other.example.test
deny:
  - api.example.test/repos/secret
"""


def explain(egret, method, url, *options):
    result = egret(*options, "policy", "explain", "--json", method, url, status=None)
    answer = json.loads(result.stdout)
    assert result.returncode == {"allow": 0, "deny": 1}[answer["decision"]]
    return answer


def test_init_writes_a_trusted_policy_that_allows_nothing(egret):
    egret("init")
    result = egret("validate")
    assert (result.stdout, result.stderr) == (
        "egret.yaml is valid: 0 allow rules, 0 deny rules, 0 credentials\n",
        "",
    )
    assert explain(egret, "GET", "example.com")["reason"] == "no_rule"


def test_the_examples_that_init_comments_out_are_valid(egret):
    egret("init")
    egret.policy.write_text(
        re.sub(r"(?m)^( *)# (?=[a-z]+:|- |  )", r"\1", egret.policy.read_text())
    )
    assert "2 allow rules, 1 deny rule, 1 credential" in egret("validate").stdout


def test_init_neither_overwrites_nor_trusts_what_is_there(egret):
    egret.policy.write_text(CLEAN)
    assert "already exists" in egret("init", status=2).stderr
    assert egret.policy.read_text() == CLEAN
    assert "not trusted" in egret("validate").stderr
    assert os.listdir(egret.workspace) == ["egret.yaml"]


def test_init_does_not_write_through_a_link(egret):
    egret.policy.symlink_to(egret.home / "elsewhere")
    egret("init", status=2)
    assert not (egret.home / "elsewhere").exists()


def test_the_nearest_policy_is_found_unless_one_is_named(egret):
    deep = egret.workspace / "a/b"
    deep.mkdir(parents=True)
    (egret.home / "egret.yaml").write_text("version: 1\n")
    egret.policy.write_text(CLEAN)
    assert egret("validate", cwd=deep).stdout.startswith(f"{egret.policy} is valid: 2 allow")
    assert "0 allow" in egret("validate", "-c", "../egret.yaml").stdout


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "run `egret init`"),
        (lambda path: path.with_suffix(".yml").write_text(CLEAN), "rename it to egret.yaml"),
        (lambda path: path.symlink_to("missing"), "cannot read egret.yaml"),
        (os.mkfifo, "a pipe or a device"),
        (os.mkdir, "is a folder"),
        (lambda path: path.write_text(""), "start the file with `version: 1`"),
        (lambda path: path.write_text("#" * (4 * 1024 * 1024 + 1)), "limit of 4194304 bytes"),
    ],
)
def test_a_policy_that_cannot_be_read_says_why(egret, make, message):
    make(egret.policy)
    assert message in egret("validate", status=2).stderr


@pytest.mark.parametrize(
    ("text", "line", "fix"),
    [
        ("alow: []", 2, 'did you mean "allow"'),
        ("allow: []\nallow: []", 3, "merge the two"),
        ("allow: true", 2, "write a host"),
        ("name: [a]", 2, "must be text"),
        ("name: ''", 2, "a name is one line"),
        ("command: make && make test", 2, "write it as a list"),
        ("audit: often", 2, "must be a map"),
        ("allow:\n  - GTE a.example", 3, 'did you mean "GET"'),
        ("allow: [PUT,DELETE a.example]", 2, "in quotes"),
        ("allow:\n  - *.example.com", 3, "in quotes"),
        ("allow:\n\t- a.example", 3, "use spaces"),
        ("---\nallow: []", 2, "remove the separator"),
        ("allow: " + "[" * 100 + "]" * 100, 2, "limit of 32 levels"),
        ("mode: strict", 2, "enforce"),
        ("mode: watch", 2, "observe"),
        ("fleet: {postgres: 'postgresql://u:p@db/x'}", 2, "with a password"),
        ("limits: {max_request: 5}", 2, 'did you mean "max_requests"?'),
        ("limits:\n  max_requests: lots", 3, "is not a count"),
        ("limits:\n  max_requests: 5/fortnight", 3, "is not a period"),
        ("limits:\n  max_cost: 5", 3, "needs `prices`"),
        ("limits:\n  max_memory: 1MiB", 3, "at least 16MiB"),
        ("allow:\n  - {host: a.example, rate: 10}", 3, "needs a period"),
        ("deny:\n  - {host: a.example, rate: 1/s}", 3, "under `allow` or `ask`"),
        ("approval:\n  timeout: 0s", 3, "1s to 24h"),
        ("approval:\n  ntfy: http://ntfy.example/topic", 3, "use https://"),
        ("approval:\n  ntfy: https://ntfy.example", 3, "ends in its topic"),
        ("alerts:\n  - {webhook: 'https://a.example', token: abc}", 3, "vault:NAME"),
        ("alerts:\n  - {webhook: 'https://a.example', events: [leak]}", 3, "finding"),
        ("alerts:\n  - events: [denial]", 3, "`webhook: URL`"),
        ("allow:\n  - preset: antropic", 3, 'did you mean "anthropic"?'),
        ("sandbox:\n  runtime: node@22", 3, "NAME:VERSION"),
        ("upstream:\n  ca_file: missing.pem", 3, "cannot read missing.pem"),
        ("upstream:\n  ca_file: egret.yaml", 3, "PEM certificates"),
    ],
)
def test_a_mistake_names_its_file_line_and_fix(egret, text, line, fix):
    egret.policy.write_text(f"version: 1\n{text}\n")
    for command in (["validate"], ["trust"], ["-c", "egret.yaml", "allow", "b.example"]):
        result = egret(*command, status=2)
        assert re.fullmatch(rf"egret: egret\.yaml:{line}:\d+: .+\n", result.stderr)
        assert fix in result.stderr
    assert egret.policy.read_text() == f"version: 1\n{text}\n"


def test_a_newer_policy_is_not_taken_for_a_misspelt_one(egret):
    egret.policy.write_text("novelty: x\nversion: 2\n")
    assert "upgrade egret" in egret("policy", "explain", "GET", "a.example", status=2).stderr


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.replace("GET api", "get API").replace("allow", "Allow").encode(),
        CLEAN.replace("deny:\n  -", "deny:").encode(),
        CLEAN.replace("api.", "https://api.")
        .replace("other.example.test", "https://other.example.test/")
        .encode(),
    ],
    ids=["clean", "bom", "crlf", "utf-16", "utf-16-be", "case", "single", "url"],
)
def test_a_file_means_the_same_however_it_is_typed_or_saved(egret, saved):
    egret.policy.write_bytes(saved)
    egret("trust")
    answers = [
        explain(egret, "GET", "https://api.example.test/repos/a"),
        explain(egret, "PUT", "https://other.example.test/a"),
        explain(egret, "GET", "https://api.example.test/repos/secret"),
    ]
    assert [(answer["decision"], answer["rule"]) for answer in answers] == [
        ("allow", "GET api.example.test/repos/**"),
        ("allow", "other.example.test"),
        ("deny", "api.example.test/repos/secret"),
    ]


def test_explain_gives_every_fact_as_json(egret):
    egret.write_policy("allow: api.example.test", "credentials: {KEY: {hosts: api.example.test}}")
    assert explain(egret, "post", "https://API.example.test/v1?q=1") == {
        "decision": "allow",
        "reason": None,
        "rule": "api.example.test",
        "position": "egret.yaml:2:8",
        "preset": None,
        "method": "POST",
        "scheme": "https",
        "host": "api.example.test",
        "port": 443,
        "path": "/v1",
        "credentials": ["KEY"],
        "suggestion": None,
    }


def test_explain_shows_the_reading_that_was_not_allowed(egret):
    egret.write_policy("allow: a.example/pub/**")
    shown = egret("policy", "explain", "GET", "a.example/pub/%2e%2e/key", status=1).stdout
    assert "also read as /key\n" in shown


def test_the_command_that_explain_suggests_allows_just_that_request(egret):
    named = ["-c", "my policy.yaml"]
    egret(*named, "init")
    url = "http://a.example:81/it's/*"
    shown = egret(*named, "policy", "explain", "PUT", url, status=1).stdout
    egret(*shlex.split(shown.split("to allow")[1])[1:])
    assert explain(egret, "PUT", url, *named)["decision"] == "allow"
    assert explain(egret, "PUT", url.replace("*", "x"), *named)["decision"] == "deny"


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (f"sandbox: {{env: {{GH: {TOKEN}}}}}", 0),
        (f"# {TOKEN}", 0),
        (f"command: [tool, --password={TOKEN[4:]}]", 0),
        (f"credentials: {{GH: {TOKEN}}}", 2),
        (f"allow: https://bob:{TOKEN}@a.example", 2),
        (f"{TOKEN}: x", 2),
    ],
)
def test_a_typed_secret_is_pointed_at_and_never_printed(egret, text, status):
    egret.write_policy()
    egret.policy.write_text(f"version: 1\n{text}\n")
    for command in ("validate", "trust"):
        result = egret(command, status=status)
        assert "egret.yaml:2:" in result.stderr
        assert TOKEN[4:] not in result.stdout + result.stderr


def test_validate_finds_a_real_value_in_dotenv_once_the_policy_is_trusted(egret):
    (egret.workspace / ".env").write_text(f"A=1\nGH={TOKEN}\n")
    egret.policy.write_text("version: 1\ncredentials: {GH: {hosts: a.example, source: env:REAL}}\n")
    assert ".env:2" not in egret("validate", env={"REAL": TOKEN}).stderr
    egret("trust")
    warning = egret("validate", env={"REAL": TOKEN}).stderr
    assert ".env:2" in warning
    assert TOKEN not in warning


def test_validate_needs_no_vault_password(egret):
    egret("vault", "add", "GH", input=TOKEN)
    egret.write_policy("allow: a.example", "credentials: {GH: {hosts: a.example}}")
    (egret.workspace / ".env").write_text(f"GH={TOKEN}\n")
    assert egret("validate", env={"EGRET_VAULT_PASSWORD": None}).stderr == ""
    assert ".env:1" in egret("validate").stderr


def test_every_whole_policy_in_the_manual_is_valid(egret):
    manual = (Path(__file__).parent.parent / "docs/policy.md").read_text()
    examples = re.findall(r"```yaml\n(version: 1\n.*?)```", manual, re.DOTALL)
    assert examples
    for example in examples:
        egret.policy.write_text(example)
        assert "warning" not in egret("validate").stderr
