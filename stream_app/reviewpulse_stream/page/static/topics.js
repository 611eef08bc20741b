import { about } from "./api.js";
import { empty, h, own, section } from "./dom.js";
import { percent } from "./format.js";
import { live } from "./live.js";
import { changed, here, link } from "./place.js";

const FIRST_TOPICS = 5;

function topicLine({ name, category, words, polarity, share, trend, emerging }) {
  const moving = Math.abs(trend - 1) >= 0.25 && ` · ${trend.toFixed(1)}× usual`;
  const word = (text) => h("a.chip", { href: link("reviews", { word: text }) }, own(text));
  return h(
    "li.topic",
    h(
      "div.top",
      h(`h3.state.${polarity}`, own(name)),
      emerging && h("span.badge.emerging", "Emerging"),
      h("span.note", `${polarity} · ${percent(share)} of `, own(category), moving),
    ),
    h("div.chips", words.map(word)),
  );
}

export function topicSection() {
  const limit = Number(here().values.topics ?? FIRST_TOPICS);
  const href = changed({ topics: Math.min(about.max_limit, 5 * limit) });
  const list = live("topics", { limit }, ({ topics, more }) =>
    h(
      "div.card",
      topics.length
        ? h("ul", topics.map(topicLine))
        : empty("No topics yet. They come as the model reads reviews."),
      more && limit < about.max_limit && h("a.more", { href }, "Show more topics"),
    ),
  );
  return section("Topics", "emerging first, then the negative and growing", list);
}
