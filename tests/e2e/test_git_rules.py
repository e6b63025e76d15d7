"""Rules on repositories and refs, with real git against git http-backend."""

import hashlib
import json
import subprocess

import pytest
from harness.egret import KEY, PATIENCE
from harness.git_server import git_route
from harness.http2 import Http2Origin
from harness.inside import Inside

URL = "https://api.example.test/acme/app.git"
AGENT_BRANCHES = "allow: [{git: api.example.test/acme/app, push: [agent/**]}]"
PUSH = {"Content-Type": "application/x-git-receive-pack-request"}
PREPARE = f"""
    export GIT_AUTHOR_NAME=t GIT_AUTHOR_EMAIL=t@example.test
    export GIT_COMMITTER_NAME=t GIT_COMMITTER_EMAIL=t@example.test
    commit() {{ head -c $1 /dev/urandom >data.bin && git add . && git commit -qm more; }}
    git clone -q {URL} app && cd app || exit 99
"""


def git(folder, *words):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.test"]
    return subprocess.run(
        ["git", *identity, "-C", folder, *words], check=True, capture_output=True, text=True
    ).stdout


@pytest.fixture
def origin(authority):
    with Http2Origin(authority, ["h2", "http/1.1"]) as server:
        yield server


@pytest.fixture
def refs(tmp_path, origin):
    """Serves acme/app, with `main` and `agent/old`, to the real key alone. Gives its refs."""
    bare = tmp_path / "served/acme/app.git"
    git(tmp_path, "init", "-q", "--bare", "-b", "main", bare)
    first = git(bare, "commit-tree", "-m", "first", git(bare, "write-tree").strip()).strip()
    for branch in ("main", "agent/old"):
        git(bare, "branch", branch, first)
    origin.default_route = git_route(tmp_path / "served", "x-access-token", KEY)

    def changed():
        now = dict(line.split()[::-1] for line in git(bare, "show-ref").splitlines())
        gone = {f"-{ref}" for ref in ("refs/heads/main", "refs/heads/agent/old") if ref not in now}
        return gone | {ref for ref, commit in now.items() if commit != first}

    changed.bare = bare
    return changed


def pushes(origin):
    return [seen for seen in origin.requests if seen.target.endswith("git-receive-pack")]


def acts(egret):
    return [(r["decision"], r["acts"]) for r in egret.audit() if r.get("acts") != ["fetch"]]


@pytest.mark.parametrize("version", ["HTTP/1.1", "HTTP/2"])
@pytest.mark.parametrize("size", [10, 3 << 20])
def test_one_refused_ref_refuses_the_push_and_git_says_why(egret, governed, refs, version, size):
    governed(AGENT_BRANCHES)
    result = egret.sh(
        f"""{PREPARE}
        git config http.version {version}; commit {size}
        git push origin HEAD:agent/a HEAD:main && exit 1
        git push -q origin HEAD:agent/b"""
    )
    assert refs() == {"refs/heads/agent/b"}
    said = result.stderr
    assert (
        "[remote rejected] HEAD -> main (egret denied a push to refs/heads/main: no_rule)" in said
    )
    assert "HEAD -> agent/a (egret denied another ref of this push)" in said
    assert "remote: egret denied POST" in said
    assert "egret allow 'git:api.example.test/acme/app push=refs/heads/main'" in said
    assert acts(egret) == [
        ("deny", ["push:refs/heads/main", "push:refs/heads/agent/a"]),
        ("allow", ["push:refs/heads/agent/b"]),
    ]


def test_deleting_needs_its_own_permission_which_allow_can_add(egret, governed, refs):
    governed(AGENT_BRANCHES)
    said = egret.sh(f"{PREPARE} git push origin :agent/old", status=1).stderr
    assert "egret denied deleting refs/heads/agent/old" in said and refs() == set()
    egret("allow", "git:api.example.test/acme/app delete=agent/*")
    egret.sh("cd app && git push origin :agent/old")
    assert refs() == {"-refs/heads/agent/old"}


@pytest.mark.parametrize(
    ("rules", "reason"),
    [
        ("allow: [api.example.test, git: api.example.test/acme/app]", "no_rule"),
        ("allow: [GET api.example.test, POST api.example.test/**/git-upload-pack]", "no_rule"),
        ("allow: [api.example.test]\ndeny: [{git: api.example.test, push: main}]", "deny_rule"),
    ],
)
def test_a_fetch_passes_and_a_large_push_does_not(egret, governed, origin, refs, rules, reason):
    governed(rules)
    said = egret.sh(f"{PREPARE} commit 2000000; git push origin HEAD:main", status=1).stderr
    assert f"(egret denied a push to refs/heads/main: {reason})" in said
    assert {seen.body for seen in pushes(origin) if seen.method == "POST"} <= {b"0000"}


