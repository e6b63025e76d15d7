"""Other people's keys and cookies, and the places beside headers that take a phantom."""

import base64
import json

import pytest
from harness.egret import KEY
from harness.http2 import Http2Origin
from harness.inside import HOST, Inside

THEIRS = "sk-madeUpKeyOfSomeoneElse0123456789"
OTHER = "other.example.test"


def login(text):
    return "Basic " + base64.b64encode(text.encode()).decode()


def start(egret, origin, settings, value=KEY):
    egret.env["REAL_KEY"] = value
    credential = {"hosts": [HOST], "source": "env:REAL_KEY", **settings}
    egret.write_policy(
        f"allow: [{HOST}]", f"credentials: {json.dumps({'API_KEY': credential})}", origin.upstream()
    )
    return Inside(egret)


def test_anything_but_a_bound_phantom_in_a_place_for_keys_is_refused(inside, keyed, origin):
    own = inside.env["API_KEY"]
    attempts = [
        ("/", {"Authorization": f"Bearer {THEIRS}"}),
        ("/", {"X-Api-Key": own, "private-token": "short"}),
        ("/", {"Authorization": f"Bearer {THEIRS}, Bearer {own}"}),
        ("/", {"Authorization": f"Bearer {own} {THEIRS}"}),
        ("/", {"Authorization": login("them:password")}),
        ("/", {"Authorization": login(f"{own}:{THEIRS}")}),
        ("/", {"Authorization": login(f"{THEIRS}:{own}")}),
        ("/", {"Authorization": login(f"3f2a9c1e-5b7d-4e8f-9a0b-1c2d3e4f5a6b:{own}")}),
        ("/", {"X_Api_Key": THEIRS}),
        (f"/?access_token={THEIRS}", {"X-Api-Key": own}),
        (f"/?a=1;Access%5Ftoken[]={THEIRS}", {}),
    ]
    for target, headers in attempts:
        response = inside.get(target, headers=headers)
        assert response.headers["Egret-Denied"] == "foreign_credential", (target, headers)
        assert THEIRS[3:] not in response.body.decode()
    assert origin.requests == []
    assert "foreign: allow" in keyed("why").stdout

    for target, headers in attempts:
        assert inside.get(target, host=OTHER, headers=headers).status == 200


def test_honest_ways_to_send_a_phantom_or_no_key_pass(inside):
    own = inside.env["API_KEY"]
    for value in [
        "",
        f'Token token="{own}"',
        login(f"someone.long@example.test:{own}"),
        login(f"{own}:x-oauth-basic"),
        login(":"),
    ]:
        assert inside.get("/?access_token=", headers={"Authorization": value}).status == 200, value


def test_only_cookies_that_the_origin_set_come_back_to_it(inside, keyed, origin):
    origin.routes["/set"] = lambda exchange: exchange.reply(
        headers={"Set-Cookie": f"id={exchange.headers['Host']}; Secure"}
    )
    for host in [HOST, OTHER]:
        inside.get("/set", host=host)
    for cookie in [f"id={HOST}", f"session=theirs; id={HOST}", f"id={OTHER}"]:
        inside.get(headers={"Cookie": cookie})
    inside.get(host=OTHER, headers={"Cookie": "any=thing"})
    arrived = [request.headers["Cookie"] for request in origin.requests[2:]]
    assert arrived == [f"id={HOST}", f"id={HOST}", None, "any=thing"]
    assert len(keyed.audit("--finding", "foreign_cookie")) == 2


def test_foreign_allow_turns_both_off(egret, origin):
    headers = {"Authorization": f"Bearer {THEIRS}", "Cookie": "session=theirs"}
    start(egret, origin, {"foreign": "allow"}).get(headers=headers)
    assert headers.items() <= dict(origin.requests[0].headers).items()


def test_a_presets_query_name_is_a_place_for_keys(egret, origin):
    run = start(egret, origin, {"preset": "google-ai"})
    assert (run.get(f"/?key={THEIRS}").status, run.get("/?monkey=1").status) == (403, 200)


def test_a_phantom_is_swapped_in_its_query_parameter_alone(egret, origin):
    run = start(egret, origin, {"in": ["query:key"]}, "madeUp&value/with=marks0123")
    own = run.env["API_KEY"]
    origin.routes["/a"] = lambda exchange: exchange.reply(
        302, headers={"Location": exchange.seen.target}
    )
    response = run.get(f"/a?q={own}&key={own}&z=1", headers={"X-Api-Key": own})
    (request,) = origin.requests
    assert request.target == f"/a?q={own}&key=madeUp%26value%2Fwith%3Dmarks0123&z=1"
    assert request.headers["X-Api-Key"] == own
    assert "madeUp" not in response.headers["Location"] + json.dumps(egret.audit())
    assert egret.audit()[0]["credentials"] == ["API_KEY"]
    assert run.get(f"/a?key={THEIRS}").status == 403


def test_a_phantom_is_swapped_in_its_path_template_alone(egret, authority):
    value = "123456:madeUpBotToken0123456789"
    with Http2Origin(authority) as origin:
        run = start(egret, origin, {"in": ["path:/bot{}/"]}, value)
        own = run.env["API_KEY"]
        for target in [f"/bot{own}/send/{own}", f"/x/bot{own}/", "/health"]:
            assert run.get(target).status == 200
        for target in [
            f"/bot{THEIRS}/",
            f"/%42ot{THEIRS}/",
            f"/bot{own}/../bot{THEIRS}/",
            f"//bot{THEIRS}/",
        ]:
            assert run.get(target).headers["Egret-Denied"] == "foreign_credential"
        assert [r.target for r in origin.requests] == [
            f"/bot{value}/send/{own}",
            f"/x/bot{own}/",
            "/health",
        ]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("in: ['path:/bot/']", "with {} for the phantom"),
        ("in: ['path:bot{}']", "with {} for the phantom"),
        ("in: ['query:']", "not a place"),
        ("foreign: maybe", "deny or allow"),
    ],
)
def test_a_mistake_is_explained(egret, settings, cause):
    egret.policy.write_text(f"version: 1\ncredentials:\n  A: {{hosts: [{HOST}], {settings}}}\n")
    said = egret("validate", status=2).stderr
    assert "egret.yaml:3:" in said and cause in said


def test_a_user_that_looks_like_a_key_passes_if_the_policy_names_it(egret, origin):
    account = "AC0123456789abcdef0123456789abcdef"
    run = start(egret, origin, {"user": account})
    assert (
        run.get(headers={"Authorization": login(f"{account}:{run.env['API_KEY']}")}).status == 200
    )
