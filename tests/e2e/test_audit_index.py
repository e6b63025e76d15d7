"""The index behind `egret audit`: it must never change an answer."""

import fcntl
import json
import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from audit_log import Log
from harness.egret import PATIENCE


@pytest.fixture
def log(egret):
    return Log(egret.state)


@pytest.fixture
def database(egret):
    return egret.state / "index/audit.sqlite"


def story(egret, *filters):
    result = egret("audit", "--json", *filters)
    assert result.stderr == ""
    return [f"{e['path']} {e['outcome']}" for e in map(json.loads, result.stdout.splitlines())]


def rotate(chain, part):
    chain.path = chain.path.with_name(f"{chain.common['run']}.{part}.jsonl")


def fill(log, seed):
    """Overlapping runs, with odd spellings, late outcomes and requests that never end."""
    choose = random.Random(seed).choice
    hosts = ["a.test", "A.Test.", "x.a.test", "xa.test", "::1", "0x7f.1", "b\\xff.a.test", ""]
    paths = ["/", "/a", "/A/", "/a/b", "/ab", "/%61/b", "//a", "/x/../a", "*", "/a/" + "b" * 60]
    chains = [(log.start(f"run{n}", agent=f"agent{n % 2}"), []) for n in range(3)]
    for n in range(300):
        chain, waiting = choose(chains)
        time = f"2026-01-15T12:{n // 60:02}:{n % 60:02}.000000Z"
        where = {"host": choose(hosts), "port": choose([443, 8443]), "time": time}
        findings = choose([[], [], ["secret"], ["pii", "secret"]])
        match choose(["allow", "allow", "end", "end", "deny", "dns", "tunnel"]):
            case "allow":
                used = choose([[], ["A"], ["A", "B"]])
                waiting.append(chain.intent(choose(paths), credentials=used, **where))
            case "end" if waiting:
                waiting.remove(request := choose(waiting))
                chain.outcome(request, findings=findings, bytes_out=n, time=time)
            case "deny":
                chain.denied(choose(paths), findings=findings, **where)
            case "tunnel":
                waiting.append(chain.add("connect", decision="allow", **where))
            case _:
                chain.add("dns", host=choose(hosts), time=time)


@pytest.mark.parametrize("seed", [1, 2])
def test_the_index_answers_as_the_files_do(egret, log, seed):
    fill(log, seed)
    for filters in [
        "",
        "--deny",
        "--agent agent0 --run run0 --run run1",
        "--host a.test",
        "--host **.a.test:8443 --host [::1] --host 127.0.0.1",
        "--host **",
        "--path /a",
        "--path /a/** --path /",
        "--path /%61*",
        "--path /a/" + "B" * 60,
        "--credential B --finding pii",
        "--finding secret --since 2026-01-15T12:01Z --until 2026-01-15T12:03Z",
    ]:
        indexed = egret.audit(*filters.split(), event=None)
        assert indexed, filters
        assert indexed == egret.audit("--log", egret.state, *filters.split(), event=None), filters
        (totals,) = egret("audit", "--totals", "--json", *filters.split()).stdout.splitlines()
        assert json.loads(totals)["events"] == len(indexed)
        assert json.loads(totals)["bytes_out"] == sum(e.get("bytes_out") or 0 for e in indexed)


def test_it_is_kept_private_and_is_updated_in_place(egret, log, database):
    chain = log.start("aaaa1111")
    slow = chain.intent("/slow")
    assert story(egret) == ["/slow unknown"]
    with database.open("rb"):  # So that its inode cannot be reused.
        inode = database.stat().st_ino
        chain.outcome(slow, findings=["secret"])
        log.start("bbbb2222").denied("/b")
        assert story(egret) == ["/slow complete", "/b denied"]
        assert story(egret, "--finding", "secret") == ["/slow complete"]
        assert database.stat().st_ino == inode
    assert {file.stat().st_mode & 0o077 for file in database.parent.iterdir()} == {0}


def run_sql(database, statement):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(statement)


def zero_the_middle(database):
    with database.open("r+b") as file:
        file.seek(8192)
        file.write(bytes(database.stat().st_size - 8192))


@pytest.mark.parametrize(
    "damage",
    [
        lambda database: shutil.rmtree(database.parent),
        lambda database: database.unlink(),
        lambda database: database.write_bytes(b""),
        lambda database: database.write_bytes(b"rubbish" * 1000),
        zero_the_middle,
        lambda database: run_sql(database, "PRAGMA user_version = 99"),
        lambda database: run_sql(database, "DROP TABLE file"),
    ],
)
@pytest.mark.parametrize("interrupted", [False, True])
def test_a_damaged_index_is_rebuilt(egret, log, database, damage, interrupted):
    log.start("aaaa1111").allowed("/a")
    story(egret)
    if interrupted:
        (database.parent / "stamp").write_text("updating")
    damage(database)
    assert story(egret) == ["/a complete"]
    assert database.exists()


def test_rows_deleted_from_the_index_hide_nothing(egret, log, database):
    log.start("aaaa1111").allowed("/a")
    story(egret)
    run_sql(database, "DELETE FROM record")
    assert story(egret) == ["/a complete"]


def test_it_follows_files_that_are_edited_cut_or_removed(egret, log):
    steady, chain = log.start("aaaa1111"), log.start("bbbb2222")
    for _ in range(10):
        steady.add("dns")
    chain.denied("/one")
    chain.denied("/two")
    assert len(egret.audit()) == 2
    chain.path.write_text(chain.path.read_text().replace("/one", "/new"))
    chain.denied("/three")
    assert story(egret, "--path", "/new") == ["/new denied"]
    chain.path.write_bytes(chain.path.read_bytes()[:-5])
    assert [event["path"] for event in egret.audit("--deny")] == ["/new", "/two"]
    chain.path.unlink()
    assert story(egret, "--deny") == []
    shutil.rmtree(log.folder)
    assert story(egret) == []


