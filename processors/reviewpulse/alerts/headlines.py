"""An alert in one sentence that is enough to act on, in English or Chinese."""

import re
from typing import TYPE_CHECKING, Literal

from reviewpulse.alerts.traits import Rate
from reviewpulse.records.alert import ALL_CATEGORIES, Alert, Signal

if TYPE_CHECKING:
    from reviewpulse.aspects.taxonomy import Taxonomy

Language = Literal["en", "zh"]

_MOST_ALSO = 3
_LONGEST_NAME = 60
_BOTH_NAMES = re.compile(r"(.+?) ([\u4e00-\u9fff].*)")

_WORDING = {
    "headline": ("{who}: {what}", "{who}：{what}"),
    "and": ("; ", "；"),
    "comma": (", ", "、"),
    "several": ("Several categories", "多个品类"),
    "products": ("{count:,} products in {who}", "{who}的 {count:,} 个商品"),
    "worse": ("much worse: ", "明显恶化："),
    "problem": ("{name}", "{name}"),
    "group": ("{name} complaints", "{name}方面的投诉"),
    "votes": ("{name} complaints", "{name}方面的投诉"),
    "flood": ("bad reviews", "差评"),
    "stars": ("ratings of {stars} stars or less", "{stars} 星及以下的评价"),
    "phrase": ("“{name}”", "“{name}”"),
    "ailment": ("reports of ailments", "身体不适的反馈"),
    "new": ("new complaint ", "新问题"),
    "fell": (
        "rating fell from {usual:.1f} to {stars:.1f} stars",
        "评分从 {usual:.1f} 星降到 {stars:.1f} 星",
    ),
    "counts": (
        "{what}, {count:,} of {total:,} {reviews} since {since} ({rate}, usually {usual})",
        "{what}，{since} 以来 {total:,} 条{reviews}中有 {count:,} 条（{rate}，平时 {usual}）",
    ),
    "reviews": ("reviews", "评论"),
    "mentions": ("reviews that mention it", "提到它的评论"),
    "pace": ("{pace:,.0f} times as many a day as usual", "数量是平时的 {pace:,.0f} 倍"),
    "segment": ("in {segment}", "集中在{segment}"),
    "mostly": ("above all: {name}", "最突出的是{name}"),
    "copies": ("{count:,} are copies of one text", "其中 {count:,} 条是同一段文字的复制"),
    "also": ("also up: {names}", "同时上升：{names}"),
    "report": ("1 report of a danger{kinds}", "1 条安全问题报告{kinds}"),
    "reports": ("{count:,} reports of a danger{kinds}", "{count:,} 条安全问题报告{kinds}"),
    "kinds": (" ({kinds})", "（{kinds}）"),
    "among": (
        "{what} since {since}, among {total:,} {reviews} in all",
        "{since} 以来有 {what}，共 {total:,} 条{reviews}",
    ),
    "review": ("review", "评论"),
    "against": ("{rate}, against {usual} in {category}", "占 {rate}，{category}品类为 {usual}"),
    "harm": ("somebody was hurt", "有人受伤"),
    "harms": ("somebody was hurt in {count:,}", "其中 {count:,} 条有人受伤"),
    "recovered": ("Back to usual. ", "已恢复正常。"),
    "withdrawn": ("Edited or deleted. ", "相关评论已修改或删除。"),
    "quiet": ("Nothing new. ", "近期没有新情况。"),
    "lasted": ("No longer news. ", "持续已久，不再提醒。"),
    "superseded": ("Replaced by a newer alert. ", "已由新的告警接替。"),
    "handled": ("Resolved. ", "已处理。"),
    "false": ("Marked as false. ", "已标记为误报。"),
}
_DANGERS = {
    "fire": ("fire, sparks or smoke", "起火、火花或冒烟"),
    "explosion": ("explosion", "爆炸"),
    "shock": ("electric shock", "触电"),
    "burn": ("burns", "烫伤"),
    "cut": ("cuts", "割伤"),
    "choking": ("choking", "窒息"),
    "fall": ("falls", "摔倒"),
    "crush": ("crushing", "夹伤或砸伤"),
    "poisoning": ("poisoning", "中毒"),
    "reaction": ("bodily reaction", "身体反应"),
    "vehicle": ("vehicle failure", "车辆失控"),
}
_ATTRIBUTES = {
    "version": "版本",
    "region": "地区",
    "seller": "卖家",
    "variant": "规格",
    "channel": "渠道",
}


