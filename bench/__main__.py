"""Prints the benchmark's table. Start it with scripts/bench."""

import argparse
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from .lab import HTTP2_HOST, Lab
from .large_log import LargeLog
from .log_rows import indexed_query, verification
from .relays import Egret, Haproxy, Nginx
from .rows import Load, Row, cpu_beside, memory_beside


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("binary", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--rounds", type=int, default=25)
    parser.add_argument("--records", type=int, default=10_000_000, help="for query and verify")
    parser.add_argument(
        "rows", nargs="*", metavar="ROW", help="the default is all but query and verify"
    )
    options = parser.parse_intermixed_args()

    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:

        @cache
        def relays() -> tuple[Nginx, Haproxy, Egret]:
            lab.start_origin()
            return Nginx(lab), Haproxy(lab), Egret(lab, options.binary)

        def beside_nginx() -> tuple[Nginx, Egret]:
            return relays()[0], relays()[2]

        def beside_haproxy() -> tuple[Haproxy, Egret]:
            return relays()[1], relays()[2]

        @cache
        def log() -> LargeLog:
            return LargeLog(lab.folder / "large-log", options.records)

        http1 = Load("1 KiB GET, HTTP/1.1, 64 connections", ["--h1", "-c64"])
        http2 = Load("1 KiB GET, HTTP/2, 8 connections of 8 streams", ["-c8", "-m8"], HTTP2_HOST)
        mixed = Load("The same, to an HTTP/1.1 origin", http2.flags)
        usual: dict[str, Callable[[], Row]] = {
            "http1": lambda: cpu_beside(*beside_nginx(), http1, options.rounds),
            "http2": lambda: cpu_beside(*beside_haproxy(), http2, options.rounds),
            "mixed": lambda: cpu_beside(*beside_haproxy(), mixed, options.rounds),
            "memory": lambda: memory_beside(*beside_nginx()),
        }
        rows: dict[str, Callable[[], Row]] = {
            **usual,
            "query": lambda: indexed_query(options.binary, log()),
            "verify": lambda: verification(options.binary, log()),
        }
        if options.rounds < 2:
            parser.error("--rounds takes 2 or more")
        if options.records < 1000:
            parser.error("--records takes 1000 or more")
        if not set(options.rows) <= set(rows):
            parser.error(f"the rows are {', '.join(rows)}")

        print("| Work | egret | Target |\n|---|---|---|")
        all_met = True
        for name in options.rows or usual:
            row = rows[name]()
            all_met &= row.met
            print(f"| {row.work} | {row.result} | {row.target}{'' if row.met else ': MISSED'} |")
    return 0 if all_met else 1


raise SystemExit(main())
