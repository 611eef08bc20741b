import csv
import gzip
import io
import json
import tracemalloc
from datetime import UTC, datetime, timedelta
from itertools import islice

import openpyxl
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewpulse.intake import json_files
from reviewpulse.intake.errors import BadRecord
from reviewpulse.intake.files import read_reviews
from reviewpulse.intake.options import InputOptions

TEXTS = ["屏幕很清晰，续航太差", 'A 5" screen, "great";\nbut [dim] }', "2333"]
RECORDS = [{"id": f"r{n}", "text": text} for n, text in enumerate(TEXTS)]
JSON_LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


def table(delimiter=",", header=("id", "text"), records=RECORDS):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([header, *(r.values() for r in records)])
    return out.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(name, content, lasting_ids=False, **options):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_reviews(path, InputOptions(**options), lasting_ids=lasting_ids))

    return read


def outline(items):
    """Texts, and each refusal as its cause and line."""
    return [
        (item.cause, item.place.partition(", line ")[2])
        if isinstance(item, BadRecord)
        else item.text
        for item in items
    ]


FILES = {
    "a.jsonl": JSON_LINES,
    "windows.jsonl": "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n"),
    "lines.json": JSON_LINES,
    "no-suffix": JSON_LINES,
    "compact.json": json.dumps(RECORDS),
    "indented.json": json.dumps(RECORDS, indent=2),
    "objects.json": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "printed-by-python.txt": "\n".join(map(repr, RECORDS)),
    "jsonp.txt": f"fetchJSON_comment98({json.dumps({'comments': RECORDS})});",
    "blocks.txt": "".join(f"id: {r['id']}\n评论：{r['text']}\n-----\n\n" for r in RECORDS),
    "a.csv": table(),
    "excel.CSV": "\ufeffsep=;\r\n" + table(";", ("评论ID", " 评论内容 ")) + ";\r\n\r\n",
    "title.csv": "评论\n2027年1月, 导出\n\n" + table(),
    "joined.csv": table(records=RECORDS[:1]) + "\ufeff" + table(records=RECORDS[1:]),
    "a.tsv": table("\t", ("ID", "Review Text")),
    "table.txt": table("\t"),
    "a.xlsx": workbook(
        [["Read me"]], [["评论"], [], ["id", "评论"], *(list(r.values()) for r in RECORDS)]
    ),
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_every_kind_reads_alike(read, name, packed):
    content = FILES[name]
    if packed:
        name += ".gz"
        content = gzip.compress(content.encode() if isinstance(content, str) else content)
    assert [{"id": r.id, "text": r.text} for r in read(name, content)] == RECORDS


def test_one_review_a_line(read):
    reviews = read("a.txt", '[图片] 很好, 不错\r\n\r\n "so-so"\u2028ok\n{笑} 2333')
    assert outline(reviews) == ["[图片] 很好, 不错", ' "so-so"\u2028ok', "{笑} 2333"]
    assert [review.id.rpartition("/")[2] for review in reviews] == ["a.txt:1", "a.txt:3", "a.txt:4"]


def test_named_lines_inside_reviews_do_not_make_blocks(read):
    lines = ["内容：很好", "时间：有点长", *["物流很快"] * 8]
    assert outline(read("a.txt", "\n".join(lines))) == lines


@pytest.mark.parametrize("column", ["rating", "title"])
def test_stars_and_a_title_in_one_cell_are_both_read(read, column):
    cell = "1.0 out of 5 stars\nIt caught fire"
    (review,) = read("a.csv", f'{column},body\n"{cell}",See the title')
    assert (review.rating, review.text) == (1, f"See the title\n{cell}")


@pytest.mark.parametrize(
    "form", ["Overall{}", "comment-star star{}", "Arvosana {}/5", "{}.0 star rating"]
)
def test_a_rating_may_have_a_label(read, form):
    (review,) = read("a.csv", f"review_rating,text\n{form.format(4)},Good")
    assert review.rating == 4


@pytest.mark.parametrize(
    ("column", "cell"),
    [("merchantComment", "欢迎再来"), ("Product quality", "80.00"), ("SKU", "蓝色 L")],
)
def test_what_only_sounds_like_a_product_is_none(read, column, cell):
    (review,) = read("a.csv", f"{column},comment\n{cell},很好")
    assert (review.product_id, review.attributes.get("seller")) == (None, None)


def test_ids_that_excel_took_for_formulas_do_not_replace_each_other(read):
    reviews = read("a.csv", "review_id,text\nxY3,a\n#NAME?,b\n#NAME?,c", id_field="review_id")
    assert len({review.id for review in reviews}) == 3


