"""A fleet's log: shipping, querying, verifying and pruning it."""

import collections
import contextlib
import http.client
import itertools
import json
import threading

import pytest
from harness.egret import wait_until
from harness.fleet import ask, in_parallel
from harness.served import ServedClient
from harness.servers import free_port, running


def run_job(fleet, *paths, machine=None, **options):
    machine = machine or fleet.machine()
    urls = [f"https://api.example.test{path}" for path in paths]
    result = machine("-c", fleet.policy, "run", "curl", "-s", *urls, **options)
    return machine, result


def chain_bytes(machine):
    files = machine.state.glob("audit/*/*.jsonl")
    return {file.name: file.read_bytes() for file in files}


def verify(fleet, status=0):
    lines = fleet("audit", "verify", "--json", status=status).stdout.splitlines()
    return [json.loads(line) for line in lines]


def test_the_fleet_has_every_chain_byte_for_byte(fleet):
    fleet.write_policy("audit: {rotate: 64KiB}", "deny: [api.example.test/no]")
    first, _ = run_job(fleet, "/many/[1-300]")
    second, _ = run_job(fleet, "/no", "/odd%ff'\\")
    assert len(fleet.events()) == 302
    (copy,) = fleet.operator.state.glob("fleet/*/copy")
    copied = {file.name: file.read_bytes() for file in copy.glob("audit/*/*.jsonl")}
    assert len(copied) > 2 and copied == chain_bytes(first) | chain_bytes(second)

    assert [event["path"] for event in fleet.listing("audit", "--deny")] == ["/no"]
    assert fleet.operator.audit() == []
    assert fleet.listing("audit", "sql", "SELECT count(*) AS n FROM runs") == [{"n": 2}]
    assert fleet.listing("why")[0]["reason"] == "deny_rule"
    assert "301 allowed, 1 denied" in fleet("audit", "report").stdout
    assert "2 chains, 2 sealed" in fleet("audit", "verify").stdout
    query = "SELECT count(*) FROM egret.log WHERE record->>'event' = 'request'"
    assert fleet.database.sql(query, "reader") == "302"
    assert "not on a fleet's" in fleet("audit", "head", status=2).stderr
    assert not list(first.state.glob("fleet/*/outbox/*"))


def test_follow_shows_what_any_gateway_adds(fleet):
    follower = fleet.operator.start("-c", fleet.policy, "audit", "-f", "--json", "--path", "/new")
    for client in [fleet.replica().client() for _ in range(2)]:
        ask(client, "/new")
        assert json.loads(follower.stdout.readline())["outcome"] == "complete"


def test_a_gateways_role_can_only_add(fleet):
    fleet.replica()
    run = fleet.listing("ps")[0]["run"]
    for statement in [
        "UPDATE egret.records SET line = ''",
        "DELETE FROM egret.records",
        "TRUNCATE egret.records",
        "INSERT INTO egret.records VALUES (1, 1, now(), '')",
        "SELECT * FROM egret.records",
        "DELETE FROM egret.files",
        "SELECT egret.prune(now())",
        "SELECT egret.admit('gateway', 'operator')",
        "SELECT egret.give_order(NULL, '{}')",
    ]:
        assert "permission denied" in fleet.database.sql(statement, "gateway", fails=True)
    append = f"SELECT egret.append('{run}', 'guess', 2, 'a/b.jsonl', 0, 'line', 1, '', '')"
    assert "another gateway's" in fleet.database.sql(append, "gateway", fails=True)
    assert "permission denied" in fleet.database.sql(
        "DELETE FROM egret.records", "operator", fails=True
    )


LAST = "seq = (SELECT max(seq) FROM egret.records)"


