// All that is on show is in the address, after the #, so links can be shared and Back works.

import { about, query } from "./api.js";

export function here() {
  const [view, search] = location.hash.replace(/^#\/?/, "").split(/\?(.*)/s);
  const values = Object.fromEntries(new URLSearchParams(search));
  values.days = about.periods.find((days) => days === Number(values.days));
  return { view, values };
}

/** The chosen period goes with every link. */
export function link(view, values = {}) {
  const search = query({ days: here().values.days, ...values });
  return `#/${view}${search && `?${search}`}`;
}

export const changed = (values) => link(here().view, { ...here().values, ...values });
