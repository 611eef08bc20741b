// The frame: the header, signing in, and moving between views.

import { about, names, query, request, session } from "./api.js";
import { byId, h, present, tab } from "./dom.js";
import { count, duration, periodName } from "./format.js";
import { switchLanguage, t, translateFrame } from "./language.js";
import { pause } from "./live.js";
import { patch } from "./patch.js";
import { changed, here, link } from "./place.js";
import { viewOf } from "./views.js";
import "./search.js";

const main = document.querySelector("main");
const signIn = byId("sign-in");
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
let subjectShown;

function show() {
  if (!about.periods || !signIn.hidden) return;
  const place = here();
  const { days, since, until } = place.values;
  const chosen = since || until ? null : Number(days ?? about.days);
  const periods = about.periods.map((one) =>
    tab([periodName(one), changed({ days: one, since: null, until: null }), one === chosen]),
  );
  const ignored = place.ignored.map((value) =>
    h("p.warning", t("The address has {0}, which means nothing here and is left out.", value)),
  );
  const scrolled = scrollY;
  const focused = main.contains(document.activeElement) && document.activeElement.id;
  byId("home").href = link("");
  // An alert has its own period.
  patch(byId("periods"), place.view === "alert" || place.values.alert ? [] : periods);
  // A view that is still loading is short, and the page would jump.
  main.style.minHeight = `${scrolled + innerHeight}px`;
  main.replaceChildren(...present([ignored, viewOf(place)]));

  // A filter keeps the reader's place, another subject starts at its top, and Back goes back.
  const subject = JSON.stringify([place.view, place.values.id, place.values.page]);
  const top = history.state?.scrolled ?? (subject === subjectShown ? scrolled : 0);
  main.style.minHeight = top ? `${top + innerHeight - main.offsetTop}px` : "";
  scrollTo(0, top);
  if (subjectShown && document.activeElement === document.body) {
    ((focused && byId(focused)) || main).focus({ preventScroll: true });
  }
  subjectShown = subject;
}

function showState(state, text, trouble) {
  Object.assign(byId("status"), { className: `state ${state}`, textContent: text });
  byId("trouble").hidden = !trouble;
  if (byId("trouble").textContent !== trouble) byId("trouble").textContent = trouble;
}

function backlog({ reviews, per_second, seconds_left, fast_per_second, fast_seconds_left }) {
  const rate = (perSecond) => count(Math.round(perSecond));
  return [
    t("{0} reviews wait at this worker, which reads {1} a second.", count(reviews), rate(per_second)),
    seconds_left === null
      ? t("More arrive than it can read.")
      : t("It needs about {0}.", duration(seconds_left)),
    fast_per_second && t("With --effort fast it would read {0} a second.", rate(fast_per_second)),
    fast_seconds_left && t("It would need about {0}.", duration(fast_seconds_left)),
  ]
    .filter(Boolean)
    .join(" ");
}

async function refresh() {
  let isNew;
  try {
    const now = await request(`about.json?${query({ zone })}`);
    isNew = now.taxonomy !== about.taxonomy;
    if (isNew) Object.assign(names, await request("names.json"));
    Object.assign(about, now);
  } catch (error) {
    return showState("negative", t("Offline"), signIn.hidden ? error.message : "");
  }
  byId("pipeline").textContent = about.pipeline;
  byId("sign-out").hidden = !about.locked;
  // A calm page means nothing if no reviews are coming in.
  const quiet = about.quiet_seconds;
  const state = quiet === null ? t("Live") : t("Live · last review {0} ago", duration(quiet));
  const waiting = t("This worker is starting, or waiting for Kafka.");
  if (!about.ready) showState("neutral", t("Not ready"), waiting);
  else if (about.backlog) showState("caution", t("Catching up"), backlog(about.backlog));
  else showState("positive", state, "");
  if (isNew) show();
}

session.addEventListener("locked", () => {
  if (!signIn.hidden) return;
  main.replaceChildren();
  byId("matches").replaceChildren();
  document.title = "ReviewPulse";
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

byId("sign-out").onclick = () =>
  request("sign-out", {}).then(
    () => {
      session.dispatchEvent(new Event("locked"));
      history.replaceState(null, "", location.pathname);
      location.reload();
    },
    (error) =>
      showState("negative", t("Offline"), `${t("You are still signed in.")} ${error.message}`),
  );
byId("language").onclick = switchLanguage;

translateFrame();
history.scrollRestoration = "manual";
addEventListener("click", () => history.replaceState({ scrolled: scrollY }, ""), { capture: true });
addEventListener("hashchange", show);
// A browser may keep a page that was left, and bring it back as it was.
addEventListener("pagehide", () => main.replaceChildren());
addEventListener("pageshow", (event) => event.persisted && location.reload());

while (signIn.hidden) {
  await refresh();
  await pause();
}