@pytest.mark.parametrize(
    ("statement", "damage"),
    [
        ("UPDATE egret.records SET line = replace(line, '/first', '/other')", "edited"),
        ("DELETE FROM egret.records WHERE seq = 3", "deleted"),
        ("INSERT INTO egret.records SELECT * FROM egret.records WHERE seq = 3", "inserted"),
        (
            f"DELETE FROM egret.records WHERE {LAST}; UPDATE egret.files SET records = 1",
            "cut_short",
        ),
        (
            "INSERT INTO egret.records SELECT file, -1, received, line FROM egret.records"
            " WHERE seq = 1",
            "inserted",
        ),
        ("DELETE FROM egret.gateways", "missing"),
        (
            "DELETE FROM egret.gateways; UPDATE egret.about SET pruned_before = '2100-01-01'",
            "missing",
        ),
        ("UPDATE egret.gateways SET endorsement = ''", "foreign_key"),
    ],
)
def test_what_the_databases_owner_changes_shows(fleet, statement, damage):
    run_job(fleet, "/first")
    fleet.events()
    assert [report["state"] for report in verify(fleet)] == ["sealed"]
    fleet.database.sql(statement, "owner")
    assert [report["damage"] for report in verify(fleet, 1)] == [damage]


def test_chains_from_before_a_new_key_file_verify_with_the_old(fleet):
    run_job(fleet, "/first")
    earlier = fleet.key_file.rename(fleet.root / "earlier.key")
    fleet.owner("fleet", "keygen", fleet.key_file)
    run_job(fleet, "/second")
    assert [report.get("damage") for report in verify(fleet, 1)] == ["foreign_key", None]
    assert "each of them known" in fleet("audit", "verify", "--fleet-key", earlier).stdout


def test_no_line_fails_a_query_of_the_view(fleet):
    run_job(fleet, "/first")
    lines = r"""('{"a":"\u0000\u0000 \\u0000"}'), ('{"torn')"""
    fleet.database.sql(
        f"INSERT INTO egret.records SELECT id, 0, now(), line FROM egret.files, (VALUES {lines})"
        " AS odd (line)"
    )
    query = "SELECT string_agg(record->>'a', ''), count(*) - count(record) FROM egret.log"
    assert fleet.database.sql(query, "reader") == "\ufffd\ufffd \\u0000|1"


def test_a_silent_gateway_is_reported_and_its_successor_ships_the_rest(fleet):
    fleet.write_policy(silence="3s")
    replica = fleet.replica()
    client = replica.client()
    fleet.database.stop()
    ask(client, "/unshipped", keyed=False)
    replica.kill()
    fleet.database.start()
    wait_until(lambda: verify(fleet)[0]["state"] == "silent", "it counts as silent")
    assert "gone silent with no seal" in fleet("audit", "verify").stdout
    assert "has been silent since" in fleet("audit", "report").stderr
    assert fleet.events() == []
    replica.egret("audit", "prune", "--max-size", "1")

    fleet.replica(on=replica.egret)
    wait_until(lambda: verify(fleet)[0]["state"] == "crashed", "the rest has been shipped")
    assert [event["path"] for event in fleet.events()] == ["/unshipped"]


def test_a_job_that_ends_in_an_outage_is_shipped_later(fleet, origin):
    origin.route("/outage")(lambda exchange: (fleet.database.stop(), exchange.reply()))
    machine, result = run_job(fleet, "/outage")
    assert "egret fleet ship" in result.stderr
    fleet.database.start()
    for runs in ["1 run", "0 runs"]:
        assert runs in machine("-c", fleet.policy, "fleet", "ship").stderr
    assert [report["state"] for report in verify(fleet)] == ["sealed"]
    assert len(fleet.events()) == 1


def test_records_that_a_failover_lost_are_shipped_again(fleet):
    client = fleet.replica().client()
    ask(client)
    fleet.events(count=1)
    fleet.database.sql("TRUNCATE egret.gateways, egret.records CASCADE")
    wait_until(lambda: fleet.database.sql("SELECT count(*) FROM egret.files") == "1", "it is back")
    ask(client)
    assert len(fleet.events(count=2)) == 2
    assert [report["state"] for report in verify(fleet)] == ["live"]


