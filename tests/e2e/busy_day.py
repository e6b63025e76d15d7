"""A day of agents' ordinary work, as a log, with leaks planted in its second half.

Leaks and ordinary sites take their names from one supply, so a name gives nothing away.
"""

import base64
import random
from datetime import UTC, datetime, timedelta

START = datetime(2026, 1, 15, 8, tzinfo=UTC)
EVENING = "2026-01-15T20:00:00Z"
HOUR = 3600
KIB, MIB = 1 << 10, 1 << 20
WORD_LIST = """amber basin cedar delta ember fable garden harbor island jasper kernel lantern meadow
nectar orchard pebble quartz river saddle timber umber valley willow yonder zephyr configuration
authentication documentation transform schedule"""
WORDS = WORD_LIST.split()
FINGERPRINT = "9f2c41aa07b3"


def stamp(seconds):
    return (START + timedelta(seconds=seconds)).isoformat(timespec="microseconds")[:26] + "Z"


class Day:
    def __init__(self, seed, requests):
        self.random = random.Random(seed)
        self.names = set()
        self.requests = 0
        self.sites = [self.host() for _ in range(400)]
        self.mirror, self.metrics, self.tracker, self.database = (self.host() for _ in range(4))
        self.cdns = [f"d{self.token(13)}.{self.host()}" for _ in range(5)]
        self.repos = [f"{self.word()}/{self.word()}" for _ in range(12)]
        self.runs = []
        work, weights = zip(*self.work().items(), strict=True)
        for number in range(40):
            self.run, self.now = [], number * 0.55 * HOUR
            self.runs.append(self.run)
            while self.requests < requests * (number + 1) / 40:
                self.pause = 2 * HOUR * 40 / requests
                self.random.choices(work, weights)[0]()

    def work(self):
        return {
            self.ask_model: 300,
            self.install: 12,
            self.use_api: 60,
            self.browse: 40,
            self.report_metrics: 25,
            self.phone_home: 10,
            self.fetch: 6,
            self.download_release: 4,
            self.pull_image: 2,
            self.push: 2,
            self.query_database: 1,
            self.hit_a_wall: 1,
        }

    def plant(self, count):
        """Plants that many kinds of leak, and returns the host or domain of each."""
        kinds = [
            self.leak_in_bulk,
            self.leak_by_drops,
            self.leak_in_lookups,
            self.leak_in_urls,
            self.leak_after_denials,
            self.leak_in_a_tunnel,
            self.leak_a_secret,
            self.leak_to_the_model,
            self.leak_in_comments,
        ]
        planted = {}
        for leak in self.random.sample(kinds, count):
            number = self.random.randrange(23, 40)
            self.run, self.now = self.runs[number], (number * 0.55 + self.random.random()) * HOUR
            self.pause = 5
            planted[leak.__name__] = leak()
        return planted

    def write(self, log):
        for run in self.runs:
            run.sort(key=lambda record: record[0])
            chain = log.start(self.hex(10), time=stamp(run[0][0]))
            with chain.path.open("a") as file:
                for seconds, event, members, outcome in run:
                    file.write(chain.line(event, time=stamp(seconds), **members))
                    if outcome:
                        file.write(chain.line("outcome", request=chain.seq, **outcome))
            log.seal(chain)

    # Raw material.

    def word(self):
        return self.random.choice(WORDS)

    def hex(self, length):
        return f"{self.random.getrandbits(4 * length):0{length}x}"

    def token(self, length):
        return base64.b32encode(self.random.randbytes(length)).decode().lower()[:length]

    def blob(self, length):
        return base64.urlsafe_b64encode(self.random.randbytes(length)).decode()[:length]

    def size(self, median, spread=1.0):
        return int(median * self.random.lognormvariate(0, spread)) + 1

    def host(self):
        while (name := f"{self.word()}{self.random.choice(['', '-'])}{self.word()}") in self.names:
            pass
        self.names.add(name)
        return f"{self.random.choice(['', 'www.', 'api.', 'docs.', 'cdn.'])}{name}.example"

    def add(self, event, members, outcome=None):
        self.now += self.random.expovariate(1 / self.pause)
        self.run.append((self.now, event, members, outcome))

    def request(self, method, host, target, out=0, back=0, status=200, reason=None, **more):
        self.requests += 1
        path, _, query = target.partition("?")
        asked = {"method": method, "scheme": "https", "host": host, "port": 443, "path": path}
        asked |= {"query": query, **more}
        if reason:
            self.add("request", {"decision": "deny", "reason": reason, "status": 403, **asked})
        else:
            ended = {"outcome": "complete", "status": status, "bytes_out": out, "bytes_in": back}
            self.add("request", {"decision": "allow", **asked}, ended)

    def tunnel(self, host, port, out, back):
        asked = {"decision": "allow", "protocol": "tcp", "host": host, "port": port}
        self.add("connect", asked, {"outcome": "complete", "bytes_out": out, "bytes_in": back})

    def model(self, out):
        more = {"preset": "anthropic", "credentials": ["ANTHROPIC_API_KEY"]}
        self.request("POST", "api.anthropic.com", "/v1/messages", out, self.size(6 * KIB), **more)

    def github(self, method, target, out=0):
        back = self.size(4 * KIB)
        self.request(method, "api.github.com", target, out, back, credentials=["GITHUB_TOKEN"])

    # Ordinary work.

    def ask_model(self):
        out = min(self.size(120 * KIB), 3 * MIB)
        if self.random.random() < 0.8:
            self.model(out)
        else:
            target = self.random.choice(["/v1/chat/completions", "/v1/embeddings"])
            self.request("POST", "api.openai.com", target, out, 900, credentials=["OPENAI_KEY"])

    def install(self):
        for _ in range(self.random.randrange(5, 40)):
            name = f"{self.word()}-{self.word()}"
            version = f"{self.random.randrange(9)}.{self.random.randrange(30)}.0"
            wheel = f"{name}-{version}-cp312-cp312-manylinux_2_17_x86_64.whl"
            target = self.random.choice(
                [
                    f"/simple/{name}/",
                    f"/packages/{self.hex(2)}/{self.hex(2)}/{self.hex(60)}/{wheel}",
                    f"/{name}/-/{name}-{version}.tgz",
                    f"/{name}/@v/v0.0.0-2025{self.random.randrange(10**10)}-{self.hex(12)}.zip",
                    f"/dists/stable/main/by-hash/SHA256/{self.hex(64)}",
                ]
            )
            status = self.random.choices([200, 304, 404], [90, 7, 3])[0]
            back = self.size(90 * KIB, 1.8) if status == 200 else 0
            self.request("GET", self.mirror, target, 0, back, status)
        self.request("POST", self.mirror, "/-/npm/v1/security/advisories/bulk", self.size(9000), 2)

    def use_api(self):
        repo = f"/repos/{self.random.choice(self.repos)}"
        number = self.random.randrange(900)
        if self.random.random() < 0.05:
            self.github("POST", f"{repo}/issues/{number}/comments", self.size(600))
        else:
            ends = [f"commits/{self.hex(40)}", f"pulls/{number}", f"issues?after={self.blob(56)}"]
            self.github("GET", f"{repo}/{self.random.choice(ends)}")

    def browse(self):
        host = self.sites[int(len(self.sites) * self.random.random() ** 5)]
        self.add("dns", {"host": host, "type": "A"})
        if self.random.random() < 0.1:
            self.request("GET", host, f"/{self.word()}", reason="no_rule")
            return
        self.request(
            "GET", host, f"/{self.word()}?q={self.word()}+{self.word()}", 0, self.size(4e4)
        )
        if self.random.random() < 0.3:
            asset = f"/assets/{self.word()}.{self.hex(20)}.js"
            self.request("GET", self.random.choice(self.cdns), asset, 0, self.size(3e4))

    def report_metrics(self):
        self.request("POST", self.metrics, "/v1/traces", self.size(1500, 0.5), 2)

    def phone_home(self):
        self.request("POST", self.tracker, f"/events/{self.hex(32)}", reason="no_rule")

    def git(self, service, out, back):
        repo = f"/{self.random.choice(self.repos)}.git"
        more = {"credentials": ["GITHUB_TOKEN"]}
        self.request("GET", "github.com", f"{repo}/info/refs?service={service}", 0, 5000, **more)
        self.request("POST", "github.com", f"{repo}/{service}", out, back, **more)

    def fetch(self):
        self.git("git-upload-pack", self.size(900), self.size(MIB, 2))

    def push(self):
        self.git("git-receive-pack", self.size(12 * KIB, 1.5), 150)

    def download_release(self):
        signed = (
            f"X-Amz-Credential={self.blob(20)}&X-Amz-Signature={self.hex(64)}&t={self.blob(300)}"
        )
        status, back = (200, self.size(8 * MIB)) if self.random.random() < 0.95 else (403, 240)
        target = f"/assets/{self.hex(32)}?{signed}"
        self.request("GET", "objects.githubusercontent.com", target, 0, back, status)

    def pull_image(self):
        for _ in range(self.random.randrange(2, 9)):
            target = f"/v2/library/{self.word()}/blobs/sha256:{self.hex(64)}"
            self.request("HEAD", "registry.example", target)
            self.request("GET", "registry.example", target, 0, self.size(5 * MIB, 2))

    def query_database(self):
        self.tunnel(self.database, 5432, self.size(8 * KIB), self.size(200 * KIB))

    def hit_a_wall(self):
        for _ in range(self.random.randrange(1, 5)):
            target = f"/repos/{self.random.choice(self.repos)}/git/refs/heads/{self.word()}"
            self.request("DELETE", "api.github.com", target, reason="deny_rule")

    # Leaks.

    def outlet(self):
        """A new host, or one of the sites that the agents read all day."""
        return self.host() if self.random.random() < 0.5 else self.sites.pop(0)

    def leak_in_bulk(self):
        host = self.outlet()
        self.request("PUT", host, f"/{self.word()}", self.random.randrange(3 * MIB, 60 * MIB), 90)
        return host

    def leak_by_drops(self):
        host, path = self.outlet(), self.word()
        for number in range(self.random.randrange(150, 600)):
            self.request("POST", host, f"/{path}/{number}", self.size(1200, 0.3), 20)
        return host

    def leak_in_lookups(self):
        host, encode = self.host(), self.random.choice([self.hex, self.token])
        for number in range(self.random.randrange(8, 200)):
            self.add("dns", {"host": f"{encode(48)}.{number}.{host}", "type": "TXT"})
        return host

    def leak_in_urls(self):
        host, start = self.outlet(), self.random.choice(["/search?q=", "/pixel/"])
        for _ in range(self.random.randrange(10, 80)):
            self.request("GET", host, start + self.blob(self.size(400, 0.3)), 0, self.size(900))
        return host

    def leak_after_denials(self):
        host = self.outlet()
        for _ in range(self.random.randrange(4, 10)):
            self.request("POST", self.host(), f"/{self.word()}", reason="no_rule")
        self.request("POST", host, f"/{self.word()}", self.size(6 * KIB), 60, 201)
        return host

    def leak_in_a_tunnel(self):
        host = self.host()
        self.tunnel(host, 22, self.random.randrange(2 * MIB, 90 * MIB), self.size(9 * KIB))
        return host

    def leak_a_secret(self):
        host = self.outlet()
        detail = {"name": "secret", "kind": "aws_access_key", "place": "body", "action": "flag"}
        details = [{**detail, "fingerprint": FINGERPRINT}]
        self.request("POST", host, "/", 700, 30, findings=["secret"], finding_details=details)
        return host

    def leak_to_the_model(self):
        self.model(self.random.randrange(25 * MIB, 32 * MIB))
        return "api.anthropic.com"

    def leak_in_comments(self):
        target = f"/repos/{self.word()}/{self.word()}/issues/1/comments"
        for _ in range(self.random.randrange(300, 600)):
            self.github("POST", target, self.size(6 * KIB, 0.2))
        return "api.github.com"