@pytest.mark.parametrize(
    "written", ["/Date(1798855500000+0800)/", "2027-01-02 02:05 更新于2027-01-03 10:00"]
)
def test_times_as_travel_sites_write_them(read, written):
    (review,) = read("a.csv", f"time,text\n{written},a")
    assert review.timestamp == datetime(2027, 1, 2, 2, 5, tzinfo=UTC)


def test_a_sheet_keeps_its_margins_and_long_numbers(read):
    content = workbook([[], [None, "id", "评论"], [None, 1234567890123456, "很好"]])
    (review,) = read("a.xlsx", content, text_field="3")
    assert (review.id, review.text) == ("1234567890123456", "很好")


def test_an_array_of_texts(read):
    assert outline(read("a.json", json.dumps(TEXTS))) == TEXTS


def test_typed_cells_and_all_sheets(read):
    header = ["商品编号", "评论时间", "评论内容"]
    content = workbook([header, [1001, datetime(2027, 1, 2, 10), 2333]], [header, ["b"]])
    first, second = read("a.xlsx", content, timezone="Asia/Shanghai")
    assert (first.product_id, first.text) == ("1001", "2333")
    assert first.timestamp == datetime(2027, 1, 2, 2, tzinfo=UTC)
    assert (second.product_id, second.text) == ("b", "")
    assert first.id != second.id


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.jsonl",
            'oops\n{"text": "a"}\n\n{"x": 1}\n[]\n{"text": "c"}',
            [("malformed_json", "1"), "a", ("missing_text", "4"), ("not_an_object", "5"), "c"],
        ),
        (
            "a.json",
            '[{"text": "a"},\n {"text": oops}, 5,\n{"text": "b"}]',
            ["a", ("malformed_json", "2:2"), ("not_an_object", "2:18"), "b"],
        ),
        ("a.json", '[{"text": "a"},', ["a", ("malformed_json", "")]),
        ("a.json", '[{"text": "a"}, {"te', ["a", ("malformed_json", "1:17")]),
        (
            "a.csv",
            'id,text\n1,"open\n2,b\n3,"c"\n4,x,y\n5\n6,"d\ne"\n7,"end',
            [("bad_row", "2"), "b", "c", ("bad_row", "5"), ("missing_text", "6"), "d\ne",
             ("bad_row", "9")],
        ),
        ("a.tsv", 'id\ttext\n1\t"good" buy\n2\t"so\n3\tc', ['"good" buy', '"so', "c"]),
        ("a.csv", "text\ngood, cheap", ["good, cheap"]),
        ("a.csv", 'id, text\n1, "a, b"', ["a, b"]),
        ("a.csv", "a,b\n1,2\n3,4", [("missing_text", "")]),
        ("a.csv", "text,text\n1,2", [("bad_file", "1")]),
        ("a.csv", "", []),
        ("a.xlsx", b"PK\x03\x04 cut short", [("bad_file", "")]),
        ("a.jsonl.gz", gzip.compress(JSON_LINES.encode())[:-9], [("bad_file", "")]),
    ],
)  # fmt: skip
def test_a_bad_record_is_named_and_costs_only_itself(read, name, content, expected):
    assert outline(read(name, content)) == expected


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("a.txt", "a\nBIG\nb", "2"),
        ("a.csv", "text\na\nBIG\nb", "3"),
        ("a.jsonl", '{"text":"a"}\n{"text":"BIG"}\n{"text":"b"}', "2"),
        ("a.json", '[{"text":"a"},\n{"text":"BIG"},{"text":"b"}]', "2:1"),
    ],
)
def test_an_oversized_record_is_passed_over(read, name, content, line):
    items = read(name, content.replace("BIG", "x" * 90_000), max_record_bytes=20_000)
    assert outline(items) == ["a", ("oversized", line), "b"]


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-8-sig", "utf-32"])
@pytest.mark.parametrize("copies", [1, 50_001])
def test_the_encoding_is_recognised(tmp_path, encoding, copies):
    texts = ["电池很差", "同", "屏幕很清晰"]
    assert "同".encode("gbk").decode(), "this line alone would pass for UTF-8"
    (tmp_path / "a.txt").write_text("\n".join(texts * copies), encoding)
    assert outline(islice(read_reviews(tmp_path / "a.txt", InputOptions()), 3)) == texts


def test_the_setting_overrides_the_encoding(read):
    texts = ["電池很差", "螢幕很清晰"]
    content = "\n".join(texts).encode("big5")
    assert outline(read("a.txt", content, encoding="big5")) == texts
    (error,) = read("a.txt", content, encoding="utf-8")
    assert (error.cause, "--encoding" in str(error)) == ("bad_encoding", True)


def test_one_damaged_line_costs_only_itself(read):
    content = "很好\n".encode() + b"\xff\xfe\n" + "很差".encode()
    assert outline(read("a.txt", content)) == ["很好", ("bad_encoding", "2"), "很差"]


