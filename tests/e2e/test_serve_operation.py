"""`egret serve` as a service: threads, draining, health, metrics and logs."""

import contextlib
import json
import os
import pathlib
import resource
import shutil
import signal
import socket
import subprocess
import threading
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.egret import KEY, PATIENCE, wait_until
from harness.inside import HOST

ADMIN = ["--admin", "127.0.0.1:0"]


@pytest.fixture
def release(origin):
    """The origin's /slow sends one piece at once, and the next when this is set."""
    event = threading.Event()

    @origin.route("/slow")
    def slow(exchange):
        exchange.begin()
        exchange.write(b"first\n")
        event.wait(PATIENCE)
        exchange.write(b"second")
        exchange.end()

    yield event
    event.set()


def begin_slow(connection):
    chunks = connection.open("GET", "/slow", end=True).head().chunks()
    assert next(chunks) == b"first\n"
    return chunks


def is_refused(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) != 0


def test_by_default_there_is_a_thread_for_each_core(keyed, serve):
    assert serve(*ADMIN).metrics()["egret_threads"] == len(os.sched_getaffinity(0))


def test_many_threads_write_one_whole_chain(keyed, origin, serve):
    served = serve("--threads", 4)
    client = served.client()

    def fetch(number):
        connection = client.connect()
        return [
            connection.request("GET", f"/{number}/{i}", client.with_key()).status for i in range(25)
        ]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(fetch, range(8))) == [[200] * 25] * 8
    served.stop()
    records = keyed.audit()
    assert sorted(r["path"] for r in records) == sorted(r.target for r in origin.requests)
    assert {r["outcome"] for r in records} == {"complete"}
    keyed("audit", "verify")


def test_connections_are_spread_over_the_threads(keyed, origin, serve):
    # Each thread has its own connections to origins, so the origin can count the threads.
    client = serve("--threads", 3).client()
    for connection in [client.connect() for _ in range(6)]:
        assert connection.request("GET", "/").status == 200
    assert origin.connections == 3


@pytest.mark.parametrize("protocol", ["connect", "connect_http2"])
def test_sigterm_lets_requests_finish_and_seals_the_log(keyed, serve, release, protocol):
    served = serve(*ADMIN)
    client = served.client()
    idle = client.connect()
    chunks = begin_slow(getattr(client, protocol)())
    assert served.ask_admin("/readyz")[0] == 200 and keyed("health")

    served.process.send_signal(signal.SIGTERM)
    served.await_saying("stopping, with 1 request in progress")
    assert is_refused(served.listeners[0])
    assert served.ask_admin("/readyz") == (503, "the gateway is stopping\n")
    assert served.ask_admin("/healthz")[0] == 200
    assert "not ready: the gateway is stopping" in keyed("health", status=1).stdout

    release.set()
    assert list(chunks) == [b"second"]
    served.wait()
    idle.close()
    assert keyed.outcome()["outcome"] == "complete"
    assert keyed.audit(event="run_end")[0]["requests"] == 1
    assert "1 sealed" in keyed("audit", "verify").stdout
    assert "no `egret serve` is running" in keyed("health", status=1).stderr


def test_while_draining_clients_are_told_to_go(keyed, serve, release):
    served = serve("--threads", 1)
    client = served.client()
    http1, http2 = client.connect(), client.connect_http2()
    chunks = begin_slow(client.connect())
    served.process.send_signal(signal.SIGTERM)
    wait_until(lambda: "ConnectionTerminated" in str(http2.events), "GOAWAY has come")
    response = http1.request("GET", "/")
    assert (response.status, response.headers["Connection"]) == (200, "close")
    release.set()
    assert list(chunks) == [b"second"]
    served.wait()


@pytest.mark.parametrize(("drain", "signals"), [("1s", 1), ("1h", 2)])
def test_the_deadline_or_a_second_signal_cuts_off_the_rest(keyed, serve, release, drain, signals):
    served = serve("--drain", drain)
    chunks = begin_slow(served.client().connect())
    served.process.send_signal(signal.SIGTERM)
    if signals == 2:
        served.await_saying("stopping")
        served.process.send_signal(signal.SIGINT)
    served.wait()
    with pytest.raises(ConnectionError):
        list(chunks)
    assert "cutting off 1 request" in served.said
    record = keyed.outcome()
    assert (record["outcome"], record["error"]) == ("cut_off", "the gateway stopped")
    keyed("audit", "verify")


def test_a_killed_serve_is_not_taken_for_a_live_one(keyed, serve):
    process = serve().process
    process.kill()
    process.wait()
    keyed("health", status=1)
    assert list((keyed.state / "runs").iterdir()) == []


def test_a_gateway_that_cannot_write_its_log_is_not_ready(keyed, origin, serve):
    served = serve(*ADMIN)
    client = served.client()
    (chain,) = keyed.state.glob("audit/*/*.jsonl")
    chain.parent.chmod(0o500)
    chain.parent.rename(chain.parent.with_name("moved"))
    chain.parent.parent.chmod(0o500)
    assert client.get().headers["Egret-Denied"] == "audit_unavailable"
    assert served.ask_admin("/readyz") == (503, "the audit log cannot be written\n")

    chain.parent.parent.chmod(0o700)
    chain.parent.with_name("moved").rename(chain.parent)
    wait_until(lambda: served.ask_admin("/readyz")[0] == 200, "it is ready again")
    assert origin.requests == [] and client.get().status == 200


def test_connections_past_the_limit_are_turned_away_and_service_resumes(keyed, serve):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    served = serve(*ADMIN, "--threads", 1, preexec_fn=limit)
    client = served.client()
    held = [client.dial() for _ in range(16)]
    with pytest.raises(ConnectionError):
        client.get()
    for connection in held:
        connection.close()
    wait_until(lambda: served.metrics()["egret_connections"] == 0, "they are closed")
    assert client.get().status == 200
    assert keyed.audit(event="connect")[0]["reason"] == "too_many_connections"


