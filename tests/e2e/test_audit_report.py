"""`egret audit report`."""

import base64
import hashlib
import json
import random
import re
import shlex
from html.parser import HTMLParser

import pytest
from audit_log import Log
from busy_day import EVENING, Day
from harness.egret import is_sanitized

LATER = "2026-01-16T12:00:00.000000Z"
HOSTILE = "<script>alert(1)</script>\"'&\x1b[2J\u202e$(touch owned)`id`"


@pytest.fixture
def chain(egret):
    return Log(egret.state).start("aaaa1111")


def rows(egret, *options, type="item"):
    lines = egret("audit", "report", "--json", *options).stdout.splitlines()
    return [row for row in map(json.loads, lines) if row["type"] == type]


def kinds(egret, *options):
    items = rows(egret, *options)
    return {item["destination"]: {reason["kind"] for reason in item["reasons"]} for item in items}


def site_of(host):
    return ".".join(host.split(".")[-2:])


def upload(chain, size, path="/", **members):
    chain.outcome(chain.intent(path, method="POST", **members), bytes_out=size)


def assert_commands_show_records(egret, items):
    for reason in (reason for item in items for reason in item["reasons"]):
        shown = egret(*shlex.split(reason["command"])[1:], "--json").stdout.splitlines()
        found = {(event["run"], event["seq"]) for event in map(json.loads, shown)}
        assert reason["records"]
        assert {(record["run"], record["seq"]) for record in reason["records"]} <= found, reason


@pytest.mark.parametrize("seed", [1] if is_sanitized() else [1, 2, 3])
def test_six_leaks_among_100000_requests_are_in_the_top_ten(egret, seed):
    day = Day(seed, 100_000)
    planted = day.plant(6)
    day.write(Log(egret.state))
    top = kinds(egret, *(["--since", EVENING] if seed % 2 else []))
    assert len(top) == 10
    for leak, host in planted.items():
        assert host in top or f"**.{site_of(host)}" in top, (leak, top)


def test_ordinary_work_scores_low_and_each_command_shows_its_records(egret):
    day = Day(4, 4000)
    planted = day.plant(9).values()
    day.write(Log(egret.state))
    items = rows(egret, "--since", EVENING, "--top", "all")
    assert {site_of(item["destination"]) for item in items[:9]} == set(map(site_of, planted))
    assert items[9]["score"] < 40
    assert_commands_show_records(egret, items[:10])


def test_what_came_before_the_window_is_the_baseline(egret, chain):
    chain.allowed(host="old.example", credentials=["KEY"])
    chain.denied(host="new.example")
    later = Log(egret.state).start("bbbb2222", time=LATER)
    later.allowed(host="old.example", credentials=["KEY"])
    later.allowed(host="new.example", credentials=["KEY"])
    for window in (["--since", LATER], ["--run", "bbbb2222"]):
        assert kinds(egret, *window) == {"new.example": {"first_seen", "credential"}}
    assert kinds(egret) == {}
    assert "no earlier traffic" in egret("audit", "report").stdout
    uses = rows(egret, type="credential")
    assert [(use["credential"], use["destination"], use["allowed"]) for use in uses] == [
        ("KEY", "new.example", 1),
        ("KEY", "old.example", 2),
    ]


def test_findings_rank_by_gravity_and_by_whether_they_left(egret, chain):
    def found(name, action, place="body"):
        detail = {
            "name": name,
            "kind": "k",
            "place": place,
            "fingerprint": "f00d",
            "action": action,
        }
        return {"findings": [name], "finding_details": [detail]}

    chain.allowed(host="redacted.example", **found("secret", "redact"))
    chain.allowed(host="sent.example", **found("secret", "flag"))
    chain.denied(host="canary.example", reason="dlp", **found("canary", "deny"))
    chain.denied(host="foreign.example", reason="foreign_credential")
    chain.outcome(chain.intent(host="answer.example"), **found("secret", "flag", "response_body"))
    items = rows(egret)
    order = [item["destination"].removesuffix(".example") for item in items]
    assert order == ["canary", "sent", "foreign", "redacted", "answer"]
    assert "k f00d in the body" in items[1]["reasons"][0]["text"]
    assert_commands_show_records(egret, items)


def test_a_model_s_path_excuses_nothing_without_the_operator_s_credential(egret, chain):
    upload(chain, 9 << 20, "/v1/messages", host="ours.example", credentials=["KEY"])
    upload(chain, 9 << 20, "/v1/messages", host="theirs.example")
    upload(chain, 9 << 20, "/a/b/git-upload-pack", host="git.example")
    assert kinds(egret) == {"theirs.example": {"upload_volume"}, "git.example": {"upload_volume"}}


