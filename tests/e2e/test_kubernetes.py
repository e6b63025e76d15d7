"""The Helm chart, and the examples for an agent's pod and for a CI job.

There is no node: harness/kubernetes.py says what stands in for one.
"""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml
from harness.egret import BINARY, KEY, wait_until
from harness.kubernetes import (
    CHART,
    DEPLOY,
    EXAMPLE,
    Pod,
    Tools,
    call,
    control_plane,
    of_kind,
    secret,
    spare_address,
)
from harness.origin import Origin
from harness.served import ServedClient
from harness.servers import conda_program, free_port

API = "api.anthropic.com"
POLICY = yaml.safe_load(EXAMPLE.read_text())["policies"]["coder"]
WORKFLOW = DEPLOY / "ci/github-actions.yaml"
LABELLED = {"podSelector": {"matchLabels": {"egret/agent": "true"}}}
DATABASE_RULE = {"to": [{"ipBlock": {"cidr": "192.0.2.0/24"}}], "ports": [{"port": 5432}]}
EVERY_OPTION = {
    "image": {"digest": "sha256:" + "0" * 64},
    "imagePullSecrets": [{"name": "registry"}],
    "fleet": {"keyFile": {"secret": "egret-database"}},
    "files": {"shared.yaml": "deny: [a.test]\n"},
    "networkPolicy": {
        "agents": [
            LABELLED,
            {"namespace": "agents", "podSelector": {}, "egress": [DATABASE_RULE], "ingress": [{}]},
        ],
        "gatewayEgress": [DATABASE_RULE],
    },
    "service": {"annotations": {"a": "b"}},
    "state": {"storageClass": ""},
    "shutdown": {"delaySeconds": 0},
    "maxUnavailable": "25%",
    "auditStdout": True,
    "podAnnotations": {"a": "b"},
    "podLabels": {"team": "a", "app.kubernetes.io/name": "other"},
    "priorityClassName": "high",
    "nodeSelector": {"pool": "a"},
    "tolerations": [{"key": "a", "operator": "Exists"}],
    "affinity": {"nodeAffinity": {}},
    "topologySpreadConstraints": [
        {
            "topologyKey": "rack",
            "maxSkew": 1,
            "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": {"matchLabels": {"team": "a"}},
        }
    ],
    "extraEnv": [{"name": "A", "value": "b"}],
    "extraVolumes": [{"name": "more", "emptyDir": {}}],
    "extraVolumeMounts": [{"name": "more", "mountPath": "/more"}],
}
BARE = {"state": {"persistent": False}, "prune": {"enabled": False}}
BARE["networkPolicy"] = {"enabled": False}


@pytest.fixture
def tools(tmp_path):
    return Tools(tmp_path)


@pytest.fixture
def api(authority):
    with Origin(authority, names=(API,)) as server:
        yield server


@pytest.fixture
def values(api):
    """The example's policy, with its one host sent to `api`."""
    upstream = f'upstream: {{ca_file: /files/ca.pem, hosts: {{{API}: "{api.address}"}}}}\n'
    return {
        "policies": {"coder": POLICY + upstream},
        "files": {"ca.pem": api.authority.certificate.read_text()},
        "ports": {"proxy": free_port(), "admin": free_port()},
    }


@pytest.fixture
def secrets(fleet):
    return [
        secret("egret-database", {"url": fleet.database.url("gateway") + "\n"}),
        secret("egret-key", {"fleet.key": fleet.key_file.read_text()}),
        secret("model-keys", {"anthropic": KEY}),
    ]


@pytest.fixture
def make_pod(tmp_path, fleet):
    pods = []

    def make(*arguments):
        pods.append(Pod(tmp_path / f"pod-{len(pods)}", *arguments))
        return pods[-1]

    yield make
    statuses = [pod.stop(name) for pod in pods for name in list(pod.processes)]
    assert not any(statuses)


def gateway_spec(objects):
    return of_kind(objects, "StatefulSet")[0]["spec"]["template"]["spec"]


def client_of(pod, agent="coder"):
    env = json.loads(pod.run("egret", "egret", "env", "--json", "--agent", agent).stdout)
    env["SSL_CERT_FILE"] = pod.volume("state") / Path(env["SSL_CERT_FILE"]).relative_to("/state")
    return ServedClient(env, (pod.address, pod.port("proxy")), True)


def ask(client, path="/v1/models"):
    return client.get(path, host=API, headers=client.with_key("ANTHROPIC_API_KEY")).status


