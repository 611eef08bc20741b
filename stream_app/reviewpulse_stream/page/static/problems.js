// The ranked problems of a report, and one problem in detail.

import { groupName, problemName, termName } from "./api.js";
import { chart, shares } from "./charts.js";
import { comparison } from "./comparison.js";
import { card, empty, h, own, section, table } from "./dom.js";
import { count, number, partOf, percent, productName, stretch } from "./format.js";
import { marked } from "./highlight.js";
import { language, t } from "./language.js";
import { live } from "./live.js";
import { behind, changed, here, productLink, scope, scoped } from "./place.js";
import { figure, totalsCard } from "./rankings.js";

const FIRST_PROBLEMS = 8;
const LEAST_COMPARED = 10;
const HEADINGS = [
  t("Problem"),
  t("Reviews"),
  t("Share"),
  t("Change"),
  t("Cost in stars"),
  t("Over time"),
];

/** A cluster is named by a customer's phrase. */
export const nameOf = ({ names, source }) =>
  source === "cluster" ? `“${names[language]}”` : names[language];

const stepsOf = (problem, { timeline }) =>
  timeline.map(({ since, until, reviews }, at) => ({
    since,
    until,
    reviews: problem.trend[at],
    of: reviews,
  }));

function change({ id, change }, { compared }, partial) {
  if (!change || partial) return null;
  const [before, after] = [change.before, change.after].map(({ reviews, of }, at) => {
    const href = behind({ problem: id, start: compared[at].since, end: compared[at].until });
    return h("a.number", { href, title: partOf(reviews, of) }, percent(reviews / of));
  });
  const mark = { higher: ["negative", t("▲ Rose")], lower: ["positive", t("▼ Fell")] }[
    change.verdict
  ];
  const unclear = change.verdict === "too_few" ? t("Too few to tell") : t("No clear change");
  return [
    mark ? h(`span.chip.${mark[0]}`, mark[1]) : h("span.note", unclear),
    change.before.of >= LEAST_COMPARED && h("p.note", before, " → ", after),
  ];
}

/** One that is within its margin of nothing is not given. */
function cost({ id, star_cost, star_cost_margin }) {
  if (!(star_cost > star_cost_margin)) return null;
  const title = t(
    "The stars that it takes from each review that has it, ± {0}",
    star_cost_margin.toFixed(1),
  );
  return h(
    "a.number",
    { href: behind({ problem: id, only: "rated" }), title },
    `−${star_cost.toFixed(1)} ★`,
  );
}

function segment({ id, segment }, report) {
  if (!segment) return null;
  const { attribute, value, inside } = segment;
  const name = (attribute === "product" && report.product_names[value]) || value;
  const times = segment.with_previous && { start: report.previous.since };
  const href = behind({ problem: id, segment: `${attribute}=${value}`, ...times });
  const text = t("{0} {1}: {2}", termName(attribute), name, partOf(inside.reviews, inside.of));
  return h("a.chip.caution", { href, title: t("It gathers here") }, own(text));
}

const quoted = ({ text, span }) => marked(text, [[span, "opinion", "negative"]]);

function row(problem, report, partial) {
  const { id, group, reviews, share, quotes } = problem;
  const name = [
    h(
      "div.chips",
      h("a.name", { href: scoped("problem", { id }) }, own(nameOf(problem))),
      h("span.chip", own(groupName(group))),
      segment(problem, report),
    ),
    quotes.length > 0 && h("blockquote", quoted(quotes[0])),
  ];
  const href = behind({ problem: id });
  const cells = [number(href, h("b", count(reviews))), number(href, percent(share))];
  return [
    id,
    name,
    ...cells,
    change(problem, report, partial),
    cost(problem),
    shares(stepsOf(problem, report)),
  ];
}

function ranked({ report, partial }) {
  if (!report) return null;
  const { problems, compared, complaining, with_problem } = report;
  const shown = here().values.problems === "all" ? problems : problems.slice(0, FIRST_PROBLEMS);
  const isPartial = partial !== undefined;
  const note =
    compared &&
    !isPartial &&
    t("Change compares {0} with {1}.", ...compared.map(stretch).reverse());
  const list = card(
    shown.length
      ? table(
          "problems",
          HEADINGS,
          shown.map((problem) => row(problem, report, isPartial)),
        )
      : empty(t("No review names a problem.")),
    shown.length < problems.length &&
      h("a.more", { href: changed({ problems: "all" }) }, t("All {0} problems", problems.length)),
    h(
      "p.more",
      t(
        "Reviews with a complaint: {0}. Of those, filed under a problem: {1}.",
        count(complaining),
        count(with_problem),
      ),
    ),
  );
  return [
    report.comparison && comparison(report, nameOf),
    section(t("Problems"), note, list),
    dangers(report),
  ];
}

/** These count over the whole history, whatever the period. */
function dangers({ dangers: { reviews, in_period } }) {
  const href = behind({ only: "safety", days: 36_500, since: null, until: null });
  const text = t("Reports of danger in the whole history: {0}", count(reviews));
  return reviews > in_period && h("p.warning.safety", number(href, text));
}

function sketch({ counts }) {
  const rows = counts
    .slice(0, FIRST_PROBLEMS)
    .map(([id, reviews]) => [
      id,
      h("a.name", { href: scoped("problem", { id }) }, own(problemName(id))),
      number(behind({ problem: id }), h("b", count(reviews))),
    ]);
  const note = t("Changes, costs and customers’ own phrases are being worked out.");
  return section(t("Problems"), note, card(table("problems", HEADINGS.slice(0, 2), rows)));
}

export const problemSection = (by = here().values.by) =>
  live("report", { ...scope(), by }, ranked, ["problems", sketch]);

export function problemFigures(id, heading) {
  return live("report", scope(), ({ report, partial }) => {
    const problem = report?.problems.find((one) => one.id === id);
    if (!problem)
      return [heading(problemName(id)), card(empty(t("No such review in this period.")))];
    const [changes, costs] = [change(problem, report, partial !== undefined), cost(problem)];
    const figures = [
      figure(
        t("Reviews"),
        number(behind({ problem: id }), count(problem.reviews)),
        percent(problem.share),
      ),
      costs && figure(t("Cost in stars"), costs),
      changes && figure(t("Change"), h("div.small", changes)),
      problem.segment && figure(t("It gathers here"), h("div.small", segment(problem, report))),
    ];
    const target = (times) => behind({ problem: id, ...times });
    return [
      heading(nameOf(problem)),
      totalsCard(figures, chart(stepsOf(problem, report), t("with this problem"), target)),
    ];
  });
}

/** The products that most of these reviews are about. `target` links one's part of them. */
export const sourceSection = (filter, target) =>
  live("sources", filter, ({ products }) => {
    const line = ({ id, name, reviews, of }) => [
      id,
      h("a.name", { href: productLink(id) }, productName(id, name)),
      number(
        target({ side: `product=${id}` }),
        h("b", count(reviews)),
        h("span.note", t(" of {0}", count(of))),
      ),
    ];
    const list = table("votes", [t("Product"), t("Reviews")], products.map(line));
    return products.length > 0 && section(t("Products"), t("those with the most"), card(list));
  });
