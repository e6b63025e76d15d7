"""Tokens and cost, read from the replies of model APIs."""

import gzip
import json

import brotli
import pytest
import zstandard
from harness.egret import wait_until
from harness.inside import Inside
from harness.model_apis import accept_websocket, client_frame, send_text_frame

ALLOW = "allow: [api.example.test]"
ROOMY = "limits: {max_tokens: 1M}"
GEMINI = "/v1beta/models/gemini-x:"
UPGRADE = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Key": "a" * 22 + "=="}


def events(*values):
    return b"".join(
        b"event: x\r\ndata: %s\r\n\r\n" % json.dumps(value).encode() for value in values
    )


def whole(value):
    return json.dumps(value, indent=1).encode()


START = {"type": "message_start", "message": {"usage": {"input_tokens": 100, "output_tokens": 1}}}
DELTA = {"type": "content_block_delta", "delta": {"text": "word " * 60}}
COMPLETED = {
    "type": "response.completed",
    "response": {"usage": {"input_tokens": 100, "output_tokens": 23}},
}
CHAT_USAGE = {"usage": {"prompt_tokens": 100, "completion_tokens": 23}}
GEMINI_FIRST = {
    "candidates": [{}],
    "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 5},
}
GEMINI_LAST = {
    "candidates": [{"finishReason": "STOP"}],
    "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 20, "thoughtsTokenCount": 3},
}
CACHED = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 23}
# Each reports 100 tokens in and 23 out.
REPLIES = [
    ("/v1/messages", whole({"model": "claude-x", "usage": CACHED})),
    (
        "/v1/messages",
        events(START, DELTA, {"type": "message_delta", "usage": {"output_tokens": 23}}),
    ),
    ("/v1/chat/completions", whole(CHAT_USAGE)),
    ("/v1/chat/completions", events({"usage": None}, CHAT_USAGE) + b"data: [DONE]\n\n"),
    ("/v1/responses", whole(COMPLETED["response"])),
    ("/v1/responses", events({"type": "response.output_text.delta", "delta": "hi"}, COMPLETED)),
    (GEMINI + "generateContent", whole(GEMINI_LAST)),
    (GEMINI + "streamGenerateContent?alt=sse", events(GEMINI_FIRST, GEMINI_LAST)),
    (GEMINI + "streamGenerateContent", whole([GEMINI_FIRST, GEMINI_LAST])),
]
CODINGS = {
    "identity": bytes,
    "gzip": gzip.compress,
    "br": brotli.compress,
    "zstd": zstandard.compress,
}


def answer_with(origin, body, coding="identity"):
    def answer(exchange):
        exchange.read_body()
        kind = "text/event-stream" if body.startswith(b"event") else "application/json"
        exchange.begin(headers={"Content-Type": kind, "Content-Encoding": coding})
        sent = CODINGS[coding](body)
        for at in range(0, len(sent), 37):
            exchange.write(sent[at : at + 37])
        exchange.end()

    origin.default_route = answer


def ask(client, target="/v1/messages", **members):
    return client.connect().request("POST", target, body=whole({"model": "claude-x", **members}))


def used(egret):
    return egret.listing("ps")[0]["budgets"][0]["used"]


@pytest.mark.parametrize("coding", CODINGS)
def test_each_provider_is_counted_and_its_reply_is_untouched(egret, governed, origin, coding):
    governed(ALLOW, ROOMY)
    run = Inside(egret)
    for target, body in REPLIES:
        answer_with(origin, body, coding)
        response = ask(run, target)
        assert (response.status, len(response.body)) == (200, len(CODINGS[coding](body)))
    assert used(egret) == str(123 * len(REPLIES))
    run.finish()
    assert [(r["tokens_in"], r["tokens_out"]) for r in egret.audit()] == [(100, 23)] * len(REPLIES)


def test_tokens_are_recorded_without_any_limit(egret, governed, origin):
    governed(ALLOW)
    answer_with(origin, REPLIES[1][1])
    run = Inside(egret)
    ask(run)
    assert (egret.outcome()["tokens_in"], egret.outcome()["tokens_out"]) == (100, 23)


def test_max_tokens_kills_the_run(egret, governed, origin):
    governed(ALLOW, "limits: {max_tokens: 200}")
    answer_with(origin, REPLIES[0][1])
    script = 'while :; do curl -s https://api.example.test/v1/messages -d \'{"model":"m"}\'; done'
    assert "max_tokens: 200" in egret.sh(script, status=137).stderr
    assert len(origin.requests) == 2


def test_cost_comes_from_the_operators_prices(egret, governed, origin):
    governed(
        ALLOW,
        """
        limits:
          max_cost: $1.00
          on_limit: deny
          prices:
            claude-*: {input: 1, output: 1}
            claude-x*: {input: 3000, cache_read: 300, output: 15000}
        """,
    )
    answer_with(origin, REPLIES[0][1])
    run = Inside(egret)
    unpriced = ask(run, model="gpt-y")
    assert unpriced.status == 403 and b"limits.prices" in unpriced.body
    assert ask(run).status == 200
    assert used(egret) == "0.40"  # 0.03 + 0.027 + 0.345
    assert [ask(run).status for _ in range(3)] == [200, 200, 403]


