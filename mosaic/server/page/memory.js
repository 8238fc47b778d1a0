// One memory: its words, where they were said, and the ways to change it.
import { call } from "./api.js";
import { tellAll } from "./changes.js";
import { $, announce, button, el, fill, onSubmit } from "./dom.js";
import { whereSaid } from "./places.js";
import { confirmErasing } from "./question.js";
import { capital, day, daysAhead, onDay } from "./words.js";

const DRAWN_FROM_MANY = ["theme", "support"];
let unfolded;

/** What they told today about today has mostly happened. */
export const isComing = ({ when, time }) => when && daysAhead(when) >= (daysAhead(time) < 0 ? 0 : 1);

export function source({ kind, author, quote, turn, time }) {
  if (DRAWN_FROM_MANY.includes(kind)) return "Drawn from several conversations";
  if (author === "app" && !quote) return `Added ${onDay(time)}`;
  if (author === "app") return ["Corrected since ", el("a", { href: whereSaid(turn) }, `you said it ${onDay(time)}`)];
  const verb = kind === "reply" ? "Said to you" : author === "person" && kind !== "feeling" ? "You said this" : "Noted";
  return el("a", { href: whereSaid(turn) }, `${verb} ${onDay(time)}`);
}

/** `known` are all their facts, of which some may go if this one is forgotten. */
export function row(item, known) {
  const node = el("li", { class: "memory" });
  draw(node, item, known);
  return node;
}

function draw(node, item, known) {
  const { id, text, quote, when, kind, pinned, muted, sensitive, superseded_by: outdated } = item;
  const action = (key, label, act, more) => button(label, act, { "data-key": `${key} ${id}`, ...more });
  const change = (fields, done) => async () => {
    draw(node, await call("PATCH", `memory/${id}`, fields), known);
    await tellAll();
    announce(done);
  };
  const actions = el("div", { class: "actions", hidden: unfolded === id ? null : "" },
    ["fact", "episode", "reply"].includes(kind) && action("correct", "Correct", () => correct(node, item, known)),
    kind === "fact" && !outdated && !sensitive && !muted
      && action("pin", pinned ? "Unpin" : "Pin", change({ pinned: !pinned }, pinned ? "Unpinned." : "Pinned.")),
    ["fact", "episode"].includes(kind) && !sensitive
      && action("mute", muted ? "Unmute" : "Mute", change({ muted: !muted }, muted ? "Unmuted." : "Muted.")),
    action("forget", "Forget", () => forget(item, known), { class: "quiet danger" }),
    el("small", {}, "Mosaic keeps a pinned memory in mind for every reply. A muted one comes up only if you ask."));
  const tags = [
    outdated && "No longer true",
    sensitive ? "Mosaic won’t bring this up" : muted ? "Muted" : pinned && "Pinned",
  ];
  const unfold = ({ currentTarget }) => {
    actions.hidden = !actions.hidden;
    currentTarget.ariaExpanded = !actions.hidden;
    unfolded = actions.hidden ? null : id;
  };
  fill(node,
    el("p", { dir: "auto" }, isComing(item) && el("b", {}, `${capital(day(when))}: `), text),
    el("small", {},
      tags.map((tag) => tag && el("span", { class: "chip" }, tag)),
      source(item), item.author === "model" && quote && [", from ", el("q", { dir: "auto" }, quote)]),
    action("change", "Change", unfold, { "aria-expanded": unfolded === id, "aria-label": `Change: ${text.slice(0, 60)}` }),
    actions);
}

function correct(node, item, known) {
  const field = el("textarea", { "aria-label": "The corrected memory", dir: "auto", required: "" }, item.text);
  const leave = (now) => {
    draw(node, now, known);
    node.querySelector("button").focus();
  };
  async function save() {
    if (field.value.trim() === item.text) return leave(item);
    leave(await call("PATCH", `memory/${item.id}`, { text: field.value }));
    await tellAll();
    return announce("Corrected.");
  }
  const form = el("form", { class: "row wraps", onkeydown: ({ key }) => key === "Escape" && leave(item) },
    field, el("button", { class: "primary" }, "Save"), button("Cancel", () => leave(item)));
  onSubmit(form, save);
  fill(node, form);
  field.focus();
}

async function forget({ id, text, kind, source_ids: sources }, known) {
  const others = known.filter((fact) => fact.id !== id && fact.text !== text && fact.source_ids.some((s) => sources.includes(s)));
  const along = others.length > 0 && el("div", {},
    el("p", {}, "These came from the same words, and go too. To keep them, mute this one instead."),
    el("ul", { class: "bullets" }, others.map((fact) => el("li", { dir: "auto" }, fact.text))));
  const messages = DRAWN_FROM_MANY.includes(kind) ? "every message that it rests on" : "the whole message that it came from";
  if (!(await confirmErasing("Forget this?", text, `It will be erased, with ${messages}.`, { along }))) return;
  await call("DELETE", `memory/${id}`);
  await tellAll();
  announce("Forgotten.");
  $("#about-heading").focus({ preventScroll: true });
}
