import msgspec
import pytest

from reviewpulse import Analyzer
from reviewpulse.bundle.folder import Bundle
from reviewpulse.bundle_files import BundleFiles
from tests.training.shop import NAME, command, shop_reviews, write_reviews


@pytest.fixture(scope="session")
def analyzer():
    """These tests seldom depend on the effort, so they take the quick one."""
    return Analyzer.load(effort="fast")


@pytest.fixture(scope="session")
def base_options(analyzer, tmp_path_factory):
    """Start from the starter with a tiny untrained encoder, since the real one takes minutes."""
    import torch

    from reviewpulse_train.networks.export import export
    from reviewpulse_train.networks.readers import EncoderReader

    torch.manual_seed(0)
    reader, folder = analyzer.reader, tmp_path_factory.mktemp("base")
    sizes = len(reader.vocabulary), 32, reader.labels.width, len(reader.labels.classes)
    encoder = export(EncoderReader(*sizes, 32, [[6.0] * 4]))
    Bundle("tiny", analyzer.bundle.files | {BundleFiles.READER_ENCODER: encoder}).save(folder)
    return ["--base", str(folder), "--effort", "fast"]


@pytest.fixture(scope="session")
def trained(tmp_path_factory, base_options):
    """A folder with `reviews.jsonl`, and the `model` that the command trained on them."""
    folder = tmp_path_factory.mktemp("trained")
    reviews = write_reviews(folder / "reviews.jsonl", 600, 0)
    # A buyer may post one text for each item. Its name must still count as rare.
    copies = [{"text": review.text} for review in shop_reviews(600, 0) if NAME in review.text] * 2
    with reviews.open("ab") as file:
        file.write(msgspec.json.Encoder().encode_lines(copies))
    run = command("train", reviews, "-o", folder / "model", *base_options)
    assert run.returncode == 0, run.stderr
    return folder
