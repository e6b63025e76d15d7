"""The peers. Each ends TLS, checks a request, swaps its key, logs, and verifies the origin."""

import itertools
import subprocess
import textwrap
from pathlib import Path

from .lab import (
    EVENTS_ORIGIN_PORT,
    HOST,
    HTTP2_HOST,
    HTTP2_ORIGIN_PORT,
    ORIGIN_PORT,
    OTHER_CORE,
    REAL_KEY,
    RELAY_CORE,
    Lab,
    pinned,
)


class Relay:
    name: str
    pid: int
    port: int
    share = 1.0  # Of a round's requests. The slow ones get fewer.
    phantom = "sk-ant-api03-" + "p" * (len(REAL_KEY) - 13)

    def run_client(self, command: list[str]) -> str:
        """Runs a client where it can reach the relay at 127.0.0.1, and returns its output."""
        return subprocess.run(pinned(OTHER_CORE, command), capture_output=True, text=True).stdout

    def address(self, host: str) -> str:
        return f"127.0.0.1:{self.port}"

    def cpu_seconds(self) -> float:
        """In user and kernel mode, over all threads."""
        threads = Path(f"/proc/{self.pid}/task").iterdir()
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9

    def resident_mib(self) -> float:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * 4096 / 2**20


class NoRelay(Relay):
    name = "no relay"
    port = EVENTS_ORIGIN_PORT
    phantom = REAL_KEY


class Nginx(Relay):
    name = "nginx"
    _ports = itertools.count(8500)

    def __init__(self, lab: Lab) -> None:
        self.port = next(self._ports)
        upstream = f"""
            upstream origin {{
              server 127.0.0.1:{ORIGIN_PORT}; keepalive 128; keepalive_requests 100000000;
            }}
        """
        check = f'if ($http_authorization != "Bearer {self.phantom}") {{ return 403; }}'
        # Bodies get large buffers, and stay off the disk.
        site = f"""
            access_log {lab.folder}/nginx.log;
            proxy_http_version 1.1; proxy_set_header Connection "";
            proxy_set_header Host {HOST}; proxy_set_header Authorization "Bearer {REAL_KEY}";
            proxy_ssl_protocols TLSv1.3; proxy_ssl_name {HOST}; proxy_ssl_server_name on;
            proxy_ssl_verify on; proxy_ssl_trusted_certificate {lab.certificate};
            proxy_max_temp_file_size 0; client_body_buffer_size 256k;
            location / {{ return 403; }}
            location /v1/ {{ {check} proxy_pass https://origin; }}
            location = /v1/download {{
              {check} proxy_pass https://origin; proxy_buffer_size 64k; proxy_buffers 4 64k;
            }}
            location = /v1/events {{
              {check} proxy_pass https://127.0.0.1:{EVENTS_ORIGIN_PORT}; proxy_buffering off;
            }}
        """
        self.pid = lab.start_nginx(f"nginx-{self.port}", RELAY_CORE, self.port, site, upstream)


class Haproxy(Relay):
    name = "HAProxy"
    port = 8444

    def __init__(self, lab: Lab) -> None:
        verified = f"ssl verify required ca-file {lab.certificate}"
        config = lab.folder / "haproxy.cfg"
        config.write_text(
            f"""
            global
              nbthread 1
              maxconn 400
              log stdout format raw local0
            defaults
              mode http
              log global
              option httplog
              http-reuse always
              timeout connect 30s
              timeout client 30m
              timeout server 30m
            frontend relay
              bind 127.0.0.1:{self.port} ssl crt {lab.identity} alpn h2,http/1.1
              http-request deny unless {{ path_beg /v1/ }}
              http-request deny unless {{ req.hdr(authorization) -m str "Bearer {self.phantom}" }}
              http-request set-header Authorization "Bearer {REAL_KEY}"
              use_backend http2 if {{ req.hdr(host) -m str {HTTP2_HOST} }}
              default_backend http1
            backend http1
              server origin 127.0.0.1:{ORIGIN_PORT} {verified} verifyhost {HOST}
            backend http2
              server origin 127.0.0.1:{HTTP2_ORIGIN_PORT} {verified} verifyhost {HTTP2_HOST} alpn h2
        """.rstrip(" ")
        )
        log = lab.enter_context((lab.folder / "haproxy.log").open("wb"))
        self.pid = lab.start_server(
            pinned(RELAY_CORE, ["haproxy", "-db", "-f", config]), self.port, log
        )


class ForwardProxy(Relay):
    """One that must be asked with CONNECT. socat does that for the clients, on their core."""

    def start(self, lab: Lab, command: list[str | Path], proxy_port: int) -> None:
        log = lab.enter_context((lab.folder / f"{self.name}.out").open("wb"))
        self.pid = lab.start_server(pinned(RELAY_CORE, command), proxy_port, log)
        listen = f"TCP-LISTEN:{self.port},bind=127.0.0.1,fork,nodelay,backlog=128"
        ask = f"PROXY:127.0.0.1:127.0.0.1:{ORIGIN_PORT},proxyport={proxy_port},nodelay"
        socat = ["socat", "-b", "65536", "-lf", "/dev/null", listen, ask]
        lab.start_server(pinned(OTHER_CORE, socat), self.port)


class Squid(ForwardProxy):
    name = "Squid"
    port = 8445
    share = 0.25

    def __init__(self, lab: Lab) -> None:
        (lab.folder / "hosts").write_text(f"127.0.0.1 {HOST}\n")
        config = lab.folder / "squid.conf"
        config.write_text(f"""
            http_port 127.0.0.1:3129 ssl-bump tls-cert={lab.identity} generate-host-certificates=off
            ssl_bump bump all
            tls_outgoing_options cafile={lab.certificate} min-version=1.3
            hosts_file {lab.folder}/hosts
            acl wanted urlpath_regex ^/v1/
            acl keyed req_header Authorization {self.phantom}$
            http_access allow CONNECT
            http_access allow wanted keyed
            http_access deny all
            request_header_access Authorization deny all
            request_header_add Authorization "Bearer {REAL_KEY}"
            access_log stdio:{lab.folder}/squid.log
            cache_log {lab.folder}/squid-cache.log
            cache deny all
            pid_filename none
            pinger_enable off
            netdb_filename none
            visible_hostname bench.test
            max_filedescriptors 4096
        """)
        self.start(lab, ["squid", "-N", "-f", config], 3129)


class Mitmproxy(ForwardProxy):
    name = "mitmproxy"
    port = 8446
    share = 0.03

    def __init__(self, lab: Lab) -> None:
        addon = lab.folder / "swap.py"
        addon.write_text(
            textwrap.dedent(f"""
                def requestheaders(flow):
                    request = flow.request
                    keyed = request.headers.get("Authorization") == "Bearer {self.phantom}"
                    if not keyed or not request.path.startswith("/v1/"):
                        flow.kill()
                    request.headers["Authorization"] = "Bearer {REAL_KEY}"
            """)
        )
        settings = {
            "confdir": lab.folder / "mitmproxy",
            "certs": lab.identity,
            "ssl_verify_upstream_trusted_ca": lab.certificate,
            "stream_large_bodies": "1m",
            "listen_host": "127.0.0.1",
            "listen_port": 3130,
        }
        options = [f"--set={name}={value}" for name, value in settings.items()]
        self.start(lab, ["mitmdump", "-s", addon, *options], 3130)
