// Product ids and topic words come from reviews, so they only ever become text nodes.

const REFRESH_MS = 2000;
const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const percent = (part, whole) => `${Math.round((100 * part) / whole)}%`;
const when = (time) =>
  new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short", hour12: false });

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function splitBar(row) {
  const kinds = ["negative", "neutral", "positive"].filter((kind) => row[kind]);
  const parts = kinds.map((kind) => {
    const part = make("span", kind);
    part.style.flex = row[kind];
    return part;
  });
  const bar = make("div", "split", ...parts);
  bar.title = kinds.map((kind) => `${count(row[kind])} ${kind}`).join(", ");
  return bar;
}

function trendChart(row, ranking) {
  // One or two votes should not look like a peak.
  const tallest = Math.max(5, ...row.trend.map(([, votes]) => votes));
  const columns = row.trend.map(([negative, votes], step) => {
    const share = make("span", "negative");
    share.style.height = percent(negative, votes || 1);
    const column = make("div", "", share);
    column.style.height = percent(votes, tallest);
    const start = Date.parse(ranking.start) + step * ranking.step_seconds * 1000;
    column.title = `${when(start)}: ${count(negative)} of ${count(votes)} negative`;
    return column;
  });
  return make("div", "trend", ...columns);
}

function showRanking(id, ranking, heading, nothing) {
  const partial = ranking?.partial ? " · too many to hold, so some are missing" : "";
  byId(`${id}-period`).textContent = ranking ? `since ${when(ranking.start)}${partial}` : "";
  if (!ranking?.rows.length) return byId(id).replaceChildren(make("p", "empty", nothing));

  const headings = [heading, "Complaints", "Sentiment", "Votes over time"];
  const rows = ranking.rows.map((row) => {
    const votes = row.positive + row.neutral + row.negative;
    const name = make("b", "", row.product_id ?? row.group);
    name.title = name.textContent;
    const rising = row.rise && make("span", "chip hot", "↑ rising");
    const cells = [
      [name, " ", rising, row.product_id && make("span", "soft", row.group)],
      [make("b", "", count(row.negative)), make("span", "soft", ` of ${count(votes)}`)],
      [splitBar(row)],
      [trendChart(row, ranking)],
    ];
    return make("tr", "", ...cells.map((content) => make("td", "", ...content)));
  });
  const head = make("tr", "", ...headings.map((text) => make("th", "", text)));
  byId(id).replaceChildren(make("table", "", head, ...rows));
}

function riseNotice({ product_id, group, rise }) {
  const rate = ([negative, votes]) =>
    `${percent(negative, votes)} (${count(negative)} of ${count(votes)})`;
  const change = `complaints went from ${rate(rise.before)} to ${rate(rise.after)}`;
  const subject = make("b", "", `${product_id} · ${group}`);
  return make("p", "", subject, `: ${change} after ${when(rise.since)}.`);
}

function figures({ aspects, products }) {
  if (!aspects) return [];
  const worst = aspects.rows[0];
  return [
    ["Aspect votes", count(aspects.votes)],
    ["Negative", percent(aspects.negative, aspects.votes)],
    ["Most complaints", worst.negative ? worst.group : "none"],
    ["Products with votes", count(products?.subjects ?? 0)],
  ].map(([label, value]) => make("div", "panel", make("span", "soft", label), make("b", "", value)));
}

function topicCard(topic) {
  const moving = Math.abs(topic.trend - 1) >= 0.25 ? ` · ${topic.trend.toFixed(1)}× usual` : "";
  const facts = `${topic.polarity} · ${percent(topic.share, 1)} of ${topic.category}${moving}`;
  return make(
    "article",
    `panel ${topic.polarity}`,
    make("h3", "", topic.name, " ", topic.emerging && make("span", "chip hot", "emerging")),
    make("span", "soft", facts),
    make("div", "", ...topic.words.map((word) => make("span", "chip", word))),
  );
}

function show(overview) {
  const waiting = overview.loading && "Reading the published aggregates…";
  const rising = (overview.products?.rows ?? []).filter((row) => row.rise).slice(0, 3);
  const cards = overview.topics.map(topicCard);
  byId("pipeline").textContent = overview.pipeline;
  byId("rises").replaceChildren(...rising.map(riseNotice));
  byId("figures").replaceChildren(...figures(overview));
  showRanking("aspects", overview.aspects, "Aspect", waiting || "No recent review has voted yet.");
  showRanking("products", overview.products, "Product", waiting || "No product has complaints.");
  byId("topics").replaceChildren(...(cards.length ? cards : [make("p", "panel empty", "No topics yet.")]));
}

function setStatus(text, live) {
  byId("status").textContent = text;
  byId("status").classList.toggle("live", live);
}

let shown = "";

async function refresh() {
  try {
    const response = await fetch("page/overview.json", { signal: AbortSignal.timeout(10000) });
    const body = await response.text();
    const overview = JSON.parse(body);
    if (body !== shown) show(overview);
    shown = body;
    setStatus(overview.error ?? (overview.loading ? "Loading" : "Live"), !overview.error);
  } catch {
    setStatus("The worker does not answer; these numbers may be old", false);
  }
}

// A hidden tab asks for nothing, so the worker can stop reading.
for (;;) {
  if (!document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
}
