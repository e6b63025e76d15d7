"""Gateways that share a PostgreSQL: joining, keys, orders and faults."""

import json
import signal

import pytest
from harness.dashboard import Dashboard
from harness.egret import KEY, PATIENCE, wait_until
from harness.fleet import CREDENTIAL, PASSWORD, ask, in_parallel
from harness.inside import Inside
from harness.oauth import AUTH, FIRST_REFRESH_TOKEN, Provider
from harness.served import ServedClient

OK = (200, None)


@pytest.fixture
def pair(fleet):
    """A client of each of two replicas."""
    return [fleet.replica().client() for _ in range(2)]


def test_replicas_with_one_key_file_are_alike(fleet, origin):
    first, second = fleet.replica(), fleet.replica()
    env = json.loads(fleet("env", "--json").stdout)
    token = fleet("token", "mint", "API_KEY").stdout.strip()
    for replica in (first, second):
        client = ServedClient(env, replica.listeners[0], True)
        assert replica.client().own_login == client.own_login
        assert client.ca.strip() == fleet("ca").stdout.strip()
        assert ask(client) == OK
        assert client.get(headers={"X-Api-Key": token}).status == 200
        assert not list(replica.egret.state.glob("phantom.key")) + list(
            replica.egret.state.glob("ca.pem")
        )
    assert [request.headers["X-Api-Key"] for request in origin.requests] == [KEY] * 4
    assert "warning" not in first.said

    fleet.events(count=4)
    dump = fleet.database.dump()
    secrets = [KEY, PASSWORD, client.own_login[1], *fleet.key_file.read_text().split("\n")[1::3]]
    assert [secret for secret in secrets if len(secret) > 20 and secret in dump] == []


def test_the_first_gateways_make_the_schema_with_no_key_file(egret, database, origin):
    egret.env["DATABASE_URL"] = database.url("owner")
    egret.write_policy('fleet: {postgres: "env:DATABASE_URL"}')
    runs = in_parallel(lambda _: egret("run", "true"), range(3))
    assert all("could change the fleet's records" in run.stderr for run in runs)
    assert "in 3 chains, 3 sealed" in egret("audit", "verify", "-c", egret.policy).stdout


def test_the_sandbox_has_neither_the_database_nor_the_key(fleet):
    machine = fleet.machine()
    fleet.write_policy("sandbox: {read: [.], env_passthrough: [DATABASE_URL]}")
    script = f'echo "$DATABASE_URL"; cat {fleet.key_file}; test -s {fleet.policy}'
    assert machine("-c", fleet.policy, "run", "sh", "-c", script).stdout == "\n"


@pytest.mark.parametrize(
    ("url", "said"),
    [
        (f"mysql://gateway:{PASSWORD}@127.0.0.1/fleet", "is not a connection string"),
        (f"postgresql://gateway:a@{PASSWORD}@127.0.0.1/fleet", "percent-encoded"),
        (f"postgresql://gateway:{PASSWORD}@127.0.0.1:1/fleet", "cannot reach the fleet's database"),
        (f"postgresql://gateway:{PASSWORD}x@127.0.0.1:PORT/fleet", "authentication failed"),
        (f"postgresql://gateway:{PASSWORD}@127.0.0.1:PORT/postgres", "egret fleet setup"),
        (f"postgresql://reader:{PASSWORD}@127.0.0.1:PORT/fleet", "egret fleet grant"),
        (None, "DATABASE_URL"),
    ],
)
def test_a_bad_connection_string_stops_the_start(fleet, url, said):
    env = {"DATABASE_URL": url and url.replace("PORT", str(fleet.database.port))}
    result = fleet.machine()("-c", fleet.policy, "serve", env=env, status=2)
    assert said in result.stderr and PASSWORD not in result.stderr


def test_a_newer_schema_is_refused(fleet):
    fleet.database.sql("UPDATE egret.about SET version = 99")
    assert "version 99" in fleet.machine()("-c", fleet.policy, "run", "true", status=125).stderr
    assert "upgrade it" in fleet("audit", status=2).stderr


