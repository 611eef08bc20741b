import fcntl
import os
import shutil
import signal
import subprocess

import msgspec
import pytest

from reviewpulse import Analyzer
from reviewpulse.bundle.folder import Bundle
from reviewpulse.bundle_files import BundleFiles
from tests.training.shop import NAME, PROGRAM, shop_reviews, write_reviews


@pytest.fixture(scope="session")
def analyzer():
    """These tests seldom depend on the effort, so they take the quick one."""
    return Analyzer.load(effort="fast")


@pytest.fixture(scope="session")
def trained(analyzer, tmp_path_factory):
    """A folder with `reviews.jsonl`, a `base`, and the `model` that the command trained on them.

    `stopped` is the run's work folder, as a kill in the middle of the reader would have left it.
    All test processes share the folder, and the first that needs it fills it.
    """
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "trained"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            folder.mkdir()
            save_tiny_base(analyzer, folder / "base")
            train(folder)
    assert (folder / "model").exists(), "the training failed in another test process"
    return folder


def save_tiny_base(analyzer, folder):
    """The starter with a tiny untrained encoder, since the real one takes minutes."""
    import torch

    from reviewpulse_train.networks.export import export
    from reviewpulse_train.networks.readers import EncoderReader

    torch.manual_seed(0)
    reader = analyzer.reader
    sizes = len(reader.vocabulary), 32, reader.labels.width, len(reader.labels.classes)
    encoder = export(EncoderReader(*sizes, 32, [[6.0] * 4]))
    Bundle("tiny", analyzer.bundle.files | {BundleFiles.READER_ENCODER: encoder}).save(folder)


def train(folder):
    reviews = write_reviews(folder / "reviews.jsonl", 600, 0)
    # A buyer may post one text for each item. Its name must still count as rare.
    copies = [{"text": review.text} for review in shop_reviews(600, 0) if NAME in review.text] * 2
    with reviews.open("ab") as file:
        file.write(msgspec.json.Encoder().encode_lines(copies))
    command = [*PROGRAM, "train", reviews, "--base", folder / "base", "-o", folder / "model"]
    command += ["--effort", "fast"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        log = []
        for line in run.stderr:
            log.append(line)
            if "small reader, epoch 1 of 2: held-out" in line:
                run.send_signal(signal.SIGSTOP)
                try:
                    assert not (folder / "model").exists()
                    shutil.copytree(folder / "model.unfinished", folder / "stopped")
                finally:
                    run.send_signal(signal.SIGCONT)
    assert run.returncode == 0, "".join(log)
