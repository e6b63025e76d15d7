"""`graphql` rules in a live run."""

import gzip
import json
from urllib.parse import urlencode

import pytest
from harness.inside import Inside

JSON = {"Content-Type": "application/json"}
POLICY = """
allow:
  - api.example.test
  - graphql: api.example.test/gql
    queries: [viewer, repo*]
    mutations: [createIssue, deleteIssue]
ask:
  - graphql: api.example.test/gql
    mutations: [merge*]
deny:
  - graphql: api.example.test/gql
    mutations: [delete*]
"""


@pytest.fixture
def run(egret, governed):
    governed(POLICY)
    live = Inside(egret)
    yield live
    said = live.finish()
    assert live.process.returncode == 0 and "internal error" not in said, said


def call(document, **others):
    return json.dumps({"query": document, **others}).encode()


def in_url(document):
    return "/gql?" + urlencode({"query": document})


def post(run, body, target="/gql", headers=JSON):
    return run.connect().request("POST", target, headers, body)


def verdict(response):
    return response.headers["Egret-Denied"] or response.status


def each_way(run, document):
    """The verdicts on a document, in every place where a request can have one."""
    batch = b"[%s, %s]" % (call("{viewer}"), call(document))
    form = urlencode({"query": document}).encode()
    responses = [
        post(run, call(document)),
        post(run, batch),
        post(run, gzip.compress(call(document)), headers=JSON | {"Content-Encoding": "gzip"}),
        post(run, document.encode(), headers={"Content-Type": "application/graphql"}),
        post(run, form, headers={"Content-Type": "application/x-www-form-urlencoded"}),
        post(run, call("{viewer}"), in_url(document)),
        run.get(in_url(document)),
    ]
    return [verdict(response) for response in responses]


def test_named_fields_pass_unchanged_and_are_logged(egret, origin, run):
    document = "query Q { me: viewer ...F } fragment F on Query { __typename repository { id } }"
    assert set(each_way(run, document)) == {200}
    assert origin.requests[0].body == call(document)
    assert verdict(post(run, call('mutation { createIssue(title: "deleteIssue") { id } }'))) == 200
    records = egret.audit()
    assert records[0]["acts"] == ["query:viewer", "query:repository"]
    assert records[-1]["acts"] == ["mutation:createIssue"]


def test_no_disguise_gets_a_field_past_though_the_host_is_allowed(origin, run):
    for document, reason in [
        ("{ viewer: secrets }", "no_rule"),
        ("{ __schema { types { name } } }", "no_rule"),
        ("mutation { viewer }", "no_rule"),
        ("subscription { viewer }", "no_rule"),
        ("mutation { createIssue ... @skip(if: true) { addStar } }", "no_rule"),
        ("query A { viewer } mutation B { addStar }", "no_rule"),
        ("mutation { ...F } fragment F on Mutation { createIssue: deleteIssue }", "deny_rule"),
    ]:
        assert set(each_way(run, document)) == {reason}, document
    for target in ("/gql/", "/GQL", "/gql/v2", "/gql.json", "/a/../gql"):
        assert post(run, call("mutation { addStar }"), target).status == 403, target
    assert not origin.requests
    assert run.get("/elsewhere").status == 200


def test_a_mutation_can_be_held(egret, origin, run):
    for answer, expected in [("deny", "approval"), ("approve", 200)]:
        client = run.connect().begin("POST", "/gql", JSON, call("mutation { m: mergePull }"))
        (held,) = egret.held()
        assert not origin.requests
        egret(answer, held["id"])
        assert verdict(client.response()) == expected
    assert len(origin.requests) == 1


def test_what_cannot_be_read_is_refused_with_the_cause(origin, run):
    stored = {"persistedQuery": {"version": 1, "sha256Hash": "00"}}
    multipart = {"Content-Type": "multipart/form-data; boundary=b", "Accept": "application/json"}
    for response, cause in [
        (post(run, call("{ viewer")), "a syntax error at byte 8"),
        (post(run, call("{ viewer #\r secrets\n }")), "a line end"),
        (post(run, call("{ ...F }")), "an unknown fragment"),
        (post(run, call("{a" * 201 + "}" * 201)), "nested more than 200 deep"),
        (post(run, b'{"query": "{viewer}", "query": "{secrets}"}'), "duplicate keys"),
        (post(run, call("{viewer}", Query="{secrets}")), "a key other than"),
        (post(run, call("{viewer}", extensions=stored)), "a persisted query"),
        (post(run, call("{viewer}"), "/gql?documentId=1"), "a persisted query"),
        (post(run, b"--b--", headers=multipart), "multipart"),
        (post(run, b"x", headers=JSON | {"Content-Encoding": "odd"}), "Content-Encoding"),
        (run.get("/gql", headers=JSON, body=call("{viewer}")), "a GET with a body"),
    ]:
        assert verdict(response) == "body_unreadable", cause
        assert cause in json.loads(response.body)["errors"][0]["message"]
    assert not origin.requests


def test_a_refusal_is_in_graphqls_form_and_in_egrets(run):
    response = post(run, call("mutation { addStar }"))
    assert (response.status, verdict(response)) == (403, "no_rule")
    answer = json.loads(response.body)
    message = answer["errors"][0]["message"]
    assert answer["error"] == {"type": "egret_denied", "message": message}
    assert message.endswith("egret allow 'graphql:api.example.test/gql mutations=addStar'")
    assert run.get(in_url("{secrets}")).body.startswith(b"egret denied GET")
