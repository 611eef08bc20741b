"""The programs besides Kafka that tests run: found on PATH, or fetched from conda-forge."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

TOOLS = Path(__file__).resolve().parents[1] / ".tools"

PACKAGES = {
    "docker-compose": "docker-compose",
    "etcd": "etcd",
    "helm": "kubernetes-helm",
    "kube-apiserver": "kubernetes-server",
    "kubectl": "kubernetes-client",
    "prometheus": "prometheus",
    "weed": "seaweedfs",
}


def give_up(reason):
    """What is missing skips a test on a developer's machine, and fails it in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@cache
def program(name):
    prefix = TOOLS / PACKAGES.get(name, name)
    if found := shutil.which(name) or shutil.which(name, path=prefix / "bin"):
        return found
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if name not in PACKAGES or not conda:
        give_up(f"{name} is not installed")
    command = [conda, "create", "--quiet", "--yes", "--prefix", prefix, "--override-channels"]
    fetch = subprocess.run(
        [*command, "--channel", "conda-forge", PACKAGES[name]], capture_output=True, text=True
    )
    if fetch.returncode:
        give_up(f"could not fetch {name}: {fetch.stderr.strip()[-1000:]}")
    return str(prefix / "bin" / name)
