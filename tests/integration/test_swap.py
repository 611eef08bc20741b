"""Workers with the real model, as bundles are published, refused and rolled back."""

import gc
import io
import json
import shutil
import uuid
import weakref

import numpy as np
import pytest
from fsspec.implementations.local import LocalFileSystem

from reviewpulse.aspects.taxonomy_file import DEFAULT_TAXONOMY
from reviewpulse.bundle.manifest import sha256
from reviewpulse.bundle.store import BundleStore
from reviewpulse.topics import storage
from reviewpulse.verification import load_verified
from reviewpulse_stream.releases.serving import Serving
from tests.integration.broker import wait_for
from tests.integration.bundles import Publisher, renamed, starter
from tests.integration.s3 import SECRET
from tests.integration.workers import REAL, Pipeline

pytestmark = pytest.mark.kafka

TEXT = "屏幕很清晰，续航太差"
FAILURES, BEHIND = "reviewpulse_model_load_failures_total", "reviewpulse_model_behind"


@pytest.fixture(scope="module")
def running(kafka, tmp_path_factory):
    """One worker for most tests. Each finds it on the starter."""
    folder = tmp_path_factory.mktemp("swap")
    with Pipeline(kafka, f"swap-{uuid.uuid4().hex[:8]}", folder) as stream:
        stream.start([*REAL, "--store", (folder / "store").as_uri()], partitions=1)
        stream.workers[0].wait_until_ready()
        yield stream


@pytest.fixture
def publisher(running, tmp_path, capfd, monkeypatch):
    publisher = Publisher(running, tmp_path, running.directory / "store", capfd, monkeypatch)
    yield publisher
    wait_for(lambda: publisher.run("rollback").status, pause=0)
    serves(running, starter().version)


def serves(stream, version):
    wait_for(lambda: stream.workers[-1].metric("reviewpulse_model", version=version), pause=0.05)


def result_of(stream, text=TEXT, **review):
    name = uuid.uuid4().hex
    stream.send({"id": name, "text": text} | review)
    return wait_for(lambda: [r for r in stream.results() if r["id"] == name], pause=0.05)[0]


def with_shuffled_labels():
    """What training on shuffled labels gives: weights that have nothing to do with the words."""
    changes = {}
    for language in ("zh", "en"):
        arrays = dict(np.load(io.BytesIO(starter().files[f"{language}/sentiment-ngrams.npz"])))
        np.random.default_rng(0).shuffle(arrays["table"])
        np.savez(packed := io.BytesIO(), **arrays)
        blend = json.loads(starter().files[f"{language}/sentiment-blend.json"])
        blend["weights"][0] = blend["weights"][2] = [0] * len(blend["labels"])
        changes[f"{language}/sentiment-ngrams.npz"] = packed.getvalue()
        changes[f"{language}/sentiment-blend.json"] = json.dumps(blend).encode()
    return renamed("shuffled", changes)


def test_a_taxonomy_ships_and_stays_and_an_edit_withdraws_the_votes_really_cast(
    publisher, running, tmp_path
):
    review = {"id": "edited", "product_id": "p", "text": TEXT}
    running.send(review, review | {"id": "kept"})
    running.drain()
    edited = tmp_path / "groups.toml"
    renamed_group = DEFAULT_TAXONOMY.read_text().replace("[groups.battery]", "[groups.power]")
    edited.write_text(renamed_group.replace('group = "battery"', 'group = "power"'))
    shipped = publisher.run("publish", "--taxonomy", edited, "--store", publisher.store)
    assert "drops the groups battery" in shipped.err
    serves(running, publisher.record()["version"])
    assert (
        publisher.run("taxonomy", "--active", "--store", publisher.store).out == edited.read_text()
    )

    publisher.publish(renamed("later"))
    serves(running, later := publisher.record()["version"])
    assert result_of(running)["model"] == later
    running.send(review | {"text": "屏幕很清晰，续航很好"})
    expected = {("p", "screen"): (0, 2), ("p", "battery"): (1, 0), ("p", "power"): (0, 1)}
    assert running.counts() == expected

    assert [publisher.run("rollback").status for _ in range(3)] == [0, 0, 1]
    serves(running, starter().version)
    running.send(review | {"deleted": True})
    assert running.counts() == expected | {("p", "screen"): (0, 1), ("p", "power"): (0, 0)}


def test_topic_ids_carry_on_and_a_new_category_starts_from_the_bundles_model(publisher, running):
    def topic_of(category):
        return result_of(running, "物流很快，快递很好", category=category)["topics"][0]["id"]

    def learnt(category):
        topics = (json.loads(message.value() or "{}") for message in running.read("topics"))
        return {t["id"]: t["words"][0]["word"] for t in topics if t.get("category") == category}

    models = storage.unpack_bundle(starter().topics)
    known = next(key for key in models if key.startswith("zh/") and not key.endswith("/other"))
    category = storage.split_key(known)[2]
    topic_of(category)
    wait_for(lambda: learnt(category))
    wait_for(lambda: running.read("internal.snapshots"))
    before = topic_of(category)

    model = storage.unpack_model(models[known])
    model.reorder(np.roll(np.arange(model.topics), 1))
    models[known] = models["zh/model/kettle"] = storage.pack_model(model)
    bundle = renamed("renumbered", {"topics.bin": storage.pack_bundle(models)})
    assert publisher.publish(bundle).status == 0
    serves(running, "renumbered")
    assert topic_of(category) == before
    assert topic_of("kettle") == (before + 1) % model.topics
    # Only what the user's reviews say is published, and none of the bundle's other topics.
    assert all(word in "物流很快，快递很好" for word in wait_for(lambda: learnt("kettle")).values())


