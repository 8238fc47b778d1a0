// MAPS: how the viewpoints differ, then what each said and what drew its attention.
import { asHtml, converse, newThread } from "./api.js";
import { $, announce, bar, el, fill, onSubmit, prose } from "./dom.js";
import { places } from "./help.js";
import { explained } from "./problems.js";
import { setup } from "./setup.js";
import { capital, listed, percent } from "./words.js";

const MEANINGS = {
  emotional: "feelings",
  existential: "meaning",
  empathetic: "care",
  logical: "facts",
  confidence: "action",
};
const READING = "They are reading it…";
const views = $("#views");
// Kept only while someone may be at risk, so that their answer to our question is understood.
let history = [];
let underWay;

const meaning = (domain) => MEANINGS[domain] ?? domain;
const ranked = (shares) => Object.entries(shares).sort(([, one], [, other]) => other - one);

export async function open() {
  $("#perspectives-heading").focus();
  const { agents } = await setup();
  if ($("#agents").children.length) return;
  fill($("#agents"), agents.map(({ name, chosen, weights }) =>
    el("label", {},
      el("input", { type: "checkbox", value: name, checked: chosen ? "" : null }),
      el("span", {}, capital(name), el("small", {}, `Weighs ${listed(ranked(weights).slice(0, 2).map(([d]) => meaning(d)))}`)))));
}

function difference({ perspectives }) {
  return el("section", { id: "difference", class: "card" },
    el("h3", { tabindex: -1 }, perspectives.length > 1 ? "Where they differ" : "One viewpoint"),
    el("ul", {}, perspectives.map(({ name, domain, words }) => el("li", {},
      el("b", {}, capital(name)), ` leans towards ${meaning(domain)}`,
      words.length > 0 && `, and dwells on ${listed(words.map((word) => `“${word}”`))}`, "."))));
}

async function round({ agents, semantic_bias }, at, rounds) {
  const strongest = Math.max(...agents.flatMap((agent) => agent.tokens.map((token) => token.weight)));
  const cards = await Promise.all(agents.map(async ({ name, reply, tokens, domains }) =>
    el("article", { class: "card" },
      el("h4", {}, capital(name)),
      prose(reply, await asHtml(reply)),
      el("details", {},
        el("summary", {}, "What it noticed"),
        el("small", {}, "The stronger a word’s colour, the more attention it got."),
        el("p", { class: "salience", dir: "auto" }, tokens.map(({ token, weight }) =>
          [el("mark", { "--share": weight / strongest }, token), " "])),
        el("small", {}, "How much each concern shaped its reading:"),
        ranked(domains).map(([domain, share]) => bar(meaning(domain), share, percent(share)))))));
  return el("section", {},
    el("h3", {}, rounds.length === 1 ? "What each said" : `Round ${at + 1}${at ? ": after hearing each other" : ""}`),
    el("div", { class: "cards" }, cards),
    agents.length > 1 && el("small", {},
      `Their readings are ${semantic_bias.toFixed(2)} apart, where 0 would be the very same. MAPS calls this semantic bias.`));
}

const helpCard = (help) => help?.length > 0
  && el("section", { class: "help" }, el("h3", { tabindex: -1 }, "Someone to talk to now"), el("ul", {}, places(help)));

async function answer(record) {
  const { notice, rounds, help, reply } = record;
  const first = rounds.length
    ? [difference(record), await Promise.all(rounds.map(round))]
    : [helpCard(help), prose(reply, await asHtml(reply))];
  return [first, notice && el("p", { class: "notice" }, notice)];
}

function stop() {
  underWay?.stop();
  underWay = null;
  $("#stop-panel").hidden = true;
}

onSubmit($("#ask-panel"), async ({ message, rounds }) => {
  const agents = [...document.querySelectorAll("#agents :checked")].map((box) => box.value);
  const fail = (problem) => fill(views, el("p", { class: "failure", role: "alert" }, explained(problem)));
  if (!agents.length) return fail({ message: "Choose at least one viewpoint." });
  stop();
  fill(views, prose(READING));
  const messages = [...history, { role: "user", content: message.value }];
  const options = { agents, rounds: Number(rounds.value), incognito: true, thread: newThread() };
  const mine = (underWay = converse("maps", messages, options, (text, help) =>
    mine === underWay && fill(views, helpCard(help), prose(text || READING))));
  $("#stop-panel").hidden = false;
  try {
    const record = await mine.record;
    const shown = await answer(record);
    if (mine !== underWay) return undefined;
    history = record.risk.level === "none" ? [] : [...messages, { role: "assistant", content: record.reply }];
    fill(views, shown);
    views.scrollIntoView();
    views.querySelector("h3")?.focus({ preventScroll: true });
    announce("They have answered.");
  } catch (problem) {
    if (mine === underWay) fail(problem);
  } finally {
    if (mine === underWay) [underWay, $("#stop-panel").hidden] = [null, true];
  }
  return undefined;
});
$("#stop-panel").addEventListener("click", () => {
  stop();
  fill(views);
  $("#ask-panel textarea").focus();
});
addEventListener("erased", () => {
  stop();
  history = [];
  fill(views, views.children.length > 0 && el("p", { class: "note" }, "This was cleared, because something was forgotten or corrected."));
  $("#ask-panel textarea").value = "";
});