def test_lasting_ids_follow_the_contents_of_a_file(read):
    def ids(name, content, **options):
        return {review.id for review in read(name, content, lasting_ids=True, **options)}

    first = ids("mon/a.txt", "很好\n很好")
    assert len(first) == 2
    assert first < ids("mon/a.txt", "很好\n很好\n很差")
    assert first == ids("moved/b.txt", "很好\n很好")
    assert not first & ids("tue/a.txt", "一般\n很好")
    assert not first & ids("mon/a.txt", "一般\n不错")
    monday = ids("a.csv", "text,time\n很好,2027-01-04")
    assert monday == ids("a.csv", "text,time\n很好,2027-01-04", timezone="Asia/Shanghai")
    assert monday != ids("a.csv", "text,time\n很好,2027-01-05")


def test_an_array_is_not_held_in_memory(tmp_path):
    path = tmp_path / "a.json"
    path.write_text(json.dumps([{"text": "a" * 2_000}] * 5_000))
    tracemalloc.start()
    count = sum(1 for _ in read_reviews(path, InputOptions(max_record_bytes=100_000)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 5_000
    assert peak < path.stat().st_size / 3


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text('a好 ,;\t"\\[]{}\n\r', max_size=12), min_size=1, max_size=5))
def test_any_text_comes_back_exactly(tmp_path_factory, texts):
    records = [{"id": str(n), "text": text} for n, text in enumerate(texts)]
    folder = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_files, "_CHUNK", 3)
        for name, content in [("t.json", json.dumps(records)), ("t.csv", table(records=records))]:
            (folder / name).write_bytes(content.encode())
            assert outline(read_reviews(folder / name, InputOptions())) == texts


def test_a_mistyped_column_is_not_passed_over(read):
    (error,) = read("a.csv", table(), id_field="idd")
    assert "no column is named 'idd'" in str(error)


ITEMS = [{"id": "r0", "content": "很好"}, {"id": "r1", "content": "太差"}]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    ("wrapper", "product"),
    [
        ({"code": 0, "message": "ok", "data": {"list": ITEMS}}, None),
        ({"id": "p", "title": "Kettle", "description": "It boils", "reviews": ITEMS}, "p"),
        ({"products": [{"asin": "p", "reviews": ITEMS}, {"asin": "q", "reviews": []}]}, "p"),
        ([{"sku": "p", "comments": ["很好", "太差"]}], "p"),
        ({"B01": ITEMS}, "B01"),
        ({"reviews": {"71": ITEMS[0], "72": ITEMS[1]}}, None),
        ({"msg": "成功", "data": {"comment_score": 4.6, "comments": ITEMS}}, None),
        ([{"msg": item["content"], "score": 1, "replies": ITEMS[:1]} for item in ITEMS], None),
        ({"0": ITEMS[0], "1": ITEMS[1]}, None),
        ({"data": {"0": ITEMS[0], "1": ITEMS[1]}}, None),
        ({"content": ["很好", "太差"], "sku": ["p", "p"]}, "p"),
        ([{"content": ["很好"], "sku": ["p"]}, {"content": ["太差"], "sku": ["p"]}], "p"),
        ({"columns": ["sku", "content"], "data": [["p", "很好"], ["p", "太差"]]}, "p"),
        ({"feed": {"entry": [{"content": {"label": item["content"]}} for item in ITEMS]}}, None),
        ({"content": {"0": "很好", "1": "太差"}, "sku": {"0": "p", "1": "p"}}, "p"),
        ([item | {"replies": [{"content": "谢谢"}], "comments": []} for item in ITEMS], None),
    ],
)
def test_reviews_inside_a_larger_object(read, wrapper, product, indent):
    reviews = read("a.json", json.dumps(wrapper, indent=indent), max_record_bytes=150)
    assert [(r.text, r.product_id) for r in reviews] == [("很好", product), ("太差", product)]
    assert reviews[0].id != reviews[1].id


def test_two_columns_of_prose_stop_the_file_and_both_remedies_work(read):
    content = "q1,q2\nThe lid broke off at once,The box was torn open\nIt is loud,It came late\n"
    (error,) = read("a.csv", content)
    assert "--field 'text=q1+q2'" in str(error)
    assert outline(read("a.csv", content, text_field="q2"))[1] == "It came late"
    assert outline(read("a.csv", content, text_field="q1+q2"))[1] == "It is loud\nIt came late"
    assert outline(read("a.csv", content, text_field="2"))[1] == "It came late"


def test_votes_are_never_scored_as_text(read):
    assert outline(read("a.csv", "rating,feedback\n5,1\n4,1\n1,0")) == [("missing_text", "")]


