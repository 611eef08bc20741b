import json
import os
from pathlib import Path

import pytest

from deploy.generate import CHART, generated
from reviewpulse_stream.settings import load_settings
from tests.deploy.chart import EVERYTHING, MINIMAL, as_process, helm, pod_of, render, secret


def test_the_generated_files_are_current():
    stale = [path.name for path, text in generated().items() if path.read_text() != text]
    assert not stale, "run `python -m deploy.generate`"


@pytest.mark.parametrize("values", [{}, MINIMAL, EVERYTHING], ids=["bare", "minimal", "everything"])
def test_helm_lint_passes(values):
    done = helm("lint", CHART, *(["--strict"] if values else []), values=values)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"settings": {"broker": ""}}, "set settings.broker"),
        ({"replica": 3}, "replica"),
        ({"settings": {"brokers": "a:1"}}, "brokers"),
        ({"settings": {"partitions": 0}}, "partitions"),
        ({"settings": {"port": 0}}, "port"),
        ({"settings": {"sasl_password": "in the clear"}}, "sasl_password"),
        ({"settings": {"notify": ["json://in/the/clear"]}}, "notify"),
        ({"secrets": {"page_token": "in the clear"}}, "page_token"),
        ({"secrets": {"page_token": {"name": "ours"}}}, "key"),
        ({"secrets": {"password": secret("a")}}, "password"),
        ({"prometheusRule": {"alerts": {"ReviewPulseQuiet": {"for": "1h"}}}}, "ReviewPulseQuiet"),
        ({"serviceMonitor": {"interval": "5m"}}, "interval"),
        ({"retrain": {"enabled": True}}, "set settings.store or storeClaim"),
        ({"storeClaim": "a", "settings": {"store": "s3://a"}}, "not both"),
        ({"autoscaling": {"enabled": True}, "replicas": 5}, "maxReplicas is below"),
    ],
)
def test_a_mistake_in_the_values_is_named(values, cause):
    settings = MINIMAL["settings"] | values.get("settings", {})
    done = helm("template", CHART, values=values | {"settings": settings})
    assert done.returncode
    assert cause in done.stderr


def test_settings_and_secrets_reach_the_worker_as_they_were_given(tmp_path, monkeypatch):
    given = EVERYTHING["settings"] | {
        "max_record_bytes": 20_000_000,
        "text_field": '评论: "内容" #1',
        "time_format": "%d/%m/%Y",
        "id_field": "",
        "timezone": None,
        "tls": True,
        "watch_products": ("a", "1"),
        "pipeline": "2027",
    }
    secrets = {name: f"the {name} of this test" for name in EVERYTHING["secrets"]}
    pod = pod_of(render(EVERYTHING | {"settings": given})["StatefulSet"])
    _, variables = as_process(pod, tmp_path, secrets)
    monkeypatch.setattr(os, "environ", variables)
    settings = load_settings()

    assert {name: getattr(settings, name) for name in given} == given
    assert Path(settings.store).is_dir()
    for name, value in secrets.items():
        if name.startswith("aws_"):
            assert variables[name.upper()] == value
        elif name.endswith("_file"):
            assert getattr(settings, name).read_text() == value
        elif name != "sasl_username":
            assert getattr(settings, name).reveal() == value


def test_only_the_workers_get_the_receivers(tmp_path, monkeypatch):
    objects = render(EVERYTHING | {"secrets": {"notify": secret("notify")}})
    listed = '[{"url": "json://127.0.0.1/a", "severity": "critical"}]'
    _, variables = as_process(pod_of(objects["StatefulSet"]), tmp_path, {"notify": listed})
    monkeypatch.setattr(os, "environ", variables)
    (receiver,) = load_settings().notify
    assert (receiver.url.reveal(), receiver.severity) == ("json://127.0.0.1/a", "critical")
    assert "NOTIFY" not in json.dumps(objects["CronJob"])


def test_only_the_retraining_job_may_write_to_the_store():
    objects = render(EVERYTHING)
    for kind, key, read_only in (
        ("StatefulSet", "aws_access_key_id", True),
        ("CronJob", "writer", False),
    ):
        (container,) = pod_of(objects[kind])["containers"]
        sources = {variable["name"]: variable.get("valueFrom") for variable in container["env"]}
        assert sources["AWS_ACCESS_KEY_ID"] == {"secretKeyRef": secret(key)}
        assert ("REVIEWPULSE_PAGE_TOKEN" in sources) == read_only
        (store,) = (mount for mount in container["volumeMounts"] if mount["name"] == "store")
        assert store["readOnly"] == read_only


def test_the_scaler_connects_as_the_workers_do_and_owns_their_number():
    objects = render(EVERYTHING)
    (trigger,) = objects["ScaledObject"]["spec"]["triggers"]
    assert trigger["metadata"].items() >= {"tls": "enable", "sasl": "scram_sha512"}.items()
    login = objects["TriggerAuthentication"]
    assert trigger["authenticationRef"]["name"] == login["metadata"]["name"]
    assert {item["parameter"]: item["key"] for item in login["spec"]["secretTargetRef"]} == {
        "username": "sasl_username",
        "password": "sasl_password",
        "ca": "tls_ca_file",
        "cert": "tls_cert_file",
        "key": "tls_key_file",
        "keyPassword": "tls_key_password",
    }
    assert "replicas" not in objects["StatefulSet"]["spec"]


def test_the_dashboards_are_shipped_unchanged():
    shipped = render(EVERYTHING)["ConfigMap"]["data"]
    assert {name: json.loads(text) for name, text in shipped.items()} == {
        f"reviewpulse-{path.name}": json.loads(path.read_text())
        for path in CHART.glob("dashboards/*")
    }
