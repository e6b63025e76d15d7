"""`egret env` and `egret ca`, and the folders of policies that `env` shares with `serve`."""

import json
import ssl
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from harness.egret import KEY

CREDENTIAL = 'credentials: {API_KEY: {hosts: [api.example.test], source: "env:REAL_KEY"}}'


def variables(user, *words, **options):
    return json.loads(user("env", "--json", *words, **options).stdout)


def write_agent(folder, file, name):
    folder.mkdir(exist_ok=True)
    (folder / file).write_text(f"version: 1\nname: {json.dumps(name)}\n{CREDENTIAL}\n")


@pytest.fixture
def agents(egret):
    """A folder with two agents' policies."""
    egret.env["REAL_KEY"] = KEY
    for name in ("coder", "tester"):
        write_agent(egret.root / "agents", f"{name}.yaml", name)
    return egret.root / "agents"


def test_ca_prints_the_certificate_and_never_the_key(egret):
    pem = egret("ca").stdout
    assert pem.count("-----BEGIN") == 1 and egret("ca").stdout == pem
    assert len(ssl.create_default_context(cadata=pem).get_ca_certs()) == 1


def test_env_gives_the_phantom_and_the_ca_that_a_run_has(keyed):
    found = variables(keyed)
    assert found["API_KEY"] == keyed.sh("printf %s $API_KEY").stdout != KEY
    assert Path(found["SSL_CERT_FILE"]).read_text().endswith(keyed("ca").stdout)
    proxy = urlsplit(found["https_proxy"])
    assert (proxy.username, proxy.hostname, proxy.port) == ("project", "127.0.0.1", 3128)


def test_shell_format_survives_eval(egret, agents):
    name, bundle = "it's $(touch ran) a:b@c", "/a b/'$(touch ran)`touch ran`\n.pem"
    write_agent(agents, "odd.yaml", name)
    words = ("-c", agents, "--agent", name, "--bundle", bundle)
    script = 'eval "$1"; exec python3 -c "import json, os; print(json.dumps(dict(os.environ)))"'
    shown = subprocess.check_output(
        ["sh", "-c", script, "sh", egret("env", *words).stdout], cwd=egret.workspace
    )
    expected = variables(egret, *words)
    assert expected.items() <= json.loads(shown).items()
    assert expected["SSL_CERT_FILE"] == bundle
    assert unquote(urlsplit(expected["HTTP_PROXY"]).username) == name
    assert not (egret.workspace / "ran").exists()


def test_env_file_has_the_same_values_unquoted(keyed):
    words = ("--bundle", "/my files/ca.pem", "--proxy", "http://[2001:db8::1]:80/")
    lines = keyed("env", "--format", "env-file", *words).stdout.splitlines()
    found = dict(line.split("=", 1) for line in lines)
    assert found == variables(keyed, *words)
    assert found["HTTPS_PROXY"].endswith("@[2001:db8::1]:80")


def test_agents_have_their_own_passwords_and_phantoms(egret, agents):
    coder = variables(egret, "-c", agents, "--agent", "coder")
    tester = variables(egret, "-c", agents, "-c", agents / "./tester.yaml", "--agent", "tester")
    assert coder["API_KEY"] != tester["API_KEY"]
    assert urlsplit(coder["HTTP_PROXY"]).password != urlsplit(tester["HTTP_PROXY"]).password
    assert "--agent: coder, tester" in egret("env", "-c", agents, status=2).stderr
    assert "coder, tester" in egret("env", "-c", agents, "--agent", "x", status=2).stderr


def test_folder_may_be_a_config_map_with_litter_in_it(egret, agents):
    folder = egret.root / "map"
    folder.mkdir()
    agents.rename(folder / "..2026_01_01")
    (folder / "..data").symlink_to("..2026_01_01")
    (folder / "coder.yaml").symlink_to("..data/coder.yaml")
    (folder / ".#coder.yaml").symlink_to("someone@host.123")
    for litter in ("coder.yaml~", "#coder.yaml#", "._coder.yaml", ".coder.yaml.swp", "README.md"):
        (folder / litter).write_text("not: [a policy")
    assert variables(egret, "-c", folder)["HTTP_PROXY"].startswith("http://coder:")


@pytest.mark.parametrize(
    ("file", "name", "said"),
    [
        ("copy.yaml", "coder", "both for the agent"),
        ("third.yml", "third", "rename it to third.yaml"),
        ("third.YAML", "third", "rename it to third.yaml"),
    ],
)
def test_no_policy_in_a_folder_is_passed_over(egret, agents, file, name, said):
    write_agent(agents, file, name)
    assert said in egret("env", "-c", agents, "--agent", "coder", status=2).stderr


def test_broken_link_and_empty_folder_are_errors(egret, agents):
    (agents / "gone.yaml").symlink_to("nowhere")
    assert "gone.yaml" in egret("env", "-c", agents, "--agent", "coder", status=2).stderr
    assert "no *.yaml" in egret("env", "-c", egret.workspace, status=2).stderr


def test_untrusted_policy_is_not_acted_on(keyed):
    keyed.policy.write_text(keyed.policy.read_text() + "# edited\n")
    assert "egret trust" in keyed("env", status=2).stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--proxy https://egret:3128", "http://HOST:PORT"),
        ("--proxy http://egret", "http://HOST:PORT"),
        ("--proxy http://egret:3128/path", "http://HOST:PORT"),
        ("--proxy http://me:hunter2@egret:3128", "leave out the user"),
        ("--bundle ca.pem", "absolute path"),
        ("--bundle /$HOME/ca.pem --format env-file", "an env file cannot hold"),
        ("--format yaml", "shell, env-file or json"),
        ("--format shell --json", "disagree"),
    ],
)
def test_bad_option_prints_no_variables(keyed, words, said):
    result = keyed("env", *words.split(), status=2)
    assert said in result.stderr and "hunter2" not in result.stderr and not result.stdout
