"""Today's stages take over a pipeline that release 0.2.0 stored, and go on with it.

The release's own stages wrote the fixture, for 1,030 made-up reviews over eight days. Never write
it with newer code. It holds:

- `topics`: each record's partition, key and value. State topics are compacted. Queue records that
  were already read have no value, and each queue has some that were not.
- `store`: a published bundle with its own topics and taxonomy. Its networks and vocabularies are
  left out, since the starter has the same bytes, or the file beside the fixture does.

Alerts are open on a battery (`drained`), a danger (`smoking`), new words (`lined`), and the
delivery of six products (`late0` to `late5`), which is an incident. `steady` has only a history.
"""

import json
import lzma
from datetime import datetime
from functools import cache
from pathlib import Path

import msgspec
import pytest

from reviewpulse.alerts import (
    complaints,
    emerging,
    incidents,
    open_alerts,
    publisher,
    subjects,
    upgrade,
    word_counts,
)
from reviewpulse.bundle.folder import Bundle
from reviewpulse.bundle.manifest import sha256
from reviewpulse.bundle.store import BundleStore
from reviewpulse.counting import excerpts, tallies, versions, windows
from reviewpulse.records.model import Model
from reviewpulse.state import keys
from reviewpulse.topics import storage
from reviewpulse.topics.online import messages
from reviewpulse.verification import load_verified
from reviewpulse_stream.kafka.chunks import ChunkJoiner
from reviewpulse_stream.kafka.cluster import PipelineLayout, Upgrade
from reviewpulse_stream.metrics import gauges
from tests.integration.recount import differences, recount_results
from tests.stream.memory_pipeline import MemoryPipeline
from tests.stream.metrics.test_gauges import samples

FIXTURE = Path(__file__).with_name("release_0_2_0.msgpack.xz")

STORED_BY_POSITION = {
    versions.ReviewVersion: "window product_id category votes follow_up deleted dated exact source "
    "arrived time digest excerpt",
    versions.ReviewChange: "id added withdrawn arrived changed",
    excerpts.Excerpt: "text packed_remarks danger words language model",
    excerpts.ExcerptMention: "group polarity aspect_span opinion_span",
    windows.WindowChange: "scope subject window tallies",
    tallies.Tally: "positive neutral negative intensity",
    complaints.Complaint: "id product_id category excerpt",
    open_alerts.OpenAlert: "alert subject opened heard review_keys quoted members tested",
    publisher.AlertOverview: "waking shown in_incidents",
    upgrade.ReleasedSeries: "review_keys signs blocks negative total base_negative base_total",
    subjects.Subject: "seen category margin reviews dangers danger_alerts sampled packed",
    word_counts.WordPage: "seen earlier uses starts",
    emerging.WordScope: "seen reviews models start",
    incidents.Bursts: "seen faded recent",
    messages._PackedDocuments: "language vocabulary category_names categories lengths words",
}
"""The fields of each struct, in the order in which the release stored them."""


@cache
def stored():
    return msgspec.msgpack.decode(lzma.decompress(FIXTURE.read_bytes()))


def only_value(topic, kind):
    ((_, _, value),) = stored()["topics"][topic]
    return msgspec.json.decode(value, type=kind)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """The analyzer of the release's active bundle."""
    folder, model = tmp_path_factory.mktemp("store"), only_value("models", Model)
    replaced = FIXTURE.with_name("release_0_2_0_en_tagger.onnx").read_bytes()
    starter = {sha256(content): content for content in (*Bundle.load().files.values(), replaced)}
    digests = json.loads(stored()["store"][f"{model.place}/manifest.json"])["files"]
    for name, content in stored()["store"].items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content or starter[digests[name[len(model.place) + 1 :]]])
    return load_verified(BundleStore(str(folder)).get(model))


@pytest.fixture
def pipeline(tmp_path, published):
    now = datetime.fromisoformat(stored()["now"])
    shards = only_value("internal.layout", PipelineLayout).shards
    with MemoryPipeline(tmp_path, published, now, shards) as pipeline:
        for name, records in stored()["topics"].items():
            for record in records:
                pipeline.append(f"reviews.{name}", *record)
        pipeline.cluster.upgrade = Upgrade(1, len(stored()["topics"]["internal.sightings"]))
        for _ in range(3):
            pipeline.wait(seconds=20)
            pipeline.restart()
        pipeline.run()
        yield pipeline


def send(pipeline, product, texts):
    """One review an hour."""
    for number, text in enumerate(texts):
        pipeline.wait(hours=1)
        review = {"id": f"{product}-new{number}", "product_id": product, "text": text}
        pipeline.send(review | {"category": "phone", "timestamp": pipeline.now})


