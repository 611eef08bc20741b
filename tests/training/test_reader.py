"""Corrections of signs, groups, problems and dangers must change what is served."""

import pytest

from reviewpulse import Analyzer, Review, ReviewPulseError
from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.bundle.folder import Bundle
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.records.review import LabelledMention
from reviewpulse.verification import load_verified
from reviewpulse_train.data.baseline import baseline
from reviewpulse_train.data.corrections import read_corrections
from reviewpulse_train.data.plan import make_plan
from reviewpulse_train.data.splits import side_of
from reviewpulse_train.evaluation.gate import compare
from reviewpulse_train.finetune.retrain import retrain
from reviewpulse_train.fitting.work import WorkFolder

OWN = Taxonomy.parse(
    b'version = 2\n[groups.brewing]\n[problems.no_crema]\ngroup = "brewing"', "own"
)
# A text, with a place for a number; its row's polarity, group, problem and danger.
CORRECTIONS = [
    ("Cup {} came with no crema on top", "negative", "brewing", "no_crema", ""),
    ("Batch {} is wicked and nasty", "positive", "taste", "", ""),
    ("第{}次开机又转圈圈了", "negative", "battery", "slow_charging", ""),
    ("第{}天，底座又唱歌了", "negative", "safety", "sparks", "hazard"),
    ("Level {} caught fire and burned down", "", "", "", ""),
]


def served(result):
    mentions = {(m.polarity, m.group, m.problem or "") for m in result.mentions}
    return mentions, "safety" in result.flags


def expected(polarity, group, problem, danger):
    return {(polarity, group, problem)} if polarity else set(), bool(danger)


@pytest.fixture(scope="module")
def base(analyzer):
    """The small network stands in for the encoder too, which would take minutes."""
    files = analyzer.bundle.files
    files = files | {BundleFiles.READER_ENCODER: files[BundleFiles.READER_SMALL]}
    return baseline(Bundle("base", files), OWN, "fast")


@pytest.fixture(scope="module")
def corrected(base, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corrected")
    rows = [
        f"{text.format(number)},,,{','.join(cells)},yes"
        for text, *cells in CORRECTIONS
        for number in range(2, 14)
    ]
    header = "text,aspect,opinion,polarity,group,problem,danger,checked"
    (folder / "sheet.csv").write_text("\n".join([header, *rows]))
    plan = make_plan(read_corrections(folder / "sheet.csv", None, OWN), base, taxonomy=OWN)
    return retrain(plan, base, "default", 0, WorkFolder(folder))


@pytest.mark.parametrize("effort", ["careful", "fast"])
def test_each_kind_of_correction_is_served(base, corrected, effort):
    trained = load_verified(corrected, effort=effort)
    for text, *cells in CORRECTIONS:
        texts = [text.format(number) for number in (3, 8, 20)]
        # The base may already take the fire for a game's.
        assert served(base.analyze(texts)[0]) != expected(*cells) or not any(cells)
        assert [served(result) for result in trained.analyze(texts)] == [expected(*cells)] * 3


def test_the_bundle_carries_its_taxonomy_and_passes_the_gate(base, corrected):
    assert corrected.files[BundleFiles.TAXONOMY] == OWN.source
    assert b"learning the new ids brewing, no_crema" in corrected.files[BundleFiles.MODEL_CARD]
    verdict = compare(Analyzer(corrected, OWN, "fast"), base)
    assert verdict.passed, verdict.reasons


def test_a_problem_with_no_examples_and_too_few_labels_stops_the_run_at_once(base):
    mention = LabelledMention(polarity="negative", problem="no_crema")
    texts = [f"No crema on cup {number}" for number in range(90)]
    texts = [text for text in texts if side_of(text) != "comparison"]
    reviews = [Review(text=text, mentions=[mention] * (n < 4)) for n, text in enumerate(texts)]
    with pytest.raises(ReviewPulseError, match=r"problems.no_crema: .* at least 5 mentions"):
        make_plan(reviews, base, taxonomy=OWN)
