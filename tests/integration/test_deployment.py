"""The chart's worker and the compose stack's Prometheus, told the demo's story."""

import json
import math
import re
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
import yaml
from confluent_kafka import Producer

from deploy.generate import CHART
from tests.deploy.chart import as_process, pod_of, render, secret
from tests.deploy.servers import fetch, serving
from tests.integration.broker import free_port, wait_for
from tests.integration.workers import Pipeline
from tests.programs import program
from tests.receivers import Webhook

pytestmark = pytest.mark.kafka

COMPOSE = CHART.parents[1] / "deploy" / "compose"
TOKEN = "the token of this test"
BATTERY = {"kind": "shift", "product_id": "aurora-phone", "group": "battery"}
VARIABLES = {
    "$job": "reviewpulse",
    "$category": ".*",
    "$product_id": ".*",
    "$__rate_interval": "5m",
}


def prometheus_at(address, worker_address, folder):
    """The stack's own settings, with a local worker and at a quicker pace."""
    config = yaml.safe_load((COMPOSE / "prometheus.yaml").read_text())
    del config["alerting"]
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(CHART / pattern) for pattern in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"] = [{"targets": [worker_address]}]
    path = folder / "prometheus.yaml"
    path.write_text(json.dumps(config))
    command = [program("prometheus"), f"--config.file={path}", f"--web.listen-address={address}"]
    return serving(
        [*command, f"--storage.tsdb.path={folder}/series"],
        folder / "prometheus.log",
        lambda: fetch(f"http://{address}/-/ready")[0] == 200,
    )


@pytest.fixture(scope="module")
def webhooks():
    with Webhook() as working, Webhook(lambda _: 503) as broken:
        yield working, broken


