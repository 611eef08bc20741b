// What each address shows.

import { alertCard, evidence, openAlerts, subject } from "./alerts.js";
import { groupName } from "./api.js";
import { empty, h, own, section } from "./dom.js";
import { count, counted, timeOf, when } from "./format.js";
import { live } from "./live.js";
import { changed, link } from "./place.js";
import { aspectTable, productTable, totals } from "./rankings.js";
import { reviewList, reviewSection } from "./reviews.js";
import { topicSection } from "./topics.js";
import { trialSection } from "./trial.js";

const columns = (...parts) => h("div.columns", parts);
const since = (ranking) => ranking && `since ${when(ranking.start)}`;

function heading(kind, name) {
  document.title = `${name} · ReviewPulse`;
  const trail = h(
    "nav.trail",
    { ariaLabel: "Breadcrumb" },
    h("a", { href: link("") }, "Overview"),
    ` / ${kind}`,
  );
  return h("div", trail, h("h1", own(name)));
}

const worstProducts = (group) =>
  live("products", { group }, ({ products, count: all }) =>
    section(
      "Worst products",
      all > 0 && `of ${count(all)} with votes`,
      productTable(products, !group),
    ),
  );

function overview() {
  document.title = "ReviewPulse";
  const target = (group) => link("aspect", { group, only: "complaints" });
  const aspects = live("overview", {}, ({ aspects }) =>
    section("Aspects by complaints", since(aspects), aspectTable(aspects, target)),
  );
  const first = h(
    "div.card",
    empty(
      "No review has voted in this period. Choose a longer one, or send some with reviewpulse send.",
    ),
  );
  return [
    openAlerts(),
    live("overview", {}, ({ aspects }) => totals(aspects) ?? first),
    columns(aspects, worstProducts()),
    columns(topicSection(), trialSection),
  ];
}

function product({ id, group }) {
  const target = (other) => changed({ group: other === group ? null : other, word: null });
  const figures = live("product", { id }, ({ aspects }) => {
    const top = totals(aspects, group);
    return [
      top && section(own(group ? groupName(group) : "All aspects"), since(aspects), top),
      section("Aspects by complaints", null, aspectTable(aspects, target, group)),
    ];
  });
  return [heading("Product", id), openAlerts(id), columns(figures, reviewSection({ product: id }))];
}

const aspect = ({ group }) => [
  heading("Aspect", groupName(group)),
  live("overview", {}, ({ aspects }) => totals(aspects, group)),
  columns(worstProducts(group), reviewSection({ group })),
];

function affected({ products, product_count, group }) {
  const line = ({ product_id, timestamp }) =>
    h(
      "li",
      h("a", { href: link("product", { id: product_id, group }) }, own(product_id)),
      h("span.note", timeOf(timestamp)),
    );
  const note = products.length < product_count && `the first ${products.length}`;
  return section(counted(product_count, "product"), note, h("ul.card.lines", products.map(line)));
}

function alert({ id }) {
  const body = live("alert", { id }, ({ alert }) => {
    if (!alert)
      return [
        heading("Alert", "Not found"),
        h("div.card", empty("This pipeline has no such alert, or no longer keeps it.")),
      ];
    const category = alert.category === "*" ? null : alert.category;
    const place = alert.product_id ? { product: alert.product_id } : { category };
    const left = h(
      "div.body",
      section("Alert", `since ${when(alert.since)}`, alertCard(alert)),
      alert.product_count > 0 && affected(alert),
    );
    const right = section(
      "Reviews",
      "the newest of this kind",
      reviewList({ ...place, ...evidence(alert) }),
    );
    return [heading("Alert", subject(alert)), columns(left, right)];
  });
  return [body];
}

const reviews = ({ word }) => [heading("Reviews with the word", word), reviewSection({ word })];

/** Each view, after the value that it cannot do without. */
const VIEWS = new Map([
  ["product", ["id", product]],
  ["aspect", ["group", aspect]],
  ["alert", ["id", alert]],
  ["reviews", ["word", reviews]],
]);

export function viewOf({ view, values }) {
  const [needed, render] = VIEWS.get(view) ?? [];
  return values[needed] ? render(values) : overview();
}
