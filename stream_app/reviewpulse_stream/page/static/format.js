import { h, own } from "./dom.js";
import { language, t } from "./language.js";

const CLOCK = new Intl.DateTimeFormat(language, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});
const DATE = new Intl.DateTimeFormat(language, { dateStyle: "medium" });
const DAY_MS = 86_400_000;

export const count = (number) => number.toLocaleString("en");
export const reviewCount = (number) =>
  number === 1 ? t("1 review") : t("{0} reviews", count(number));
export const productCount = (number) =>
  number === 1 ? t("1 product") : t("{0} products", count(number));
export const partOf = (part, whole) => t("{0} of {1}", count(part), count(whole));
export const stars = (rating) =>
  rating !== null && rating !== undefined && `★ ${rating.toFixed(1)}`;

/** As the report writes it. */
export function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share < 1 && share >= 0.995) return ">99%";
  return `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
}

export function when(time) {
  const date = new Date(time);
  return (Date.now() - date > 300 * DAY_MS ? DATE : CLOCK).format(date);
}

export const stretch = ({ since, until }) => t("{0} to {1}", when(since), when(until));

export function duration(seconds) {
  if (seconds < 90) return t("{0} s", Math.round(seconds));
  if (seconds < 90 * 60) return t("{0} min", Math.round(seconds / 60));
  if (seconds < 48 * 3600) return t("{0} h", Math.round(seconds / 3600));
  return t("{0} days", Math.round(seconds / 86_400));
}

export const timeOf = (time) => h("time", { dateTime: time, title: time }, when(time));

export const periodName = (days) =>
  days === 1 ? t("24 hours") : days >= 36_500 ? t("All") : t("{0} days", days);

/** A number that opens the reviews behind it. */
export const number = (href, ...text) => h("a.number", { href }, text);

/** Both in full, since two products may differ only at the end of either. */
export const productName = (id, name) =>
  name && name !== id ? [own(name), " ", h("span.note.id", own(id))] : own(id);

export const polarityName = (polarity) =>
  ({ negative: t("negative"), neutral: t("neutral"), positive: t("positive") })[polarity];
