"""The programs besides Kafka that tests run: found on PATH, or fetched into .tools/.

Nothing outside the checkout is changed. Chromium needs system libraries, so it is only looked for.
"""

import fcntl
import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

TOOLS = Path(__file__).resolve().parents[1] / ".tools"

CONDA_FORGE = {
    "docker-compose": "docker-compose",
    "etcd": "etcd",
    "helm": "kubernetes-helm",
    "kube-apiserver": "kubernetes-server",
    "kube-controller-manager": "kubernetes-server",
    "weed": "seaweedfs",
}
DEBIAN = {
    "amtool": "prometheus-alertmanager",
    "prometheus": "prometheus",
    "promtool": "prometheus",
}
APICURIO = "apicurio-registry-app-2.3.1.Final-runner.jar"


def give_up(reason):
    """What is missing skips a test on a developer's machine, and fails it in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@cache
def program(name):
    if found := shutil.which(name):
        return found
    if name in CONDA_FORGE:
        path = TOOLS / CONDA_FORGE[name] / "bin" / name
        fetch = _from_conda_forge
    elif name in DEBIAN:
        path = TOOLS / "debian" / "usr" / "bin" / name
        fetch = _from_debian
    elif name == APICURIO:
        path, fetch = TOOLS / "apicurio" / name, _from_maven
    else:
        give_up(f"{name} is not installed")
    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Tests run in several processes.
        if not path.exists():
            fetch(name)
    if not path.exists():
        give_up(f"{name} is not installed, and the package that should hold it does not")
    return str(path)


def _from_conda_forge(name):
    conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")), "micromamba")
    package = CONDA_FORGE[name]
    options = "--quiet", "--yes", "--override-channels", "--channel", "conda-forge"
    _run(name, conda, "create", *options, "--prefix", TOOLS / package, package)


def _from_maven(name):
    maven = shutil.which("mvn") or TOOLS / "java" / "bin" / "mvn"
    with tempfile.TemporaryDirectory(dir=TOOLS) as folder:
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"
        artifact = "-Dartifact=io.apicurio:apicurio-registry-app:2.3.1.Final:tar.gz:all"
        project = TOOLS.parent / "deploy" / "kafka" / "pom.xml"  # The goal needs one, any one.
        options = "--quiet", "--batch-mode", "--file", project, f"-DoutputDirectory={folder}"
        _run(name, maven, *options, artifact, goal)
        shutil.unpack_archive(next(Path(folder).glob("*.tar.gz")), Path(folder, "all"))
        next(Path(folder).rglob(name)).parent.rename(TOOLS / "apicurio")


def _from_debian(name):
    """Unpacks the packages and does not install them, so it needs no root and starts no service."""
    with tempfile.TemporaryDirectory(dir=TOOLS) as folder:
        lists, settings = Path(folder, "lists"), Path(folder, "apt.conf")
        lists.mkdir()
        # Its own package lists, and none of the system's hooks.
        settings.write_text(
            f'Dir::State::Lists "{lists}";\nDir::Cache "{folder}";\n#clear APT::Update;\n'
        )
        apt = "apt-get", "-qq", "--config-file", settings
        _run(name, *apt, "update")
        _run(name, *apt, "download", *set(DEBIAN.values()), cwd=folder)
        for package in Path(folder).glob("*.deb"):
            _run(name, "dpkg-deb", "--extract", package, TOOLS / "debian")


def _run(name, *command, cwd=None):
    if not shutil.which(command[0]):
        give_up(f"{name} is not installed, and {command[0]} is not there to fetch it")
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        give_up(f"could not fetch {name}: {(done.stdout + done.stderr).strip()[-1000:]}")
