"""Totals, `egret audit sql`, and what a terminal gets."""

import csv
import fcntl
import io
import json
import os
import pty
import subprocess
import termios
import unicodedata
from contextlib import contextmanager, suppress

import pytest
from audit_log import Log
from harness.egret import PATIENCE

DETAIL = {"name": "secret", "kind": "github_token", "place": "body", "action": "flag"}


@pytest.fixture
def chain(egret):
    chain = Log(egret.state).start("aaaa1111")
    chain.outcome(chain.intent("/a", credentials=["A", "B"]), bytes_out=10)
    upload = chain.intent(
        "/up", host="up.test", findings=["secret"], finding_details=[{**DETAIL, "fingerprint": "1"}]
    )
    chain.outcome(
        upload,
        bytes_out=5000,
        findings=["secret", "foreign_cookie"],
        finding_details=[{**DETAIL, "fingerprint": "2"}],
    )
    chain.denied("/b", time="2026-01-15T23:30:00.000000Z")
    chain.add("suppressed", decision="deny", count=40, reason="no_rule", host="api.example.test")
    chain.intent("/never", credentials=["A"])
    return chain


def rows(egret, *words, **options):
    lines = egret("audit", *words, "--json", **options).stdout.splitlines()
    return [list(json.loads(line).values()) for line in lines]


def test_groups(egret, chain):
    assert egret("audit", "--group-by", "host").stdout.splitlines() == [
        "HOST              EVENTS  REQUESTS  DENIED  BYTES_OUT  BYTES_IN",
        "api.example.test       4         3      41         10         3",
        "up.test                1         1       0       5000         3",
    ]
    assert rows(egret, "--group-by", "host", "--sort", "bytes_out")[0][0] == "up.test"
    assert [row[:3] for row in rows(egret, "--group-by", "credential,outcome")] == [
        ["A", "complete", 1],
        ["A", "unknown", 1],
        ["B", "complete", 1],
    ]
    days = rows(egret, "--group-by", "day", env={"TZ": "JST-9"})
    assert [row[:2] for row in days] == [["2026-01-15", 2], ["2026-01-16", 3]]


def test_every_key_groups_all_events(egret, chain):
    keys = "agent,run,event,decision,rule,reason,method,host,port,path,status,outcome,hour,day"
    assert sum(row[-5] for row in rows(egret, "--group-by", keys)) == 5


def test_totals(egret, chain):
    assert rows(egret, "--totals") == [[5, 4, 41, 5010, 6]]
    assert rows(egret, "--totals", "--host", "none.test") == [[0, 0, 0, 0, 0]]


def test_counted_denials_are_listed_but_not_explained(egret, chain):
    for log in ([], ["--log", egret.state]):
        denials = egret.audit("--deny", *log, event=None)
        assert [event["event"] for event in denials] == ["request", "suppressed"]
        assert json.loads(egret("why", "--json", *log).stdout)["path"] == "/b"


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--group-by hots", 'did you mean "host"'),
        ("--group-by host,host", "twice"),
        ("--group-by host --sort colour", "bytes_out"),
        ("--sort events", "--group-by"),
        ("--totals --follow", "not both"),
        ("--deny sql SELECT(1)", "takes only"),
        ("sql --json --csv SELECT(1)", "not both"),
        ("sql ;", "empty"),
        ("sql SELECT(nope)", "no such column: nope"),
        ("sql SELECT*FROM(nope)", "the views are"),
    ],
)
def test_bad_usage_says_what_is_wrong(egret, words, complaint):
    result = egret("audit", *words.split(), status=2)
    assert complaint in result.stderr
    assert result.stdout == ""


def test_the_requests_view_agrees_with_the_listing(egret, chain):
    lines = egret("audit", "sql", "--json", "SELECT * FROM requests ORDER BY seq").stdout
    for row, event in zip(map(json.loads, lines.splitlines()), egret.audit(), strict=True):
        assert json.loads(row.pop("json")) == event
        for name in ("credentials", "findings", "acts"):
            assert set(json.loads(row.pop(name))) == set(event.get(name, []))
        assert row.pop("observed") == event.get("observed", False)
        assert row == {name: event[name] for name in row}


