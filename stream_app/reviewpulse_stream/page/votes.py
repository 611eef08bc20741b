"""A board that is fed from the aggregates' topic, and answers in the page's form."""

from aiokafka import ConsumerRecord

from reviewpulse.records.aggregate import Aggregate
from reviewpulse_stream.page.board import Board
from reviewpulse_stream.page.database import Database
from reviewpulse_stream.page.tables import Period, Reply, decoded


class VoteTable(Board):
    """The page's copy of the aggregates topic."""

    def __init__(self, period: Period, database: Database) -> None:
        super().__init__(database)
        self._period = period

    def take(self, records: list[ConsumerRecord]) -> None:
        self.update(decoded(records, Aggregate))

    def tidy(self) -> float:
        self.forget_before(self._period.start())
        return self._period.first_news()

    def overview(self, since: int, category: str | None) -> Reply:
        return {"aspects": self.aspects(since, "category", category)}

    def product(self, since: int, product: str) -> Reply:
        return {"aspects": self.aspects(since, "product", product)}

    def worst(self, since: int, group: str | None) -> Reply:
        return {"products": self.products(since, group), "count": self.count_products(since)}

    def matches(self, since: int, text: str) -> Reply:
        names = "product_id", "negative", "votes"
        return {"matches": [dict(zip(names, row, strict=True)) for row in self.search(since, text)]}
