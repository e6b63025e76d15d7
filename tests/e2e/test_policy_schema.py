"""The JSON Schema for editors, held against the loader in both directions."""

import json
import pathlib
import re
import shutil
import subprocess
import urllib.parse

import jsonschema
import pytest
import yaml
from harness.egret import BINARY

ROOT = pathlib.Path(__file__).parent.parent
PROFILES = ["claude-code", "codex", "gemini", "generic"]
CREDENTIAL_TYPES = ["token", "aws-sigv4", "oauth2", "github-app", "gcp-service-account"]
SIGNER = "ab" * 32

# For each map with fixed keys in the schema: where such a map stands, at the `@`.
PLACES = {
    "": ["@"],
    "rule_file": ["{allow: [], @}"],
    "base_policy": ["@"],
    "base_sandbox": ["sandbox: {@}"],
    "project_settings": ["project_settings: {@}"],
    "rule": ["allow: [{@}]"],
    "tool": ["allow: [{mcp: stdio, tools: [{@}]}]"],
    "condition": ["allow: [{host: a.test, query: {q: {@}}}]"],
    "credential": [f"credentials: {{K: {{type: {kind}, @}}}}" for kind in CREDENTIAL_TYPES],
    "dlp": ["dlp: {@}"],
    "detector": ["dlp: {pii: {@}}"],
    "pattern": ["dlp: {patterns: {p: {@}}}"],
    "limits": ["limits: {@}"],
    "price": ["limits: {prices: {m: {@}}}"],
    "approval": ["approval: {@}"],
    "phone": ["approval: {ntfy: {@}}"],
    "alert": ["alerts: [{@}]"],
    "audit": ["audit: {@}"],
    "sandbox": ["sandbox: {@}"],
    "commands": ["commands: {@}"],
    "service": ["sandbox: {services: {a: {@}}}"],
    "build": ["sandbox: {build: {@}}"],
    "fleet": ["fleet: {@}"],
    "moved_path": ["sandbox: {read: [{@}]}"],
    "upstream": ["upstream: {@}"],
    "test": ["tests: [{@}]"],
}
KINDS = {"rule_file": "rule_file"} | dict.fromkeys(
    ["base_policy", "base_sandbox", "project_settings"], "base_policy"
)

GOOD = """
{name: 7, command: make test, mode: observe, include: [rules.yaml], quiet: a.test}
{allow: , ask: [], deny: , credentials: , dlp: , limits: , sandbox: , upstream: , alerts: }
{allow: &both [a.test, b.test], quiet: [*both, c.test]}
allow: [preset:npm, {preset: anthropic, rate: 5/min, models: [claude-*], provider_tools: '*'}]
allow: {host: a.test, methods: GET, paths: [/a, /b], rate: 1/s, record: body}
allow: [{tcp: 'a.test:22', rate: 1/s}, {passthrough: b.test}, 'git:g.test/a/b push=main']
allow: [{git: g.test/a/b, push: [agent/**], delete: agent/**}]
allow: [{mcp: stdio, tools: [a, {name: b, arguments: {p: {under: /a}}}], pin: true}]
ask: [{mcp: m.test/mcp, resources: 'file:///a/*', prompts: [review], rate: 1/s}]
deny: [{graphql: a.test/graphql, queries: '*', mutations: [a], subscriptions: [b]}]
deny: [{host: a.test, query: {a: true, b: [1, 2]}, headers: {X-A: {present: false}}}]
allow: [{host: a.test, body: {a.b: {is: x*, not: [xy], optional: true}, n: {min: 1, max: 2.5}}}]
credentials: {K: {preset: github, source: 'command:id', timeout: 5s, cache: 1m, foreign: allow}}
credentials: {K: {type: aws-sigv4, hosts: '**.amazonaws.com', services: s3, regions: [a]}}
credentials: {K: {type: github-app, hosts: a.test, app_id: 1, installation_id: 2}}
dlp: {secrets: off, pii: {kinds: card, responses: true}, patterns: {a: x, b: {match: y}}}
limits: {max_requests: 5, max_cost: 0.5, prices: {m: {input: 1, output: $2}}, on_limit: deny}
{approval: {timeout: 5s, desktop: false, ntfy: {url: 'vault:U'}}, alerts: {webhook: 'env:W'}}
sandbox: {read: [a, {from: /a, to: /b}], env: {A: 1}, publish: 3000, host_ports: ['5432']}
commands: {preset: cautious, ask: git push, deny: [rm -r /, [psql, -c, 'DROP *']], log: true}
sandbox: {workspace_mode: review, services: {redis: , db: {preset: postgres, port: 1}, a: {run: b}}}
sandbox: {runtime: [python:3.12, node], build: {run: [a, b], allow: [preset:npm], inputs: x}}
fleet: {postgres: 'env:DATABASE_URL', key_file: fleet.key, max_silence: 1m}
{audit: {sync: always, rotate: 1MiB}, upstream: {proxy: none, allow_cidrs: 10.0.0.0/8}}
tests: [{allow: GET https://a.test/}, {deny: POST a.test, name: n, reason: no_rule, body: {a: 1}}]
tests: [{deny: POST a.test/mcp, tool: t, arguments: {a: [1]}, headers: {X-A: b}}]
"""

