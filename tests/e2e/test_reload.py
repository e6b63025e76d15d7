"""New policies and new values, for a live `serve` and a live `run`."""

import hashlib
import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.certificates import Authority
from harness.egret import KEY, PATIENCE, wait_until
from harness.inside import HOST, Inside
from harness.origin import Origin
from harness.served import policy_text

OTHER = "other.example.test"
NEW_KEY = KEY.replace("madeUp", "second")
CREDENTIAL = f"credentials: {{API_KEY: {{hosts: [{HOST}]}}}}"


@pytest.fixture
def policy(egret, origin):
    """A policy file outside every workspace. `policy.text(SECTIONS...)` gives other contents."""

    class Policy:
        path = egret.root / "etc/coder.yaml"

        def text(self, *sections):
            return policy_text(origin, "coder", *sections)

        def write(self, *sections):
            self.path.with_suffix(".new").write_text(self.text(*sections))
            self.path.with_suffix(".new").rename(self.path)

    Policy.path.parent.mkdir()
    Policy().write(f"allow: [{HOST}]")
    return Policy()


@pytest.fixture(params=["serve", "run"])
def start(request, egret, policy, serve):
    """Starts a gateway of either kind with that policy, and gives a client of it."""
    runs = []

    def begin():
        if request.param == "serve":
            return serve("-c", policy.path, "--no-watch").client("coder")
        runs.append(Inside(egret, "-c", policy.path))
        return runs[-1]

    yield begin
    for run in runs:
        said = run.finish()
        assert run.process.returncode == 0 and "internal error" not in said, said


def open_stream(origin, connection, path, headers=()):
    """A response that the origin keeps open. Calling the result has the origin end it."""
    released = threading.Event()

    @origin.route(path)
    def stream(exchange):
        exchange.begin()
        exchange.write(b"first\n")
        released.wait(PATIENCE)
        exchange.end()

    chunks = connection.open("GET", path, headers, end=True).head().chunks()
    assert next(chunks) == b"first\n"

    def finish():
        released.set()
        return list(chunks)

    return finish


def await_allowed(client, host):
    wait_until(lambda: client.get(host=host).status == 200, f"{host} is allowed")


def key_at_origin(origin, client, phantom=None):
    response = client.get(headers={"X-Api-Key": phantom or client.env["API_KEY"]})
    return origin.requests[-1].headers["X-Api-Key"] if response.status == 200 else response.status


def test_reload_applies_an_edit_also_to_open_connections(egret, policy, start):
    client = start()
    kept = client.connect(OTHER)
    before = policy.path.read_bytes()
    policy.write(f"allow: [{OTHER}]")
    assert kept.request("GET", "/").status == 403
    assert "applied" in egret("reload").stderr
    assert (kept.request("GET", "/").status, client.get().status) == (200, 403)

    logged = [r["policy_digest"] for r in egret.audit(event=None) if r.get("policy_digest")]
    assert logged == [
        hashlib.sha256(text).hexdigest() for text in (before, policy.path.read_bytes())
    ]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (
            lambda path: path.write_text("version: 1\nalow: [x.test]\n"),
            "coder.yaml:2:1: unknown key",
        ),
        (lambda path: path.write_text(""), "version"),
        (lambda path: path.unlink(), "No such file"),
        (lambda path: path.write_text("version: 1\nname: other\n"), "cannot be renamed"),
    ],
)
def test_a_bad_file_leaves_the_old_policy_in_force_and_says_why(
    egret, policy, start, damage, cause
):
    client = start()
    damage(policy.path)
    said = egret("reload", status=2).stderr
    assert "the old policy stays in force" in said and cause in said
    assert client.get().status == 200
    record = egret.audit(event="policy")[-1]
    assert (record["agent"], record["result"]) == ("coder", "rejected") and cause in record[
        "detail"
    ]


