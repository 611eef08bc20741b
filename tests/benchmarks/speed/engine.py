"""The library: batch sizes, where the time goes, and how near the networks are to the peak."""

import time
from collections import Counter
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from reviewpulse import analyzer, pipeline
from reviewpulse.aspects import extractor
from reviewpulse.scoring import network
from reviewpulse.scoring.ngrams import NgramModel
from reviewpulse_train.networks.att_tcnn import AttTCNN
from reviewpulse_train.networks.attention_bilstm import ReviewBiLSTM, SentenceLSTM
from reviewpulse_train.networks.export import restore
from reviewpulse_train.networks.tagger import Tagger
from tests.benchmarks.speed.measure import CORPORA, SHOP, rate, repeated, texts_of, warm_analyzer

SIZES = (1, 10, 100, 1_000, 10_000, 100_000)
MOST_CHARACTERS = 15_000_000

STEPS = {
    "normalising and cutting": [
        (analyzer, "normalise"),
        (analyzer, "find_languages"),
        (analyzer, "segment"),
        (pipeline.Vocabulary, "encode"),
    ],
    "networks": [(network.Network, "run")],
    "n-grams": [(pipeline, "find_ngrams"), (NgramModel, "logits")],
    "parsing and pairing": [(extractor, "read_mentions")],
    "writing mentions": [(pipeline, "find_phrases"), (pipeline.MentionWriter, "write")],
    "topics": [(pipeline, "topic_documents"), (analyzer.TopicIndex, "assign")],
}
# In the order that the pipeline runs them, each with the weights that it multiplies for each item.
NETWORKS = {
    "tagger": (Tagger, ("lstm.weight",), ("linear.weight", ".widen.weight", "heads.weight")),
    "sentiment-sentences": (SentenceLSTM, ("lstm.weight",), ()),
    "sentiment-reviews": (ReviewBiLSTM, ("lstm.weight", "attend"), ()),
    "category": (AttTCNN, ("convolutions",), ()),
}


def batch_sizes(run):
    print("ms for a batch, and in brackets reviews a CPU-second")
    for kind, corpus in CORPORA.items():
        texts, cells = texts_of(run.data, corpus), []
        loaded = warm_analyzer()
        for size in SIZES:
            reviews = repeated(texts, max(size, 300))
            if sum(map(len, reviews)) <= MOST_CHARACTERS:
                batches = [reviews[start : start + size] for start in range(0, len(reviews), size)]
                each = rate(lambda all_, one=loaded.analyze: list(map(one, all_)), batches)
                cells.append(f"{size:,}: {1000 / each:,.1f} ({each * size:,.0f})")
        print(f"{kind}: {'; '.join(cells)}")


def profile(run):
    texts, loaded = texts_of(run.data, SHOP)[:20_000], warm_analyzer()
    spent, by_network, items = Counter(), Counter(), Counter()

    def timed(step, function):
        def call(*arguments):
            started = time.process_time()
            outcome = function(*arguments)
            spent[step] += (seconds := time.process_time() - started)
            if step == "networks":
                by_network[arguments[0]] += seconds
                items[arguments[0]] += len(arguments[1])
            return outcome

        return call

    with ExitStack() as patches:
        for step, places in STEPS.items():
            for owner, name in places:
                patches.enter_context(patch.object(owner, name, timed(step, getattr(owner, name))))
        whole = len(texts) / rate(loaded.analyze, texts)
    spent["the rest"] = whole - spent.total()
    for step, seconds in spent.most_common():
        print(f"{step}: {seconds / len(texts) * 1e6:.0f} µs, {seconds / whole:.0%}")

    peaks = peak(np.float32), peak(np.int8)
    print("peak, in billions of multiply-adds a second: {:.0f} float, {:.0f} 8-bit".format(*peaks))
    files = loaded.bundle.files_of("zh")
    for (name, (kind, *parts)), served in zip(NETWORKS.items(), by_network, strict=False):
        weights = restore(kind, files[f"{name}.onnx"]).state_dict()
        sizes = [
            sum(w.numel() for n, w in weights.items() if any(m in n for m in p)) for p in parts
        ]
        ideal = (
            items[served] * sum(size / top for size, top in zip(sizes, peaks, strict=True)) / 1e9
        )
        share = ideal / by_network[served]
        print(f"{name}: {by_network[served] / len(texts) * 1e6:.0f} µs, {share:.0%} of the peak")


def peak(kind, size=768):
    """ONNX Runtime's rate on a large square product, in billions of multiply-adds a second."""
    is_float = kind is np.float32
    graph = helper.make_graph(
        [helper.make_node("MatMul" if is_float else "MatMulInteger", ["a", "b"], ["c"])],
        "peak",
        [
            helper.make_tensor_value_info(
                "a", TensorProto.FLOAT if is_float else TensorProto.UINT8, None
            )
        ],
        [helper.make_empty_tensor_value_info("c")],
        [numpy_helper.from_array(np.ones((size, size), kind), "b")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    inputs = {"a": np.ones((size, size), np.float32 if is_float else np.uint8)}
    return max(rate(lambda _: session.run(None, inputs), [0]) for _ in range(30)) * size**3 / 1e9
