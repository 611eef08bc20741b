import csv

import openpyxl
import pytest

from reviewpulse import Review, ReviewPulseError
from reviewpulse_stream.cli.training_data import from_files
from reviewpulse_stream.settings import Settings
from reviewpulse_train.data.splits import side_of
from reviewpulse_train.data.uncertain import least_certain
from reviewpulse_train.evaluation.gate.check_set import check_reviews
from tests.training.shop import PHONE, command

HEADER = "text,aspect,opinion,polarity,checked\n"


def read(path, encoding="utf-8"):
    return from_files([path], Settings(encoding=encoding), 5, 50)[0]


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
    lowest = [min(mention.confidence for mention in mentions) for _, mentions in everything]
    assert lowest == sorted(lowest) and len(lowest) > 150
    assert least_certain(analyzer, [reviews[:70], reviews[70:]], 20) == everything[:20]
    held_out = [review for review in reviews if side_of(review.text) == "comparison"]
    assert held_out and not least_certain(analyzer, [held_out, [Review(text="")]], 20)


def test_a_sheet_holds_only_inert_text_and_comes_back_as_xlsx_or_csv(analyzer, tmp_path):
    starts = ["=1+1", "+cmd|x", " -2+3", "@SUM(A1)", "\t=A1", "\x07#N/A", PHONE]
    texts = [f"{start}，屏幕很清晰，续航太差{'啊' * n}" for start in starts for n in range(2)]
    (tmp_path / "a.txt").write_text("\n".join([*texts, "-The battery is great."]))
    sheet = tmp_path / "sheet.xlsx"
    assert command("uncertain", tmp_path / "a.txt", "-o", sheet).returncode == 0
    assert "already exists" in command("uncertain", tmp_path / "a.txt", "-o", sheet).stderr
    with pytest.raises(ReviewPulseError, match="no row has yes"):
        read(sheet)

    book = openpyxl.load_workbook(sheet)
    for row in book.active.iter_rows(min_row=2):
        for cell in filter(lambda cell: cell.value, row[:4]):
            assert cell.data_type == "s" and cell.value[0] not in "=+-@ \t"
            assert PHONE not in cell.value
        row[4].value = "yes"
    book.save(sheet)
    with (tmp_path / "sheet.csv").open("w", encoding="gb18030", newline="") as file:
        csv.writer(file, delimiter=";").writerows(book.active.values)
    for reviews in (read(sheet), read(tmp_path / "sheet.csv", "gb18030")):
        assert len(reviews) > 10
        for review, result in zip(reviews, analyzer.analyze(reviews), strict=True):
            assert words(review) == words(Review(text=review.text, mentions=result.mentions))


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
