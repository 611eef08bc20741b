import pytest

from reviewpulse import Analyzer, Review, ReviewPulseError
from reviewpulse.aspects.taxonomy import Taxonomy

OWN = """
safety = ["melted"]
[groups.dock]
terms = ["Smart Dock底座"]
[groups.port]
terms = ["ＵＳＢ3.0口"]
[groups.software]
terms = ["app"]
[groups.model]
terms = ["666"]
[groups.size]
terms = ["箱子"]
implied.zh = { aspect = "尺寸", opinions = ["占地方"] }
[[polarity]]
category = "carry-on"
group = "size"
negative = ["大"]
"""


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    path = tmp_path_factory.mktemp("taxonomy") / "own.toml"
    path.write_text(OWN.replace("\n", "\r\n"), "utf-8-sig")
    return Analyzer.load(taxonomy=path)


def test_both_languages_and_scripts_share_groups(analyzer):
    aspects = ["快递", "物流速度", "Shipping", "螢幕", "屏幕质量", "质量", "batteries", "量子隧穿"]
    groups = [*["delivery"] * 3, "screen", "screen", "quality", "battery", "other"]
    assert analyzer.taxonomy.groups_of(aspects) == groups


@pytest.mark.parametrize(
    ("text", "aspect", "group"),
    [
        ("Smart Dock底座很稳", "Smart Dock底座", "dock"),
        ("usb3.0口太松了", "usb3.0口", "port"),
        ("这个App很卡", "App", "software"),
        ("The apps are slow", "apps", "software"),
        ("666很耐用", "666", "model"),
        ("太占地方了", "尺寸", "size"),
    ],
)
def test_a_users_terms_apply_without_training(own, text, aspect, group):
    (result,) = own.analyze([text])
    assert [(m.aspect, m.group) for m in result.mentions] == [(aspect, group)]


def test_terms_match_whole_words(own):
    assert own.taxonomy.groups_of(["happy hour", "apple", "16667", "my app"]) == [
        *["other"] * 3,
        "software",
    ]


@pytest.mark.parametrize(
    ("text", "category", "polarity"),
    [
        ("箱子很大", "carry-on", "negative"),
        ("箱子不大", "carry-on", "positive"),
        ("箱子很大", "storage", "positive"),
    ],
)
def test_polarity_by_category(own, text, category, polarity):
    (result,) = own.analyze([Review(text=text, category=category)])
    assert [m.polarity for m in result.mentions] == [polarity]


@pytest.mark.parametrize(
    ("text", "flagged"),
    [
        ("用了没几天就冒烟了", True),
        ("不错，就是电池鼓包了", True),
        ("It wasn't even on and it caught fire", True),
        ("用了一年也没有鼓包", False),
        ("敏感肌用着不过敏", False),
        ("铃声小，容易漏电话", False),
        ("本来担心会漏电", False),
        ("No smoke, no smell", False),
    ],
)
def test_a_reported_danger_is_flagged(analyzer, text, flagged):
    results = analyzer.analyze(["好", text, "fine"])
    assert [result.flags for result in results] == [[], ["safety"] * flagged, []]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[groups.a]\nterms = ["Lid"]\n[groups.b]\nterms = ["lid"]', "groups.b: 'lid' .* groups.a"),
        ('[groups.a]\nterm = ["lid"]', "groups.a: .*`term`"),
        ('[groups.a]\nterms = "lid"', "groups.a: Expected `array`"),
        ('[groups.a]\nterms = [" "]', "groups.a.terms: ' '"),
        ("[groups.other]", "groups.other: an id"),
        ('[groups.a]\n[[polarity]]\ngroup = "b"', "polarity entry 1: there is no group 'b'"),
        ("[groups.a]\nterms = [lid]", "line 2"),
        ("version = 3\n[groups.a]", "version"),
    ],
)
def test_a_mistake_is_reported_with_its_entry(tmp_path, content, message):
    (tmp_path / "bad.toml").write_text(content)
    with pytest.raises(ReviewPulseError, match=f"bad.toml: .*{message}"):
        Taxonomy.load(tmp_path / "bad.toml")
