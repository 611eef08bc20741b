// Totals, and the tables of aspects and products. Each number links to its reviews.

import { groupName } from "./api.js";
import { chart, split, stepsOf, trend, votesOf } from "./charts.js";
import { card, dotted, empty, h, own, table } from "./dom.js";
import { count, number, partOf, percent, productName, reviewCount, stars, when } from "./format.js";
import { t } from "./language.js";
import { behind, changed, here, productLink } from "./place.js";

const FIRST_ASPECTS = 10;

export const figure = (label, value, note) =>
  h("div", h("dt", label), h("dd", value, note && h("span.note", " ", note)));

export const totalsCard = (figures, picture) =>
  h("div.card.totals", h("dl.figures", figures), picture);

function rising({ rise }) {
  if (!rise) return null;
  const [before, after] = [partOf(...rise.before), partOf(...rise.after)];
  const title = t("From {0} negative to {1}, after {2}", before, after, when(rise.since));
  return h("span.chip.negative", { title }, t("↑ rising"));
}

const voteCells = (row, ranking, which) => [
  number(
    behind({ ...which, group: row.group, only: "complaints" }),
    h("b", count(row.negative)),
    h("span.note", t(" of {0}", count(votesOf(row)))),
  ),
  h("a", { href: behind({ ...which, group: row.group, only: "votes" }) }, split(row)),
  trend(stepsOf(row, ranking)),
];

const votesTable = (heading, rows) =>
  table("votes", [heading, t("Complaints"), t("Sentiment"), t("Over time")], rows);

/** `target` gives the link of a group. */
export function aspectTable(ranking, target, chosen) {
  if (!ranking?.rows.length) return card(empty(t("No votes in this period.")));
  const all = here().values.aspects === "all";
  const rows = ranking.rows.filter(
    ({ group }, place) => all || place < FIRST_ASPECTS || group === chosen || group === "other",
  );
  const name = (row) => [
    h(
      "a.name",
      { href: target(row.group), ariaCurrent: String(row.group === chosen) },
      own(groupName(row.group)),
    ),
    rising(row),
    row.group === "other" && h("p.note", t("Many different things, not one aspect.")),
  ];
  const more = h(
    "a.more",
    { href: changed({ aspects: "all" }) },
    t("All {0} aspects", ranking.rows.length),
  );
  return card(
    votesTable(
      t("Aspect"),
      rows.map((row) => [row.group, name(row), ...voteCells(row, ranking)]),
    ),
    rows.length < ranking.rows.length && more,
  );
}

export function productTable(ranking) {
  if (!ranking?.rows.length) return card(empty(t("No product has complaints in this period.")));
  const cells = (row) => {
    const { product_id: product, group } = row;
    const [complaints, ...rest] = voteCells(row, ranking, { product });
    const name = [
      h(
        "a.name",
        { href: productLink(product, { group }) },
        productName(product, row.product_name),
      ),
      rising(row),
      h("p.note", dotted(number(behind({ product }), reviewCount(row.reviews)), stars(row.rating))),
    ];
    // Without the aspect beside it, the count would read as the product's total.
    return [product, name, [complaints, h("p.note.aspect", own(groupName(group)))], ...rest];
  };
  return card(votesTable(t("Product"), ranking.rows.map(cells)));
}

export function totals({ reviews, complaining, dangers, rated, rating, steps }) {
  const figures = [
    figure(t("Reviews"), number(behind(), count(reviews))),
    rated > 0 && figure(t("Mean rating"), number(behind({ only: "rated" }), stars(rating))),
    figure(
      t("With a complaint"),
      number(behind({ only: "complaints" }), count(complaining)),
      percent(complaining / reviews),
    ),
    figure(t("Reports of danger"), number(behind({ only: "safety" }), count(dangers))),
  ];
  const target = (times) => behind({ only: "complaints", ...times });
  return totalsCard(figures, chart(steps, t("with a complaint"), target));
}

export function aspectTotals(ranking, group) {
  const row = ranking?.rows.find((one) => one.group === group);
  if (!row) return null;
  const target = (times) => behind({ group, only: "complaints", ...times });
  const figures = [
    figure(
      t("Complaints"),
      number(target(), count(row.negative)),
      percent(row.negative / votesOf(row)),
    ),
    figure(t("Praise"), number(behind({ group, only: "praise" }), count(row.positive))),
    figure(t("Votes"), number(behind({ group, only: "votes" }), count(votesOf(row)))),
  ];
  return totalsCard(figures, chart(stepsOf(row, ranking), t("complaints"), target));
}
