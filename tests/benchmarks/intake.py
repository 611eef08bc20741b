"""CPU time of reading reviews: python tests/benchmarks/intake.py REVIEWS.jsonl[.gz]"""

import csv
import json
import sys
import tempfile
import time
from pathlib import Path

import openpyxl

from reviewpulse.intake.decoder import ReviewDecoder
from reviewpulse.intake.files import read_reviews
from reviewpulse.intake.options import InputOptions
from reviewpulse.privacy import mask
from reviewpulse.records.review import Review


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


if __name__ == "__main__":
    main(Path(sys.argv[1]))
