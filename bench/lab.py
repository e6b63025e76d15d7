"""What every contender shares: a folder, certificates, an origin and two cores."""

import argparse
import inspect
import json
import os
import random
import shutil
import socket
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

HOST = "api.bench.test"
REAL_KEY = "sk-ant-api03-madeUpKeyForTheBenchmark0123456789abcdefghijklmnopqrstuvwxyz"
ORIGIN_PORT = 443
# The same origin, under another name, where it speaks HTTP/2.
HTTP2_HOST = "h2.bench.test"
HTTP2_ORIGIN_PORT = 9444
EVENTS_HOST = "events.bench.test"
EVENTS_ORIGIN_PORT = 9445
STREAMS, EVENTS_SECONDS = 1000, 2
UPLOAD_SIZE, DOWNLOAD_SIZE = 200 << 10, 256 << 20

# The relay has one core to itself. The client and the origin share another.
RELAY_CORE, OTHER_CORE = (str(core) for core in sorted(os.sched_getaffinity(0))[:2])


def pinned(core: str, command: Sequence[str | Path]) -> list[str]:
    return ["taskset", "-c", core, *map(str, command)]


def conversation() -> str:
    """A model's request, as a coding agent makes it: source files, with all their escapes."""
    messages: list[dict[str, str]] = []
    source = "".join(inspect.getsource(module) for module in (argparse, subprocess, inspect))
    while len(json.dumps(messages)) < UPLOAD_SIZE - 4000:
        messages.append({"role": "user", "content": source[:2000]})
        source = source[2000:]
    return json.dumps({"model": "bench", "messages": messages}).ljust(UPLOAD_SIZE)


class Lab(ExitStack):
    """Leaving the `with` block ends every process that was started."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.certificate = folder / "host.pem"
        self.key = folder / "host.key"
        self.identity = folder / "identity.pem"  # Both.
        self.workspace = folder / "workspace"  # What clients need, in egret's sandbox too.

    def start_origin(self, events_program: Path) -> None:
        """An nginx that answers 200 only to the real key."""
        subprocess.run(
            [
                *("openssl", "req", "-x509", "-nodes", "-subj", f"/CN={HOST}"),
                *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
                *("-addext", f"subjectAltName=DNS:{HOST},DNS:{HTTP2_HOST},DNS:{EVENTS_HOST}"),
                *("-keyout", str(self.key), "-out", str(self.certificate)),
            ],
            check=True,
            capture_output=True,
        )
        self.identity.write_text(self.certificate.read_text() + self.key.read_text())
        self.workspace.mkdir()
        shutil.copy(events_program, self.workspace)
        shutil.copy(Path(__file__).with_name("connections.py"), self.workspace)
        (self.workspace / "upload.json").write_text(conversation())
        with (self.folder / "large").open("wb") as large:
            large.truncate(1 << 30)
        (self.folder / "download").write_bytes(random.Random(0).randbytes(DOWNLOAD_SIZE // 16) * 16)
        # `mirror` makes it read the whole body before it answers.
        site = f"""
            listen 127.0.0.1:{HTTP2_ORIGIN_PORT} ssl http2;
            access_log off; client_body_buffer_size 256k; root {self.folder};
            if ($http_authorization != "Bearer {REAL_KEY}") {{ return 401; }}
            location = /v1/small {{ return 200 "{"x" * 1024}"; }}
            location = /v1/large {{ alias {self.folder}/large; }}
            location = /v1/download {{ alias {self.folder}/download; }}
            location ~ ^/v1/(upload|messages)$ {{
              mirror /v1/small; alias {self.folder}/large; error_page 405 = /v1/small;
            }}
        """
        self.start_nginx("origin", OTHER_CORE, ORIGIN_PORT, site)
        numbers = map(str, (EVENTS_ORIGIN_PORT, STREAMS, EVENTS_SECONDS))
        events = pinned(
            OTHER_CORE, [events_program, "origin", *numbers, self.certificate, self.key, REAL_KEY]
        )
        self.start_server(events, EVENTS_ORIGIN_PORT)

    def start_nginx(self, name: str, core: str, port: int, site: str, shared: str = "") -> int:
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        scratch = " ".join(f"{kind}_temp_path {self.folder}/{name}-{kind};" for kind in kinds)
        config = self.folder / f"{name}.conf"
        config.write_text(f"""
            daemon off; master_process off; pid {self.folder}/{name}.pid;
            events {{ worker_connections 8192; }}
            http {{
              {scratch} {shared}
              keepalive_requests 100000000;
              server {{
                listen 127.0.0.1:{port} ssl;
                ssl_protocols TLSv1.3;
                ssl_certificate {self.certificate}; ssl_certificate_key {self.key};
                {site}
              }}
            }}
        """)
        return self.start_server(pinned(core, ["nginx", "-e", "stderr", "-c", config]), port)

    def start_server(self, command: list[str], port: int, stdout: IO[bytes] | None = None) -> int:
        """Returns the process's id, once it listens."""
        server = self.enter_context(subprocess.Popen(command, stdout=stdout))
        self.callback(server.kill)
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return server.pid
            time.sleep(0.02)
        raise SystemExit(f"bench: {' '.join(command)} did not start")
