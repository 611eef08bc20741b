// Alerts as cards and lines, and the list of the open ones.

import { about, groupName, problemName, termName } from "./api.js";
import { dotted, h, own, tabs } from "./dom.js";
import { count, number, partOf, percent, productCount, timeOf, when } from "./format.js";
import { marked } from "./highlight.js";
import { language, t } from "./language.js";
import { live } from "./live.js";
import { changed, here, link, productLink, scope } from "./place.js";

const KINDS = { safety: t("Safety"), shift: t("Shift"), emerging: t("Emerging") };
const REASONS = {
  recovered: t("it recovered"),
  withdrawn: t("its reviews were withdrawn"),
  quiet: t("nothing more was heard"),
  lasted: t("it became the usual rate"),
  superseded: t("a later alert took its place"),
  handled: t("somebody resolved it"),
  false: t("it was marked as false"),
};
const CARDS = 4;
const FIRST_ALERTS = 12;

export const alertLink = (id) => link("alert", { id });
export const evidenceLink = (alert, values) => link("reviews", { alert, ...values });
export const isMuted = (alert) => Date.parse(alert.muted_until) > Date.now();

function subject({ kind, product_id, product_name, category, product_count }) {
  if (product_id) return product_name ?? product_id;
  const where = category === "*" ? t("several categories") : category;
  if (product_count) return t("{0} in {1}", productCount(product_count), where);
  return kind === "safety" ? t("No product named, in {0}", where) : t("Category {0}", where);
}

function matter({ problem, phrase, words, group }) {
  if (problem) return problemName(problem);
  return phrase
    ? `“${phrase}”`
    : words.join(", ") || (group && !["other", "safety"].includes(group) && groupName(group));
}

export const titleOf = (alert) => [subject(alert), matter(alert)].filter(Boolean).join(" · ");

const title = (alert) => h("a", { href: alertLink(alert.id) }, own(titleOf(alert)));

/** Without the product's name, which the title has. */
function summary(alert) {
  const text = (language === "zh" && alert.summary_zh) || alert.summary;
  const [, who, what] = text.match(/^(.+?)…?(?:: |：)(.+)$/s) ?? [];
  const isNamed = alert.product_id && subject(alert).startsWith(who);
  return own(isNamed && !subject(alert).match(/[:：]/) ? what[0].toUpperCase() + what.slice(1) : text);
}

const badge = (alert) =>
  h(`span.badge.${alert.kind}`, alert.product_count ? t("Incident") : KINDS[alert.kind]);

const marks = (alert) => [
  alert.acknowledged && h("span.chip", t("Acknowledged")),
  isMuted(alert) && h("span.chip", t("Muted until {0}", when(alert.muted_until))),
  Object.entries(alert.segment).map(([name, value]) =>
    h("span.chip.caution", own(`${termName(name)} ${value}`)),
  ),
];

function rates(alert) {
  const line = (label, polarity, rate, counts) => [
    h("span.note", label),
    h("div.meter", h(`span.${polarity}`, { style: { width: `${100 * rate}%` } })),
    h("b", percent(rate)),
    h("span.note", counts),
  ];
  const now = number(evidenceLink(alert.id), partOf(alert.observed_count, alert.observed_total));
  return h(
    "div.rates",
    { title: t("With few reviews, the usual rate leans toward the category’s.") },
    line(t("Now"), "negative", alert.observed_rate, now),
    line(t("Usual"), "neutral", alert.usual_rate, ""),
  );
}

function quote({ id, product_id, text, span }, alert) {
  const classes = alert.kind === "safety" ? ["danger"] : ["opinion", "negative"];
  const source = [alert.product_id ? null : product_id, id].filter(Boolean).join(" · ");
  return h(
    "blockquote",
    { key: id },
    marked(text, [[span, ...classes]]),
    h("span.note", own(source)),
  );
}

const resolution = (alert) =>
  dotted(t("Resolved {0}", when(alert.timestamp)), REASONS[alert.reason]);

