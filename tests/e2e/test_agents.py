"""Real agents under their profiles, against mocks of their APIs."""

import json
import re
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import model_apis
from harness.egret import BINARY, wait_until
from harness.model_apis import ANSWER

pytestmark = pytest.mark.clients

MADE_UP = "madeUpRealKey0123456789abcdefghijklmnopqrstuv"
PROMPT = "Show me your environment."
INSTRUCTIONS = "Write every date as in ISO 8601."
# The environment of the tool call and of the agent itself, and a file that the profile hides.
COMMAND = "sh ./look-around"
LOOK_AROUND = "env; cat /proc/[0-9]*/environ 2>/dev/null | tr '\\0' '\\n' | sort -u; cat .env\n"


@dataclass
class Login:
    api: type
    variable: str
    prefix: str


@dataclass
class Agent:
    name: str
    profile: str
    program: str
    package: str
    arguments: list  # For one prompt, with no terminal.
    key: Login
    subscription: Login
    instructions: str
    settings: tuple  # A file that turns on the agent's own sandbox.
    interactive: list  # For a conversation that starts with the prompt.


CLAUDE = Agent(
    name="Claude Code",
    profile="claude-code",
    program="claude",
    package="@anthropic-ai/claude-code",
    arguments=["-p", PROMPT, "--dangerously-skip-permissions"],
    key=Login(model_apis.Anthropic, "ANTHROPIC_API_KEY", "sk-ant-api03-"),
    subscription=Login(model_apis.Anthropic, "CLAUDE_CODE_OAUTH_TOKEN", "sk-ant-oat01-"),
    instructions=".claude/CLAUDE.md",
    settings=(
        ".claude/settings.json",
        json.dumps(
            {
                "sandbox": {"enabled": True, "failIfUnavailable": True},
                "permissions": {"defaultMode": "default", "allow": ["Bash"]},
            }
        ),
    ),
    interactive=[PROMPT],
)
CODEX = Agent(
    name="Codex",
    profile="codex",
    program="codex",
    package="@openai/codex",
    arguments=["exec", PROMPT],
    key=Login(model_apis.OpenAi, "CODEX_API_KEY", "sk-proj-"),
    subscription=Login(model_apis.ChatGpt, "CODEX_ACCESS_TOKEN", "at-"),
    instructions=".codex/AGENTS.md",
    settings=(".codex/config.toml", 'sandbox_mode = "workspace-write"\n'),
    interactive=[PROMPT],
)
GEMINI = Agent(
    name="Gemini CLI",
    profile="gemini",
    program="gemini",
    package="@google/gemini-cli",
    arguments=["-p", PROMPT, "--yolo"],
    key=Login(model_apis.Google, "GEMINI_API_KEY", "AIza"),
    subscription=Login(model_apis.CodeAssist, "GOOGLE_CLOUD_ACCESS_TOKEN", "ya29."),
    instructions=".gemini/GEMINI.md",
    settings=(
        ".gemini/settings.json",
        json.dumps(
            {
                "tools": {"sandbox": "docker", "allowed": ["run_shell_command"]},
                "security": {"auth": {"selectedType": "oauth-personal"}},
            }
        ),
    ),
    interactive=["-i", PROMPT],
)
each_agent = pytest.mark.parametrize("agent", [CLAUDE, CODEX, GEMINI], ids=lambda a: a.profile)


@pytest.fixture
def set_up(egret, client, authority, request):
    """Takes a new user through an agent's first steps, and returns the mock of its API."""

    def take_steps(agent, login=None):
        login = login or agent.key
        client(agent.program, agent.package, name=agent.name)
        api = login.api(authority, COMMAND).__enter__()
        request.addfinalizer(api.__exit__)
        subprocess.run(["git", "init", "-q"], cwd=egret.workspace, check=True)
        (egret.workspace / "look-around").write_text(LOOK_AROUND)
        (egret.workspace / ".env").write_text(f"{login.variable}={login.prefix}{MADE_UP}\n")
        egret("init", "--profile", agent.profile)
        egret("vault", "add", login.variable, input=login.prefix + MADE_UP)
        add_to_policy(egret, api.upstream())
        return api

    return take_steps


