"""`kill -9` at random moments, while requests flow, the log rotates and the vault is written."""

import contextlib
import http.client
import itertools
import json
import random
import threading
import time
import urllib.parse

from harness.egret import KEY, is_sanitized, wait_until
from harness.inside import HOST
from harness.oauth import AUTH, FIRST_REFRESH_TOKEN
from harness.served import Served

NO_PASSWORD = {"EGRET_VAULT_PASSWORD": None}


def offer_tokens(origin):
    """Each lasts no time, so each use stores another. Returns those issued and those presented."""
    issued, presented = [FIRST_REFRESH_TOKEN], []

    @origin.route("/token")
    def token(exchange):
        presented.extend(urllib.parse.parse_qs(exchange.read_body().decode())["refresh_token"])
        issued.append(f"made-up-refresh-token-number-{len(issued):08}")
        answer = {"access_token": f"made-up-access-token-{len(issued):08}", "expires_in": 0}
        exchange.reply(body=json.dumps({**answer, "refresh_token": issued[-1]}).encode())

    return issued, presented


def keep_asking(client, headers, numbers):
    with contextlib.suppress(OSError, AssertionError, http.client.HTTPException):
        connection = client.connect()
        while True:
            connection.request("GET", f"/{next(numbers)}/{'long/' * 600}", headers)


def test_whatever_the_origin_saw_is_in_a_log_that_verifies(egret, origin, request):
    egret("vault", "add", "API_KEY", input=KEY)
    egret("vault", "add", "API", input=FIRST_REFRESH_TOKEN)
    oauth = {"type": "oauth2", "grant": "refresh_token", "token_url": f"https://{AUTH}/token"}
    credentials = {"API_KEY": {"hosts": [HOST]}, "API": {"hosts": [HOST], **oauth}}
    egret.write_policy(
        f"allow: [{HOST}]",
        f"credentials: {json.dumps(credentials)}",
        "audit: {rotate: 64KiB}",
        origin.upstream(),
    )
    egret("vault", "unlock")  # Deriving the key at each start would take most of the time.
    request.addfinalizer(lambda: egret("vault", "lock"))
    issued, presented = offer_tokens(origin)

    began = time.monotonic()
    first = Served(egret, env=NO_PASSWORD)
    time_to_start = time.monotonic() - began
    client = first.client()
    first.stop()
    loads = [client.with_key()] * 3 + [{"Authorization": f"Bearer {client.env['API']}"}]
    chance, numbers = random.Random(7), itertools.count()

    for _ in range(8 if is_sanitized() else 200):
        if chance.random() < 0.25:
            process = egret.start("serve", "--listen", "127.0.0.1:0", env=NO_PASSWORD)
            time.sleep(chance.uniform(0, time_to_start))
            process.kill()
            process.communicate()
        served = Served(egret, "--threads", 2, env=NO_PASSWORD)
        client.proxy = served.listeners[0]
        enough = len(origin.requests) + chance.randint(1, 40)
        threads = [threading.Thread(target=keep_asking, args=(client, h, numbers)) for h in loads]
        for thread in threads:
            thread.start()
        wait_until(lambda enough=enough: len(origin.requests) >= enough, "requests flow")
        time.sleep(chance.uniform(0, 0.005))
        served.kill()
        for thread in threads:
            thread.join()

    seen = {r.target for r in origin.requests if r.target != "/token"}
    assert seen <= {record["path"] for record in egret.audit() if record["decision"] == "allow"}
    print(
        f"{len(seen)} requests, {len(presented)} refreshes:",
        egret("audit", "verify").stdout.splitlines()[-2],
    )
    assert len(list(egret.state.glob("audit/*/*.2.jsonl"))) > 0 or is_sanitized()

    egret("vault", "lock")
    last = Served(egret)
    client.proxy = last.listeners[0]
    assert [client.get(headers=headers).status for headers in loads[2:]] == [200, 200]
    last.stop()
    assert [r.headers["X-Api-Key"] for r in origin.requests if r.target == "/"] == [KEY, None]
    assert set(presented) <= set(issued)
