"""A live `egret dashboard`, whose every answer is checked against its OpenAPI document."""

import http.client
import json
import re
import signal
import urllib.parse

import jsonschema

from .egret import PATIENCE


class Dashboard:
    def __init__(self, egret, *flags, **options):
        self.process = egret.start("dashboard", "--listen", "127.0.0.1:0", *flags, **options)
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.stderr.read()
        parts = urllib.parse.urlsplit(self.url)
        self.port, self.token = parts.port, parts.fragment.removeprefix("token=")
        self.document = json.load(self.send("GET", "/openapi.json"))

    def send(self, method, target, body=None, headers=()):
        """A header that is set to None is left out."""
        fields = {"Authorization": f"Bearer {self.token}", **dict(headers)}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(method, target, body, {k: v for k, v in fields.items() if v is not None})
        return connection.getresponse()

    def __call__(self, method, target, body=None, status=200):
        response = self.send(
            method, target, body if isinstance(body, str | None) else json.dumps(body)
        )
        value = json.load(response)
        assert response.status == status, value
        (route,) = [
            route
            for path, route in self.document["paths"].items()
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", path), target.partition("?")[0])
        ]
        responses = route[method.lower()]["responses"]
        described = responses.get(str(status), self.document["components"]["responses"]["Failure"])
        schema = described["content"]["application/json"]["schema"]
        jsonschema.validate(value, schema | {"components": self.document["components"]})
        return value["error"]["message"] if status >= 400 else value

    def events(self, query=""):
        """Opens the stream, and returns its names and values."""
        response = self.send("GET", f"/api/events?{query}")
        assert response.headers["Content-Type"] == "text/event-stream"
        lines = (line.decode().partition(": ")[2] for line in response if line[:1].isalpha())
        return ((name.strip(), json.loads(next(lines))) for name in lines)

    def stop(self):
        """It must end cleanly, which under a sanitizer checks for leaks."""
        self.process.send_signal(signal.SIGTERM)
        said = self.process.communicate(timeout=PATIENCE)[1]
        assert self.process.returncode == 0 and "internal error" not in said, said