@pytest.fixture(scope="module")
def site(kafka, webhooks, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("site"), free_port()
    stream = Pipeline(kafka, f"reviews-{uuid.uuid4().hex[:8]}", folder)
    settings = {"broker": kafka.address, "pipeline": stream.name, "host": "127.0.0.1", "port": port}
    objects = render(
        {
            "settings": settings | {"watch_products": ["willow-kettle", "orchard-apples"]},
            "secrets": {"page_token": secret("token"), "notify": secret("urls")},
            "autoscaling": {"enabled": True},
            "retrain": {"enabled": True, "args": ["--max-reviews", "100"]},
            "storeClaim": "bundles",
        }
    )
    pod = pod_of(objects["StatefulSet"])
    urls = " ".join(webhook.url for webhook in webhooks)
    command, variables = as_process(pod, folder, {"token": TOKEN, "urls": urls})
    probes = [v["httpGet"]["path"] for k, v in pod["containers"][0].items() if k.endswith("Probe")]

    def worker():
        def passes_probes():
            return all(fetch(f"http://127.0.0.1:{port}{path}")[0] == 200 for path in probes)

        return serving(command, folder / "worker.log", passes_probes, variables)

    def ask(path, **parameters):
        status, answer = fetch(f"http://{prometheus}/api/v1/{path}?{urlencode(parameters)}")
        assert status == 200, answer
        return answer["data"]

    def query(expression):
        return ask("query", query=expression)["result"]

    prometheus = f"127.0.0.1:{free_port()}"
    with prometheus_at(prometheus, f"127.0.0.1:{port}", folder), worker() as process:
        wait_for(lambda: query("reviewpulse_ready == 1"))
        subprocess.run([sys.executable, COMPOSE / "send_sample.py"], env=variables, check=True)
        stream.send(b"{oops", {"text": ""})
        stream.drain()
        yield SimpleNamespace(
            stream=stream,
            objects=objects,
            page=f"http://127.0.0.1:{port}/page",
            process=process,
            worker=worker,
            ask=ask,
            query=query,
        )


def wait_until_each(passes, items):
    waiting = list(items)
    assert waiting

    def none_left():
        waiting[:] = [item for item in waiting if not passes(item)]
        return not waiting

    with suppress(AssertionError):
        wait_for(none_left, pause=1)
    assert waiting == []


def firing(site, name):
    alerts = site.ask("alerts")["alerts"]
    return [a for a in alerts if a["labels"]["alertname"] == name and a["state"] == "firing"]


def test_the_battery_story_goes_from_reviews_to_kafka_to_prometheus_to_the_page(site, webhooks):
    def published():
        records = (json.loads(m.value()) for m in site.stream.read("alerts") if m.value())
        return {r["id"]: r for r in records if BATTERY.items() <= r.items()}

    (alert,) = wait_for(published).values()
    assert alert["state"] == "firing"
    assert alert["quotes"]

    (rule,) = wait_for(lambda: firing(site, "ReviewPulseShift"))
    assert rule["labels"].items() >= (BATTERY | {"id": alert["id"]}).items()
    assert "Their rate is now" in rule["annotations"]["description"]
    wait_for(lambda: firing(site, "ReviewPulseSafety"))
    wait_for(lambda: any(alert["id"] in text for text in webhooks[0].texts))

    def shown():
        page = fetch(f"{site.page}/alerts.json", token=TOKEN)[1]
        return [item["id"] for item in page.get("alerts", [])]

    assert fetch(f"{site.page}/alerts.json")[0] in (401, 403)
    wait_for(lambda: alert["id"] in shown())


@pytest.mark.parametrize("name", ["customers", "health"])
def test_every_query_of_a_dashboard_returns_numbers(site, name):
    def filled(expression):
        return re.sub(r"\$\w+", lambda variable: VARIABLES[variable[0]], expression)

    def has_numbers(target):
        if target["instant"]:
            found = [
                item | {"values": [item["value"]]} for item in site.query(filled(target["expr"]))
            ]
        else:
            span = {"start": time.time() - 300, "end": time.time(), "step": 2}
            found = site.ask("query_range", query=filled(target["expr"]), **span)["result"]
        for label in re.findall(r"{{(\w+)}}", target.get("legendFormat", "")):
            assert all(label in item["metric"] for item in found), target
        return any(math.isfinite(float(value)) for item in found for _, value in item["values"])

    dashboard = json.loads((CHART / "dashboards" / f"{name}.json").read_text())
    wait_until_each(has_numbers, (t for p in dashboard["panels"] for t in p.get("targets", [])))
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            among, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            assert site.ask(f"label/{label}/values", **{"match[]": filled(among)}), variable


def test_the_rules_read_only_what_a_worker_shows_and_find_it_healthy(site):
    rules = [rule for group in site.ask("rules")["groups"] for rule in group["rules"]]
    used = set(re.findall(r"(?<![:\w])(?:reviewpulse|process)_\w+", json.dumps(rules)))
    wait_until_each(site.query, used)
    assert {rule["health"] for rule in rules} == {"ok"}
    wait_for(lambda: site.query("max(job_stage:reviewpulse_stalled:bool) == 0"))
    wait_for(lambda: site.query("job:reviewpulse_ready:max == 1"))


def test_the_lag_that_the_scaler_reads_falls_to_zero_past_transaction_markers(site, kafka):
    trigger = site.objects["ScaledObject"]["spec"]["triggers"][0]["metadata"]
    assert (trigger["consumerGroup"], trigger["topic"]) == (site.stream.group, site.stream.name)
    producer = Producer(kafka.client_settings | {"transactional.id": site.stream.name})
    producer.init_transactions(120)
    for end in (producer.commit_transaction, producer.abort_transaction):
        producer.begin_transaction()
        producer.produce(trigger["topic"], json.dumps({"text": "物流很快"}))
        producer.flush(120)
        end(120)
    wait_for(lambda: not site.stream.backlog(sources=[""]))


def test_the_retraining_job_reads_the_topic_and_ends_well_with_too_little_data(site, tmp_path):
    command, variables = as_process(pod_of(site.objects["CronJob"]), tmp_path, {})
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1])["outcome"] == "too_little_data"


def test_a_restart_neither_ends_an_alert_nor_fires_it_again(site):
    (before,) = wait_for(lambda: firing(site, "ReviewPulseShift"))
    site.process.terminate()
    assert site.process.wait(60) == 0
    wait_for(lambda: site.query("up == 0"))
    with site.worker():
        wait_for(lambda: site.query('reviewpulse_alert_firing{kind="shift"}'))
        wait_for(lambda: site.query("job:reviewpulse_ready:max == 1"))
        (after,) = firing(site, "ReviewPulseShift")
    assert (after["labels"], after["activeAt"]) == (before["labels"], before["activeAt"])