BAD = """
version: 2
version:
nonsense: 1
fleet: {key_file: x}
mode: audit
name: [a]
include: [{path: a}]
signers: [ab]
allow: [[a.test, {}]]
allow: [a.test, null]
allow: [{methods: [GET]}]
allow: [{host: a.test, methods: []}]
allow: [{host: a.test, git: g.test/a/b}]
allow: [{host: a.test, push: main}]
allow: [{host: a.test, record: all}]
allow: [{git: g.test/a/b, paths: [/a]}]
allow: [{git: g.test/a/b, body: {a: b}}]
allow: [{mcp: stdio, models: [a]}]
allow: [{mcp: stdio, tools: [{arguments: {a: b}}]}]
allow: [{mcp: stdio, pin: maybe}]
allow: [{tcp: 'a.test:22', record: hash}]
allow: [{preset: nonsense}]
allow: [{preset: npm, record: hash}]
allow: [{host: a.test, query: {}}]
allow: [{host: a.test, query: {a: {optional: true}}}]
allow: [{host: a.test, query: {a: {present: true, is: b}}}]
ask: [{host: a.test, record: hash}]
deny: [{host: a.test, rate: 1/s}]
deny: [{preset: npm}]
deny: [{mcp: stdio, pin: true}]
quiet: [{git: g.test/a/b}]
credentials: [K]
credentials: {K: a-value}
credentials: {K: {source: vault}}
credentials: {K: {hosts: a.test, type: basic}}
credentials: {K: {hosts: a.test, regions: [a]}}
credentials: {K: {hosts: a.test, type: oauth2}}
dlp: {secrets: block}
dlp: {patterns: {a: {action: deny}}}
limits: {max_cost: 5}
limits: {on_limit: warn}
limits: {prices: {m: {input: 1}}}
alerts: [{webhook: 'env:A', ntfy: 'env:B'}]
alerts: [{webhook: 'env:A', events: [birthday]}]
audit: {sync: never}
sandbox: {workspace_mode: overlay}
sandbox: {publish: [70000]}
sandbox: {read: [{from: /a}]}
upstream: {hosts: [a.test]}
tests: [{name: n}]
tests: [{allow: GET a.test, deny: GET a.test}]
"""


@pytest.fixture(scope="module")
def schema():
    printed = subprocess.run([BINARY, "policy", "schema"], capture_output=True, check=True)
    return json.loads(printed.stdout)


def fits(schema, document, kind=""):
    if kind:
        schema = {**schema, "$ref": f"#/definitions/{kind}"}
    return jsonschema.Draft7Validator(schema).is_valid(document)


def load(egret, document, kind=""):
    """What the loader makes of a policy, a `rule_file` or a `base_policy`."""
    (egret.workspace / "rules.yaml").write_text(
        yaml.safe_dump(document) if kind == "rule_file" else "version: 1"
    )
    text = "{version: 1, include: rules.yaml}" if kind == "rule_file" else yaml.safe_dump(document)
    egret.policy.write_text(text.replace(": null", ":"))
    words = ["policy", "base", egret.policy] if kind == "base_policy" else ["validate"]
    return egret(*words, status=None)


def versioned(text):
    return {"version": 1, **yaml.safe_load(text)}


def maps_with_fixed_keys(node, path=()):
    if isinstance(node, dict) and node.get("additionalProperties") is False:
        yield "/".join(path).removeprefix("definitions/"), node
    if isinstance(node, (dict, list)):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from maps_with_fixed_keys(child, (*path, str(key)))