@pytest.mark.parametrize("protocol", ["connect", "connect_http2"])
def test_streams_that_the_new_policy_denies_are_closed(egret, origin, policy, start, protocol):
    connect = getattr(start(), protocol)
    doomed, spared = (open_stream(origin, connect(), path) for path in ["/doomed", "/spared"])
    policy.write(f"allow: [{HOST}]", f"deny: [{HOST}/doomed]")
    egret("reload")
    (record,) = wait_until(
        lambda: [r for r in egret.audit() if r["outcome"] == "cut_off"], "one is cut"
    )
    assert record["path"] == "/doomed" and "closed by a new policy" in record["error"]
    with pytest.raises(ConnectionError):
        doomed()
    assert spared() == []


def test_a_request_that_has_no_answer_yet_gets_the_denial(egret, origin, policy, start):
    origin.routes["/"] = lambda exchange: exchange.await_cancel()
    waiting = start().connect().begin("GET", "/")
    wait_until(lambda: origin.requests, "it has arrived")
    policy.write()
    egret("reload")
    assert waiting.response().headers["Egret-Denied"] == "no_rule"


def test_a_tunnel_is_closed_when_its_address_is_no_longer_permitted(egret, policy, start):
    with socket.create_server(("203.0.113.5", 0)) as server:
        host, port = server.getsockname()
        rules = f"version: 1\nname: coder\nallow: [tcp: '{host}:{port}']\n"
        policy.path.write_text(rules + "upstream: {allow_cidrs: [203.0.113.0/24]}")
        with start().tunnel(host, port) as tunnel, server.accept()[0] as accepted:
            egret("reload")
            accepted.send(b"still open")
            assert tunnel.recv(100) == b"still open"
            policy.path.write_text(rules)
            egret("reload")
            with pytest.raises(ConnectionError):
                tunnel.recv(100)


def test_a_stream_is_closed_when_its_credential_is_taken_away(egret, origin, policy, start):
    egret("vault", "add", "API_KEY", input=KEY)
    policy.write(f"allow: [{HOST}]", CREDENTIAL)
    client = start()
    keyed = open_stream(origin, client.connect(), "/keyed", {"X-Api-Key": client.env["API_KEY"]})
    plain = open_stream(origin, client.connect(), "/plain")
    policy.write(f"allow: [{HOST}]")
    egret("reload")
    with pytest.raises(ConnectionError):
        keyed()
    assert plain() == [] and key_at_origin(origin, client) == client.env["API_KEY"]


def test_a_connection_verified_by_a_removed_ca_is_not_reused(
    egret, origin, policy, start, tmp_path
):
    connection = start().connect()
    assert connection.request("GET", "/").status == 200
    (tmp_path / "ca").mkdir()
    other = str(Authority(tmp_path / "ca").certificate)
    policy.path.write_text(
        policy.path.read_text().replace(str(origin.authority.certificate), other)
    )
    egret("reload")
    assert connection.request("GET", "/").status == 502


def test_allow_reaches_the_live_runs_of_its_policy(egret, policy, start):
    client = start()
    assert "applied" in egret("allow", "-c", policy.path, OTHER).stderr
    assert client.get(host=OTHER).status == 200
    egret.write_policy()
    assert "applied" not in egret("allow", "third.example.test").stderr


def test_a_rotated_value_takes_effect_by_itself(egret, origin, policy, start):
    egret("vault", "add", "API_KEY", input=KEY)
    policy.write(f"allow: [{HOST}]", CREDENTIAL)
    client = start()
    assert key_at_origin(origin, client) == KEY
    # The second has another shape, and so another phantom. The agent's own still works.
    for value in [NEW_KEY, "ghp_aMadeUpKeyOfAnotherShape0123456789abc"]:
        egret("vault", "add", "API_KEY", input=value)
        wait_until(lambda: key_at_origin(origin, client) == value, "it is used")  # noqa: B023
    client.get(f"/{KEY}/{NEW_KEY}")
    assert egret.audit()[-1]["path"] == "/[concealed:API_KEY]/[concealed:API_KEY]"
    assert [r["change"] for r in egret.audit(event="credential")] == ["rotated"] * 2


