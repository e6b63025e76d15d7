"""HTTP/2 frames by hand, for clients that keep to no rule and must cost the test little."""

import struct

from .inside import HOST

DATA, HEADERS, RST_STREAM, SETTINGS, PING, GOAWAY, CONTINUATION = 0, 1, 3, 4, 6, 7, 9
END_STREAM, ACK, END_HEADERS = 1, 1, 4
STREAMS = range(1, 256, 2)  # As many as the gateway takes at once.


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3, "big") + struct.pack("!BBI", kind, flags, stream) + payload


def opening(window=0):
    """With no window, the client takes no byte of any response's body."""
    settings = frame(SETTINGS, 0, 0, struct.pack("!HI", 4, window))
    return b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + settings + frame(SETTINGS, ACK, 0)


def _text(text):
    size, rest = [min(len(text), 127)], len(text) - 127
    while rest >= 0:
        size.append(rest % 128 + 128 * (rest >= 128))
        rest = rest // 128 or -1
    return bytes(size) + text.encode()


def field(name, value, indexed=False):
    return (b"\x40" if indexed else b"\x00") + _text(name) + _text(str(value))


LAST_INDEXED = b"\xbe"  # Stands for the last field that was sent as `indexed`.


def head(stream, method, path, more=b"", flags=END_STREAM | END_HEADERS):
    pairs = {":method": method, ":scheme": "https", ":authority": HOST, ":path": path}
    return frame(HEADERS, flags, stream, b"".join(field(*pair) for pair in pairs.items()) + more)


def upload(stream, path, size, body=b"", more=b""):
    """A POST that declares `size` bytes, and sends `body`."""
    frames = [head(stream, "POST", path, field("content-length", size) + more, END_HEADERS)]
    for at in range(0, len(body), 16384):
        frames.append(frame(DATA, int(at + 16384 >= size), stream, body[at : at + 16384]))
    return b"".join(frames)


def cancel(stream):
    return frame(RST_STREAM, 0, stream, struct.pack("!I", 8))


def kinds_read(connection):
    """Yields the kind and flags of each frame, until the connection ends."""
    with connection.makefile("rb") as reader:
        try:
            while len(start := reader.read(9)) == 9:
                reader.read(int.from_bytes(start[:3], "big"))
                yield start[3], start[4]
        except OSError:
            return


def send_and_settle(connection, frames):
    """Returns when the gateway has read them all, or has hung up."""
    try:
        connection.sendall(frames + frame(PING, 0, 0, bytes(8)))
    except OSError:
        return
    any(read == (PING, ACK) for read in kinds_read(connection))
