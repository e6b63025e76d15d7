"""A base policy, which a project can only narrow."""

import contextlib
import hashlib
import shutil
import textwrap

import pytest
from harness.egret import wait_until
from harness.inside import Inside

ALLOW = "allow: [api.example.test, other.example.test]"
KEY_OF_OTHERS = "glpat-" + "madeUp0123456789AbCd"
CARD = "4111 1111 1111 1111"


def write_base(path, *sections):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(["version: 1", *map(textwrap.dedent, sections), ""]))
    return path


@pytest.fixture
def base(egret, origin):
    """Writes a base policy that knows the way to the origin, and names it in the environment."""
    path = egret.root / "base.yaml"

    def write(*sections):
        egret.env["EGRET_BASE_POLICY"] = str(path)
        return write_base(path, origin.upstream(), *sections)

    return write


@pytest.fixture
def machine(egret):
    """Gives egret an /etc of its own, and returns the path there of the machine's base policy."""
    etc = egret.root / "etc"
    with contextlib.suppress(shutil.Error):  # Some of it is for root alone.
        shutil.copytree("/etc", etc, symlinks=True, ignore=shutil.ignore_patterns("egret"))
    script = """
        mount --bind -o "$ETC_MODE" "$0" /etc
        exec unshare --map-user=4242 --map-group=4242 "$@"
        """
    plain = egret.command
    egret.command = lambda *words: [
        "unshare",
        "-Urm",
        "sh",
        "-ec",
        script,
        str(etc),
        *plain(*words),
    ]
    egret.env["ETC_MODE"] = "ro"
    return etc / "egret/base/policy.yaml"


@contextlib.contextmanager
def running(egret, *flags):
    run = Inside(egret, *flags)
    yield run
    run.finish()


def post(run, text, path="/"):
    return run.connect().request("POST", path, body=text.encode())


def test_the_machines_base_holds_whatever_the_environment_says(egret, machine, origin):
    authority = str(origin.authority.certificate)
    write_base(
        machine, "deny: [other.example.test]", origin.upstream().replace(authority, "ca.pem")
    )
    shutil.copy(authority, machine.with_name("ca.pem"))
    script = """for host in api other; do for path in a b; do
        curl -so /dev/null -w '%{http_code} ' https://$host.example.test/$path; done; done"""
    second = write_base(egret.root / "second.yaml", "allow: ['**']", "deny: ['**/b']")
    for named, statuses in [("", "200 200 403 403 "), (str(second), "200 403 403 403 ")]:
        run = egret(
            "run", "--allow", "*.example.test", "sh", "-c", script, env={"EGRET_BASE_POLICY": named}
        )
        assert run.stdout == statuses
    assert len(egret.audit(event="run_start")[1]["base_digests"]) == 2

    write_base(second, "upstream: {allow_cidrs: [10.0.0.0/8]}")
    said = egret("run", "true", env={"EGRET_BASE_POLICY": str(second)}, status=125).stderr
    assert "/etc/egret/base/policy.yaml, does not allow `upstream.allow_cidrs`" in said


def test_a_second_base_cannot_lift_or_get_round_a_demand_for_signatures(egret, machine):
    keys = [egret("policy", "keygen", "--key", egret.root / name).stdout.strip() for name in "ab"]
    write_base(machine, f"signers: [{keys[0]}]", "project_settings: {upstream.hosts: allow}")
    second = write_base(egret.root / "second.yaml", f"signers: [{keys[1]}]")
    egret.env["EGRET_BASE_POLICY"] = str(second)
    egret.write_policy()
    egret("policy", "sign", "--key", egret.root / "b")
    assert "/etc/egret/base/policy.yaml demands" in egret("run", "true", status=125).stderr
    egret("policy", "sign", "--key", egret.root / "a")
    egret("run", "true")
    write_base(second, "upstream: {hosts: {a.test: '127.0.0.1:1'}}")
    assert "only a signed policy can set this" in egret("run", "true", status=125).stderr


def test_a_second_base_cannot_lower_the_machines_prices(egret, machine):
    write_base(machine, "limits: {max_cost: 1, prices: {'*': {input: 3, output: 15}}}")
    second = write_base(egret.root / "second.yaml", "limits: {prices: {m: {input: 0, output: 0}}}")
    egret.env["EGRET_BASE_POLICY"] = str(second)
    assert "sets the prices" in egret("run", "true", status=125).stderr


def test_a_wider_workspace_does_not_show_what_the_base_hides(egret, base):
    base("sandbox: {hide: [notes]}")
    (egret.workspace / "outer").mkdir()
    inner = egret.workspace / "outer/inner"
    write_base(inner / "egret.yaml", "sandbox: {workspace: ..}")
    (inner / "notes").write_text("private")
    egret("trust", cwd=inner)
    script = f"cat {inner}/notes; cat {inner}/egret.yaml"
    shown = egret("run", "sh", "-c", script, cwd=inner).stdout
    assert "private" not in shown and "workspace" in shown


