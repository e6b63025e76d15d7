"""Helm, a real control plane with no node, and a stand-in for the kubelet."""

import base64
import contextlib
import itertools
import json
import os
import re
import secrets
import shlex
import signal
import ssl
import subprocess
import urllib.request
from pathlib import Path

import yaml

from .egret import BINARY, PATIENCE, wait_until
from .servers import conda_program, free_port, running

DEPLOY = Path(__file__).parents[2] / "deploy"
CHART = DEPLOY / "helm/egret"
EXAMPLE = DEPLOY / "helm/example-values.yaml"
NUMBERS = itertools.count()


def call(command, env, status=0, input=""):
    done = subprocess.run(
        command, env=env, input=input, capture_output=True, text=True, timeout=PATIENCE
    )
    assert status in (None, done.returncode), f"{done.stdout}\n{done.stderr}"
    return done


class Tools:
    """Helm and kubectl, which know of no cluster but the one that is started in `folder`."""

    def __init__(self, folder):
        self.folder = folder
        self.env = {"HOME": str(folder), "KUBECONFIG": str(folder / "kubeconfig")}

    def helm(self, *words, values=None, status=0):
        """`values` are laid over the example's."""
        more = [] if values is None else ["-f", EXAMPLE, "-f", "-"]
        command = [conda_program("kubernetes-helm", "helm"), "-n", "egret", *words, *more]
        return call(command, self.env, status, json.dumps(values))

    def render(self, values, release="egret"):
        text = self.helm("template", release, CHART, values=values).stdout
        return [found for found in yaml.safe_load_all(text) if found]

    def kubectl(self, *words, objects=(), status=0):
        command = [conda_program("kubernetes-client", "kubectl"), *words]
        return call(command, self.env, status, yaml.safe_dump_all(objects))

    def get(self, namespace, kinds):
        return json.loads(self.kubectl("-n", namespace, "get", kinds, "-ojson").stdout)["items"]

    def make_namespace(self, name):
        labels = {f"pod-security.kubernetes.io/{m}": "restricted" for m in ["enforce", "warn"]}
        metadata = {"name": name, "labels": labels}
        made = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
        self.kubectl("create", "-f-", objects=[made])


@contextlib.contextmanager
def control_plane(folder, authority):
    """etcd, the API server, and the controllers that make pods. Services get local addresses."""
    tools, token = Tools(folder), secrets.token_hex(16)
    certificate, key = authority.issue(("127.0.0.1",))
    store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port = free_port()
    server = f"https://127.0.0.1:{port}"
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    cluster = {"server": server, "certificate-authority": str(authority.certificate)}
    config = {
        "clusters": [{"name": "own", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "own", "context": {"cluster": "own", "user": "admin"}}],
        "current-context": "own",
    }
    (folder / "kubeconfig").touch(0o600)
    (folder / "kubeconfig").write_text(json.dumps(config))
    trust = ssl.create_default_context(cafile=authority.certificate)

    def answers(url):
        request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})
        with urllib.request.urlopen(request, context=trust, timeout=PATIENCE):
            return True

    def start(package, program, is_ready, *flags):
        (own := folder / program).mkdir()
        return running([conda_program(package, program), *flags], tools.env, own, is_ready)

    with (
        start(
            *("etcd", "etcd", lambda: answers(f"{store}/health")),
            *(f"--listen-client-urls={store}", f"--advertise-client-urls={store}"),
            f"--listen-peer-urls={peer}",
        ),
        start(
            *("kubernetes-server", "kube-apiserver", lambda: answers(f"{server}/readyz")),
            *(f"--etcd-servers={store}", "--bind-address=127.0.0.1", f"--secure-port={port}"),
            *(f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}"),
            *(f"--token-auth-file={folder}/tokens", "--authorization-mode=RBAC"),
            f"--service-account-key-file={certificate}",
            f"--service-account-signing-key-file={key}",
            *(f"--service-account-issuer={server}", "--service-cluster-ip-range=203.0.113.0/24"),
            *("--advertise-address=203.0.113.1", "--endpoint-reconciler-type=none"),
        ),
        start(
            *("kubernetes-server", "kube-controller-manager", lambda: True),
            *(f"--kubeconfig={folder}/kubeconfig", "--secure-port=0", "--leader-elect=false"),
            "--controllers=statefulset,serviceaccount,job",
        ),
    ):
        yield tools


def of_kind(objects, kind):
    return [found for found in objects if found["kind"] == kind]