def test_a_key_file_is_checked_and_may_have_passed_through_windows(fleet):
    whole, before = fleet.key_file.read_text(), fleet("ca").stdout
    fleet.key_file.write_bytes(b"\xef\xbb\xbf" + whole.replace("\n", "\r\n").strip().encode())
    assert fleet("ca").stdout == before
    for text, said in [
        (whole[:40], "not a whole"),
        (whole[:300], "damaged"),
        ("egret-fleet-key 2\n", "newer"),
    ]:
        fleet.key_file.write_text(text)
        assert said in fleet("ca", status=2).stderr
    assert "exists" in fleet("fleet", "keygen", fleet.key_file, status=2).stderr


def test_a_reload_cannot_change_the_fleet(fleet):
    replica = fleet.replica("--no-watch")
    fleet.write_policy(silence="1m")
    assert "cannot change" in replica.egret("reload", status=2).stderr


def test_a_kill_holds_on_every_replica_until_it_is_lifted(fleet, pair):
    assert "killed coder on 2 gateways" in fleet("kill", "coder").stderr
    pair.append(fleet.replica().client())
    assert [ask(client) for client in pair] == [(403, "killed")] * 3
    assert "with -c" in fleet.replicas[0].egret("restart", "coder", status=2).stderr
    said = fleet.machine()("-c", fleet.policy, "run", "true", status=125).stderr
    assert "has halted coder" in said

    fleet("restart", "coder")
    assert [ask(client) for client in pair] == [OK] * 3
    orders = [(event["action"], event["via"]) for event in fleet.events("control", 5)]
    assert orders == [("kill", "fleet")] * 2 + [("resume", "fleet")] * 3
    assert "no live run" in fleet("kill", "nobody", status=2).stderr


def test_a_kill_cuts_off_what_is_in_progress_and_ends_sandboxes(fleet, origin):
    origin.route("/long")(lambda exchange: (exchange.begin(), exchange.await_cancel()))
    response = fleet.replica().client().connect().begin("GET", "/long").head()
    run = Inside(fleet.machine(), "-c", fleet.policy)
    fleet("kill", "--all")
    assert run.process.wait(PATIENCE) == 137
    with pytest.raises(Exception, match="IncompleteRead|EOF|reset"):
        response.read()


def test_one_run_is_stopped_by_its_name(fleet):
    client = fleet.replica().client()
    job = fleet.machine().start("-c", fleet.policy, "run", "--name", "job", "sleep", "1000")
    rows = wait_until(lambda: (r := fleet.listing("ps"))[1:] and r, "both are listed")
    assert [(row["kind"], row["state"]) for row in rows] == [
        ("serve", "running"),
        ("run", "running"),
    ]
    fleet("stop", "job")
    assert job.wait(PATIENCE) == 128 + signal.SIGTERM
    assert ask(client) == OK
    assert [row["state"] for row in fleet.listing("ps", "--all")] == ["running", "stopped"]


def test_an_agents_order_reaches_it_whatever_runs_there_are(fleet):
    assert "on 0 gateways" in fleet("kill", "coder").stderr
    fleet("restart", "coder")
    client = fleet.replica().client()
    run = Inside(fleet.machine(), "-c", fleet.policy, "--name", "coder")
    fleet("kill", "coder")
    assert run.process.wait(PATIENCE) == 137
    assert ask(client) == (403, "killed")


def test_the_fleet_does_not_lift_a_halt_that_was_only_local(fleet):
    replica = fleet.replica()
    client = replica.client()
    replica.egret("kill", "coder")
    fleet("restart", "coder")
    assert ask(client) == (403, "killed")


def test_orders_count_after_a_backup_is_restored(fleet):
    client = fleet.replica().client()
    backup = fleet.database.dump()
    fleet("kill", "coder")
    fleet("restart", "coder")
    fleet.database.restore("DROP SCHEMA egret CASCADE;\n" + backup)
    fleet("kill", "coder")
    wait_until(lambda: ask(client) == (403, "killed"), "the order is in force")


