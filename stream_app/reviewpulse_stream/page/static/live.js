// A part of the page that keeps itself up to date, and says when it cannot.

import { about, query, request } from "./api.js";
import { empty, h, present } from "./dom.js";
import { duration, percent, periodName } from "./format.js";
import { here } from "./place.js";

const REFRESH_MS = 2000;
const LOADING_MS = 400;
const PATIENCE_MS = 1500;
const OLD_SECONDS = 60;
const REMEMBER_MS = 60_000;

/** Recent replies, so that going back shows something at once. */
const recent = new Map();

/** A hidden tab asks for nothing, so the worker can stop reading. */
export async function pause(milliseconds = REFRESH_MS) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  if (document.hidden) {
    await new Promise((resolve) =>
      document.addEventListener("visibilitychange", resolve, { once: true }),
    );
  }
}

/** Shows `render(reply)` of a JSON route, for as long as the element is on the page. */
export function live(route, values, render) {
  const days = here().values.days ?? about.days;
  const pathFor = (days) => `${route}.json?${query({ days, ...values })}`;
  const path = pathFor(days);
  const opened = Date.now();
  const warning = h("p.warning", { role: "status", hidden: true });
  const body = h("div.body", h("div.skeleton"));
  const element = h("div.live", warning, body);
  let shown;

  function warn(text) {
    warning.hidden = !text;
    if (warning.textContent !== text) warning.textContent = text;
  }

  function show({ age_seconds, error, ...reply }, note) {
    const old = age_seconds > OLD_SECONDS ? `This is as of ${duration(age_seconds)} ago.` : "";
    warn([error, note, old].filter(Boolean).join(" "));
    const content = JSON.stringify([reply, reply.loading && error]);
    if (content === shown || isBeingCopied(body)) return;
    shown = content;
    replace(body, reply.loading ? !error && loading(reply.progress) : render(reply));
  }

  /** While a long period is read, the shortest stands in for it. */
  async function showMeanwhile(reply) {
    const [shortest] = about.periods;
    const slow = days > shortest && Date.now() - opened > PATIENCE_MS;
    const part = slow ? await request(pathFor(shortest)) : reply;
    if (part.loading) return show(reply);
    const progress = reply.error ?? `The rest is being read: ${percent(reply.progress)}.`;
    show(part, `Only the last ${periodName(shortest)} so far. ${progress}`);
  }

  async function follow() {
    do {
      let reply;
      try {
        reply = await request(path);
        remember(path, reply);
        await (reply.loading ? showMeanwhile(reply) : show(reply));
      } catch (error) {
        warn(`${error.message}${shown ? " This may be out of date." : ""}`);
        if (!shown) body.replaceChildren();
      }
      await pause(reply?.loading ? LOADING_MS : REFRESH_MS);
    } while (element.isConnected);
  }

  if (Date.now() - recent.get(path)?.at < REMEMBER_MS) show(recent.get(path).reply);
  follow();
  return element;
}

/** Keeps the keyboard's place. */
export function replace(parent, content, old = document.activeElement) {
  const href = parent.contains(old) && old.getAttribute("href");
  parent.replaceChildren(...present(content));
  const same =
    href && [...parent.querySelectorAll("a")].find((a) => a.getAttribute("href") === href);
  if (same) same.focus({ preventScroll: true });
}

function remember(path, reply) {
  for (const [key, { at }] of recent) if (Date.now() - at > REMEMBER_MS) recent.delete(key);
  recent.set(path, { at: Date.now(), reply });
}

function isBeingCopied(element) {
  const selection = getSelection();
  return !selection.isCollapsed && element.contains(selection.anchorNode);
}

function loading(progress) {
  const bar = h("progress", { value: progress, ariaLabel: "Read so far" });
  return h(
    "div.card.loading",
    empty(`Reading from Kafka… ${progress ? percent(progress) : ""}`),
    bar,
  );
}
