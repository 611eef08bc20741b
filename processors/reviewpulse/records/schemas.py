"""JSON Schemas of the records. `python -m reviewpulse.records.schemas DIR` writes them."""

import sys
from pathlib import Path
from typing import Any

import msgspec

from reviewpulse.records.aggregate import Aggregate, Counts
from reviewpulse.records.alert import Alert
from reviewpulse.records.model import Model
from reviewpulse.records.result import Result
from reviewpulse.records.review import Review
from reviewpulse.records.topic import Topic

RECORDS = (Review, Result, Aggregate, Counts, Alert, Topic, Model)


def json_schema(record: type[msgspec.Struct]) -> dict[str, Any]:
    schema = msgspec.json.schema(record)
    for name, definition in schema["$defs"].items():
        # A published record has every field, whatever defaults its type has for convenience.
        if name == record.__name__ and not record.__struct_config__.omit_defaults:
            definition["required"] = list(definition["properties"])
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def write_schemas(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for record in RECORDS:
        text = msgspec.json.format(msgspec.json.encode(json_schema(record))) + b"\n"
        (folder / f"{record.__name__.lower()}.json").write_bytes(text)


if __name__ == "__main__":
    write_schemas(Path(sys.argv[1]))
