"""Real package managers under their presets, against a mirror that only the operator configured."""

import gzip
import hashlib
import json
import subprocess

import pytest
from harness.git_server import git_route
from harness.packages import HOST, PASSWORD, Mirror, sign, tarball, zipped


@pytest.fixture
def mirror(egret, authority):
    """Afterwards, checks that nothing was uploaded and that no password reached the sandbox."""
    with Mirror(authority) as server:
        yield server
    for request in server.requests:
        queries = request.target.endswith(("/advisories/bulk", "/git-upload-pack"))
        assert request.method in ("GET", "HEAD") or queries
        assert request.headers["Authorization"] in (None, "Bearer the-agents-own")
    assert egret.sh(f"env | grep -rsl {PASSWORD} - /run/egret; echo done").stdout == "done\n"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def install(egret, mirror, preset, script):
    """Runs `script` under the preset alone. It must need nothing that the preset denies."""
    egret.write_policy(f"allow: [preset: {preset}]", mirror.upstream())
    result = egret.sh(f"set -e\n{script}")
    assert {(record["decision"], record["preset"]) for record in egret.audit()} == {
        ("allow", preset)
    }
    return result


def denied(egret):
    return {(record["method"], record["path"]) for record in egret.audit("--deny")}


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def add_npm_package(mirror, registry, name):
    mirror.add_npm_package(registry, name, {"index.js": f"exports.n='{name}'"})


def test_npm_installs_scoped_packages_and_cannot_publish(egret, mirror, client):
    client("npm")
    add_npm_package(mirror, "/npm", "@open/pad")
    add_npm_package(mirror, "/own", "@acme/pad")
    write(
        egret.home / ".npmrc",
        f"registry={mirror.url}/npm/\n@acme:registry={mirror.url}/own\n"
        f"//{HOST}/npm/:_authToken={PASSWORD}\n",
    )
    write(egret.workspace / "package.json", '{"name": "app", "version": "1.0.0"}')
    script = """
        npm install @open/pad @acme/pad >&2
        node -p "require('@open/pad').n + require('@acme/pad').n"
    """
    assert install(egret, mirror, "npm", script).stdout == "@open/pad@acme/pad\n"
    assert "/own/@acme%2fpad" in [request.target for request in mirror.requests]

    refused = egret.sh(f"npm publish --//{HOST}/npm/:_authToken=the-agents-own", status=1)
    assert "egret denied PUT" in refused.stderr
    assert denied(egret) == {("PUT", "/npm/app")}


def test_npm_logs_in_to_a_mirror_with_a_phantom(egret, authority, client):
    client("npm")
    with Mirror(authority) as server:
        add_npm_package(server, "/npm", "pad")
        egret.env.update(npm_config_registry=f"{server.url}/npm", REAL=PASSWORD)
        write(egret.workspace / ".npmrc", f"//{HOST}/npm/:_authToken=${{NPM_TOKEN}}")
        credential = f"credentials: {{NPM_TOKEN: {{hosts: [{HOST}], source: 'env:REAL'}}}}"
        egret.write_policy("allow: [preset: npm]", credential, server.upstream())
        egret.sh("npm install pad")
    assert {r.headers["Authorization"] for r in server.requests} == {f"Bearer {PASSWORD}"}


def test_npm_with_no_configuration_gets_its_own_default(egret, client):
    client("npm")
    egret.write_policy("allow: [preset: npm]")
    outside = subprocess.check_output(
        ["npm", "config", "get", "registry"], env=egret.env, cwd=egret.root, text=True
    )
    assert egret.sh("npm config get registry").stdout == outside
    egret("policy", "explain", "GET", f"{outside.strip()}@a%2fb")
    egret("policy", "explain", "PUT", f"{outside.strip()}@a%2fb", status=1)


