// The one box that finds products by id or name, and reviews by their words.

import { query, request } from "./api.js";
import { byId, card, dotted, empty, h, own, present } from "./dom.js";
import { productCount, productName, reviewCount, stars } from "./format.js";
import { t } from "./language.js";
import { live } from "./live.js";
import { here, link, period } from "./place.js";
import { pager } from "./reviews.js";

const TYPING_MS = 120;
const LOADING_MS = 500;
const [OFFERED, PAGE] = [7, 50];
const input = byId("search").querySelector("input");
const list = byId("matches");
let timer;
let active = -1;

const options = () => [...list.querySelectorAll("[role=option]")];

function show(...children) {
  list.replaceChildren(...present(children));
  list.hidden = !list.children.length;
  input.ariaExpanded = String(!list.hidden);
  options().forEach((one, place) => (one.id = `match-${place}`));
  choose(options().length ? 0 : -1);
}

function choose(index) {
  active = index;
  options().forEach((option, place) => (option.ariaSelected = String(place === index)));
  input.setAttribute("aria-activedescendant", options()[index]?.id ?? "");
}

const option = (href, ...content) => h("a", { href, role: "option", tabIndex: -1 }, content);
const target = (match) => link("product", { id: match.product_id });

const describe = ({ product_id, product_name, reviews, rating }) => [
  h("span", productName(product_id, product_name)),
  h("span.note", dotted(reviewCount(reviews), stars(rating))),
];

/** Says whether the list now answers what is in the box. */
async function search() {
  const q = input.value.trim();
  if (!q) return false;
  const path = `search.json?${query({ q, ...period(), limit: OFFERED })}`;
  const reply = await request(path).catch((error) => ({ failure: error.message }));
  if (q !== input.value.trim() || document.activeElement !== input) return false;
  if (reply.loading) timer = setTimeout(search, LOADING_MS);
  const { matches = [], total = 0 } = reply;
  const products = matches.map((match) => option(target(match), describe(match)));
  const words = option(link("reviews", { word: q }), own(t("Reviews with “{0}”", q)));
  // Enter takes the first, which is a product only if it is the one that was meant.
  const isMeant = total === 1 || matches[0]?.product_id === q;
  show(
    isMeant ? [products, words] : [words, products],
    total > matches.length && option(link("search", { q }), t("All {0}", productCount(total))),
    !reply.matches && h("p.note", reply.failure ?? t("The reviews are still being read.")),
  );
  return true;
}

/** Every product that matches, a page at a time. */
export function matchList(q) {
  const offset = PAGE * ((here().values.page ?? 1) - 1);
  const line = (match) =>
    h("li", { key: match.product_id }, h("a.match", { href: target(match) }, describe(match)));
  return live("search", { q, ...period(), limit: PAGE, offset }, ({ matches, total }) =>
    card(
      total > 0 ? h("p.total", productCount(total)) : empty(t("No such product.")),
      h("ul", matches.map(line)),
      pager(offset, matches.length, total, PAGE),
    ),
  );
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
    location.hash = options()[active].getAttribute("href");
    leave();
  }
};
// The box keeps the focus, or the list would close before the click lands.
list.onmousedown = (event) => event.preventDefault();
list.onclick = leave;

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    input.focus();
  }
});
