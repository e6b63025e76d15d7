"""`policy suggest`, `test`, `replay` and `explain`, `validate`'s warnings, and acts in the log."""

import csv
import io
import json
import re
import shlex
import sqlite3
import subprocess
from pathlib import Path

import pytest
from audit_log import Log
from harness.egret import KEY
from harness.git_server import git_route
from harness.origin import Origin
from harness.packages import tarball

MCP = {"method": "POST", "path": "/mcp"}
GIT = "git -c user.name=A -c user.email=a@example.test"


@pytest.fixture
def chain(egret):
    """A run of the agent `project`, which is the workspace's name."""
    return Log(egret.state).start("aaaa1111", agent="project")


def rules_in(draft):
    return re.findall(r"(?m)^  - (.*)", draft)


def serve_the_work(server, folder):
    """A repository on github.com, and a package on a mirror. The model's API answers anything."""
    script = f"""
        git init -q -b main seed && {GIT} -C seed commit -q --allow-empty -m first
        git clone -q --bare seed acme/app.git && git -C acme/app.git config http.receivepack true
    """
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
    for path in ("info/refs", "git-upload-pack", "git-receive-pack"):
        server.routes[f"/acme/app.git/{path}"] = git_route(folder)
    manifest = {"name": "pad", "version": "1.0.0"}
    dist = {"tarball": "https://mirror.example.test/npm/pad/-/pad-1.0.0.tgz"}
    versions = {"1.0.0": {**manifest, "dist": dist}}
    index = json.dumps({"name": "pad", "dist-tags": {"latest": "1.0.0"}, "versions": versions})
    package = tarball({"package/package.json": json.dumps(manifest)})
    server.routes["/npm/pad"] = lambda exchange: exchange.reply(200, index.encode())
    server.routes["/npm/pad/-/pad-1.0.0.tgz"] = lambda exchange: exchange.reply(200, package)


def test_a_draft_of_real_work_lets_it_pass_again_and_denies_a_push(egret, authority, client):
    client("npm")
    work = """
        set -e; cd "$(mktemp -d)"
        git clone -q https://github.com/acme/app.git; cd app
        echo '{}' >package.json; npm install --cache ../cache pad; test -d node_modules/pad
        curl -fsS https://api.anthropic.com/v1/messages -H "x-api-key: $KEY" \
            -H 'content-type: application/json' -d '{"model": "claude-haiku-4-5", "messages": []}'
    """
    (egret.home / ".npmrc").write_text("registry=https://mirror.example.test/npm/\n")
    egret.env["REAL_KEY"] = KEY
    with Origin(authority, ("github.com", "mirror.example.test", "api.anthropic.com")) as server:
        serve_the_work(server, egret.root)
        rest = [
            server.upstream(),
            "credentials: {KEY: {preset: anthropic, source: 'env:REAL_KEY'}}",
            "sandbox: {env: {npm_config_registry: 'https://mirror.example.test/npm/'}}",
        ]
        egret.write_policy("mode: observe", *rest)
        egret.sh(work)
        assert egret.audit("--observed") == egret.audit()

        draft = egret("policy", "suggest").stdout
        assert rules_in(draft) == ["preset: anthropic", "preset: npm", "git: github.com/acme/app"]
        assert "models: [claude-haiku-4-5]" in draft
        assert "#   KEY: {hosts: [api.anthropic.com]}" in draft

        egret.policy.write_text("\n".join([draft, *rest]))
        egret("trust")
        assert egret("validate").stderr == ""
        assert egret("policy", "replay").stdout == ""
        egret.sh(work)
        assert egret.audit("--deny") == []

        push = f"{work}\n{GIT} commit -q --allow-empty -m second; git push origin HEAD:main"
        assert "refs/heads/main" in egret.sh(push, status=1).stderr
        assert not [r for r in server.requests if r.target.endswith("/git-receive-pack")]
        why = egret("why").stdout
        assert "egret allow 'git:github.com/acme/app push=refs/heads/main'" in why
        egret(*shlex.split(why.splitlines()[-1])[1:])
        egret.sh(push)


