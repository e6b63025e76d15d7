"""The measurements. Each returns one line of the report, and whether the target was met."""

import os
import random
import select
import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from .gateway import Installation
from .lab import STREAMS, Lab
from .loads import Connections, Load, download, p99_delay_of_events
from .relays import NoRelay, Relay

Contender = TypeVar("Contender")


@dataclass
class Row:
    work: str
    result: str
    target: str
    met: bool


def in_rounds(
    contenders: Sequence[Contender], measure: Callable[[Contender], float], rounds: int
) -> list[list[float]]:
    """Each contender's figures, from rounds in shuffled order, after one to warm up.

    Rounds are short and many, so that a machine whose speed drifts treats all in a round alike.
    """
    order = random.Random(0)
    figures: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds + 1):
        for index in order.sample(range(len(contenders)), len(contenders)):
            figures[index].append(measure(contenders[index]))
    return [each[1:] for each in figures]


def median_time(seconds: list[float]) -> str:
    median = statistics.median(seconds)
    return f"{median * 1e6:,.1f} µs" if median < 0.001 else f"{median * 1e3:,.1f} ms"


def ratios(ours: list[float], theirs: list[float]) -> list[float]:
    """The quartiles of the rounds' ratios."""
    return statistics.quantiles(mine / other for mine, other in zip(ours, theirs, strict=True))


def compared(work: str, ours: list[float], theirs: list[float], whose: str, limit: float) -> Row:
    low, ratio, high = ratios(ours, theirs)
    times = f"{median_time(ours)} against {median_time(theirs)}"
    result = f"{ratio:.2f}× {whose} ({low:.2f} to {high:.2f}): {times}"
    return Row(work, result, f"at most {limit}×", ratio <= limit)


def cpu_beside(egret: Relay, peer: Relay, load: Load, limit: float, rounds: int) -> Row:
    ours, theirs = in_rounds([egret, peer], load.cost, rounds)
    return compared(load.work, ours, theirs, f"{peer.name}'s CPU", limit)


def cpu_of_large_policy(large: Relay, small: Relay, load: Load, rounds: int) -> Row:
    ours, theirs = in_rounds([large, small], load.cost, rounds)
    return compared(
        "10,000 rules and 500 credentials", ours, theirs, "the CPU with 10 of each", 1.1
    )


def cpu_of_all(relays: Sequence[Relay], load: Load, rounds: int) -> str:
    """A line of the table of peers. The first of them is the yardstick."""
    first, *rest = in_rounds(relays, load.cost, rounds)
    cells = ["{1:.2f}× ({0:.2f} to {2:.2f})".format(*ratios(each, first)) for each in rest]
    return f"| {load.work} | {median_time(first)} | {' | '.join(cells)} |"


def event_delay_beside(lab: Lab, egret: Relay, peer: Relay, rounds: int) -> Row:
    relays = [egret, peer, NoRelay()]
    ours, theirs, direct = in_rounds(relays, lambda relay: p99_delay_of_events(lab, relay), rounds)
    floor = statistics.median(direct)
    if min(theirs) <= floor:
        raise SystemExit("bench: the machine is too busy to measure delays on")
    added = [[delay - floor for delay in delays] for delays in (ours, theirs)]
    work = f"{STREAMS:,} SSE streams, 20 events a second each"
    return compared(work, added[0], added[1], f"{peer.name}'s added p99 delay", 1.25)


def peak_mib(relay: Relay, work: Callable[[], None]) -> float:
    peak = 0.0
    with ThreadPoolExecutor() as pool:
        working = pool.submit(work)
        while wait([working], timeout=0.02).not_done:
            peak = max(peak, relay.resident_mib())
    working.result()
    return peak


def slow_reader_beside(egret: Relay, peer: Relay) -> Row:
    def peak(relay: Relay) -> float:
        return peak_mib(
            relay, lambda: download(relay, "/v1/large", 1 << 30, "--limit-rate", "100M")
        )

    limit = 40
    ours, theirs = peak(egret), peak(peer)
    result = f"{ours:.1f} MiB resident, {ours / theirs:.2f}× {peer.name}'s"
    return Row("1 GiB to a reader at 100 MiB/s", result, f"under {limit} MiB", ours < limit)


