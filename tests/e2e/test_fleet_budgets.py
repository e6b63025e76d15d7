"""Limits and rates that a fleet shares."""

import collections
import json
import subprocess

from harness.egret import wait_until
from harness.fleet import ask, in_parallel
from harness.inside import Inside

OK, SPENT, UNLEASED = (200, None), (403, "limit"), (503, "limit_unavailable")


def test_a_budget_is_used_to_the_last_request_and_no_further(fleet, origin):
    fleet.write_policy("limits: {max_requests: 300}")
    clients = [fleet.replica().client() for _ in range(3)]

    def flood(client):
        connection = client.connect()
        return [connection.request("GET", "/").status for _ in range(80)]

    statuses = collections.Counter(sum(in_parallel(flood, clients * 2), []))
    assert statuses == {200: 300, 403: 180} and len(origin.requests) == 300
    assert ask(fleet.replica().client()) == SPENT


def test_an_idle_gateway_gives_its_slice_back(fleet):
    fleet.write_policy("limits: {max_requests: 200/day}")
    fleet.replica()
    connection = fleet.replica().client().connect()
    assert [connection.request("GET", "/").status for _ in range(200)] == [200] * 200
    refusal = connection.request("GET", "/")
    assert refusal.status == 403 and 86_000 < int(refusal.headers["Retry-After"]) <= 86_400
    assert [event["action"] for event in fleet.events("limit", 2)] == ["warn", "deny"]


def test_jobs_share_a_budget_with_a_period_and_not_one_without(fleet):
    fleet.write_policy("limits: {max_requests: 3, max_upload: 100/day, on_limit: deny}")
    answers = []
    for _ in range(2):
        run = Inside(fleet.machine(), "-c", fleet.policy)
        answers += [run.connect().request("POST", "/", {}, b"x" * 25).status for _ in range(3)]
        run.finish()
    assert answers == [200] * 4 + [403] * 2


def test_a_rate_is_the_fleets_and_frees_up_again(fleet):
    rules = "allow: [{host: api.example.test, rate: 4/5s}]"
    text = fleet.policy.read_text()
    fleet.policy.write_text(text.replace("allow: [api.example.test, other.example.test]", rules))
    clients = [fleet.replica().client() for _ in range(2)]
    statuses = in_parallel(lambda client: ask(client)[0], clients * 3)
    assert sorted(statuses) == [200] * 4 + [429] * 2
    wait_until(lambda: ask(clients[0]) == OK, "the window has moved on")


def test_tokens_used_on_one_replica_count_on_another(fleet, origin):
    usage = json.dumps({"usage": {"input_tokens": 700, "output_tokens": 400}}).encode()

    @origin.route("/v1/messages")
    def reply(exchange):
        exchange.read_body()
        exchange.reply(200, usage, {"Content-Type": "application/json"})

    fleet.write_policy("limits: {max_tokens: 1000}")
    client, other = (fleet.replica().client() for _ in range(2))
    headers = {"Content-Type": "application/json"}
    assert client.connect().request("POST", "/v1/messages", headers, b"{}").status == 200
    spent = "SELECT sum(amount) FROM egret.spent"
    wait_until(lambda: fleet.database.sql(spent) == "1100", "it has been booked")
    held = "SELECT sum(ceiling - used) FROM egret.leases"
    wait_until(lambda: fleet.database.sql(held) == "0", "the other's slice has been called in")
    assert [ask(client), ask(other), ask(fleet.replica().client())] == [SPENT] * 3


def test_a_gateways_role_cannot_make_room_in_a_budget(fleet):
    fleet.database.sql("SELECT egret.enlist('own', 'pass', '', '', 30)", "gateway")
    renew = "SELECT egret.renew_lease('own', 'pass', 'coder', 'max_requests', 0, 5, {}, 0, 0, 0, 0)"
    for used in ["'NaN'", "'Infinity'"]:
        fleet.database.sql(renew.format(used), "gateway", fails=True)
    fleet.write_policy("limits: {max_requests: 5}")
    client = fleet.replica().client()
    assert [ask(client) for _ in range(6)] == [OK] * 5 + [SPENT]


def test_a_wait_for_a_lock_is_no_outage(fleet):
    fleet.write_policy("limits: {max_requests: 100}")
    replica = fleet.replica()
    client = replica.client()
    holding = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"

    def use_slices():
        wait_until(lambda: fleet.database.sql(holding) == "1", "the count is locked")
        return [ask(client) for _ in range(4)]

    def hold():
        fleet.database.sql("SELECT FROM egret.counts FOR UPDATE; SELECT pg_sleep(1.5)")

    assert in_parallel(lambda work: work(), [use_slices, hold])[0] == [OK] * 4
    assert [event for event in fleet.listing("audit") if event["event"] == "fleet"] == []


def test_an_upload_of_unknown_length_is_cut_off_at_the_fleets_limit(fleet, origin):
    fleet.write_policy("limits: {max_upload: 1MiB}")
    replica = fleet.replica()
    client = replica.client()
    env = {name: client.env[name] for name in ["HTTPS_PROXY", "SSL_CERT_FILE"]}
    upload = ["curl", "-sf", "-T", "-", "https://api.example.test/"]
    results = [
        subprocess.run(upload, env=env, input=b"x " * 350_000, capture_output=True)
        for _ in range(2)
    ]
    assert [result.returncode == 0 for result in results] == [True, False]


def test_in_an_outage_the_slice_is_used_and_then_no_more(fleet):
    fleet.write_policy("limits: {max_requests: 1000}")
    replica = fleet.replica()
    client = replica.client()
    fleet.database.stop()
    replica.await_saying("the fleet's database")
    assert [ask(client) for _ in range(12)] == [OK] * 10 + [UNLEASED] * 2
    fleet.database.start()
    wait_until(lambda: ask(client) == OK, "it has a lease again")
    replica.stop()
    assert fleet.database.sql("SELECT sum(amount) FROM egret.spent") == "11"
    assert fleet.database.sql("SELECT count(*) FROM egret.leases") == "0"


def test_a_slice_lapses_with_the_news(fleet):
    fleet.write_policy("limits: {max_requests: 1M}", silence="3s")
    client = fleet.replica().client()
    fleet.database.stop()
    wait_until(lambda: ask(client) != OK, "it has had no news for long")
    assert ask(client, keyed=False) == UNLEASED
