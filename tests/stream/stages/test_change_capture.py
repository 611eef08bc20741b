"""Debezium's records, and personal details, through every stage."""

import json

import pytest

from tests.stream.memory_pipeline import MemoryPipeline

ROW = {"id": 72, "product_id": "p", "content": "screen=-1"}


@pytest.mark.parametrize("deletion", [None, {"op": "d", "before": {"id": 72}, "after": None}])
def test_a_deletion_withdraws_the_vote(tmp_path, deletion):
    with MemoryPipeline(tmp_path) as pipeline:
        pipeline.send({"op": "c", "before": None, "after": ROW}, key=b'{"id":72}')
        assert {row["negative"] for row in pipeline.latest("metrics")} == {1}
        pipeline.send(deletion, key=b'{"id":72}')
        assert {row["negative"] for row in pipeline.latest("metrics")} == {0}
        assert not pipeline.records("dead")


def test_no_topic_that_we_fill_holds_a_personal_detail(tmp_path, analyzer):
    texts = [
        "充电时冒烟了快加我微信wxid_ab12cd34ef处理",
        "充电时起火了，客服13812345678态度太差，我叫王小明",
        "It caught fire. My name is Zoe Quill, my address is 12 Larkspur Street",
    ]
    secrets = ["ab12cd34ef", "12345678", "王小明", "小明", "quill", "larkspur"]
    with MemoryPipeline(tmp_path, analyzer) as pipeline:
        pipeline.send(*({"id": n, "product_id": f"p{n}", "text": t} for n, t in enumerate(texts)))
        pipeline.wait(minutes=10)
        assert "****" in json.dumps(pipeline.read("alerts"))
        for (topic, _), records in pipeline.logs.items():
            written = b"".join((r.key or b"") + (r.value or b"") for r in records).lower()
            leaked = [secret for secret in secrets if secret.encode() in written]
            assert topic == "reviews" or not leaked, topic