def test_suggest_leaves_out_what_was_refused_or_had_a_finding(egret, chain):
    assert "no request" in egret("policy", "suggest", status=1).stderr
    chain.allowed("/old")
    latest = Log(egret.state).start("bbbb2222", time="2026-01-15T13:00:00.000000Z")
    latest.allowed("/items/1", observed=True)
    latest.denied("/wanted")
    latest.allowed("/items/2", method="DELETE", approval="1")
    latest.allowed("/leak", findings=["secret"])
    latest.outcome(latest.intent("/late"), findings=["secret"])
    latest.denied("/base", detail="no rule in the base policy allows it")
    for reason in ("deny_rule", "private_address", "approval", "foreign_credential"):
        latest.denied("/refused", reason)
    latest.allowed("/long…", truncated=["path"])
    latest.add("mcp", server="files", decision="allow", acts=["tool:read", "prompt:a: #b"])
    latest.add("connect", decision="allow", protocol="tcp", host="db.example.test", port=5432)

    result = egret("policy", "suggest")
    reads, writes = map(rules_in, result.stdout.split("# Write access"))
    assert reads == [
        "mcp: stdio/files",
        "GET api.example.test/items/*",
        "GET api.example.test/wanted  # was denied",
    ]
    assert writes == [
        "mcp: stdio/files",
        "tcp: db.example.test:5432",
        "DELETE api.example.test/items/*",
    ]
    for count in ("2 requests with a finding", "5 requests that a deny", "1 request of which"):
        assert count in result.stdout and count in result.stderr
    older = egret("policy", "suggest", "--run", "aaaa1111").stdout
    assert rules_in(older) == ["GET api.example.test/old"]

    egret.policy.write_text("")  # As a shell does for `> egret.yaml`.
    egret.policy.write_text(egret("policy", "suggest").stdout)
    assert "warning" not in egret("validate").stderr


def test_suggest_keeps_to_quiet_and_allows_a_tunnels_host_whole(egret, chain):
    egret.write_policy("quiet: api.example.test/telemetry")
    chain.allowed("/telemetry", observed=True)
    chain.allowed("/a", host="db.example.test")
    chain.add("connect", decision="allow", protocol="tcp", host="db.example.test", port=5432)
    draft = egret("policy", "suggest").stdout
    assert rules_in(draft) == ["tcp: db.example.test:5432", "db.example.test"]
    egret.policy.write_text(draft)
    egret("validate")


def test_an_overridden_method_counts_and_a_host_port_is_no_difference(egret, chain):
    chain.denied("/a", method="POST", other_methods=["DELETE"])
    assert rules_in(egret("policy", "suggest").stdout) == [
        "POST,DELETE api.example.test/a  # was denied; its body was not searched"
    ]
    chain.add("connect", decision="allow", protocol="tcp", host="127.0.0.1", port=5432)
    egret.write_policy("allow: [POST api.example.test]", "sandbox: {host_ports: [5432]}")
    assert "0 of 2 requests" in egret("policy", "replay").stderr


def test_replay_groups_what_would_change_and_never_guesses(egret, chain):
    egret.write_policy("""
        allow:
          - api.example.test/kept/**
          - {mcp: api.example.test/mcp, tools: [{name: read, arguments: {path: /a}}]}
          - {mcp: stdio/files, tools: [list]}
        deny: [api.example.test/kept/no]
    """)
    assert "no request of project" in egret("policy", "replay", status=3).stderr
    chain.allowed("/kept/a")
    chain.allowed("/kept/b", observed=True)
    chain.denied("/kept/c", "dlp")
    chain.denied("/other")
    chain.add("connect", decision="deny", reason="port_closed", host="api.example.test", port=22)
    chain.add("mcp", server="files", decision="allow", acts=["tool:list"])
    Log(egret.state).start("bbbb2222", agent="another").allowed("/theirs")
    said = egret("policy", "replay")
    assert said.stdout == "" and "0 of 5 requests" in said.stderr and "1 denial" in said.stderr

    chain.allowed(**MCP, acts=["tool:read"])
    chain.allowed("/kept/[concealed:KEY]")
    assert egret("policy", "replay", status=3).stdout.count("cannot tell") == 2

    for number in range(3):
        chain.allowed(f"/items/{number}", observed=True)
    chain.allowed("/kept/no")
    chain.denied("/kept/\x1b[2J")
    chain.denied("/kept/held", "approval")
    chain.add("mcp", server="files", decision="allow", acts=["tool:erase"])
    chain.add("connect", decision="allow", protocol="tcp", host="db.example.test", port=5432)
    lines = egret("policy", "replay", "--json", status=1).stdout.splitlines()
    rows = {row["request"].rpartition("test")[2]: row for row in map(json.loads, lines)}
    assert {name: (row["count"], row["was"], row["now"]) for name, row in rows.items()} == {
        "/items/*": (3, "observed", "deny"),
        "/kept/no": (1, "allow", "deny"),
        "/kept/\x1b[2J": (1, "deny", "allow"),
        "/kept/held": (1, "ask", "allow"),
        "stdio/files": (1, "allow", "deny"),
        ":5432": (1, "allow", "deny"),
        "/mcp": (1, "allow", "unknown"),
        "/kept/[concealed:KEY]": (1, "allow", "unknown"),
    }
    assert rows["/kept/no"]["position"] == "egret.yaml:7:8"
    assert "\x1b" not in egret("policy", "replay", status=1).stdout
    assert "/theirs" in egret("policy", "replay", "--agent", "another", status=1).stdout


