import pytest
from msgspec.structs import replace

from reviewpulse import Analyzer, Review
from reviewpulse.aspects.taxonomy_file import DEFAULT_TAXONOMY
from reviewpulse.bundle.folder import Bundle
from reviewpulse.bundle_files import BundleFiles
from reviewpulse_train.data.clauses import read_written_clauses
from reviewpulse_train.data.plan import TooLittleData, make_plan
from reviewpulse_train.data.splits import SeenTexts, fingerprint, side_of
from reviewpulse_train.data.written import read_written
from reviewpulse_train.evaluation.gate import compare
from reviewpulse_train.evaluation.gate.check_set import check_reviews, check_sentences
from reviewpulse_train.evaluation.scores import score
from reviewpulse_train.finetune.assemble import _without_rare_words
from reviewpulse_train.finetune.retrain import retrain
from reviewpulse_train.fitting.work import WorkFolder
from tests.training.shop import shop_reviews, shuffled_stars


def trained_on(reviews, base, folder, preset="default"):
    bundle = retrain(make_plan(reviews, base), base, preset, 0, WorkFolder(folder))
    return Analyzer(bundle, bundle.taxonomy(), "fast")


def aspect_spans(result):
    return {mention.aspect_span for mention in result.mentions} - {None}


def test_a_retrained_bundle_is_retrained_and_keeps_what_it_had(trained, tmp_path):
    first = Bundle.load(trained / "model")
    first = Bundle(
        "first", first.files | {BundleFiles.TAXONOMY: DEFAULT_TAXONOMY.read_bytes() + b"\n"}
    )
    base = Analyzer(first, first.taxonomy(), "fast")
    ladders = [
        Review(text=f"{text}，第{day}次爬", rating=rating)
        for day in range(60)
        for text, rating in (("踏板很犇犇", 5), ("横档很嫑嫑", 1))
    ]
    second = trained_on(ladders, base, tmp_path)

    assert score(second, ladders)["sentiment_accuracy"].value > 0.95
    old = shop_reviews(200, 2)
    assert score(second, old)["sentiment_accuracy"].value > 0.9
    assert second.bundle.files["zh/vocabulary.json"] != first.files["zh/vocabulary.json"]
    for before, after in zip(
        base.analyze(old + ladders), second.analyze(old + ladders), strict=True
    ):
        assert after.category == before.category
    # A review's sentiment helps to decide which mentions stay, so the ladders' may differ.
    assert list(map(aspect_spans, second.analyze(old))) == list(
        map(aspect_spans, base.analyze(old))
    )
    assert second.bundle.files[BundleFiles.TAXONOMY] == first.files[BundleFiles.TAXONOMY]
    assert second.bundle.files[BundleFiles.MODEL_CARD].count(b"## Training data and terms") == 1
    seen = SeenTexts.by(second.bundle)
    for review in shop_reviews(100, 0) + ladders:
        assert (review.text in seen) == (side_of(review.text) != "comparison")


def test_shuffled_labels_are_refused_and_a_base_without_a_reader_gains_one(analyzer, tmp_path):
    reader = analyzer.bundle.reader_files
    old = Bundle("old", {k: v for k, v in analyzer.bundle.files.items() if k not in reader})
    base = Analyzer(old, analyzer.taxonomy, "fast")
    candidate = trained_on(shuffled_stars(shop_reviews(400, 0)), base, tmp_path)
    assert reader.items() < candidate.bundle.files.items()
    assert "seem unrelated to their texts" in compare(candidate, analyzer).reasons[-1]
    assert b"Warning" in candidate.bundle.files[BundleFiles.MODEL_CARD]


def test_the_paper_preset_trains_anew(analyzer, tmp_path):
    reviews = [replace(review, mentions=None) for review in shop_reviews(400, 0)]
    figures = score(trained_on(reviews, analyzer, tmp_path, "paper"), shop_reviews(100, 1))
    assert figures["sentiment_accuracy"].value > 0.95 and figures["category_accuracy"].value > 0.95


def test_negated_opinions_keep_their_places_when_rare_words_go(analyzer):
    rare = ["昨天邻居推荐的", "周末在商场看见", "出差带着用"]
    texts = [f"{start}，电池不耐用" for start in rare] + ["外壳不结实"]
    (part,) = _without_rare_words(analyzer.analyze_for_learning(texts)[1])
    assert part.topic_words() == ["电池", "不耐用"] * 3


def test_one_class_is_explained_and_carried_over(analyzer):
    plan = make_plan([replace(review, rating=5) for review in shop_reviews(80, 0)], analyzer)
    assert "sentiment" not in plan.labelled_by_part["zh"]
    assert "zh sentiment: carried over; it needs two classes" in plan.notes[1]


def test_copies_and_reviews_already_learned_are_too_little_data(analyzer, trained):
    with pytest.raises(TooLittleData, match="there are 5; 995 more are copies"):
        make_plan([Review(text="好评", rating=5)] * 1000, analyzer)
    with pytest.raises(TooLittleData, match="0 reviews are new"):
        make_plan(shop_reviews(600, 0), Analyzer.load(trained / "model"), least_new=200)


def test_nothing_trains_on_the_check_set():
    written = {
        fingerprint(review.text)
        for language in ("zh", "en")
        for split in ("train", "dev")
        for review in read_written(language, split)
    }
    clauses = [read_written_clauses(language, "train") for language in ("zh", "en")]
    written |= {fingerprint(each.text) for own in clauses for each in own}
    assert not written & {fingerprint(review.text) for review in check_reviews()}
    trained = {each.text for own in clauses for each in own}
    assert len(check_sentences()) > 600 and not trained & {each.text for each in check_sentences()}
    assert not [review for review in check_reviews() if set(review.text) & set("[]{}|")]
