"""What a person is told, in both languages."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import TYPE_CHECKING, Literal
from urllib.parse import quote

from reviewpulse.records.alert import ALL_CATEGORIES, Alert
from reviewpulse_stream.settings import Language

if TYPE_CHECKING:
    from reviewpulse.reporting.records import Report

_WORDS = {
    "critical": {"en": "Critical", "zh": "严重"},
    "warning": {"en": "Warning", "zh": "警告"},
    "safety": {"en": "Safety", "zh": "安全问题"},
    "several": {"en": "Several categories", "zh": "多个品类"},
    "ended": {"en": "This alert has ended since.", "zh": "此告警现已结束。"},
    "id": {"en": "Alert {}", "zh": "告警 {}"},
    "summary": {"en": "{:,} alerts, {:,} critical", "zh": "{:,} 条告警，其中 {:,} 条严重"},
    "summed": {
        "en": "So many came at once that they are summed up, the gravest first.",
        "zh": "告警过多，已合并发送，严重的在前。",
    },
    "more": {"en": "… and {:,} more", "zh": "……另有 {:,} 条"},
    "test": {"en": "Test", "zh": "测试"},
    "tested": {"en": "Alerts will arrive here.", "zh": "告警将发送到这里。"},
    "week": {"en": "Weekly report, {} to {}", "zh": "周报 {} 至 {}"},
    "totals": {
        "en": "Reviews: {:,}. With a complaint: {:,}. Reports of danger: {:,}.",
        "zh": "评论 {:,} 条，其中 {:,} 条有抱怨，{:,} 条报告危险。",
    },
    "no reviews": {"en": "There were no reviews.", "zh": "本周没有评论。"},
    "problem": {"en": "{}: {:,} ({:.1%})", "zh": "{}：{:,} 条（{:.1%}）"},
    "higher": {"en": ", up from {:.1%}", "zh": "，高于上周的 {:.1%}"},
    "lower": {"en": ", down from {:.1%}", "zh": "，低于上周的 {:.1%}"},
}

_CONTROLS = re.compile(
    "[\\s\0-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]+"
)
# An underscore inside a word is no markup. Nor is an ampersand that starts no entity.
_MARKUP = re.compile(r"[@<>*~`\[\]{}\\|#]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|:(?=//)")
_DOMAIN_DOT = re.compile(r"(?<=\w)\.(?=[A-Za-z]{2})")
_FULL_WIDTH = 0xFEE0
_HEADLINE, _QUOTE, _NAME = 400, 240, 60
_DIGEST_PROBLEMS = 10


def inert(text: str, most: int) -> str:
    """One line of at most so many characters, which no service takes for markup or a mention.

    Each service has escapes of its own, or none. So look-alike characters replace the signs.

    >>> inert("<!channel> see *this*: https://a.example", 50)
    '＜!channel＞ see ＊this＊: https：//a․example'
    """
    line = _CONTROLS.sub(" ", text).strip()
    line = line if len(line) <= most else line[: most - 1] + "…"
    line = _MARKUP.sub(lambda sign: chr(ord(sign[0]) + _FULL_WIDTH), line)
    return _DOMAIN_DOT.sub("\N{ONE DOT LEADER}", line)


@dataclass(frozen=True, kw_only=True)
class Message:
    """One notification. Whatever it has from a review has been through `inert`."""

    title: str
    lead: str
    details: Sequence[str] = ()
    """Lines, of which a service gets as many as it has room for."""
    more: str = ""
    """A line for the number of details that are left out."""
    footer: str = ""
    link: str | None = None
    level: Literal["info", "warning", "failure"] = "info"
    """Apprise's name for it, which sets the colour."""
    attachment: tuple[str, str] | None = None
    """The name and the text of an HTML file."""

    def body(self, details: int, markdown: bool = False) -> str:
        left_out = len(self.details) - details
        more = self.more.format(left_out) if left_out else ""
        link = f"[{self.link}]({self.link})" if self.link and markdown else self.link
        lines = [self.lead, *self.details[:details], more, self.footer, link]
        return ("\n\n" if markdown else "\n").join(filter(None, lines))


class Composer:
    """Writes messages in one language, with links to one page."""

    def __init__(self, language: Language, page_url: str | None) -> None:
        self._language = language
        self._page = page_url and page_url.rstrip("/") + "/"

    def alert(self, alert: Alert, *, quotes: bool = True) -> Message:
        subject = alert.product_name or alert.product_id or alert.category
        if subject == ALL_CATEGORIES:
            subject = self._say("several")
        names = [s.name_zh if self._language == "zh" else s.name for s in alert.signals[:1]]
        names = [self._say("safety")] if alert.kind == "safety" else names
        details = [f"“{inert(each.text, _QUOTE)}”" for each in alert.quotes if quotes]
        return Message(
            title=_title(self._say(alert.severity), subject, *names),
            lead=self._headline(alert),
            details=details if alert.state == "firing" else [self._say("ended")],
            footer=self._say("id", inert(alert.id, _NAME)),
            link=self._page and f"{self._page}#/alert?id={quote(alert.id)}",
            level="failure" if alert.severity == "critical" else "warning",
        )

    def summary(self, alerts: Sequence[Alert]) -> Message:
        critical = sum(alert.severity == "critical" for alert in alerts)
        return Message(
            title=_title(self._say("summary", len(alerts), critical)),
            lead=self._say("summed"),
            details=[f"• {self._headline(each)} ({inert(each.id, _NAME)})" for each in alerts],
            more=_WORDS["more"][self._language],
            link=self._page,
            level="failure" if critical else "warning",
        )

    def test(self) -> Message:
        return Message(title=_title(self._say("test")), lead=self._say("tested"), link=self._page)

    def digest(self, first: date, category: str, report: "Report | None") -> Message:
        from reviewpulse.reporting.html import render

        title = _title(self._say("week", first, first + timedelta(6)), category)
        if report is None:
            return Message(title=title, lead=self._say("no reviews"), link=self._page)
        details = []
        for problem in report.problems[:_DIGEST_PROBLEMS]:
            name = inert(problem.names[self._language], _NAME)
            line = "• " + self._say("problem", name, problem.reviews, problem.share)
            if problem.previous_share is not None and problem.change:
                verdict = problem.change.verdict
                line += self._say(verdict, problem.previous_share) if verdict in _WORDS else ""
            details.append(line)
        return Message(
            title=title,
            lead=self._say("totals", report.reviews, report.complaining, report.dangers.in_period),
            details=details,
            link=self._page,
            attachment=(f"reviewpulse-{first}.html", render(report, self._language)),
        )

    def _headline(self, alert: Alert) -> str:
        return inert((self._language == "zh" and alert.summary_zh) or alert.summary, _HEADLINE)

    def _say(self, phrase: str, *values: object) -> str:
        return _WORDS[phrase][self._language].format(*values)


def _title(*parts: str) -> str:
    """It starts with "ReviewPulse", so a DingTalk or Feishu bot can have that as its keyword."""
    return " · ".join(["ReviewPulse", *(inert(part, _NAME) for part in parts if part)])
