import json
from pathlib import Path

import jsonschema
import msgspec
import pytest

from reviewpulse import Review
from reviewpulse.counting.aggregator import Aggregator
from reviewpulse.records.schemas import write_schemas

PUBLISHED = Path(__file__).parents[3] / "docs" / "schemas"


def contents(folder):
    return {path.stem: json.loads(path.read_bytes()) for path in folder.glob("*.json")}


def test_the_published_schemas_are_current(tmp_path):
    write_schemas(tmp_path)
    advice = "run: python -m reviewpulse.records.schemas docs/schemas"
    assert contents(PUBLISHED) == contents(tmp_path), advice


def test_real_records_fit_and_broken_ones_do_not(analyzer):
    reviews = [Review(text=text, product_id="p") for text in ("屏幕很清晰，续航太差", "很便宜", "")]
    results = analyzer.analyze(reviews)
    aggregator = Aggregator()
    aggregator.add(reviews, results)
    schemas = contents(PUBLISHED)
    for name, records, needed in [
        ("review", reviews, "text"),
        ("result", results, "mentions"),
        ("aggregate", list(aggregator.aggregates()), "negative"),
        ("counts", list(aggregator.counts()), "reviews"),
    ]:
        assert records
        for record in json.loads(msgspec.json.encode(records)):
            jsonschema.validate(record, schemas[name])
        del record[needed]
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(record, schemas[name])
