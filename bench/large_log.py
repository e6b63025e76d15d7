"""Writes a large, seeded, signed audit log, as a month of many runs would leave it."""

import hashlib
import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

START = datetime(2026, 1, 1, tzinfo=UTC)
SPAN = timedelta(days=30)
RECORDS_PER_RUN = 50_000
BUSY_HOST = "api.bench.test"
RARE_HOST = "paste.bench.test"
SIGNER = Ed25519PrivateKey.from_private_bytes(bytes(32))
PUBLIC_KEY = SIGNER.public_key().public_bytes(Encoding.Raw, PublicFormat.Raw).hex()
KEY = f',"key":"{PUBLIC_KEY}"'
MOST_UNSIGNED = 1000


class Chain:
    def __init__(self, common: str = "") -> None:
        self.common = common
        self.lines: list[str] = []
        self.hash = "0" * 64
        self.unsigned = 0

    def add(self, time: str, event: str, members: str = "", signed: bool = False) -> int:
        seq = len(self.lines) + 1
        hashed = f'{{"seq":{seq},"time":"{time}","event":"{event}"{self.common}{members}'
        if signed:
            signature = SIGNER.sign(f"egret-audit-2\n{self.hash}{hashed}".encode())
            hashed += f',"signature":"{signature.hex()}"'
        self.unsigned = 0 if signed else self.unsigned + 1
        self.hash = hashlib.sha256((self.hash + hashed).encode()).hexdigest()
        self.lines.append(f'{hashed},"hash":"{self.hash}"}}\n')
        return seq


def stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="microseconds")[:26] + "Z"


@dataclass
class Question:
    flags: list[str]
    answers: int = 0  # Counted while the log is written.


class LargeLog:
    """Half of the requests go to one host. One in 200 is denied, and one in 5,000 has a finding."""

    def __init__(self, state: Path, records: int) -> None:
        self.state = state
        self.records = records
        self._random = random.Random(0)
        self._written = 0
        self._hour = (stamp(START + SPAN / 2), stamp(START + SPAN / 2 + timedelta(hours=1)))
        hour = ["--since", self._hour[0], "--until", self._hour[1]]
        self.busy_hour = Question(["--host", BUSY_HOST, *hour])
        self.denials = Question(["--deny", *hour])
        self.rare_host = Question(["--host", RARE_HOST])
        self.findings = Question(["--finding", "phantom_misuse"])
        self.path = Question(["--path", "/repos/team7/app7/**"])
        self.questions = [self.busy_hour, self.denials, self.rare_host, self.findings, self.path]

        folder = state / "audit"
        (folder / "2026-01").mkdir(parents=True)
        state.chmod(0o700)
        ledger = Chain()
        ledger.add(self._now(), "ledger", f',"version":2{KEY}', signed=True)
        runs = max(records // RECORDS_PER_RUN, 1)
        for number in range(runs):
            self._write_run(folder, ledger, number, records * (number + 1) // runs - self._written)
        (folder / "ledger.jsonl").write_text("".join(ledger.lines))
        (folder / "ledger.head").write_text(f"{len(ledger.lines):020} {ledger.hash}\n")

    def _now(self, ahead: int = 0) -> str:
        return stamp(START + SPAN * ((self._written + ahead) / self.records))

    def _write_run(self, folder: Path, ledger: Chain, number: int, length: int) -> None:
        run = f"{number:010x}"
        name = f"2026-01/{self._now()[:19].replace('-', '').replace(':', '')}Z-{run}.jsonl"
        chain = Chain(f',"run":"{run}","agent":"agent{number % 5}"')

        def enter(event: str) -> None:
            head = f',"records":{len(chain.lines)},"head":"{chain.hash}"'
            members = f',"run":"{run}","file":"{name}"{head}{KEY}'
            ledger.add(self._now(len(chain.lines)), event, members, signed=True)

        chain.add(self._now(), "chain", f',"version":2{KEY}', signed=True)
        enter("chain_started")
        while len(chain.lines) < length - 2:
            if chain.unsigned > MOST_UNSIGNED - 3:
                chain.add(self._now(len(chain.lines)), "checkpoint", signed=True)
            else:
                self._add_request(chain, self._now(len(chain.lines)))
        if len(chain.lines) < length - 1:
            chain.add(self._now(length - 1), "run_end", ',"exit_status":0')
        chain.add(self._now(length - 1), "seal", signed=True)
        enter("chain_sealed")
        (folder / name).write_text("".join(chain.lines))
        self._written += length

    def _add_request(self, chain: Chain, time: str) -> None:
        draw = self._random.randrange
        busy, rare = draw(2) == 0, draw(5000) == 0
        denied, flagged = draw(200) == 0, draw(5000) == 0
        host = RARE_HOST if rare else BUSY_HOST if busy else f"host{draw(200)}.bench.test"
        team, app = draw(50), draw(100)
        in_hour = self._hour[0] <= time <= self._hour[1]
        self.busy_hour.answers += in_hour and host == BUSY_HOST
        self.denials.answers += in_hour and denied
        self.rare_host.answers += rare
        self.findings.answers += flagged
        self.path.answers += team == app == 7

        target = (
            f',"method":"GET","scheme":"https","host":"{host}","port":443'
            f',"path":"/repos/team{team}/app{app}/issues/{draw(10_000)}"'
            f',"client":"127.0.0.1:{32768 + draw(20_000)}"'
        )
        findings = ',"findings":["phantom_misuse"]' if flagged else ""
        if denied:
            decision = ',"decision":"deny","reason":"no_rule"'
            chain.add(time, "request", f'{decision}{target}{findings},"status":403')
            return
        used = ',"credentials":["KEY"]' if host == BUSY_HOST else ""
        decision = f',"decision":"allow","rule":"{host}"'
        seq = chain.add(
            time, "request", f'{decision}{target},"address":"192.0.2.1:443"{used}{findings}'
        )
        sizes = f',"bytes_out":{draw(2000)},"bytes_in":{draw(50_000)},"duration_ms":{draw(900)}'
        chain.add(time, "outcome", f',"request":{seq},"outcome":"complete","status":200{sizes}')