def test_a_revocation_holds_while_a_slow_reload_delays_it(fleet):
    replica = fleet.replica()
    client = replica.client()
    began, may_end = fleet.root / "began", fleet.root / "may-end"
    script = f"touch {began}; until test -e {may_end}; do sleep 0.1; done; echo {'x1' * 15}"
    slow = {"hosts": ["other.example.test"], "source": f"command:sh -c '{script}'"}
    fleet.write_policy(credentials=f"{CREDENTIAL[:-1]}, SLOW: {json.dumps(slow)}}}")
    replica.process.send_signal(signal.SIGHUP)
    wait_until(began.exists, "the reload has begun")
    assert "has not answered" in fleet("token", "revoke", "--run=coder", "API_KEY", status=1).stderr
    assert ask(client) == (503, "fleet_unavailable")
    may_end.touch()
    wait_until(lambda: ask(client) == (403, "credential_revoked"), "the reload has ended")


def test_a_revocation_that_the_fleet_does_not_take_holds_on_this_machine(fleet):
    replica = fleet.replica()
    client = replica.client()
    token = fleet("token", "mint", "API_KEY").stdout.strip()
    revoke = ["-c", fleet.policy, "token", "revoke"]
    assert "this machine alone" in replica.egret(*revoke, token, status=2).stderr
    assert client.get(headers={"X-Api-Key": token}).headers["Egret-Denied"] == "token_revoked"
    fleet.database.stop()
    replica.egret(*revoke, "--run=coder", "API_KEY", status=2)
    assert ask(client) == (403, "credential_revoked")


def test_revocations_reach_every_replica(fleet, pair):
    token, other = (fleet("token", "mint", "API_KEY").stdout.strip() for _ in range(2))
    assert "on 2 gateways" in fleet("token", "revoke", token).stderr
    pair.append(fleet.replica().client())
    for client in pair:
        assert client.get(headers={"X-Api-Key": token}).headers["Egret-Denied"] == "token_revoked"
        assert client.get(headers={"X-Api-Key": other}).status == 200
    assert "revoked" in fleet("token", "inspect", token, status=1).stdout

    fleet("token", "revoke", "--run", "coder", "API_KEY")
    pair.append(fleet.replica().client())
    assert [ask(client) for client in pair] == [(403, "credential_revoked")] * 4
    fleet("restart", "coder")
    assert [ask(client) for client in pair] == [OK] * 4


def test_an_approval_is_answered_from_another_machine(fleet, origin):
    fleet.write_policy("ask: [PUT api.example.test]")
    clients = [fleet.replica().client() for _ in range(2)]
    calls = [client.connect().begin("PUT", f"/{n}", {}, b"x") for n, client in enumerate(clients)]
    held = wait_until(lambda: (h := fleet.listing("approvals"))[1:] and h, "both are held")
    first, second = sorted(held, key=lambda request: request["path"])
    fleet("approve", first["id"], "--for", "always", status=2)
    reader = fleet.machine("reader")
    assert "fleet grant" in reader("-c", fleet.policy, "approve", first["id"], status=2).stderr
    fleet("approve", first["id"])
    fleet("deny", second["id"])
    assert [call.response().status for call in calls] == [200, 403]
    assert [request.target for request in origin.requests] == ["/0"]
    fleet("approve", second["id"], status=2)


def test_the_dashboard_is_the_fleets(fleet):
    fleet.write_policy("ask: [PUT api.example.test]")
    clients = [fleet.replica().client() for _ in range(2)]
    dashboard = Dashboard(fleet.operator, "-c", fleet.policy)
    events = dashboard.events()
    call = clients[0].connect().begin("PUT", "/held", {}, b"x")
    (held,) = next(v["approvals"] for name, v in events if name == "approvals" and v["approvals"])
    dashboard("POST", f"/api/approvals/{held['id']}", {"decision": "approve"})
    assert call.response().status == 200
    assert (
        next(v for name, v in events if name == "audit" and v["event"] == "request")["path"]
        == "/held"
    )
    assert len(dashboard("GET", "/api/agents")["agents"]) == 2
    assert dashboard("GET", "/api/audit?path=/held")["events"][-1]["status"] == 200
    assert dashboard("GET", "/api/chain")["state"] == "intact"
    assert dashboard("GET", "/api/report")["summary"]
    assert len(dashboard("DELETE", "/api/agents/coder")["killed"]) == 2
    assert ask(clients[1]) == (403, "killed")
    dashboard.stop()


