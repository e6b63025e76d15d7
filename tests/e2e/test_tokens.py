"""Scoped tokens, and revoking a credential for one run."""

import base64
import json
import shutil
import threading

import pytest
from harness.egret import BINARY, KEY, PATIENCE, wait_until
from harness.inside import HOST, Inside
from harness.served import policy_text


def token(egret, *words, **options):
    (line,) = egret("token", *words, **options).stdout.splitlines()
    return line


def refusal(run, held, target="/", method="GET", **headers):
    response = run.connect().request(method, target, {"X-Api-Key": held, **headers})
    assert response.status == (403 if response.headers["Egret-Denied"] else 200)
    return response.headers["Egret-Denied"]


def test_a_token_is_swapped_within_its_scope_and_refused_outside_it(inside, keyed, origin):
    held = token(keyed, "mint", "API_KEY", "--allow", f"GET {HOST}/repos/**", "--ttl", "1h")
    assert refusal(inside, held, "/repos/a") is None
    login = base64.b64encode(f"git:{held}".encode()).decode()
    inside.get("/repos/b", headers={"Authorization": f"Basic {login}"})
    assert origin.requests[0].headers["X-Api-Key"] == KEY
    assert (
        base64.b64decode(origin.requests[1].headers["Authorization"][6:]).decode() == f"git:{KEY}"
    )

    assert refusal(inside, held, "/user") == "token_scope"
    assert refusal(inside, held, "/repos/../user") == "token_scope"
    assert refusal(inside, held, "/repos/a", "DELETE") == "token_scope"
    assert refusal(inside, held, "/repos/a", **{"X-HTTP-Method-Override": "PUT"}) == "token_scope"
    assert "cannot be widened" in keyed("why").stdout
    assert len(origin.requests) == 2

    wide = token(keyed, "mint", "API_KEY", "--allow", "**.example.test")
    assert refusal(inside, wide, "/forbidden/a") == "deny_rule"
    inside.get(host="other.example.test", headers={"X-Api-Key": wide})
    assert origin.requests[-1].headers["X-Api-Key"] == wide


def test_altered_expired_and_early_tokens_get_their_reasons(inside, keyed, origin, tmp_path):
    held = token(keyed, "mint", "API_KEY")
    elsewhere = {"EGRET_HOME": str(tmp_path / "another")}
    for altered in [
        held[:-1],
        held + "A",
        held[:30] + ("B" if held[30] == "A" else "A") + held[31:],
        token(keyed, "mint", "API_KEY", "--agent", "project", env=elsewhere),
        token(keyed, "mint", "API_KEY", "--agent", "another"),
    ]:
        assert refusal(inside, altered) == "token_invalid"
    early = token(keyed, "attenuate", held, "--not-before", "30m")
    assert refusal(inside, early) == "token_not_yet_valid"
    assert origin.requests == []

    brief = token(keyed, "attenuate", held, "--ttl", "1s")
    longer = token(keyed, "attenuate", brief, "--ttl", "1w")
    assert wait_until(lambda: refusal(inside, longer), "it has expired") == "token_expired"
    assert json.loads(token(keyed, "inspect", "--json", longer, status=1))["status"] == "expired"


def test_an_agent_narrows_its_own_phantom_with_no_state_folder(keyed, origin):
    shutil.copy(BINARY, keyed.workspace)
    said = keyed.sh(
        f"""
        set -e
        first=$(echo "$API_KEY" | ./egret token attenuate --phantom - --allow {HOST}/a/**)
        second=$(./egret token attenuate "$first" --allow "GET {HOST}")
        ./egret token inspect "$second"
        for path in a/1 b/1; do curl -sS -H "X-Api-Key: $second" https://{HOST}/$path; done
        """
    ).stdout
    assert f"and only    GET {HOST}" in said and "unverified" in said and "token_scope" in said
    assert [(r.target, r.headers["X-Api-Key"]) for r in origin.requests] == [("/a/1", KEY)]


def test_an_echo_does_not_give_a_tokens_holder_the_phantom(inside, keyed, origin):
    origin.routes["/"] = lambda exchange: exchange.reply(
        200, exchange.headers["X-Api-Key"].encode()
    )
    held = token(keyed, "mint", "API_KEY")
    assert inside.get(headers={"X-Api-Key": held}).body == b"0" * len(KEY)
    origin.routes["/log"] = lambda exchange: exchange.reply(200, KEY.encode())
    assert inside.get("/log").body == b"0" * len(KEY)


