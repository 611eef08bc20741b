// The box to try a review.

import { about, request } from "./api.js";
import { h, own, section } from "./dom.js";
import { count, polarityName } from "./format.js";
import { highlighted, verdict } from "./highlight.js";
import { language, t } from "./language.js";

const EXAMPLE =
  language === "zh" ? "屏幕很清晰，续航太差" : "Lovely screen, but it will not charge.";
const signed = (number) => `${number < 0 ? "−" : "+"}${Math.abs(number).toFixed(2)}`;

function outcome({ text, result }) {
  const { sentiment, flags, mentions } = result;
  const characters = Array.from(text);
  const words = (span) => characters.slice(...span).join("");
  const line = (mention) =>
    h(
      "li",
      verdict(mention),
      own(
        [mention.aspect_span && words(mention.aspect_span), words(mention.opinion_span)]
          .filter(Boolean)
          .join(" · "),
      ),
      h("span.note", { title: t("Intensity") }, signed(mention.intensity)),
    );
  const facts = [result.grouping_category, ...flags, result.model].join(" · ");
  const headline = sentiment
    ? h(`b.state.${sentiment.label}`, `${polarityName(sentiment.label)} ${signed(sentiment.score)}`)
    : h("b", t("Not scored"));
  return [
    h("div.top", headline, h("span.note", facts)),
    highlighted(text, result),
    mentions.length
      ? h("ul.mentions", mentions.map(line))
      : sentiment && h("p.note", t("It has no opinion on an aspect.")),
  ];
}

function create() {
  const box = h("textarea", { ariaLabel: t("A review to try"), placeholder: EXAMPLE, rows: 3 });
  const output = h("div.outcome", { ariaLive: "polite" });
  const note = h("span.note", t("Nothing is published or counted."));
  const form = h(
    "form.card.trial",
    box,
    h("div.top", h("button.primary", t("Analyse")), note),
    output,
  );
  let latest;

  form.onsubmit = async (event) => {
    event.preventDefault();
    box.value ||= EXAMPLE;
    const mine = (latest = Symbol());
    const tooLong = Array.from(box.value).length > about.max_characters;
    const content = tooLong
      ? h("p.error", t("The box takes up to {0} characters.", count(about.max_characters)))
      : await request("try", { text: box.value.toWellFormed() }).then(outcome, (error) =>
          h("p.error", error.message),
        );
    if (mine === latest) output.replaceChildren(h("div", content));
  };
  box.onkeydown = (event) => {
    // While Chinese is being typed, Enter only confirms a word.
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      form.requestSubmit();
    }
  };
  return section(t("Try a review"), t("Chinese or English"), form);
}

/** One for the page's life, so that what was typed outlasts a visit to a product. */
export const trialSection = create();
