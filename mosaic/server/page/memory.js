// One memory: its words, where they were said, and the ways to change it.
import { call } from "./api.js";
import { tellAll } from "./changes.js";
import { $, announce, button, el, fill } from "./dom.js";
import { whereSaid } from "./places.js";
import { confirmErasing } from "./question.js";
import { capital, day, daysAhead, onDay } from "./words.js";

const DRAWN_FROM_MANY = ["theme", "support"];
let unfolded;

export function source({ kind, author, quote, turn, time }) {
  if (DRAWN_FROM_MANY.includes(kind)) return "Drawn from several conversations";
  if (author === "app" && !quote) return `Added ${onDay(time)}`;
  const verb = kind === "reply" ? "Said to you" : author === "person" && kind !== "feeling" ? "You said this" : "Noted";
  return el("a", { href: whereSaid(turn) }, `${verb} ${onDay(time)}`);
}

export function row(item) {
  const node = el("li", { class: "memory" });
  draw(node, item);
  return node;
}

function draw(node, item) {
  const { id, text, quote, when, kind, pinned, muted, sensitive, superseded_by: outdated } = item;
  const action = (key, label, act, more) => button(label, act, { "data-key": `${key} ${id}`, ...more });
  const change = (fields, done) => async () => {
    await call("PATCH", `memory/${id}`, fields);
    await tellAll();
    announce(done);
  };
  const actions = el("div", { class: "actions", hidden: unfolded === id ? null : "" },
    ["fact", "episode", "reply"].includes(kind) && action("correct", "Correct", () => correct(node, item)),
    kind === "fact" && !outdated && !sensitive && !muted
      && action("pin", pinned ? "Unpin" : "Pin", change({ pinned: !pinned }, pinned ? "Unpinned." : "Pinned.")),
    ["fact", "episode"].includes(kind) && !sensitive
      && action("mute", muted ? "Unmute" : "Mute", change({ muted: !muted }, muted ? "Unmuted." : "Muted.")),
    action("forget", "Forget", () => forget(item), { class: "quiet danger" }),
    el("small", {}, "Mosaic keeps a pinned memory in mind for every reply. A muted one comes up only if you ask."));
  const tags = [
    outdated && "No longer true",
    sensitive ? "Never brought up" : muted ? "Muted" : pinned && "Pinned",
  ];
  const unfold = ({ currentTarget }) => {
    actions.hidden = !actions.hidden;
    currentTarget.ariaExpanded = !actions.hidden;
    unfolded = actions.hidden ? null : id;
  };
  fill(node,
    el("p", { dir: "auto" }, when && daysAhead(when) >= 0 && el("b", {}, `${capital(day(when))}: `), text),
    el("small", {},
      tags.map((tag) => tag && el("span", { class: "chip" }, tag)),
      source(item), item.author !== "person" && quote && [", from ", el("q", { dir: "auto" }, quote)]),
    action("change", "Change", unfold, { "aria-expanded": unfolded === id, "aria-label": `Change: ${text.slice(0, 60)}` }),
    actions);
}

function correct(node, item) {
  const field = el("textarea", { "aria-label": "The corrected memory", dir: "auto", required: "" }, item.text);
  const leave = (now) => {
    draw(node, now);
    node.querySelector("button").focus();
  };
  async function save(event) {
    event.preventDefault();
    if (field.value.trim() === item.text) return leave(item);
    leave(await call("PATCH", `memory/${item.id}`, { text: field.value }));
    await tellAll();
    return announce("Corrected.");
  }
  fill(node, el("form", { class: "row wraps", onsubmit: save, onkeydown: ({ key }) => key === "Escape" && leave(item) },
    field, el("button", { class: "primary" }, "Save"), button("Cancel", () => leave(item))));
  field.focus();
}

async function forget({ id, text, kind }) {
  const messages = DRAWN_FROM_MANY.includes(kind) ? "every message that it rests on" : "the whole message that it came from";
  if (!(await confirmErasing("Forget this?", text, `It will be erased, with ${messages}.`))) return;
  await call("DELETE", `memory/${id}`);
  await tellAll();
  announce("Forgotten.");
  $("#about-heading").focus({ preventScroll: true });
}
