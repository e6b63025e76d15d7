"""Signature Version 4, written from AWS's description, for what awscli does not send."""

import hashlib
import hmac
import time
import urllib.parse

EMPTY = hashlib.sha256().hexdigest()
CHUNKS = "STREAMING-AWS4-HMAC-SHA256-PAYLOAD"


def digest(data):
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()


class Signer:
    def __init__(self, key_id, secret, service="s3", region="us-east-1", when=None):
        self.key_id = key_id
        self.time = when or time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        self.scope = f"{self.time[:8]}/{region}/{service}/aws4_request"
        self.key = f"AWS4{secret}".encode()
        for part in self.scope.split("/"):
            self.key = hmac.digest(self.key, part.encode(), "sha256")

    def sign(self, kind, *lines):
        text = "\n".join([f"AWS4-HMAC-SHA256{kind}", self.time, self.scope, *lines])
        self.last = hmac.digest(self.key, text.encode(), "sha256").hex()
        return self.last

    def signature(self, method, target, signed, payload):
        """`signed` maps the signed headers' names, in lower case, to their values."""
        path, _, query = target.partition("?")
        if "/s3/" not in self.scope:
            path = urllib.parse.quote(path)
        pairs = sorted(urllib.parse.parse_qsl(query, keep_blank_values=True))
        query = urllib.parse.urlencode(pairs, quote_via=urllib.parse.quote)
        lines = [f"{name}:{signed[name]}" for name in sorted(signed)]
        request = [method, path, query, *lines, "", ";".join(sorted(signed)), payload]
        return self.sign("", digest("\n".join(request)))

    def headers(self, method, host, target, payload=EMPTY, extra=()):
        signed = {"host": host, "x-amz-date": self.time, **dict(extra)}
        if "/s3/" in self.scope:
            signed["x-amz-content-sha256"] = payload
        signature = self.signature(method, target, signed, payload)
        authorization = (
            f"AWS4-HMAC-SHA256 Credential={self.key_id}/{self.scope}, "
            f"SignedHeaders={';'.join(sorted(signed))}, Signature={signature}"
        )
        del signed["host"]
        return {**signed, "Authorization": authorization}

    def chunks(self, pieces, trailer=None):
        """The body that follows headers() with a streaming payload."""
        body = b""
        for piece in [*pieces, b""]:
            signature = self.sign("-PAYLOAD", self.last, EMPTY, digest(piece))
            body += f"{len(piece):x};chunk-signature={signature}\r\n".encode() + piece
            body += b"\r\n" if piece or not trailer else b""
        if trailer:
            signature = self.sign("-TRAILER", self.last, digest(trailer + "\n"))
            body += f"{trailer}\r\nx-amz-trailer-signature:{signature}\r\n\r\n".encode()
        return body


def is_signed_by(request, key_id, secret):
    """Whether a request that reached an origin has a right signature in its headers."""
    parts = dict(p.strip().split("=") for p in request.headers["Authorization"][17:].split(","))
    its_id, _, region, service, _ = parts["Credential"].split("/")
    signer = Signer(key_id, secret, service, region, request.headers["X-Amz-Date"])
    signed = {name: request.headers[name] for name in parts["SignedHeaders"].split(";")}
    signed["host"] = signed["host"] or request.headers[":authority"]
    payload = request.headers["X-Amz-Content-Sha256"] or digest(request.body)
    signature = signer.signature(request.method, request.target, signed, payload)
    return (its_id, parts["Signature"]) == (key_id, signature)