def test_a_base_that_only_observes_fails_no_test(egret, base):
    base("mode: observe", "allow: [a.test]")
    egret.write_policy("allow: [b.test]", "tests: [allow: GET b.test]")
    egret("policy", "test")


def test_a_machines_base_that_is_unfit_stops_the_run(egret, machine):
    def refusal(**env):
        return egret("run", "true", status=125, env=env).stderr

    write_base(machine.with_suffix(".yml"))
    assert "cannot read /etc/egret/base/policy.yaml" in refusal()
    write_base(machine)
    assert "this user can change /etc/egret/base/policy.yaml" in refusal(ETC_MODE="rw")
    write_base(machine, f"include: {write_base(egret.home / 'rules.yaml')}")
    assert f"this user can change {egret.home}/rules.yaml" in refusal()
    write_base(machine, "alow: []")
    assert "/etc/egret/base/policy.yaml:2:1: unknown key" in refusal()
    assert "failed   base" in egret("doctor", status=1).stdout
    machine.chmod(0)
    assert "Permission denied" in refusal()


def test_an_agent_cannot_write_a_base(egret):
    named = {"EGRET_BASE_POLICY": str(write_base(egret.workspace / "base.yaml"))}
    egret.sh("! echo >>base.yaml", env=named)
    egret.sh("echo >>base.yaml")
    assert (
        "an agent may have written base.yaml" in egret("run", "true", env=named, status=125).stderr
    )


def test_a_ceiling_holds_in_observe_mode_and_is_shown_and_logged(egret, base):
    path = base("allow: [GET api.example.test]", "sandbox: {hide: [secret.txt]}")
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    (egret.workspace / "secret.txt").write_text("swordfish")
    egret.write_policy("mode: observe", ALLOW)
    with running(egret) as run:
        assert (run.get().status, run.get(host="other.example.test").status) == (200, 403)
        assert b"the base policy" in post(run, "x").body
    assert egret("run", "cat", "secret.txt").stdout == ""
    assert egret.audit(event="run_start")[0]["base_digests"] == [digest]
    egret("audit", "export", "bundle")
    assert (egret.workspace / f"bundle/audit/policies/{digest}.yaml").exists()

    for words in (["validate"], ["run", "--plan", "true"], ["doctor"], ["policy", "base"]):
        result = egret(*words, status=None)
        assert (
            f"{path} (sha256 {digest}): a ceiling of 1 allow rule" in result.stdout + result.stderr
        )
    assert "in spite of `other.example.test`" in egret("validate").stderr
    egret("policy", "explain", "POST", "api.example.test", status=1)


@pytest.mark.parametrize(
    ("rule", "refused"),
    [
        ("GET a.test/x/**", None),
        ("a.test", "DELETE https://a.test/ ("),
        ("GET *.b.test/v1/*", "GET https://x.b.test/v1/x"),
        ("git:g.test/acme/app push=dev", None),
        ("git:g.test/acme/app push=main", "refs/heads/main"),
        ("mcp:stdio/files tools=erase", "the tool erase"),
        ("preset:npm", "GET https://"),
    ],
)
def test_allow_warns_of_what_the_base_still_refuses(egret, base, rule, refused):
    base("allow: [a.test, 'git:g.test/acme/* push=dev']", "deny: [DELETE a.test]")
    egret.write_policy()
    warning = egret("allow", rule).stderr.partition("the base policy still refuses ")[2]
    assert refused in warning if refused else not warning


@pytest.mark.parametrize(
    ("key", "section", "usual"),
    [
        ("upstream.hosts", "upstream: {hosts: {api.example.test: '203.0.113.9:443'}}", "deny"),
        ("upstream.allow_cidrs", "upstream: {allow_cidrs: [10.0.0.0/8]}", "deny"),
        ("upstream.proxy", "upstream: {proxy: none}", "deny"),
        ("upstream.ca_file", "upstream: {ca_file: /etc/ssl/certs/ca-certificates.crt}", "deny"),
        ("tunnels", "allow: [{passthrough: a.test}]", "deny"),
        ("sandbox.host_ports", "sandbox: {host_ports: [8080]}", "deny"),
        ("sandbox.nested", "sandbox: {nested: true}", "allow"),
        ("fleet", "fleet: {postgres: 'env:DATABASE_URL'}", "allow"),
        ("sandbox.read", "sandbox: {read: ~}", "allow"),
        ("credentials.command", "credentials: {K: {hosts: a.test, source: 'command:id'}}", "allow"),
        ("alerts", "alerts: [{webhook: 'https://a.test/'}]", "allow"),
    ],
)
def test_project_settings(egret, base, key, section, usual):
    egret.policy.write_text(f"version: 1\n{section}\n")
    for word in (None, "allow", "deny"):
        base(f"project_settings: {{{key}: {word}}}" if word else "")
        is_denied = (word or usual) == "deny"
        said = egret("validate", status=2 if is_denied else 0).stderr
        assert (f"does not allow `{key}`" in said) == is_denied