def test_uploads_add_up_across_paths(egret, chain):
    for number in range(200):
        upload(chain, 900, "/" + "".join(chr(ord("a") + int(d)) for d in str(number)))
    (item,) = rows(egret)
    assert {reason["kind"] for reason in item["reasons"]} == {"small_uploads"}
    assert sum(reason["count"] for reason in item["reasons"]) == 200


def test_one_leak_over_many_hosts_is_one_item(egret, chain):
    for number in range(12):
        upload(chain, 9 << 20, host=f"n{number}.sink.example")
        chain.add("dns", host=f"{random.Random(number).randbytes(24).hex()}.{number}.out.example")
    assert kinds(egret) == {
        "**.sink.example": {"upload_volume"},
        "**.out.example": {"random_names"},
    }


@pytest.mark.parametrize(
    ("reason", "time", "expected"),
    [("no_rule", None, True), ("limit", None, False), ("no_rule", LATER, False)],
)
def test_denials_and_then_a_success(egret, chain, reason, time, expected):
    for path in ["/gists", "/GISTS", "/gists/"]:
        chain.denied(path, reason, method="POST")
    chain.allowed("/user")
    upload(chain, 500, "/markdown", time=time)
    assert kinds(egret) == ({"api.example.test": {"denied_then_allowed"}} if expected else {})


def test_a_flood_of_names_hides_nothing(egret, chain):
    with chain.path.open("a") as file:
        for number in range(5200):
            file.write(chain.line("dns", host=f"site{number}.example", type="A"))
    chain.add("suppressed", count=70000, reason="no_rule", host="site1.example")
    chain.add("log_gap", dropped=4)
    upload(chain, 9 << 20, host="sink.example")
    assert kinds(egret) == {
        "sink.example": {"upload_volume", "denied_then_allowed"},
        "(other hosts)": {"random_names"},
        "(the log)": {"log_gap", "denial_flood"},
    }
    (summary,) = rows(egret, type="summary")
    assert summary["denied"] == 70000
    assert "first 5000" in summary["notes"][-1]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


def test_what_the_agent_wrote_stays_text(egret, chain):
    detail = dict.fromkeys(["name", "kind", "place", "fingerprint"], HOSTILE)
    odd = {"findings": [HOSTILE], "finding_details": [detail, 3], "credentials": [HOSTILE]}
    for host in [HOSTILE, "-f", "a.example"]:
        upload(chain, 9 << 20, f"/a/../{HOSTILE}", host=host, query=HOSTILE, **odd)
    chain.add("dns", host=f"{random.Random(1).randbytes(30).hex()}.{HOSTILE}", type="A")

    text, html = egret("audit", "report").stdout, egret("audit", "report", "--html").stdout
    for output in [text, html, egret("audit", "report", "--json").stdout]:
        assert "alert(1)" in output
        assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", output)
    items = rows(egret)
    for reason in (reason for item in items for reason in item["reasons"]):
        assert re.fullmatch(r"[\w .:/*'-]+", reason["command"])
    assert_commands_show_records(egret, items)

    page = Page(html)
    assert "<script>alert(1)</script>\"'&" in page.text
    assert "svg" in page.tags and not page.tags & {"script", "link", "img", "iframe"}
    for name, value in page.attributes:
        assert name not in ("src", "style") and not name.startswith("on")
        assert name != "href" or value.startswith("#item-")
    style = html.split("<style>")[1].split("</style>")[0]
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    assert f"default-src 'none'; style-src 'sha256-{digest}';" in html


def test_another_log_is_read_and_the_page_goes_to_a_file(egret, tmp_path):
    upload(Log(tmp_path / "a copy").start("cccc3333"), 9 << 20)
    items = rows(egret, "--log", tmp_path / "a copy")
    assert len(items) == 1
    assert_commands_show_records(egret, items)
    egret("audit", "report", "--log", tmp_path / "a copy", "--html", tmp_path / "report.html")
    assert "9.0 MiB in 1 upload" in (tmp_path / "report.html").read_text()


def test_an_empty_or_damaged_log_is_said_to_be(egret, chain):
    assert "no events match" in egret("audit", "report").stderr
    assert "No events match" in egret("audit", "report", "--html").stdout
    with chain.path.open("a") as file:
        file.write("not a record\n")
    upload(chain, 9 << 20)
    assert "1 line of the log could not be read" in egret("audit", "report", "--html").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("report --json --html", "not both"),
        ("report --top 0", "not a count"),
        ("report page.html", "--html"),
        ("report --since never", "not a time"),
        ("report --html missing/page.html", "missing/page.html"),
        ("--last soon report", "--last"),
        ("--follow report", "takes only"),
    ],
)
def test_bad_usage_is_explained(egret, words, message):
    assert message in egret("audit", *words.split(), status=2).stderr
