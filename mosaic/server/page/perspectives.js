// MAPS: each agent's answer, the words that it attends to and the domains that lead it.
import { converse } from "./api.js";
import { $, bar, el, onSubmit } from "./dom.js";

// Kept only while someone may be at risk, so that their answer to our question is understood.
let history = [];

export function open({ profiles }) {
  if (!$("#agents").children.length) {
    $("#agents").append(...Object.entries(profiles).map(([value, chosen]) =>
      el("label", {}, el("input", { type: "checkbox", value, ...(chosen && { checked: "" }) }), value)));
  }
  $("#ask-panel textarea").focus();
}

function round({ agents, semantic_bias, subjectivity }) {
  const darkest = Math.max(...agents.flatMap((agent) => agent.tokens.map((token) => token.weight)));
  const cards = agents.map(({ name, reply, tokens, domains }) =>
    el("article", {},
      el("h3", {}, name),
      el("p", { dir: "auto" }, reply),
      el("p", { class: "salience" }, tokens.map(({ token, weight }) =>
        [el("mark", { "--share": weight / darkest, title: weight.toFixed(2) }, token), " "])),
      Object.entries(domains).map(([domain, share]) => bar(domain, share))));
  return [
    el("div", { class: "cards" }, cards),
    el("small", {}, `semantic bias ${semantic_bias.toFixed(2)} · subjectivity ${subjectivity.toFixed(2)}`),
  ];
}

onSubmit("#ask-panel", async ({ message, rounds }) => {
  const agents = [...document.querySelectorAll("#agents :checked")].map((box) => box.value);
  if (!agents.length) throw new Error("Choose at least one viewpoint.");
  const draft = el("p", { class: "reply" });
  $("#views").replaceChildren(draft);
  const messages = [...history, { role: "user", content: message.value }];
  const record = await converse(
    "maps",
    messages,
    { agents, rounds: Number(rounds.value), incognito: true },
    (text) => text && draft.append(text),
  ).finally(() => draft.remove());
  history = record.risk.level === "none" ? [] : [...messages, { role: "assistant", content: record.reply }];
  $("#views").append(
    el("p", { class: "notice" }, record.notice),
    ...record.rounds.flatMap(round),
    el("p", { class: "reply" }, record.summary || record.reply));
});
