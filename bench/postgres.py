"""A PostgreSQL with its default settings, as a fleet's database. It shares the client's core."""

import glob
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from .gateway import Installation
from .lab import OTHER_CORE, Lab, pinned

PORT = 5432


def program(name: str) -> str:
    return max(glob.glob(f"/usr/lib/postgresql/*/bin/{name}"), default=name)


class Postgres:
    def __init__(self, lab: Lab, binary: Path) -> None:
        self.lab, self.binary = lab, binary
        data = lab.folder / "postgres"
        initdb = [program("initdb"), "-U", "owner", "-A", "trust", "-E", "UTF8", str(data)]
        subprocess.run(initdb, check=True, capture_output=True)
        server = [program("postgres"), "-D", str(data), "-k", "", "-c", "max_connections=200"]
        server += ["-c", "client_min_messages=warning"]
        self._server = lab.enter_context(
            subprocess.Popen(pinned(OTHER_CORE, server), stderr=subprocess.DEVNULL)
        )
        lab.callback(self._server.send_signal, signal.SIGQUIT)
        while subprocess.call([program("pg_isready"), "-qh", "127.0.0.1"]) != 0:
            if self._server.poll() is not None:
                raise SystemExit("bench: PostgreSQL did not start")
            time.sleep(0.05)
        self.sql("CREATE ROLE gateway LOGIN")
        self.owner = self.installation("owner")
        self.owner.command("fleet", "grant", "gateway", "gateway", "-c", str(self.owner.policy))

    def installation(self, role: str = "gateway") -> Installation:
        """Each request counts against a budget that the fleet shares."""
        fleet = {"postgres": f"postgresql://{role}@127.0.0.1:{PORT}/postgres"}
        more: dict[str, object] = {
            "name": "bench",
            "fleet": fleet,
            "limits": {"max_requests": "100M/day"},
        }
        return Installation(self.lab, self.binary, more=more)

    def sql(self, statement: str) -> str:
        psql = [program("psql"), "-XAtq", "-h", "127.0.0.1", "-U", "owner", "postgres"]
        return subprocess.check_output([*psql, "-c", statement], text=True).strip()

    def _of_each_process(self, name: str) -> list[str]:
        """That file from /proc. The backend of the last `sql` may be just ending."""
        top = self._server.pid
        texts = []
        for process in [str(top), *Path(f"/proc/{top}/task/{top}/children").read_text().split()]:
            with suppress(FileNotFoundError, ProcessLookupError):
                texts.append(Path("/proc", process, name).read_text())
        return texts

    def cpu_seconds(self) -> float:
        fields = [text.rpartition(")")[2].split() for text in self._of_each_process("stat")]
        return sum(int(tick) for each in fields for tick in each[11:15]) / os.sysconf("SC_CLK_TCK")

    def private_mib(self) -> float:
        lines = "".join(self._of_each_process("status")).splitlines()
        return sum(int(line.split()[1]) for line in lines if line.startswith("RssAnon")) / 1024
