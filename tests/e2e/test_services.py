"""`sandbox.services`."""

import glob
import json
import signal

import pytest
from harness.backends import containers, every_backend
from harness.egret import PATIENCE, wait_until


def use(egret, services, *sections):
    egret.write_policy(f"sandbox: {json.dumps({'services': services})}", *sections)


def appears(egret, name):
    return wait_until((egret.workspace / name).exists, f"{name} is there")


def test_a_program_uses_a_fresh_postgresql_and_redis(egret):
    use(egret, ["postgres", "redis"])
    script = """
        psql -qc 'create table t (n int); insert into t values (20), (22)'
        psql "$DATABASE_URL" -Atc 'select sum(n) from t'
        redis-cli -u "$REDIS_URL" incr runs
    """
    for _ in range(2):
        run = egret.sh(script)
        assert (run.stdout, run.stderr) == ("42\n1\n", "")


@containers
def test_postgresql_runs_in_a_container(egret, engine, backend):
    top = max(glob.glob("/usr/lib/postgresql/*"))
    programs = [f"{top}/bin/{name}" for name in ("initdb", "postgres", "psql")]
    modules = [f"{top}/lib/{name}.so" for name in ("plpgsql", "dict_snowball")]
    image = engine.image(
        programs=["sh", "id", *programs, *modules],
        paths=["/bin/sh", top.replace("/lib/", "/share/"), "/usr/share/zoneinfo/UTC"],
    )
    egret.flags = [f"--backend={backend}", f"--image={image}"]
    use(egret, ["postgres"])
    assert egret("run", programs[-1], "-Atc", "select 6 * 7").stdout == "42\n"


def test_the_cautious_preset_asks_about_psql_once_and_not_about_the_server(egret):
    use(egret, {"db": {"preset": "postgres", "port": 5544}}, "commands: {preset: cautious}")
    run = egret.start("run", "psql", "-Atc", "show port")
    (held,) = egret.held()
    egret("approve", held["id"])
    assert run.communicate(timeout=PATIENCE)[0] == "5544\n"


@every_backend
def test_services_start_in_order_and_are_stopped_with_the_run(egret):
    first = {
        "run": 'trap "echo $WORD >stopped; exit" TERM; echo hello; touch $SERVICE_DIR/up; '
        "sleep 300 & wait",
        "ready": "test -e $SERVICE_DIR/up",
        "env": {"WORD": "bye"},
    }
    web = {
        "run": "cd /run/services && test -e first/up && "
        "python3 -m http.server -b 127.0.0.1 $SERVICE_PORT",
        "port": 8000,
        "exports": {"WEB": "http://127.0.0.1:{port}"},
    }
    use(egret, {"first": first, "web": web})
    run = egret.sh('curl -s $WEB/first.log; echo "[$WORD]"; exit 3', status=3)
    assert (run.stdout, run.stderr) == ("hello\n[]\n", "")
    assert (egret.workspace / "stopped").read_text() == "bye\n"
    assert egret.audit("--deny", event=None) == []


@pytest.mark.parametrize(
    ("service", "said"),
    [
        (
            {"run": r"printf 'no \033[2Jroom'; exit 7", "port": 9},
            "ended with status 7 before it was ready\nits output ends:\n  | no \\x1b[2Jroom",
        ),
        ({"run": "true", "port": 9}, "must stay in the foreground"),
        ({"run": ["nothing"]}, "cannot start: nothing: command not found"),
        ({"run": "sleep 300", "ready": ["nothing"]}, "nothing: command not found"),
        ({"run": "sleep 300", "port": 9, "timeout": "1s"}, "nothing listens on port 9"),
        ({"run": "sleep 300", "ready": "sleep 300", "timeout": "1s"}, "has not succeeded"),
    ],
)
def test_a_service_that_is_never_ready_stops_the_run(egret, service, said):
    use(egret, {"db": service})
    told = egret("run", "touch", "ran", status=125).stderr
    assert "the service db " in told and said in told
    assert not (egret.workspace / "ran").exists()


@every_backend
def test_one_that_ends_later_is_reported(egret):
    use(egret, {"db": {"run": "until test -e ran; do sleep 0.02; done; echo full; exit 4"}})
    run = egret.start("run", "sh", "-c", "touch ran; cat")
    assert run.stderr.readline() == "egret: the service db ended with status 4\n"
    run.communicate(timeout=PATIENCE)
    (record,) = egret.audit(event="sandbox")
    assert run.returncode == 0
    assert record["kind"] == "service_ended" and record["detail"].endswith("| full")


@every_backend
def test_ctrl_c_ends_the_wait(egret, terminal):
    use(egret, {"db": {"run": "touch up; sleep 300", "port": 9, "timeout": "1h"}})
    terminal.type("egret run touch ran\n")
    appears(egret, "up")
    terminal.type("\x03", then="outer> ")
    assert egret.audit(event="run_end")[0]["exit_status"] == 128 + signal.SIGINT
    assert not (egret.workspace / "ran").exists()


@every_backend
def test_ctrl_c_for_the_command_spares_the_services(egret, terminal):
    use(egret, {"redis": {"run": "python3 -m http.server -b 127.0.0.1 8000", "port": 8000}})
    # In a container the signal can come later than keys that were typed after it.
    awaits_it = "trap c=1 INT; echo go$?; until [ $c ]; do sleep 0.05; done; echo caught$c"
    script = f"{awaits_it}; read _; curl -sI 127.0.0.1:8000"
    terminal.type(f"egret run sh -c '{script}'\n", then="go0")
    terminal.type("\x03", then="caught1")
    terminal.type("\n", then="200 OK")


def test_one_that_ignores_sigterm_is_killed_and_a_kill_gives_no_grace(egret):
    stubborn = "trap 'touch asked' TERM; touch up; while :; do sleep 0.02; done"
    use(egret, {"db": {"run": stubborn, "ready": "test -e up"}})
    egret("kill", egret.detach("sleep", "300"))
    assert not (egret.workspace / "asked").exists()
    (egret.workspace / "up").unlink()
    egret("run", "true")
    assert (egret.workspace / "asked").exists()


def test_a_service_is_behind_the_same_fences(egret):
    script = "curl -s http://api.example.test; ls; touch /usr/a; touch done; sleep 300"
    use(egret, {"db": {"run": script, "ready": "test -e done"}}, "commands: {deny: [ls]}")
    output = egret("run", "cat", "/run/services/db.log").stdout
    assert "refused to run `ls`" in output and "/usr/a" in output
    assert [record["reason"] for record in egret.audit()] == ["no_rule"]


@pytest.mark.parametrize(
    ("section", "said"),
    [
        ("services: [postgress]", 'did you mean "postgres"'),
        ("services: [redis, redis]", "listed twice"),
        ("services: {a: redis, b: redis}", "a has port 6379 already"),
        ("services: {a: {port: 1}}", "needs `run`"),
        ("services: {../a: redis}", "a service's name"),
        ("services: {redis: {port: 443}}", "egret itself uses port 443"),
        ("services: {a: {run: x, exports: {A: '{port}'}}}", "so set `port`"),
        ("services: {redis: {timeout: 0s}}", "from 1s to 1h"),
        ("services: [redis], host_ports: [6379]", "in `host_ports` too"),
    ],
)
def test_a_mistake_is_named(egret, section, said):
    egret.policy.write_text(f"version: 1\nsandbox: {{{section}}}\n")
    assert said in egret("validate", status=2).stderr