def test_the_manuals_tests_pass_and_fail_as_it_shows(egret):
    manual = (Path(__file__).parent.parent / "docs/drafting.md").read_text()
    (example,) = re.findall(r"```yaml\n(version: 1\n.*?)```", manual, re.DOTALL)
    egret.policy.write_text(example)
    assert "not trusted" in egret("policy", "test", status=2).stderr
    named = ["-c", "egret.yaml", "policy"]
    assert egret(*named, "test").stdout == "3 tests passed\n"
    egret("trust")
    explained = egret("policy", "explain", "https://github.com/acme/app", "--push=main", status=1)
    assert explained.stdout in manual

    egret.policy.write_text(example.replace("agent/**", '"*"'))
    assert egret(*named, "test", status=1).stdout in manual
    results = map(json.loads, egret(*named, "test", "--json", status=1).stdout.splitlines())
    assert [(r["passed"], r["decision"]) for r in results] == [
        (True, "allow"),
        (False, "allow"),
        (True, "deny"),
    ]


def test_no_test_passes_for_the_wrong_reason_in_silence(egret):
    egret.write_policy()
    assert "has no tests" in egret("policy", "test", status=1).stderr
    egret.write_policy("mode: observe", "tests: [allow: GET a.example]")
    assert "`mode: enforce`" in egret("policy", "test", status=1).stderr
    egret.write_policy("allow: git:a.example/r", "tests: [deny: POST a.example/r/git-receive-pack]")
    assert "egret.yaml:3:9: it passes only because" in egret("policy", "test").stderr
    egret.write_policy("tests:\n  - allow: a.example")
    for command in (["validate"], ["policy", "test"]):
        assert "egret.yaml:3:5: write a method" in egret(*command, status=2).stderr


def test_explain_takes_a_query_headers_and_a_body(egret):
    egret.write_policy("""
        allow:
          - {host: a.example, query: {dry: "1"}, headers: {X-Tenant: acme}, body: {n: {max: 5}}}
          - {preset: anthropic, models: [small]}
          - {graphql: a.example/graphql, queries: [viewer]}
          - git: git.example/r
    """)

    def explain(*words, **options):
        return egret("policy", "explain", *words, **options)

    (egret.workspace / "body.json").write_text('{"n": 5}')
    request = ["POST", "a.example/b?dry=1", "-H", "X-Tenant: acme", "--body"]
    explain(*request, "@body.json")
    assert "fails a condition" in explain(*request, "@-", input='{"n": 6}', status=1).stdout
    assert "missing.json" in explain(*request, "@missing.json", status=2).stderr

    messages = "https://api.anthropic.com/v1/messages"
    assert "--model" in explain("POST", messages).stderr
    assert explain("POST", "git.example/r.git/git-upload-pack").stderr == ""
    answer = json.loads(explain("--json", messages, "--model", "large", status=1).stdout)
    assert answer["acts"] == ["model:large"] and answer["suggestion"].endswith(" models=large")
    assert "query:viewer" in explain("a.example/graphql", "--graphql", "{viewer {id}}").stdout
    assert "'mcp:b.example/m tools=t'" in explain("b.example/m", "--tool", "t", status=1).stdout
    assert "mcp:stdio/files tools=t" in explain("stdio/files", "--tool", "t", status=1).stdout

    egret.write_policy("mode: observe")
    assert json.loads(explain("--json", "GET", "a.example").stdout)["observed"] is True


