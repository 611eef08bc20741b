"""CPU time of reading reviews: python tests/benchmarks/intake.py REVIEWS.jsonl[.gz]"""

import csv
import json
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import openpyxl

from reviewpulse.intake.decoder import ReviewDecoder
from reviewpulse.intake.files import read_reviews
from reviewpulse.intake.options import InputOptions
from reviewpulse.privacy import mask
from reviewpulse.records.aggregate import Aggregate
from reviewpulse.records.review import Review
from reviewpulse_stream.page.overview import Standings

START = datetime(2027, 1, 1, tzinfo=UTC)


def report(name, items):
    started = time.process_time()
    count = sum(1 for _ in items)
    print(f"{name:28}{(time.process_time() - started) / count * 1e6:8.1f} µs each, of {count:,}")


def write_files(folder, records):
    (folder / "a.jsonl").write_text("\n".join(json.dumps(r, ensure_ascii=False) for r in records))
    (folder / "a.json").write_text(json.dumps(records, ensure_ascii=False))
    rows = [list(records[0]), *(list(record.values()) for record in records)]
    with (folder / "a.csv").open("w", newline="") as out:
        csv.writer(out).writerows(rows)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(folder / "a.xlsx")


def page(products=100_000, hours=10):
    def aggregates():
        for hour in range(hours):
            start, end = START + timedelta(hours=hour), START + timedelta(hours=hour + 1)
            for n in range(products):
                yield Aggregate(
                    schema=1, scope="product", product_id=f"sku-{n}", group=f"g{(n + hour) % 30}",
                    window_start=start, window_end=end,
                    positive=n % 5, neutral=0, negative=n % 3, mean_intensity=0,
                )  # fmt: skip

    standings = Standings()
    report("page: one aggregate", map(standings.update, aggregates()))
    started = time.process_time()
    standings.products()
    print(f"page: ranking a full board  {(time.process_time() - started) * 1e3:8.0f} ms")


def main(path):
    options = InputOptions()
    texts = [r.text for r in read_reviews(path, options) if isinstance(r, Review)]
    fixed = {"product_id": "sku-1", "timestamp": "2027-01-02T10:00:00+08:00", "rating": 3}
    records = [
        {"id": f"r{n}", **fixed, "category": "phone", "text": " ".join(text.split())}
        for n, text in enumerate(texts)
    ]
    values = [json.dumps(record, ensure_ascii=False).encode() for record in records]
    report("a Kafka record", map(ReviewDecoder(options).decode, values))
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), records)
        for file in sorted(Path(folder).iterdir()):
            report(f"a record of {file.suffix}", read_reviews(file, options))
    report("masking a text", map(mask, texts))
    page()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
