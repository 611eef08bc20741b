// A report's reviews side by side: by product, category, attribute or time.

import { termName } from "./api.js";
import { h, own, section, table } from "./dom.js";
import { count, number, partOf, percent, productName, stars } from "./format.js";
import { t } from "./language.js";
import { behind, here } from "./place.js";

const MOST_SIDES = 12;
const FIRST_PROBLEMS = 12;
const LEAST_FOR_SHARE = 5;
const MARKS = { higher: ["negative", "▲"], lower: ["positive", "▼"] };

export function comparison(report, nameOf) {
  const { by, sides, left_out } = report.comparison;
  const byTime = ["hour", "day", "week", "month", "year"].includes(by);
  const shown = byTime ? sides.slice(-MOST_SIDES) : sides.slice(0, MOST_SIDES);
  const reviews = (side, problem) => behind({ problem, side: `${by}=${side.value}` });

  function heading({ value }) {
    if (!value) return t("(none)");
    return by === "product" ? productName(value, report.product_names[value]) : own(value);
  }

  function cell(side, { id }) {
    const hits = side.problems[id] ?? 0;
    const [tone, mark] = MARKS[side.verdicts[id]] ?? [];
    return [
      mark && h(`span.chip.${tone}`, mark),
      " ",
      number(
        reviews(side, id),
        side.reviews >= LEAST_FOR_SHARE && h("b", percent(hits / side.reviews)),
        h("p.note", partOf(hits, side.reviews)),
      ),
    ];
  }

  const problems = report.problems.slice(
    0,
    here().values.problems === "all" ? Infinity : FIRST_PROBLEMS,
  );
  const rows = [
    [
      "*reviews",
      t("Reviews"),
      ...shown.map((side) => number(reviews(side), h("b", count(side.reviews)))),
    ],
    report.rated > 0 && ["*rating", t("Mean rating"), ...shown.map((side) => stars(side.rating))],
    ...problems.map((one) => [one.id, own(nameOf(one)), ...shown.map((side) => cell(side, one))]),
  ];
  const rest = sides.length + left_out - shown.length;
  const notes = [
    t("▲ and ▼ mark a share that really differs from that of the other reviews."),
    rest > 0 && ` ${t("{0} more are not shown.", count(rest))}`,
  ];
  return section(
    t("Side by side: {0}", termName(by)),
    notes,
    h(
      "div.card.wide",
      { tabIndex: 0 },
      table("sides", ["", ...shown.map(heading)], rows.filter(Boolean)),
    ),
  );
}
