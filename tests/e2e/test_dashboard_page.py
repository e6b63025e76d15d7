"""The dashboard's page, in Chromium. $EGRET_SCREENSHOTS names a folder for what it looked like."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from harness.egret import KEY, PATIENCE
from harness.matrix import TOOLS
from harness.origin import Origin

HOSTS = ("api.example.test", "git.example.test", "paste.example.test")
AGENT = r"""
git() { curl -s -H "Authorization: Bearer $GITHUB_TOKEN" "$@"; }
think() { curl -s https://api.example.test/v1/messages -H "X-Api-Key: $MODEL_KEY" -d '{}'; }
think
git https://git.example.test/repos/acme/app/issues/42
curl -sg 'https://paste.example.test/<img/src=x/onerror=alert(1)>'
git https://paste.example.test/new -d 'notes'
think
git https://git.example.test/repos/acme/app/pulls \
  -d '{"title": "Fix the <b>login</b> form", "base": "main"}'
git -X DELETE https://git.example.test/repos/acme/app
sleep 300
"""


@pytest.fixture
def browser_env(tmp_path):
    modules = TOOLS / "playwright-core" / "lib/node_modules"
    if not (modules.exists() and os.path.exists("/usr/bin/chromium")):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("Playwright or Chromium is not installed; scripts/test installs them")
    return {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path), "NODE_PATH": str(modules)}


def test_an_operator_watches_approves_and_kills_a_run(
    egret, authority, dashboard, browser_env, tmp_path
):
    with Origin(authority, HOSTS) as origin:
        usage = json.dumps({"usage": {"input_tokens": 19_200, "output_tokens": 1_850}}).encode()
        origin.routes["/v1/messages"] = lambda call: (call.read_body(), call.reply(body=usage))
        egret.env["OTHER_KEY"] = KEY[::-1]
        egret.write_policy(
            """
            name: coder
            allow: [api.example.test, GET git.example.test]
            ask: ["POST,DELETE git.example.test/repos/**"]
            credentials:
              MODEL_KEY: {hosts: [api.example.test], source: "env:REAL_KEY"}
              GITHUB_TOKEN: {hosts: [git.example.test], source: "env:OTHER_KEY"}
            limits: {max_requests: 20, max_tokens: 50k}
            approval: {timeout: 5m}
            """,
            origin.upstream(),
        )
        (egret.workspace / "agent.sh").write_text(AGENT)
        run = egret.detach("--name", "fix-login", "sh", "agent.sh")
        egret.detach("--name", "bystander", "sleep", "300")
        egret.held()

        script = Path(__file__).with_name("dashboard_page.cjs")
        folder = os.environ.get("EGRET_SCREENSHOTS") or tmp_path
        driven = subprocess.run(
            ["node", script, "/usr/bin/chromium", dashboard.url, folder],
            env=browser_env,
            capture_output=True,
            text=True,
            timeout=4 * PATIENCE,
        )
        assert driven.returncode == 0, driven.stderr
        assert [seen.method for seen in origin.requests] == ["POST", "GET", "POST", "POST"]

    answers = [(r["result"], r["via"]) for r in egret.audit(event="approval")[1::2]]
    assert answers == [("approved", "dashboard"), ("denied", "dashboard")]
    assert [(r["run"], r["action"]) for r in egret.audit(event="control")] == [(run, "kill")]
    assert [row["name"] for row in egret.listing("ps")] == ["bystander"]