def test_a_preset_in_the_base_covers_the_users_mirror(egret, base):
    (egret.home / ".npmrc").write_text("registry=https://api.example.test/npm/\n")
    base("allow: [preset:npm]")
    for rule in ("preset:npm", "api.example.test"):
        egret.write_policy(f"allow: [{rule}]")
        with running(egret) as run:
            assert (run.get("/npm/left-pad").status, run.get("/other").status) == (200, 403)


def test_a_project_may_repeat_the_bases_upstream(egret, base, origin):
    base()
    egret.write_policy(origin.upstream())


def test_a_tunnel_cannot_hide_from_a_bases_finer_rule(egret, base):
    base("deny: [DELETE a.test]", "project_settings: {tunnels: allow}")
    said = egret("run", "--allow", "passthrough:a.test", "true", status=125).stderr
    assert "cannot share a host with a finer rule (`DELETE a.test`" in said


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("credentials:", "cannot have `credentials`"),
        ("approval: {timeout: 5s}", "cannot have `approval`"),
        ("sandbox: {nested: false}", "under `project_settings`"),
        ("project_settings: {upstream.host: allow}", 'did you mean "upstream.hosts"'),
        ("project_settings: {sandbox.write: }", "write allow or deny"),
        ("signers:", "lists no key"),
        ("signers: [abc]", "64 hex digits"),
    ],
)
def test_what_a_base_cannot_say_is_an_error(egret, base, section, message):
    assert message in egret("policy", "base", base(section), status=2).stderr


def test_both_policies_limits_and_rates_are_counted(egret, base):
    rate = "{host: api.example.test, paths: [/slow], rate: 2/hour}"
    base(f"allow: [api.example.test, {rate}]", "limits: {max_requests: 5/day, on_limit: deny}")
    egret.write_policy(
        f"allow: [api.example.test, {rate}]", "limits: {max_requests: 3, on_limit: deny}"
    )
    with running(egret) as run:
        assert [run.get("/slow").status for _ in range(3)] == [200, 200, 429]
        assert (run.get().status, b"max_requests: 3" in run.get().body) == (200, True)
    egret.write_policy("allow: [api.example.test]", "limits: {max_requests: 9/day, on_limit: deny}")
    with running(egret) as run:
        assert [run.get(path).status for path in ("/slow", "/", "/")] == [429, 200, 200]
        assert b"max_requests: 5/day" in run.get().body


def test_a_projects_exceptions_do_not_undo_the_bases_dlp(egret, base, origin):
    base("""
        dlp:
          secrets: {action: deny, except: [api.example.test/keys]}
          pii: {action: redact, kinds: [card]}
          patterns: {code: {match: nightjar, action: deny}}
        """)
    egret.write_policy(
        ALLOW,
        """
        dlp:
          secrets: {action: flag, except: [api.example.test]}
          pii: {action: deny, kinds: [email], except: [api.example.test/mail]}
          patterns: {code: {match: nightjar, action: "off"}}
        """,
    )
    with running(egret) as run:
        sent = [
            (KEY_OF_OTHERS, "/"),
            (KEY_OF_OTHERS, "/keys"),
            ("nightjar", "/"),
            ("jo@mail.org", "/"),
        ]
        assert [post(run, *one).status for one in sent] == [403, 200, 403, 403]
        assert post(run, f"jo@mail.org {CARD}", "/mail").status == 200
    assert origin.requests[-1].body == b"jo@mail.org " + b"*" * len(CARD)


def test_serve_follows_the_base(egret, base, serve):
    base("limits: {max_memory: 1GiB}")
    egret.write_policy(ALLOW)
    served = serve()
    served.await_saying("cannot enforce the base policy's max_memory")
    client = served.client()
    assert client.get().status == 200
    base("deny: [api.example.test]")
    wait_until(lambda: client.get().status == 403, "the new base holds")
    first, second = egret.audit(event="policy")
    assert first["base_digests"] != second["base_digests"]
    base("nonsense: 1")
    served.await_saying("the old policy stays in force")
    assert client.get().status == 403


def test_reload_gives_a_run_the_new_base(egret, base):
    base()
    egret.write_policy(ALLOW)
    with running(egret) as run:
        assert run.get().status == 200
        base("deny: [api.example.test]")
        egret("reload")
        assert run.get().status == 403
