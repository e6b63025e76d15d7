"""Credentials whose short-lived tokens egret mints: oauth2, github-app and gcp-service-account."""

import base64
import json
import signal
import threading
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from harness.egret import PATIENCE, wait_until
from harness.inside import HOST, Inside
from harness.oauth import AUTH, FIRST_REFRESH_TOKEN, Provider
from harness.origin import Origin

CLIENT_SECRET = "made-up client+secret/0123456789"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture
def provider(origin):
    return Provider(origin)


@pytest.fixture(scope="module")
def private_key():
    return rsa.generate_private_key(65537, 2048)


def pem_of(key, form=serialization.PrivateFormat.TraditionalOpenSSL):
    plain = serialization.NoEncryption()
    return key.private_bytes(serialization.Encoding.PEM, form, plain).decode()


def write_policy(egret, origin, **settings):
    egret.write_policy(
        f"allow: {json.dumps(origin.names)}",
        f"credentials: {json.dumps({'API': {'hosts': [HOST], **settings}})}",
        origin.upstream(),
    )


def write_oauth_policy(egret, origin, grant="refresh_token", **settings):
    url = f"https://{AUTH}/token"
    write_policy(egret, origin, type="oauth2", grant=grant, token_url=url, **settings)


@pytest.fixture
def refreshing(egret, origin):
    egret("vault", "add", "API", input=FIRST_REFRESH_TOKEN)
    write_oauth_policy(egret, origin, client_id="app")
    return egret


def test_a_refresh_token_must_be_where_its_successor_can_go(egret):
    settings = "type: oauth2, grant: refresh_token, token_url: 'https://a.test/', source: 'env:A'"
    policy = f"version: 1\ncredentials: {{API: {{hosts: a.test, {settings}}}}}\n"
    for fleet, said in [("", "must be in the vault"), ("fleet: {postgres: 'env:B'}", "`key_file`")]:
        egret.policy.write_text(policy + fleet)
        assert said in egret("validate", status=2).stderr


def call_api(run, token=None):
    return run.get("/api", headers={"Authorization": f"Bearer {token or run.env['API']}"})


def ask_for_token(run, headers=FORM, target="/token", **fields):
    encode = urllib.parse.urlencode if "form" in headers["Content-Type"] else json.dumps
    return run.connect(AUTH).request("POST", target, headers, encode(fields).encode())


def assert_no_file_has_any(folder, values):
    files = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    assert values and not any(value.encode() in text for value in values for text in files)


def test_client_credentials_are_minted_once_and_again_when_they_expire(egret, origin, provider):
    egret("vault", "add", "API", input=CLIENT_SECRET)
    write_oauth_policy(
        egret,
        origin,
        "client_credentials",
        client_id="app",
        scopes=["read", "write"],
        parameters={"audience": "api"},
    )
    run = Inside(egret)
    assert provider.asked == []
    provider.lifetime = 0
    assert call_api(run).status == 200
    provider.lifetime = 3600
    echoes = [call_api(run).body.decode() for _ in range(3)]
    assert len(provider.asked) == 2
    assert provider.asked[0] == {
        "grant_type": "client_credentials",
        "scope": "read write",
        "audience": "api",
        "login": "app:" + urllib.parse.quote(CLIENT_SECRET, safe=""),
        "json": False,
    }
    assert echoes[0] not in provider.issued and call_api(run, echoes[0]).status == 200

    login = base64.b64encode(f"app:{run.env['API_CLIENT_SECRET']}".encode()).decode()
    headers = {**FORM, "Authorization": f"Basic {login}"}
    answer = json.loads(ask_for_token(run, headers, grant_type="client_credentials").body)
    assert answer["access_token"] == echoes[0] and len(provider.asked) == 2
    run.finish()
    assert [e["change"] for e in egret.audit(event="credential")] == ["renewed"] * 2
    assert_no_file_has_any(egret.home, [*provider.issued, CLIENT_SECRET])