def names_of(taxonomy: "Taxonomy | None", rate: Rate) -> tuple[str, str]:
    """A problem's or a group's name in both languages. One that is not known goes by its id."""
    if taxonomy and (problem := taxonomy.problems.get(rate.problem or "")):
        return problem.en, problem.zh
    name = (rate.problem or rate.group or "").replace("_", " ")
    if taxonomy and not rate.problem and (group := taxonomy.groups.get(rate.group or "")):
        name = group.name or name
    return (both[1], both[2]) if (both := _BOTH_NAMES.fullmatch(name)) else (name, name)


def headline(alert: Alert, language: Language) -> str:
    return _Writer(alert, language).headline()


class _Writer:
    """Words one alert in one language."""

    def __init__(self, alert: Alert, language: Language) -> None:
        self._alert = alert
        self._is_chinese = language == "zh"

    def headline(self) -> str:
        alert = self._alert
        parts = self._shift(alert.signals[0]) if alert.signals else self._dangers()
        if alert.copies:
            parts.append(self._say("copies", count=alert.copies))
        # That a problem's own group has risen with it says nothing more.
        news = (one for one in alert.signals[1:] if not self._is_group_of_problem(one))
        others: dict[str, str] = {}
        for signal in (*alert.signals[:1], *news):
            name = self._name(signal)
            others.setdefault("stars" if signal.measure == "stars" else name, name)
        if names := list(others.values())[1 : _MOST_ALSO + 1]:
            parts.append(self._say("also", names=self._say("comma").join(names)))
        text = self._say("headline", who=self._who(), what=self._say("and").join(parts))
        return (self._say(alert.reason) if alert.reason else "") + text

    def _is_group_of_problem(self, signal: Signal) -> bool:
        is_group = signal.measure in ("group", "votes") and signal.group == self._alert.group
        return is_group and self._alert.problem is not None

    def _say(self, key: str, **values: object) -> str:
        return _WORDING[key][self._is_chinese].format(**values)

    def _who(self) -> str:
        alert = self._alert
        if name := alert.product_name:
            return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
        who = self._say("several") if alert.category == ALL_CATEGORIES else alert.category
        if alert.product_count > 1:
            who = who.lower() if alert.category == ALL_CATEGORIES else who
            return self._say("products", count=alert.product_count, who=who)
        return alert.product_id or who

    def _name(self, signal: Signal) -> str:
        name = signal.name_zh if self._is_chinese else signal.name
        return self._say(signal.measure, name=name, stars=signal.most_stars)

    def _shift(self, lead: Signal) -> list[str]:
        alert, what, parts = self._alert, self._name(lead), []
        if lead.measure == "phrase":
            what = self._say("new") + self._say("phrase", name=alert.phrase or lead.name)
        elif lead.stars is not None and lead.usual_stars is not None:
            parts.append(self._say("fell", usual=lead.usual_stars, stars=lead.stars))
        if alert.absorbed and not alert.product_count:
            what = self._say("worse") + what
        counts = self._say(
            "counts",
            what=what,
            count=lead.count,
            total=lead.total,
            reviews=self._say("mentions" if lead.measure == "votes" else "reviews"),
            since=lead.since.date(),
            rate=_percent(alert.observed_rate),
            usual=_percent(lead.usual_rate),
        )
        parts.insert(0, counts)
        if lead.pace:
            parts.append(self._say("pace", pace=lead.pace))
        if alert.segment:
            names = _ATTRIBUTES if self._is_chinese else {}
            values = [f"{names.get(name, name)} {value}" for name, value in alert.segment.items()]
            parts.append(self._say("segment", segment=self._say("comma").join(values)))
        if lead.mostly:
            parts.append(
                self._say("mostly", name=lead.mostly_zh if self._is_chinese else lead.mostly)
            )
        return parts

    def _dangers(self) -> list[str]:
        alert, count = self._alert, self._alert.observed_count
        names = [_DANGERS[kind][self._is_chinese] for kind in alert.dangers if kind in _DANGERS]
        kinds = self._say("kinds", kinds=self._say("and").join(names[:3])) if names else ""
        parts = [self._say("report" if count == 1 else "reports", count=count, kinds=kinds)]
        if alert.product_id is not None:
            total, since = alert.observed_total, alert.since.date()
            reviews = self._say("review" if total == 1 else "reviews")
            parts = [self._say("among", what=parts[0], total=total, reviews=reviews, since=since)]
            if alert.usual_total:
                rates = {"rate": _percent(alert.observed_rate), "usual": _percent(alert.usual_rate)}
                parts.append(self._say("against", category=alert.category, **rates))
        if alert.harms:
            parts.append(self._say("harm" if count == 1 else "harms", count=alert.harms))
        return parts


def _percent(rate: float) -> str:
    return f"{rate:.1%}".replace(".0", "") if 0.0005 <= rate < 0.015 else f"{rate:.0%}"
