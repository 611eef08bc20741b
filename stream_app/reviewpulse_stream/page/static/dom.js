// Whatever comes from a review only ever becomes a text node or a property's value.

/** h("a.big.red", {href}, "text", child): the properties are optional, and false children skipped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { style, key, ...properties } = children.shift();
    Object.assign(element, properties);
    Object.assign(element.style, style);
    if (key !== undefined) element.dataset.key = key;
  }
  element.append(...present(children));
  return element;
}

export const present = (children) => [children].flat(Infinity).filter(Boolean);
export const byId = (id) => document.getElementById(id);
export const empty = (text) => h("p.empty", text);

export const card = (...children) => h("div.card", children);
export const columns = (...parts) => h("div.columns", parts);

/** Each row is [key, ...cells]. */
export const table = (kind, headings, rows) =>
  h(
    `table.${kind}`,
    h(
      "thead",
      h(
        "tr",
        headings.map((text) => h("th", text)),
      ),
    ),
    h(
      "tbody",
      rows.map(([key, ...cells]) =>
        h(
          "tr",
          { key },
          cells.map((cell) => h("td", cell)),
        ),
      ),
    ),
  );

export const section = (title, note, ...body) =>
  h("section", h("div.heading", h("h2", title), note && h("span.note", note)), body);

/** The browser needs the language to choose Chinese forms of the characters. */
export const languageOf = (text) => (/\p{Script=Han}/u.test(text) ? "zh" : "");

/** A user's own words, kept apart so that a direction mark in them cannot reorder their line. */
export const own = (text) => h("bdi", { lang: languageOf(text) }, text);

export const tabs = (label, choices) => h("nav.tabs", { ariaLabel: label }, choices.map(tab));

export const tab = ([text, href, chosen]) => h("a", { href, ariaCurrent: String(chosen) }, text);

/** Parts of a line, with dots between those that are there. */
export const dotted = (...parts) =>
  parts.filter(Boolean).map((part, at) => [at > 0 && " · ", part]);
