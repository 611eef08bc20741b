"""Different reviews keep apart, and the same review counts once."""

import pytest

from reviewpulse.intake.files import ReviewReader
from reviewpulse.intake.options import InputOptions

HEAD = "id,product_id,date,content\n"
SHOP = HEAD + "1,a,2026-11-02,很好\n2,a,2026-11-03,太差\n"
OTHER_SHOPS = [
    SHOP.replace(",a,", ",b,"),
    HEAD + "1,a,2026-12-02,不错\n2,a,2026-12-03,一般\n",
    "id,content\n1,不错\n2,一般\n",
]


@pytest.fixture(params=["one run", "separate sends"])
def count(request, tmp_path):
    """The number of distinct reviews in these files."""

    def count(*contents, **options):
        lasting = request.param == "separate sends"
        reader, ids = ReviewReader(InputOptions(**options)), set()
        for number, content in enumerate(contents):
            path = tmp_path / f"{number}.txt"
            path.write_text(content, "utf-8")
            if lasting:
                reader = ReviewReader(InputOptions(**options), lasting_ids=True)
            ids |= {review.id for review in reader.reviews(path)}
        return len(ids)

    return count


@pytest.mark.parametrize("other", OTHER_SHOPS)
def test_two_exports_numbered_from_one_lose_nothing(count, other):
    assert count(SHOP, other) == count(SHOP, other, other) == 4


def test_nor_do_they_when_joined_or_numbered_by_page(count):
    assert count(SHOP + OTHER_SHOPS[1]) == count(SHOP + OTHER_SHOPS[1].removeprefix(HEAD)) == 4


def test_a_later_export_of_the_same_shop_replaces_the_earlier(count):
    assert count(SHOP, SHOP.replace("太差", "退款了") + "3,a,2026-11-04,还行\n") == 3


def test_edits_keep_their_ids(count):
    def line(name, text):
        return f'{{"id": "{name}", "product_id": "p", "text": "{text}"}}\n'

    first = line("r1", "a") + line("r1", "b") + line("r1", "c") + line("r2", "d")
    assert count(first, line("r2", "e") + '{"id": "r1", "deleted": true}') == 2


def test_naming_the_id_makes_it_final(count):
    assert count(SHOP, OTHER_SHOPS[0], id_field="id") == 2
    assert count(SHOP, OTHER_SHOPS[0], id_field="product_id+id") == 4


def test_an_id_that_mostly_repeats_is_no_review_id(count):
    rows = "".join(f"X{row // 13:010},2026-11-02,review number {row}\n" for row in range(424))
    assert count("id,date,text\n" + rows) == 424


def test_a_copy_without_ids_counts_once(count):
    content = "date,text\n2026-11-02,很好\n2026-11-02,很好\n"
    assert count(content, content) == 2


def test_a_fresh_export_without_ids_adds_only_its_new_rows(tmp_path):
    def ids(*rows):
        (tmp_path / "a.csv").write_text("\n".join(["序号,时间,评论,点赞数", *rows]), "utf-8")
        reader = ReviewReader(InputOptions(), lasting_ids=True)
        return {review.id for review in reader.reviews(tmp_path / "a.csv")}

    old = ids("1,2026-11-02,很好,0", "2,2026-11-01,太差,0")
    assert len(ids("1,2026-11-03,一般,0", "2,2026-11-02,很好,4", "3,2026-11-01,太差,9") - old) == 1


@pytest.mark.parametrize("buyer", ["j***n", "jd_6f2a9c01b7d4"])
def test_a_buyer_under_id_loses_no_review(count, buyer):
    rows = [f"{buyer},2026-11-02,很好", f"{buyer},2026-11-05,太差", "x,2026-11-06,一般"]
    assert count("\n".join(["id,date,content", *rows])) == 3


def test_long_exports_that_start_with_the_newest(count):
    def export(shop):
        return HEAD + "".join(f"{n},{shop},2026-11-02,第{n}条\n" for n in range(1_200, 0, -1))

    assert count(export("a"), export("b")) == 2_400


def test_a_log_of_changes_keeps_its_ids(count):
    event = '{"op": "u", "after": {"id": 1, "content": "%s"}}\n'
    assert count("".join(event % text for text in "abcd")) == 1


def test_undated_files_that_start_alike_stay_apart_in_one_send(tmp_path):
    reader, ids = ReviewReader(InputOptions(), lasting_ids=True), set()
    for name, content in [("mon", "好评\n太差"), ("tue", "好评"), ("mon", "好评\n太差")]:
        (tmp_path / name).write_text(content, "utf-8")
        ids |= {review.id for review in reader.reviews(tmp_path / name)}
    assert len(ids) == 3
