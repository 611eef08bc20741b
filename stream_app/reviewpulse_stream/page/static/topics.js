import { about } from "./api.js";
import { dotted, empty, h, own, section } from "./dom.js";
import { percent, polarityName } from "./format.js";
import { t } from "./language.js";
import { live } from "./live.js";
import { changed, here, link, scope } from "./place.js";

const FIRST_TOPICS = 5;

function topicLine({ name, category, words, polarity, share, trend, emerging }) {
  const moving = Math.abs(trend - 1) >= 0.25 && t("{0}× usual", trend.toFixed(1));
  const word = (text) =>
    h(
      "a.chip",
      { href: link("reviews", { word: text.includes(" ") ? `"${text}"` : text }) },
      own(text),
    );
  return h(
    "li.topic",
    h(
      "div.top",
      h(`h3.state.${polarity}`, own(name)),
      emerging && h("span.badge.emerging", t("Emerging")),
      h(
        "span.note",
        dotted(
          polarityName(polarity),
          own(t("{0} of the category {1}", percent(share), category)),
          moving,
        ),
      ),
    ),
    h("div.chips", words.map(word)),
  );
}

export function topicSection() {
  const limit = Math.min(about.max_limit, here().values.topics ?? FIRST_TOPICS);
  const href = changed({ topics: Math.min(about.max_limit, 5 * limit) });
  const list = live("topics", { limit, category: scope().category }, ({ topics, more }) =>
    h(
      "div.card",
      topics.length
        ? h("ul", topics.map(topicLine))
        : empty(t("No topics yet. They come as the model reads reviews.")),
      more && limit < about.max_limit && h("a.more", { href }, t("Show more topics")),
    ),
  );
  return section(t("Topics"), t("emerging first, then the negative and growing"), list);
}