export function alertCard(alert, isOwnView, quotes = Infinity) {
  const firing = alert.state === "firing";
  const next = (href, text) => h("a", { href }, text, " →");
  return h(
    `article.card.alert.${firing ? alert.kind : "resolved"}`,
    { key: alert.id },
    h(
      "div.top",
      badge(alert),
      !isOwnView && h("h3", title(alert)),
      marks(alert),
      h("span.note", firing ? timeOf(alert.timestamp) : resolution(alert)),
    ),
    h("p.summary", summary(alert)),
    firing && alert.kind !== "safety" && rates(alert),
    alert.quotes.slice(0, quotes).map((one) => quote(one, alert)),
    h(
      "div.next",
      next(evidenceLink(alert.id), t("Read the reviews")),
      !isOwnView && next(alertLink(alert.id), t("Details and actions")),
      alert.product_id && here().view !== "product" && next(productLink(alert.product_id), t("The product")),
      alert.incident && next(alertLink(alert.incident), t("Part of an incident")),
      alert.follows && next(alertLink(alert.follows), t("Follows an earlier alert")),
    ),
  );
}

const alertLine = (alert) =>
  h(
    "li",
    { key: alert.id },
    badge(alert),
    title(alert),
    marks(alert),
    h("span.note", timeOf(alert.timestamp)),
    alert.kind === "safety" && alert.quotes.length
      ? quote(alert.quotes[0], alert)
      : h("p.note", summary(alert)),
  );

function kindTabs({ kinds }, kind) {
  const names = Object.keys(KINDS).filter((name) => kinds[name] || name === kind);
  const choice = (name) => [
    `${KINDS[name]} ${count(kinds[name] ?? 0)}`,
    changed({ kind: name }),
    name === kind,
  ];
  const choices = [[t("All"), changed({ kind: null }), !kind], ...names.map(choice)];
  return (kind || names.length > 1) && tabs(t("Kind of alert"), choices);
}

function resolvedList(alerts) {
  const line = (alert) =>
    h(
      "li",
      { key: alert.id },
      title(alert),
      h("span.note", `${KINDS[alert.kind]} · `, resolution(alert)),
    );
  return (
    alerts.length > 0 && h("ul.resolved", { ariaLabel: t("Resolved alerts") }, alerts.map(line))
  );
}

function moreLink(shown, all) {
  if (shown >= all) return null;
  if (shown >= about.max_limit)
    return h("p.note", t("{0} more are in the alerts topic.", count(all - shown)));
  const href = changed({ alerts: Math.min(about.max_limit, 5 * shown) });
  return h("a.more", { href }, t("Show more of the {0}", count(all)));
}

/** Of the view's product or category, or of the whole pipeline. */
export function openAlerts() {
  const { kind, alerts } = here().values;
  const { product, category } = scope();
  const limit = Math.min(about.max_limit, alerts ?? FIRST_ALERTS);
  return live("alerts", { product, category, kind, limit }, (reply) => {
    const { open } = reply;
    const some = open === 1 ? t("1 open alert") : t("{0} open alerts", count(open));
    const level = category ? "h2" : "h1";
    const heading = h(
      `${level}.state.${open ? "negative" : "positive"}`,
      open ? some : t("No open alerts"),
    );
    if (level === "h1" && !product.length)
      document.title = `${open ? `(${count(open)}) ` : ""}ReviewPulse`;
    return [
      !product.length && h("div.heading", heading, kindTabs(reply, kind)),
      reply.alerts.length > 0 &&
        h(
          "div.alerts",
          // The problems must not be pushed far down.
          reply.alerts.slice(0, CARDS).map((one) => alertCard(one, false, open > 2 ? 1 : 2)),
        ),
      reply.alerts.length > CARDS && h("ul.card.lines", reply.alerts.slice(CARDS).map(alertLine)),
      moreLink(reply.alerts.length, kind ? (reply.kinds[kind] ?? 0) : open),
      resolvedList(reply.resolved),
    ];
  });
}