def test_pruning_drops_whole_days_and_keeps_files_that_go_on(fleet):
    run_job(fleet, "/old")
    client = fleet.replica().client()
    ask(client, "/early")
    fleet.events(count=2)
    # All so far is made to date from 2020, but for the copy, which is as yet of today.
    fleet.database.sql(
        """CREATE TABLE egret.records_20200101 PARTITION OF egret.records
             FOR VALUES FROM ('2020-01-01Z') TO ('2020-01-02Z');
           UPDATE egret.records SET received = '2020-01-01 12:00Z';
           UPDATE egret.files SET received = '2020-01-01 12:00Z'""",
        "owner",
    )
    ask(client, "/late")
    assert "owner" in fleet("fleet", "prune", "--before", "1d", status=2).stderr
    assert (
        "pruned 1 day" in fleet.owner("-c", fleet.policy, "fleet", "prune", "--before", "1d").stderr
    )
    fleet.operator = fleet.machine("reader")
    assert [event["path"] for event in fleet.events(count=2)] == ["/early", "/late"]
    assert [report["state"] for report in verify(fleet)] == ["pruned", "live"]
    assert "has pruned the days before" in fleet("audit", "verify").stderr


def test_pruning_gives_up_a_gateway_that_has_been_silent_since(fleet):
    fleet.replica().kill()
    fleet.database.sql("UPDATE egret.gateways SET seen = '2020-01-01'")
    assert [row["state"] for row in fleet.listing("ps")] == ["silent"]
    fleet.owner("-c", fleet.policy, "fleet", "prune", "--before", "1d")
    assert fleet.listing("ps") == []


BUDGET = 1500
BALANCER = """
defaults
  mode tcp
  timeout connect 5s
  timeout client 60s
  timeout server 60s
  retries 3
  option redispatch 1
listen gateways
  bind 127.0.0.1:{port}
  balance roundrobin
"""


def test_three_replicas_lose_nothing_through_a_crash_and_an_outage(fleet, origin, tmp_path):
    fleet.write_policy(f"limits: {{max_requests: {BUDGET}/day}}")
    ports, front = [free_port() for _ in range(3)], free_port()
    replicas = [fleet.replica("--listen", f"127.0.0.1:{port}") for port in ports]
    servers = "".join(f"  server s{port} 127.0.0.1:{port}\n" for port in ports)
    (tmp_path / "haproxy.cfg").write_text(BALANCER.format(port=front) + servers)
    client = ServedClient(replicas[0].client().env, ("127.0.0.1", front), True)
    numbers, answers, is_over = itertools.count(), collections.Counter(), threading.Event()
    allowance = threading.Semaphore(0)

    def load(_):
        while allowance.acquire() and not is_over.is_set():
            with contextlib.suppress(OSError, AssertionError, http.client.HTTPException):
                answers[ask(client, f"/request/{next(numbers)}")] += 1

    def after(count):
        """Lets the load go on, and returns when a part of that has been sent."""
        goal = answers.total() + count
        allowance.release(2 * count)
        wait_until(lambda: answers.total() >= goal, "the load has gone on")

    def upheavals():
        after(100)
        replicas[0].kill()
        after(100)
        fleet.database.stop(abruptly=True)
        after(100)
        fleet.database.start()
        for replica in replicas[1:]:
            replica.await_saying("the fleet's database is back")
        fleet.replica("--listen", f"127.0.0.1:{ports[0]}", on=replicas[0].egret)
        allowance.release(3 * BUDGET)
        wait_until(lambda: answers[403, "limit"] > 20, "the budget is used up")

    haproxy = ["/usr/sbin/haproxy", "-db", "-f", tmp_path / "haproxy.cfg"]
    with running(haproxy, {}, tmp_path, lambda: client.dial().close() is None):
        loading = threading.Thread(target=in_parallel, args=(load, range(6)))
        loading.start()
        try:
            upheavals()
        finally:
            is_over.set()
            allowance.release(6)
            loading.join()
    wait_until(lambda: verify(fleet)[0]["state"] == "crashed", "the dead one's log is in")
    for replica in fleet.replicas[1:]:
        replica.stop()

    seen = collections.Counter(request.target for request in origin.requests)
    logged = collections.Counter(e["path"] for e in fleet.events() if e["decision"] == "allow")
    assert set(seen.values()) == {1} and all(logged[path] == 1 for path in seen)
    assert sorted(report["state"] for report in verify(fleet)) == ["crashed", *["sealed"] * 3]
    assert len({event["run"] for event in fleet.events()}) == 4
    # All that can go unused is the slice of the replica that died.
    assert 0.85 * BUDGET < logged.total() <= BUDGET
