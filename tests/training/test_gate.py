import random
import subprocess
import sys
from itertools import islice

import msgspec
import numpy as np
import pytest
import torch

from reviewpulse import Analyzer, Review, ReviewPulseError
from reviewpulse.bundle.folder import Bundle
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.intake.files import read_reviews
from reviewpulse.intake.options import InputOptions
from reviewpulse.reading.labels import SEVERITY
from reviewpulse_train.data.splits import SeenTexts, side_of
from reviewpulse_train.evaluation.chance import labels_at_chance
from reviewpulse_train.evaluation.gate import compare, speed
from reviewpulse_train.evaluation.gate import verdict as verdict_module
from reviewpulse_train.evaluation.gate.accuracy import Comparison, _paired
from reviewpulse_train.evaluation.gate.check_set import check_reviews
from reviewpulse_train.fitting.work import array_bytes
from reviewpulse_train.networks.export import export, restore
from reviewpulse_train.networks.readers import SmallReader
from reviewpulse_train.starter.sources import Sources
from tests.training.shop import shop_reviews


@pytest.fixture(autouse=True, scope="module")
def quick_gate():
    """A bundle reads the same reviews only once, and speed is left to the tests of its own."""
    known, analyze = {}, Analyzer.analyze

    def remembered(self, reviews):
        key = self.bundle.digest, self.taxonomy.digest, self.effort, msgspec.json.encode(reviews)
        if key not in known:
            known[key] = analyze(self, reviews)
        return known[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Analyzer, "analyze", remembered)
        patch.setattr(verdict_module, "compare_speed", lambda *given: speed.Speed(given[2], 1, 1))
        yield


def altered(analyzer, name, change):
    content = msgspec.json.encode(change(msgspec.json.decode(analyzer.bundle.files[name])))
    return replaced(analyzer, name, content)


def replaced(analyzer, name, content):
    bundle = Bundle("altered", analyzer.bundle.files | {name: content})
    return Analyzer(bundle, analyzer.taxonomy, analyzer.effort)


def test_an_equal_bundle_passes_without_torch():
    code = (
        "import sys; from reviewpulse import Analyzer\n"
        "from reviewpulse_train.evaluation.gate import compare\n"
        "import reviewpulse_stream.cli.training_data\n"
        "assert compare(*[Analyzer.load()] * 2).passed\n"
        "assert not {'torch', 'gensim', 'onnx'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("name", "change", "reason"),
    [
        (
            "zh/sentiment-blend.json",
            lambda blend: blend | {"bias": [0, 0, 12, 0, 0, 0, 0, 0]},
            "zh sentiment accuracy falls from",
        ),
        (
            "en/category-blend.json",
            lambda blend: blend | {"labels": blend["labels"][::-1]},
            "en category accuracy falls",
        ),
        (
            "en/calibration.json",
            lambda fit: {"weights": [[*row[:-1], -30] for row in fit["weights"]]},
            "en aspect F1 falls",
        ),
        (
            "reader/labels.json",
            lambda labels: labels | {"groups": labels["groups"][::-1]},
            "zh complaint F1 falls",
        ),
    ],
)
def test_each_damaged_part_is_refused_with_its_figures(analyzer, name, change, reason):
    candidate = altered(analyzer, name, change)
    assert reason in str(compare(candidate, analyzer).reasons)
    assert compare(analyzer, candidate).passed


def test_a_reader_that_loses_its_problems_or_its_dangers_is_refused(analyzer):
    content = array_bytes(np.roll(analyzer.reader.prototypes, 1, axis=0))
    reasons = compare(replaced(analyzer, BundleFiles.READER_PROTOTYPES, content), analyzer).reasons
    assert "problem accuracy falls" in str(reasons)

    graph, prototypes = analyzer.bundle.files[BundleFiles.READER_SMALL], analyzer.reader.prototypes
    for shift, measure in ((-20, "danger recall"), (8, "harmless unflagged")):
        network = restore(SmallReader, graph, prototypes=torch.from_numpy(prototypes))
        network.heads.bias.data[SEVERITY] += shift
        reasons = compare(
            replaced(analyzer, BundleFiles.READER_SMALL, export(network)), analyzer
        ).reasons
        assert f"zh {measure} falls" in str(reasons)