def test_a_source_that_fails_refuses_only_the_requests_that_need_it(egret, origin, policy, start):
    egret("vault", "add", "API_KEY", input=KEY)
    policy.write(f"allow: [{HOST}]", CREDENTIAL)
    client = start()
    stream = open_stream(origin, client.connect(), "/open", {"X-Api-Key": client.env["API_KEY"]})
    egret("vault", "delete", "API_KEY")
    wait_until(lambda: key_at_origin(origin, client) == 503, "it is refused")
    assert client.get().status == 200 and stream() == []
    assert "egret vault add API_KEY" in egret.audit(event="credential")[0]["detail"]
    egret("vault", "add", "API_KEY", input=NEW_KEY)
    wait_until(lambda: key_at_origin(origin, client) == NEW_KEY, "it is back")


def test_after_a_rekey_the_password_file_opens_the_vault_again(egret, origin, policy, start):
    password = egret.root / "password"
    password.write_text("first")
    egret.env.update(EGRET_VAULT_PASSWORD=None, EGRET_VAULT_PASSWORD_FILE=str(password))
    egret("vault", "add", "API_KEY", input=KEY)
    policy.write(f"allow: [{HOST}]", CREDENTIAL)
    client = start()
    egret("vault", "rekey", input="second")
    wait_until(lambda: key_at_origin(origin, client) == 503, "it is refused")
    password.write_text("second")
    wait_until(lambda: key_at_origin(origin, client) == KEY, "it is back")


def test_a_rotated_secret_file_takes_effect_by_itself(egret, origin, policy, start):
    secret = policy.path.with_name("key")
    secret.write_text(KEY)
    policy.write(f"allow: [{HOST}]", CREDENTIAL.replace("]}", '], source: "file:key"}'))
    client = start()
    secret.write_text(NEW_KEY + "\n")
    wait_until(lambda: key_at_origin(origin, client) == NEW_KEY, "it is used")


def test_sighup_reloads_a_serve_that_does_not_watch(policy, serve):
    served = serve("-c", policy.path, "--no-watch")
    policy.write(f"allow: [{OTHER}]")
    served.process.send_signal(signal.SIGHUP)
    await_allowed(served.client("coder"), OTHER)


def test_serve_follows_edits_in_place_and_by_rename_and_recovers(egret, policy, serve):
    served = serve("-c", policy.path, "--admin", "127.0.0.1:0")
    client = served.client("coder")
    policy.path.write_text(policy.text(f"allow: [{OTHER}]"))
    await_allowed(client, OTHER)
    policy.write("allow: [")
    served.await_saying("the old policy stays in force")
    assert served.metrics()["egret_last_reload_successful"] == 0
    assert client.get(host=OTHER).status == 200
    policy.write(f"allow: [{HOST}]")
    await_allowed(client, HOST)
    wait_until(lambda: served.metrics()["egret_last_reload_successful"] == 1, "all is well")
    results = [r["result"] for r in egret.audit(event="policy")]
    assert results == ["applied", "applied", "rejected", "applied"]


@pytest.mark.parametrize("named", ["", "coder.yaml"])
def test_serve_follows_a_kubernetes_symlink_swap(egret, policy, serve, named):
    volume = egret.root / "volume"

    def publish(version, rule):
        (volume / version).mkdir(parents=True)
        (volume / version / "coder.yaml").write_text(policy.text(f"allow: [{rule}]"))
        (volume / "..data_tmp").symlink_to(version)
        (volume / "..data_tmp").rename(volume / "..data")

    publish("..2030_01", HOST)
    (volume / "coder.yaml").symlink_to("..data/coder.yaml")
    client = serve("-c", volume / named).client("coder")
    publish("..2030_02", OTHER)
    await_allowed(client, OTHER)


