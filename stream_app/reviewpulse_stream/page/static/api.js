/** Sends "locked" when the worker wants the token. */
export const session = new EventTarget();

/** The worker's last word on itself: its pipeline, periods, group names and limits. */
export const about = {};

export const query = (values) =>
  new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();

/** Gives the JSON, or throws an error whose message is fit to show. `body` makes it a POST. */
export async function request(path, body) {
  const post = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(`page/${path}`, {
    ...post,
    signal: AbortSignal.timeout(30_000),
  }).catch(() => Promise.reject(new Error("The worker does not answer.")));
  if (response.status === 401) session.dispatchEvent(new Event("locked"));
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.status === 204 ? null : response.json();
}

export const groupName = (group) =>
  (Object.hasOwn(about.groups, group) && about.groups[group]) ||
  (group === "other" ? "Other" : group);