def test_only_validate_gives_the_costlier_warnings(egret):
    egret.write_policy(
        "allow: [a.example/*/b, GET **.amazonaws.com, POST api.github.com]",
        "ask: a.example",
        "credentials: {KEY: {hosts: b.example, source: 'env:REAL'}}",
    )
    said = egret("validate").stderr
    assert re.findall(r"warning: egret.yaml:(\d+:\d+)", said) == ["2:9", "2:24", "2:46", "4:20"]
    assert "egret.yaml" not in egret("run", "true", env={"REAL": KEY}).stderr
    egret.write_policy("mode: observe")
    assert "egret.yaml:2:7: `mode: observe`" in egret("validate").stderr


def test_audit_shows_and_selects_acts_and_observed_requests(egret, chain, dashboard):
    chain.allowed("/plain")
    chain.allowed(**MCP, acts=["tool:read", "tool:list"], observed=True)
    chain.outcome(chain.intent("/socket"), acts=["model:small"], observed=True)
    chain.denied("/push", acts=["push:refs/heads/main"])
    for filters, paths in {
        "--observed": ["/mcp", "/socket"],
        "--act tool:*": ["/mcp"],
        "--act push --act model:sm*": ["/socket", "/push"],
        "--act *:list --deny": [],
    }.items():
        for log in ([], ["--log", egret.state]):
            assert [r["path"] for r in egret.audit(*filters.split(), *log)] == paths
    assert "no kind of act" in egret("audit", "--act", "read", status=2).stderr
    assert re.search(r'observed .*/mcp  acts="tool:read tool:list"', egret("audit").stdout)

    heading, _, row, *_ = csv.reader(io.StringIO(egret("audit", "--csv").stdout))
    assert heading[-3:] == ["other", "acts", "observed"]
    assert row[-3:] == ["", "tool:read tool:list", "true"]
    query = "SELECT act FROM acts JOIN requests USING (run, seq) WHERE observed ORDER BY act"
    for words in (["sql", query], ["--observed", "--group-by", "act"]):
        acts = [row["act"] for row in egret.listing("audit", *words)]
        assert acts == ["model:small", "tool:list", "tool:read"]
    events = dashboard("GET", "/api/audit?observed=true&act=model")["events"]
    assert [event["path"] for event in events] == ["/socket"]


def test_an_index_from_before_acts_is_rebuilt(egret, chain):
    chain.allowed(**MCP, acts=["tool:read"])
    egret("audit")
    (path,) = (egret.state / "index").glob("*.sqlite")
    index = sqlite3.connect(path)
    index.executescript("DELETE FROM tag; PRAGMA user_version = 2")
    index.close()
    assert len(egret.audit("--act", "tool")) == 1


def test_why_gives_only_a_rule_that_would_help(egret, chain):
    def suggested(path, **members):
        chain.denied(path, **members)
        return egret.listing("why")[0]["suggested_rule"]

    search = {"method": "POST", "acts": ["model:m", "provider_tool:web_search"]}
    assert suggested("/v1/messages", **search).endswith("/v1/messages provider_tools=web_search")
    assert suggested(**MCP, acts=["tool:*"]) == ""
    assert suggested("/a", detail="no rule in the base policy allows it") == ""
    assert suggested("/a", detail='no rule allows it: it fails a condition of "a"') == ""
    assert "change that condition" in egret("why").stdout
    chain.add("mcp", server="files", decision="deny", reason="no_rule", acts=["tool:erase"])
    assert "egret allow 'mcp:stdio/files tools=erase'" in egret("why").stdout

    egret.write_policy("allow: mcp:api.example.test/mcp tools=read")
    chain.add("policy", result="applied", policy=str(egret.policy))
    assert suggested(**MCP, acts=["tool:read", "tool:erase"]).endswith("/mcp tools=erase")
    assert suggested("/mcp/health") == ""
    assert suggested("/other") == "GET api.example.test/other"
