import random
from collections import Counter
from datetime import UTC, datetime, timedelta

from reviewpulse.records.aggregate import Aggregate
from reviewpulse_stream.page.overview import Standings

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


def ranking(cells, **limit):
    standings = Standings(**limit)
    for one in cells:
        standings.update(one)
    return standings.products()


def test_the_last_value_of_a_key_is_the_truth():
    (row,) = ranking(
        [cell("a", 0, 1, 1), cell("a", 1, 0, 9), cell("a", 0, 2, 3), cell("a", 1, 0, 0)]
    ).rows
    assert (row.positive, row.negative, row.trend) == (2, 3, [(3, 5)])
    assert ranking([cell("a", 0, 1, 1), cell("a", 0, 0, 0)]) is None


def test_neither_a_best_seller_nor_a_single_complaint_ranks_worst():
    cells = [cell("popular", 0, 2000, 40), cell("one-off", 0, 0, 1), cell("happy", 0, 9, 0)]
    cells += [cell("faulty", 0, 5, 20), cell("faulty", 0, 5, 9, "screen")]
    rows = ranking(cells).rows
    assert [(row.product_id, row.group) for row in rows[:1]] == [("faulty", "battery")]
    assert {row.product_id for row in rows[1:]} == {"popular", "one-off"}


def test_a_full_board_shortens_its_period_and_stays_exact():
    chance = random.Random(1)
    cells = [
        cell(
            f"p{chance.randrange(8)}",
            chance.randrange(50),
            chance.randrange(3),
            chance.randrange(3),
        )
        for _ in range(2_000)
    ]
    shown = ranking(cells, max_cells=100)
    expected = Counter()
    for one in {one.key(): one for one in cells if one.window_start >= shown.start}.values():
        expected[one.product_id] += one.negative
    assert shown.start > START
    assert not shown.partial
    assert {row.product_id: row.negative for row in shown.rows} == expected


def test_one_window_that_does_not_fit_is_marked():
    shown = ranking([cell(f"p{n}", 0, 0, 1) for n in range(30)], max_cells=10)
    assert (shown.subjects, shown.partial) == (10, True)


def test_a_rise_is_placed_and_steady_rates_show_none():
    chance = random.Random(2)

    def history(rate_at):
        negatives = [sum(chance.random() < rate_at(hour) for _ in range(20)) for hour in range(24)]
        return ranking(cell("a", hour, 20 - n, n) for hour, n in enumerate(negatives)).rows[0]

    assert history(lambda hour: 0.1 if hour < 15 else 0.7).rise.since == START + timedelta(hours=15)
    assert history(lambda hour: 0.7 if hour < 15 else 0.1).rise is None
    assert sum(history(lambda _: 0.2).rise is not None for _ in range(100)) <= 1
