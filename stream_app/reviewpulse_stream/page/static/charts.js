// A step is {since, until, reviews, of}: so many reviews of so many, in a stretch of time.

import { h } from "./dom.js";
import { count, partOf, stretch, when } from "./format.js";
import { t } from "./language.js";

const POLARITIES = ["negative", "neutral", "positive"];
// One or two reviews should not look like a peak.
const LEAST_TOP = 5;

export const votesOf = (row) => row.negative + row.neutral + row.positive;

export function split(row) {
  const counts = POLARITIES.map((name) => count(row[name]));
  const title = t("{0} negative, {1} neutral, {2} positive", ...counts);
  const parts = POLARITIES.filter((name) => row[name]).map((name) =>
    h(`span.${name}`, { style: { flex: row[name] } }),
  );
  return h("div.split", { role: "img", title }, parts);
}

/** The steps of a row of votes. */
export function stepsOf(row, { start, end, step_seconds }) {
  const edge = (step) =>
    new Date(Math.min(Date.parse(start) + 1000 * step * step_seconds, Date.parse(end))).toJSON();
  return row.trend.map(([reviews, of], at) => ({
    since: edge(at),
    until: edge(at + 1),
    reviews,
    of,
  }));
}

const highest = (steps, field) => Math.max(LEAST_TOP, ...steps.map((step) => step[field]));

/** Beside many times as many other reviews, those that count would be a sliver. */
const scaleOf = (steps) => (highest(steps, "of") > 6 * highest(steps, "reviews") ? "reviews" : "of");

/** Each column is a step's reviews, and its red part those that count. `target` links them. */
export function trend(steps, target, scale = "of") {
  const top = highest(steps, scale);
  const columns = steps.map((step) => {
    const title = `${stretch(step)}: ${partOf(step.reviews, step.of)}`;
    const red = h("span.negative", {
      style: { height: `${(100 * step.reviews) / (step[scale] || 1)}%` },
    });
    const bar = h("div", { style: { height: `${(100 * step[scale]) / top}%` } }, red);
    const href = step.reviews > 0 && target?.({ start: step.since, end: step.until });
    return href ? h("a", { title, href }, bar) : h("div", { title }, bar);
  });
  const ariaLabel = `${t("Over time")}: ${steps.map((step) => step.reviews).join(", ")}`;
  return h("div.trend", { role: target ? "group" : "img", ariaLabel }, columns);
}

/** The shares alone, on their own scale: a problem in 1% of the reviews would not show otherwise. */
export function shares(steps) {
  const shareOf = (step) => step.reviews / Math.max(2 * LEAST_TOP, step.of);
  const top = Math.max(...steps.map(shareOf)) || 1;
  const columns = steps.map((step) =>
    h(
      "div",
      { title: `${stretch(step)}: ${partOf(step.reviews, step.of)}` },
      h("div.share", { style: { height: `${(100 * shareOf(step)) / top}%` } }),
    ),
  );
  return h("div.trend", { role: "img", ariaLabel: t("Share over time") }, columns);
}

export function chart(steps, counted, target) {
  if (!steps.length) return null;
  const key = (name, text) => h("span.key", h(`span.${name}`), text);
  const scale = scaleOf(steps);
  const legend = h("span", key("negative", counted), scale === "of" && key("neutral", t("the rest")));
  return h(
    "figure.chart",
    h("div.axis", h("span", count(highest(steps, scale))), legend),
    trend(steps, target, scale),
    h("div.axis", h("span", when(steps[0].since)), h("span", when(steps.at(-1).until))),
  );
}
