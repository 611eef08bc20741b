import csv

import openpyxl
import pytest

from reviewpulse import Review, ReviewPulseError
from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse_stream.cli.training_data import from_files
from reviewpulse_stream.settings import Settings
from reviewpulse_train.data.complaints import IdFinder
from reviewpulse_train.data.splits import side_of
from reviewpulse_train.data.uncertain import least_certain
from reviewpulse_train.evaluation.gate.check_set import check_reviews
from tests.training.shop import PHONE, command

HEADER = "text,aspect,opinion,polarity,checked\n"
FULL_HEADER = "text,aspect,opinion,polarity,group,problem,danger,checked,found\n"


def read(path, encoding="utf-8"):
    return from_files([path], Settings(encoding=encoding), 5, 50, Taxonomy.load())[0]


def ids(review):
    return [(mention.group, mention.problem) for mention in review.mentions]


def words(review):
    return [
        (
            *(span and review.text[slice(*span)] for span in (m.aspect_span, m.opinion_span)),
            m.polarity,
        )
        for m in review.mentions
    ]


def test_the_least_certain_come_first_however_the_input_is_batched(analyzer):
    reviews = check_reviews()
    everything = least_certain(analyzer, [reviews], 1000)
    doubts = [sentence.doubt for sentence in everything]
    assert doubts == sorted(doubts, reverse=True) and len(doubts) > 150
    assert not all(sentence.result.mentions for sentence in everything)
    assert "comparison" not in {side_of(sentence.text) for sentence in everything}
    assert least_certain(analyzer, [reviews[:70], reviews[70:]], 20) == everything[:20]
    held_out = [review for review in reviews if side_of(review.text) == "comparison"]
    assert held_out and not least_certain(analyzer, [held_out, [Review(text="")]], 20)


def test_a_sheet_holds_only_inert_text_and_comes_back_as_xlsx_or_csv(analyzer, tmp_path):
    starts = ["=1+1", "+cmd|x", " -2+3", "@SUM(A1)", "\t=A1", "\x07#N/A", PHONE]
    texts = [f"{start}，屏幕很清晰，续航太差{'啊' * n}" for start in starts for n in range(2)]
    (tmp_path / "a.txt").write_text("\n".join([*texts, "-The battery is great."]))
    sheet = tmp_path / "sheet.xlsx"
    assert command("uncertain", tmp_path / "a.txt", "-o", sheet, "--effort", "fast").returncode == 0
    assert "already exists" in command("uncertain", tmp_path / "a.txt", "-o", sheet).stderr
    with pytest.raises(ReviewPulseError, match="no row has yes"):
        read(sheet)

    book = openpyxl.load_workbook(sheet)
    for row in book.active.iter_rows(min_row=2):
        for cell in filter(lambda cell: cell.value, row[:4]):
            assert cell.data_type == "s" and cell.value[0] not in "=+-@ \t"
            assert PHONE not in cell.value
        row[7].value = "yes"
    book.save(sheet)
    with (tmp_path / "sheet.csv").open("w", encoding="gb18030", newline="") as file:
        csv.writer(file, delimiter=";").writerows(book.active.values)
    for reviews in (read(sheet), read(tmp_path / "sheet.csv", "gb18030")):
        assert len(reviews) > 7
        for review, result in zip(reviews, analyzer.analyze(reviews), strict=True):
            assert words(review) == words(Review(text=review.text, mentions=result.mentions))
            assert ids(review) == ids(result)
            assert review.danger == (result.danger.severity if result.danger else "none")


def test_rows_can_be_changed_added_and_struck_out(tmp_path):
    (tmp_path / "a.csv").write_text(
        HEADER + "屏幕好，电池好，屏幕也太反光,屏幕,太反光,负面,是\n"
        ",电池,好,Positive,\n"
        "The handset is nice and the set is cheap,Set,cheap,negative,x\n"
        "明天到,,明天,none,TRUE\n"
        "还没看,,没看,whatever,\n"
    )
    screen, handset, nothing = read(tmp_path / "a.csv")
    spans = [(m.aspect_span, m.opinion_span) for m in screen.mentions + handset.mentions]
    assert spans == [((8, 10), (11, 14)), ((4, 6), (6, 7)), ((28, 31), (35, 40))]
    assert words(screen)[0] == ("屏幕", "太反光", "negative") and nothing.mentions == []
    assert screen.danger is None and ids(screen) == [(None, None)] * 2


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("很慢,negative,delivery,slow_delivery,,x,slow_delivery", ("delivery", "slow_delivery")),
        ("很慢,negative,service,slow_delivery,,x,slow_delivery", ("service", None)),
        ("很慢,negative,delivery,Will not charge,,x,slow_delivery", ("battery", "will_not_charge")),
        ("很慢,negative,delivery,,,x,slow_delivery", ("delivery", "none")),
        ("很慢,positive,delivery,slow_delivery,,x,slow_delivery", ("delivery", None)),
        ("很慢,negative,物流,,,x,", ("delivery", None)),
        (",,,配送慢,,x,", ("delivery", "slow_delivery")),
    ],
)
def test_the_group_or_problem_that_was_changed_wins(tmp_path, cells, expected):
    (tmp_path / "a.csv").write_text(f"{FULL_HEADER}真的很慢,,{cells}\n")
    (review,) = read(tmp_path / "a.csv")
    assert ids(IdFinder(Taxonomy.load()).resolved(review)) == [expected]
    assert review.danger == "none"


def test_the_gravest_danger_counts_and_all_mistakes_are_listed(tmp_path):
    rows = "冒烟了,,,,,,hazard,yes,\n,,,,,,Harm,,\n,,,,,,,,\n"
    (tmp_path / "a.csv").write_text(FULL_HEADER + rows)
    assert [(r.danger, r.mentions) for r in read(tmp_path / "a.csv")] == [("harm", [])]
    (tmp_path / "a.csv").write_text(
        FULL_HEADER + "很慢,,很慢,negative,,slow_delivry,,yes,\n"
        "太慢,,太慢,negative,zzz,,,yes,\n冒烟了,,,,,,fire,yes,\n"
    )
    with pytest.raises(ReviewPulseError) as refusal:
        read(tmp_path / "a.csv")
    first, second, third = str(refusal.value).splitlines()
    assert "line 2: there is no problem 'slow_delivry'; write slow_delivery, or add" in first
    assert "line 3: there is no group 'zzz'" in second and "line 4: the danger is 'fire'" in third


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("屏幕好,电池,好,positive,yes", "line 2: the aspect '电池' is not in the text"),
        ("屏幕好,屏幕,好,good,yes", "line 2: the polarity is 'good'"),
        ("屏幕好,屏幕,好,,yes", "line 2: the polarity is ''"),
        ("屏幕好,屏幕,好,positive,maybe", "line 2: checked is 'maybe'"),
    ],
)
def test_a_mistake_names_its_row(tmp_path, row, message):
    (tmp_path / "a.csv").write_text(HEADER + row)
    with pytest.raises(ReviewPulseError, match=message):
        read(tmp_path / "a.csv")
