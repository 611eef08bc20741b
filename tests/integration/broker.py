"""Real Apache Kafka for tests, read and written through librdkafka as an outside client would."""

import asyncio
import socket
import subprocess
import time
from pathlib import Path

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import Array, Boolean, Float64, Int16, Int32, Schema, String
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
)

DEPLOY = Path(__file__).parents[2] / "deploy" / "kafka"

_given_ports = set()


def free_port():
    """Never the same twice: the last caller may not have bound its port yet."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = server.getsockname()[1]
        if port not in _given_ports:
            _given_ports.add(port)
            return port


def wait_for(condition, seconds=120, pause=0.2):
    """The first true value of `condition()`. The limit is generous: it only ends a failed test."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(pause)
    return value


class _QuotaResponse(Response):
    API_KEY, API_VERSION = 49, 0
    SCHEMA = Schema(("throttle_time_ms", Int32), ("entries", Int32), ("error_code", Int16))


class _QuotaFields(RequestStruct):
    API_KEY, API_VERSION, RESPONSE_TYPE = 49, 0, _QuotaResponse
    _ENTITY = Array(("type", String()), ("name", String()))
    _CHANGES = Array(("key", String()), ("value", Float64), ("remove", Boolean))
    SCHEMA = Schema(("entries", Array(("entity", _ENTITY), ("ops", _CHANGES))), ("trial", Boolean))


class _SetQuota(Request[_QuotaFields]):
    """AlterClientQuotas, which neither Python client has."""

    API_KEY = 49

    def __init__(self, rate):
        self._change = "producer_byte_rate", float(rate or 0), rate is None

    def build(self, fields):
        return fields([([("client-id", "reviewpulse")], [self._change])], False)


class Broker:
    def __init__(self, directory, *settings, port=None):
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.directory = directory
        self.settings = settings

    @property
    def client_settings(self):
        quiet_and_current = {"log_level": 0, "topic.metadata.refresh.interval.ms": 2000}
        return {"bootstrap.servers": self.address} | quiet_and_current

    def launch(self):
        self.directory.mkdir(parents=True, exist_ok=True)
        with (self.directory / "broker.log").open("a") as log:
            command = [DEPLOY / "run", str(self.port), self.directory, *self.settings]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

    def wait_until_up(self):
        wait_for(self._listens, seconds=600)
        self.admin = AdminClient(self.client_settings)
        self.admin.list_topics(timeout=120)

    def _listens(self):
        assert self.process.poll() is None, (self.directory / "broker.log").read_text()[-3000:]
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.launch()
        try:
            self.wait_until_up()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def create_topic(self, name, partitions=1, config=None):
        self.admin.create_topics([NewTopic(name, partitions, config=config or {})])[name].result()
        wait_for(lambda: self.partitions(name))

    def delete_topic(self, name):
        self.admin.delete_topics([name])[name].result()
        wait_for(lambda: not self.partitions(name))

    def config(self, topic):
        (found,) = self.admin.describe_configs([ConfigResource("topic", topic)]).values()
        return {name: entry.value for name, entry in found.result().items()}

    def alter(self, topic, config):
        entries = [
            ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
            for name, value in config.items()
        ]
        resource = ConfigResource("topic", topic, incremental_configs=entries)
        self.admin.incremental_alter_configs([resource])[resource].result()
        wait_for(lambda: config.items() <= self.config(topic).items())

    def set_quota(self, rate):
        """The bytes a second that all workers together may write. None lifts it."""

        async def send():
            admin = AIOKafkaAdminClient(bootstrap_servers=self.address)
            await admin.start()
            assert (await admin._send_request(_SetQuota(rate))).error_code == 0
            await admin.close()

        asyncio.run(send())

    def partitions(self, topic):
        found = self.admin.list_topics(timeout=60).topics.get(topic)
        return sorted(found.partitions) if found else []

    def produce(self, topic, records, settings=None):
        """Each record is a value, or a dict of `Producer.produce` arguments."""
        limits = {"message.max.bytes": 20_000_000, "queue.buffering.max.messages": 0}
        producer = Producer(
            self.client_settings | limits | {"enable.idempotence": True} | (settings or {})
        )
        reports = []
        for record in records:
            arguments = record if isinstance(record, dict) else {"value": record}
            producer.produce(topic, on_delivery=lambda error, _: reports.append(error), **arguments)
            producer.poll(0)  # A record holds its place in the queue until its report is read.
        assert producer.flush(180) == 0
        assert not any(reports), set(reports)

    def read(self, topic):
        """Every committed message that is in the topic now."""
        unfinished = set(self.partitions(topic))
        reading = {"isolation.level": "read_committed", "enable.partition.eof": True}
        quick = {"fetch.wait.max.ms": 20, "fetch.queue.backoff.ms": 20, "enable.auto.commit": False}
        consumer = Consumer(self.client_settings | reading | quick | {"group.id": "tests"})
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in unfinished])
        messages = []
        deadline = time.monotonic() + 180
        while unfinished:
            assert time.monotonic() < deadline, f"{topic} has no end"
            for message in consumer.consume(5000, 0.05):
                if message.error() is None:
                    messages.append(message)
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    unfinished.discard(message.partition())
        consumer.close()
        return messages
