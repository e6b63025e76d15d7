"""The measurements on a large audit log."""

import re
import statistics
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .large_log import PUBLIC_KEY, LargeLog
from .rows import Row


@dataclass
class Measured:
    output: str
    seconds: float
    peak_mib: float


def high_water_mib(pid: int) -> float:
    """Not from wait4, whose figure includes this program's own size at the fork."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0.0


def measure(binary: Path, log: LargeLog, *words: str) -> Measured:
    env = {"EGRET_HOME": str(log.state), "TMPDIR": tempfile.gettempdir()}
    peak = 0.0
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        start = time.perf_counter()
        process = subprocess.Popen([binary, *words], stdout=output, stderr=messages, env=env)
        while process.poll() is None:
            with suppress(OSError):
                peak = max(peak, high_water_mib(process.pid))
            time.sleep(0.002)
        seconds = time.perf_counter() - start
        output.seek(0)
        messages.seek(0)
        said = messages.read()
        if process.returncode != 0 or "cannot keep an index" in said:
            raise SystemExit(f"bench: egret {' '.join(words)} failed:\n{output.read(2000)}{said}")
        return Measured(output.read(), seconds, peak)


def indexed_query(binary: Path, log: LargeLog) -> Row:
    """The slowest of the log's questions, each by its median of nine, from start to exit."""
    limit = 200
    build = measure(binary, log, "audit", "--json", *log.denials.flags)
    medians = []
    for question in log.questions:
        answers = [measure(binary, log, "audit", "--json", *question.flags) for _ in range(9)]
        if {answer.output.count("\n") for answer in answers} != {question.answers}:
            raise SystemExit(f"bench: {question.flags} did not give {question.answers} events")
        medians.append((statistics.median(a.seconds for a in answers) * 1000, question.answers))
    slowest, events = max(medians)
    size = sum(file.stat().st_size for file in (log.state / "index").iterdir())
    result = (
        f"{min(medians)[0]:.0f} to {slowest:.0f} ms, the slowest for {events:,} events. The index "
        f"took {build.seconds:.0f} s and {build.peak_mib:.0f} MiB to build, "
        f"and is {size / 2**20:,.0f} MiB on disk"
    )
    work = f"An indexed query, {log.records:,} records"
    return Row(work, result, f"under {limit} ms", slowest < limit)


def verification(binary: Path, log: LargeLog) -> Row:
    target = 500_000
    runs = [measure(binary, log, "audit", "verify", "--key", PUBLIC_KEY) for _ in range(3)]
    if not all(f"ok: {log.records} records" in run.output for run in runs):
        raise SystemExit(f"bench: audit verify said {runs[0].output}")
    rate = log.records / statistics.median(run.seconds for run in runs)
    peak = max(run.peak_mib for run in runs)
    result = f"{rate:,.0f} records a second, in {peak:.1f} MiB"
    work = f"`audit verify`, {log.records:,} records"
    return Row(work, result, f"at least {target:,}", rate >= target)
