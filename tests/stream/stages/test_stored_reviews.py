from reviewpulse.reporting.stored import decode
from tests.stream.memory_pipeline import MemoryPipeline


def kept(pipeline):
    latest = {record.key: record.value for record in pipeline.records("internal.reviews")}
    return sorted(decode(value).text for value in latest.values() if value)


def test_the_topic_holds_each_reviews_newest_version_whole_and_masked(tmp_path):
    long = "word " * 200
    with MemoryPipeline(tmp_path) as pipeline:
        pipeline.send({"id": "a", "text": f"{long}13812345678", "updated_at": "2026-12-30"})
        pipeline.send({"id": "a", "text": "older", "updated_at": "2026-12-29"})
        pipeline.send({"id": "b", "text": "beyond retention", "timestamp": "2015-01-01"})
        pipeline.send({"id": "c", "text": "ahead", "timestamp": "2030-01-01"})
        assert kept(pipeline) == ["beyond retention", long + "*" * 11]
        assert not any(b"word" in r.value for r in pipeline.records("internal.ledger") if r.value)


def test_a_deletion_reaches_reviews_and_follow_ups_that_no_longer_count(tmp_path):
    with MemoryPipeline(tmp_path) as pipeline:
        pipeline.send({"id": "a", "text": "one"}, {"id": "b", "text": "two"})
        pipeline.send({"id": "b", "text": "three", "follow_up": True, "timestamp": "2027-01-01"})
        for _ in range(4):
            pipeline.wait(days=50)
        assert kept(pipeline) == ["one", "three", "two"]
        pipeline.send({"id": "a", "deleted": True}, {"id": "b", "deleted": True})
        assert kept(pipeline) == []
