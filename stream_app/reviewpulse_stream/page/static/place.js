// All that is on show is in the address, after the #, so links can be shared and Back works.

import { query } from "./api.js";

const COUNT = /^[1-9]\d{0,8}$/;
const TIME = /^\d{4}-\d\d-\d\d/;
const FORMS = {
  days: /^([1-9]\d{0,3}|36500)$/,
  since: TIME,
  until: TIME,
  kind: /^(safety|shift|emerging)$/,
  only: /^(all|complaints|praise|votes|rated|safety|ailments)$/,
  alerts: COUNT,
  topics: COUNT,
  page: /^[1-9]\d{0,5}$/,
};

/** `ignored` has the values that make no sense. The rest of the address still works. */
export function here() {
  const [view, search] = location.hash.replace(/^#\/?/, "").split(/\?(.*)/s);
  const given = new URLSearchParams(search);
  const values = Object.fromEntries([...given].filter(([, value]) => value));
  const wrong = Object.keys(FORMS).filter(
    (name) => values[name] && !FORMS[name].test(values[name]),
  );
  const ignored = wrong.map((name) => `${name}=${values[name]}`);
  for (const name of wrong) delete values[name];
  for (const name of ["product", "where"]) values[name] = given.getAll(name).filter(Boolean);
  return { view, values, ignored };
}

export function period() {
  const { days, since, until } = here().values;
  return { days, since, until };
}

/** The reviews that the present view is about. */
export function scope() {
  const { view, values } = here();
  const product = view === "product" ? [values.id] : values.product;
  return { ...period(), product, category: values.category, where: values.where };
}

/** The chosen period goes with every link. */
export function link(view, values = {}) {
  const search = query({ ...period(), ...values });
  return `#/${view}${search && `?${search}`}`;
}

/** This view, narrowed or widened. Its list starts again at the first page. */
export const changed = (values) => link(here().view, { ...here().values, page: null, ...values });

export const scoped = (view, values) => link(view, { ...scope(), ...values });

/** The reviews behind a number of the present view. */
export const behind = (values) => scoped("reviews", values);

export const productLink = (id, values) => link("product", { id, where: scope().where, ...values });
