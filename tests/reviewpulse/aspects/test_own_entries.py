"""A user's taxonomy file, in both versions, as the analysis applies it."""

import re
from pathlib import Path

import pytest

from reviewpulse import Analyzer, Review, ReviewPulseError
from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.unknown import UnknownAspects

MANUAL = (Path(__file__).parents[3] / "docs/analysis.md").read_text("utf-8")
GROUP = """
[groups.mapping]
examples = [
  "It keeps losing the map of my flat.",
  "The map it drew of the rooms is wrong.",
  "Forgets the saved map every week.",
]
"""


def with_taxonomy(analyzer, source):
    return Analyzer(analyzer.bundle, Taxonomy.parse(source.encode(), "own.toml"))


def named(analyzer, text):
    return {(m.group, m.problem) for m in analyzer.analyze([text])[0].mentions}


@pytest.fixture(scope="module")
def extended(analyzer):
    return with_taxonomy(analyzer, re.search("```toml\n(.*?)```", MANUAL, re.S)[1] + GROUP)


def test_examples_add_a_problem_and_a_group_and_the_default_stays(extended):
    assert ("parts", "turntable_stuck") in named(extended, "My turntable does not rotate.")
    assert ("mapping", None) in named(extended, "It lost the whole map again.")
    assert named(extended, "The room was filthy.") == {("cleanliness", "dirty")}


def test_examples_make_a_complaint_of_what_the_reader_does_not_know(analyzer):
    examples = '["Nothing sprouted.", "The seeds did not germinate.", "种子不发芽"]'
    own = with_taxonomy(analyzer, f"[problems.no_sprouts]\nexamples = {examples}")
    assert ("other", "no_sprouts") in named(own, "These seeds did not germinate.")
    assert ("other", "no_sprouts") in named(own, "买的种子不发芽")
    assert named(own, "The room was filthy.") == {("cleanliness", "dirty")}


def test_a_problem_without_a_group_is_kept_beside_a_listed_term(analyzer):
    examples = '["The battery rattles in its slot.", "Battery rattles around."]'
    own = with_taxonomy(analyzer, f"[problems.battery_rattles]\nexamples = {examples}")
    assert named(own, "The battery rattles.") == {("other", "battery_rattles")}


def test_an_own_term_overrules_the_model(extended):
    assert named(extended, "The charging dock is filthy.") == {("dock", None)}


def test_a_moved_term_leaves_its_group_and_a_problem_can_move(analyzer):
    source = 'version = 2\n[groups.smell]\nterms = ["味道"]\n[problems.dirty]\ngroup = "room"'
    own = with_taxonomy(analyzer, source)
    assert {group for group, _ in named(own, "味道太咸了")} == {"smell"}
    assert named(own, "The room was filthy.") == {("room", "dirty")}
    assert own.taxonomy.problems["dirty"].zh == analyzer.taxonomy.problems["dirty"].zh


def test_a_new_problem_needs_examples(analyzer):
    with pytest.raises(ReviewPulseError, match=r"problems\.squeaks: .*examples"):
        with_taxonomy(analyzer, '[problems.squeaks]\ngroup = "noise"')


def test_a_version_1_file_keeps_its_groups_and_its_own_safety_words(analyzer):
    source = 'version = 1\nsafety = ["smoke", "mothballs"]\n[groups.delivery]\n[groups.price]'
    old = with_taxonomy(analyzer, source)
    assert named(old, "It took three weeks to arrive.") == {("delivery", "slow_delivery")}
    assert named(old, "The room was filthy.") == {("other", None)}
    texts = ["Reeks of mothballs.", "No mothballs here.", "Lovely smoke flavour on the ribs."]
    assert [result.flags for result in old.analyze(texts)] == [["safety"], [], []]


def test_unlisted_aspects_get_the_group_of_their_meaning(analyzer):
    unknown = UnknownAspects(analyzer)
    texts = ["The espadrilles are too tight.", "These espadrilles are too small.", "物流很快"]
    unknown.add([Review(text=text) for text in texts])
    (found,) = unknown.commonest(5)
    assert (found.aspect, found.mentions, found.group) == ("espadrilles", 2, "size")
