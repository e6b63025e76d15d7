"""Marks that say which backends a test runs with. The others need `tests/e2e/run --engine`."""

import pytest

every_backend = pytest.mark.backends("netns", "docker", "gvisor")
containers = pytest.mark.backends("docker", "gvisor")
# Those on the host's own kernel, whose sockets a test can hold.
not_gvisor = pytest.mark.backends("netns", "docker")
only_docker = pytest.mark.backends("docker")
only_gvisor = pytest.mark.backends("gvisor")
# What only netns does, and what is settled in the plan before any backend sees it.
only_netns = pytest.mark.backends("netns")


def first_everywhere(first, *others):
    """Cases for code that all backends share: one shows that each backend reaches it."""
    return [first, *(pytest.param(case, marks=only_netns) for case in others)]
