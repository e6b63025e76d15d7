"""The measurements of a fleet."""

import shutil
import statistics
import subprocess
import time
from contextlib import ExitStack

from .gateway import Egret, Installation
from .lab import HOST, RELAY_CORE, pinned
from .loads import Requests
from .postgres import Postgres
from .rows import Row, compared, in_rounds, ratios

GATEWAYS, REQUESTS_A_SECOND, SECONDS = 100, 5, 30


def cpu_beside_lone(postgres: Postgres, lone: Egret, load: Requests, rounds: int) -> Row:
    """A round lasts until its records have been shipped, so that none of that work goes unseen."""
    member = Egret(postgres.lab, postgres.installation())

    def cost(gateway: Egret) -> float:
        before = gateway.cpu_seconds()
        load.send(gateway, load.requests)
        time.sleep(1.5)
        return (gateway.cpu_seconds() - before) / load.requests

    ours, theirs = in_rounds([member, lone], cost, rounds)
    member.end()
    if int(postgres.sql("SELECT count(*) FROM egret.records")) < 2 * rounds * load.requests:
        raise SystemExit("bench: the fleet's database lacks records")
    work = "1 KiB GET in a fleet, under a shared budget"
    return compared(work, ours, theirs, "a lone gateway's CPU", 1.15)


def intake_beside_copy(postgres: Postgres, load: Requests, rounds: int) -> Row:
    """One real chain is shipped again and again, as if its gateway had died and sent none."""
    lone = Installation(postgres.lab, postgres.binary)
    gateway = Egret(postgres.lab, lone)
    load.send(gateway, 3 * load.requests)
    gateway.end()
    (chain,) = lone.state.glob("audit/*/*.jsonl")
    records = chain.read_bytes().count(b"\n")
    shipper = postgres.installation()
    shutil.copytree(lone.state / "audit", shipper.state / "audit")
    shutil.copy(lone.state / "audit.key", shipper.state)
    outbox = shipper.state / "fleet" / postgres.sql("SELECT id FROM egret.about") / "outbox"
    outbox.mkdir(parents=True)
    postgres.sql("CREATE TABLE plain (line text)")

    def seconds(is_ours: bool) -> float:
        postgres.sql(
            "TRUNCATE plain, egret.gateways, egret.records CASCADE" if is_ours else "TRUNCATE plain"
        )
        (outbox / chain.stem.rpartition("-")[2]).write_text("egret-outbox 1\n")
        start = time.perf_counter()
        if is_ours:
            ship = [str(postgres.binary), "fleet", "ship", "-c", str(shipper.policy)]
            subprocess.run(
                pinned(RELAY_CORE, ship), env=shipper.env, check=True, capture_output=True
            )
        else:
            postgres.sql(
                f"\\copy plain FROM '{chain}' (FORMAT csv, QUOTE E'\\1', DELIMITER E'\\2')"
            )
        return time.perf_counter() - start

    ours, theirs = in_rounds([True, False], seconds, rounds)
    if int(postgres.sql("SELECT count(*) FROM egret.records")) != records:
        raise SystemExit("bench: the fleet's database lacks records")
    size = postgres.sql(
        "SELECT sum(pg_total_relation_size(relid)) FROM pg_partition_tree('egret.records')"
    )
    result = (
        f"{records / statistics.median(ours):,.0f} records a second, "
        f"{ratios(ours, theirs)[1]:.2f}× the time of `COPY` into a bare table; "
        f"{int(size) / records:.0f} bytes a record"
    )
    return Row("The database's intake, on one core", result, "none", True)


def crowd(postgres: Postgres) -> Row:
    """Many quiet gateways cost the database more than their records do."""
    member = postgres.installation()
    member.command("vault", "unlock", "--for", "10m")
    env = {name: member.env[name] for name in ("PATH", "HOME")}
    url = f"https://{HOST}/v1/small?[1-100000]"
    client = f'curl -s --rate {REQUESTS_A_SECOND}/s -H "Authorization: Bearer $KEY" "{url}"'
    quiet = subprocess.DEVNULL
    stored = "SELECT coalesce(sum(records), 0) FROM egret.files"
    idle_memory = postgres.private_mib()
    with ExitStack() as runs:
        runs.callback(member.command, "vault", "lock")
        for started in range(1, GATEWAYS + 1):
            command = [*member.run, "sh", "-c", client]
            run = subprocess.Popen(command, env=env, stdin=quiet, stdout=quiet, stderr=quiet)
            runs.callback(runs.enter_context(run).kill)
            while (
                int(postgres.sql("SELECT count(*) FROM egret.runs WHERE ended IS NULL")) < started
            ):
                if run.poll() is not None:
                    raise SystemExit("bench: a gateway did not join")
        time.sleep(5)
        records, cpu = int(postgres.sql(stored)), postgres.cpu_seconds()
        time.sleep(SECONDS)
        cpu, records = postgres.cpu_seconds() - cpu, int(postgres.sql(stored)) - records
        memory = (postgres.private_mib() - idle_memory) / GATEWAYS

        postgres.owner.command("kill", "bench", "-c", str(postgres.owner.policy))
    postgres.owner.command("restart", "bench", "-c", str(postgres.owner.policy))
    count, slowest = postgres.sql(
        """SELECT count(*), extract(epoch FROM max((record->>'time')::timestamptz) - max(given))
           FROM egret.log, egret.orders
           WHERE record->>'event' = 'control' AND message::json->>'command' = 'kill'"""
    ).split("|")
    result = (
        f"{cpu / SECONDS:.1%} of a core for {records / SECONDS:,.0f} records a second, and "
        f"{memory:.1f} MiB for each connection. "
        f"A kill reached {count} in {float(slowest) * 1e3:.0f} ms"
    )
    work = (
        f"The database under {GATEWAYS} gateways, each with {REQUESTS_A_SECOND} requests a second"
    )
    return Row(work, result, "a kill in under 1 s", int(count) == GATEWAYS and float(slowest) < 1)