@pytest.mark.parametrize("more", [{}, EVERY_OPTION, BARE], ids=["example", "every", "bare"])
def test_lint(tools, more):
    tools.helm("lint", "--strict", CHART, values=more)


def test_the_chart_has_egrets_version(egret):
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["appVersion"] in egret("--version").stdout.split()


def test_the_manual_names_every_value():
    manual = (DEPLOY.parent / "docs/kubernetes.md").read_text()
    for name in yaml.safe_load((CHART / "values.yaml").read_text()):
        assert re.search(rf"`{name}[`.]", manual), name


@pytest.mark.parametrize(
    ("wrong", "complaint"),
    [
        ({"image": {"repository": ""}}, "set image.repository"),
        ({"fleet": {"database": {"secret": ""}}}, "set fleet.database.secret"),
        ({"fleet": {"keyFile": {"secret": ""}}}, "set fleet.keyFile.secret"),
        ({"fleet": {"database": {"url": "postgresql://a"}}}, "url"),
        ({"policies": None}, "give at least one agent a policy"),
        ({"policies": {"a": {"version": 1}}}, "string"),
        ({"policies": {"a": "allow: ["}}, "policies.a is not a YAML map"),
        ({"policies": {"a": ""}}, "policies.a needs the line `version: 1`"),
        ({"policies": {"a": "version: 1\nfleet: {}"}}, "policies.a has a `fleet` section"),
        ({"policies": {"a": "version: 1\nname: b"}}, 'policies.a has the name "b"'),
        ({"policies": {"a": "{version: 1}"}}, "policies.a cannot be added to"),
        ({"networkPolicy": {"agents": [{"podSelector": {}}]}}, "would cut off the gateway"),
        ({"networkPolicy": {"agents": []}}, "agents"),
        ({"ports": {"admin": 3128}}, "must differ"),
        ({"replica": 2}, "replica"),
    ],
)
def test_bad_values_are_named(tools, wrong, complaint):
    assert complaint in tools.helm("template", CHART, values=wrong, status=1).stderr


def test_a_policy_keeps_its_text(tools):
    text = "---\n# A note.\nversion: 1\nname: a\ndlp: {pii: off}  \ncommand: |\n  {{ x }}"
    policies = of_kind(tools.render({"policies": {"a": text}}), "ConfigMap")[0]["data"]
    assert policies["a.yaml"].startswith(text + "\nfleet:\n")


def test_selectors_and_ports_agree(tools):
    agents = [LABELLED, {"namespace": "agents", "podSelector": {}}]
    more = {"ports": {"proxy": 8001, "admin": 8002}, "networkPolicy": {"agents": agents}}
    objects = tools.render(more | {"podLabels": EVERY_OPTION["podLabels"]})
    (gateway,) = of_kind(objects, "StatefulSet")
    selector, pod = gateway["spec"]["selector"], gateway["spec"]["template"]
    assert selector["matchLabels"].items() <= pod["metadata"]["labels"].items()
    assert of_kind(objects, "PodDisruptionBudget")[0]["spec"]["selector"] == selector

    container = pod["spec"]["containers"][0]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert ports == more["ports"]
    services = {s["metadata"]["name"]: s["spec"] for s in of_kind(objects, "Service")}
    for name, target in [("egret", "proxy"), (gateway["spec"]["serviceName"], "admin")]:
        assert services[name]["selector"] == selector["matchLabels"]
        assert services[name]["ports"] == [
            {"name": target, "port": ports[target], "targetPort": target}
        ]
    assert "--drain=120s" in container["args"]
    delay = container["lifecycle"]["preStop"]["sleep"]["seconds"]
    assert pod["spec"]["terminationGracePeriodSeconds"] > delay + 120

    def within(namespace):
        return {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}}

    def tcp(port):
        return [{"protocol": "TCP", "port": ports[port]}]

    own, *theirs = of_kind(objects, "NetworkPolicy")
    assert own["spec"]["podSelector"] == selector
    assert own["spec"]["ingress"] == [
        {
            "ports": tcp("proxy"),
            "from": [within("egret") | LABELLED, within("agents") | {"podSelector": {}}],
        },
        {"ports": tcp("admin"), "from": [within("monitoring")]},
    ]
    for policy, entry in zip(theirs, agents, strict=True):
        assert policy["metadata"]["namespace"] == entry.get("namespace", "egret")
        assert policy["spec"] == {
            "podSelector": entry["podSelector"],
            "policyTypes": ["Ingress", "Egress"],
            "egress": [
                {"ports": tcp("proxy"), "to": [within("egret") | {"podSelector": selector}]}
            ],
        }


