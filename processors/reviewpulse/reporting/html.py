"""A report as one HTML file, with no script and nothing to fetch."""

from functools import cache
from pathlib import Path

import jinja2

from reviewpulse.reporting.records import Language, Report
from reviewpulse.reporting.wording import ARROWS, Wording, percent


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "number": "{:,}".format}
    return environment.get_template("report.html")


def render(report: Report, language: Language | None = None) -> str:
    return _template().render(report=report, say=Wording(report, language), arrows=ARROWS, zip=zip)