def test_the_other_views(egret, chain):
    assert rows(egret, "sql", "SELECT host, name, fingerprint FROM findings ORDER BY 2, 3") == [
        ["up.test", "foreign_cookie", ""],
        ["up.test", "secret", "1"],
        ["up.test", "secret", "2"],
    ]
    uses = "SELECT credential, count(*) FROM credential_uses GROUP BY 1; -- A comment."
    assert rows(egret, "sql", uses) == [["A", 2], ["B", 1]]
    assert rows(egret, "sql", "SELECT run, requests, denied FROM runs") == [["aaaa1111", 4, 41]]
    details = "SELECT value ->> 'fingerprint' FROM events e, json_each(e.json, '$.finding_details')"
    assert rows(egret, "sql", details) == [["1"], ["2"]]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM record",
        "DELETE FROM events",
        "WITH x AS (SELECT 1) UPDATE record SET host = '' RETURNING id",
        "CREATE TEMP TABLE t (a)",
        "DROP VIEW events",
        "ATTACH 'made.db' AS other",
        "VACUUM INTO 'made.db'",
        "PRAGMA query_only = OFF",
        "SELECT * FROM pragma_database_list",
        "COMMIT",
        "SELECT load_extension('./none')",
        "SELECT 1; DELETE FROM record",
        "SELECT 1; SELECT 2",
    ],
)
def test_sql_can_only_read(egret, chain, query):
    result = egret("audit", "sql", query, status=2)
    assert "read-only" in result.stderr or "not authorized" in result.stderr
    assert result.stdout == ""
    assert list(egret.workspace.iterdir()) == []
    assert len(egret.audit("--host", "api.example.test")) == 3


def test_what_the_agent_sent_stays_text(egret, chain):
    text = "=1+1');DROP TABLE record;--\x1b[2J\x00\u202e\nforged"
    chain.denied("/x", host=text, agent=text)
    query = "SELECT host, x'ff1b' AS \"\x1b\", -1, 1e999 FROM events WHERE path = '/x'"
    for words in (["sql", query], ["--group-by", "host,agent"]):
        for form in ([], ["--json"], ["--csv"]):
            output = egret("audit", *words, *form, text=False).stdout.decode()
            assert "forged" in output
            assert "\nforged" not in output
            assert output.replace("\n", "").isprintable()
    assert rows(egret, "sql", query) == [[text, "\\xff\x1b", -1, None]]
    _, row = csv.reader(io.StringIO(egret("audit", "sql", "--csv", query).stdout))
    assert (row[0][:5], row[2]) == ("'=1+1", "-1")


@contextmanager
def on_terminal(egret, columns, *words):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    command = egret.command("audit", *words)
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=egret.env) as process:
        os.close(theirs)
        try:
            yield ours
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()
            os.close(ours)


def rest_of(terminal):
    output = b""
    with suppress(OSError):
        while piece := os.read(terminal, 65536):
            output += piece
    return output.decode()


def screen(egret, columns, *words):
    with on_terminal(egret, columns, *words) as terminal:
        lines = rest_of(terminal).split("\r\x1b[K")[-1]  # A slow machine shows progress first.
    return lines.splitlines()


@pytest.mark.parametrize("columns", [40, 80, 132])
@pytest.mark.parametrize("words", [[], ["--group-by", "path"], ["sql", "SELECT path FROM events"]])
def test_tables_fit_the_terminal(egret, chain, columns, words):
    path = "/" + "漢" * 100
    chain.denied(path)
    columns += 20 * ("--group-by" in words)  # Numbers are never cut.
    lines = screen(egret, columns, *words)
    widths = [sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) for line in lines]
    assert columns - 1 <= max(widths) <= columns
    assert any("…" in line for line in lines)
    assert any(path in line for line in screen(egret, columns, *words, "--wide"))


def test_a_narrow_terminal_loses_columns_before_the_target(egret, chain):
    assert screen(egret, 80)[0].split() == ["TIME", "EVENT", "RESULT", "WHAT"]
    assert screen(egret, 132)[0].split() == ["TIME", "RUN", "AGENT", "EVENT", "RESULT", "WHAT"]


def test_a_long_update_shows_progress_on_a_terminal(egret, chain):
    (egret.state / "index").mkdir()
    with (egret.state / "index/stamp").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        piped = egret.start("audit", "--totals")
        with on_terminal(egret, 80, "--totals") as terminal:
            assert b"waiting" in os.read(terminal, 100)
            fcntl.flock(lock, fcntl.LOCK_UN)
            *progress, table = rest_of(terminal).split("\r\x1b[K")
    assert "%" in progress[-1]
    assert table.startswith("EVENTS")
    assert piped.communicate(timeout=PATIENCE)[1] == ""