def test_revoking_a_token_ends_it_and_its_heirs_in_live_runs_and_later_ones(inside, keyed, origin):
    root = token(keyed, "mint", "API_KEY")
    parent = token(keyed, "attenuate", root, "--allow", HOST)
    child = token(keyed, "attenuate", parent, "--ttl", "5m")
    sibling = token(keyed, "attenuate", root, "--allow", f"GET {HOST}")
    cancelled = threading.Event()
    origin.routes["/stream"] = lambda e: (e.begin(), e.await_cancel(), cancelled.set())
    stream = inside.connect().open("GET", "/stream", {"X-Api-Key": child}, end=True).head()

    keyed("token", "revoke", "-", input=parent + "\n")
    with pytest.raises(OSError):
        list(stream.chunks())
    assert cancelled.wait(PATIENCE)
    for run in [inside, Inside(keyed)]:
        reasons = [refusal(run, held) for held in (root, parent, child, sibling)]
        assert reasons == [None, "token_revoked", "token_revoked", None]
    assert "revoked" in keyed("token", "inspect", child, status=1).stdout

    (keyed.state / "revoked-tokens").write_text("damaged")
    wait_until(lambda: refusal(inside, root) == "token_revoked", "no token is trusted")
    assert refusal(inside, inside.env["API_KEY"]) is None


def test_a_credential_is_revoked_for_one_run_alone(inside, keyed):
    (started,) = keyed.audit(event="run_start")
    other = Inside(keyed)
    keyed("token", "revoke", "--run", started["run"], "API_KEY")
    keyed("reload")
    for held in [inside.env["API_KEY"], token(keyed, "mint", "API_KEY")]:
        assert (refusal(inside, held), refusal(other, held)) == ("credential_revoked", None)
    assert inside.get().status == 200
    assert [event["change"] for event in keyed.audit(event="credential")] == ["revoked"]
    said = keyed("token", "revoke", "--run", started["run"], "OTHER", status=2).stderr
    assert "no credential" in said


def test_tokens_work_in_serve_for_their_own_agent_and_in_every_place(egret, origin, serve):
    egret.env["REAL_KEY"] = KEY
    places = ["query:key", "form:key", "path:/bot{}/"]
    credential = {"API_KEY": {"hosts": [HOST], "source": "env:REAL_KEY", "in": places}}
    for name in ["one", "two"]:
        text = policy_text(
            origin, name, f"allow: [{HOST}]", f"credentials: {json.dumps(credential)}"
        )
        (egret.home / f"{name}.yaml").write_text(text)
    served = serve("-c", egret.home)
    held = token(egret, "-c", egret.home / "one.yaml", "mint", "API_KEY")
    one, two = served.client("one"), served.client("two")
    one.connect().request("POST", f"/bot{held}/x?key={held}", {}, b"")
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    one.connect().request("POST", "/", form, f"key={held}".encode())
    assert (origin.requests[0].target, origin.requests[1].body.decode()) == (
        f"/bot{KEY}/x?key={KEY}",
        f"key={KEY}",
    )
    assert two.get(f"/?key={held}").headers["Egret-Denied"] == "token_invalid"
    egret("token", "revoke", "--run", "two", "API_KEY")
    assert one.get(f"/?key={held}").status == 200
    egret("token", "revoke", held)
    assert one.get(f"/?key={held}").headers["Egret-Denied"] == "token_revoked"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["mint", "OTHER"], "has no credential OTHER"),
        (["mint", "API_KEY", "--ttl", "soon"], "is not a duration"),
        (["mint", "API_KEY", "--allow", "tcp:a.test:22"], "no use in a tunnel"),
        (["mint", "API_KEY", *(f"--allow=a.test/{i:0200}" for i in range(30))], "over the limit"),
        (["attenuate", KEY, "--ttl", "1h"], "not a token"),
        (["attenuate", "--phantom", "short", "--ttl", "1h"], "could be guessed"),
        (["attenuate", "--phantom", KEY], "say how to narrow it"),
        (["inspect", "egt1_AAAA"], "has been altered"),
        (["revoke", "--run", "nobody", "API_KEY"], "no live run"),
    ],
)
def test_a_mistake_gets_a_message_that_repeats_no_key(keyed, words, message):
    result = keyed("token", *words, status=2)
    assert message in result.stderr and KEY not in result.stderr and result.stdout == ""