def test_an_edit_in_a_live_file_shows_once_its_run_ends(egret, log):
    chain = log.start("aaaa1111")
    chain.denied("/one")
    chain.denied("/two")
    with chain.path.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        story(egret)
        chain.path.write_text(chain.path.read_text().replace("/one", "/new"))
        chain.denied("/three")
        story(egret)
    assert story(egret, "--path", "/new") == ["/new denied"]


def test_it_follows_rotation_and_pruning(egret, log, database):
    chain = log.start("aaaa1111")
    first = chain.path
    pruned = chain.intent("/pruned-later")
    rotate(chain, 2)
    slow = chain.intent("/slow")
    for part in range(3, 12):
        rotate(chain, part)
        chain.add("checkpoint")
    chain.outcome(pruned)
    with chain.path.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert story(egret) == ["/pruned-later complete", "/slow in_progress"]
    chain.outcome(slow)
    first.unlink()
    assert story(egret) == ["/slow complete"]
    assert not any(b"pruned-later" in file.read_bytes() for file in database.parent.iterdir())
    chain.path.unlink()
    assert story(egret) == ["/slow unknown"]


def test_a_run_keeps_its_order_when_its_clock_steps_back(egret, log):
    chain = log.start("aaaa1111")
    for path, second in [("/1", 5), ("/2", 3), ("/3", 6)]:
        chain.denied(path, time=f"2026-01-15T12:00:0{second}.000000Z")
    assert story(egret) == ["/1 denied", "/2 denied", "/3 denied"]
    assert story(egret, "--until", "2026-01-15T12:00:04Z") == ["/2 denied"]


def test_queries_at_once_agree(egret, log):
    fill(log, 3)
    queries = [egret.start("audit", "--json") for _ in range(4)]
    answers = {query.communicate(timeout=PATIENCE) for query in queries}
    assert answers == {(egret("audit", "--json", "--log", egret.state).stdout, "")}


def test_a_query_that_nobody_reads_holds_up_no_other(egret, log, database):
    chain = log.start("aaaa1111")
    for _ in range(500):
        chain.denied("/old")
    stalled = egret.start("audit", "--json")
    assert stalled.stdout.readline()
    chain.allowed("/new")
    assert story(egret, "--path", "/new") == ["/new complete"]
    database.unlink()
    assert story(egret, "--path", "/new") == ["/new complete"]
    assert len(stalled.stdout.readlines()) == 499


def test_follow_keeps_its_place_through_rotation_and_a_rebuild(egret, log, database):
    chain = log.start("aaaa1111")
    chain.denied("/first", findings=["secret"])
    slow = chain.intent("/slow")
    with chain.path.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        follower = egret.start("audit", "--follow", "--json", "--finding", "secret")
        assert json.loads(follower.stdout.readline())["path"] == "/first"
        (database.parent / "stamp").write_text("")
        rotate(chain, 2)
        chain.outcome(slow, findings=["secret"])
        assert json.loads(follower.stdout.readline())["path"] == "/slow"
    log.start("bbbb2222").denied("/last", findings=["secret"])
    assert json.loads(follower.stdout.readline())["path"] == "/last"


def test_with_no_room_for_an_index_the_files_answer(egret, log, database):
    log.start("aaaa1111").denied("/a")
    database.parent.write_text("in the way")
    for words in (["audit"], ["why"], ["audit", "sql", "SELECT path FROM requests"]):
        result = egret(*words)
        assert "/a" in result.stdout
        assert "cannot keep an index" in result.stderr


@pytest.mark.parametrize(
    "words",
    [["audit"], ["why"], ["audit", "--group-by", "path"], ["audit", "sql", "SELECT * FROM events"]],
)
def test_another_log_is_read_and_nothing_is_written(egret, words):
    bundle = egret.root / "bundle"
    Log(bundle).start("aaaa1111").denied("/elsewhere")
    before = sorted(bundle.rglob("*"))
    assert "/elsewhere" in egret(*words, "--log", bundle).stdout
    assert "/elsewhere" in egret(*words, "--log", bundle / "audit").stdout
    assert sorted(bundle.rglob("*")) == before
    assert not egret.state.exists()
    assert "--log" in egret(*words, "--log", egret.workspace, status=2).stderr


def test_a_line_that_is_not_utf8_spoils_no_other(egret, log):
    chain = log.start("aaaa1111")
    with chain.path.open("ab") as file:
        file.write(chain.line("dns", host="BAD").encode().replace(b"BAD", b"\xff\xc0"))
    chain.allowed("/after")
    result = egret("audit", "sql", "--json", "SELECT path FROM events")
    assert json.loads(result.stdout) == {"path": "/after"}
    assert "skipped 1 line" in result.stderr


def test_queries_beside_a_gateway_that_rotates(egret, origin, serve):
    egret.write_policy("allow: [api.example.test]", "audit: {rotate: 64KiB}", origin.upstream())
    served = serve()
    client = served.client().connect()
    follower = egret.start("audit", "--follow", "--json", "--path", "/n/*")
    paths = [f"/n/{n}{'x' * 3000}" for n in range(60)]
    for n, path in enumerate(paths):
        assert client.request("GET", path).status == 200
        event = json.loads(follower.stdout.readline())
        assert (event["path"], event["outcome"]) == (path, "complete")
        if n % 20 == 0:
            assert len(egret.audit()) == n + 1
    served.stop()
    assert len(list(egret.state.glob("audit/*/*.jsonl"))) > 2
    assert egret.audit(event=None) == egret.audit("--log", egret.state, event=None)
