"""TLS, SASL and access rights, on a real broker."""

import base64
import json
import shutil
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from reviewpulse_stream.kafka.topics import PipelineTopics
from reviewpulse_stream.settings import Settings
from tests.integration.broker import Broker, free_port, wait_for
from tests.integration.bundles import renamed
from tests.integration.workers import Pipeline
from tests.programs import TOOLS
from tests.stream.command import run_command, write_lines

pytestmark = pytest.mark.kafka

PASSWORD = "correct-horse"
SECURITY = "org.apache.kafka.common.security"
FAUST_APP = """
import ssl, faust, reviewpulse_stream
context = ssl.create_default_context(cafile="{tls_ca_file}")
login = faust.SASLCredentials(username="owner", password="{sasl_password}", ssl_context=context)
app = faust.App("shop", broker="kafka://{broker}", broker_credentials=login, topic_partitions=1)
reviewpulse_stream.install(app)
app.main()
"""


@pytest.fixture(scope="module")
def secure(kafka_installed, tmp_path_factory):
    """Its plain port is the test's own, with every right. One certificate serves both sides."""
    folder = tmp_path_factory.mktemp("secure")
    key, certificate, both = (folder / f"{name}.pem" for name in ("key", "certificate", "both"))
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=local"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    both.write_text(key.read_text() + certificate.read_text())

    javac = shutil.which("javac") or TOOLS / "java" / "bin" / "javac"
    jars = ":".join(map(str, TOOLS.glob("kafka-*/kafka-clients-*.jar")))
    policy = Path(__file__).with_name("ManagedPolicy.java")
    subprocess.run([javac, "-cp", jars, "-d", folder, policy], check=True)

    ports = {name: free_port() for name in ("PLAINTEXT", "CONTROLLER", "SASL_SSL", "SSL")}
    jaas = "listener.name.sasl_ssl.{}.sasl.jaas.config=" + SECURITY + ".{} required {};"
    broker = Broker(
        folder,
        "listeners=" + ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items()),
        f"controller.quorum.voters=1@127.0.0.1:{ports['CONTROLLER']}",
        "ssl.keystore.type=PEM",
        f"ssl.keystore.location={both}",
        "ssl.truststore.type=PEM",
        f"ssl.truststore.location={certificate}",
        "listener.name.ssl.ssl.client.auth=required",
        "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        jaas.format("oauthbearer", "oauthbearer.OAuthBearerLoginModule", ""),
        "create.topic.policy.class.name=ManagedPolicy",
        "alter.config.policy.class.name=ManagedPolicy",
        jaas.format("plain", "plain.PlainLoginModule", f'user_owner="{PASSWORD}"'),
        jaas.format("scram-sha-256", "scram.ScramLoginModule", ""),
        jaas.format("scram-sha-512", "scram.ScramLoginModule", ""),
        "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users=User:ANONYMOUS;User:owner;User:CN=local",
        port=ports["PLAINTEXT"],
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLASSPATH", str(folder))
        broker.__enter__()
    with ExitStack() as stack:
        stack.push(broker)
        for user, mechanism in (("owner", "SCRAM_SHA_256"), ("guest", "SCRAM_SHA_512")):
            info = ScramCredentialInfo(ScramMechanism[mechanism], 4096)
            change = UserScramCredentialUpsertion(user, info, PASSWORD.encode())
            broker.admin.alter_user_scram_credentials([change])[user].result()
        broker.sasl = {
            "broker": f"127.0.0.1:{ports['SASL_SSL']}",
            "tls_ca_file": certificate,
            "sasl_username": "owner",
            "sasl_password": PASSWORD,
        }
        broker.mutual_tls = {
            "broker": f"127.0.0.1:{ports['SSL']}",
            "tls_ca_file": certificate,
            "tls_cert_file": certificate,
            "tls_key_file": key,
        }
        yield broker


@pytest.fixture
def stream(secure, pipeline, tmp_path):
    with Pipeline(secure, pipeline, tmp_path) as under_test:
        yield under_test
        assert not any(PASSWORD in worker.log for worker in under_test.workers)


def counts_a_review(stream, settings):
    stream.start(partitions=1, **settings).wait_until_ready()
    stream.send({"product_id": "p", "text": "battery=-1 swollen"})
    return stream.counts() == {("p", "battery"): (1, 0)}


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256"])
def test_sasl_over_tls(stream, secure, mechanism):
    assert counts_a_review(stream, secure.sasl | {"sasl_mechanism": mechanism})


def test_a_token(stream, secure, tmp_path, capfd, monkeypatch):
    """The broker's default check takes a token with no signature."""

    def token(expires):
        parts = {"alg": "none"}, {"sub": "owner", "iat": 1, "exp": int(time.time()) + expires}
        words = (base64.urlsafe_b64encode(json.dumps(part).encode()) for part in parts)
        return b"".join(word.rstrip(b"=") + b"." for word in words)

    (file := tmp_path / "token").write_bytes(token(3600))
    login = {key: secure.sasl[key] for key in ("broker", "tls_ca_file")} | {"sasl_token_file": file}
    assert counts_a_review(stream, login)

    file.write_bytes(token(-3600))
    for key, value in login.items():
        monkeypatch.setenv(f"REVIEWPULSE_{key.upper()}", str(value))
    assert "the token was refused" in run_command(capfd, "configure").err