def test_a_push_is_held_with_its_refs_in_sight(egret, governed, refs):
    governed(AGENT_BRANCHES, "ask: [{git: api.example.test/acme/app, push: [main, next]}]")
    script = f"{PREPARE} commit 2000000; git push origin HEAD:main && git push origin HEAD:next"
    process = egret.start("run", "sh", "-c", script)
    (held,) = egret.held()
    assert held["acts"] == ["push:refs/heads/main"] and refs() == set()
    assert "push:refs/heads/main" in egret("approvals").stdout
    egret("approve", held["id"], "--for", "run")
    (held,) = egret.held()
    assert held["acts"] == ["push:refs/heads/next"]
    egret("deny", held["id"])
    said = process.communicate(timeout=PATIENCE)[1]
    assert "(egret denied a push to refs/heads/next: approval)" in said
    assert refs() == {"refs/heads/main"}


def test_a_signed_push_is_read_too(egret, governed, refs):
    git(refs.bare, "config", "receive.certNonceSeed", "made-up")
    governed(AGENT_BRANCHES)
    result = egret.sh(
        f"""{PREPARE}
        ssh-keygen -q -t ed25519 -N '' -f /tmp/key; commit 10
        git config gpg.format ssh; git config user.signingKey /tmp/key
        git push --signed origin HEAD:main; git push --signed origin HEAD:agent/a"""
    )
    assert "egret denied a push to refs/heads/main" in result.stderr
    assert refs() == {"refs/heads/agent/a"}


def test_the_pack_streams_and_nothing_leaves_before_the_commands_end(egret, governed, origin):
    @origin.route("/acme/app.git/git-receive-pack")
    def echo(exchange):
        exchange.begin()
        for chunk in exchange.chunks():
            exchange.write(chunk)
        exchange.end()

    governed(AGENT_BRANCHES)
    run = Inside(egret)
    line = f"{'0' * 40} {'b' * 40} refs/heads/agent/a\n"
    start = f"{len(line) + 4:04x}{line}0000PACK\n".encode()
    client = run.connect()
    call = client.open("POST", "/acme/app.git/git-receive-pack", PUSH)
    call.write(start[:-7])
    assert run.get("/acme/app/info/refs").status == 200 and pushes(origin) == []
    call.write(start[-7:])
    assert client.read_until(b"PACK").startswith(b"HTTP/1.1 200")
    client.close()
    run.finish()


@pytest.fixture
def objects(origin, refs):
    """The objects of a Git LFS server for that repository."""
    stored, base = {}, "/acme/app.git/info/lfs/objects/"
    kind = {"Content-Type": "application/vnd.git-lfs+json"}

    def transfer(exchange):
        name = exchange.seen.target.removeprefix(base)
        if exchange.command == "PUT":
            stored[name] = exchange.read_body()
        exchange.reply(body=stored[name] if exchange.command == "GET" else b"")

    @origin.route(base + "batch")
    def batch(exchange):
        asked = json.loads(exchange.read_body())
        for item in asked["objects"]:
            origin.routes[base + item["oid"]] = transfer
            link = {"href": f"https://api.example.test{base}{item['oid']}"}
            item["actions"] = {asked["operation"]: link}
        exchange.reply(body=json.dumps({"objects": asked["objects"]}).encode(), headers=kind)

    return stored


def test_lfs_follows_the_same_permission(egret, governed, refs, objects):
    governed(AGENT_BRANCHES)
    result = egret.sh(
        f"""{PREPARE}
        git lfs install >/dev/null && git lfs track '*.bin' && commit 5000
        git push origin HEAD:main; git push origin HEAD:agent/a"""
    )
    assert "no rule in the policy allows an LFS upload for refs/heads/main" in result.stderr
    data = (egret.workspace / "app/data.bin").read_bytes()
    assert objects == {hashlib.sha256(data).hexdigest(): data}

    governed("allow: [git: api.example.test/acme/app]")
    egret.sh(
        f"git lfs install && git clone -q -b agent/a {URL} copy && cmp app/data.bin copy/data.bin"
    )
    egret.sh(f"cd copy && git lfs push --object-id origin {next(iter(objects))}", status=2)
    assert acts(egret)[-1][0] == "deny"
