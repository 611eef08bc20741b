import { groupName } from "./api.js";
import { chart, split, total, trend, votesOf } from "./charts.js";
import { empty, h, own } from "./dom.js";
import { count, percent, when } from "./format.js";
import { changed, here, link } from "./place.js";

const FIRST_ASPECTS = 10;

const rate = ([negative, votes]) => `${count(negative)} of ${count(votes)}`;

function rising({ rise }) {
  if (!rise) return null;
  const title = `From ${rate(rise.before)} negative to ${rate(rise.after)}, after ${when(rise.since)}`;
  return h("span.chip.negative", { title }, "↑ rising");
}

function table(heading, ranking, rows, name, chosen) {
  const head = [heading, "Complaints", "Sentiment", "Over time"].map((text) => h("th", text));
  const body = rows.map((row) =>
    h(
      row.group === chosen ? "tr.chosen" : "tr",
      h("td", h("div.name", name(row), rising(row))),
      h("td", h("b", count(row.negative)), h("span.note", ` of ${count(votesOf(row))}`)),
      h("td", split(row)),
      h("td", trend(row, ranking)),
    ),
  );
  return h("table", h("thead", h("tr", head)), h("tbody", body));
}

/** `target` gives the link of a group. */
export function aspectTable(ranking, target, chosen) {
  if (!ranking?.rows.length) return h("div.card", empty("No votes in this period."));
  const all = here().values.aspects === "all";
  const rows = ranking.rows.filter(
    (row, place) => all || place < FIRST_ASPECTS || row.group === chosen,
  );
  const name = ({ group }) => h("a", { href: target(group) }, own(groupName(group)));
  const more = h(
    "a.more",
    { href: changed({ aspects: "all" }) },
    `All ${ranking.rows.length} aspects`,
  );
  return h(
    "div.card",
    table("Aspect", ranking, rows, name, chosen),
    rows.length < ranking.rows.length && more,
  );
}

export function productTable(ranking, withGroup) {
  if (!ranking?.rows.length)
    return h("div.card", empty("No product has complaints in this period."));
  const name = ({ product_id, group }) => [
    h(
      "a",
      { href: link("product", { id: product_id, group }), title: product_id },
      own(product_id),
    ),
    withGroup && h("span.note", own(groupName(group))),
  ];
  return h("div.card", table("Product", ranking, ranking.rows, name));
}

/** The totals and the chart of one group, or of all. */
export function totals(ranking, group) {
  const rows = ranking?.rows.filter((row) => !group || row.group === group) ?? [];
  if (!rows.length) return null;
  const sum = total(rows);
  const figure = (label, value) => h("div", h("dt", label), h("dd", value));
  const figures = h(
    "dl.figures",
    figure("Complaints", count(sum.negative)),
    figure("Votes", count(votesOf(sum))),
    figure("Negative", percent(sum.negative / votesOf(sum))),
  );
  return h("div.card.totals", figures, chart(sum, ranking));
}
