import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewpulse.aspects.wordings import Wordings, default_wordings, read_wordings
from reviewpulse.reading.labels import KINDS
from reviewpulse.text.normalise import normalise


def likeness(wordings, texts):
    source = normalise(texts)
    return wordings.likeness(source, source.spans())


def test_a_clause_is_most_like_the_label_with_its_words():
    wordings = Wordings(
        {"late": ["arrived late", "送得慢"], "rust": ["rusted", "生锈"], "no": ["no"]}
    )
    found = likeness(wordings, ["It ARRIVES late!", "都生鏽了", "fine"])
    assert (found > 0).tolist() == [[True, False, False], [False, True, False], [False] * 3]


def test_repeats_and_apostrophes_change_nothing():
    found = likeness(default_wordings(), ["won't charge", "wont charge", "差差", "差差差差"])
    assert found[0] == pytest.approx(found[1]) and found[2] == pytest.approx(found[3])


@given(st.lists(st.text("ab c'漏水坏了,1😀", max_size=30), min_size=1, max_size=5))
def test_a_likeness_is_a_cosine_and_ignores_its_neighbours(texts):
    together = likeness(default_wordings(), texts)
    assert ((together >= 0) & (together <= 1)).all()
    assert np.array_equal(together[-1:], likeness(default_wordings(), texts[-1:]))


def test_every_class_of_the_starter_has_wordings_in_both_languages(analyzer):
    wordings = read_wordings()
    classes = {name for name in analyzer.reader.labels.classes if not name.endswith("+")}
    assert wordings.keys() == classes | {f"harm.{kind}" for kind in KINDS}
    assert all({text.isascii() for text in texts} == {True, False} for texts in wordings.values())
