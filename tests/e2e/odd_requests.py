"""Makes requests that are odd but plausible: in their framing, targets and headers' spellings."""

from harness.frames import DATA, END_HEADERS, END_STREAM, HEADERS, frame, opening
from hpack import Encoder

# What a server would take for a request of its own, if it ended a body too soon.
DECOY = "GET /pub/key/decoy HTTP/1.1\r\nHost: {}\r\n\r\n"
PATH_PIECES = [
    *["a", "b.json", "/", "/", "//", "/./", "/../", "..", "%2e%2e", "%2E", "%2f", "%5c", "\\"],
    *[";v=1", "..;", "%20", "%25", "%252e", "%", "%00", "+", "é", "@", ":", "key", "%6bey", "KEY"],
]
HARMLESS_FIELDS = [
    *[("accept", "*/*"), ("x-empty", ""), ("x_note", "a\tb"), ("x-note", "é"), ("te", "trailers")],
    *[("cookie", "a=b"), ("expect", "100-continue"), ("trailer", "x-sum")],
    *[("transfer_encoding", "chunked"), ("content_length", "0"), ("x-forwarded-host", "b.test")],
]
HOP_FIELDS = [
    *[("connection", "content-length, host"), ("connection", "transfer-encoding, close")],
    *[("upgrade", "h2c"), ("keep-alive", "timeout=5"), ("proxy-connection", "keep-alive")],
]
FLAWED_FIELDS = [
    *[("x-note", f"a{end}Content-Length: 0") for end in ("\r", "\n", "\0", "\r\n ")],
    *[("transfer-encoding", coding) for coding in ("identity", "gzip, chunked", "\vchunked")],
    *[("transfer-encoding ", "chunked"), (" x-note", "a"), ("x note", "a"), ("", "a")],
    ("host", "other.example.test"),
]


class OddRequest:
    """Its query has `case=NUMBER`. A gateway can answer it without waiting for more bytes."""

    def __init__(self, random, host, number):
        self.random = random
        self.method = self.usually(
            random.choice(["GET", "POST", "POST", "PUT"]), "HEAD", "DELETE", "get", "GET /pub/a"
        )
        self.host = self.usually(host, host.upper(), f"{host}.", f"{host}:443", f"{host}:80")
        path = "/pub/" + "".join(random.choices(PATH_PIECES, k=random.randrange(4)))
        path = self.usually(path, f"/{path}", f"/key/..{path}", f"{path} x", f"{path}#x", path[1:])
        self.target = f"{path}?case={number}" + self.usually("", "&a=/../key", "&a=%0d%0a", "?")
        self.fields = random.sample(HARMLESS_FIELDS, random.randrange(3))
        self.fields += self.usually([], [random.choice(FLAWED_FIELDS)], [random.choice(HOP_FIELDS)])
        bodies = ["", "a=b", DECOY.format(host), "0\r\n\r\n" + DECOY.format(host)]
        self.body = random.choice(bodies)

    def usually(self, usual, *odd):
        return self.random.choice(odd) if self.random.random() < 0.07 else usual

    def length(self, size):
        odd = [f"+{size}", f"{size}, {size}", f"0x{size:x}", f"{size + 2**64}", "0", str(size // 2)]
        return self.usually(self.random.choice([str(size), f"00{size}"]), *odd)

    def chunks(self):
        cut = self.random.randrange(len(self.body) + 1)
        text = ""
        for piece in filter(None, [self.body[:cut], self.body[cut:]]):
            size = self.random.choice(["{:x}", "{:04X}", "{:x};a=b", '{:x} ;a="b;c"'])
            size = self.usually(size, "0x{:x}", "+{:x}", "{:x};a\nb", "1{:016x}")
            text += size.format(len(piece)) + "\r\n" + piece + self.usually("\r\n", "\n", "XX")
        trailers = ["", "", "X-Sum: 1\r\n", "Content-Length: 9\r\nHost: other.example.test\r\n"]
        return f"{text}0\r\n{self.usually(self.random.choice(trailers), 'GET / HTTP/1.1')}\r\n\r\n"

    def http1(self):
        pick = self.random.choice
        fields = [("host", self.host), *self.fields]
        fields += self.random.sample(HOP_FIELDS, self.random.randrange(2))
        is_chunked = pick([True, False])
        body = self.chunks() if is_chunked else self.body
        if is_chunked:
            fields.append(("transfer-encoding", pick(["chunked", "Chunked"])))
        for _ in range(self.usually(0 if is_chunked else 1, 1, 2)):
            fields.append(("content-length", self.length(len(body))))
        self.random.shuffle(fields)
        lines = [
            pick([str.title, str.lower, str.upper])(name)
            + pick([": {}", ":{}", ":\t{} "]).format(value)
            for name, value in fields
        ]
        target = pick(["", "", "", f"https://{self.host}"]) + self.target
        start = pick(["", "\r\n"]) + f"{self.method} {target} HTTP/{self.usually('1.1', '1.0')}"
        return "\r\n".join([start, *lines, "", body]).encode()

    def http2(self):
        """Everything that a client sends on a connection with this one request."""
        pick = self.random.choice
        fields = [(":method", self.method), (":scheme", self.usually("https", "HTTPS", "http"))]
        fields += [(":path", self.target), *self.usually([], [(":path", "/pub/key/a")], [])]
        fields += pick(
            [[(":authority", self.host)], [(":authority", self.host), ("host", self.host)]]
        )
        fields += self.fields + self.usually(
            [], [("transfer-encoding", "chunked")], [("X-Upper", "a")]
        )
        if pick([True, False]):
            fields.append(("content-length", self.length(len(self.body))))
        trailers = pick([[], [], [], [("x-sum", "1")]])
        trailers = self.usually(trailers, [("host", "other.example.test")], [("cookie", "a=b")])
        encoder = Encoder()
        block = encoder.encode(fields, huffman=pick([True, False]))
        cut = self.random.randrange(len(self.body) + 1)
        data = [self.body[:cut], self.body[cut:]] if self.body else pick([[], [""]])
        parts = [(HEADERS, END_HEADERS, block), *((DATA, 0, piece.encode()) for piece in data)]
        parts += [(HEADERS, END_HEADERS, encoder.encode(trailers))] if trailers else []
        frames = [
            frame(kind, flags | (END_STREAM if place == len(parts) else 0), 1, payload)
            for place, (kind, flags, payload) in enumerate(parts, 1)
        ]
        return opening(window=65535) + b"".join(frames)
