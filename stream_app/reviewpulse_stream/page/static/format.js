import { h } from "./dom.js";

const CLOCK = new Intl.DateTimeFormat("en", {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});
const DATE = new Intl.DateTimeFormat("en", { dateStyle: "medium" });
const DAY_MS = 86_400_000;

export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function percent(share) {
  if (share > 0 && share < 0.01) return `${(100 * share).toPrecision(1)}%`;
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

export function when(time) {
  const date = new Date(time);
  return (Date.now() - date > 300 * DAY_MS ? DATE : CLOCK).format(date);
}

export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  return seconds < 48 * 3600
    ? `${Math.round(seconds / 3600)} h`
    : `${Math.round(seconds / 86_400)} days`;
}

export const timeOf = (time) => h("time", { dateTime: time, title: time }, when(time));

export const periodName = (days) => (days === 1 ? "24 hours" : days > 366 ? "All" : `${days} days`);
