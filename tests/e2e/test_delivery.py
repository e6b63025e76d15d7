"""Phantoms in forms, in files and from git's credential helper."""

import gzip
import json
import re
import subprocess
from pathlib import Path

import pytest
from harness.egret import KEY
from harness.git_server import git_route
from harness.inside import HOST, Inside

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
THEIRS = "xoxb-madeUpKeyOfSomeoneElse0123456789"


def write_policy(egret, origin, more="", **credentials):
    egret.env.setdefault("REAL_KEY", KEY)
    usual = {"hosts": [HOST], "source": "env:REAL_KEY"}
    section = {name: usual | settings for name, settings in credentials.items()}
    egret.write_policy(
        f"allow: [{HOST}]", f"credentials: {json.dumps(section)}", more, origin.upstream()
    )


@pytest.fixture
def with_form(egret, origin):
    egret.env["REAL_KEY"] = "madeUp&key=with/marks+0123456789"
    write_policy(egret, origin, API_KEY={"in": ["form:token"]})
    return Inside(egret)


@pytest.mark.parametrize("protocol", ["connect", "connect_http2"])
def test_a_phantom_is_swapped_in_its_own_field_and_no_other(with_form, origin, protocol):
    own = with_form.env["API_KEY"]
    body = f"text={own};token={own}&token={own}&last=1"
    assert getattr(with_form, protocol)().request("POST", "/", FORM, body.encode()).status == 200
    real = "madeUp%26key%3Dwith%2Fmarks%2B0123456789"
    assert origin.requests[0].body.decode() == f"text={own};token={own}&token={real}&last=1"


def test_a_form_may_be_chunked_or_wait_for_continue(with_form, egret, origin):
    call = with_form.connect().open("POST", "/", FORM)
    for letter in f"token={with_form.env['API_KEY']}":
        call.write(letter.encode())
    call.end()
    assert call.client.response().status == 200
    waiting = {**FORM, "Expect": "100-continue", "Content-Length": 3}
    client = with_form.connect().begin("POST", "/", waiting)
    assert client.read_until().startswith(b"HTTP/1.1 100")
    assert client.send("a=b").read_until().startswith(b"HTTP/1.1 200")
    assert [request.body[:12] for request in origin.requests] == [b"token=madeUp", b"a=b"]
    assert [record["credentials"] for record in egret.audit()] == [["API_KEY"], []]


def test_a_form_with_a_foreign_key_or_that_cannot_be_read_is_refused(with_form, origin):
    def multipart(name, kind="form-data"):
        part = f'--b\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{THEIRS}\r\n--b--\r\n'
        return {"Content-Type": f"multipart/{kind}; boundary=b"}, part.encode()

    theirs = f"token={THEIRS}".encode()
    for reason, (headers, body) in [
        ("foreign_credential", (FORM, theirs)),
        ("foreign_credential", ({}, theirs)),
        ("foreign_credential", ({"Content-Type": ""}, theirs)),
        ("foreign_credential", ({"Content-Type": f"{FORM['Content-Type']}; a=multipart/"}, theirs)),
        ("foreign_credential", multipart("token")),
        ("foreign_credential", multipart("token", "mixed")),
        ("body_unreadable", multipart('a"' + ";name=a" * 1000)),
        ("body_unreadable", ({**FORM, "Content-Encoding": "gzip"}, gzip.compress(theirs))),
        ("body_too_large", ({**FORM, "Content-Length": (64 << 20) + 1}, None)),
    ]:
        response = with_form.connect().request("POST", "/", headers, body)
        assert response.headers["Egret-Denied"] == reason
    assert origin.requests == []
    assert with_form.connect().request("POST", "/", *multipart("file")).status == 200


@pytest.mark.backends("netns", "docker")
def test_templates_are_written_into_home_at_each_start(egret, origin):
    write_policy(
        egret,
        origin,
        API_KEY={"files": {"~/.netrc": f"machine {HOST} login me password ${{API_KEY}}"}},
        OTHER={"files": {"~/.netrc": "# ${OTHER}", "~/.tool/auth.json": '{"key": "${OTHER}"}'}},
    )
    outside = egret.home / "outside"
    outside.mkdir()
    script = f"""
        set -e
        curl -sSf --netrc https://{HOST}/
        grep -q "$OTHER" ~/.netrc && grep -qx "{{.key.: .$OTHER.}}" ~/.tool/auth.json
        echo changed >~/.netrc; rm -r ~/.tool; ln -s {outside} ~/.tool
    """
    for _ in range(2):
        egret.sh(script)
    assert list(outside.iterdir()) == [] and not (egret.home / ".netrc").exists()
    assert [record["credentials"] for record in egret.audit()] == [["API_KEY"]] * 2


def test_npm_takes_its_phantom_from_a_template(egret, origin):
    origin.routes["/-/whoami"] = lambda exchange: exchange.reply(200, b'{"username": "someone"}')
    npmrc = f"//{HOST}/:_authToken=${{NPM_TOKEN}}"
    write_policy(egret, origin, NPM_TOKEN={"files": {"~/.npmrc": npmrc}})
    assert egret.sh(f"npm whoami --registry https://{HOST}/").stdout == "someone\n"
    assert origin.requests[0].headers["Authorization"] == f"Bearer {KEY}"


def test_a_template_never_lands_on_a_file_of_the_hosts(egret, origin):
    (egret.home / ".netrc").write_text("mine\n")
    write_policy(egret, origin, "sandbox: {write: [~/.netrc]}", A={"files": {"~/.netrc": "${A}"}})
    assert "the host's own" in egret("run", "true", status=125).stderr
    assert (egret.home / ".netrc").read_text() == "mine\n"


def test_a_plain_git_clone_and_push_work(egret, origin, tmp_path):
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "git/acme/app.git"], check=True)
    origin.default_route = git_route(tmp_path / "git", "x-access-token", KEY)
    egret.env["OTHER_KEY"] = THEIRS
    write_policy(
        egret,
        origin,
        GENERAL={"source": "env:OTHER_KEY"},
        ACME={"hosts": [f"{HOST}/acme/**"]},
    )
    egret.sh(
        f"""
        set -e
        git clone -q https://{HOST}/acme/app.git; cd app
        git -c user.name=a -c user.email=a@example.test commit -q --allow-empty -m first
        git push -q origin HEAD:refs/heads/main
        """
    )
    assert (tmp_path / "git/acme/app.git/refs/heads/main").exists()


def test_serve_exports_the_templates_and_the_helper(egret, origin, serve, tmp_path):
    write_policy(egret, origin, API_KEY={"files": {"~/.tool/key": "${API_KEY}"}, "user": "o'x"})
    serve("--export", tmp_path / "export")
    folder = tmp_path / "export/project"
    env = json.loads((folder / "env.json").read_text())
    assert (folder / "home/.tool/key").read_text() == env["API_KEY"] + "\n"
    said = subprocess.check_output(
        ["git", "credential", "fill"],
        input=f"url=https://{HOST}/a.git\n",
        env={**egret.env, **env, "GIT_CONFIG_SYSTEM": str(folder / "gitconfig")},
        text=True,
    )
    assert f"username=o'x\npassword={env['API_KEY']}\n" in said


def test_the_gateway_has_its_keys_locked_and_is_closed_to_its_own_user(inside):
    process = Path(f"/proc/{inside.process.pid}")
    assert int(re.search(r"VmLck:\s*(\d+)", (process / "status").read_text())[1]) > 0
    for name in ["mem", "environ"]:
        with pytest.raises(PermissionError):
            (process / name).open("rb")
