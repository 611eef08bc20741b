"""`bert-base-chinese` as a user would serve it: a sentiment classifier in 8-bit ONNX.

Its last layer is untrained, which changes nothing of its speed.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime

NAME = "google-bert/bert-base-chinese"
FOLDER = Path(__file__).parents[3] / ".tools" / "bert-base-chinese"
_TOKENS_PER_CALL = 512


def export():
    import torch
    from onnxruntime.quantization import quantize_dynamic
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    FOLDER.mkdir(parents=True, exist_ok=True)
    AutoTokenizer.from_pretrained(NAME).backend_tokenizer.save(str(FOLDER / "tokenizer.json"))
    model = AutoModelForSequenceClassification.from_pretrained(NAME, attn_implementation="eager")
    inputs = {"input_ids": torch.ones(2, 8).long(), "attention_mask": torch.ones(2, 8).long()}
    inputs["attention_mask"][1, 4:] = 0
    torch.onnx.export(
        model.eval(),
        tuple(inputs.values()),
        FOLDER / "float.onnx",
        input_names=list(inputs),
        dynamic_axes={name: {0: "rows", 1: "tokens"} for name in inputs},
        dynamo=False,
    )
    quantize_dynamic(FOLDER / "float.onnx", FOLDER / "partial.onnx")
    (FOLDER / "float.onnx").unlink()
    (FOLDER / "partial.onnx").rename(FOLDER / "int8.onnx")


def classifier():
    """On one thread, in batches of texts of like length."""
    from tokenizers import Tokenizer

    if not (FOLDER / "int8.onnx").exists():
        subprocess.run([sys.executable, "-m", __name__], check=True)
    tokenizer = Tokenizer.from_file(str(FOLDER / "tokenizer.json"))
    tokenizer.enable_truncation(512)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(FOLDER / "int8.onnx", options)

    def classify(texts):
        rows = sorted((tokenizer.encode(text).ids for text in texts), key=len, reverse=True)
        while rows:
            width = len(rows[0])
            alike = sum(len(row) >= 0.9 * width for row in rows[: _TOKENS_PER_CALL // width])
            ids = np.array([row + [0] * (width - len(row)) for row in rows[:alike]])
            session.run(None, {"input_ids": ids, "attention_mask": (ids > 0).astype(np.int64)})
            del rows[:alike]

    return classify


if __name__ == "__main__":
    export()
