// Beside a reply: the plan that it was written from, and nothing that did not reach it.
import { call, newest, orNone } from "./api.js";
import { $, bar, el, fill } from "./dom.js";
import { source } from "./memory.js";
import { go, here } from "./places.js";
import { capital, count, day, listed, percent } from "./words.js";

const panel = $("#why");
const hasRoom = matchMedia("(min-width: 72rem)");
const fetchReasons = newest(async (line) => {
  const record = line.record ?? (await call("GET", `turns/${line.turn}`).catch(orNone));
  const ids = record?.plan?.memory_ids ?? [];
  return { line, record, memories: ids.length ? await call("POST", "page/memories", ids) : [] };
});
let showing;
let asked = false;

/** The reply that the address names or, for a developer, the latest. */
export async function show(lines) {
  const answered = lines.filter(({ turn, reply }) => reply && turn !== "coming");
  const line = answered.find(({ turn }) => `${turn}` === here().why)
    ?? (localStorage.developer && hasRoom.matches && answered.at(-1));
  if (!line) return hide();
  mark(line.turn);
  if (showing !== (showing = `${line.turn} ${line.reply}`)) fill($("#reasons"));
  else if (!asked) return;
  panel.hidden = false;
  panel.ariaBusy = true;
  if (asked) $("#why-heading").focus();
  asked = false;
  const { record, memories } = await fetchReasons(line);
  if (showing) fill($("#reasons"), record && reasons(record, memories));
  panel.ariaBusy = false;
}

export function hide() {
  const opener = panel.contains(document.activeElement) && $("[aria-controls=why][aria-expanded=true]");
  panel.hidden = true;
  showing = null;
  fill($("#reasons"));
  mark(null);
  if (opener) opener.focus();
}

export function toggle(turn) {
  asked = here().why !== `${turn}`;
  go(asked ? `${here().path}?why=${turn}` : here().path, { replace: here().why !== null });
}

function mark(turn) {
  for (const opener of document.querySelectorAll("[aria-controls=why]")) {
    opener.ariaExpanded = opener.closest(".turn").dataset.turn === `${turn}`;
  }
}

const part = (heading, ...children) => el("section", {}, el("h3", {}, heading), children);
const chip = (text, kind = "") => el("span", { class: `chip ${kind}` }, text.replaceAll("_", " "));
const faint = (text) => text && el("small", {}, text);

function reasons(record, memories) {
  const { plan, perception, risk, cognition } = record;
  const unprompted = plan && !plan.model_class;
  const failed = record.trace.some(({ node, fallback }) => fallback && ["response", "concern", "crisis"].includes(node));
  return [
    unprompted && part("Fixed words", el("p", {}, "Mosaic asked no model to write this reply.")),
    failed && part("Fixed words", el("p", {}, "The model did not finish, so some or all of this reply is fixed wording. Below is what it had been given.")),
    plan?.aim && part("What it was told to aim for", el("p", {}, plan.aim)),
    (risk?.level !== "none" || cognition?.caution) && risk && part("Why it took care",
      risk.level !== "none" && [chip(risk.level, "warm"), risk.kind && chip(risk.kind, "warm")],
      cognition?.caution && chip(cognition.caution, "warm"),
      risk.evidence && el("blockquote", { dir: "auto" }, risk.evidence),
      risk.source === "earlier" && faint("Because of something that was said earlier.")),
    !unprompted && part("What it remembered", plan ? remembered(record, memories) : recalledOnly(record)),
    perception && !unprompted && part("How it read you", read(record)),
    plan && !unprompted && part("What else it was given", el("p", {}, alsoGiven(plan))),
    el("details", { open: localStorage.developer ? "" : null }, el("summary", {}, "Scores and timings"), figures(record)),
  ];
}