def test_only_a_new_fleet_section_restarts_the_pods(tools):
    def template(more):
        return of_kind(tools.render(more), "StatefulSet")[0]["spec"]["template"]

    usual = template({})
    assert template({"policies": {"other": "version: 1"}, "files": {"a": "b"}}) == usual
    assert template({"fleet": {"maxSilence": "1m"}}) != usual


def connect_agent(cluster, pod):
    """With no kubelet, `kubectl exec` is the one thing that the real kubectl cannot do."""
    (shim := cluster.folder / "kubectl").write_text(
        f"""#!/bin/sh
        if [ "$1 $2 $3 $4 $5 $6 $7" = "-n egret exec service/egret -c egret --" ]; then
          shift 7
          exec {shlex.join(pod.command("egret", []))} "$@"
        fi
        exec {conda_program("kubernetes-client", "kubectl")} "$@"
        """
    )
    shim.chmod(0o755)
    env = cluster.env | {"PATH": f"{cluster.folder}:/usr/bin:/bin"}
    call([DEPLOY / "helm/connect-agent", "egret/egret", "coder", "agents"], env)


def test_an_installed_gateway_serves_an_agents_job(
    tmp_path, authority, fleet, api, values, secrets, make_pod
):
    def pods(namespace, count):
        def made():
            found = cluster.get(namespace, "pods")
            return found if len(found) == count else None

        return [pod["spec"] for pod in wait_until(made, f"{count} pods are admitted")]

    strictly = ("--validate=strict", "--warnings-as-errors", "-f-")
    with control_plane(tmp_path, authority) as cluster:
        for name in ["egret", "agents"]:
            cluster.make_namespace(name)
        for more, release in [({}, "egret"), (EVERY_OPTION, "a" * 53), (BARE, "bare")]:
            objects = cluster.render(more, release)
            cluster.kubectl("create", "--dry-run=server", *strictly, objects=objects)
        gateway_spec(objects)["hostNetwork"] = True
        refused = cluster.kubectl(
            "create", "--dry-run=server", *strictly, objects=objects, status=1
        )
        assert "PodSecurity" in refused.stderr

        # With no kube-proxy, one replica has the Service's address.
        values["service"] = {"clusterIP": spare_address()}
        cluster.kubectl("-n", "egret", "create", "-f-", objects=secrets)
        notes = cluster.helm("install", "egret", CHART, values=values).stdout
        assert "connect-agent egret/egret coder" in notes and "WARNING" not in notes
        specs = pods("egret", 3)
        assert len(cluster.get("egret", "persistentvolumeclaims")) == 3
        assert not any("projected" in volume for volume in specs[0]["volumes"]), "it has a token"
        objects = cluster.get("egret", "configmaps,secrets")
        serving = make_pod(specs[0], objects, values["service"]["clusterIP"])
        other = make_pod(specs[1], objects)
        serving.start_gateway()
        other.start_gateway()

        for _ in ["to make", "to update"]:
            connect_agent(cluster, other)
        job = yaml.safe_load((DEPLOY / "helm/agent-job.yaml").read_text())
        cluster.kubectl("-n", "agents", "create", *strictly, objects=[job])
        agent = make_pod(pods("agents", 1)[0], cluster.get("agents", "configmaps,secrets"))
        agent.run("agent")
        assert [(r.target, r.headers["x-api-key"]) for r in api.requests] == [("/v1/models", KEY)]
        assert [event["agent"] for event in fleet.events(count=1)] == ["coder"]
        assert 'egret_requests_total{agent="coder"' in serving.fetch("/metrics", "admin")
        has = agent.run("agent", "sh", "-c", "env; cat /run/egret/*").stdout
        for kept in [KEY, fleet.database.url("gateway"), fleet.key_file.read_text().split()[2]]:
            assert kept not in has
        assert "PRIVATE KEY" not in has

        values["policies"]["reviewer"] = "version: 1"
        cluster.helm("upgrade", "egret", CHART, values=values)
        serving.project(cluster.get("egret", "configmaps,secrets"))
        wait_until(lambda: "reviewer" in serving.fetch("/metrics", "admin"), "it has the new agent")

        cluster.helm("uninstall", "egret")
        assert len(cluster.get("agents", "networkpolicies")) == 1, "the agents were set free"


