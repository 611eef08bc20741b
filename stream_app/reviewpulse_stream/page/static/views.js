// What each address shows.

import { alertView } from "./alert.js";
import { alertLink, openAlerts, titleOf } from "./alerts.js";
import { groupName } from "./api.js";
import { card, columns, dotted, empty, h, own, section } from "./dom.js";
import { productCount } from "./format.js";
import { t } from "./language.js";
import { live } from "./live.js";
import { behind, changed, link, scope, scoped } from "./place.js";
import { problemFigures, problemSection, sourceSection } from "./problems.js";
import { aspectTable, aspectTotals, productTable, totals } from "./rankings.js";
import { narrowing, reviewList, reviewSection } from "./reviews.js";
import { matchList } from "./search.js";
import { plainTools, tools } from "./tools.js";
import { topicSection } from "./topics.js";
import { trialSection } from "./trial.js";

/** Gives the function that makes the heading, for a name that comes with a reply. */
function headingOf(kind) {
  const address = location.hash;
  return (name, ...notes) => {
    const isShown = address === location.hash && !document.body.classList.contains("locked");
    if (isShown) document.title = `${name} · ReviewPulse`;
    const trail = h("nav.trail", h("a", { href: link("") }, t("Overview")), kind && [" / ", kind]);
    return h("div", trail, h("h1", own(name)), h("p.note", dotted(...notes)));
  };
}

const noReviews = () =>
  card(
    empty(t("No reviews in this period. Choose a longer one, or send some with reviewpulse send.")),
  );
const totalsSection = () =>
  live("overview", scope(), (reply) => (reply.reviews ? totals(reply) : noReviews()));

const aspectSection = (target, chosen) =>
  live("overview", scope(), ({ aspects }) => [
    chosen && aspectTotals(aspects, chosen),
    section(t("Aspects by complaints"), null, aspectTable(aspects, target, chosen)),
  ]);

const worstProducts = (group) =>
  live("products", { ...scope(), group }, ({ products, count }) =>
    section(
      t("Worst products"),
      count > 0 && t("among {0}", productCount(count)),
      productTable(products),
    ),
  );

function overview({ category, by }) {
  document.title = "ReviewPulse";
  return [
    category && headingOf(t("Category"))(category),
    openAlerts(),
    tools({ ...scope(), by }, true),
    totalsSection(),
    problemSection(),
    columns(
      aspectSection((group) => scoped("aspect", { group, only: "complaints" })),
      worstProducts(),
    ),
    columns(topicSection(), trialSection),
  ];
}

function product({ id, group, by }) {
  const heading = headingOf(t("Product"));
  heading(id);
  const title = live("overview", scope(), ({ products: [known] }) => {
    const category =
      known && h("a", { href: link("", { category: known.category }) }, own(known.category));
    return heading(known?.name ?? id, known?.name && own(id), category);
  });
  const target = (other) => changed({ group: other === group ? null : other, word: null });
  return [
    title,
    openAlerts(),
    tools({ ...scope(), by }, true),
    totalsSection(),
    problemSection(),
    columns(aspectSection(target, group), reviewSection()),
  ];
}

const compare = () => [
  headingOf()(t("Products side by side")),
  tools({ ...scope(), by: "product" }),
  totalsSection(),
  problemSection("product"),
];

const aspect = ({ group }) => [
  headingOf(t("Aspect"))(
    groupName(group),
    group === "other" && t("Many different things, not one aspect."),
  ),
  tools({ ...scope(), ...narrowing() }),
  live("overview", scope(), ({ aspects }) => aspectTotals(aspects, group)),
  columns(worstProducts(group), reviewSection({ group })),
];

function problem({ id }) {
  const filter = { ...scope(), problem: id };
  const sources = sourceSection(filter, (side) => behind({ problem: id, ...side }));
  const reviews = section(t("Reviews"), null, reviewList(filter));
  return [
    problemFigures(id, headingOf(t("Problem"))),
    tools(filter),
    filter.product.length === 1 ? reviews : columns(sources, reviews),
  ];
}

function reviews({ word, alert, start, end }) {
  if (!alert) {
    const name = word ? t("Reviews with “{0}”", word) : t("Reviews");
    return [headingOf()(name), tools({ ...scope(), ...narrowing() }), reviewSection({}, true)];
  }
  const heading = headingOf(t("Alert"));
  const back = () => h("a", { href: alertLink(alert) }, t("Details and actions"), " →");
  const title = live("alert", { id: alert }, (reply) =>
    heading(
      reply.alert ? titleOf(reply.alert) : t("Not found"),
      t("The reviews behind this alert"),
      back(),
    ),
  );
  return [title, plainTools({ alert, start, end }), reviewList({ alert, start, end }, true)];
}

const search = ({ q }) => [headingOf()(t("Products with “{0}”", q)), matchList(q)];

/** Each view, after the value that it cannot do without. */
const VIEWS = new Map([
  ["product", [product, "id"]],
  ["compare", [compare, "product"]],
  ["aspect", [aspect, "group"]],
  ["problem", [problem, "id"]],
  ["alert", [({ id }) => alertView(id, headingOf(t("Alert"))), "id"]],
  ["reviews", [reviews]],
  ["search", [search, "q"]],
]);

export function viewOf({ view, values }) {
  const [render, needed] = VIEWS.get(view) ?? [];
  return render && (!needed || values[needed]?.length) ? render(values) : overview(values);
}
