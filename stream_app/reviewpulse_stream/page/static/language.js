// English or Chinese: the visitor's choice, or else the browser's.

import { CHINESE } from "./chinese.js";

const KEY = "reviewpulse.language";

function chosen() {
  try {
    return localStorage.getItem(KEY);
  } catch {
    return null; // Storage is blocked.
  }
}

const offered = [
  new URLSearchParams(location.search).get("lang"),
  chosen(),
  ...navigator.languages,
];

export const language = offered.find((tag) => /^(en|zh)\b/.test(tag))?.slice(0, 2) ?? "en";

/** The English text is the key. `{0}`, `{1}` and so on take the values. */
export function t(english, ...values) {
  const text = (language === "zh" && CHINESE.get(english)) || english;
  return text.replace(/\{(\d)\}/g, (_, place) => values[place]);
}

export function switchLanguage() {
  const other = language === "zh" ? "en" : "zh";
  const address = new URL(location);
  address.searchParams.set("lang", other);
  try {
    localStorage.setItem(KEY, other);
    address.searchParams.delete("lang");
  } catch {
    // The address keeps the choice instead.
  }
  history.replaceState(history.state, "", address);
  location.reload();
}

/** Translates what index.html holds. */
export function translateFrame() {
  document.documentElement.lang = language;
  for (const element of document.querySelectorAll("[data-words]")) {
    for (const name of element.dataset.words.split(" ")) element[name] = t(element[name]);
  }
}
