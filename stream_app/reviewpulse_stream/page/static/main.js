// The frame: the header, signing in, and moving between views.

import { about, request, session } from "./api.js";
import { byId, tab } from "./dom.js";
import { duration, periodName } from "./format.js";
import { pause, replace } from "./live.js";
import { changed, here, link } from "./place.js";
import { viewOf } from "./views.js";
import "./search.js";

const main = document.querySelector("main");
const signIn = byId("sign-in");
let subjectShown;

function show() {
  if (!about.periods || !signIn.hidden) return;
  const place = here();
  const days = place.values.days ?? about.days;
  const periods = about.periods.map((one) =>
    tab([periodName(one), changed({ days: one }), one === days]),
  );
  const scrolled = scrollY;
  byId("home").href = link("");
  replace(byId("periods"), periods);
  // A view that is still loading is short, and the page would jump.
  main.style.minHeight = `${scrolled + innerHeight}px`;
  replace(main, viewOf(place));

  // A filter keeps the reader's place, another subject starts at its top, and Back goes back.
  const subject = JSON.stringify([place.view, place.values.id]);
  const top = history.state?.scrolled ?? (subject === subjectShown ? scrolled : 0);
  main.style.minHeight = top ? `${top + innerHeight - main.offsetTop}px` : "";
  scrollTo(0, top);
  if (subjectShown && document.activeElement === document.body) main.focus({ preventScroll: true });
  subjectShown = subject;
}

function showState(state, text, trouble) {
  Object.assign(byId("status"), { className: `state ${state}`, textContent: text });
  byId("trouble").hidden = !trouble;
  if (byId("trouble").textContent !== trouble) byId("trouble").textContent = trouble;
}

async function refresh() {
  const before = JSON.stringify([about.periods, about.groups]);
  try {
    Object.assign(about, await request("about.json"));
  } catch (error) {
    return showState("negative", "Offline", signIn.hidden ? error.message : "");
  }
  byId("pipeline").textContent = about.pipeline;
  byId("sign-out").hidden = !about.locked;
  // A calm page means nothing if no reviews are coming in.
  const quiet =
    about.quiet_seconds === null ? "" : ` · last vote ${duration(about.quiet_seconds)} ago`;
  const waiting =
    "This worker is starting, or waiting for Kafka. Reviews and alerts may be delayed.";
  if (about.ready) showState("positive", `Live${quiet}`, "");
  else showState("neutral", "Not ready", waiting);
  if (JSON.stringify([about.periods, about.groups]) !== before) show();
}

session.addEventListener("locked", () => {
  if (!signIn.hidden) return;
  main.replaceChildren();
  document.body.classList.add("locked");
  signIn.hidden = false;
  byId("token").focus();
});

signIn.onsubmit = (event) => {
  event.preventDefault();
  request("sign-in", { token: byId("token").value }).then(
    () => location.reload(),
    (error) => (signIn.querySelector(".error").textContent = error.message),
  );
};
byId("sign-out").onclick = () => request("sign-out", {}).then(() => location.reload());

history.scrollRestoration = "manual";
addEventListener("click", () => history.replaceState({ scrolled: scrollY }, ""), { capture: true });
addEventListener("hashchange", show);

while (signIn.hidden) {
  await refresh();
  await pause();
}