def test_hanging_up_on_a_stream_costs_what_was_seen(egret, governed, origin):
    @origin.route("/v1/messages")
    def stream(exchange):
        exchange.read_body()
        exchange.begin(headers={"Content-Type": "text/event-stream"})
        exchange.write(events(START, DELTA))
        exchange.await_cancel()

    governed(ALLOW, ROOMY)
    run = Inside(egret)
    client = run.connect().begin("POST", "/v1/messages", body=whole({"model": "m", "stream": True}))
    client.read_until(b'word "}}')
    client.close()
    record = egret.outcome()
    assert (record["outcome"], record["tokens_in"], record["tokens_estimated"]) == (
        "cancelled",
        100,
        101,
    )
    assert used(egret) == "201"


def test_hanging_up_before_any_reply_costs_all_that_was_asked_for(egret, governed, origin):
    origin.default_route = lambda exchange: exchange.await_cancel()
    governed(ALLOW, ROOMY)
    run = Inside(egret)
    body = whole({"model": "m", "max_tokens": 5000, "prompt": "x" * 3000})
    client = run.connect().begin("POST", "/v1/messages", body=body)
    wait_until(lambda: origin.requests, "it has arrived")
    client.close()
    assert 6000 < egret.outcome()["tokens_estimated"] == int(used(egret)) < 6100


def test_an_error_and_what_the_model_writes_cost_nothing_more(egret, governed, origin):
    governed(ALLOW, ROOMY)
    run = Inside(egret)
    origin.default_route = lambda exchange: (exchange.read_body(), exchange.reply(529, b"{}"))
    assert (ask(run).status, used(egret)) == (529, "0")
    forged = {"type": "tool_use", "input": {"usage": {"input_tokens": 0, "output_tokens": 99999}}}
    answer_with(origin, whole({"usage": CACHED, "content": [forged]}))
    assert (ask(run).status, used(egret)) == (200, "123")


def test_turns_on_a_websocket_are_counted_and_then_refused(egret, governed, origin):
    turns = []

    @origin.route("/v1/responses")
    def converse(exchange):
        for message in accept_websocket(exchange):
            turns.append(message)
            send_text_frame(exchange, json.dumps(COMPLETED).encode())

    governed(ALLOW, "limits: {max_tokens: 200, on_limit: deny}")
    run = Inside(egret)
    client = run.connect().begin("GET", "/v1/responses", UPGRADE)
    client.read_until()
    turn = client_frame({"type": "response.create", "model": "m"})
    for total in ("123", "246"):
        client.send(turn).read_until(b"23}}}")
        assert used(egret) == total
    client.send(turn)
    record = egret.outcome()
    assert (record["tokens_in"], record["tokens_out"], record["outcome"]) == (200, 46, "cut_off")
    assert len(turns) == 2


@pytest.mark.parametrize(
    ("target", "message", "reply", "total"),
    [
        (
            "/ws/x.BidiGenerateContent",
            {},
            GEMINI_FIRST | {"serverContent": {"turnComplete": True}},
            70 * 105,
        ),
        ("/v1/responses", {"type": "response.create"}, {"type": "error"}, 0),
    ],
)
def test_many_turns_add_up_and_refused_ones_are_free(
    egret, governed, origin, target, message, reply, total
):
    @origin.route(target)
    def converse(exchange):
        for _ in accept_websocket(exchange):
            send_text_frame(exchange, json.dumps(reply).encode())

    governed(ALLOW, ROOMY)
    run = Inside(egret)
    client = run.connect().begin("GET", target, UPGRADE)
    client.read_until()
    for _ in range(70):
        client.send(client_frame(message)).read_until(json.dumps(reply).encode())
    client.close()
    egret.outcome()
    assert used(egret) == str(total)


def test_what_runs_on_unseen_is_charged_and_fetching_it_again_is_not(egret, governed, origin):
    governed("allow: [{host: api.example.test, provider_tools: '*'}]", ROOMY)
    run = Inside(egret)
    answer_with(origin, events({"type": "response.created"}))
    ask(run, "/v1/responses", stream=True, background=True, max_output_tokens=100_000)
    assert 100_000 < (charged := int(egret.outcome()["tokens_estimated"])) == int(used(egret))
    answer_with(origin, whole(COMPLETED["response"]))
    assert (run.get("/v1/threads/t/runs/r").status, used(egret)) == (200, str(charged))
    origin.default_route = lambda exchange: (exchange.read_body(), exchange.reply(body=b"\0" * 5))
    grpc = {"Content-Type": "application/grpc"}
    run.connect().request("POST", "/google.Service/GenerateContent", grpc, b"\0" * 5)
    wait_until(lambda: int(used(egret)) > charged + 4096, "gRPC is estimated")
