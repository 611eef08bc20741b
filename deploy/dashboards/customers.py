"""The dashboard of what customers say."""

from grafana_foundation_sdk.builders.dashboard import Dashboard, Row

from deploy.dashboards.parts import SHARE, Column, bars, board, choice, graph, number, rows, series

CATEGORY = 'category=~"$category"'
PRODUCT = 'product_id=~"$product_id"'


def _votes(by: str = "", *matchers: str) -> str:
    return f"sum by ({by}) ({series('votes', CATEGORY, *matchers)})"


def _complaints(by: str = "") -> str:
    return _votes(by, 'polarity="negative"')


def _negative_share(by: str = "") -> str:
    return f"{_complaints(by)} / ({_votes(by)} > 0)"


def _of_worst(by: str, count: int, query: str, at: str = "") -> str:
    """Those with the most complaints. A share alone would rank one vote in one first."""
    worst = series("votes", CATEGORY, 'polarity="negative"')
    return f"({query}) and topk({count}, sum by ({by}) ({worst}{at}))"


def _sum(name: str, by: str = "", at: str = "") -> str:
    return f"sum by ({by}) ({series(name, CATEGORY)}{at})"


def _top_problems(count: int, at: str = "") -> str:
    return f"topk({count}, {_sum('problem_reviews', 'problem', at)})"


_ALERT_LABELS = [
    *("severity", "kind", "product_id", "product_name", "category"),
    *("group", "problem", "segment", "words"),
]


def _open(kind: str) -> str:
    return "max(" + series("alerts_open", f'kind="{kind}"') + ")"


def _of_alerts(figure: str) -> str:
    labels = ", ".join(["id", *_ALERT_LABELS])
    return (
        f"max by ({labels}) ({series('alert_firing')})"
        f" * on (id) group_left () max by (id) ({series(figure)})"
    )


def _of_products(name: str, period: str) -> str:
    return "max by (product_id, group) (" + series(name, PRODUCT, f'period="{period}"') + ")"


def _topics(count: int, *matchers: str) -> str:
    shares = series("topic_share", *matchers)
    return f"topk({count}, max by (language, category, topic, name, polarity) ({shares}))"


def build() -> Dashboard:
    pair = "category, group"
    alerts = [
        Column("Count", _of_alerts("alert_observed_count")),
        Column("Rate", _of_alerts("alert_observed_rate"), SHARE),
        Column("Usual rate", _of_alerts("alert_usual_rate"), SHARE),
        Column("Products in the incident", _of_alerts("alert_products")),
    ]
    pairs = [
        Column("Complaints", _of_worst(pair, 50, _complaints(pair))),
        Column("Votes", _of_worst(pair, 50, _votes(pair))),
        Column("Negative", _of_worst(pair, 50, _negative_share(pair)), SHARE),
    ]
    products = [
        Column("Negative lately", _of_products("product_negative_share", "recent"), SHARE),
        Column("Recent votes", _of_products("product_votes", "recent")),
        Column("Negative before", _of_products("product_negative_share", "usual"), SHARE),
        Column("Earlier votes", _of_products("product_votes", "usual")),
    ]
    share = f"{_sum('problem_reviews', 'problem')} / scalar({_sum('reviews')})"
    problems = [
        Column("Reviews", _top_problems(30)),
        Column("Of all reviews", f"({share}) and {_top_problems(30)}", SHARE),
    ]
    worst = {"{{problem}}": f"({share}) and {_top_problems(8, ' @ end()')}"}
    stars = {"stars": f"{_sum('rating_total')} / ({_sum('rated_reviews')} > 0)"}
    # Ranked at the graph's end, so that lines do not come and go.
    by_group, by_category = (
        {"{{" + by + "}}": _of_worst(by, 8, _negative_share(by), " @ end()")}
        for by in ("group", "category")
    )
    lately = {"{{product_id}}: {{group}}": f"topk(10, {products[0].query})"}
    topic_labels = ["name", "polarity", "category", "language", "topic"]
    return (
        board("ReviewPulse: what customers say", "reviewpulse-customers", "now-24h")
        .with_variable(choice("category", "Category", series("votes")))
        .with_variable(choice("product_id", "Product", series("product_votes")))
        .with_panel(number("Safety alerts", _open("safety"), red_from=1))
        .with_panel(number("Shifts and incidents", _open("shift"), red_from=1))
        .with_panel(number("Emerging complaints", _open("emerging"), red_from=1))
        .with_panel(number("Votes, 24 hours", _votes()))
        .with_panel(number("Complaints, 24 hours", _complaints()))
        .with_panel(number("Negative, 24 hours", _negative_share(), SHARE))
        .with_panel(
            rows("Open alerts", _ALERT_LABELS, alerts, 24).description(
                "Of every category. The live page has their quotes."
            )
        )
        .with_row(Row("Problems, over the last 24 hours"))
        .with_panel(rows("Top problems", ["problem"], problems))
        .with_panel(graph("Share of reviews with each problem", worst, SHARE))
        .with_panel(graph("Reviews", {"reviews": _sum("reviews")}))
        .with_panel(graph("Mean rating", stars))
        .with_row(Row("Aspects, over the last 24 hours"))
        .with_panel(bars("Complaints", f"sort_desc(topk(12, {_complaints('group')}))", "{{group}}"))
        .with_panel(rows("Most complained of", ["category", "group"], pairs))
        .with_panel(graph("Negative share by aspect", by_group, SHARE))
        .with_panel(graph("Negative share by category", by_category, SHARE))
        .with_row(Row("Products that are watched or alerting"))
        .with_panel(rows("Last 30 votes, and those before", ["product_id", "group"], products))
        .with_panel(graph("Negative share of the last 30 votes", lately, SHARE))
        .with_row(Row("Topics"))
        .with_panel(rows("Largest topics", topic_labels, [Column("Share", _topics(50), SHARE)]))
        .with_panel(
            graph(
                "Largest negative topics",
                {"{{name}} ({{category}})": _topics(8, 'polarity="negative"')},
                SHARE,
            )
        )
    )