def test_a_managed_cluster_gets_only_the_settings_that_it_allows(secure, tmp_path):
    with Pipeline(secure, "managed", tmp_path) as stream:
        assert counts_a_review(stream, {})
        log = stream.workers[0].log
    assert secure.config("managed.analyzed")["max.message.bytes"] == str(8 << 20)
    assert secure.config("managed.internal.ledger")["cleanup.policy"] == "compact"
    assert secure.config("managed.internal.ballots")["retention.ms"] == str(90 * 86_400_000)
    metrics = secure.config("managed.metrics")
    assert (metrics["cleanup.policy"], metrics["retention.ms"]) == ("compact,delete", "63072000000")
    # What it cannot promise there is named.
    assert "managed.internal.ballots can keep a deleted review's text" in log
    assert "managed.internal.watch can keep" not in log


def test_a_client_certificate(stream, secure):
    assert counts_a_review(stream, secure.mutual_tls)


def use_commands(stream, settings, capfd):
    """Each command that talks to Kafka, once."""
    folder = stream.directory
    reviews = write_lines(folder / "reviews.jsonl", {"text": "好"})
    renamed("v1").save(folder / "v1")
    with pytest.MonkeyPatch.context() as patch:
        for key, value in (settings | {"pipeline": stream.name}).items():
            patch.setenv(f"REVIEWPULSE_{key.upper()}", str(value))
        for arguments, expected in (
            (["send", reviews], "Sent 1 review"),
            (["check"], "a review"),
            (["publish", folder / "v1", "--store", folder / "store"], "Published v1"),
            (["rollback"], "Rolled back"),
            (["history"], "v1"),
        ):
            outcome = run_command(capfd, *arguments)
            assert outcome.status == 0, outcome
            assert expected in outcome.out + outcome.err
            assert PASSWORD not in outcome.out + outcome.err


def test_commands_with_a_client_certificate(stream, secure, capfd):
    use_commands(stream, secure.mutual_tls, capfd)


def test_a_faust_apps_own_credentials(stream, secure, tmp_path):
    (script := tmp_path / "shop.py").write_text(FAUST_APP.format(**secure.sasl))
    port = free_port()
    arguments = f"--datadir {tmp_path}/faust worker --web-bind 127.0.0.1 --web-port {port}"
    worker = stream.start([str(script), *arguments.split()], broker=None, port=port, partitions=1)
    wait_for(lambda: worker.is_ready("/reviewpulse"), 300)
    stream.send({"product_id": "p", "text": "续航太差"})
    assert stream.counts() == {("p", "battery"): (1, 0)}


def test_a_wrong_password_or_certificate_is_named(stream, secure):
    wrong = stream.start(**secure.sasl | {"sasl_password": f"not-{PASSWORD}"})
    assert "Invalid username or password" in wrong.error()
    untrusted = stream.start(broker=secure.sasl["broker"], tls=True)
    assert "certificate verify failed" in untrusted.error()


def test_the_documented_rights_are_enough_without_the_right_to_create(stream, secure, capfd):
    guest = secure.sasl | {"sasl_username": "guest", "sasl_mechanism": "SCRAM-SHA-512"}

    def allow(kind, prefix, *operations):
        who = ResourcePatternType.PREFIXED, "User:guest", "*"
        rights = [
            AclBinding(kind, prefix, *who, AclOperation[name], AclPermissionType.ALLOW)
            for name in operations
        ]
        for grant in secure.admin.create_acls(rights).values():
            grant.result()

    allow(ResourceType.TOPIC, stream.name, "READ")
    allow(ResourceType.TOPIC, f"{stream.name}.", "WRITE", "DESCRIBE_CONFIGS")
    allow(ResourceType.GROUP, stream.group, "READ")
    refusal = stream.start(**guest).error()
    assert "cannot create the topics" in refusal
    assert f"{stream.name}.internal.ledger" in refusal

    for topic in PipelineTopics(Settings(pipeline=stream.name, partitions=1)).all():
        secure.create_topic(topic.name, topic.partitions, topic.config)
    assert "Kafka denies access" in stream.start(**guest).error()

    # A topic that a consumer has created is refused by name, since this user may not mend it.
    secure.delete_topic(metrics := f"{stream.name}.metrics")
    secure.create_topic(metrics)
    assert f"{metrics} has cleanup.policy=delete" in stream.start(**guest).error()
    allow(ResourceType.TOPIC, f"{stream.name}.", "ALTER_CONFIGS")

    allow(ResourceType.TRANSACTIONAL_ID, f"{stream.group}.", "WRITE")
    assert counts_a_review(stream, guest)

    allow(ResourceType.TOPIC, stream.name, "WRITE")  # For `send`.
    stream.workers[-1].kill()
    secure.produce(f"{stream.name}.analyzed", [b"{}"])  # The scripted bundle is no starter.
    use_commands(stream, guest, capfd)
