// One alert: its start, its growth, its reviews, and what a person can do about it.

import { alertCard, alertLink, evidenceLink, isMuted, titleOf } from "./alerts.js";
import { request, termName } from "./api.js";
import { chart } from "./charts.js";
import { card, columns, dotted, empty, h, own, section } from "./dom.js";
import {
  duration,
  number,
  partOf,
  percent,
  productCount,
  productName,
  timeOf,
  when,
} from "./format.js";
import { language, t } from "./language.js";
import { live } from "./live.js";
import { productLink } from "./place.js";
import { figure } from "./rankings.js";
import { reviewList } from "./reviews.js";

const MEASURES = {
  group: t("Complaints"),
  votes: t("Complaints among its mentions"),
  flood: t("Bad reviews"),
  stars: t("Low ratings"),
  ailment: t("Ailments"),
};
const MUTE_HOURS = [4, 24, 7 * 24, 30 * 24];

const measureOf = ({ measure, most_stars }) =>
  most_stars ? t("{0} stars or fewer", most_stars) : MEASURES[measure];

function story(alert) {
  const { at_firing: first, segment } = alert;
  const where = Object.entries(segment).map(([name, value]) => `${termName(name)} ${value}`);
  const small = (label, ...value) => figure(label, h("div.small", value));
  const figures = [
    small(t("Started"), timeOf(alert.since)),
    first &&
      small(
        t("When it fired"),
        dotted(when(first.timestamp), partOf(first.observed_count, first.observed_total)),
      ),
    small(
      t("Now"),
      number(evidenceLink(alert.id), partOf(alert.observed_count, alert.observed_total)),
    ),
    small(t("Segment"), where.length ? own(where.join(", ")) : t("None stands out")),
  ];
  const signal = (one) =>
    h(
      "li",
      own(
        [(language === "zh" && one.name_zh) || one.name, measureOf(one)]
          .filter(Boolean)
          .join(" · "),
      ),
      h("span.note", t("{0}, usually {1}", partOf(one.count, one.total), percent(one.usual_rate))),
    );
  return [
    h("div.card.totals", h("dl.figures", figures)),
    alert.signals.length > 1 &&
      section(t("What has risen"), null, h("ul.card.lines", alert.signals.map(signal))),
  ];
}

function affected({ products, product_count }) {
  const line = ({ product_id, product_name, timestamp }) =>
    h(
      "li",
      h("a", { href: productLink(product_id) }, productName(product_id, product_name)),
      h("span.note", timeOf(timestamp)),
    );
  const note = products.length < product_count && t("the first {0}", products.length);
  return section(productCount(product_count), note, h("ul.card.lines", products.map(line)));
}

function actions(alert) {
  const button = (value, text) => h("button", { key: value, name: "action", value }, text);
  const lengths = MUTE_HOURS.map((hours) =>
    h("option", { value: hours, defaultSelected: hours === 24 }, duration(3600 * hours)),
  );
  return h(
    "form.card.actions",
    // Enter in the note must not press the first button.
    h("button", { key: "none", disabled: true, hidden: true }),
    h("input", {
      name: "note",
      maxLength: 1000,
      placeholder: t("A note, if you like"),
      ariaLabel: t("A note, if you like"),
    }),
    !alert.acknowledged && button("acknowledge", t("Acknowledge")),
    isMuted(alert)
      ? button("unmute", t("Unmute"))
      : h(
          "span.pair",
          button("mute", t("Mute for")),
          h("select", { name: "hours", ariaLabel: t("Mute for") }, lengths),
        ),
    button("resolve", t("Resolve")),
    button("false", t("Mark as false")),
    h("output.note"),
  );
}

async function act(id, event) {
  event.preventDefault();
  const { note, hours } = event.target.elements;
  const output = event.target.querySelector("output");
  const action = event.submitter.value;
  const body = { alert: id, action, note: note.value.toWellFormed() || null };
  output.textContent = t("Sending…");
  try {
    await request("handle", action === "mute" ? { ...body, hours: Number(hours.value) } : body);
    note.value = "";
    if (output.textContent) output.textContent = t("Sent. It shows when a worker has applied it.");
  } catch (error) {
    output.textContent = error.message;
  }
}

export function alertView(id, heading) {
  const head = live("alert", { id }, ({ alert }) =>
    heading(alert ? titleOf(alert) : t("Not found")),
  );
  const facts = live("alert", { id }, ({ alert, successor }) => {
    if (!alert) return card(empty(t("This pipeline has no such alert, or no longer keeps it.")));
    const note = alert.handling?.note;
    return [
      successor &&
        h(
          "p.warning",
          h("a", { href: alertLink(successor) }, t("A later alert has taken its place"), " →"),
        ),
      alertCard(alert, true),
      note && h("p.card.total", own(note), h("span.note", " · ", timeOf(alert.handling.timestamp))),
      alert.state === "firing" && actions(alert),
      story(alert),
      alert.product_count > 0 && affected(alert),
    ];
  });
  facts.onsubmit = (event) => act(id, event);
  const growth = live("growth", { alert: id }, ({ steps }) => {
    const picture = chart(steps, t("of this kind"), (times) => evidenceLink(id, times));
    return section(t("Growth"), null, h("div.card.totals", picture));
  });
  const reviews = section(t("Reviews"), t("since it started"), reviewList({ alert: id }));
  return [head, columns(facts, h("div.body", growth, reviews))];
}