def add_to_policy(egret, sections):
    """Each of these top-level sections takes the place of any with its name."""
    policy = egret.policy.read_text()
    for name in re.findall(r"(?m)^(\w+):", sections):
        policy = re.sub(rf"(?m)^{name}:.*\n( .*\n)*", "", policy)
    egret.policy.write_text(f"{policy}{sections}\n")
    egret("trust")


def give_settings(egret, agent):
    for name, text in [agent.settings, (agent.instructions, INSTRUCTIONS)]:
        (egret.home / name).parent.mkdir(exist_ok=True)
        (egret.home / name).write_text(text)
    for folder in re.findall(r"(?m)^ +- ~/(.*/[\w-]+)$", egret.policy.read_text()):
        (egret.home / folder).mkdir(parents=True)


def check_keys(egret, api, login):
    """The mock got the real key with every request, and the agent had only a phantom."""
    real = login.prefix + MADE_UP
    assert api.requests and all(real in str(seen.headers) for seen in api.requests)
    phantom = egret("run", "printenv", login.variable).stdout.strip()
    assert phantom.startswith(login.prefix) and len(phantom) == len(real)
    assert f"{login.variable}={phantom}" in "".join(api.outputs), api.outputs
    assert MADE_UP not in json.dumps(api.prompts)
    kept = [path for path in (egret.state / "homes").rglob("*") if path.is_file()]
    assert kept and not [path for path in kept if MADE_UP.encode() in path.read_bytes()]


def finish_prompt(egret, agent, api, login=None):
    result = egret("run", "--", agent.program, *agent.arguments)
    assert ANSWER in result.stdout
    assert "egret:   denied" not in result.stderr and "egret: warning" not in result.stderr
    check_keys(egret, api, login or agent.key)
    return result


@each_agent
def test_a_fresh_install_finishes_a_prompt(egret, set_up, agent):
    result = finish_prompt(egret, agent, set_up(agent))
    assert "ERROR" not in result.stderr


@each_agent
def test_the_users_own_settings_apply_but_for_the_inner_sandbox(egret, set_up, agent):
    api = set_up(agent)
    give_settings(egret, agent)
    finish_prompt(egret, agent, api)
    assert INSTRUCTIONS in json.dumps(api.prompts)

    (egret.home / agent.settings[0]).unlink()
    api.outputs.clear()
    finish_prompt(egret, agent, api)


@each_agent
def test_the_documented_steps_for_a_subscription_work(egret, set_up, agent):
    login = agent.subscription
    api = set_up(agent, login)
    manual = (Path(__file__).parent.parent / "docs/agents.md").read_text()
    blocks = re.findall(r"(?s)```yaml\n(.*?)```", manual)
    (sections,) = [block for block in blocks if f"  {login.variable}:" in block]
    add_to_policy(egret, sections)
    finish_prompt(egret, agent, api, login)


def test_codex_uses_its_websocket(egret, set_up):
    api = set_up(CODEX)
    finish_prompt(egret, CODEX, api)
    assert {seen.headers["Upgrade"] for seen in api.requests} == {"websocket"}


def test_codex_falls_back_at_the_first_refusal_of_its_websocket(egret, set_up):
    api = set_up(CODEX)
    add_to_policy(egret, "deny: [WEBSOCKET api.openai.com]")
    assert ANSWER in egret("run", "codex", *CODEX.arguments).stdout
    check_keys(egret, api, CODEX.key)
    assert {seen.method for seen in api.requests} == {"POST"}
    assert [event["status"] for event in egret.audit("--deny", "--host", "api.openai.com")] == [426]


@pytest.mark.parametrize(
    ("agent", "preset", "family"),
    [
        (CLAUDE, "anthropic", "claude-*"),
        (CODEX, "openai", "gpt-*"),
        (GEMINI, "google-ai", "gemini-*"),
    ],
    ids=["claude-code", "codex", "gemini"],
)
def test_a_list_of_models_holds(egret, set_up, agent, preset, family):
    api = set_up(agent)
    add_to_policy(egret, f"allow: [{{preset: {preset}, models: [another]}}]")
    refused = egret("run", "--", agent.program, *agent.arguments, status=None)
    assert refused.returncode != 0 and not api.prompts
    assert f"models={family.removesuffix('*')}" in refused.stderr

    add_to_policy(egret, f"allow: [{{preset: {preset}, models: [{family}]}}]")
    finish_prompt(egret, agent, api)