def test_twenty_parallel_requests_from_two_runs_cause_one_refresh(refreshing, provider):
    runs = [Inside(refreshing), Inside(refreshing)]
    clients = [(run.connect(), run.env["API"]) for run in runs for _ in range(10)]
    provider.may_answer.clear()
    for client, phantom in clients:
        client.begin("GET", "/api", {"Authorization": f"Bearer {phantom}"})
    wait_until(lambda: provider.asked, "one has asked")
    assert [run.get().status for run in runs] == [200, 200]
    provider.may_answer.set()
    with ThreadPoolExecutor(20) as pool:
        assert set(pool.map(lambda pair: pair[0].response().status, clients)) == {200}
    assert call_api(Inside(refreshing)).status == 200
    assert len(provider.asked) == 1
    assert refreshing("vault", "list").stdout.split()[::2] == ["API"]


def test_a_401_brings_one_refresh_and_a_spent_token_refuses_only_its_requests(refreshing, provider):
    run = Inside(refreshing)
    assert call_api(run).status == 200
    provider.access_tokens.clear()
    provider.lifetime = 0
    assert [call_api(run).status for _ in range(2)] == [401, 200]

    provider.refresh_token = "made-up-token-of-a-new-login"
    assert call_api(run).headers["Egret-Denied"] == "credential_unavailable"
    assert run.get().status == 200
    assert "400 invalid_grant" in refreshing("audit", "--json").stdout
    refreshing("vault", "add", "API", input=provider.refresh_token)
    wait_until(lambda: call_api(run).status == 200, "the new token is used")


def test_a_new_login_is_taken_up_though_the_secret_is_read_once(egret, origin, provider):
    (egret.home / "secret").write_text(CLIENT_SECRET)
    egret("vault", "add", "API", input=FIRST_REFRESH_TOKEN)
    write_oauth_policy(egret, origin, client_id="app", client_secret="command:cat ~/secret")
    run = Inside(egret)
    assert call_api(run).status == 200
    (egret.home / "secret").unlink()
    provider.refresh_token = "made-up-token-of-a-new-login"
    egret("vault", "add", "API", input=provider.refresh_token)
    wait_until(lambda: call_api(run).status == 200 and len(provider.asked) == 2, "it is used")


@pytest.mark.parametrize("ending", ["the client gives up", "the run ends", "a rekey"])
def test_nothing_that_happens_during_a_refresh_loses_the_new_token(refreshing, provider, ending):
    provider.lifetime = 0
    provider.may_answer.clear()
    run = Inside(refreshing)
    client = run.connect().begin("GET", "/api", {"Authorization": f"Bearer {run.env['API']}"})
    wait_until(lambda: provider.asked, "it has asked")
    client.close()
    if ending == "the run ends":
        run.process.send_signal(signal.SIGTERM)
        wait_until(lambda: refreshing.audit(event="run_end"), "the run is over")
    if ending == "a rekey":
        rekey = refreshing.start("vault", "rekey", env={"EGRET_VAULT_NEW_PASSWORD": "another one"})
        refreshing.env["EGRET_VAULT_PASSWORD"] = "another one"
        threading.Timer(1, provider.may_answer.set).start()
        assert rekey.wait(PATIENCE) == 0
    provider.may_answer.set()
    run.finish()
    assert call_api(Inside(refreshing)).status == 200
    assert provider.asked[1]["refresh_token"] == provider.issued[1]


def test_a_new_token_is_stored_before_it_is_used(refreshing, origin, provider):
    provider.lifetime = 0
    run = Inside(refreshing)
    api = origin.routes["/api"]
    origin.routes["/api"] = lambda _: run.process.kill()
    client = run.connect().begin("GET", "/api", {"Authorization": f"Bearer {run.env['API']}"})
    assert run.process.wait(PATIENCE) == -signal.SIGKILL
    client.close()
    origin.routes["/api"] = api
    assert call_api(Inside(refreshing)).status == 200


@pytest.mark.parametrize("ends", [False, True])
def test_a_token_that_cannot_be_stored_is_not_used_and_not_lost(refreshing, provider, ends):
    run = Inside(refreshing)
    journal = refreshing.state / "vault.db-journal"
    provider.may_answer.clear()
    client = run.connect().begin("GET", "/api", {"Authorization": f"Bearer {run.env['API']}"})
    wait_until(lambda: provider.asked, "it has asked")
    journal.mkdir()
    provider.may_answer.set()
    assert client.response().status == 503
    journal.rmdir()
    if ends:
        run.finish()
        run = Inside(refreshing)
    wait_until(lambda: call_api(run).status == 200, "it has been stored")
    assert len(provider.asked) == 1


