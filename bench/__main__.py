"""Prints the benchmark's tables. Start it with scripts/bench."""

import argparse
import resource
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from . import fleet_rows, log_rows, rows
from .gateway import Egret, Installation
from .lab import HTTP2_HOST, Lab
from .large_log import LargeLog
from .loads import Connections, Download, Requests
from .postgres import Postgres
from .relays import Haproxy, Mitmproxy, Nginx, Squid


class Bench:
    """Each contender starts when a row first needs it."""

    def __init__(self, lab: Lab, binary: Path, rounds: int, records: int) -> None:
        self.lab, self.binary, self.rounds, self.records = lab, binary, rounds, records
        lab.start_origin(binary.with_name("bench-events"))
        self.http1 = Requests("1 KiB GET, HTTP/1.1, 64 connections", 25_000, ["--h1", "-c64"])
        streams = ["-c8", "-m8"]
        self.http2 = Requests("The same over HTTP/2", 25_000, streams, host=HTTP2_HOST)
        self.mixed = Requests("The same, from HTTP/2 to an HTTP/1.1 origin", 25_000, streams)
        body = ["-d", str(lab.workspace / "upload.json"), "-H", "Content-Type: application/json"]
        self.post = Requests("200 KiB JSON POST", 1200, ["--h1", "-c16", *body], "/v1/upload")
        self.model = replace(self.post, work="The same as a call to a model", path="/v1/messages")
        self.download = Download("256 MiB download", 1)
        self.handshakes = Connections("A new TLS connection for each request", 128, lab)

    @cached_property
    def egret(self) -> Egret:
        return Egret(self.lab, Installation(self.lab, self.binary))

    @cached_property
    def nginx(self) -> Nginx:
        return Nginx(self.lab)

    @cached_property
    def haproxy(self) -> Haproxy:
        return Haproxy(self.lab)

    @cached_property
    def log(self) -> LargeLog:
        return LargeLog(self.lab.folder / "large-log", self.records)

    @cached_property
    def postgres(self) -> Postgres:
        return Postgres(self.lab, self.binary)

    def fresh_pair(self) -> tuple[Egret, Nginx]:
        """For memory, which earlier work would have left its mark on."""
        return Egret(self.lab, Installation(self.lab, self.binary)), Nginx(self.lab)

    def large_policy(self) -> rows.Row:
        large = Egret(self.lab, Installation(self.lab, self.binary, 10_000, 500))
        return rows.cpu_of_large_policy(large, self.egret, self.http1, self.rounds)

    def print_peers(self) -> None:
        relays = [self.nginx, self.egret, self.haproxy, Squid(self.lab), Mitmproxy(self.lab)]
        print(f"\n| CPU a request | {' | '.join(relay.name for relay in relays)} |")
        print("|---" * (len(relays) + 1) + "|")
        for load in (self.http1, self.post, self.download, self.handshakes):
            print(rows.cpu_of_all(relays, load, max(self.rounds // 5, 2)), flush=True)


USUAL: dict[str, Callable[[Bench], rows.Row]] = {
    "idle": lambda b: rows.idle_connections_beside(b.lab, *b.fresh_pair()),
    "memory": lambda b: rows.slow_reader_beside(*b.fresh_pair()),
    "http1": lambda b: rows.cpu_beside(b.egret, b.nginx, b.http1, 1.0, b.rounds),
    "http2": lambda b: rows.cpu_beside(b.egret, b.haproxy, b.http2, 1.0, b.rounds),
    "mixed": lambda b: rows.cpu_beside(b.egret, b.haproxy, b.mixed, 1.25, b.rounds),
    "post": lambda b: rows.cpu_beside(b.egret, b.nginx, b.post, 1.25, b.rounds),
    "model": lambda b: rows.cpu_beside(b.egret, b.nginx, b.model, 1.25, b.rounds),
    "download": lambda b: rows.cpu_beside(b.egret, b.nginx, b.download, 1.25, b.rounds),
    "handshake": lambda b: rows.cpu_beside(b.egret, b.nginx, b.handshakes, 1.1, b.rounds),
    "events": lambda b: rows.event_delay_beside(b.lab, b.egret, b.nginx, max(b.rounds // 3, 2)),
    "policy": Bench.large_policy,
    "fleet": lambda b: fleet_rows.cpu_beside_lone(b.postgres, b.egret, b.http1, b.rounds),
    "start": lambda b: rows.start_beside_bwrap(Installation(b.lab, b.binary), 2 * b.rounds),
    "review": lambda b: rows.review_start_beside_find(b.lab, b.binary, b.rounds),
    "kill": lambda b: rows.kill_beside_bwrap(Installation(b.lab, b.binary), b.rounds),
}
ROWS: dict[str, Callable[[Bench], rows.Row]] = {
    **USUAL,
    "intake": lambda b: fleet_rows.intake_beside_copy(b.postgres, b.http1, max(b.rounds // 3, 2)),
    "crowd": lambda b: fleet_rows.crowd(b.postgres),
    "query": lambda b: log_rows.indexed_query(b.binary, b.log),
    "verify": lambda b: log_rows.verification(b.binary, b.log),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("binary", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--rounds", type=int, default=25)
    parser.add_argument("--records", type=int, default=10_000_000, help="for query and verify")
    parser.add_argument(
        "rows",
        nargs="*",
        metavar="ROW",
        help="the default is all but intake, crowd, query and verify",
    )
    options = parser.parse_intermixed_args()
    if options.rounds < 2:
        parser.error("--rounds takes 2 or more")
    if options.records < 1000:
        parser.error("--records takes 1000 or more")
    chosen = options.rows or [*USUAL, "peers"]
    if not set(chosen) <= {*ROWS, "peers"}:
        parser.error(f"the rows are {', '.join(ROWS)} and peers")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    all_met = True
    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:
        bench = Bench(lab, options.binary, options.rounds, options.records)
        print("| Work | egret | Target |\n|---|---|---|")
        for row in (measure(bench) for name, measure in ROWS.items() if name in chosen):
            all_met &= row.met
            verdict = row.target + ("" if row.met else ": MISSED")
            print(f"| {row.work} | {row.result} | {verdict} |", flush=True)
        if "peers" in chosen:
            bench.print_peers()
    return 0 if all_met else 1


if __name__ == "__main__":
    raise SystemExit(main())
