// Lists of reviews: whole, masked, with a total, and a page at a time.

import { groupName, problemName, termName } from "./api.js";
import { card, dotted, empty, h, own, tabs } from "./dom.js";
import { count, productName, reviewCount, stars, timeOf, when } from "./format.js";
import { highlighted, verdict } from "./highlight.js";
import { t } from "./language.js";
import { live } from "./live.js";
import { changed, here, link, productLink, scope } from "./place.js";

const [FIRST_REVIEWS, PAGE] = [20, 100];
const KINDS = new Map([
  ["complaints", t("Complaints")],
  ["safety", t("Safety")],
  ["praise", t("Praise")],
  ["rated", t("With a rating")],
  ["ailments", t("Ailments")],
  ["votes", t("Votes")],
]);

function review(one, filter) {
  const { id, product_id, danger } = one;
  const distinct = new Map(one.mentions.map((m) => [`${m.polarity} ${m.problem ?? m.group}`, m]));
  const isNamed = product_id && String(filter.product) !== product_id;
  const facts = dotted(
    isNamed && h("a", { href: productLink(product_id) }, productName(product_id, one.product_name)),
    stars(one.rating),
    ...Object.values(one.attributes).map(own),
    own(id),
    one.follow_up && t("follow-up"),
    timeOf(one.timestamp),
  );
  const badge =
    danger?.severity === "ailment"
      ? h("span.badge.shift", t("Ailment"))
      : h("span.badge.safety", t("Safety"));
  return h(
    "li.review",
    { key: `${id} ${one.follow_up && one.timestamp}` },
    highlighted(one.text, one, filter),
    h("div.chips", danger && badge, [...distinct.values()].map(verdict), h("span.note", facts)),
  );
}

/** Links to the pages on either side, and says which items are on this one. */
export function pager(offset, shown, total, size) {
  const page = offset / size + 1;
  const last = Math.ceil(total / size);
  const range = shown
    ? t("{0}–{1} of {2}", count(offset + 1), count(offset + shown), count(total))
    : "";
  return (
    (page > 1 || last > 1) &&
    h(
      "nav.more.pager",
      page > 1 &&
        h("a", { href: changed({ page: Math.max(1, Math.min(last, page - 1)) }) }, t("← Previous")),
      h("span", range),
      page < last && h("a", { href: changed({ page: page + 1 }) }, t("Next →")),
    )
  );
}

/** All of them in pages, or only the newest with a link to the rest. */
export function reviewList(filter, paged) {
  const limit = paged ? PAGE : FIRST_REVIEWS;
  const offset = paged ? PAGE * ((here().values.page ?? 1) - 1) : 0;
  return live("reviews", { ...filter, limit, offset }, ({ reviews, total, more }) =>
    card(
      total > 0 && h("p.total", reviewCount(total)),
      total > 0
        ? h(
            "ul",
            reviews.map((one) => review(one, filter)),
          )
        : empty(t("No such review in this period.")),
      paged
        ? pager(offset, reviews.length, total, PAGE)
        : more &&
            h("a.more", { href: link("reviews", filter) }, t("All {0} reviews", count(total))),
    ),
  );
}

export const removable = (text, values) =>
  h("a.chip.filter", { href: changed(values), title: t("Remove this filter") }, own(text), " ×");

export function pairName(pair) {
  const [name, value] = pair.split(/=(.*)/s);
  return `${termName(name)} ${value || t("(none)")}`;
}

/** What the address narrows the scope down to. */
export function narrowing() {
  const { problem, group, word, only, side, segment, start, end } = here().values;
  return { problem, group, word, only, side, segment, start, end };
}

/** The reviews, under the controls that narrow them down. */
export function reviewSection(fixed = {}, paged = false) {
  const { problem, group, word, only, side, segment, start, end } = narrowing();
  const kinds = new Set(["complaints", "safety", ...(KINDS.has(only) ? [only] : [])]);
  const choices = [
    [t("All"), changed({ only: null }), !KINDS.has(only)],
    ...[...kinds].map((kind) => [KINDS.get(kind), changed({ only: kind }), only === kind]),
  ];
  const problemLabel = problem?.startsWith("cluster_")
    ? t("Complaints that say the same")
    : problemName(problem);
  const filters = [
    problem && removable(problemLabel, { problem: null }),
    group && !fixed.group && removable(groupName(group), { group: null }),
    word && removable(`“${word}”`, { word: null }),
    side && removable(pairName(side), { side: null }),
    segment && removable(pairName(segment), { segment: null }),
    (start || end) &&
      removable(t("{0} to {1}", ...[start, end].map(timeOrOpen)), { start: null, end: null }),
  ];
  const heading = h(
    "div.heading",
    !paged && h("h2", t("Reviews")),
    filters,
    tabs(t("Which reviews"), choices),
  );
  return h("section", heading, reviewList({ ...scope(), ...narrowing(), ...fixed }, paged));
}

const timeOrOpen = (time) => (Number.isNaN(Date.parse(time)) ? "…" : when(time));