def test_pip_installs(egret, mirror, client):
    client("pip")
    info = "pad-1.0.dist-info"
    wheel = {
        "pad.py": "print('padded')",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: pad\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    name = "pad-1.0-py3-none-any.whl"
    mirror.add(f"/pypi/packages/{name}", zipped(wheel))
    mirror.add("/pypi/simple/pad/", f'<a href="../../packages/{name}">{name}</a>', "text/html")
    write(
        egret.home / ".config/pip/pip.conf",
        f"[global]\nindex-url = {mirror.url_with_password}/pypi/simple\n",
    )
    script = "pip install --target lib pad >&2; python3 lib/pad.py"
    assert install(egret, mirror, "pypi", script).stdout == "padded\n"


def test_apt_updates_and_downloads(egret, mirror, client):
    client("apt-get", name="apt")
    package = b"the bytes of a package"
    index = (
        "Package: pad\nVersion: 1:1.0~rc+1\nArchitecture: all\nDescription: pads\n"
        f"Filename: pool/pad_1.0~rc+1_all.deb\nSize: {len(package)}\nSHA256: {sha256(package)}\n"
    ).encode()
    mirror.add("/debian/pool/pad_1.0~rc+1_all.deb", package)
    mirror.add("/debian/dists/stable/main/binary-all/Packages", index)
    release, key = sign(
        egret.root / "g",
        "Suite: stable\nComponents: main\nArchitectures: all\nDate: Sat, 01 Jan 2022 00:00:00 UTC\n"
        f"SHA256:\n {sha256(index)} {len(index)} main/binary-all/Packages\n",
    )
    mirror.add("/debian/dists/stable/InRelease", release)
    folded_key = "".join(f" {line or '.'}\n" for line in key.splitlines())
    settings = egret.root / "apt"
    write(settings / "apt.conf", f'Dir::Etc "{settings}";\n')
    write(
        settings / "sources.list.d/corp.sources",
        f"Types: deb\nURIs: {mirror.url_with_password}/debian\nSuites: stable\nComponents: main\n"
        f"Architectures: all\nSigned-By:\n{folded_key}",
    )
    egret.env["APT_CONFIG"] = str(settings / "apt.conf")
    result = install(
        egret, mirror, "apt", "apt-get -qq update; apt-get -qq download pad; cat *.deb"
    )
    assert result.stdout == package.decode()
    assert all(line.startswith("egret: run") for line in result.stderr.splitlines())


@pytest.mark.clients
@pytest.mark.parametrize("protocol", ["git", "sparse"])
def test_cargo_fetches_and_cannot_publish(egret, mirror, client, protocol):
    client("cargo")
    manifest = '[package]\nname = "{}"\nversion = "1.0.0"\n'
    crate = tarball({"pad-1.0.0/Cargo.toml": manifest.format("pad"), "pad-1.0.0/src/lib.rs": ""})
    mirror.add("/cargo/crates/pad/1.0.0/download", crate)
    entry = {"name": "pad", "vers": "1.0.0", "deps": [], "features": {}, "cksum": sha256(crate)}
    places = {"dl": f"{mirror.url}/cargo/crates", "api": f"{mirror.url}/cargo"}
    repository = egret.root / "git/cargo/index"
    for name, content in (("config.json", places), ("3/p/pad", entry)):
        mirror.add(f"/cargo/index/{name}", json.dumps(content))
        write(repository / name, json.dumps(content))
    commit = "git init -q; git add .; git -c user.name=a -c user.email=a@example.test commit -qm a"
    subprocess.run(commit, shell=True, cwd=repository, check=True)
    for path in ("info/refs", "git-upload-pack"):
        mirror.route(f"/cargo/index/{path}")(git_route(egret.root / "git"))

    index = (
        f"{mirror.url}/cargo/index" if protocol == "git" else f"sparse+{mirror.url}/cargo/index/"
    )
    write(
        egret.home / ".cargo/config.toml",
        f'[source.crates-io]\nreplace-with = "corp"\n[source.corp]\nregistry = "{index}"\n'
        f'[registries.corp]\nindex = "{index}"\ntoken = "{PASSWORD}"\n',
    )
    write(egret.workspace / "Cargo.toml", manifest.format("app") + '[dependencies]\npad = "1"\n')
    write(egret.workspace / "src/lib.rs", "")
    # Before Rust 1.68, the sparse protocol is behind this switch.
    cargo = "RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_SPARSE_REGISTRY=true cargo"
    install(egret, mirror, "cargo", f"{cargo} fetch; ls ~/.cargo/registry/cache/*/pad-1.0.0.crate")

    write(egret.workspace / "Cargo.toml", manifest.format("app"))
    egret.sh(f"{cargo} publish --registry corp --token own --no-verify", status=101)
    assert denied(egret) == {("PUT", "/cargo/api/v1/crates/new")}


@pytest.mark.clients
def test_go_downloads_modules(egret, mirror, client):
    client("go", name="go mod", version=["version"])
    module = "example.test/Pad"
    files = {"go.mod": f"module {module}\n", "pad.go": "package pad\n"}
    served = "/go/example.test/!pad/@v"
    mirror.add(f"{served}/list", "v1.0.0\n")
    mirror.add(f"{served}/v1.0.0.info", '{"Version": "v1.0.0"}')
    mirror.add(f"{served}/v1.0.0.mod", files["go.mod"])
    mirror.add(f"{served}/v1.0.0.zip", zipped({f"{module}@v1.0.0/{n}": files[n] for n in files}))
    write(egret.home / ".config/go/env", f"GOPROXY={mirror.url_with_password}/go\nGOSUMDB=off\n")
    write(egret.workspace / "go.mod", "module app\n")
    install(egret, mirror, "go", f"go get {module}")
    assert f"{module} v1.0.0 h1:" in (egret.workspace / "go.sum").read_text()


@pytest.mark.clients
def test_maven_resolves(egret, mirror, client):
    client("mvn", name="Maven")
    parent = "<groupId>test</groupId><artifactId>pad</artifactId><version>1</version>"
    project = "<project><modelVersion>4.0.0</modelVersion>{}</project>"
    pom = project.format(f"{parent}<packaging>pom</packaging>").encode()
    mirror.add("/maven/test/pad/1/pad-1.pom", pom)
    mirror.add("/maven/test/pad/1/pad-1.pom.sha1", hashlib.sha1(pom).hexdigest())
    write(
        egret.home / ".m2/settings.xml",
        f"""<settings>
          <servers><server><id>corp</id><password>{PASSWORD}</password></server></servers>
          <mirrors><mirror>
            <id>corp</id><mirrorOf>*</mirrorOf><url>{mirror.url}/maven</url>
          </mirror></mirrors>
        </settings>""",
    )
    child = f"<parent>{parent}</parent><artifactId>app</artifactId>"
    write(egret.workspace / "pom.xml", project.format(child))
    # Java takes its home from the account, and the tests' account has none.
    script = "mvn --batch-mode --strict-checksums -Dmaven.repo.local=$HOME/.m2 validate"
    assert "Downloaded from corp" in install(egret, mirror, "maven", script).stdout


@pytest.fixture
def gems(egret, mirror):
    folder = egret.root / "gems"
    write(folder / "lib/pad.rb", "puts 'padded'")
    program = """
        spec = Gem::Specification.new("pad", "1.0") { |s|
          s.summary = "pads"; s.authors = ["a"]; s.files = ["lib/pad.rb"] }
        Gem::Package.build(spec)
        File.binwrite("spec", Gem.deflate(Marshal.dump(spec)))
        File.binwrite("specs", Marshal.dump([["pad", spec.version, "ruby"]]))
    """

    def build():
        command = ["ruby", "-rrubygems/package", "-e", program]
        subprocess.run(command, cwd=folder, env=egret.env, check=True, capture_output=True)
        mirror.add("/gems/gems/pad-1.0.gem", (folder / "pad-1.0.gem").read_bytes())
        mirror.add("/gems/quick/Marshal.4.8/pad-1.0.gemspec.rz", (folder / "spec").read_bytes())
        for name in ("specs", "latest_specs", "prerelease_specs"):
            mirror.add(f"/gems/{name}.4.8.gz", gzip.compress((folder / "specs").read_bytes()))

    return build


@pytest.mark.clients
def test_gem_installs_and_cannot_push(egret, mirror, client, gems):
    client("gem")
    gems()
    write(egret.home / ".gemrc", f"---\n:sources:\n- {mirror.url_with_password}/gems/\n")
    script = "gem install --user-install --no-document pad >&2; ruby -rpad -e ''"
    assert install(egret, mirror, "rubygems", script).stdout == "padded\n"

    push = f"gem fetch pad && GEM_HOST_API_KEY=own gem push --host {mirror.url}/gems pad-1.0.gem"
    egret.sh(push, status=1)
    assert denied(egret) == {("POST", "/gems/api/v1/gems")}


@pytest.mark.clients
def test_bundler_installs(egret, mirror, client, gems):
    client("bundle", name="Bundler")
    gems()
    setting = f'BUNDLE_MIRROR__HTTPS://GEMS__EXAMPLE__TEST/: "{mirror.url_with_password}/gems"'
    write(egret.home / ".bundle/config", f"---\n{setting}\n")
    write(egret.workspace / "Gemfile", 'source "https://gems.example.test"\ngem "pad"\n')
    script = "export BUNDLE_PATH=vendor; bundle install >&2; ruby vendor/ruby/*/gems/pad-1.0/lib/*"
    assert install(egret, mirror, "rubygems", script).stdout == "padded\n"


@pytest.mark.clients
def test_micromamba_installs(egret, mirror, client):
    client("micromamba", "micromamba")
    record = {"name": "pad", "version": "1", "build": "0", "build_number": 0, "depends": []}
    files = {"info/index.json": json.dumps(record), "info/files": "pad.txt\n", "pad.txt": "padded"}
    package = tarball(files, "bz2")
    listed = {"pad-1-0.tar.bz2": {**record, "size": len(package), "sha256": sha256(package)}}
    mirror.add("/conda/tools/noarch/pad-1-0.tar.bz2", package)
    mirror.add("/conda/tools/noarch/repodata.json", json.dumps({"packages": listed}))
    write(
        egret.home / ".condarc",
        f"channels: [tools]\nchannel_alias: {mirror.url}/t/{PASSWORD}/conda",
    )
    script = "micromamba create --yes --prefix ./env pad >&2; cat env/pad.txt"
    assert install(egret, mirror, "conda", script).stdout == "padded"


@pytest.mark.clients
def test_conda_with_no_configuration_gets_the_clients_own_channel(egret, client):
    client("micromamba", "micromamba")
    rules = json.loads(egret("presets", "conda", "--json").stdout)["rules"]
    assert len(rules) == 1 and rules[0].endswith("/conda-forge/**")