def test_a_worse_bundle_is_refused_with_figures_unless_forced(publisher, running):
    bundle = with_shuffled_labels()
    refusal = publisher.publish(bundle)
    assert refusal.status == 3
    assert "shuffled is refused" in refusal.err
    assert "sentiment" in refusal.err.splitlines()[-1]
    assert not (publisher.store / "shuffled").exists()
    assert result_of(running)["model"] == starter().version

    assert publisher.publish(bundle, "--force").status == 0
    serves(running, "shuffled")
    assert publisher.run("history", "--json").records[0]["forced"]


def test_no_override_publishes_a_broken_bundle_and_a_dead_publish_changes_nothing(
    publisher, running, monkeypatch
):
    publisher.publish(renamed("sound"))
    serves(running, "sound")
    record = publisher.record()

    def refusal(folder):
        outcome = publisher.run("publish", folder, "--store", publisher.store, "--force")
        assert outcome.status == 1
        return outcome.err

    network = starter().files["en/tagger.onnx"]
    folder = publisher.save(renamed("broken"))
    (folder / "en/tagger.onnx").write_bytes(network[:1000])
    assert "tagger.onnx is damaged" in refusal(folder)
    (folder / "manifest.json").write_text('{"format": 2}')
    assert "has format 2" in refusal(folder)
    vocabulary = json.loads(starter().files["zh/vocabulary.json"])
    vocabulary["words"] += ["壶盖松动", "zzzz"]
    for name, content in {
        "en/tagger.onnx": network[:1000],
        "zh/vocabulary.json": json.dumps(vocabulary).encode(),
        "topics.bin": storage.pack_bundle({"zh/model/kettle": b"\1junk"}),
    }.items():
        assert "cannot be served" in refusal(publisher.save(renamed("broken", {name: content})))

    def dying(self, path, content, write=LocalFileSystem.pipe_file):
        write(self, path, content[:1000] if "zh/" in path else content)
        if "zh/" in path:
            raise SystemExit(137)

    with monkeypatch.context() as patch:
        patch.setattr(LocalFileSystem, "pipe_file", dying)
        assert publisher.publish(renamed("halfway")).status == 137
    assert list((publisher.store / "halfway").rglob("*.onnx"))
    assert publisher.record() == record
    assert result_of(running)["model"] == "sound"
    assert publisher.publish(renamed("halfway")).status == 0
    serves(running, "halfway")


def test_a_worker_refuses_each_bad_record_and_serves_on_and_tries_again(
    publisher, running, tmp_path
):
    worker, store = running.workers[0], publisher.store
    publisher.publish(renamed("old"))
    serves(running, "old")
    good = publisher.record()

    def stored(version, root=store):
        release = BundleStore(str(root)).put(renamed(version))
        return good | {"version": version, "place": release.place, "digest": release.digest}

    def refused(record, cause):
        failures, seen = worker.metric(FAILURES), len(worker.log)
        publisher.write(record)
        wait_for(lambda: cause in worker.log[seen:], pause=0.05)
        assert worker.metric(FAILURES) > failures
        assert worker.metric(BEHIND) == 1
        assert result_of(running)["model"] == "old"

    new, outside = stored("new"), stored("outside", store.parent / "other")
    folder = store / new["place"]
    refused(new | {"digest": "0" * 64}, "does not have the digest")
    refused(outside | {"place": f"../other/{outside['place']}"}, "outside the store")
    refused(outside | {"store": str(store.parent / "other")}, "not a whole model bundle")
    newer = (folder / "manifest.json").read_bytes().replace(b'"format": 1', b'"format": 2')
    shutil.copytree(folder, store / "newer")
    (store / "newer/manifest.json").write_bytes(newer)
    refused(new | {"place": "newer", "digest": sha256(newer)}, "has format 2")

    publisher.write(good)
    publisher.write(new, key=b"another key")
    refused(new | {"schema": 2}, "cannot be read")
    for junk in (b"\xff{", b"[" * 100_000, b"{}", None):
        publisher.write(junk)
    assert "Rolled back to old" in publisher.run("rollback").err
    wait_for(lambda: not worker.metric(BEHIND))

    (folder / "zh/tagger.onnx").write_bytes(starter().files["zh/tagger.onnx"][:1000])
    refused(new, "tagger.onnx is damaged")
    assert "already active" in publisher.publish(renamed("new")).err
    serves(running, "new")


def test_a_new_worker_starts_on_the_active_bundle_in_s3_or_not_at_all(
    stream, bucket, tmp_path, capfd, monkeypatch
):
    publisher = Publisher(stream, tmp_path, f"{bucket}/{stream.name}", capfd, monkeypatch)
    assert publisher.publish(renamed("v1")).status == 0
    good = publisher.record()
    assert "the active bundle is v1, and no store is set" in stream.start(partitions=1).error()

    publisher.write(good | {"digest": "0" * 64})
    stream.send({"text": TEXT})
    worker = stream.start(REAL, store=publisher.store)
    wait_for(lambda: "nothing is analysed" in worker.log)
    assert worker.get("/healthz")
    assert not worker.is_ready()
    assert worker.metric(BEHIND) == 1

    publisher.write(good)
    assert [result["model"] for result in wait_for(stream.results)] == ["v1"]
    assert SECRET not in worker.log
    worker.stop()


def test_a_replaced_analyser_is_freed_without_the_cycle_collector():
    serving = Serving(load_verified(starter()))
    old, new = weakref.ref(serving.analyzer), load_verified(starter())
    gc.disable()
    try:
        serving.replace(new)
        assert old() is None
    finally:
        gc.enable()
