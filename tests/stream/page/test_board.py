import random
from collections import Counter
from datetime import UTC, datetime, timedelta

from reviewpulse.records.aggregate import Aggregate
from reviewpulse_stream.page.board import Board
from reviewpulse_stream.page.database import Database

START = datetime(2027, 1, 1, tzinfo=UTC)


def cell(product, hour, positive, negative, group="battery"):
    return Aggregate(
        schema=1,
        scope="product",
        product_id=product,
        group=group,
        window_start=START + timedelta(hours=hour),
        window_end=START + timedelta(hours=hour + 1),
        positive=positive,
        neutral=0,
        negative=negative,
        mean_intensity=0,
    )


def board_of(cells):
    board = Board(Database())
    board.update(cells)
    return board


def ranking(cells):
    return board_of(cells).products()


def hours_in(hours):
    return (START + timedelta(hours=hours)).timestamp()


def test_the_last_value_of_a_key_is_the_truth():
    board = board_of([cell("a", 0, 1, 1), cell("a", 1, 0, 9)])
    board.update([cell("a", 0, 2, 3), cell("a", 1, 0, 0)])
    (row,) = board.products().rows
    assert (row.positive, row.negative, row.trend) == (2, 3, [(3, 5), (0, 0)])
    board.update([cell("a", 0, 0, 0)])
    assert (board.products().rows, board.count_products(0)) == ([], 0)


def test_neither_a_best_seller_nor_a_single_complaint_ranks_worst():
    cells = [cell("popular", 0, 2000, 40), cell("one-off", 0, 0, 1), cell("happy", 0, 9, 0)]
    cells += [cell("faulty", 0, 5, 20), cell("faulty", 0, 5, 9, "screen")]
    cells += [cell("faulty", 0, 0, 50, "other")]
    rows = ranking(cells).rows
    assert [(row.product_id, row.group) for row in rows[:1]] == [("faulty", "battery")]
    assert {row.product_id for row in rows[1:]} == {"popular", "one-off"}


def test_every_period_equals_a_recount():
    chance, board, latest = random.Random(1), board_of([]), {}
    products = ["a", "A", "1", "1.0", "01", "it's", "%", "a\0b", "商品😀"]
    for _ in range(8):
        cells = [
            cell(chance.choice(products), *map(chance.randrange, (100, 3, 3)), chance.choice("xy"))
            for _ in range(600)
        ]
        board.update(cells)
        latest |= {one.key(): one for one in cells}
    board.forget_before(hours_in(10))

    for since in (10, 37, 99):
        for product in products:
            expected = Counter()
            for one in latest.values():
                if one.product_id == product and one.window_start.timestamp() >= hours_in(since):
                    expected.update(
                        {(one.group, "-"): one.negative, (one.group, "+"): one.positive}
                    )
            found = Counter()
            for row in board.aspects(hours_in(since), "product", product).rows:
                found.update({(row.group, "-"): row.negative, (row.group, "+"): row.positive})
                assert tuple(map(sum, zip(*row.trend, strict=True))) == (row.negative, row.votes)
            assert found == expected


def test_one_group_ranks_its_own_products():
    board = board_of(
        [cell("a", 0, 0, 9), cell("a", 0, 0, 1, "screen"), cell("b", 0, 0, 2, "screen")]
    )
    rows = board.products(group="screen").rows
    assert [(row.product_id, row.negative) for row in rows] == [("b", 2), ("a", 1)]


def test_search_puts_the_closest_first_and_has_no_wildcards():
    board = board_of(cell(name, 0, 2, 1) for name in ["x-sku-1", "SKU-10", "sku-1", "50%", "水壶"])
    assert board.search(0, "sku-1") == [["sku-1", 1, 3], ["SKU-10", 1, 3], ["x-sku-1", 1, 3]]
    assert [[row[0] for row in board.search(0, text)] for text in "%_壶"] == [["50%"], [], ["水壶"]]


def test_the_file_has_no_name_to_leave_behind(tmp_path):
    Board(Database.on_disk(tmp_path)).update([cell("a", 0, 1, 1)])
    assert list(tmp_path.iterdir()) == []


def test_a_rise_is_placed_and_steady_rates_show_none():
    chance = random.Random(2)

    def history(rate_at):
        negatives = [sum(chance.random() < rate_at(hour) for _ in range(20)) for hour in range(24)]
        return ranking(cell("a", hour, 20 - n, n) for hour, n in enumerate(negatives)).rows[0]

    assert history(lambda hour: 0.1 if hour < 15 else 0.7).rise.since == START + timedelta(hours=15)
    assert history(lambda hour: 0.7 if hour < 15 else 0.1).rise is None
    assert sum(history(lambda _: 0.2).rise is not None for _ in range(100)) <= 1
