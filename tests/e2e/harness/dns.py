"""The test network's name server, which remembers every question."""

import contextlib
import fcntl
import ipaddress
import os
import socket
import struct
import threading

SILENT = "silent.example.test"


class NameServer:
    """There is one address for it, so a test that uses it waits for any other that does."""

    address = ("127.0.0.53", 53)

    def __init__(self):
        self.records = {}
        self.questions = []
        self.ttl = 60
        self.is_silent = False  # Only about SILENT and names under it, since other tests ask too.

    def __enter__(self):
        self._lock = os.open(os.path.join(os.environ["HOME"], "dns.lock"), os.O_CREAT | os.O_RDWR)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self._socket = self.open_socket()
        self._socket.bind(self.address)
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RD)
        self._thread.join()
        self._socket.close()
        os.close(self._lock)

    def open_socket(self):
        return socket.socket(type=socket.SOCK_DGRAM)

    def _serve(self):
        while (received := self._socket.recvfrom(1500))[0]:
            answer = self._answer(received[0])
            if not (self.is_silent and self.questions[-1].endswith(SILENT)):
                self._socket.sendto(answer, received[1])

    def _answer(self, query):
        labels, at = [], 12
        while size := query[at]:
            labels.append(query[at + 1 : at + 1 + size].decode())
            at += 1 + size
        name, (kind,) = ".".join(labels), struct.unpack_from("!H", query, at + 1)
        self.questions.append(name)
        packed = [ipaddress.ip_address(text).packed for text in self.records.get(name, [])]
        found = [address for address in packed if len(address) == {1: 4, 28: 16}.get(kind)]
        flags = 0x8180 if name in self.records else 0x8183
        reply = query[:2] + struct.pack("!5H", flags, 1, len(found), 0, 0) + query[12 : at + 5]
        for address in found:
            reply += struct.pack("!3HIH", 0xC00C, kind, 1, self.ttl, len(address)) + address
        return reply