@pytest.mark.parametrize("jwts", [False, True])
def test_an_agent_that_refreshes_for_itself_gets_phantoms(refreshing, origin, provider, jwts):
    provider.jwts = jwts
    run = Inside(refreshing)
    assert jwt.decode(run.env["API_ID_TOKEN"], options={"verify_signature": False}) == {}
    token = run.env["API_REFRESH_TOKEN"]
    for headers in [FORM, {"Content-Type": "application/json"}]:
        response = ask_for_token(run, headers, grant_type="refresh_token", refresh_token=token)
        assert not any(real[-20:] in response.body.decode() for real in provider.issued)
        answer = json.loads(response.body)
        token = answer["refresh_token"]
        assert token.startswith("sk-ant-ort01-") and len(token) == len(provider.refresh_token)
        assert 3500 < answer["expires_in"] <= 3600 and answer["account"]["plan"] == "large"
        assert call_api(run, answer["access_token"]).status == 200
    assert len(provider.asked) == 1
    if jwts:
        claims = jwt.decode(answer["id_token"], options={"verify_signature": False})
        assert claims["email"] == "someone@example.test"

    assert call_api(run, token).status == 401
    assert origin.requests[-1].headers["Authorization"] == f"Bearer {token}"


def test_any_other_use_of_the_token_endpoint_is_refused(refreshing, provider):
    run = Inside(refreshing)
    scoped = refreshing("token", "mint", "API").stdout.strip()
    for response in [
        ask_for_token(run, grant_type="refresh_token", refresh_token="someone-elses"),
        ask_for_token(run, grant_type="refresh_token", refresh_token=scoped),
        ask_for_token(run, grant_type="authorization_code", code="right"),
        ask_for_token(run, target="/x/../Token/", grant_type="authorization_code", code="right"),
        run.get("/token?grant_type=authorization_code&code=right", host=AUTH),
    ]:
        assert response.headers["Egret-Denied"] == "foreign_credential"
        assert b"egret run --login API" in response.body
    assert provider.asked == []


LOGIN = f"""
    log_in() {{
      curl -sS https://{AUTH}/token -H 'Content-Type: application/json' -d '{{"code": "'$1'",
        "grant_type": "authorization_code", "client_id": "cli", "code_verifier": "v"}}'
    }}
    log_in wrong; log_in right >~/auth.json; log_in right
"""
USE_LOGIN = f"""
    token=$(python3 -c 'import json, sys; print(json.load(sys.stdin)["access_token"])' <~/auth.json)
    curl -sSf -o /dev/null -H "Authorization: Bearer $token" https://{HOST}/api
"""


def test_a_login_inside_leaves_real_tokens_in_the_vault_and_phantoms_in_home(
    egret, origin, provider
):
    provider.lifetime = 0
    write_oauth_policy(egret, origin)
    assert "egret run --login API" in egret("run", "true", status=125).stderr
    assert "--login takes" in egret("run", "--login", "OTHER", "true", status=125).stderr

    said = egret("run", "--login", "API", "sh", "-c", LOGIN).stdout
    assert "invalid_grant" in said and "foreign_credential" in said and len(provider.asked) == 2
    assert egret("vault", "test", "API").stdout.endswith(f" {len(provider.refresh_token)} bytes\n")

    egret.sh(USE_LOGIN)
    assert provider.asked[2] == {
        "grant_type": "refresh_token",
        "refresh_token": provider.issued[1],
        "client_id": "cli",
        "json": True,
    }
    assert_no_file_has_any(egret.home, provider.issued)
    assert "login" in [event["change"] for event in egret.audit(event="credential")]


def test_a_login_is_sent_with_the_clients_real_secret(egret, origin, provider):
    egret.env["SECRET"] = CLIENT_SECRET
    write_oauth_policy(egret, origin, client_secret="env:SECRET")
    run = Inside(egret, "--login", "API")
    phantom = run.env["API_CLIENT_SECRET"]
    login = {"Authorization": "Basic " + base64.b64encode(f"app:{phantom}".encode()).decode()}
    ask_for_token(run, FORM | login, grant_type="authorization_code", client_secret=phantom)
    assert provider.asked[0]["client_secret"] == CLIENT_SECRET
    assert urllib.parse.unquote(provider.asked[0]["login"]) == f"app:{CLIENT_SECRET}"