def released_alerts():
    return {key.decode(): json.loads(value) for _, key, value in stored()["topics"]["alerts"]}


def new_events(pipeline):
    return pipeline.read("alerts")[len(stored()["topics"]["alerts"]) :]


@pytest.mark.parametrize("struct", STORED_BY_POSITION, ids=lambda struct: struct.__name__)
def test_stored_fields_keep_their_places_and_new_ones_have_defaults(struct):
    names, fields = STORED_BY_POSITION[struct].split(), msgspec.structs.fields(struct)
    assert [field.name for field in fields[: len(names)]] == names
    assert not any(field.required for field in fields[len(names) :])


@pytest.mark.parametrize("stage", keys.CommonKeys.__subclasses__())
def test_no_key_prefix_of_a_stage_begins_another(stage):
    prefixes = [getattr(stage, name) for name in dir(stage) if name.isupper()]
    assert sum(one.startswith(other) for one in prefixes for other in prefixes) == len(prefixes)


def test_the_published_bundle_serves_with_its_own_taxonomy(published):
    (result,) = published.analyze(["挂绳很好，续航太差"])
    assert result.model == only_value("models", Model).version
    found = [(mention.group, mention.polarity) for mention in result.mentions]
    assert found == [("lanyard", "positive"), ("battery", "negative")]


def test_counts_go_on_through_edits_of_old_reviews(pipeline):
    edit = {"id": "steady-r1", "product_id": "steady", "category": "phone", "text": "物流太慢"}
    pipeline.send(edit | {"timestamp": pipeline.now}, {"id": "drained-r1", "deleted": True})
    results = pipeline.read("analyzed")
    current = {(result["id"], "follow_up" in result["flags"]): result for result in results}
    assert differences(pipeline.latest("metrics"), recount_results(current.values())) == {}


def test_open_alerts_stay_open_and_only_unread_news_fires(pipeline):
    assert {alert["kind"] for alert in released_alerts().values()} == {
        "shift",
        "safety",
        "emerging",
    }
    send(pipeline, "drained", ["续航太差，半天就没电。"] * 3)
    events = new_events(pipeline)
    fired = [(e["kind"], e["product_id"]) for e in events if e["id"] not in released_alerts()]
    assert set(fired) == {("safety", "waiting")}
    assert {event["state"] for event in events} == {"firing"}
    shown = samples(gauges.alert_gauges(pipeline.states["alerts", 0]), "alert_firing")
    assert {"drained", "smoking", "waiting"} <= {sample.labels["product_id"] for sample in shown}


def test_each_kind_of_alert_resolves_when_its_reviews_are_deleted(pipeline):
    names = [result["id"] for result in pipeline.read("analyzed") if "-bad" in result["id"]]
    pipeline.send(*({"id": name, "deleted": True} for name in names))
    last = {alert["id"]: alert for alert in pipeline.latest("alerts")}
    for name, before in released_alerts().items():
        assert (last[name]["state"], last[name]["reason"]) == ("resolved", "withdrawn")
        assert last[name]["revision"] > before["revision"]


def test_every_open_alert_ends_in_time(pipeline):
    pipeline.wait(days=60)
    assert {alert["state"] for alert in pipeline.latest("alerts")} == {"resolved"}


def test_a_new_shift_is_judged_against_the_stored_history(pipeline):
    send(pipeline, "steady", ["续航太差，半天就没电。"] * 12)
    about = ("shift", "steady", "battery")
    alert = next(
        e for e in new_events(pipeline) if (e["kind"], e["product_id"], e["group"]) == about
    )
    assert alert["usual_total"] >= 170 and alert["usual_rate"] < 0.1


def test_the_learner_goes_on_from_its_models_and_its_queue(pipeline):
    before = {key.decode(): json.loads(value) for _, key, value in stored()["topics"]["topics"]}
    send(pipeline, "steady", ["屏幕很清晰。"] * 2)
    pipeline.wait(minutes=10)
    snapshots = ChunkJoiner()
    for record in pipeline.records("internal.snapshots"):
        snapshots.add(record.key, record.value)
    models = (value for name, value in snapshots.values.items() if name.startswith("zh/model/"))
    chinese = sum(result["language"] == "zh" for result in pipeline.read("analyzed"))
    assert sum(storage.unpack_model(model).learnt for model in models) == chinese
    shown = samples(gauges.topic_gauges(pipeline.states["learn", 0]))
    assert {topic["id"] for topic in before.values()} & {int(s.labels["topic"]) for s in shown}
