"""A real PostgreSQL, and the machines of a fleet."""

import glob
import os
import shutil
import signal
import subprocess
import threading

import pytest

from .egret import KEY, Egret, wait_until
from .served import Served, policy_text, stop_all
from .servers import free_port

PASSWORD = "made-up-database-password"
CREDENTIAL = 'credentials: {API_KEY: {hosts: [api.example.test], source: "env:REAL_KEY"}}'


def postgres_program(name):
    found = sorted(glob.glob(f"/usr/lib/postgresql/*/bin/{name}")) or [shutil.which(name)]
    if not found[-1]:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("PostgreSQL is not installed; `scripts/install-packages test` installs it")
    return found[-1]


class Database:
    """Has the database `fleet`, which `owner` owns, and the roles gateway, operator and reader."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.process = None

    def make(self):
        initdb = [postgres_program("initdb"), "-N", "-U", "admin", "-E", "UTF8", self.folder]
        auth = ["--auth-local=trust", "--auth-host=password"]
        subprocess.run([*initdb, *auth], check=True, capture_output=True)
        self.start()
        for role in ["owner", "gateway", "operator", "reader"]:
            self.sql(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'", name="postgres")
        self.sql("CREATE DATABASE fleet OWNER owner", name="postgres")
        self.stop()

    def start(self):
        """The files need not outlive the machine, so nothing is synced."""
        command = [postgres_program("postgres"), "-D", self.folder, "-p", str(self.port), "-F"]
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen([*command, "-k", f"@egret-{self.port}"], stderr=log)
        ready = [postgres_program("pg_isready"), "-qh", "127.0.0.1", "-p", str(self.port)]
        wait_until(lambda: subprocess.call(ready) == 0, "PostgreSQL is ready")

    def stop(self, abruptly=False):
        self.process.send_signal(signal.SIGQUIT if abruptly else signal.SIGINT)
        self.process.wait()

    def url(self, role):
        return f"postgresql://{role}:{PASSWORD}@127.0.0.1:{self.port}/fleet"

    def where(self, role="admin", name="fleet"):
        return ["-h", f"@egret-{self.port}", "-p", str(self.port), "-U", role, name]

    def sql(self, statement, role="admin", name="fleet", fails=False):
        """What psql prints, or with `fails` its complaint."""
        done = subprocess.run(
            [postgres_program("psql"), "-XAtq", *self.where(role, name), "-c", statement],
            capture_output=True,
            text=True,
        )
        assert (done.returncode != 0) == fails, done.stdout + done.stderr
        return (done.stderr if fails else done.stdout).strip()

    def dump(self):
        return subprocess.check_output([postgres_program("pg_dump"), *self.where()], text=True)

    def restore(self, dump):
        psql = [postgres_program("psql"), "-Xq1", "-vON_ERROR_STOP=1", *self.where()]
        subprocess.run(psql, input=dump, text=True, check=True, capture_output=True)


@pytest.fixture(scope="session")
def fresh_database(tmp_path_factory):
    made = Database(tmp_path_factory.mktemp("postgres") / "data")
    made.make()
    return made.folder


@pytest.fixture
def database(fresh_database, tmp_path):
    server = Database(shutil.copytree(fresh_database, tmp_path / "postgres"))
    server.start()
    yield server
    server.stop(abruptly=True)
    shutil.rmtree(server.folder)


class Fleet:
    """Each machine is a user with a state folder of their own. All have one policy and key file."""

    def __init__(self, root, database, origin):
        self.root, self.database, self.origin = root, database, origin
        self.policy, self.key_file = root / "fleet.yaml", root / "fleet.key"
        self.machines, self.replicas = [], []
        self.operator = self.machine("operator")
        self.owner = self.machine("owner")
        self.owner("fleet", "keygen", self.key_file)
        self.write_policy()
        for role in ["gateway", "operator", "reader"]:
            self.owner("fleet", "grant", role, role, "-c", self.policy)

    def write_policy(self, *sections, silence="30s", credentials=CREDENTIAL):
        fleet = f"{{postgres: 'env:DATABASE_URL', key_file: fleet.key, max_silence: {silence}}}"
        rules = "allow: [api.example.test, other.example.test]"
        text = policy_text(self.origin, "coder", f"fleet: {fleet}", rules, credentials, *sections)
        self.policy.write_text(text)

    def machine(self, role="gateway"):
        user = Egret(self.root / f"machine-{len(self.machines)}")
        user.env |= {"DATABASE_URL": self.database.url(role), "REAL_KEY": KEY}
        self.machines.append(user)
        return user

    def replica(self, *flags, on=None):
        self.replicas.append(
            Served(on or self.machine(), "-c", self.policy, "--threads", "2", *flags)
        )
        return self.replicas[-1]

    def __call__(self, *words, **options):
        """An operator's command, across the fleet."""
        return self.operator("-c", self.policy, *words, **options)

    def listing(self, *words):
        return self.operator.listing("-c", self.policy, *words)

    def events(self, event="request", count=None):
        """The fleet's events of one kind. With a count, once they are that many and have ended."""

        def arrived():
            found = [e for e in self.listing("audit") if e["event"] == event]
            ended = [e for e in found if e.get("outcome") != "in_progress"]
            return [found] if count is None or len(ended) >= count else None

        return wait_until(arrived, f"{count} events have arrived")[0]

    def close(self):
        try:
            stop_all(self.replicas)
        finally:
            for machine in self.machines:
                machine.close()


@pytest.fixture
def fleet(tmp_path, database, origin):
    made = Fleet(tmp_path, database, origin)
    yield made
    made.close()


def ask(client, path="/", keyed=True):
    """The status of one request, and the reason if it was refused."""
    reply = client.get(path, headers=client.with_key() if keyed else {})
    return reply.status, reply.headers.get("Egret-Denied")


def in_parallel(work, items):
    results = {}
    threads = [
        threading.Thread(target=lambda i=i, item=item: results.update({i: work(item)}))
        for i, item in enumerate(items)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return [results[i] for i in range(len(threads))]
