"""The report's words and sentences in English and Chinese, shared by all its views."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from reviewpulse.reporting.records import Language, Period, Problem, Report, Segment, Share

_WORDS: dict[str, tuple[str, str]] = {
    "title": ("What customers say is wrong", "顾客反映的问题"),
    "all_products": ("All products", "全部商品"),
    "no_value": ("(none)", "（未注明）"),
    "summary": ("Summary", "概览"),
    "scope": ("Covers", "范围"),
    "period": ("Period", "时间"),
    "dates": ("{} to {}", "{} 至 {}"),
    "timezone": ("Time zone", "时区"),
    "reviews": ("Reviews", "评价数"),
    "all_reviews": ("All reviews", "全部评价"),
    "n_reviews": ("{:,} reviews", "{:,} 条评价"),
    "one_review": ("1 review", "1 条评价"),
    "n_of": ("{:,} of {:,}", "{:,}/{:,}"),
    "rating": ("Rating", "评分"),
    "mean_rating": ("Mean rating", "平均评分"),
    "complaining": ("With a complaint", "含不满"),
    "with_problem": ("With a specific problem", "指出具体问题"),
    "problems": ("Problems", "问题"),
    "problem": ("Problem", "问题"),
    "behind": ("Reviews by problem", "各问题的评价"),
    "no_problems": ("No review names a problem.", "没有评价指出具体问题。"),
    "more_problems": ("{:,} smaller problems", "另有 {:,} 个较小的问题"),
    "rank": ("Rank", "排名"),
    "group": ("Aspect", "方面"),
    "share": ("Share", "占比"),
    "share_before": ("Share before", "此前占比"),
    "share_after": ("Share after", "此后占比"),
    "change": ("Change", "变化"),
    "higher": ("Rose", "上升"),
    "lower": ("Fell", "下降"),
    "unclear": ("No clear change", "无明显变化"),
    "too_few": ("Too few to tell", "样本太少"),
    "compared": (
        "Change compares {2} ({3}) with {0} ({1}).",
        "“变化”比较的是 {2}（{3}）与 {0}（{1}）。",
    ),
    "star_cost": ("Cost in stars", "扣星"),
    "margin": ("Margin (95%)", "误差（95%）"),
    "costs": ("Costs {:.1f} ± {:.1f} stars", "扣 {:.1f} ± {:.1f} 星"),
    "no_clear_cost": ("No clear cost in stars", "对评分无明显影响"),
    "segment": ("Gathers in", "集中于"),
    "gathers": (
        "Gathers in {0}: {1} there ({2}), {3} elsewhere",
        "集中于{0}：占 {1}（{2}），其余占 {3}",
    ),
    "with_previous": (", over both periods", "（两期合计）"),
    "cluster": ("In customers’ words", "顾客原话"),
    "source": ("Source", "来源"),
    "catalogue": ("Catalogue", "问题目录"),
    "quote": ("Quote", "摘录"),
    "praise": ("What customers praise", "顾客称赞的方面"),
    "praised": ("Praise", "称赞"),
    "complaints": ("Complaints", "不满"),
    "dangers": ("Reports of danger", "安全隐患"),
    "dangers_ever": ("Dangers, all time", "历史安全隐患"),
    "danger": ("Danger", "隐患"),
    "severity": ("Severity", "程度"),
    "danger_count": (
        "{0} in the whole history of {1} ({2}). {3:,} in this period.",
        "全部历史的 {1}中，{0}提到危险，时间为 {2}。本期 {3:,} 条。",
    ),
    "no_dangers": ("None in the whole history of {}.", "全部历史的 {}中没有。"),
    "ailments": (
        "Not counted here: {} of an everyday ailment, such as a rash.",
        "另有 {}提到过敏、腹泻等一般不适，未计入。",
    ),
    "more_dangers": ("{:,} earlier reports", "更早的 {:,} 条"),
    "comparison": ("Side by side: {}", "对比：{}"),
    "compared_sheet": ("Side by side", "对比"),
    "differs": (
        "▲ and ▼ mark a share that really differs from that of the other reviews.",
        "▲ 和 ▼ 表示与其余评价的差异通过了检验。",
    ),
    "left_out": ("{:,} more are not shown.", "另有 {:,} 项未列出。"),
    "timeline": ("Reviews by {}", "每{}评价数"),
    "share_by": ("Share by {}, up to {}", "每{}占比，最高 {}"),
    "in_detail": ("In detail", "详情"),
    "difference": ("Difference", "差异"),
    "coverage": (
        "Reviews with a complaint: {:,}. Filed under a specific problem: {:,}.",
        "{:,} 条评价含不满，其中 {:,} 条归入了具体问题。",
    ),
    "over_time": ("Over time", "趋势"),
    "method": ("How to read this", "说明"),
    "method_text": (
        "A share is of all reviews in the period. A review can have several problems, so shares "
        "do not add up. A change, a difference or a segment is named only if it passes a test "
        "that allows for how many were tried. The cost is the stars that a problem takes from "
        "each review that has it, when its other problems are the same. A model read the reviews, "
        "and it makes mistakes: the quotes show what was counted. Personal details are masked.",
        "占比以本期全部评价为分母。一条评价可能有多个问题，所以占比不能相加。"
        "变化、差异和集中情况只有通过检验才会指出，检验已计入比较的次数。"
        "扣星是指其他问题相同时，该问题使每条相关评价少得的星数。"
        "评价由模型判读，难免有误，可对照摘录核实。个人信息已隐去。",
    ),
    "id": ("Review id", "评价编号"),
    "problem_id": ("Problem id", "问题编号"),
    "time": ("Time", "时间"),
    "text": ("Text", "评价内容"),
}
_TERMS: dict[str, tuple[str, str]] = {
    "product": ("product", "商品"),
    "category": ("category", "品类"),
    "version": ("version", "版本"),
    "region": ("region", "地区"),
    "seller": ("seller", "卖家"),
    "variant": ("variant", "款式"),
    "channel": ("channel", "渠道"),
    "hour": ("hour", "小时"),
    "day": ("day", "日"),
    "week": ("week", "周"),
    "month": ("month", "月"),
    "year": ("year", "年"),
    "harm": ("Somebody was hurt", "有人受伤"),
    "hazard": ("Hazard", "有风险"),
    "ailment": ("Ailment", "一般不适"),
    "fire": ("Fire, smoke or sparks", "起火、冒烟或火花"),
    "explosion": ("Explosion", "爆炸"),
    "shock": ("Electric shock", "触电漏电"),
    "burn": ("Burn", "烫伤"),
    "cut": ("Cut", "割伤"),
    "choking": ("Choking", "窒息"),
    "fall": ("Fall", "跌倒坠落"),
    "crush": ("Crushing or trapping", "夹伤压伤"),
    "poisoning": ("Poisoning", "中毒"),
    "reaction": ("Bodily reaction", "不良反应"),
    "vehicle": ("Loss of control", "车辆失控"),
    "other": ("Other danger", "其他危险"),
}
"""Attributes, units of time and kinds of danger. A user's own attribute keeps its name."""