def test_401s_cannot_be_made_to_cause_refresh_after_refresh(refreshing, origin, provider):
    origin.routes["/api"] = lambda exchange: exchange.reply(401)
    run = Inside(refreshing)
    for _ in range(4):
        assert call_api(run).status == 401
        refreshing("reload")
    assert len(provider.asked) == 2


def test_a_device_login_that_gives_only_an_access_token_in_a_form(egret, origin):
    real = "gho_madeUpDeviceToken0123456789abcdefghi"
    answers = iter([b"error=authorization_pending", f"access_token={real}&scope=repo".encode()])
    origin.routes["/token"] = lambda e: (e.read_body(), e.reply(200, next(answers)))
    write_oauth_policy(egret, origin)
    run = Inside(egret, "--login", "API")
    grant = "urn:ietf:params:oauth:grant-type:device_code"
    assert ask_for_token(run, grant_type=grant).body == b"error=authorization_pending"
    answer = dict(urllib.parse.parse_qsl(ask_for_token(run, grant_type=grant).body.decode()))
    assert answer["access_token"].startswith("gho_") and answer["access_token"] != real
    for user in [run, Inside(egret)]:
        call_api(user, answer["access_token"])
        assert origin.requests[-1].headers["Authorization"] == f"Bearer {real}"


def test_a_github_app_gets_an_installation_token_with_the_rights_asked_for(
    egret, origin, private_key
):
    real = "ghs_madeUpInstallationToken0123456789abc"

    @origin.route("/api/v3/app/installations/42/access_tokens")
    def mint(exchange):
        exchange.read_body()
        answer = {"token": real, "expires_at": "2999-01-01T00:00:00Z"}
        exchange.reply(201, json.dumps(answer).encode())

    wish = {"repositories": ["app"], "permissions": {"contents": "read", "issues": "write"}}
    url = f"https://{AUTH}/api/v3"
    write_policy(
        egret, origin, type="github-app", app_id=7, installation_id=42, api_url=url, **wish
    )
    egret("vault", "add", "API", input="not a key")
    assert "not an RSA private key" in egret("run", "true", status=125).stderr

    egret("vault", "add", "API", input=pem_of(private_key).replace("\n", "\r\n"))
    run = Inside(egret)
    assert run.env["API"].startswith("ghs_") and len(run.env["API"]) == len(real)
    assert [call_api(run).status for _ in range(2)] == [200, 200]
    minting, *calls = origin.requests
    assert [call.headers["Authorization"] for call in calls] == [f"Bearer {real}"] * 2
    assert json.loads(minting.body) == wish
    claims = jwt.decode(minting.headers["Authorization"][7:], private_key.public_key(), ["RS256"])
    assert claims["iss"] == "7" and claims["exp"] - claims["iat"] <= 600


def test_googles_own_library_works_with_a_service_account(egret, authority, private_key):
    names = (HOST, "oauth2.googleapis.com", "accounts.google.com")
    with Origin(authority, names) as origin:
        provider = Provider(origin)
        key = {
            "type": "service_account",
            "client_email": "robot@example.test",
            "private_key_id": "first",
            "private_key": pem_of(private_key, serialization.PrivateFormat.PKCS8),
            "token_uri": "https://oauth2.googleapis.com/token",
        }
        (egret.workspace / "key.json").write_text(json.dumps(key, indent=2))
        write_policy(egret, origin, type="gcp-service-account", source="file:key.json")
        said = egret.python(
            f"""
            import google.auth, os
            from google.auth.transport.requests import AuthorizedSession
            assert not os.access("key.json", os.R_OK) or not open("key.json").read()
            credentials, _ = google.auth.default()
            print(AuthorizedSession(credentials).get("https://{HOST}/api").status_code)
            print(credentials.token)
            """
        ).stdout
    assert said.startswith("200\n") and provider.issued[0] not in said
    (asked,) = provider.asked
    public_key = private_key.public_key()
    claims = jwt.decode(asked["assertion"], public_key, ["RS256"], audience=key["token_uri"])
    assert claims["iss"] == key["client_email"] and claims["scope"].endswith("/cloud-platform")