function remembered({ plan, episodes = [], facts = [] }, memories) {
  const found = new Set([...episodes, ...facts].map(({ id }) => id));
  // A fact in their own words is a part of the message beside it.
  const within = (fact) => memories.find((m) => m.kind === "episode" && m.turn === fact.turn && m.text.includes(fact.text));
  for (const fact of memories.filter(({ id, kind }) => kind === "fact" && found.has(id))) found.add(within(fact)?.id);
  const distinct = memories.filter((m) => m.kind !== "fact" || !within(m));
  const first = distinct.filter(({ id }) => found.has(id) || distinct.length <= 4);
  const rest = distinct.filter((m) => !first.includes(m));
  const rows = (items) => el("ul", {}, items.map((m) =>
    el("li", {}, el("blockquote", { dir: "auto" }, m.text), el("small", {}, source(m)))));
  const gone = plan.memory_ids.length - memories.length;
  return [
    !plan.memory_ids.length && el("p", {}, "No memories were used."),
    first.length > 0 && rows(first),
    rest.length > 0 && el("details", { ontoggle: ({ target }) => target.children[1] ?? target.append(rows(rest)) },
      el("summary", {}, `${count(rest.length, "memory", "memories")} as background`)),
    gone > 0 && faint(`${count(gone, "memory is", "memories are")} no longer kept.`),
  ];
}

/** A record from before plans were kept. */
const recalledOnly = ({ episodes, facts }) =>
  [...episodes.map((e) => e.situation), ...facts.map((f) => f.text)].map((text) => el("blockquote", { dir: "auto" }, text));

function read({ perception, cognition, plan }) {
  const given = !plan || plan.appraisal_given; // else the details were no reason for the reply
  const felt = perception.primary !== "neutral";
  const { locus, controllability, stability } = cognition.appraisal;
  const cause = { self: "you", others: "other people", circumstance: "circumstances" }[locus];
  const mind = Object.entries(cognition.mental_state).filter(([, phrases]) => phrases.length);
  return [
    el("p", {}, chip(felt ? perception.primary : "no clear feeling"), perception.secondary && chip(perception.secondary),
      chip(`needs ${cognition.need}`)),
    felt && faint(`Strength ${perception.intensity} of 5, ${percent(perception.confidence)} sure.`),
    given && [
      el("p", {}, `It took the feeling for “${cognition.emotion}”, and its cause for something ${stability} that comes from ${cause} and is ${controllability === "low" ? "out of" : "in"} your hands.`),
      mind.map(([name, phrases]) => el("p", {}, el("b", {}, `${capital(name)}: `), phrases.join("; "))),
    ],
    faint([
      { model: "Appraised by the chat model.", rules: "Appraised by rules." }[cognition.source],
      !given && `The reply was told none of this${plan.aim ? " beyond its aim" : ""}.`,
    ].filter(Boolean).join(" ")),
  ];
}

function alsoGiven({ thread_turns, system_messages }) {
  const parts = [
    thread_turns && `${count(thread_turns, "earlier turn")} of this conversation`,
    system_messages && `${count(system_messages, "instruction")} from the app`,
  ].filter(Boolean);
  return `${capital(listed(["its standing instructions", ...parts]))}.`;
}

function figures({ episodes = [], perspectives = [], trace }) {
  const slowest = Math.max(...trace.map((step) => step.ms));
  const seconds = (ms) => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);
  return [
    perspectives.map((view) => part(view.name, view.words.join(", "))),
    episodes.filter(({ parts }) => parts).map(({ score, parts, time }) =>
      part(`Score ${score.toFixed(2)} for the memory of ${day(time)}`,
        Object.entries(parts.similarities).map(([name, value]) =>
          bar(name, value, `${value.toFixed(2)} × ${parts.weights[name].toFixed(2)}`)),
        bar("decay", parts.decay, parts.decay.toFixed(2)))),
    part("Stages", trace.map((step) => [
      bar(step.node.replace("_", " "), step.ms / slowest, seconds(step.ms)),
      step.calls > 0 && faint(`${step.tokens_in} tokens in, ${step.tokens_out} out`),
      step.fallback && faint(`fell back: ${step.fallback}`),
      step.withheld && faint(`withheld: ${step.withheld.join(", ")}`),
    ])),
  ];
}

function keepOpen(on) {
  localStorage.developer = on ? "on" : "";
  $("#developer").checked = on;
}

function close() {
  if (hasRoom.matches) keepOpen(false);
  go(here().path, { replace: true });
}

$("#developer").checked = Boolean(localStorage.developer);
$("#developer").addEventListener("change", ({ target }) => {
  keepOpen(target.checked);
  if (!$("#chat").hidden) go(location.hash || "#/");
});
$("#close-why").addEventListener("click", close);
panel.addEventListener("keydown", ({ key }) => key === "Escape" && close());
addEventListener("erased", hide);
