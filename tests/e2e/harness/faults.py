"""Ways to make a gateway's surroundings fail."""

import os
import pathlib
import socket
import struct
import subprocess
import time


class Faults:
    """Drives faults.c. Start the gateway with `env`."""

    def __init__(self, folder):
        library, self._file = folder / "faults.so", folder / "faults"
        source = pathlib.Path(__file__).with_suffix(".c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
        self._file.write_bytes(bytes(24))
        self._skipped = 0
        self.env = {
            "LD_PRELOAD": str(library),
            "FAULTS": str(self._file),
            "ASAN_OPTIONS": "verify_asan_link_order=0",
        }

    def _set(self, index, value):
        with open(self._file, "r+b") as file:
            os.pwrite(file.fileno(), struct.pack("q", value), 8 * index)

    def skip(self, seconds):
        """A loop notices when it next wakes."""
        self._skipped += seconds
        self._set(0, self._skipped)

    def stop_clock(self, stop=True):
        self._set(2, int(time.monotonic() + 1) * stop)

    def fail_syncs(self, fail=True):
        self._set(1, int(fail))


def reset(connection):
    """Makes the coming close a reset."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def has_closed(connection):
    """Whether the peer has. Whatever it has sent is thrown away."""
    connection.setblocking(False)
    try:
        while socket.socket.recv(connection, 1 << 16):
            pass
    except BlockingIOError:
        return False
    except ConnectionError:
        pass
    return True
