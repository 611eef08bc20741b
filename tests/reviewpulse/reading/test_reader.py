from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest

from reviewpulse import Analyzer, ReviewPulseError
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.reading.pieces import FIRST_PIECE, MAX_PIECES, PieceVocabulary
from reviewpulse.text.normalise import normalise
from reviewpulse.text.segment import segment
from reviewpulse.verification import load_verified


def complaints(analyzer, text):
    (result,) = analyzer.analyze([text])
    return {(m.group, m.problem) for m in result.mentions if m.polarity == "negative"}


def cut(vocabulary, text, language):
    return vocabulary.cut(segment(normalise([text]), np.arange(1), language))


def test_pieces_are_the_likeliest_cut_and_know_their_clause():
    scores = {" un": -2, "fit": -2, " unfit": -5, " u": -1, "nfit": -9, ",": -1, " no": -1}
    vocabulary = PieceVocabulary(list(scores), list(scores.values()))
    pieces = cut(vocabulary, "Unfit,  no", "en")
    names = [vocabulary.pieces[piece - FIRST_PIECE] for piece in pieces.ids[1:]]
    assert (names, pieces.starts.tolist()) == ([" un", "fit", ",", " no"], [0, 0, 2, 5, 8])
    assert pieces.clause_ranges.tolist() == [[1, 4], [4, 5]]


def test_an_endless_word_is_cut_off(analyzer):
    assert len(cut(analyzer.reader.vocabulary, "xq" * 5000 + ", bad", "en").ids) == MAX_PIECES


@pytest.mark.parametrize("effort", ["analyzer", "careful_analyzer"])
@pytest.mark.parametrize(
    ("text", "group", "problem"),
    [
        ("The room was filthy.", "cleanliness", "dirty"),
        ("It took three weeks to arrive.", "delivery", "slow_delivery"),
        ("插上充电器一点反应都没有，充不进电", "battery", "will_not_charge"),
        ("质量很差", "quality", None),
    ],
)
def test_a_complaint_names_its_problem(request, effort, text, group, problem):
    assert (group, problem) in complaints(request.getfixturevalue(effort), text)


def test_careful_leaves_plain_praise_to_the_small_network(careful_analyzer, monkeypatch):
    monkeypatch.setattr(careful_analyzer.reader, "encoder", None)
    (result,) = careful_analyzer.analyze(["物流很快，非常满意"])
    assert {mention.polarity for mention in result.mentions} == {"positive"}


def test_only_careful_rereads_a_faint_hint_of_danger(analyzer, careful_analyzer):
    def is_reread(one):
        with patch.object(one.reader, "encoder", wraps=one.reader.encoder) as encoder:
            one.analyze(["The blade is really sharp."])
        return encoder.run.called

    assert is_reread(careful_analyzer)
    assert not is_reread(analyzer)


def test_an_unknown_effort_is_refused():
    with pytest.raises(ReviewPulseError, match="careful or fast, not 'quick'"):
        Analyzer.load(effort="quick")


def test_vectors_follow_the_problem_across_languages(analyzer):
    late, slow, dirty, empty = analyzer.vectors(["快递太慢了", "slow shipping", "很脏", " !"])
    assert late @ slow > late @ dirty + 0.2
    assert np.linalg.norm(late) == pytest.approx(1, abs=1e-4) and not empty.any()
    assert analyzer.vectors([]).shape == (0, len(late))


def test_a_bundle_without_a_reader_takes_the_starters(analyzer):
    files = {n: content for n, content in analyzer.bundle.files.items() if "reader/" not in n}
    old = load_verified(replace(analyzer.bundle, files=files))
    assert complaints(old, "The room was filthy.") == {("cleanliness", "dirty")}


def test_a_reader_whose_parts_do_not_fit_is_refused(analyzer):
    files = analyzer.bundle.files
    wrong = files | {BundleFiles.READER_MEANINGS: files[BundleFiles.READER_PROTOTYPES]}
    with pytest.raises(ReviewPulseError, match="vectors do not fit"):
        load_verified(replace(analyzer.bundle, files=wrong))
