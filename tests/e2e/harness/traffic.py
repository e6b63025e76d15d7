"""A mix of all that a shared gateway does, for the soak and for ThreadSanitizer."""

import gzip
import json
import signal
import socket

from .egret import KEY
from .faults import reset
from .inside import HOST, Client
from .oauth import AUTH, FIRST_REFRESH_TOKEN, Provider
from .served import policy_text

TEXT = b'{"role": "user", "content": "some ordinary text"}\n'


class Traffic:
    """Each of `kinds` is one thing that happens, and checks its result. Any thread may call one."""

    def __init__(self, egret, origin, serve, *flags):
        self.egret, self.origin = egret, origin
        self.provider = Provider(origin)
        self.provider.lifetime = 0
        self.folder = egret.root / "agents"
        self.folder.mkdir()
        egret.env["REAL_KEY"] = KEY
        egret("vault", "add", "API", input=FIRST_REFRESH_TOKEN)
        self._edits = 0
        self._write_policies()
        self._add_routes()
        self.served = serve("-c", self.folder, "--admin", "127.0.0.1:0", *flags)
        self.ann, self.bob = self.served.client("ann"), self.served.client("bob")
        self.token = self.mint_token()
        self.kinds = [
            *(self.fetch, self.fetch_http2, self.upload, self.download, self.stream, self.echo),
            *(self.use_token, self.refresh, self.be_denied, self.give_up, self.meet_garbage),
            *(self.be_a_stranger, self.scrape),
        ]

    def _write_policies(self):
        key = {"API_KEY": {"hosts": [HOST], "source": "env:REAL_KEY"}}
        oauth = {"type": "oauth2", "grant": "refresh_token", "token_url": f"https://{AUTH}/token"}
        for name, more in ("ann", {"API": {"hosts": [HOST], **oauth}}), ("bob", {}):
            sections = f"""
                allow: [{HOST}, edit{self._edits}.example.test]
                credentials: {json.dumps(key | more)}
                audit: {{rotate: 256KiB}}
                """
            draft = self.folder / ".draft"
            draft.write_text(policy_text(self.origin, name, sections))
            draft.rename(self.folder / f"{name}.yaml")

    def _add_routes(self):
        def events(exchange):
            exchange.begin(headers={"content-type": "text/event-stream"})
            for _ in range(5):
                exchange.write(b"data: an event\n\n")
            exchange.end()

        def stall(exchange):
            exchange.begin()
            exchange.write(TEXT * 100)
            exchange.await_cancel()

        coded = gzip.compress(TEXT * 5000)
        self.origin.routes |= {
            "/events": events,
            "/stall": stall,
            "/coded": lambda exchange: exchange.reply(200, coded, {"content-encoding": "gzip"}),
            "/echo": lambda exchange: exchange.reply(200, exchange.headers["X-Api-Key"].encode()),
            "/garbage": lambda exchange: (exchange.send(b"\0\1\2"), exchange.hang_up()),
        }

    def mint_token(self):
        words = ["token", "mint", "API_KEY", "--allow", f"GET {HOST}/scoped/**", "--ttl", "24h"]
        return self.egret("-c", self.folder / "bob.yaml", *words).stdout.strip()

    def reload(self):
        self._edits += 1
        self._write_policies()
        self.served.process.send_signal(signal.SIGHUP)

    def _ask(self, agent, *request, status=200, times=1, host=HOST):
        connection = agent.connect(host)
        for _ in range(times):
            response = connection.request(*request)
            assert response.status == status, response.body
        connection.close()
        return response.body

    def fetch(self):
        self._ask(self.ann, "GET", "/", self.ann.with_key(), times=10)

    def fetch_http2(self):
        connection = self.bob.connect_http2()
        calls = [connection.open("GET", "/", self.bob.with_key(), end=True) for _ in range(5)]
        assert [call.response().status for call in calls] == [200] * 5
        connection.open("GET", "/stall", end=True).head().break_off()
        socket.socket.shutdown(connection.socket, socket.SHUT_RDWR)
        connection.wait_for(lambda: connection.closed)
        connection.socket.close()

    def upload(self):
        self._ask(self.bob, "POST", "/", self.bob.with_key(), TEXT * 4000)

    def download(self):
        assert gzip.decompress(self._ask(self.ann, "GET", "/coded")) == TEXT * 5000

    def stream(self):
        assert self._ask(self.bob, "GET", "/events").count(b"data:") == 5

    def echo(self):
        assert KEY.encode() not in self._ask(self.ann, "GET", "/echo", self.ann.with_key())

    def use_token(self):
        self._ask(self.bob, "GET", "/scoped/a", {"X-Api-Key": self.token})
        self._ask(self.bob, "GET", "/other", {"X-Api-Key": self.token}, status=403)

    def refresh(self):
        self._ask(self.ann, "GET", "/api", {"Authorization": f"Bearer {self.ann.env['API']}"})

    def be_denied(self):
        self._ask(self.ann, "GET", "/", status=403, host="denied.example.test")

    def give_up(self):
        connection = self.ann.connect()
        connection.open("GET", "/stall", end=True).head()
        reset(connection.socket)
        connection.close()

    def meet_garbage(self):
        self._ask(self.bob, "GET", "/garbage", status=502)

    def be_a_stranger(self):
        connection = Client(self.ann.dial())
        login = {"Proxy-Authorization": "Basic YTpi"}
        assert connection.request("CONNECT", f"{HOST}:443", login).status == 407
        connection.close()

    def scrape(self):
        assert self.served.total("ready") == 1
