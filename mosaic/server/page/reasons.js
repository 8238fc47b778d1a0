// Beside each reply: what was perceived, appraised and recalled.
import { bar, day, el } from "./dom.js";

const entry = (name, ...children) => [el("dt", {}, name), el("dd", {}, children)];
const chip = (text, kind = "") => el("span", { class: `chip ${kind}` }, text);
const seconds = (ms) => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

export function reasons({ perception, cognition, episodes, facts, risk, trace, perspectives = [] }) {
  const felt = perception.primary !== "neutral";
  const { locus, controllability, stability } = cognition.appraisal;
  const mind = Object.entries(cognition.mental_state).filter(([, phrases]) => phrases.length);
  const told = facts.filter((fact) => !episodes.some((e) => e.situation.includes(fact.text)));
  const slowest = Math.max(...trace.map((step) => step.ms));
  return el("aside", { class: "reasons", "aria-label": "Why this reply" },
    el("dl", {},
      entry("Perceived",
        chip(felt ? perception.primary : "no clear feeling"),
        perception.secondary && chip(perception.secondary, "faint"),
        felt && el("small", {}, `${perception.intensity} of 5 · ${perception.trajectory} · `
          + `${Math.round(100 * perception.confidence)}% sure`)),
      entry("Appraised", `Needs ${cognition.need}`,
        felt && el("small", {}, `cause: ${locus} · ${controllability} control · ${stability}`)),
      risk.level !== "none" && entry("Risk", chip(risk.level, "warm"), risk.kind?.replaceAll("_", " ")),
      entry("Recalled",
        episodes.map((episode) => el("q", {}, episode.situation)),
        told.map((fact) => el("q", {}, fact.text)),
        !episodes.length && !told.length && el("small", {}, "nothing"))),
    el("details", {},
      el("summary", {}, "Scores and timings"),
      el("dl", {},
        mind.map(([name, phrases]) => entry(name, phrases.join("; "))),
        perspectives.map((view) => entry(view.name, view.words.join(", "))),
        episodes.map(score),
        entry("Stages", trace.map((step) => [
          bar(step.node.replace("_", " "), step.ms / slowest, seconds(step.ms)),
          step.calls > 0 && el("small", {}, `${step.tokens_in} tokens in, ${step.tokens_out} out`),
          step.fallback && el("small", {}, `fell back: ${step.fallback}`),
          step.withheld && el("small", {}, `withheld: ${step.withheld.join(", ")}`),
        ])))));
}

function score({ score, parts, time }) {
  return entry(`Score ${score.toFixed(2)}`,
    Object.entries(parts.similarities).map(([name, value]) =>
      bar(name, value, `${value.toFixed(2)} × ${parts.weights[name].toFixed(2)}`)),
    bar("decay", parts.decay),
    el("small", {}, `said on ${day(time)}`));
}
