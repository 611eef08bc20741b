import { h } from "./dom.js";
import { count, duration, when } from "./format.js";

const POLARITIES = ["negative", "neutral", "positive"];
// One or two votes should not look like a peak.
const LEAST_TOP = 5;

export const votesOf = (row) => row.negative + row.neutral + row.positive;

/** Several rows of one ranking as one. */
export function total(rows) {
  const sum = (value) => rows.reduce((all, row) => all + value(row), 0);
  return {
    ...Object.fromEntries(POLARITIES.map((name) => [name, sum((row) => row[name])])),
    trend: rows[0].trend.map((_, step) =>
      [0, 1].map((part) => sum((row) => row.trend[step][part])),
    ),
  };
}

export function split(row) {
  const names = POLARITIES.filter((name) => row[name]);
  const title = names.map((name) => `${count(row[name])} ${name}`).join(", ");
  const parts = names.map((name) => h(`span.${name}`, { style: { flex: row[name] } }));
  return h("div.split", { role: "img", title }, parts);
}

const topOf = (row) => Math.max(LEAST_TOP, ...row.trend.map(([, votes]) => votes));

/** Each column is a step's votes, and its red part the complaints. */
export function trend(row, ranking) {
  const top = topOf(row);
  const columns = row.trend.map(([negative, votes], step) => {
    const start = Date.parse(ranking.start) + step * ranking.step_seconds * 1000;
    const title = `${when(start)}: ${count(negative)} of ${count(votes)} negative`;
    const red = h("span.negative", { style: { height: `${(100 * negative) / (votes || 1)}%` } });
    return h("div", { title }, h("div", { style: { height: `${(100 * votes) / top}%` } }, red));
  });
  const ariaLabel = `Complaints over time: ${row.trend.map(([negative]) => negative).join(", ")}`;
  return h("div.trend", { role: "img", ariaLabel }, columns);
}

export function chart(row, ranking) {
  const step = duration(ranking.step_seconds).replace("60 min", "hour");
  const key = (name, text) => h("span.key", h(`span.${name}`), text);
  const legend = h("span", key("negative", "complaints"), key("neutral", "other votes"));
  return h(
    "figure.chart",
    h("div.axis", h("span", `${count(topOf(row))} votes per ${step}`), legend),
    trend(row, ranking),
    h("div.axis", h("span", when(ranking.start)), h("span", when(ranking.end))),
  );
}
