"""Helm, kept away from the user's clusters, and the chart as it renders."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from deploy.generate import CHART
from tests.programs import program


def secret(key):
    return {"name": "ours", "key": key}


MINIMAL = {"settings": {"broker": "127.0.0.1:9092"}}
EVERYTHING = {
    "settings": MINIMAL["settings"] | {"sasl_mechanism": "SCRAM-SHA-512"},
    "secrets": {
        name: secret(name)
        for name in (
            *("sasl_username", "sasl_password", "schema_registry_url", "page_token"),
            *("tls_ca_file", "tls_cert_file", "tls_key_file", "tls_key_password"),
            *("aws_access_key_id", "aws_secret_access_key"),
        )
    },
    "storeClaim": "bundles",
    "imagePullSecrets": [{"name": "pull"}],
    "nodeSelector": {"pool": "streams"},
    "tolerations": [{"key": "streams", "operator": "Exists"}],
    "podAnnotations": {"team": "shop"},
    "env": {"AWS_REGION": "local"},
    "volumes": [{"name": "groups", "configMap": {"name": "groups"}}],
    "volumeMounts": [{"name": "groups", "mountPath": "/etc/groups"}],
    "retrain": {"enabled": True, "secrets": {"aws_access_key_id": secret("writer")}},
} | {
    part: {"enabled": True}
    for part in ("autoscaling", "serviceMonitor", "prometheusRule", "dashboards")
}


def helm(*arguments, values=None, kubeconfig=os.devnull):
    command = [program("helm"), *arguments, "--kubeconfig", kubeconfig]
    if values is not None:
        command += ["--values", "-"]
    with tempfile.TemporaryDirectory() as home:
        return subprocess.run(
            command, input=json.dumps(values), env={"HOME": home}, capture_output=True, text=True
        )


def render(values, release="shop", namespace="prod"):
    """The objects by kind."""
    done = helm("template", release, CHART, "--namespace", namespace, values=values)
    assert done.returncode == 0, done.stderr
    return {item["kind"]: item for item in yaml.safe_load_all(done.stdout) if item}


def pod_of(item):
    return item["spec"].get("jobTemplate", item)["spec"]["template"]["spec"]


def as_process(pod, root, secrets):
    """The command and environment that a kubelet would give, with the volumes under `root`."""
    (container,) = pod["containers"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    mounts = {mount["mountPath"]: mount["name"] for mount in container["volumeMounts"]}
    for path, name in mounts.items():
        folder = root / path.lstrip("/")
        folder.mkdir(parents=True, exist_ok=True)
        for item in volumes.get(name, {}).get("secret", {}).get("items", []):
            (folder / item["path"]).write_text(secrets[item["key"]])

    def placed(text):
        is_mounted = any(f"{text}/".startswith(f"{path}/") for path in mounts)
        return f"{root}{text}" if is_mounted else text

    def value(variable):
        match variable:
            case {"valueFrom": {"secretKeyRef": {"key": key}}}:
                return secrets[key]
            case {"valueFrom": {"resourceFieldRef": {"resource": "requests.cpu"}}}:
                return container["resources"]["requests"]["cpu"]
        return placed(variable["value"])

    command = [placed(word) for word in container["command"] + container.get("args", [])]
    from_image = {"PATH": str(Path(sys.executable).parent)}
    return command, from_image | {v["name"]: value(v) for v in container["env"]}