def test_metrics_count_what_the_log_records(keyed, serve):
    served = serve(*ADMIN)
    client = served.client()
    client.connect().request("POST", "/", client.with_key(), b"12345")
    client.get("/forbidden/x")
    client.get(host="other.example.test", headers=client.with_key())
    served.client(login=("a", "b")).knock()
    expected = {
        'egret_requests_total{agent="project",decision="allow"}': 2,
        'egret_requests_total{agent="project",decision="deny"}': 1,
        'egret_denials_total{agent="project",reason="deny_rule"}': 1,
        'egret_refused_connections_total{agent="",reason="proxy_auth"}': 1,
        'egret_credential_uses_total{agent="project",credential="API_KEY"}': 1,
        'egret_findings_total{agent="project",finding="phantom_misuse"}': 1,
        'egret_outcomes_total{agent="project",outcome="complete"}': 2,
        'egret_body_bytes_total{agent="project",direction="out"}': 5,
        'egret_body_bytes_total{agent="project",direction="in"}': 6,
        'egret_request_duration_seconds_bucket{agent="project",le="+Inf"}': 2,
        'egret_requests_in_progress{agent="project"}': 0,
    }
    wait_until(lambda: served.metrics().items() >= expected.items(), f"the metrics have {expected}")
    assert served.ask_admin("/")[0] == 404


def test_a_real_prometheus_scrapes_the_metrics(egret, origin, serve):
    name = 'a "quoted" \\ name'
    egret.write_policy(f"name: {json.dumps(name)}", f"allow: [{HOST}]", origin.upstream())
    served = serve(*ADMIN)
    assert served.client().get().status == 200
    subprocess.run(
        ["promtool", "check", "metrics"],
        input=served.ask_admin("/metrics")[1],
        text=True,
        check=True,
    )

    job = {
        "job_name": "egret",
        "scrape_interval": "1s",
        "static_configs": [{"targets": [served.admin]}],
    }
    (egret.root / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    address = "127.0.90.1:9090"

    def query(expression):
        url = f"http://{address}/api/v1/query?query={urllib.parse.quote(expression)}"
        with contextlib.suppress(OSError), urllib.request.urlopen(url, timeout=PATIENCE) as reply:
            return json.load(reply)["data"]["result"]

    words = [
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        f"--web.listen-address={address}",
    ]
    with subprocess.Popen(
        ["prometheus", *words], cwd=egret.root, stderr=subprocess.DEVNULL
    ) as prometheus:
        try:
            (sample,) = wait_until(
                lambda: query('egret_requests_total{decision="allow"}'), "it has scraped"
            )
        finally:
            prometheus.kill()
    assert (sample["metric"]["agent"], sample["value"][1]) == (name, "1")


def test_an_admin_listener_on_the_agents_network_is_warned_of(keyed, serve):
    serve("--listen", "203.0.113.1:0", "--admin", "0.0.0.0:0").await_saying("agents may be able")
    assert "warning" not in serve("--listen", "203.0.113.1:0", "--admin", "203.0.113.2:0").said


def test_messages_can_be_json_and_stdout_a_copy_of_the_log(keyed, serve):
    served = serve("--log-format", "json", "--audit-stdout")
    served.client().get(f"/?key={KEY}")
    keyed.policy.write_text("version: 1\nalow: []\n")
    served.await_saying("the old policy stays in force")
    served.stop()

    messages = [json.loads(line) for line in served.err]
    assert all(list(message) == ["time", "level", "message"] for message in messages)
    assert [m["level"] for m in messages if "alow" in m["message"]] == ["error"]
    (chain,) = keyed.state.glob("audit/*/*.jsonl")
    assert "".join(served.out) == chain.read_text() and KEY not in "".join(served.out)


def test_a_failure_to_start_is_json_too(egret):
    said = json.loads(egret("serve", "--log-format", "json", status=2).stderr)
    assert said["level"] == "error" and "egret.yaml" in said["message"]


@pytest.mark.parametrize("reader", ["stalls", "leaves"])
def test_a_reader_of_stdout_cannot_hold_up_requests(keyed, origin, reader):
    port = 13129 + (reader == "leaves")
    process = keyed.start("serve", "--audit-stdout", "--listen", f"127.0.0.1:{port}")
    while "listening on" not in process.stderr.readline():
        assert process.poll() is None
    if reader == "leaves":
        process.stdout.close()
    script = f'{keyed("env").stdout} curl -sS "https://{HOST}/{"x" * 3000}/[1-50]"'
    subprocess.run(["sh", "-c", script], check=True, capture_output=True, timeout=PATIENCE)
    process.terminate()
    assert (process.wait(PATIENCE), len(origin.requests)) == (0, 50)


def test_systemd_is_told_when_it_is_ready_and_when_it_stops(keyed, serve):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        name = f"egret-test-{os.getpid()}"
        systemd.bind("\0" + name)
        systemd.settimeout(PATIENCE)
        serve(env={"NOTIFY_SOCKET": "@" + name}).stop()
        assert [systemd.recv(100), systemd.recv(100)] == [b"READY=1", b"STOPPING=1"]


def test_the_control_socket_works_in_a_state_folder_with_a_long_path(keyed, serve):
    long = pathlib.Path(keyed.root, "x" * 120)
    shutil.move(keyed.state, long)
    keyed.env["EGRET_HOME"] = str(long)
    serve()
    assert keyed("health").stdout.endswith(": ready\n")
