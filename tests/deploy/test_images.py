"""What can be checked of the images and the compose stack without a container engine."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from deploy.generate import CHART
from tests.programs import give_up, program

ROOT = CHART.parents[1]
DEPLOY = ROOT / "deploy"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())

ONE_KERNEL = """
import sys
from reviewpulse.jit import kernel

@kernel
def double(x):
    return 2 * x

print(double(int(sys.argv[1])), "cached" if double.stats.cache_hits else "compiled")
"""


def test_the_build_context_holds_all_that_the_wheel_needs():
    allowed = [line[1:] for line in (ROOT / ".dockerignore").read_text().split() if line[0] == "!"]
    packages = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    for needed in ("pyproject.toml", PROJECT["project"]["readme"], "deploy/image", *packages):
        assert any(Path(needed).is_relative_to(path) for path in allowed), needed


def test_the_chart_and_its_images_have_the_projects_version():
    version = PROJECT["project"]["version"]
    chart, values = (yaml.safe_load((CHART / f"{n}.yaml").read_text()) for n in ("Chart", "values"))
    assert chart["appVersion"] == version
    for image in (values["image"], values["retrain"]["image"]):
        assert image.endswith(f":{version}")
        assert f"-t {image} " in (DEPLOY / "Dockerfile").read_text()


def test_the_launcher_uses_the_builds_kernels_and_leaves_them_unchanged(tmp_path):
    if not shutil.which("ld.so"):
        give_up("the launcher is for the images' Debian")
    prefix = tmp_path / "prefix"
    built, command = prefix / "kernels", prefix / "bin" / "reviewpulse"
    built.mkdir(parents=True)
    command.parent.mkdir()
    command.write_text(f"#!{sys.executable}{ONE_KERNEL}")
    command.chmod(0o755)
    shutil.copy(DEPLOY / "image" / "launch", prefix)

    def launch(container, path=os.environ["PATH"]):
        (tmp_path / container).mkdir(exist_ok=True)
        variables = {"PATH": path, "TMPDIR": tmp_path / container}
        return subprocess.check_output([prefix / "launch", "21"], env=variables, text=True).split()

    def contents():
        return {path: path.read_bytes() for path in built.rglob("*.nb?")}

    assert launch("build") == ["42", "compiled"]
    shutil.copytree(tmp_path / "build" / "reviewpulse-kernels", built, dirs_exist_ok=True)
    before = contents()
    assert launch("pod") == launch("pod") == ["42", "cached"]

    # A loader that reports no AVX2.
    (tmp_path / "ld.so").symlink_to(shutil.which("true"))
    assert launch("old", f"{tmp_path}:{os.environ['PATH']}")[0] == "42"
    assert contents() == before


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    command = [program("docker-compose"), "--file", DEPLOY / "compose.yaml", "--profile", "sample"]
    command += ["--env-file", os.devnull, "config", "--format", "json"]
    done = subprocess.run(
        command, env={"HOME": tmp_path_factory.mktemp("home")}, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def mounted(service, path):
    """The file in the checkout that a service sees at this path."""
    for volume in service["volumes"]:
        if Path(path).is_relative_to(volume["target"]):
            return Path(volume["source"], Path(path).relative_to(volume["target"]))
    raise AssertionError(f"nothing is mounted at {path}")


def test_the_stack_listens_on_loopback_and_has_no_password(services):
    assert {port["host_ip"] for s in services.values() for port in s.get("ports", [])} == {
        "127.0.0.1"
    }
    assert services["worker"]["environment"]["REVIEWPULSE_PAGE_TOKEN"] is None
    assert services["grafana"]["environment"]["GF_AUTH_ANONYMOUS_ORG_ROLE"] == "Viewer"


def test_the_stacks_files_and_addresses_fit_together(services):
    def read(name):
        return yaml.safe_load((DEPLOY / "compose" / f"{name}.yaml").read_text())

    for service in services.values():
        for volume in service["volumes"]:
            assert volume["type"] == "volume" or Path(volume["source"]).exists()

    prometheus, grafana = read("prometheus"), services["grafana"]
    assert mounted(services["prometheus"], f"/etc/prometheus/{prometheus['rule_files'][0]}") == (
        CHART / "rules" / "*.yaml"
    )
    folder = read("grafana-dashboards")["providers"][0]["options"]["path"]
    assert mounted(grafana, folder) == CHART / "dashboards"
    home = grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert mounted(grafana, home).exists()

    addresses = {
        f"{name}:{p['target']}" for name, s in services.items() for p in s.get("ports", [])
    }
    for user in (*prometheus["scrape_configs"], *prometheus["alerting"]["alertmanagers"]):
        assert user["static_configs"][0]["targets"][0] in addresses
    assert read("grafana-datasources")["datasources"][0]["url"].removeprefix("http://") in addresses
    for name in ("worker", "sample"):
        broker = services[name]["environment"]["REVIEWPULSE_BROKER"]
        assert f"://{broker}," in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]


@pytest.mark.parametrize(
    ("labels", "receiver"),
    [
        ("alertname=ReviewPulseSafety severity=critical", "on-call"),
        ("alertname=ReviewPulseShift severity=warning", "work-hours"),
        ("alertname=ReviewPulseWatchdog severity=none", "heartbeat"),
    ],
)
def test_alertmanager_routes_by_severity(labels, receiver):
    command = [program("amtool"), "config", "routes", "test", *labels.split()]
    config = f"--config.file={DEPLOY}/compose/alertmanager.yaml"
    assert subprocess.check_output([*command, config], env={}, text=True).strip() == receiver