ARROWS = {"higher": "▲", "lower": "▼"}


def percent(share: float) -> str:
    if 0 < share < 0.0005:
        return "<0.1%"
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


class Wording:
    """Puts one report into words of one language. Call it with a key and that sentence's values."""

    def __init__(self, report: Report, language: Language | None = None) -> None:
        self.report, self.language = report, language or report.language
        self.zone = ZoneInfo(report.timezone)
        self._column = int(self.language == "zh")

    def __call__(self, key: str, *values: object) -> str:
        return _WORDS[key][self._column].format(*values)

    def term(self, name: str) -> str:
        return _TERMS[name][self._column] if name in _TERMS else name

    def name(self, problem: Problem) -> str:
        name = problem.names[self.language]
        return f"“{name}”" if problem.source == "cluster" else name

    def group(self, group: str) -> str:
        return self.report.group_names.get(group, {}).get(self.language, group)

    def reviews(self, number: int) -> str:
        return self("one_review") if number == 1 else self("n_reviews", number)

    def value(self, attribute: str, value: str) -> str:
        name = self.report.product_names.get(value) if attribute == "product" else None
        if name and len(name) > 60:
            name = name[:59] + "…"
        return f"{name} ({value})" if name and name != value else value or self("no_value")

    def scope(self) -> str:
        report = self.report
        parts = [self.value("product", product) for product in report.products]
        if report.category is not None:
            parts.append(f"{self.term('category')} {report.category}")
        where = [f"{self.term(name)} {', '.join(own)}" for name, own in report.where.items()]
        return " · ".join([*(parts or [self("all_products")]), *where])

    def day(self, moment: datetime) -> str:
        return moment.astimezone(self.zone).date().isoformat()

    def dates(self, period: Period) -> str:
        since, until = (each.astimezone(self.zone) for each in (period.since, period.until))
        if since.time() != time() or until.time() != time():
            return self("dates", f"{since:%Y-%m-%d %H:%M}", f"{until:%Y-%m-%d %H:%M}")
        first, last = since.date(), until.date() - timedelta(1)
        return str(first) if first == last else self("dates", first, last)

    def compared(self) -> str:
        parts = [(self.dates(p), self.reviews(p.reviews)) for p in self.report.compared or ()]
        return self("compared", *parts[0], *parts[1]) if parts else ""

    def change(self, problem: Problem) -> str:
        change = problem.change
        if change and change.verdict in ARROWS:
            shares = f"{percent(change.before.share)} → {percent(change.after.share)}"
            return f"{ARROWS[change.verdict]} {self(change.verdict)} {shares}"
        if problem.small_count:
            return self("too_few")
        return self(change.verdict) if change else ""

    def cost(self, problem: Problem) -> str:
        cost, margin = problem.star_cost, problem.star_cost_margin
        if cost is None or margin is None:
            return ""
        return self("costs", cost, margin) if cost > margin else self("no_clear_cost")

    def short_cost(self, problem: Problem) -> str:
        """For a table. A cost that is within its margin of nothing is not given."""
        cost, margin = problem.star_cost or 0, problem.star_cost_margin or 0
        return f"{cost:.1f}" if cost > margin else "–"

    def coverage(self) -> str:
        return self("coverage", self.report.complaining, self.report.with_problem)

    def differs(self, shown: int) -> str:
        comparison = self.report.comparison
        rest = len(comparison.sides) + comparison.left_out - shown if comparison else 0
        return f"{self('differs')} {self('left_out', rest)}" if rest else self("differs")

    def segment(self, problem: Problem) -> str:
        if not (segment := problem.segment):
            return ""
        place = self.place(segment)
        inside, outside = segment.inside, segment.outside
        said = self(
            "gathers", place, percent(inside.share), self.of(inside), percent(outside.share)
        )
        return said + self("with_previous") * segment.with_previous

    def place(self, segment: Segment) -> str:
        return f"{self.term(segment.attribute)} {self.value(segment.attribute, segment.value)}"

    def of(self, share: Share) -> str:
        return self("n_of", share.reviews, share.of)

    def dangers(self) -> str:
        found = self.report.dangers
        said = self("no_dangers", self.reviews(found.of))
        if found.first and found.last:
            counts = self.reviews(found.reviews), self.reviews(found.of)
            first, last = self.day(found.first), self.day(found.last)
            days = first if first == last else self("dates", first, last)
            said = self("danger_count", *counts, days, found.in_period)
        return (
            f"{said} {self('ailments', self.reviews(found.ailments))}" if found.ailments else said
        )
