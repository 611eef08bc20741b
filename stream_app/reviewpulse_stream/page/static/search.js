// The box that finds a product among all of them.

import { query, request } from "./api.js";
import { byId, h, own } from "./dom.js";
import { count } from "./format.js";
import { here, link } from "./place.js";

const TYPING_MS = 120;
const LOADING_MS = 500;
const input = byId("search").querySelector("input");
const list = byId("matches");
let timer;
let active = -1;

const options = () => [...list.querySelectorAll("[role=option]")];

function show(...children) {
  list.replaceChildren(...children);
  list.hidden = !children.length;
  input.ariaExpanded = String(!list.hidden);
  choose(options().length ? 0 : -1);
}

function choose(index) {
  active = index;
  options().forEach((option, place) => (option.ariaSelected = String(place === index)));
  input.setAttribute("aria-activedescendant", options()[index]?.id ?? "");
}

function option({ product_id, negative, votes }, place) {
  const properties = { id: `match-${place}`, role: "option", tabIndex: -1 };
  const figures = h("span.note", `${count(negative)} of ${count(votes)} negative`);
  return h(
    "a",
    { ...properties, href: link("product", { id: product_id }) },
    own(product_id),
    figures,
  );
}

/** Says whether the list now answers what is in the box. */
async function search() {
  const q = input.value.trim();
  if (!q) return false;
  const path = `search.json?${query({ q, days: here().values.days })}`;
  const reply = await request(path).catch((error) => ({ error: error.message }));
  if (q !== input.value.trim() || document.activeElement !== input) return false;
  if (reply.loading) timer = setTimeout(search, LOADING_MS);
  const nothing = reply.matches
    ? "No such product has votes in this period."
    : (reply.error ?? "Reading from Kafka…");
  show(...(reply.matches?.length ? reply.matches.map(option) : [h("p.note", nothing)]));
  return true;
}

function close() {
  clearTimeout(timer);
  show();
}

function leave() {
  input.value = "";
  input.blur();
}

input.oninput = input.onfocus = () => {
  clearTimeout(timer);
  choose(-1);
  if (input.value.trim()) timer = setTimeout(search, TYPING_MS);
  else close();
};
input.onblur = close;
input.onkeydown = async (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const { length } = options();
  if (event.isComposing) return;
  if (step && length) {
    event.preventDefault();
    choose((active + step + length) % length);
  } else if (event.key === "Escape") {
    leave();
  } else if (event.key === "Enter" && (active >= 0 || (await search()))) {
    location.hash =
      options()[active]?.getAttribute("href") ?? link("product", { id: input.value.trim() });
    leave();
  }
};
// The box keeps the focus, or the list would close before the click lands.
list.onmousedown = (event) => event.preventDefault();
list.onclick = leave;

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea")) {
    event.preventDefault();
    input.focus();
  }
});