def secret(name, data):
    encoded = {key: base64.b64encode(text.encode()).decode() for key, text in data.items()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": encoded}


def spare_address():
    """A local one that is not loopback, on which egret would ask for no proxy credentials."""
    return f"203.0.113.{100 + next(NUMBERS) % 100}"


class Pod:
    """Runs a pod's containers as its spec says, with this machine's /usr for every image.

    Each has the spec's user, and a read-only root with the spec's mounts. All share the tests'
    network, so no NetworkPolicy applies. `objects` holds the ConfigMaps and Secrets.
    """

    def __init__(self, folder, spec, objects, address=None):
        self.folder, self.spec, self.objects = folder, spec, objects
        self.address = address or spare_address()
        self.containers = {c["name"]: c for c in spec["containers"]}
        self.processes = {}
        for container in self.containers.values():
            for mount in container["volumeMounts"]:
                self.volume(mount["name"]).mkdir(parents=True, exist_ok=True)
        self.project(objects)

    def volume(self, name):
        return self.folder / "volumes" / name

    def project(self, objects):
        """As the kubelet does: each file is a link through `..data`, which is swapped."""
        self.objects = objects
        for volume in self.spec["volumes"]:
            if source := volume.get("configMap"):
                files = self._data("ConfigMap", source["name"])
            elif source := volume.get("secret"):
                files = self._data("Secret", source["secretName"])
            else:
                continue
            top = self.volume(volume["name"])
            (version := top / f"..{next(NUMBERS)}").mkdir()
            for name, text in files.items():
                (version / name).write_text(text)
                (version / name).chmod(source.get("defaultMode", 0o644))
            (top / "..data_tmp").symlink_to(version.name)
            (top / "..data_tmp").rename(top / "..data")
            linked = {path.name for path in top.glob("[!.]*")}
            for name in files.keys() - linked:
                (top / name).symlink_to(f"..data/{name}")
            for name in linked - files.keys():
                (top / name).unlink()

    def command(self, name, words=None):
        """The command line that runs a container, or else these words in it."""
        container, root = self.containers[name], self.folder / "roots" / name
        image_env = re.search(r"(?m)^ENV (.*)", (DEPLOY / "Dockerfile").read_text())[1]
        env = dict(w.split("=") for w in image_env.replace("${PATH}", "/usr/bin").split())
        for source in container.get("envFrom", []):
            env |= self._data("Secret", source["secretRef"]["name"])
        for variable in container.get("env", []):
            field = variable.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath")
            env[variable["name"]] = self.address if field == "status.podIP" else variable["value"]
        if words is None:
            words = container.get("command", ["egret"]) + container.get("args", [])
            words = [re.sub(r"\$\((\w+)\)", lambda m: env.get(m[1], m[0]), w) for w in words]

        shared = ["/usr", "/bin", "/lib", "/lib64", "/etc/ssl", "/proc", "/dev"]
        mounts = [(path, path, False) for path in shared if os.path.exists(path)]
        mounts.append((Path(BINARY).parent, "/egret/bin", False))
        for mount in container["volumeMounts"]:
            mounts.append((self.volume(mount["name"]), mount["mountPath"], mount.get("readOnly")))
        steps = [["mount", "--bind", "-o", "ro", root, root]]
        for source, target, is_read_only in mounts:
            (place := root / target[1:]).mkdir(parents=True, exist_ok=True)
            steps.append(["mount", "--rbind", *["-o", "ro"] * bool(is_read_only), source, place])
        user = self.spec["securityContext"]["runAsUser"]
        enter = ["unshare", f"--map-user={user}", f"--map-group={user}", f"--root={root}"]
        steps.append(["exec", *enter, "env", "-i", *(f"{k}={v}" for k, v in env.items())])
        script = "\n".join(shlex.join(map(str, step)) for step in steps)
        return ["unshare", "--map-root-user", "--mount", "sh", "-ec", script + ' "$@"', "-", *words]

    def run(self, name, *words, status=0):
        return call(self.command(name, words or None), None, status)

    def start(self, name):
        with open(self.folder / f"{name}.log", "a") as log:
            self.processes[name] = subprocess.Popen(
                self.command(name), stdout=log, stderr=log, start_new_session=True
            )

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def stop(self, name):
        """The container's exit status. What its first process leaves behind ends with it."""
        process = self.processes.pop(name)
        try:
            process.terminate()
            return process.wait(PATIENCE)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    def port(self, name):
        ports = self.containers["egret"]["ports"]
        return next(port["containerPort"] for port in ports if port["name"] == name)

    def fetch(self, path, port):
        url = f"http://{self.address}:{self.port(port)}{path}"
        with urllib.request.urlopen(url, timeout=PATIENCE) as answer:
            return answer.read().decode()

    def passes_probes(self):
        assert self.processes["egret"].poll() is None, self.log("egret")
        with contextlib.suppress(OSError):
            for kind in ["startup", "readiness", "liveness"]:
                probe = self.containers["egret"][f"{kind}Probe"]["httpGet"]
                self.fetch(probe["path"], probe["port"])
            return True

    def start_gateway(self):
        self.start("egret")
        wait_until(self.passes_probes, "the gateway passes its probes")

    def _data(self, kind, name):
        (found,) = [o for o in of_kind(self.objects, kind) if o["metadata"]["name"] == name]
        data = found.get("data", {})
        if kind == "ConfigMap":
            return data
        return {key: base64.b64decode(text).decode() for key, text in data.items()}
