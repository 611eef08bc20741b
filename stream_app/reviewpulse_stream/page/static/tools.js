// The controls over a view: dates, filters, a split, a second product, and downloads.

import { about, query, request, send, termName } from "./api.js";
import { h } from "./dom.js";
import { language, t } from "./language.js";
import { patch } from "./patch.js";
import { changed, here, link, scope } from "./place.js";
import { pairName, removable } from "./reviews.js";

const DOWNLOAD_SECONDS = 600;
const LOADING_MS = 1000;
let isOpen = false;

const go = (values) => (location.hash = changed(values));
const field = (label, control) => h("label", h("span.note", label), control);
const option = (value, text, selected) => h("option", { value, defaultSelected: selected }, text);

function dates() {
  const { since, until } = here().values;
  const box = (name, value) => h("input", { type: "date", name, value: value?.slice(0, 10) ?? "" });
  const [first, last] = [box("since", since), box("until", until)];
  const form = h(
    "form.fields",
    field(t("First day"), first),
    field(t("Last day"), last),
    h("button", t("Show")),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    go({ since: first.value, until: last.value, days: null });
  };
  return form;
}

function filters({ categories, attributes }, canSplit) {
  const { product, category, where } = scope();
  const select = (id, options, onchange) =>
    h("select", { id, onchange: (event) => onchange(event.target.value) }, options);
  const values = Object.entries(attributes).map(([name, own]) =>
    h(
      "optgroup",
      { label: termName(name) },
      own.map((value) => option(`${name}=${value}`, value)),
    ),
  );
  const splits = [
    ...Object.keys(attributes),
    ...(product.length === 1 ? [] : ["category", "product"]),
    "week",
    "month",
  ];
  const { by } = here().values;
  return [
    !product.length &&
      field(
        t("Category"),
        select(
          "category",
          [option("", t("All")), categories.map((one) => option(one, one, one === category))],
          (value) => go({ category: value }),
        ),
      ),
    values.length > 0 &&
      field(
        t("Only"),
        select("where", [option("", "…"), values], (value) =>
          go({ where: [...new Set([...where, value])] }),
        ),
      ),
    canSplit &&
      field(
        t("Split by"),
        select(
          "by",
          [option("", "…"), splits.map((one) => option(one, termName(one), one === by))],
          (value) => go({ by: value }),
        ),
      ),
  ];
}

async function fill(place, canSplit) {
  const path = `choices.json?${query({ product: scope().product })}`;
  const reply = await request(path).catch((error) => ({ failure: error.message }));
  if (reply.loading && place.isConnected) setTimeout(fill, LOADING_MS, place, canSplit);
  patch(
    place,
    reply.categories ? filters(reply, canSplit) : h("span.note", reply.failure ?? t("Counting…")),
  );
}

/** Adds a product to those on show. The box offers those that match what is typed. */
function secondProduct() {
  const list = h("datalist", { id: "others" });
  const box = h("input", { required: true, maxLength: 200, autocomplete: "off" });
  const form = h(
    "form.fields",
    field(t("Compare with the product"), box),
    list,
    h("button", t("Compare")),
  );
  box.setAttribute("list", list.id);
  box.oninput = async () => {
    const q = box.value.trim();
    const { matches = [] } = await request(`search.json?${query({ q })}`).catch(() => ({}));
    if (q === box.value.trim())
      patch(
        list,
        matches.map((one) => option(one.product_id, one.product_name)),
      );
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    const { product, where } = scope();
    location.hash = link("compare", { product: [...product, box.value.trim()], where });
  };
  return form;
}

function downloads(filter) {
  const output = h("output.note");
  async function download(kind) {
    output.textContent = t("Making it…");
    try {
      const path = `report.${kind}?${query({ ...filter, language, zone: about.zone })}`;
      const href = URL.createObjectURL(await (await send(path, null, DOWNLOAD_SECONDS)).blob());
      h("a", { href, download: `reviewpulse.${kind}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      output.textContent = "";
    } catch (error) {
      output.textContent = error.message;
    }
  }
  const button = (kind, text) => h("button.quiet", { onclick: () => download(kind) }, "↓ ", text);
  return h("span.downloads", output, button("xlsx", t("Workbook")), button("html", t("Report")));
}

/** `filter` is what a download holds. */
export function tools(filter, canSplit = false) {
  const { since, until, category, where, product } = scope();
  const { view, values } = here();
  const choices = h("div.fields");
  const canCompare = view === "product" || view === "compare";
  const panel = h(
    "div.card.panel",
    { hidden: !isOpen },
    dates(),
    choices,
    canCompare && secondProduct(),
  );
  const toggle = h(
    "button.quiet",
    { ariaExpanded: String(isOpen) },
    canCompare ? t("Dates, filters and comparison") : t("Dates and filters"),
  );
  toggle.onclick = () => {
    isOpen = !isOpen;
    [panel.hidden, toggle.ariaExpanded] = [!isOpen, String(isOpen)];
    if (isOpen) fill(choices, canSplit);
  };
  if (isOpen) fill(choices, canSplit);
  const without = (list, one) => list.filter((other) => other !== one);
  const chips = [
    (since || until) &&
      removable(t("{0} to {1}", since ?? "…", until ?? "…"), { since: null, until: null }),
    view !== "product" &&
      product.map((id) => removable(pairName(`product=${id}`), { product: without(product, id) })),
    category && removable(pairName(`category=${category}`), { category: null }),
    where.map((pair) => removable(pairName(pair), { where: without(where, pair) })),
    canSplit && values.by && removable(`${t("Split by")} ${termName(values.by)}`, { by: null }),
  ];
  return h("div.tools", h("div.heading", toggle, chips, downloads(filter)), panel);
}

/** Downloads alone, for a view that has no scope to choose. */
export const plainTools = (filter) => h("div.tools", h("div.heading", downloads(filter)));
