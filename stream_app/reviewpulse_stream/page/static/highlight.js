// A review's text with its spans. They count code points, and may overlap.

import { groupName, problemName } from "./api.js";
import { h, languageOf, own } from "./dom.js";

// Many exports write a new line so.
const BREAKS = /(?:<br ?\/?>)+/gi;
const SIGNS = { negative: "−", neutral: "=", positive: "+" };

/** `spans` are [[start, end], ...classes]. A stretch under several gets the classes of all. */
export function marked(text, spans) {
  const characters = Array.from(text);
  const given = spans.filter(([span]) => span);
  const cuts = [...new Set([0, characters.length, ...given.flatMap(([span]) => span)])];
  cuts.sort((a, b) => a - b);
  const pieces = cuts.slice(1).map((end, index) => {
    const start = cuts[index];
    const piece = characters.slice(start, end).join("").replace(BREAKS, "\n");
    const over = given.filter(([span]) => span[0] <= start && end <= span[1]);
    const classes = over.flatMap(([, ...names]) => names);
    return over.length ? h(["mark", ...classes].join("."), piece) : piece;
  });
  return h("p.text", { lang: languageOf(text), dir: "auto" }, pieces);
}

/** With a group or a problem, only its mentions are marked. */
export function highlighted(text, { mentions, danger, found = [] }, { group, problem } = {}) {
  const asked = mentions.filter((one) => one.problem === problem || one.group === group);
  const spans = (asked.length ? asked : mentions).flatMap(
    ({ aspect_span, opinion_span, polarity }) => [
      [aspect_span, "aspect", polarity],
      [opinion_span, "opinion", polarity],
    ],
  );
  const harm = [danger?.span, danger?.severity === "ailment" ? "ailment" : "danger"];
  return marked(text, [...spans, harm, ...found.map((span) => [span, "found"])]);
}

export const verdict = ({ group, problem, polarity }) =>
  h(
    `span.chip.${polarity}`,
    `${SIGNS[polarity]} `,
    own(problem ? problemName(problem) : groupName(group)),
  );
