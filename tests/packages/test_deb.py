"""The package in a clean system."""

import os
import re

import pytest
from roots import PROJECT, run

KEY = "sk-madeUpRealKey0123456789abcdefghijklmnop"
POLICY = "version: 1\nname: coder\ncredentials: {API_KEY: {hosts: [api.example.test]}}\n"
PROFILE_LINK = "/etc/apparmor.d/egret"


def test_lintian_finds_nothing(deb):
    said = run("lintian", "--allow-root", "--fail-on", "error,warning", deb)
    assert "egret:" not in said


def test_libpq_is_only_recommended(deb):
    assert run("dpkg-deb", "--field", deb, "Recommends").strip() == "libpq5"
    assert "libpq" not in run("dpkg-deb", "--field", deb, "Depends")


def test_the_binary_is_hardened(packaged):
    elf = run("readelf", "-Wlhd", "--dyn-syms", packaged / "/usr/bin/egret")
    assert "Position-Independent" in elf
    assert "GNU_RELRO" in elf and "BIND_NOW" in elf
    assert re.search(r"GNU_STACK .* RW ", elf)
    assert "__stack_chk_fail" in elf
    assert re.search(r"__(memcpy|read|fprintf)_chk", elf)
    assert "__glibcxx_assert_fail" in elf


def test_one_build_gives_the_same_package(deb, pytestconfig):
    first = deb.read_bytes()
    run(PROJECT / "scripts/package", pytestconfig.option.build, umask=0o077)
    assert deb.read_bytes() == first


def test_the_demo_runs_as_an_ordinary_user(packaged):
    packaged.check_demo()
    assert packaged.sh("dpkg --verify egret") == ""


def test_the_unit_is_valid_hardened_and_not_enabled(packaged):
    unit = packaged / "/usr/lib/systemd/system/egret.service"
    run(
        "systemd-analyze",
        "verify",
        "--man=no",
        "--recursive-errors=no",
        "--root",
        packaged.path,
        unit,
    )
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
    assert not list((packaged / "/etc").glob("systemd/system/*/egret.service"))


def test_the_operator_uses_the_services_state(root):
    root.write("/etc/egret/coder.yaml", POLICY)
    root.sh(f"cd /root; echo {KEY} | EGRET_HOME=/root/other egret-service vault add API_KEY")
    assert root.sh("stat -c '%U %a' /var/lib/egret/vault.db") == "_egret 600\n"
    assert root.sh("stat -c '%U %a' /etc/credstore/egret.vault-password") == "root 600\n"

    phantom, bundle = root.sh('eval "$(egret-service env)"; echo $API_KEY $SSL_CERT_FILE').split()
    assert len(phantom) == len(KEY) and phantom != KEY
    assert root.sh("egret-service ca") in root.as_user(f"cat {bundle}")
    assert "coder" in root.sh("egret-service env --agent other", status=2)
    assert "sudo" in root.as_user("/usr/sbin/egret-service vault list", status=2)


def test_a_purge_keeps_what_cannot_be_made_again(root, native_deb):
    root.write("/etc/egret/coder.yaml", POLICY)
    root.sh(f"echo {KEY} | egret-service vault add API_KEY")
    root.sh("egret-service run -c coder.yaml -w /var/tmp true")
    before = root.sh("egret-service env; egret-service audit --json")
    assert "run_end" in before

    assert "keeping the vault" in root.sh("dpkg --purge egret")
    assert root.sh("find /usr /var/cache -name '*egret*' -not -name '*regret*'") == ""
    root.install(native_deb)
    assert root.sh("egret-service env; egret-service audit --json") == before
    root.sh("egret-service audit verify")


def test_a_vault_whose_password_is_gone_gets_no_new_one(root):
    root.sh(f"echo {KEY} | egret-service vault add API_KEY; rm /etc/credstore/egret.vault-password")
    root.sh("egret-service --set-up")
    assert not list((root / "/etc/credstore").iterdir())


def test_the_apparmor_profile_is_in_place_only_where_it_parses(root):
    parse = "apparmor_parser --skip-kernel-load --skip-cache"
    root.install("apparmor")
    if root.release == "12":
        root.sh(f"! {parse} /usr/share/egret/apparmor/egret")
        assert not os.path.lexists(root / PROFILE_LINK)
        return
    assert "egret" in root.sh(f"{parse} --names /etc/apparmor.d").split()
    root.sh(f"{parse} {PROFILE_LINK}; dpkg --remove egret")
    assert not os.path.lexists(root / PROFILE_LINK)


def test_an_operators_own_profile_stays(root):
    root.sh(f"mkdir /etc/apparmor.d; echo '# mine' >{PROFILE_LINK}")
    root.install("apparmor")
    root.sh("dpkg --purge egret")
    assert (root / PROFILE_LINK).read_text() == "# mine\n"


@pytest.mark.source
def test_a_build_from_a_clone_runs_without_it(built):
    assert built.as_user("command -v egret") == "/usr/local/bin/egret\n"
    built.check_demo()


@pytest.mark.source
def test_only_its_own_release_accepts_the_package(clean, deb, roots_folder):
    root = clean.copy(roots_folder / f"offered-{clean.release}")
    if f"+debian{root.release}_" in deb.name:
        root.install(deb)
    else:
        assert "libmimalloc" in root.install(deb, status=100)