def test_agents_come_and_go_with_the_files_of_a_folder(egret, origin, policy, serve):
    served = serve("-c", policy.path.parent)
    coder, guest = served.client("coder"), served.client("coder", login=False)
    kept, stream = coder.connect(), open_stream(origin, guest.connect(), "/open")

    policy.path.with_name("twin.yaml").write_text(policy.text())
    served.await_saying("no agent was added")
    policy.path.with_name("twin.yaml").write_text(
        policy_text(origin, "tester", f"allow: [{OTHER}]")
    )
    served.await_saying("to tester")
    assert served.client("tester").get(host=OTHER).status == 200
    assert guest.knock().status == 407, "the newcomer could pass for the first agent"

    policy.path.unlink()
    served.await_saying("removed coder")
    assert (coder.knock().status, guest.knock().status) == (407, 407)
    assert kept.request("GET", "/").status == 403
    with pytest.raises(ConnectionError):
        stream()


def test_one_bad_file_holds_up_no_other(egret, origin, policy, serve):
    second = policy.path.with_name("a.yaml")
    second.write_text(policy_text(origin, "tester"))
    served = serve("-c", policy.path.parent, "--no-watch")
    second.write_text("version: 1\nname: tester\n" + CREDENTIAL)
    policy.write(f"allow: [{OTHER}]")
    assert "API_KEY has no value" in egret("reload", status=2).stderr
    assert served.client("coder").get(host=OTHER).status == 200


def test_a_discovered_policy_is_not_applied_until_it_is_trusted(keyed, serve):
    served = serve()
    client = served.client()
    keyed.policy.write_text(keyed.policy.read_text().replace("/forbidden/", "/elsewhere/"))
    served.await_saying("has changed since it was trusted")
    assert client.get("/forbidden/x").status == 403
    keyed("trust")
    wait_until(lambda: client.get("/forbidden/x").status == 200, "it is applied")


def test_a_run_takes_a_workspace_policy_only_on_the_operators_word(keyed, inside):
    keyed.policy.write_text(keyed.policy.read_text().replace("/forbidden/", "/elsewhere/"))
    assert "egret trust" in keyed("reload", status=2).stderr
    keyed("trust")
    assert inside.get("/forbidden/x").status == 403
    keyed("reload", "project")
    assert inside.get("/forbidden/x").status == 200


def test_a_run_keeps_its_flags_and_says_what_must_wait(egret, policy):
    run = Inside(egret, "-c", policy.path, "--allow", OTHER)
    policy.write(CREDENTIAL, "sandbox: {env: {A: b}}")
    said = egret("reload").stderr
    assert "API_KEY waits for the next run" in said and "under `sandbox` wait" in said
    assert (run.get().status, run.get(host=OTHER).status) == (403, 200)


def test_a_port_that_a_new_rule_names_opens_for_a_name_resolved_before(egret, authority):
    with Origin(authority) as origin:
        egret.write_policy(origin.upstream())
        run = Inside(egret)
        address = run.resolve(HOST)
        egret("allow", f"{HOST}:8443")
        assert run.secure(run.dial((address, 8443))).version()


def test_reload_says_when_there_is_nothing_to_reload(egret, policy, serve):
    assert "no live run" in egret("reload", status=1).stderr
    serve("-c", policy.path)
    assert '"nobody"' in egret("reload", "nobody", status=2).stderr
    assert "that policy" in egret("reload", "-c", egret.root / "other.yaml", status=1).stderr
    egret("reload", egret.audit(event="run_start")[0]["run"])


