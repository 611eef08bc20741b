import { about, groupName } from "./api.js";
import { empty, h, own, tabs } from "./dom.js";
import { timeOf } from "./format.js";
import { highlighted, verdict } from "./highlight.js";
import { live } from "./live.js";
import { changed, here, link } from "./place.js";

const PAGE = 20;

function review(one, { product, group }) {
  const distinct = new Map(one.mentions.map((m) => [`${m.polarity} ${m.group}`, m]));
  const href = link("product", { id: one.product_id, group });
  const facts = h(
    "span.note",
    !product && one.product_id && [h("a", { href }, own(one.product_id)), " · "],
    own(one.id),
    one.follow_up && " · follow-up",
    " · ",
    timeOf(one.timestamp),
  );
  const danger = one.danger_span && h("span.badge.safety", "Safety");
  return h(
    "li.review",
    highlighted(one.text, one, group),
    h("div.chips", danger, [...distinct.values()].map(verdict), facts),
  );
}

export function reviewList(filter) {
  const limit = Number(here().values.reviews ?? PAGE);
  return live("reviews", { ...filter, limit }, ({ reviews, more, cut }) => {
    const href = changed({ reviews: Math.min(about.max_limit, 5 * limit) });
    return h(
      "div.card",
      reviews.length
        ? h(
            "ul",
            reviews.map((one) => review(one, filter)),
          )
        : empty("No such review in this period."),
      more && limit < about.max_limit && h("a.more", { href }, "Show more reviews"),
      more && limit >= about.max_limit && h("p.more", `Only the latest ${limit} are listed.`),
      cut &&
        !more &&
        h("p.more", "This period has too many reviews to hold, so older ones are left out."),
    );
  });
}

/** The reviews, under the controls that narrow them down. */
export function reviewSection(fixed) {
  const { group, word, only } = here().values;
  const choice = (text, value) => [text, changed({ only: value }), only === value];
  const choices = [
    choice("All", undefined),
    choice("Complaints", "complaints"),
    choice("Safety", "safety"),
  ];
  const removable = (name, text) =>
    !fixed[name] &&
    h("a.chip", { href: changed({ [name]: null }), title: "Remove this filter" }, own(text), " ×");
  const heading = h(
    "div.heading",
    h("h2", "Reviews"),
    group && removable("group", groupName(group)),
    word && removable("word", word),
    tabs("Which reviews", choices),
  );
  return h("section", heading, reviewList({ group, word, only, ...fixed }));
}