def test_a_replica_follows_edits_and_outlasts_the_database(
    tools, fleet, api, values, secrets, make_pod
):
    values["fleet"] = {"maxSilence": "1h"}
    values["policies"]["coder"] = values["policies"]["coder"].replace("limits:", "#")
    objects = tools.render(values)
    pod = make_pod(gateway_spec(objects), objects + secrets)
    pod.start_gateway()
    assert (pod.volume("state") / "egret").stat().st_mode & 0o777 == 0o700
    client = client_of(pod)
    assert (ask(client), ask(client, "/v1/files")) == (200, 403)

    values["files"]["more.yaml"] = f"allow: [{API}/v1/files]"
    values["policies"]["coder"] += "include: /files/more.yaml\n"
    rotated = KEY.replace("madeUp", "second")
    secrets[-1] = secret("model-keys", {"anthropic": rotated})
    pod.project(tools.render(values) + secrets)
    wait_until(
        lambda: (
            ask(client, "/v1/files") == 200 and api.requests[-1].headers["x-api-key"] == rotated
        ),
        "the new rule and the new key are in force",
    )

    fleet.database.stop()
    assert ask(client, "/v1/models/unshipped") == 200
    assert pod.passes_probes()
    assert pod.stop("egret") == 0
    assert "database" in pod.run("egret", status=2).stderr

    fleet.database.start()
    pod.start_gateway()
    wait_until(
        lambda: "/v1/models/unshipped" in [event["path"] for event in fleet.events()],
        "the next container has shipped what the last one left",
    )

    assert ask(client, "/v1/models/last") == 200
    assert pod.stop("egret") == 0
    assert fleet.events()[-1]["path"] == "/v1/models/last", "its claim could not be deleted"


def test_a_live_replicas_log_is_pruned(tools, fleet, values, secrets, make_pod):
    values["policies"]["coder"] += "audit: {rotate: 64KiB}\n"
    objects = tools.render(values | {"prune": {"maxSize": "1KiB", "everySeconds": 1}})
    pod = make_pod(gateway_spec(objects), objects + secrets)
    pod.start("prune")
    pod.start_gateway()
    client = client_of(pod)
    for _ in range(40):
        assert ask(client, "/v1/models/" + "a" * 2000) == 200
    fleet.events(count=40)
    wait_until(lambda: re.search("pruned [1-9]", pod.log("prune")), "a shipped file is pruned")
    pod.run("egret", "egret", "audit", "verify")
    assert pod.stop("prune") == 0


def test_the_workflow_passes_actionlint():
    call([conda_program("actionlint", "actionlint"), WORKFLOW], {"PATH": "/usr/bin:/bin"})


def test_the_workflows_steps_join_the_fleet(egret, fleet, api, tmp_path):
    """Those after the checkout and the install."""
    for folder in [
        temporary := tmp_path / "runner",
        *map(egret.workspace.joinpath, [".github", "ci"]),
    ]:
        folder.mkdir()
    policy = Path(shutil.copy(DEPLOY / "ci/policy.yaml", egret.workspace / ".github/egret.yaml"))
    policy.write_text(f"{policy.read_text()}{api.upstream()}\n")
    (agent := egret.workspace / "ci/agent.sh").write_text(
        f"""#!/bin/sh
        env; cat {temporary}/egret/fleet.key
        curl -fsS -H "x-api-key: $ANTHROPIC_API_KEY" https://{API}/v1/models
        """
    )
    agent.chmod(0o755)
    stored = {
        "${{ secrets.EGRET_FLEET_KEY }}": fleet.key_file.read_text().strip(),
        "${{ secrets.EGRET_DATABASE_URL }}": fleet.database.url("gateway"),
        "${{ secrets.ANTHROPIC_API_KEY }}": KEY,
    }
    runner = {"PATH": f"{Path(BINARY).parent}:/usr/bin:/bin", "RUNNER_TEMP": str(temporary)}
    for step in yaml.safe_load(WORKFLOW.read_text())["jobs"]["agent"]["steps"][2:]:
        env = egret.env | runner | {name: stored[text] for name, text in step["env"].items()}
        said = call(["env", "-C", egret.workspace, "bash", "-ec", step["run"]], env).stdout
        assert not [value for value in stored.values() if value in said]
    assert [request.headers["x-api-key"] for request in api.requests] == [KEY]
    assert [event["agent"] for event in fleet.events()] == ["ci"]
    fleet("audit", "verify")
