"""A spreadsheet of the least certain mentions, for a person to correct.

A row is one mention, given by its words, since nobody can type character offsets. All mentions of
a sentence go out together, because the tagger also learns from what is not marked.
"""

import heapq
import re
from collections.abc import Iterable, Iterator
from typing import IO

from reviewpulse.analyzer import Analyzer
from reviewpulse.bundle.folder import LANGUAGES
from reviewpulse.privacy import mask
from reviewpulse.records.result import Mention
from reviewpulse.records.review import Review
from reviewpulse_train.data.corpus import segment_reviews
from reviewpulse_train.data.splits import fingerprint, side_of

_WIDTHS = {"text": 70, "aspect": 16, "opinion": 26, "polarity": 11, "checked": 10, "confidence": 12}
_LONGEST_SENTENCE = 300
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# A cell that starts so becomes a formula once the sheet is saved as CSV and opened again.
_FORMULA_START = re.compile(r"^[\s=+\-@＝＋－＠'\"]+")

Sentence = tuple[str, list[Mention]]


def least_certain(
    analyzer: Analyzer, batches: Iterable[list[Review]], count: int
) -> list[Sentence]:
    """The sentences with the lowest confidence in any mention, lowest first."""
    kept: dict[int, tuple[float, Sentence]] = {}
    for batch in batches:
        texts = list(_sentences(analyzer, batch))
        for text, result in zip(texts, analyzer.analyze(texts), strict=True):
            if result.mentions:
                lowest = min(mention.confidence for mention in result.mentions)
                kept[fingerprint(text)] = lowest, (text, result.mentions)
        kept = dict(heapq.nsmallest(count, kept.items(), key=lambda item: (item[1][0], item[0])))
    return [sentence for _, sentence in kept.values()]


def _sentences(analyzer: Analyzer, batch: list[Review]) -> Iterator[str]:
    # A sentence of a review that is kept for comparisons must not be trained on either.
    reviews = [
        Review(text=mask(review.text))
        for review in batch
        if not review.deleted and side_of(review.text) != "comparison"
    ]
    pairs = list(zip(reviews, analyzer.languages(reviews), strict=True)) if reviews else []
    for language in LANGUAGES:
        if its_reviews := [review for review, its in pairs if its == language]:
            text = segment_reviews(its_reviews, language)
            spans = text.source.origins[text.spans(text.sentence_bounds)].tolist()
            for review, first, end in zip(
                its_reviews, text.review_bounds, text.review_bounds[1:], strict=False
            ):
                for start, stop in spans[first:end]:
                    if stop - start <= _LONGEST_SENTENCE:
                        yield _inert(review.text[start:stop])


def _inert(text: str) -> str:
    return _FORMULA_START.sub("", _UNPRINTABLE.sub(" ", text)).rstrip()


def write_sheet(sentences: list[Sentence], file: IO[bytes]) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "mentions", "A2"
    sheet.append(list(_WIDTHS))
    for cell, width in zip(sheet[1], _WIDTHS.values(), strict=True):
        cell.font = Font(bold=True)
        sheet.column_dimensions[cell.coordinate[0]].width = width
    row = 1
    for number, (text, mentions) in enumerate(sentences):
        for mention in mentions:
            words = [
                _inert(text[slice(*span)]) if span else None
                for span in (mention.aspect_span, mention.opinion_span)
            ]
            row += 1
            for column, value in enumerate([text, *words, mention.polarity, None], 1):
                entry = sheet.cell(row, column, value)
                entry.data_type, entry.number_format = "s", "@"
                entry.alignment = Alignment(wrap_text=True, vertical="top")
                if number % 2:
                    entry.fill = PatternFill("solid", fgColor="EEF2F7")
            sheet.cell(row, len(_WIDTHS), mention.confidence)
    for letter, choices in (("D", "positive,neutral,negative,none"), ("E", "yes,no")):
        rule = DataValidation(type="list", formula1=f'"{choices}"', allow_blank=True)
        rule.add(f"{letter}2:{letter}{2 * row}")
        sheet.add_data_validation(rule)
    book.save(file)