def test_small_losses_cannot_add_up(analyzer):
    """Each generation forgets a few more problems."""

    def generation(count):
        def swapped(labels):
            names = list(labels["problems"])
            lost = {name: f"lost_{name}" for name in names[:count]}
            return labels | {"problems": {lost.get(n, n): labels["problems"][n] for n in names}}

        return altered(analyzer, BundleFiles.READER_LABELS, swapped)

    active, candidate = generation(200), generation(212)
    verdict = compare(candidate, active)
    assert not any(each.is_worse for each in verdict.comparisons)
    assert "problem accuracy has come down from the starter's" in " ".join(verdict.reasons)
    # A loss that is already in service does not bar a bundle that makes it no worse.
    assert compare(active, candidate).passed


def test_a_shops_own_names_for_categories_are_no_fault(analyzer):
    def renamed(blend):
        return blend | {"labels": [label.replace("phone", "手机") for label in blend["labels"]]}

    assert compare(altered(analyzer, "zh/category-blend.json", renamed), analyzer).passed


def test_own_reviews_count_unless_a_bundle_trained_on_them(analyzer, trained):
    model, reviews = Analyzer.load(trained / "model", effort="fast"), shop_reviews(600, 0)
    held_out = {review.text for review in reviews if side_of(review.text) == "comparison"}
    verdict = compare(analyzer, model, reviews)
    assert 0.9 * len(held_out) < verdict.comparisons[0].reviews <= len(held_out)
    assert "zh sentiment accuracy falls" in verdict.reasons[0] and "your" in verdict.reasons[0]
    assert compare(model, analyzer, shop_reviews(300, 5)).comparisons[0].reviews > 270


def test_the_starters_own_corpora_are_left_out(analyzer, shared_data):
    sources = Sources(shared_data, "en")
    reviews = sources.read("laptop", "train") + sources.read("dmaste", "train")
    verdict = compare(analyzer, analyzer, reviews)
    assert {each.source for each in verdict.comparisons} == {"the check set"}


def test_every_training_split_is_on_the_starters_record(shared_data):
    seen, paths = SeenTexts.by_the_starter(), list(shared_data.glob("*/train.jsonl.gz"))
    for path in paths:
        assert all(review.text in seen for review in islice(read_reviews(path, InputOptions()), 20))
    assert len(paths) > 10


def test_the_held_out_reviews_never_change():
    sides = [side_of(f"第{number}条") for number in range(2000)]
    assert [number for number in range(40) if sides[number] == "comparison"] == [0, 8, 14, 24]
    assert 160 < sides.count("tuning") < 240
    assert side_of("Great, 很好！") == side_of("great很好")


def test_a_damaged_record_of_texts_is_refused():
    with pytest.raises(ReviewPulseError, match="damaged"):
        SeenTexts.by(Bundle("x", {BundleFiles.TRAINED_TEXTS: SeenTexts().to_bytes()[:-20]}))


@pytest.mark.parametrize(("loss", "least", "most"), [(0, 0, 0.015), (0.04, 0.97, 1)])
def test_chance_differences_pass_and_real_ones_fail(loss, least, most):
    """Two bundles that disagree on 6% of 1,000 reviews."""
    chance, ones, refused = np.random.default_rng(0), np.ones(1000, int), 0
    for _ in range(1000):
        case = chance.choice(3, 1000, p=[0.94, 0.03 + loss / 2, 0.03 - loss / 2])
        table = np.column_stack([case != 2, ones, case != 1, ones])
        refused += Comparison("", "", "", 1000, *_paired(table), margin=0.01).is_worse
    assert least <= refused / 1000 <= most


@pytest.mark.parametrize(("cost", "is_refused"), [(1, False), (2, True)])
def test_speed_is_judged_through_noise(monkeypatch, cost, is_refused):
    chance, clock = random.Random(0), [0.0]
    monkeypatch.setattr(speed.time, "process_time", lambda: clock[0])

    class Timed:
        def __init__(self, seconds):
            self.seconds = seconds

        def analyze(self, _):
            clock[0] += self.seconds * chance.choice([1, 1, 2, 9])

    for _ in range(50):
        found = speed.compare_speed(Timed(cost), Timed(1), "zh", [Review(text="好")])
        assert found.is_much_slower == is_refused


def test_labels_are_baseless_only_if_enough_of_them_match_no_better_than_chance():
    chance = random.Random(0)
    labels = [str(review.rating > 3) for review in check_reviews()]
    weak = [(label, label if chance.random() < 0.7 else "True") for label in labels]
    unrelated = list(zip(labels, chance.sample(labels, len(labels)), strict=True))
    assert labels_at_chance("x", [unrelated, [(label, "True") for label in labels]])
    assert not labels_at_chance("x", [unrelated, weak])
    assert not labels_at_chance("x", [unrelated[:12], []])