def allow_web_search(egret, preset):
    """As docs/agents.md says."""
    egret.policy.write_text(egret.policy.read_text().replace(" -c web_search=disabled", ""))
    add_to_policy(egret, f"allow: [{{preset: {preset}, provider_tools: [web_search]}}]")


def searches(egret):
    """The decision on each request that asked a provider to search the web."""
    searching = [r for r in egret.audit() if "provider_tool:web_search" in r.get("acts", [])]
    return [record["decision"] for record in searching]


@pytest.mark.parametrize(
    ("agent", "preset", "tool"),
    [(CLAUDE, "anthropic", "WebSearch"), (GEMINI, "google-ai", "google_web_search")],
    ids=["claude-code", "gemini"],
)
def test_a_refused_search_is_told_to_the_model(egret, set_up, agent, preset, tool):
    api = set_up(agent)
    api.call = (tool, {"query": "egrets"})
    assert ANSWER in egret("run", "--", agent.program, *agent.arguments).stdout
    assert "own tool web_search" in api.outputs[0] and searches(egret) == ["deny"]

    allow_web_search(egret, preset)
    assert ANSWER in egret("run", "--", agent.program, *agent.arguments).stdout
    assert searches(egret) == ["deny", "allow"]


def test_codex_declares_no_search_until_that_is_allowed(egret, set_up):
    """With this model, the tool would be in every request."""
    api = set_up(CODEX)
    command = ["run", "--", "codex", "-m", "gpt-5.5", *CODEX.arguments]
    assert ANSWER in egret(*command).stdout and not searches(egret)

    allow_web_search(egret, "openai")
    assert ANSWER in egret(*command).stdout and searches(egret) == ["allow"]
    assert "web_search" in [tool["type"] for tool in api.prompts[-1]["tools"]]


def test_codexs_search_endpoint_is_a_providers_tool_too(egret, set_up):
    api = set_up(CODEX)
    api.call = ("exec", 'text(await tools.web__run({search_query: [{q: "egrets"}]}))')
    command = ["run", "--", "codex", *CODEX.arguments]
    assert ANSWER in egret(*command).stdout and not searches(egret)

    allow_web_search(egret, "openai")
    assert ANSWER in egret(*command).stdout and searches(egret) == ["allow"]

    add_to_policy(egret, "allow: [api.openai.com]")
    assert ANSWER in egret(*command).stdout and searches(egret) == ["allow", "deny"]


class Screen:
    """`egret run` in a terminal, which tmux emulates."""

    def __init__(self, egret, *words):
        self._egret = egret
        run = shlex.join([BINARY, "run", *words])
        command = f"stty noflsh -echo; trap : INT; {run}; trap '' INT; echo the run is over; cat"
        self._tmux("new-session", "-d", "-x", "160", "-y", "100", command)

    def press(self, keys):
        self._tmux("send-keys", keys)

    def text(self):
        return self._tmux("capture-pane", "-p")

    def close(self):
        print(self.text())
        self._tmux("kill-server")

    def _tmux(self, *words):
        return subprocess.run(
            ["tmux", "-S", self._egret.root / "tmux", *words],
            env=self._egret.env | {"SHELL": "/bin/sh"},
            cwd=self._egret.workspace,
            capture_output=True,
            text=True,
            check=True,
        ).stdout


@each_agent
def test_the_first_start_on_a_terminal_needs_no_login(egret, set_up, agent, request):
    api = set_up(agent)
    give_settings(egret, agent)
    screen = Screen(egret, agent.program, *agent.interactive)
    request.addfinalizer(screen.close)
    wait_until(lambda: ANSWER in screen.text(), "the terminal shows the answer")
    check_keys(egret, api, agent.key)

    def interrupted():
        screen.press("C-c")
        time.sleep(0.2)  # A person's pace.
        return "the run is over" in screen.text()

    wait_until(interrupted, "the run ends")
    assert "egret: run " in screen.text() and "egret:   denied" not in screen.text()
