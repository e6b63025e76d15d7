"""What every command has in common."""

import pytest


def test_version_is_printed(egret):
    assert egret("--version").stdout.startswith("egret 0.")


def test_no_command_is_bad_usage(egret):
    result = egret(status=2)
    assert result.stdout == ""
    assert "Usage" in result.stderr


@pytest.mark.parametrize(
    "words", ["validate -c a.yaml -c b.yaml", "-c a.yaml validate -c b.yaml", "run -c a -c b true"]
)
def test_a_second_policy_is_refused_where_one_is_used(egret, words):
    assert "takes one policy file" in egret(*words.split(), status=2).stderr


def test_policies_before_and_after_the_command_all_count(egret):
    for name in ("one", "two"):
        (egret.workspace / f"{name}.yaml").write_text(f"version: 1\nname: {name}\n")
    assert "one, two" in egret("-c", "one.yaml", "env", "-c", "two.yaml", status=2).stderr
