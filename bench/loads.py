"""The kinds of work. Each runs a client, checks every answer, and says what the work cost."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass

from .lab import DOWNLOAD_SIZE, EVENTS_HOST, EVENTS_SECONDS, HOST, STREAMS, Lab
from .relays import Relay


def require(holds: object, relay: Relay, report: str) -> None:
    if not holds:
        raise SystemExit(f"bench: not every request through {relay.name} succeeded:\n{report}")


@dataclass
class Load(ABC):
    work: str
    requests: int  # In a round.

    @abstractmethod
    def send(self, relay: Relay, requests: int) -> None: ...

    def cost(self, relay: Relay) -> float:
        """The relay's CPU for each request, in seconds."""
        requests = max(int(self.requests * relay.share), min(self.requests, 128))
        before = relay.cpu_seconds()
        self.send(relay, requests)
        return (relay.cpu_seconds() - before) / requests


@dataclass
class Requests(Load):
    flags: list[str]  # For h2load.
    path: str = "/v1/small"
    host: str = HOST

    def send(self, relay: Relay, requests: int) -> None:
        report = relay.run_client(
            [
                *("h2load", *self.flags, "-n", str(requests)),
                *("--connect-to", relay.address(self.host)),
                *("-H", f"Authorization: Bearer {relay.phantom}"),
                f"https://{self.host}{self.path}",
            ]
        )
        require(
            re.search(f"{requests} succeeded(?s:.*)codes: {requests} 2xx", report), relay, report
        )


def download(relay: Relay, path: str, size: int, *flags: str) -> None:
    report = relay.run_client(
        [
            *("curl", "-sk", "--http1.1", "--noproxy", "*", *flags, "-o", "/dev/null"),
            *("--connect-to", f"::{relay.address(HOST)}", "-w", "%{http_code} %{size_download}"),
            *("-H", f"Authorization: Bearer {relay.phantom}", f"https://{HOST}{path}"),
        ]
    )
    require(report.split() == ["200", str(size)], relay, report)


class Download(Load):
    def send(self, relay: Relay, requests: int) -> None:
        for _ in range(requests):
            download(relay, "/v1/download", DOWNLOAD_SIZE)


@dataclass
class Connections(Load):
    lab: Lab
    manner: str = "close"

    def send(self, relay: Relay, requests: int) -> None:
        client = ["python3", str(self.lab.workspace / "connections.py"), self.manner, str(requests)]
        report = relay.run_client([*client, HOST, relay.address(HOST), relay.phantom])
        require(report.split() == [str(requests)], relay, report)


def p99_delay_of_events(lab: Lab, relay: Relay) -> float:
    """In seconds."""
    address, port = relay.address(EVENTS_HOST).split(":")
    client = [str(lab.workspace / "bench-events"), "client", port, str(STREAMS)]
    report = relay.run_client([*client, EVENTS_HOST, address, relay.phantom])
    require(report.split()[:1] == [str(STREAMS * 20 * EVENTS_SECONDS)], relay, report)
    return int(report.split()[1]) / 1e6
