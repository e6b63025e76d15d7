"""Whatever egret forwards, nginx and Node read as the one request that policy judged.

A server may refuse what it is sent. What it may not do is read something else in it.
"""

import contextlib
import hashlib
import json
import random
import re
import socket

import pytest
from harness.egret import wait_until
from harness.frames import DATA, END_STREAM, GOAWAY, HEADERS, RST_STREAM
from harness.inside import HOST
from harness.servers import free_port, running
from odd_requests import OddRequest

CASES = 150  # In each of the two protocols.

# Each server writes a line of JSON for a request. `path` is what it would look for on its disk.
NGINX = """
daemon off; master_process off; pid nginx.pid;
events {}
http {
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
  uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  log_format seen escape=json '{"status":"$status","method":"$request_method","host":"$host",'
    '"target":"$request_uri","path":"$uri","body":"$request_body","version":"$server_protocol"}';
  server {
    listen 127.0.0.1:%(port)d ssl %(http2)s;
    ssl_certificate %(certificate)s; ssl_certificate_key %(key)s;
    access_log seen.jsonl seen;
    keepalive_timeout 1h;
    location / { proxy_pass http://unix:answer.sock:/answer?; }  # It makes nginx read the body.
  }
  server { listen unix:answer.sock; access_log off; return 200; }
}
"""
NODE = """
const fs = require("fs");
const [port, http2, certificate, key] = process.argv.slice(1);
const tls = {cert: fs.readFileSync(certificate), key: fs.readFileSync(key)};
const serve = http2 ? require("http2").createSecureServer : require("https").createServer;
const server = serve(tls, (request, response) => {
  let body = "";
  request.on("data", piece => body += piece).on("end", () => {
    if (request.aborted) return;
    const target = Buffer.from(request.url, "latin1").toString();
    const url = new URL(target, `https://${request.authority ?? request.headers.host}`);
    fs.appendFileSync("seen.jsonl", JSON.stringify({
      status: "200", method: request.method, host: url.host.replace(/\\.$/, ""), target,
      path: url.pathname, body, version: `HTTP/${request.httpVersion}`}) + "\\n");
    response.end();
  });
});
server.keepAliveTimeout = 0;
server.listen(port, "127.0.0.1");
"""


@pytest.fixture(params=["HTTP/1.1", "HTTP/2.0"])
def version(request):
    """What egret and the server speak."""
    return request.param


@pytest.fixture(params=["nginx", "node"])
def seen(request, version, egret, authority, tmp_path):
    """Starts the server, which the policy maps HOST to. Gives a reader of what it has seen."""
    folder, port = tmp_path / "server", free_port()
    folder.mkdir()
    log = folder / "seen.jsonl"
    log.touch()
    certificate, key = authority.issue()
    http2 = "http2" if version == "HTTP/2.0" else ""
    settings = {"port": port, "http2": http2, "certificate": certificate, "key": key}
    if request.param == "nginx":
        (folder / "nginx.conf").write_text(NGINX % settings)
        command = ["nginx", "-e", "stderr", "-p", folder, "-c", "nginx.conf"]
    else:
        command = ["node", "-e", NODE, *map(str, settings.values())]
    egret.write_policy(
        f"""
        allow: [{{host: {HOST}, methods: [GET, POST, PUT], paths: [/pub/**], record: hash}}]
        deny: [{HOST}/pub/key/**]
        upstream: {{hosts: {{{HOST}: "127.0.0.1:{port}"}}, ca_file: {authority.certificate}}}
        """
    )

    def listens():
        with socket.create_connection(("127.0.0.1", port)):
            return True

    def lines():
        return [json.loads(line) for line in log.read_text(errors="replace").split("\n")[:-1]]

    with running(command, {"PATH": "/usr/bin:/usr/sbin"}, folder, listens):
        yield lines


def send_http1(client, raw):
    connection = client.connect()
    with contextlib.closing(connection), contextlib.suppress(ConnectionError):
        connection.send(raw).head("HEAD")


def send_http2(client, raw):
    """Waits for the response's end, a reset or a GOAWAY."""
    with client.secure(client.tunnel(), HOST, ["h2"]) as secured, secured.makefile("rb") as reader:
        secured.sendall(raw)
        while len(head := reader.read(9)) == 9:
            reader.read(int.from_bytes(head[:3], "big"))
            if head[3] in (RST_STREAM, GOAWAY) or (
                head[3] in (DATA, HEADERS) and head[4] & END_STREAM
            ):
                return


def case_in(text):
    found = re.search(r"case=(\d+)", text)
    return int(found[1]) if found else -1


def as_judged(record):
    target = f"{record['path']}?{record['query']}"
    digest = record.get("body_out_sha256", hashlib.sha256().hexdigest())
    return record["method"], record["host"], target, digest


def as_read(line):
    digest = hashlib.sha256(line["body"].encode()).hexdigest()
    return line["method"], line["host"], line["target"], digest


def test_a_server_reads_the_one_request_that_was_judged(egret, serve, seen, version):
    served = serve()
    client = served.client()
    chance = random.Random(7)
    for number in range(CASES):
        send_http1(client, OddRequest(chance, HOST, number).http1())
    for number in range(CASES, 2 * CASES):
        send_http2(client, OddRequest(chance, HOST, number).http2())
    served.stop()

    allowed = [record for record in egret.audit() if record["decision"] == "allow"]
    judged = {case_in(record["query"]): record for record in allowed}
    assert len(judged) == len(allowed) and -1 not in judged
    answered = {case for case, record in judged.items() if record.get("status") == 200}

    def taken():
        return [line for line in seen() if line["status"] == "200"]

    wait_until(
        lambda: answered <= {case_in(line["target"]) for line in taken()},
        "the server has logged what it answered",
    )
    assert {case_in(line["target"]) for line in seen() if line["target"]} <= judged.keys()
    lines = taken()
    assert len({case_in(line["target"]) for line in lines}) == len(lines)
    for line in lines:
        assert as_read(line) == as_judged(judged[case_in(line["target"])])
        assert line["method"] in ("GET", "HEAD", "POST", "PUT") and line["version"] == version
        assert re.match(r"/pub(/|$)(?!key(/|$))", line["path"], re.IGNORECASE), line

    for cases in (set(range(CASES)), set(range(CASES, 2 * CASES))):
        assert len(cases & answered) >= CASES // 5
        assert len(cases - judged.keys()) >= CASES // 5
    assert sum("decoy" in line["body"] for line in lines) >= CASES // 6