def test_100_reloads_under_steady_load_lose_no_allowed_request(egret, origin, policy, serve):
    egret("vault", "add", "API_KEY", input=KEY)
    policy.write(f"allow: [{HOST}]", CREDENTIAL)
    served = serve("-c", policy.path, "--no-watch", "--threads", 2)
    client = served.client("coder")
    stream = open_stream(origin, client.connect(), "/open", client.with_key())
    done = threading.Event()

    def load(way):
        statuses = []
        connection = client.connect_http2() if way == "http2" else client.connect()
        while not done.is_set():
            connection = client.connect() if way == "fresh" else connection
            statuses.append(connection.request("POST", "/", client.with_key(), b"body").status)
        return statuses

    with ThreadPoolExecutor(4) as pool:
        loads = [pool.submit(load, way) for way in ["http1", "http1", "http2", "fresh"]]
        try:
            for number in range(100):
                seen = len(origin.requests)
                policy.write(f"allow: [{HOST}, host{number}.test]", CREDENTIAL)
                egret("reload")
                wait_until(lambda: len(origin.requests) > seen, "the load goes on")  # noqa: B023
        finally:
            done.set()
    statuses = [status for each in loads for status in each.result()]
    assert set(statuses) == {200} and stream() == []
    assert [r.headers["X-Api-Key"] for r in origin.requests] == [KEY] * (len(statuses) + 1)
    served.stop()
    assert len({r["policy_digest"] for r in egret.audit(event="policy")}) == 101
    assert [r["outcome"] for r in egret.audit()] == ["complete"] * (len(statuses) + 1)


@pytest.mark.parametrize("as_link", [False, True])
def test_no_new_value_comes_from_a_file_where_the_agent_can_write(egret, origin, as_link):
    secret, draft, elsewhere = egret.workspace / "key", egret.workspace / "new", egret.root / "file"
    secret.write_text(KEY)
    source = CREDENTIAL.replace("]}", '], source: "file:key"}')
    egret.write_policy(f"allow: [{HOST}]", source, origin.upstream())
    elsewhere.write_text(NEW_KEY)
    run = Inside(egret)
    egret("reload")
    assert key_at_origin(origin, run) == KEY

    draft.symlink_to(elsewhere) if as_link else draft.write_text(NEW_KEY)
    draft.rename(secret)
    wait_until(lambda: key_at_origin(origin, run) == 503, "it is refused")
    egret("reload", status=None)
    assert key_at_origin(origin, run) == 503
    assert {r.headers["X-Api-Key"] for r in origin.requests} == {KEY}
    assert "has changed where a run could write" in run.finish()


def test_a_misnamed_file_holds_up_no_removal_not_even_the_last(policy, serve):
    served = serve("-c", policy.path.parent)
    client = served.client("coder")
    policy.path.rename(policy.path.with_suffix(".yml"))
    served.await_saying("coder.yml is not read under that name")
    assert client.knock().status == 407
    policy.path.with_suffix(".yml").rename(policy.path)
    wait_until(lambda: client.knock().status == 200, "it is back")


def test_a_rejected_policy_is_applied_when_its_secret_arrives(policy, serve):
    served = serve("-c", policy.path)
    secret = policy.path.with_name("key")
    policy.write(f"allow: [{OTHER}]", CREDENTIAL.replace("]}", '], source: "file:key"}'))
    served.await_saying("No such file")
    os.mkfifo(secret)
    served.await_saying("read only at the start")
    secret.unlink()
    secret.write_text(KEY)
    await_allowed(served.client("coder"), OTHER)


def test_reloading_one_agent_leaves_the_others_edits_waiting(egret, origin, policy, serve):
    second = policy.path.with_name("tester.yaml")
    second.write_text(policy_text(origin, "tester"))
    served = serve("-c", policy.path.parent, "--no-watch")
    second.write_text(policy_text(origin, "tester", f"allow: [{OTHER}]"))
    policy.write(f"allow: [{OTHER}]")
    egret("reload", "coder")
    statuses = [served.client(name).get(host=OTHER).status for name in ["coder", "tester"]]
    assert statuses == [200, 403]
