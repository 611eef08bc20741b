"""The chart in a real API server, with the controllers that make pods. No pod runs."""

import json
import secrets
import ssl
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from deploy.generate import CHART
from tests.deploy.chart import EVERYTHING, MINIMAL, helm
from tests.deploy.servers import fetch, serving
from tests.integration.broker import free_port, wait_for
from tests.programs import program

OPERATORS = {
    "monitoring.coreos.com/v1": ["ServiceMonitor", "PrometheusRule"],
    "keda.sh/v1alpha1": ["ScaledObject", "TriggerAuthentication"],
}
PODS = "/api/v1/namespaces/shop/pods"


def stand_in(api, kind):
    """An operator's resource type, without its schema."""
    (group, version), plural = api.split("/"), f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
    names = {"kind": kind, "plural": plural}
    return {
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {"group": group, "names": names, "scope": "Namespaced", "versions": versions},
    }


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, token = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex()
    port, etcd, peer = free_port(), *(f"http://127.0.0.1:{free_port()}" for _ in range(2))
    server, kubeconfig = f"https://127.0.0.1:{port}", folder / "kubeconfig"
    certificate, key = folder / "apiserver.crt", folder / "apiserver.key"
    (folder / "tokens").write_text(f"{token},test,1,system:masters\n")
    parts = {
        "cluster": {"server": server, "certificate-authority": str(certificate)},
        "user": {"token": token},
        "context": {"cluster": "test", "user": "test", "namespace": "shop"},
    }
    lists = {f"{name}s": [{"name": "test", name: part}] for name, part in parts.items()}
    kubeconfig.write_text(json.dumps(lists | {"current-context": "test"}))

    def request(path, body=None):
        return fetch(server + path, body, token, ssl.create_default_context(cafile=certificate))

    def call(path, body=None):
        status, answer = request(path, body)
        assert status in (200, 201), answer
        return answer

    def start(name, options, is_up=lambda: True):
        command = [program(name), *(f"--{option}" for option in options.split())]
        stack.enter_context(serving(command, folder / f"{name}.log", is_up))

    with ExitStack() as stack:
        start(
            "etcd",
            f"""data-dir={folder}/etcd listen-client-urls={etcd} advertise-client-urls={etcd}
            listen-peer-urls={peer} initial-advertise-peer-urls={peer}
            initial-cluster=default={peer}""",
        )
        start(
            "kube-apiserver",
            f"""etcd-servers={etcd} bind-address=127.0.0.1 advertise-address=127.0.0.1
            secure-port={port} cert-dir={folder} token-auth-file={folder}/tokens
            authorization-mode=RBAC endpoint-reconciler-type=none
            service-cluster-ip-range=10.0.0.0/24 service-account-issuer={server}
            service-account-key-file={key} service-account-signing-key-file={key}""",
            lambda: key.exists() and request("/readyz")[0] == 200,
        )
        start(
            "kube-controller-manager",
            f"""kubeconfig={kubeconfig} secure-port=0 leader-elect=false
            flex-volume-plugin-dir={folder}
            controllers=statefulset,job,serviceaccount,disruption""",
        )
        restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
        call("/api/v1/namespaces", {"metadata": {"name": "shop", "labels": restricted}})
        for api, kinds in OPERATORS.items():
            for kind in kinds:
                call("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", stand_in(api, kind))
        wait_for(lambda: request("/api/v1/namespaces/shop/serviceaccounts/default")[0] == 200)

        def install(release, values):
            done = helm(
                "upgrade", "--install", release, CHART, values=values, kubeconfig=kubeconfig
            )
            assert (done.returncode, done.stderr) == (0, "")

        yield SimpleNamespace(request=request, call=call, install=install)


def pods(cluster, release):
    return cluster.call(f"{PODS}?labelSelector=app.kubernetes.io/instance={release}")["items"]


def test_the_namespace_refuses_an_unrestricted_pod(cluster):
    pod = {"metadata": {"name": "a"}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    status, answer = cluster.request(PODS, pod)
    assert status == 403
    assert "PodSecurity" in answer["message"]


def test_the_workers_are_admitted_with_a_volume_each_and_everything_can_be_turned_on(cluster):
    cluster.install("shop", MINIMAL)
    wait_for(lambda: len(pods(cluster, "shop")) == 2)
    claims = cluster.call("/api/v1/namespaces/shop/persistentvolumeclaims")["items"]
    assert [claim["metadata"]["name"] for claim in claims] == [
        "state-reviewpulse-shop-0",
        "state-reviewpulse-shop-1",
    ]
    budget = "/apis/policy/v1/namespaces/shop/poddisruptionbudgets/reviewpulse-shop"
    wait_for(lambda: cluster.call(budget)["status"]["expectedPods"] == 2)
    cluster.install("shop", EVERYTHING)


def test_with_everything_on_and_the_longest_name_a_worker_and_a_retraining_are_admitted(cluster):
    release = "9" * 53
    cluster.install(release, EVERYTHING | {"state": {"persistent": False}})
    batch = "/apis/batch/v1/namespaces/shop"
    found = cluster.call(f"{batch}/cronjobs?labelSelector=app.kubernetes.io/instance={release}")
    cluster.call(
        f"{batch}/jobs", found["items"][0]["spec"]["jobTemplate"] | {"metadata": {"name": "now"}}
    )
    wait_for(lambda: len(pods(cluster, release)) == 2)
    names = {pod["spec"]["containers"][0]["name"] for pod in pods(cluster, release)}
    assert names == {"worker", "retrain"}
