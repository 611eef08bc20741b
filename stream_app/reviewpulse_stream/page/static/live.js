// A part of the page that keeps itself up to date, and says when it cannot.

import { about, query, request } from "./api.js";
import { empty, h } from "./dom.js";
import { duration, percent } from "./format.js";
import { t } from "./language.js";
import { patch } from "./patch.js";

const REFRESH_MS = 2000;
const LOADING_MS = 400;
const PATIENCE_MS = 400;
const OLD_SECONDS = 60;

/** A hidden tab asks for nothing, so the worker can rest. */
export async function pause(milliseconds = REFRESH_MS) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  if (document.hidden) {
    await new Promise((resolve) =>
      document.addEventListener("visibilitychange", resolve, { once: true }),
    );
  }
}

const ask = (route, values) => request(`${route}.json?${query({ zone: about.zone, ...values })}`);

/**
 * Shows `render(reply)` of a JSON route, for as long as the element is on the page. No reply is
 * remembered, so going back never shows a text that has been deleted since.
 *
 * `sketch` is a quicker [route, render] to show if the first reply takes long.
 */
export function live(route, values, render, sketch) {
  const warning = h("p.warning", { role: "status", hidden: true });
  const body = h("div.body", h("div.skeleton"));
  const element = h("div.live", warning, body);
  let shown;
  let isSketch = false;

  function warn(...texts) {
    const text = texts.filter(Boolean).join(" ");
    warning.hidden = !text;
    if (warning.textContent !== text) warning.textContent = text;
  }

  function show({ age_seconds, error, ...reply }) {
    warn(
      error && t("Kafka or the disk gave an error: {0}", error),
      "partial" in reply &&
        t("Only the last 24 hours so far. The rest is being read: {0}.", percent(reply.partial)),
      age_seconds > OLD_SECONDS && t("This is as of {0} ago.", duration(age_seconds)),
    );
    const content = JSON.stringify(reply);
    if (content === shown || (reply.loading && isSketch)) return;
    [shown, isSketch] = [content, false];
    patch(body, reply.loading ? loading(reply.progress) : render(reply));
  }

  /** While the history is read, the last day stands in for a period that ends now. */
  async function newest(reply) {
    const isRecent = "days" in values && !values.since && !values.until;
    if (!reply.loading || !isRecent || reply.progress === 1) return reply;
    const part = await ask(route, { ...values, days: 1 });
    return "partial" in part ? part : reply;
  }

  async function showSketch([quickRoute, renderSketch]) {
    if (shown || !element.isConnected) return;
    const reply = await ask(quickRoute, values).catch(() => ({ loading: true }));
    if (shown || reply.loading) return;
    isSketch = true;
    patch(body, renderSketch(reply));
  }

  async function follow() {
    let timer;
    do {
      let reply;
      try {
        if (sketch) timer = setTimeout(showSketch, PATIENCE_MS, sketch);
        reply = await newest(await ask(route, values));
        clearTimeout(timer);
        show(reply);
        if (reply.loading) shown = undefined;
      } catch (error) {
        warn(error.message, shown && t("This may be out of date."));
        if (!shown) body.replaceChildren();
      }
      await pause(reply?.loading ? LOADING_MS : REFRESH_MS);
    } while (element.isConnected);
  }

  follow();
  return element;
}

function loading(progress) {
  const text = progress < 1 ? t("Reading from Kafka… {0}", percent(progress)) : t("Counting…");
  const bar = h("progress", { value: progress, ariaLabel: t("Read so far") });
  return h("div.card.loading", empty(text), bar);
}