def idle_connections_beside(lab: Lab, egret: Relay, peer: Relay) -> Row:
    """Both must be freshly started."""
    load = Connections("5,000 idle connections", 5000, lab, "hold")

    def sizes(relay: Relay) -> tuple[float, float]:
        load.send(relay, 1)
        at_rest = relay.resident_mib()
        peak = peak_mib(relay, lambda: load.send(relay, load.requests))
        return (peak - at_rest) * 1024 / load.requests, at_rest

    (each, at_rest), (theirs, _) = sizes(egret), sizes(peer)
    result = f"{each:.1f} KiB each, {each / theirs:.2f}× {peer.name}'s; {at_rest:.1f} MiB at rest"
    return Row(load.work, result, "at most 20 KiB, and 25 MiB", each <= 20 and at_rest <= 25)


def start_beside_bwrap(installation: Installation, rounds: int) -> Row:
    env = {name: installation.env[name] for name in ("PATH", "HOME")}

    def seconds(command: list[str]) -> float:
        time.sleep(0.05)  # The kernel takes namespaces down in the background.
        start = time.perf_counter()
        subprocess.run(command, env=env, check=True, capture_output=True, stdin=subprocess.DEVNULL)
        return time.perf_counter() - start

    bwrap = shlex.split("bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev true")
    installation.command("vault", "unlock", "--for", "5m")
    try:
        ours, theirs = in_rounds([[*installation.run, "--", "true"], bwrap], seconds, rounds)
    finally:
        installation.command("vault", "lock")
    return compared("`egret run -- true`, vault unlocked", ours, theirs, "bwrap's time", 5)


def review_start_beside_find(lab: Lab, binary: Path, rounds: int) -> Row:
    """The whole run is timed, with its look for changes at the end."""
    workspace = lab.folder / "large-workspace"
    for folder in (workspace / str(number // 32) / str(number) for number in range(1000)):
        folder.mkdir(parents=True)
        for number in range(50):
            (folder / f"file-{number}.txt").write_text("text")
    policy = lab.folder / "review.yaml"
    policy.write_text("{version: 1, sandbox: {workspace_mode: review}}")
    env = {"PATH": "/usr/bin:/bin", "HOME": tempfile.mkdtemp(dir=lab.folder)}

    def seconds(command: list[str]) -> float:
        start = time.perf_counter()
        subprocess.run(command, env=env, cwd=workspace, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    commands = [[str(binary), "run", "-c", str(policy), "true"], ["find", "-printf", "%s %C@ %p"]]
    ours, theirs = in_rounds(commands, seconds, rounds)
    row = compared("The same under review, with 50,000 files", ours, theirs, "`find`'s time", 0)
    return Row(row.work, row.result, "under 1 s", statistics.median(ours) < 1)


def kill_beside_bwrap(installation: Installation, rounds: int) -> Row:
    """Every process of the tree holds the one pipe, which so ends when the last of them does."""
    env = {name: installation.env[name] for name in ("PATH", "HOME")}
    tree = "trap '' TERM; for _ in $(seq 20); do setsid sleep 300 & done; echo >&3; wait"
    fifo = Path(installation.run[-1]) / "tree"
    os.mkfifo(fifo)
    shell = ["sh", "-c", f"exec 3>{fifo}; {tree}"]
    bwrap = shlex.split("bwrap --unshare-all --die-with-parent --bind / / --proc /proc --dev /dev")

    def seconds(is_ours: bool) -> float:
        command = [*installation.run, "--", *shell] if is_ours else [*bwrap, *shell]
        quiet = subprocess.DEVNULL
        with (
            subprocess.Popen(command, env=env, stdin=quiet, stderr=quiet) as sandbox,
            open(fifo, "rb", 0) as pipe,
        ):
            pipe.read(1)
            time.sleep(0.1)
            start = time.perf_counter()
            killer = (
                [str(installation.binary), "kill", "--all"]
                if is_ours
                else ["kill", "-KILL", str(sandbox.pid)]
            )
            with subprocess.Popen(killer, env=env, stderr=quiet):
                if not select.select([pipe], [], [], 10)[0]:
                    raise SystemExit("bench: a process outlived the kill")
                return time.perf_counter() - start

    installation.command("vault", "unlock", "--for", "5m")
    try:
        ours, theirs = in_rounds([True, False], seconds, rounds)
    finally:
        installation.command("vault", "lock")
    row = compared("`egret kill`, 21 processes", ours, theirs, "`kill -KILL` on bwrap", 0)
    return Row(
        row.work,
        f"{row.result}; the slowest {max(ours) * 1e3:.1f} ms",
        "under 100 ms",
        max(ours) < 0.1,
    )
