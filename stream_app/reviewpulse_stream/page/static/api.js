import { language, t } from "./language.js";

/** Sends "locked" when the worker wants the token. */
export const session = new EventTarget();

/** The worker's last word on itself: its pipeline, periods, time zone and limits. */
export const about = {};

/** The taxonomy's groups and problems, each with its name in both languages. */
export const names = { groups: {}, problems: {} };

const REFUSALS = new Map([
  ["sign_in", t("Please sign in.")],
  ["wrong_token", t("That is not this pipeline’s token.")],
  ["busy", t("The worker is busy. Wait a few seconds.")],
  ["starting", t("This worker is starting, or waiting for Kafka.")],
  ["loading", t("The reviews are still being read.")],
  ["no_alert", t("This pipeline has no such alert, or no longer keeps it.")],
  ["not_open", t("This alert is no longer open.")],
  ["no_kafka", t("Kafka does not answer, so nothing was changed.")],
  ["no_reviews", t("No reviews in this period.")],
  ["regrouped", t("New reviews have regrouped these complaints. Go back, and choose again.")],
  [
    "too_many",
    t("That is too many reviews for a workbook. Choose fewer, or use reviewpulse report."),
  ],
]);

/** A list gives its name several times, and what is empty is left out. */
export const query = (values) =>
  new URLSearchParams(
    Object.entries(values).flatMap(([name, value]) =>
      [value].flat().flatMap((one) => (one ? [[name, one]] : [])),
    ),
  ).toString();

/** Gives the response, or throws an error whose message is fit to show. `body` makes it a POST. */
export async function send(path, body, seconds = 30) {
  const post = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(`page/${path}`, {
    ...post,
    signal: AbortSignal.timeout(1000 * seconds),
  }).catch(silent);
  if (response.ok) return response;
  // Without this header, the answer is a proxy's.
  const code = response.headers.get("ReviewPulse-Error");
  if (!code) throw new Error(t("The worker does not answer (HTTP {0}).", response.status));
  if (response.status === 401) session.dispatchEvent(new Event("locked"));
  throw new Error(REFUSALS.get(code) ?? t("That cannot be done: {0}", await response.text()));
}

export async function request(path, body) {
  const response = await send(path, body);
  return response.status === 204 ? null : response.json().catch(silent);
}

const silent = () => Promise.reject(new Error(t("The worker does not answer.")));

const nameIn = (list, id) => (Object.hasOwn(list, id) ? list[id][language] : id);

export const groupName = (group) =>
  group === "other" ? t("No listed aspect") : nameIn(names.groups, group);

export const problemName = (problem) => nameIn(names.problems, problem);

const TERMS = new Map([
  ["product", t("Product")],
  ["category", t("Category")],
  ["version", t("Version")],
  ["region", t("Region")],
  ["seller", t("Seller")],
  ["variant", t("Variant")],
  ["channel", t("Channel")],
  ["week", t("Week")],
  ["month", t("Month")],
]);

/** A user's own attribute keeps its name. */
export const termName = (term) => TERMS.get(term) ?? term;
