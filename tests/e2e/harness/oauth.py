"""A token endpoint whose refresh tokens work once, beside an API that takes its access tokens."""

import base64
import json
import secrets
import threading
import time
import urllib.parse

import jwt

from .egret import PATIENCE

AUTH = "other.example.test"
FIRST_REFRESH_TOKEN = "made-up-first-refresh-token-0123456789"
SIGNING_KEY = "a made-up key that signs the mock's tokens"


class Provider:
    def __init__(self, origin):
        self.refresh_token = FIRST_REFRESH_TOKEN
        self.lifetime = 3600
        self.jwts = False
        self.asked = []  # The fields of each request for a token.
        self.issued = []  # Every real token.
        self.access_tokens = []
        self.may_answer = threading.Event()
        self.may_answer.set()
        self._lock = threading.Lock()
        origin.routes["/token"] = self._token
        origin.routes["/api"] = self._api

    def _new(self, prefix, **claims):
        token = prefix + secrets.token_urlsafe(30 + len(self.issued) % 32)
        if self.jwts and claims:
            claims |= {"exp": int(time.time()) + self.lifetime, "jti": token}
            token = jwt.encode(claims, SIGNING_KEY)
        self.issued.append(token)
        return token

    def issue(self, refreshable):
        self.access_tokens.append(self._new("sk-ant-oat01-", sub="account-1"))
        answer = {"access_token": self.access_tokens[-1], "token_type": "Bearer"}
        answer["expires_in"] = self.lifetime
        if refreshable:
            answer["refresh_token"] = self.refresh_token = self._new("sk-ant-ort01-")
            answer["id_token"] = self._new("", email="someone@example.test")
            answer["account"] = {"plan": "large", "api_key": self._new("key-")}
        return answer

    def _token(self, exchange):
        body = exchange.read_body().decode()
        is_json = exchange.headers["Content-Type"] == "application/json"
        fields = json.loads(body) if is_json else dict(urllib.parse.parse_qsl(body))
        if login := exchange.headers["Authorization"]:
            fields["login"] = base64.b64decode(login.split()[1]).decode()
        self.asked.append({**fields, "json": is_json})
        assert self.may_answer.wait(PATIENCE)
        with self._lock:
            grant = fields["grant_type"]
            good = {
                "refresh_token": fields.get("refresh_token") == self.refresh_token,
                "authorization_code": fields.get("code") == "right",
            }
            if not good.get(grant, True):
                return exchange.reply(400, b'{"error": "invalid_grant"}')
            answer = self.issue(refreshable=grant in good)
        exchange.reply(200, json.dumps(answer).encode(), {"Content-Type": "application/json"})

    def _api(self, exchange):
        """Echoes the token, as a careless API might."""
        token = exchange.headers["Authorization"].split()[-1]
        exchange.reply(200 if token in self.access_tokens else 401, token.encode())