@pytest.fixture
def provider(fleet, origin):
    settings = {"hosts": ["api.example.test"], "type": "oauth2", "grant": "refresh_token"}
    settings |= {"token_url": f"https://{AUTH}/token", "client_id": "app", "source": "file:first"}
    (fleet.root / "first").write_text(FIRST_REFRESH_TOKEN)
    fleet.write_policy(credentials=f"credentials: {json.dumps({'API': settings})}")
    return Provider(origin)


def call(client):
    return client.get("/api", headers={"Authorization": f"Bearer {client.env['API']}"}).status


def test_tokens_that_came_in_an_outage_are_stored_unasked(fleet, provider, pair):
    provider.may_answer.clear()

    def fail_meanwhile():
        wait_until(lambda: provider.asked, "the refresh has begun")
        fleet.database.stop()
        provider.may_answer.set()

    in_parallel(lambda work: work(), [lambda: call(pair[0]), fail_meanwhile])
    fleet.database.start()
    wait_until(lambda: call(pair[1]) == 200, "the other replica has the new token")
    assert len(provider.asked) == 1


def test_one_replica_refreshes_a_token_for_all(fleet, provider):
    clients = [fleet.replica().client() for _ in range(3)]
    assert in_parallel(call, clients * 3) == [200] * 9
    assert len(provider.asked) == 1
    # After a refusal, the next to ask spends the token that the first was given.
    provider.access_tokens.clear()
    fleet.database.stop()
    fleet.database.start()
    clients.append(fleet.replica().client())
    for client in clients[::-1]:
        wait_until(lambda client=client: call(client) == 200, "it has the new token")
    assert len(provider.asked) == 2
    dump = fleet.database.dump()
    assert [token for token in [FIRST_REFRESH_TOKEN, *provider.issued] if token in dump] == []


def test_without_news_credentials_are_refused_and_the_rest_goes_on(fleet):
    fleet.write_policy("deny: [api.example.test/forbidden]", silence="3s")
    replica = fleet.replica("--admin", "127.0.0.1:0")
    client = replica.client()
    assert replica.total("fleet_connected") == 1
    fleet.database.stop()
    replica.await_saying("the fleet's database")
    assert (replica.total("fleet_connected"), replica.total("ready")) == (0, 1)
    wait_until(lambda: ask(client) == (503, "fleet_unavailable"), "it has had no news for long")
    assert ask(client, "/plain", keyed=False) == OK
    assert ask(client, "/forbidden", keyed=False) == (403, "deny_rule")

    fleet.database.start()
    wait_until(lambda: ask(client) == OK, "it has news again")
    local = replica.egret.audit()
    assert [e["seq"] for e in fleet.events(count=len(local))] == [e["seq"] for e in local]
    assert [event["change"] for event in fleet.events("fleet", 2)] == ["lost", "restored"]


def test_a_gateway_that_missed_an_order_obeys_before_it_uses_a_credential(fleet):
    fleet.write_policy(silence="3s")
    replica = fleet.replica()
    client = replica.client()
    replica.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: fleet.listing("ps")[0]["state"] == "silent", "it counts as silent")
    said = fleet("token", "revoke", "--run", "coder", "API_KEY").stderr
    assert "waits for 1 silent gateway" in said
    replica.process.send_signal(signal.SIGCONT)
    answers = []
    wait_until(lambda: answers.append(ask(client)) or answers[-1][0] != 503, "it has caught up")
    assert answers[-1] == (403, "credential_revoked")