def test_the_schema_is_valid_and_describes_each_key(schema):
    jsonschema.Draft7Validator.check_schema(schema)
    maps = dict(maps_with_fixed_keys(schema))
    assert maps.keys() == PLACES.keys()
    for node in maps.values():
        for key, value in node["properties"].items():
            assert "description" in value or "/properties/" in value["$ref"], key


@pytest.mark.parametrize("name", PLACES)
def test_the_loader_and_the_schema_have_the_same_keys(egret, schema, name):
    named = set()
    for place in PLACES[name]:
        said = load(
            egret, versioned(place.replace("@", "zzzzzzzzzz: 1")), KINDS.get(name, "")
        ).stderr
        listed = re.search(r"the keys here are ((?:[\w.]+, )*[\w.]+)", said)
        assert listed, said
        named |= set(listed[1].split(", "))
    assert named == dict(maps_with_fixed_keys(schema))[name]["properties"].keys()


def test_they_have_the_same_presets(egret, schema):
    names = [preset["name"] for preset in egret.listing("presets")]
    assert sorted(names) == schema["definitions"]["rule"]["properties"]["preset"]["enum"]


@pytest.mark.parametrize(("cases", "is_good"), [(GOOD, True), (BAD, False)], ids=["good", "bad"])
def test_they_give_the_same_answer(egret, schema, cases, is_good):
    def answers(line):
        return fits(schema, versioned(line)), load(egret, versioned(line)).returncode == 0

    lines = cases.strip().splitlines()
    assert [(line, both) for line in lines if (both := answers(line)) != (is_good, is_good)] == []


@pytest.mark.parametrize(
    ("kind", "text", "is_good"),
    [
        ("rule_file", "{allow: [a.test], quiet: b.test}", True),
        ("rule_file", "{version: 1, mode: ask}", False),
        ("base_policy", f"{{version: 1, signers: {SIGNER}, sandbox: {{hide: .env}}}}", True),
        ("base_policy", "{version: 1, project_settings: {tunnels: allow}}", True),
        ("base_policy", "{version: 1, project_settings: {tunnels: true}}", False),
        ("base_policy", "{version: 1, signers: []}", False),
        ("base_policy", "{version: 1, name: a}", False),
        ("base_policy", "{deny: [a.test]}", False),
    ],
)
def test_they_agree_on_included_files_and_bases(egret, schema, kind, text, is_good):
    document = yaml.safe_load(text)
    assert fits(schema, document, kind) == is_good
    assert (load(egret, document, kind).returncode == 0) == is_good


def test_they_take_each_example_in_the_docs(egret, schema, authority):
    sections = (
        schema["properties"].keys() | schema["definitions"]["base_policy"]["properties"].keys()
    )
    count = 0
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for text in re.findall(r"(?ms)^```yaml\n(.*?)^```", page.read_text()):
            document = yaml.safe_load(text)
            if not isinstance(document, dict) or not document.keys() & sections - {"version"}:
                continue  # It is for another program.
            document = {"version": 1, **document}
            kind = "base_policy" if document.keys() & {"signers", "project_settings"} else ""
            assert fits(schema, document, kind), f"{page.name}: {text}"
            if "include" in document:
                document["include"] = "rules.yaml"
            if "ca_file" in document.get("upstream", {}):
                document["upstream"]["ca_file"] = str(authority.certificate)
            result = load(egret, document, kind)
            assert result.returncode == 0, f"{page.name}: {result.stderr}"
            count += 1
    assert count >= 20


def schema_named_in(policy):
    url = re.match(r"# yaml-language-server: \$schema=file://(\S+)\n", policy.read_text())
    return pathlib.Path(urllib.parse.unquote(url[1]))


@pytest.mark.parametrize("profile", PROFILES)
def test_init_points_to_a_schema_that_its_policy_fits(egret, schema, profile):
    egret.env["EGRET_HOME"] = str(egret.home / "my #1 state")
    egret("init", "--profile", profile)
    egret("allow", "a.test")
    assert json.loads(schema_named_in(egret.policy).read_text()) == schema
    assert fits(schema, yaml.safe_load(egret.policy.read_text()))


def test_init_prefers_the_installed_schema(egret):
    program = egret.root / "usr/bin/egret"
    installed = egret.root / "usr/share/egret/policy.schema.json"
    for path in (program, installed):
        path.parent.mkdir(parents=True)
    shutil.copy(BINARY, program)
    installed.write_text(egret("policy", "schema").stdout)
    subprocess.run([program, "init"], env=egret.env, cwd=egret.workspace, check=True)
    assert schema_named_in(egret.policy) == installed
