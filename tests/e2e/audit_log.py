"""Writes unsigned logs from docs/proof.md alone, with the contents that a test needs."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

NOON = "2026-01-15T12:00:00.000000Z"


def verify_without_egret(folder, *key):
    script = Path(__file__).with_name("verify_log.py")
    return subprocess.run([sys.executable, script, folder, *key], capture_output=True, text=True)


class Chain:
    def __init__(self, path, **common):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        self.common = common
        self.seq = 0
        self.hash = "0" * 64
        self.time = NOON

    def line(self, event, time=None, **members):
        self.seq += 1
        self.time = time or self.time
        record = {"seq": self.seq, "time": self.time, "event": event, **self.common, **members}
        hashed = json.dumps(record, separators=(",", ":"))[:-1]
        self.hash = hashlib.sha256((self.hash + hashed).encode()).hexdigest()
        return f'{hashed},"hash":"{self.hash}"}}\n'

    def add(self, event, **members):
        with self.path.open("a") as file:
            file.write(self.line(event, **members))
        return self.seq

    def intent(self, path="/", **members):
        usual = {"method": "GET", "scheme": "https", "host": "api.example.test", "port": 443}
        return self.add("request", **{"decision": "allow", **usual, "path": path, **members})

    def outcome(self, request, **members):
        usual = {"outcome": "complete", "status": 200, "bytes_out": 0, "bytes_in": 3}
        self.add("outcome", request=request, **{**usual, "duration_ms": 1, **members})

    def allowed(self, path="/", **members):
        self.outcome(self.intent(path, **members))

    def denied(self, path="/", reason="no_rule", **members):
        self.intent(path, decision="deny", reason=reason, status=403, **members)


class Log:
    def __init__(self, state):
        self.folder = state / "audit"
        self.ledger = Chain(self.folder / "ledger.jsonl")
        self.ledger.add("ledger", version=1)

    def start(self, run, agent="coder", time=NOON):
        chain = Chain(self.folder / f"2026-01/{run}.jsonl", run=run, agent=agent)
        chain.add("chain", time=time, version=1)
        self._enter("chain_started", chain)
        return chain

    def seal(self, chain):
        chain.add("seal")
        self._enter("chain_sealed", chain)

    def _enter(self, event, chain):
        name = str(chain.path.relative_to(self.folder))
        ledger = self.ledger
        ledger.add(event, run=chain.common["run"], file=name, records=chain.seq, head=chain.hash)
        (self.folder / "ledger.head").write_text(f"{ledger.seq:020} {ledger.hash}\n")
