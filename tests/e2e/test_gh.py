"""Real gh under the `github` preset, against a mock of GitHub."""

import subprocess

import pytest
from harness.github import GitHub
from harness.servers import conda_program

TOKEN = "ghp_" + "madeUp" * 6

# Each command, and something that it must print.
READS = {
    "auth status": "Logged in to github.com account me",
    "repo view acme/app": "Read me",
    "repo list acme": "acme/app",
    "repo clone acme/app": "Cloning into",
    "issue list": "The first issue",
    "issue list --search first": "The first issue",
    "issue view 1": "The first issue",
    "issue status": "The first issue",
    "pr list": "The first pull",
    "pr view 2": "The first pull",
    "pr diff 2": "diff --git",
    "pr checks 2": "the-check",
    "pr status": "The first pull",
    "release list": "The first release",
    "release view v1": "The first release",
    "run list": "The first run",
    "run view 7": "The workflow",
    "workflow list": "The workflow",
    "label list": "the-label",
    "search repos app": "acme/app",
    "search issues first": "Found",
    "search prs first": "Found",
    "search code main": "found.c",
    "search commits first": "f0e1d2",
    "api repos/acme/app": "acme/app",
    "api graphql -f query='{viewer{login}}'": '"me"',
}
CREATE = "issue create --title Title --body Body"
MERGE = "pr merge 2 --merge"


@pytest.fixture
def github(egret, authority, tmp_path):
    egret.env["PATH"] = f"{conda_program('gh', 'gh').parent}:{egret.env['PATH']}"
    egret.env["REAL_TOKEN"] = TOKEN
    with GitHub(authority, tmp_path / "served", TOKEN) as server:
        yield server


def allow(egret, github, *rules):
    egret.write_policy(
        f"allow: [{', '.join(['preset: github', *rules])}]",
        'credentials: {GH_TOKEN: {preset: github, source: "env:REAL_TOKEN"}}',
        "sandbox: {env: {GH_REPO: acme/app, GH_TELEMETRY: 'false'}}",
        github.upstream(),
    )


def gh(egret, *commands):
    """Runs them in one sandbox, and gives each one's status and what it printed."""
    script = "".join(f'gh {command} 2>&1; printf "\\0%s\\0" $?\n' for command in commands)
    parts = egret.sh(script).stdout.split("\0")
    return list(zip(map(int, parts[1::2]), parts[::2], strict=False))


def mutations(github):
    return [document for document in github.documents if document.lstrip().startswith("mutation")]


def test_the_read_commands_work_with_a_phantom(egret, github):
    allow(egret, github)
    subprocess.run(["git", "init", "-q"], cwd=egret.workspace, check=True)
    for (command, expected), (status, said) in zip(READS.items(), gh(egret, *READS), strict=True):
        assert status == 0 and expected in said, f"gh {command}: {said}"
        assert TOKEN not in said
    assert not egret.audit("--deny")
    to_api = [seen for seen in github.requests if seen.headers["Host"] == "api.github.com"]
    assert {seen.headers["Authorization"] for seen in to_api} == {f"token {TOKEN}"}
    acts = {act for record in egret.audit() for act in record.get("acts", [])}
    assert {"query:viewer", "query:repository", "query:search"} <= acts


def test_a_write_is_refused_in_words_that_gh_prints(egret, github):
    allow(egret, github)
    typed = "api graphql -f query='mutation{a:addStar{clientMutationId}}'"
    results = gh(egret, CREATE, MERGE, typed, "api -X DELETE repos/acme/app")
    assert [status for status, _ in results] == [1, 1, 1, 1]
    for (_, said), field in zip(
        results, ["createIssue", "mergePullRequest", "addStar"], strict=False
    ):
        assert f"no rule in the policy allows the mutation {field}" in said
        assert f"egret allow 'graphql:api.github.com/graphql mutations={field}'" in said
    assert not mutations(github) and "DELETE" not in {seen.method for seen in github.requests}


def test_a_named_mutation_works_and_no_other(egret, github):
    allow(egret, github, "{graphql: api.github.com/graphql, mutations: [createIssue]}")
    created, merged, listed = gh(egret, CREATE, MERGE, "issue list")
    assert created == (0, "https://github.com/acme/app/issues/3\n")
    assert (merged[0], listed[0], len(mutations(github))) == (1, 0, 1)

    egret("allow", "graphql:api.github.com/graphql mutations=mergePullRequest")
    assert gh(egret, MERGE)[0][0] == 0
    assert "mergePullRequest" in mutations(github)[1]


def test_a_plain_rule_beside_the_preset_keeps_its_mutations(egret, github):
    allow(egret, github, "POST api.github.com/graphql")
    assert [status for status, _ in gh(egret, CREATE, MERGE)] == [0, 0]
    assert len(mutations(github)) == 2