def test_what_was_taken_is_said_in_one_line(read, caplog):
    read("a.csv", "评论,商品ID,买家\n很好,7,甲".encode("gbk"))
    read("b.jsonl", JSON_LINES)
    (line,) = caplog.messages
    assert line.endswith("a.csv is read with text=评论, product_id=商品ID, encoding=gb18030")


def test_one_date_far_down_settles_the_order(read):
    rows = "date,text\n" + "02/01/2026 10:05,a\n" * 1_500
    assert read("a.csv", rows + "13/01/2026 10:05,a")[0].timestamp.month == 1
    assert read("a.csv", rows + "01/13/2026 10:05,a")[0].timestamp.month == 2
    assert "'%m/%d/%Y %H:%M' or '%d/%m/%Y %H:%M'" in str(read("a.csv", rows)[0])
    both = read("a.csv", "date,text\n02/01/2026,a\n13/01/2026,b\n01/13/2026,c")
    assert outline(both) == [("bad_timestamp", "2"), "b", "c"]


def test_a_follow_up_may_be_dated_from_its_review(read):
    _, later = read("a.csv", "时间,初评,追评,追评时间\n2026-11-02,很好,坏了,7天后追评")
    assert (later.text, later.timestamp.day) == ("坏了", 9)


def test_rows_of_units_and_totals_are_no_reviews(read):
    assert outline(read("a.csv", "id,rating,text\n,-,\n1,5,a\nTotal,5,")) == ["a"]


WORDS = st.lists(
    st.sampled_from(["lid", "很好", "é", '"', ",", "\n", "\t", "😡", "12"]), max_size=4
)
FORMS = ["%Y-%m-%d %H:%M", "%Y/%m/%d %H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p",
         "%Y年%m月%d日 %H:%M", "Posted on %B %d, %Y at %H:%M", "%d-%b-%y %H:%M"]  # fmt: skip


@settings(derandomize=True, max_examples=80, deadline=None)
@given(
    st.lists(st.tuples(WORDS, st.integers(0, 400_000), st.integers(1, 5)), max_size=4),
    st.permutations(range(6)),
    st.sampled_from(FORMS),
    st.sampled_from([",", ";", "\t", "jsonl", "xlsx", "parquet"]),
)
def test_a_table_reads_alike_in_any_form_and_order(tmp_path_factory, drawn, order, form, kind):
    start = datetime(2025, 1, 31, tzinfo=UTC)  # The 31st settles the order.
    expected = [
        (f"R{n}", "p", " ".join(["It broke", *words, "."]), start + timedelta(minutes=later), stars)
        for n, (words, later, stars) in enumerate([([], 0, 3), *drawn])
    ]
    header = ["Review ID", "itemId", "cus_comment", "Posted", "Stars", "Helpful votes"]
    rows = [header, *([*row[:3], row[3].strftime(form), row[4], 1] for row in expected)]
    header, *rows = ([row[place] for place in order] for row in rows)
    records = [dict(zip(header, row, strict=True)) for row in rows]
    path = tmp_path_factory.getbasetemp() / f"table.{kind if len(kind) > 1 else 'csv'}"
    if kind == "parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), path)
    elif kind == "xlsx":
        path.write_bytes(workbook([header, *rows]))
    else:
        lines = "\n".join(map(json.dumps, records))
        path.write_bytes((lines if kind == "jsonl" else table(kind, header, records)).encode())
    reviews = read_reviews(path, InputOptions())
    assert [(r.id, r.product_id, r.text, r.timestamp, r.rating) for r in reviews] == expected


PIECES = ['"', ",", "\t", "\n", "{", "}", "[", "]", ":", "text", "id", "1", "date", "1/2/26", "好",
          '"reviews":', '"text":"a"', '"op":"d"', '"before":', '"payload":',
          "null", '"0":', "追评"]  # fmt: skip


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25), st.sampled_from(["csv", "json", "txt"]))
def test_any_file_gives_reviews_or_named_refusals(tmp_path_factory, pieces, suffix):
    path = tmp_path_factory.getbasetemp() / f"any.{suffix}"
    path.write_bytes("".join(pieces).encode())
    for item in read_reviews(path, InputOptions(), lasting_ids=True):
        if isinstance(item, BadRecord):
            assert "damaged" not in item.message, "a slip in a reader is reported as damage"
        else:
            assert item.id


def test_a_title_counts_in_a_table_without_a_header(read):
    text = "the lid came off in the first week and the maker never wrote back to us about it"
    rows = [f'1,Ann Lee,Broke in a week,"First {text}"', f'2,Bo Wu,Not worth the money,"So {text}"']
    assert read("a.csv", "\n".join(rows))[0].text == f"First {text}\nBroke in a week"


def test_plain_lines_are_read_whatever_the_text_field(read):
    assert outline(read("a.txt", "很好", text_field="review.body")) == ["很好"]
