"""Limits on time, requests, uploads, memory and processes, and rules' rates."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness.backends import every_backend, not_gvisor, only_gvisor
from harness.egret import wait_until
from harness.inside import Inside
from harness.served import policy_text
from harness.terminal import processes_naming

ALLOW = "allow: [api.example.test]"
CURL = "curl -s -o /dev/null -w '%{http_code} ' https://api.example.test/"
GLUTTON = "python3 -c 'import time; held = b\"x\" * (400 << 20); time.sleep(300)'"
BREEDER = """
    import os, time
    made = 0
    try:
        while made < 100:
            if os.fork() == 0:
                time.sleep(300)
            made += 1
    except BlockingIOError:
        pass
    print(made, flush=True)
    time.sleep(PAUSE)
"""


def breaches(egret):
    return [(r["limit"], r["action"]) for r in egret.audit(event="limit") if r["action"] != "warn"]


def assert_killed_by(egret, result, limit):
    assert result.returncode == 137, result.stderr
    assert f"was killed: the agent has reached its limit, {limit}: " in result.stderr
    assert breaches(egret) == [(limit, "kill")]
    (end,) = egret.audit(event="run_end")
    assert (end["exit_status"], end["cause"]) == (137, "limit")
    assert "sealed" in egret("audit", "verify", "--json").stdout


def refusal(response):
    return response.status, response.headers["Egret-Denied"]


def in_parallel(client, count):
    with ThreadPoolExecutor(16) as pool:
        connections = [client.connect() for _ in range(count)]
        return sorted(pool.map(lambda one: one.request("GET", "/").status, connections))


@every_backend
def test_max_duration_kills_all_that_the_command_started(egret, tmp_path):
    egret.write_policy("limits: {max_duration: 1s}")
    script = f"trap '' TERM; setsid sh -c 'sleep 300; : {tmp_path}' & sleep 300"
    assert_killed_by(egret, egret.sh(script, status=None), "max_duration")
    assert processes_naming(f": {tmp_path}") == []


def test_max_duration_that_denies_cuts_off_a_stream_and_a_reload_extends_it(
    egret, governed, origin
):
    @origin.route("/stream")
    def stream(exchange):
        exchange.begin()
        exchange.await_cancel()

    governed(ALLOW, "limits: {max_duration: 1h, on_limit: deny}")
    run = Inside(egret)
    call = run.connect().open("GET", "/stream", end=True).head()
    governed(ALLOW, "limits: {max_duration: 1s, on_limit: deny}")
    egret("reload")
    with pytest.raises(OSError):
        list(call.chunks())
    assert refusal(run.get()) == (403, "limit")
    assert egret.listing("ps")[0]["state"] == "expired"

    governed(ALLOW, "limits: {max_duration: 1h, on_limit: deny}")
    egret("reload")
    wait_until(lambda: run.get().status == 200, "it is served again")
    run.finish()
    assert run.process.returncode == 0


def test_the_last_request_within_the_limit_kills_nothing(egret, governed):
    governed(ALLOW, "limits: {max_requests: 2}")
    assert (
        egret.sh(f"{CURL}; curl -s https://other.example.test -o /dev/null; {CURL}").stdout
        == "200 200 "
    )
    assert breaches(egret) == []


def test_one_more_kills_the_run_even_if_the_command_ends_by_itself(egret, governed, origin):
    governed(ALLOW, "limits: {max_requests: 2}")
    assert_killed_by(egret, egret.sh(f"{CURL}; {CURL}; {CURL}", status=None), "max_requests")
    assert len(origin.requests) == 2
    assert egret.audit()[-1]["reason"] == "limit"


def test_a_count_is_exact_under_parallel_requests(egret, governed, origin):
    governed(ALLOW, "limits: {max_requests: 25, on_limit: deny}")
    run = Inside(egret)
    assert in_parallel(run, 60) == [200] * 25 + [403] * 35
    assert len(origin.requests) == 25
    assert egret.listing("ps")[0]["budgets"] == [
        {"limit": "max_requests", "max": "25", "used": "25", "percent": 100}
    ]
    assert "80% of max_requests is used: 20 of 25" in run.finish()
    assert (run.process.returncode, breaches(egret)) == (0, [("max_requests", "deny")])


def test_serve_refuses_exactly_on_many_threads_and_remembers_after_a_crash(
    egret, governed, origin, serve
):
    governed(ALLOW, "limits: {max_requests: 40/day, on_limit: kill}")
    served = serve("--threads", 4)
    assert in_parallel(served.client(), 15) == [200] * 15
    served.kill()
    client = serve("--threads", 4).client()
    assert in_parallel(client, 50) == [200] * 25 + [403] * 25
    assert len(origin.requests) == 40
    assert 86000 < int(client.get().headers["Retry-After"]) <= 86400


def test_each_agent_of_serve_has_counts_of_its_own_with_or_without_a_period(egret, origin, serve):
    folder = egret.root / "policies"
    folder.mkdir()
    for name in ("a", "b"):
        (folder / f"{name}.yaml").write_text(
            policy_text(origin, name, ALLOW, "limits: {max_requests: 1}")
        )
    served = serve("-c", folder)
    assert served.client("a").get().status == 200
    served.stop()
    served = serve("-c", folder)
    assert [served.client(name).get().status for name in "abb"] == [403, 200, 403]


def test_a_period_spans_runs_and_a_limit_without_one_does_not(egret, governed):
    governed(ALLOW, "limits: {max_requests: 1, on_limit: deny}")
    assert [egret.sh(CURL).stdout for _ in range(2)] == ["200 ", "200 "]
    governed(ALLOW, "limits: {max_requests: 1/day, on_limit: deny}")
    assert [egret.sh(CURL).stdout for _ in range(2)] == ["200 ", "403 "]


def test_a_count_that_cannot_be_kept_refuses_and_stops_the_next_run(egret, governed, origin):
    governed(ALLOW, "limits: {max_requests: 9/day}")
    run = Inside(egret)
    (count,) = egret.state.glob("limits/coder/*")
    count.write_text("not a count")
    assert refusal(run.get()) == (503, "limit_unavailable")
    assert "remove it to count from zero" in egret("run", "true", status=125).stderr
    assert origin.requests == []
    count.unlink()
    assert run.get().status == 200


def test_an_upload_that_would_not_fit_is_refused_whole(egret, governed, origin):
    governed(ALLOW, "limits: {max_upload: 1KiB, on_limit: deny}")
    run = Inside(egret)
    statuses = [run.connect().request("POST", "/", body=b"x" * n).status for n in (1000, 25, 24, 1)]
    assert statuses == [200, 403, 200, 403]
    assert [len(seen.body) for seen in origin.requests] == [1000, 24]


def test_an_open_ended_upload_is_cut_off_at_the_limit(egret, governed, origin):
    received = []

    @origin.route("/")
    def count(exchange):
        for chunk in exchange.chunks():
            received.append(len(chunk))

    governed(ALLOW, "limits: {max_upload: 100KiB}")
    result = egret.sh("curl -s -T - https://api.example.test/ </dev/zero; sleep 300", status=None)
    assert_killed_by(egret, result, "max_upload")
    assert sum(received) <= 100 << 10


def test_the_refused_piece_of_an_open_ended_upload_is_not_counted(egret, start):
    run = start(ALLOW, "limits: {max_upload: 1KiB, on_limit: deny}")
    call = run.connect().open("POST", "/")
    call.write(b"." * 2000)
    assert egret.outcome()["reason"] == "limit"
    assert run.connect().request("POST", "/", body=b"x" * 1024).status == 200


def test_a_rate_answers_429_whichever_rule_allows_and_never_kills(egret, governed, origin):
    governed(
        """
        allow:
          - api.example.test
          - {host: api.example.test, paths: [/slow/**], rate: 3/hour}
        limits: {max_requests: 100}
        """
    )
    run = Inside(egret)
    targets = ["/slow/1", "/slow/2", "/x/../slow/3", "/SLOW/4", "/fast"]
    responses = [run.get(target) for target in targets]
    assert [response.status for response in responses] == [200, 200, 200, 429, 200]
    assert responses[3].headers["Egret-Denied"] == "limit"
    assert 3500 < int(responses[3].headers["Retry-After"]) <= 3600
    assert len(origin.requests) == 4


def test_a_rate_has_room_again_after_its_period(egret, governed):
    governed("allow: [{host: api.example.test, rate: 1/s}]")
    run = Inside(egret)
    wait_until(lambda: run.get().status == 429, "the rate is reached")
    wait_until(lambda: run.get().status == 200, "it has room")


def test_serve_does_not_pretend_to_limit_memory(egret):
    egret.write_policy("limits: {max_memory: 1GiB}")
    assert "cannot enforce max_memory" in egret("serve", "--listen", "127.0.0.1:0", status=2).stderr


def test_the_plan_and_explain_show_limits(egret, governed):
    governed("allow: [{host: api.example.test, rate: 2/min}]", "limits: {max_pids: 50}")
    plan = egret("run", "--plan", "true").stdout
    assert "max_pids: 50, then kill" in plan and "rate: 2/min for api.example.test" in plan
    assert "2/min" in egret("policy", "explain", "GET", "api.example.test").stdout


@pytest.fixture
def checked_means(egret, means, backend):
    if backend == "netns":
        (check,) = [c for c in egret.listing("doctor") if c["check"] == "limits"]
        if means == "cgroup" and "no cgroup" in check["detail"]:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("root has no cgroups here")
        assert ("max_memory by a cgroup" in check["detail"]) == (means == "cgroup")


def one_way_each(test):
    """Under netns the tests' user has no cgroups, and root has. An engine makes its own."""
    ways = [
        "census",
        pytest.param("cgroup", marks=[pytest.mark.as_root, pytest.mark.backends("netns")]),
    ]
    return pytest.mark.usefixtures("checked_means")(pytest.mark.parametrize("means", ways)(test))


@every_backend
@one_way_each
def test_max_memory_kills_the_run(egret):
    egret.write_policy("limits: {max_memory: 96MiB}")
    assert_killed_by(egret, egret.sh(f"{GLUTTON}; sleep 300", status=None), "max_memory")


@every_backend
@one_way_each
def test_max_memory_that_denies_kills_only_the_glutton(egret):
    egret.write_policy("limits: {max_memory: 96MiB, on_limit: deny}")
    assert egret.sh(f"{GLUTTON}; echo $?").stdout == "137\n"
    assert breaches(egret) == [("max_memory", "deny")]


@one_way_each
def test_files_in_memory_count(egret):
    egret.write_policy("limits: {max_memory: 32MiB}")
    result = egret.sh("head -c 200M /dev/zero >/tmp/hoard; sleep 300", status=None)
    assert_killed_by(egret, result, "max_memory")


@one_way_each
def test_shared_pages_and_cached_files_are_not_a_breach(egret):
    egret.write_policy("limits: {max_memory: 128MiB, max_pids: 8}")
    program = """
        import os, time
        held = b"x" * (40 << 20)
        with open("large", "wb") as file:
            for _ in range(4):
                file.write(held)
                os.fsync(file.fileno())
        for _ in range(7):
            if os.fork() == 0:
                break
        time.sleep(0.3)
    """
    egret.python(program)
    assert breaches(egret) == []


@every_backend
@one_way_each
def test_max_pids_kills_the_run(egret):
    egret.write_policy("limits: {max_pids: 20}")
    assert_killed_by(egret, egret.python(BREEDER.replace("PAUSE", "300"), status=None), "max_pids")


@not_gvisor
@one_way_each
def test_max_pids_that_denies_refuses_just_the_one_too_many(egret):
    egret.write_policy("limits: {max_pids: 20, on_limit: deny}")
    assert egret.python(BREEDER.replace("PAUSE", "0.6")).stdout == "19\n"
    assert breaches(egret) == [("max_pids", "deny")]


@only_gvisor
def test_a_limit_that_cannot_be_enforced_stops_the_run_from_starting(egret):
    egret.write_policy("limits: {max_pids: 20, on_limit: deny}")
    result = egret.sh("echo started", status=125)
    assert result.stdout == "" and "max_pids cannot be enforced" in result.stderr


@pytest.mark.as_root
def test_root_without_cgroups_cannot_have_forks_refused(egret):
    egret.write_policy("limits: {max_pids: 20, on_limit: deny}")
    hidden = ["unshare", "--mount", "sh", "-c", 'umount -R /sys/fs/cgroup && exec "$@"', "-"]
    command, egret.command = egret.command, lambda *words: hidden + command(*words)
    assert "no pids cgroup can be had" in egret("run", "true", status=125).stderr


@pytest.mark.as_root
@pytest.mark.parametrize("means", ["cgroup"])
def test_no_cgroup_is_left_when_egret_is_killed(egret, checked_means):
    egret.write_policy("limits: {max_memory: 64MiB, max_pids: 20}")
    process = egret.start(
        "run", "sh", "-c", "grep -o 'egret-run-[0-9a-f]*' /proc/self/cgroup; sleep 300"
    )
    name = process.stdout.readline().strip()

    def left():
        return [folder for folder, _, _ in os.walk("/sys/fs/cgroup") if Path(folder).name == name]

    assert left()
    process.send_signal(signal.SIGKILL)
    wait_until(lambda: not left(), "its cgroups are gone")


def test_blinding_the_census_ends_the_run(egret):
    egret.write_policy("limits: {max_memory: 64MiB}")
    program = "import resource as r, time; r.prlimit(1, r.RLIMIT_NOFILE, (3, 3)); time.sleep(300)"
    assert "cannot count what the sandbox uses" in egret.python(program, status=125).stderr


def test_suspending_egret_does_not_stop_the_clock(egret, terminal):
    egret.write_policy("limits: {max_duration: 2s}")
    terminal.type("egret run sh -c 'setsid sleep 300 & kill -STOP $$'\n", then="Stopped")
    terminal.expect("was killed: .* max_duration")


def test_a_longer_duration_does_not_undo_a_stop(egret, governed, serve):
    governed(ALLOW, "limits: {max_duration: 1s}")
    client = serve("--no-watch").client()
    egret("stop", "coder")
    wait_until(lambda: refusal(client.get()) == (403, "limit"), "its time is up")
    governed(ALLOW, "limits: {max_duration: 1h}")
    egret("reload")
    wait_until(lambda: refusal(client.get()) == (403, "stopped"), "only the stop is left")
