import { about, groupName } from "./api.js";
import { h, own, tabs } from "./dom.js";
import { count, counted, percent, timeOf } from "./format.js";
import { marked } from "./highlight.js";
import { live } from "./live.js";
import { changed, here, link } from "./place.js";

const KINDS = { safety: "Safety", shift: "Shift", emerging: "Emerging" };
const REASONS = {
  recovered: "it recovered",
  withdrawn: "its reviews were withdrawn",
  quiet: "nothing more was heard",
  lasted: "it became the usual rate",
};
const CARDS = 4;
const FIRST_ALERTS = 12;

/** Which reviews are behind an alert. */
export function evidence({ kind, group, words }) {
  if (kind === "safety") return { only: "safety" };
  return kind === "emerging" && words.length ? { word: words[0] } : { group, only: "complaints" };
}

export function subject({ product_id, category, product_count }) {
  const where = category === "*" ? "several categories" : category;
  return product_id ?? (product_count ? `${counted(product_count, "product")} in ${where}` : where);
}

const target = (alert) =>
  alert.product_id
    ? link("product", { id: alert.product_id, ...evidence(alert) })
    : link("alert", { id: alert.id });

function title(alert) {
  const what = alert.words.join(", ") || (alert.group !== "other" && groupName(alert.group));
  return h(
    "a",
    { href: target(alert) },
    own(subject(alert)),
    what && h("span.what", " · ", own(what)),
  );
}

const badge = (alert) =>
  h(`span.badge.${alert.kind}`, alert.product_count ? "Incident" : KINDS[alert.kind]);

const reports = (alert) => `${counted(alert.observed_count, "report")} of a danger`;

function figures(alert) {
  if (alert.state === "resolved") return h("p.summary", own(alert.summary));
  if (alert.kind === "safety") return h("p.summary", reports(alert));
  const line = (label, polarity, rate, part, whole) => [
    h("span.note", label),
    h("div.meter", h(`span.${polarity}`, { style: { width: `${100 * rate}%` } })),
    h("b", percent(rate)),
    h("span.note", `${count(part)} of ${count(whole)}`),
  ];
  return h(
    "div.rates",
    {
      title: "With few votes, the usual rate leans toward the category's.",
    },
    line("At firing", "negative", alert.observed_rate, alert.observed_count, alert.observed_total),
    line("Usual", "neutral", alert.usual_rate, alert.usual_count, alert.usual_total),
  );
}

function quote({ id, product_id, text, span }, alert) {
  const classes = alert.kind === "safety" ? ["danger"] : ["opinion", "negative"];
  const source = [alert.product_id ? null : product_id, id].filter(Boolean).join(" · ");
  return h("blockquote", marked(text, [[span, ...classes]]), h("span.note", own(source)));
}

const resolution = (alert) => [
  "Resolved ",
  timeOf(alert.timestamp),
  alert.reason && `: ${REASONS[alert.reason]}`,
];

export function alertCard(alert) {
  const firing = alert.state === "firing";
  const time = h("span.note", firing ? timeOf(alert.timestamp) : resolution(alert));
  const next = [
    target(alert) !== location.hash && h("a", { href: target(alert) }, "Read the reviews →"),
    alert.incident &&
      h("a", { href: link("alert", { id: alert.incident }) }, "Part of an incident →"),
    alert.follows &&
      h("a", { href: link("alert", { id: alert.follows }) }, "Follows an earlier alert →"),
  ];
  return h(
    `article.card.alert.${firing ? alert.kind : "resolved"}`,
    h("div.top", badge(alert), h("h3", title(alert)), time),
    figures(alert),
    alert.quotes.map((one) => quote(one, alert)),
    h("div.next", next),
  );
}

function alertLine(alert) {
  const change = `${percent(alert.usual_rate)} → ${percent(alert.observed_rate)}`;
  const facts = h("span.note", alert.kind === "safety" ? reports(alert) : change);
  return h("li", badge(alert), title(alert), facts, h("span.note", timeOf(alert.timestamp)));
}

function kindTabs({ kinds }, kind) {
  const names = Object.keys(KINDS).filter((name) => kinds[name] || name === kind);
  const choice = (name) => [
    `${KINDS[name]} ${count(kinds[name] ?? 0)}`,
    changed({ kind: name }),
    name === kind,
  ];
  const choices = [["All", changed({ kind: null }), !kind], ...names.map(choice)];
  return (kind || names.length > 1) && tabs("Kind of alert", choices);
}

function resolvedList(alerts) {
  const line = (alert) =>
    h("li", title(alert), h("span.note", `${KINDS[alert.kind]} · `, resolution(alert)));
  return alerts.length > 0 && h("ul.resolved", { ariaLabel: "Resolved alerts" }, alerts.map(line));
}

function moreLink(shown, all) {
  if (shown >= all) return null;
  if (shown >= about.max_limit)
    return h("p.note", `${count(all - shown)} more are in the alerts topic.`);
  const href = changed({ alerts: Math.min(about.max_limit, 5 * shown) });
  return h("a.more", { href }, `Show more of the ${count(all)}`);
}

/** Of one product, or of the whole pipeline. */
export function openAlerts(product) {
  const { kind, alerts } = here().values;
  return live("alerts", { product, kind, limit: alerts ?? FIRST_ALERTS }, (reply) => {
    const headline = reply.open ? counted(reply.open, "open alert") : "No open alerts";
    const heading = h(`h1.state.${reply.open ? "negative" : "positive"}`, headline);
    if (!product) document.title = `${reply.open ? `(${count(reply.open)}) ` : ""}ReviewPulse`;
    return [
      !product && h("div.heading", heading, kindTabs(reply, kind)),
      reply.alerts.length > 0 && h("div.alerts", reply.alerts.slice(0, CARDS).map(alertCard)),
      reply.alerts.length > CARDS && h("ul.card.lines", reply.alerts.slice(CARDS).map(alertLine)),
      moreLink(reply.alerts.length, kind ? (reply.kinds[kind] ?? 0) : reply.open),
      resolvedList(reply.resolved),
    ];
  });
}
