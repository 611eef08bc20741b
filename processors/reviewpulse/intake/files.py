"""Reviews from a file of any supported kind, one at a time."""

import gzip
import hashlib
import re
import shutil
import sys
import tempfile
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from io import BufferedReader
from pathlib import Path
from typing import IO, cast
from zipfile import BadZipFile

import msgspec

from reviewpulse.intake.decoder import ReviewDecoder
from reviewpulse.intake.errors import BadRecord, bad_encoding
from reviewpulse.intake.fields import FieldFinder
from reviewpulse.intake.json_files import json_items, json_lines
from reviewpulse.intake.options import InputOptions
from reviewpulse.intake.source import Entry, TextSource, plain_lines
from reviewpulse.intake.tables import csv_records, find_header, xlsx_records
from reviewpulse.intake.values import read_text
from reviewpulse.records.review import Review

STDIN = Path("-")

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_ITEMS = re.compile(r'\s*(\[\s*[{"\]]|\{[ \t]*[\r\n]+\s*")')
_JSON_LINE = re.compile(r'^[ \t]*\{\s*"', re.MULTILINE)
# openpyxl lets the errors of its zip and XML readers through.
_DAMAGED = (EOFError, zlib.error, BadZipFile, KeyError, SyntaxError, ValueError)


def read_reviews(
    path: Path, options: InputOptions, *, lasting_ids: bool = False
) -> Iterator[Review | BadRecord]:
    """Every record of a file in order, as a review or as the reason that it is not one.

    A review without an id is named by its position, such as `shop.csv:12`. With `lasting_ids`
    the name also tells it from whatever another run reads, for reviews that outlive this one.
    """
    name = "stdin" if path == STDIN else str(path).encode(errors="replace").decode()
    identify = _lasting_ids(path) if lasting_ids else lambda place, _: f"{name}:{place}"
    for place, record, review in read_placed(path, options):
        if isinstance(review, BadRecord):
            yield review.at(f"{name}, line {place}" if place else name)
        elif review.id is None:
            yield msgspec.structs.replace(review, id=identify(place, record))
        else:
            yield review


def read_placed(
    path: Path, options: InputOptions
) -> Iterator[tuple[str, object, Review | BadRecord]]:
    """Each record's position, parsed form and review. A fault of the whole file comes last."""
    decoder = ReviewDecoder(options)
    try:
        with ExitStack() as stack:
            for place, record in _entries(path, options, decoder.fields, stack):
                try:
                    yield place, record, _review(record, decoder)
                except BadRecord as error:
                    yield place, record, error
    except BadRecord as error:
        yield error.place, None, error
    except UnicodeError:
        yield "", None, bad_encoding(options.encoding)
    except OSError as error:
        yield "", None, BadRecord("bad_file", f"cannot be read: {error.strerror or error}")
    except _DAMAGED as error:
        yield "", None, BadRecord("bad_file", f"damaged or cut short: {error}")


def _review(record: object, decoder: ReviewDecoder) -> Review | BadRecord:
    if isinstance(record, BadRecord):
        return record
    if isinstance(record, str):
        return Review(text=read_text(record))
    return decoder.from_record(record)


def _entries(
    path: Path, options: InputOptions, fields: FieldFinder, stack: ExitStack
) -> Iterator[Entry]:
    # Opening the descriptor anew leaves standard input open when the reader is dropped.
    file = sys.stdin.fileno() if path == STDIN else path
    stream = stack.enter_context(open(file, "rb", closefd=path != STDIN))  # noqa: SIM115
    if stream.peek(2).startswith(b"\x1f\x8b"):
        stream = cast(BufferedReader, gzip.GzipFile(fileobj=stream))
    magic = stream.peek(4)[:4]
    if magic == b"PK\x03\x04":
        return xlsx_records(_seekable(stream, stack), fields)
    if magic == b"\xd0\xcf\x11\xe0":
        raise BadRecord("bad_file", "an old or encrypted Excel file; save it as xlsx or CSV")

    source = TextSource(stream, options)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".csv", ".tsv"):
        return csv_records(source, fields)
    if _JSON_ITEMS.match(source.head):
        return json_items(source)
    top = source.head.lstrip().splitlines()[:3]
    if suffix in _JSON_SUFFIXES or _JSON_LINE.search("\n".join(top)):
        return json_lines(source)
    return csv_records(source, fields) if find_header(top[:1], fields) else plain_lines(source)


def _seekable(stream: IO[bytes], stack: ExitStack) -> IO[bytes]:
    if isinstance(stream, BufferedReader) and stream.seekable():
        return stream
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    return copy


def _lasting_ids(path: Path) -> Callable[[str, object], str]:
    """Ids that are equal only for the same record at the same place in the same file.

    So a file can be sent again after a fix, while tomorrow's export under the same name adds to
    today's. A pipe has no past, so all that it brings is new.
    """
    origin = bytes(path.resolve()) if path != STDIN and path.is_file() else uuid.uuid4().bytes

    def identify(place: str, record: object) -> str:
        # The record as written, so that a change of settings makes no new review.
        digest = hashlib.blake2b(origin + msgspec.json.encode(record), digest_size=8).hexdigest()
        return f"{digest}:{place}"

    return identify
