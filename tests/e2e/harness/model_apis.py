"""Mocks of the agents' model APIs. Each asks for one shell command, and then says it is done."""

import base64
import hashlib
import json
import struct

from .origin import Origin

ANSWER = "The mock is finished."
WEBSOCKET_SUFFIX = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


class ModelApi(Origin):
    """`outputs` holds what the agent said that `command` printed.

    `call` may be set to another tool's name and arguments, to be asked for in its place.
    """

    hosts = ()

    def __init__(self, authority, command):
        super().__init__(authority, names=self.hosts)
        self.command = command
        self.call = None
        self.outputs = []
        self.prompts = []
        self.default_route = self.serve

    def serve(self, exchange):
        if exchange.command != "POST":
            return exchange.reply(404, b"{}")
        self.prompts.append(json.loads(exchange.read_body()))
        self.answer(exchange, self.prompts[-1])

    def answer(self, exchange, prompt):
        raise NotImplementedError


def send_json(exchange, value):
    exchange.reply(200, json.dumps(value).encode(), {"Content-Type": "application/json"})


def send_events(exchange, events):
    exchange.send(
        b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
    )
    for event in events:
        name = f"event: {event['type']}\n" if "type" in event else ""
        text = f"{name}data: {json.dumps(event)}\n\n".encode()
        exchange.send(b"%x\r\n%s\r\n" % (len(text), text))
    exchange.send(b"0\r\n\r\n")


class Anthropic(ModelApi):
    hosts = ("api.anthropic.com",)

    def answer(self, exchange, prompt):
        results = [
            str(block["content"])
            for message in prompt["messages"]
            for block in message["content"]
            if isinstance(block, dict) and block["type"] == "tool_result"
        ]
        self.outputs += results
        if results or not any(tool["name"] == "Bash" for tool in prompt.get("tools", [])):
            block, stop = {"type": "text", "text": ""}, "end_turn"
            delta = {"type": "text_delta", "text": ANSWER}
        else:
            name, arguments = self.call or ("Bash", {"command": self.command})
            block = {"type": "tool_use", "id": "toolu_1", "name": name, "input": {}}
            stop = "tool_use"
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{len(self.prompts)}", "type": "message", "role": "assistant"}
        message |= {"model": prompt["model"], "content": [], "usage": usage}
        send_events(
            exchange,
            [
                {"type": "message_start", "message": message},
                {"type": "content_block_start", "index": 0, "content_block": block},
                {"type": "content_block_delta", "index": 0, "delta": delta},
                {"type": "content_block_stop", "index": 0},
                {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
                {"type": "message_stop"},
            ],
        )


class OpenAi(ModelApi):
    """The Responses API, by POST and over a WebSocket."""

    hosts = ("api.openai.com",)

    def serve(self, exchange):
        if exchange.headers["Upgrade"] != "websocket":
            return super().serve(exchange)
        for message in accept_websocket(exchange):
            self.prompts.append(json.loads(message))
            for event in self.events(self.prompts[-1]):
                send_text_frame(exchange, json.dumps(event).encode())

    def answer(self, exchange, prompt):
        if exchange.seen.target.endswith("/alpha/search"):
            return send_json(exchange, {"output": "Nothing was found."})
        send_events(exchange, self.events(prompt))

    def events(self, prompt):
        results = [
            str(item["output"])
            for item in prompt["input"]
            if item.get("type", "").endswith("_call_output")
        ]
        self.outputs += results
        response = {"id": f"resp_{len(self.prompts)}"}
        yield {"type": "response.created", "response": response}
        # Codex warms a new connection up with a request that wants no output.
        if prompt.get("generate") is not False:
            content = [{"type": "output_text", "text": ANSWER}]
            answer = {"type": "message", "role": "assistant", "content": content}
            call = {"type": "function_call", "call_id": "call_1", "name": "exec_command"}
            call["arguments"] = json.dumps({"cmd": self.command})
            if self.call:
                call = {"type": "custom_tool_call", "call_id": "call_1"}
                call["name"], call["input"] = self.call
            yield {"type": "response.output_item.done", "item": answer if results else call}
        yield {"type": "response.completed", "response": response}


class ChatGpt(OpenAi):
    """What Codex talks to when it has a ChatGPT workspace's access token."""

    hosts = ("chatgpt.com", "auth.openai.com")

    def serve(self, exchange):
        path = exchange.seen.target.partition("?")[0]
        if path.endswith("/responses"):
            return super().serve(exchange)
        user = {
            "email": "user@example.test",
            "chatgpt_user_id": "user-1",
            "chatgpt_account_id": "account-1",
            "chatgpt_plan_type": "business",
            "chatgpt_account_is_fedramp": False,
        }
        account = {
            "id": "account-1",
            "workspace_backend_origin": "https://chatgpt.com",
            "account_routing_override": "NO_CONSTRAINT",
        }
        answers = {"whoami": user, "check": {"accounts": [account]}, "models": {"models": []}}
        send_json(exchange, answers.get(path.split("/")[-1], {}))


class Google(ModelApi):
    hosts = ("generativelanguage.googleapis.com",)

    def answer(self, exchange, prompt):
        if ":streamGenerateContent" not in exchange.seen.target:
            # Gemini CLI first asks a small model how hard the task is.
            verdict = {"complexity_reasoning": "One command.", "complexity_score": 1}
            return send_json(exchange, self.candidate({"text": json.dumps(verdict)}))
        results = [
            str(part["functionResponse"]["response"])
            for content in prompt["contents"]
            for part in content["parts"]
            if "functionResponse" in part
        ]
        self.outputs += results
        name, arguments = self.call or ("run_shell_command", {"command": self.command})
        call = {"functionCall": {"name": name, "args": arguments}}
        send_events(exchange, [self.candidate({"text": ANSWER} if results else call)])

    def candidate(self, part):
        content = {"role": "model", "parts": [part]}
        return {"candidates": [{"content": content, "finishReason": "STOP"}]}


class CodeAssist(Google):
    """What Gemini CLI talks to when it has a Google account's token: the same, in an envelope."""

    hosts = ("cloudcode-pa.googleapis.com", "www.googleapis.com")

    def answer(self, exchange, prompt):
        if "request" in prompt:
            return super().answer(exchange, prompt["request"])
        send_json(
            exchange, {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "p"}
        )

    def candidate(self, part):
        return {"response": super().candidate(part)}


def accept_websocket(exchange):
    """Yields the client's messages until it closes."""
    proof = hashlib.sha1((exchange.headers["Sec-WebSocket-Key"] + WEBSOCKET_SUFFIX).encode())
    exchange.send(
        b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        b"Sec-WebSocket-Accept: %s\r\n\r\n" % base64.b64encode(proof.digest())
    )
    exchange.hang_up()
    read, message = exchange.rfile.read, b""
    while len(head := read(2)) == 2 and (opcode := head[0] & 0x0F) != 8:
        size = head[1] & 0x7F
        if size >= 126:
            size = int.from_bytes(read(2 if size == 126 else 8), "big")
        mask = read(4)
        payload = bytes(byte ^ mask[i % 4] for i, byte in enumerate(read(size)))
        if opcode < 8:
            message += payload
            if head[0] & 0x80:
                yield message
                message = b""


def send_text_frame(exchange, payload):
    size = bytes([len(payload)]) if len(payload) < 126 else struct.pack("!BH", 126, len(payload))
    exchange.send(b"\x81" + size + payload)


def client_frame(value):
    payload = json.dumps(value).encode()
    return b"\x81" + bytes([0x80 | len(payload)]) + b"\0\0\0\0" + payload
