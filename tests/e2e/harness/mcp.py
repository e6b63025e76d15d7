"""JSON-RPC messages, and a program that takes and gives them in lines."""

import json
import queue
import threading

from .egret import PATIENCE

DENIED = -31403


def call(name, id=1, **arguments):
    params = {"name": name, "arguments": arguments}
    return {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}


def tool_list(*names, id=1, **members):
    return {
        "jsonrpc": "2.0",
        "id": id,
        "result": {"tools": [{"name": n, **members} for n in names]},
    }


def reason_of(reply):
    assert reply["error"]["code"] == DENIED
    return reply["error"]["data"]["egret_denied"]


class Talk:
    def __init__(self, process):
        self.process = process
        self._lines = queue.Queue()
        self._reader = threading.Thread(target=self._collect, daemon=True)
        self._reader.start()

    def _collect(self):
        for line in self.process.stdout:
            self._lines.put(line)
        self._lines.put("")

    def send(self, message):
        self.process.stdin.write(message if isinstance(message, str) else json.dumps(message))
        self.process.stdin.write("\n")
        self.process.stdin.flush()
        return self

    def next(self):
        line = self._lines.get(timeout=PATIENCE)
        assert line, self.process.stderr.read()
        return json.loads(line)

    def ask(self, message):
        return self.send(message).next()

    def finish(self, status=0):
        """Closes its stdin. It must have nothing more to say on stdout. Returns its stderr."""
        self.process.stdin.close()
        assert self._lines.get(timeout=PATIENCE) == ""
        with self.process.stdout, self.process.stderr:
            said = self.process.stderr.read()
        assert self.process.wait(PATIENCE) == status and "internal error" not in said, said
        return said
