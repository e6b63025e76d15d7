import os
import shutil
import tempfile
from pathlib import Path

import pytest
from roots import PROJECT, SUITES, Root, mirror, run


def pytest_addoption(parser):
    parser.addoption("--build", default=PROJECT / "build", help="the release build to package")
    parser.addoption("--debian", action="append", choices=SUITES, help="the default is 12")
    parser.addoption("--service", action="store_true", help="also run the unit under systemd")
    parser.addoption("--source", action="store_true", help="also build from source in each root")


def pytest_generate_tests(metafunc):
    if "release" in metafunc.fixturenames:
        metafunc.parametrize("release", metafunc.config.option.debian or ["12"], scope="session")


def pytest_collection_modifyitems(config, items):
    unasked = [name for name in ("service", "source") if not config.getoption(name)]
    items[:] = [item for item in items if not any(map(item.get_closest_marker, unasked))]


def lacking(why):
    """Skips the test, or fails it in CI, which must run every one."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(why)


@pytest.fixture(scope="session")
def deb(pytestconfig):
    """The package of this machine's release build."""
    return Path(run(PROJECT / "scripts/package", pytestconfig.option.build).splitlines()[-1])


@pytest.fixture(scope="session")
def unpacked(deb, tmp_path_factory):
    """The package's /usr."""
    folder = tmp_path_factory.mktemp("unpacked")
    run("dpkg-deb", "--extract", deb, folder)
    return folder / "usr"


@pytest.fixture(scope="session")
def roots_folder():
    if os.geteuid() != 0:
        lacking("debootstrap needs root")
    if not mirror("Debian"):
        lacking("apt knows no Debian mirror here; on Debian, run apt-get update")
    # /tmp may be small, or forbid devices.
    with tempfile.TemporaryDirectory(prefix="egret-roots.", dir="/var/tmp") as folder:
        yield Path(folder)


@pytest.fixture(scope="session")
def clean(roots_folder, release):
    """A minimal system with one ordinary user. Tests change only copies of it."""
    return Root.bootstrap(roots_folder / f"clean-{release}", release)


@pytest.fixture(scope="session")
def built(clean, roots_folder):
    """A system where egret was cloned, built, packaged and installed, and the clone removed."""
    root = clean.copy(roots_folder / f"built-{clean.release}")
    root.install("git")
    run("git", "clone", "--bare", "--no-local", PROJECT, root / "/srv/egret.git")
    root.sh(
        f"""
        git clone file:///srv/egret.git /root/egret
        cd /root/egret
        scripts/install-packages build
        cmake -B build -G Ninja
        nice cmake --build build --parallel {os.environ.get("JOBS", "$(nproc)")}
        cmake --install build
        mv "$(scripts/package build)" /srv/
        cd / && rm -r /root/egret /srv/egret.git
        """,
        online=True,
    )
    return root


@pytest.fixture(scope="session")
def native_deb(request, release):
    """The package that is made for this release."""
    deb = request.getfixturevalue("deb")
    if f"+debian{release}_" in deb.name:
        return deb
    if not request.config.option.source:
        lacking(f"a package for Debian {release} must be built there; add --source")
    return next((request.getfixturevalue("built") / "/srv").glob("*.deb"))


@pytest.fixture(scope="session")
def packaged(clean, native_deb, roots_folder):
    root = clean.copy(roots_folder / f"packaged-{clean.release}")
    root.install(native_deb)
    return root


@pytest.fixture
def root(packaged, roots_folder):
    """A system of the test's own, with the package installed and only what it depends on."""
    root = packaged.copy(roots_folder / "test")
    yield root
    shutil.rmtree(root.path)
