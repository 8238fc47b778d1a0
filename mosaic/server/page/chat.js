// The conversation on screen.
import { newThread } from "./api.js";
import { $, announce, fill, onSubmit } from "./dom.js";
import { places } from "./help.js";
import * as incognito from "./incognito.js";
import * as menu from "./menu.js";
import { go, here, whereSaid } from "./places.js";
import { explained, Problem, report } from "./problems.js";
import { dropStaleOpenings, Talk } from "./talk.js";
import { shown } from "./turn.js";
import * as why from "./why.js";

const [field, scroller] = [$("#composer textarea"), $("#scroller")];
/** By thread, so that a reply and a draft outlast a look elsewhere. */
const talks = new Map();
let offTheRecord;
let talk;
let openPath;
/** Stands for the opening that is under way, which a later one overtakes. */
let visit;
let drawn = new Map();
let scrolledTo;

function watched(made) {
  made.addEventListener("change", () => made === talk && draw());
  return made;
}

function named(thread) {
  if (!talks.has(thread)) talks.set(thread, watched(new Talk(thread)));
  return talks.get(thread);
}

async function talkAt({ screen, id }) {
  if (screen === "chat" && /^[\w.:@-]{1,200}$/.test(id ?? "")) {
    const found = Object.assign(named(id), { around: null });
    await found.load().catch(report); // with the store down, someone in crisis must still get through
    return found;
  }
  if (screen === "said" && /^[1-9]\d{0,8}$/.test(id)) {
    const found = Object.assign(watched(new Talk(null)), { around: Number(id) });
    await found.load();
    const { stored, around } = found;
    return stored.thread ? Object.assign(named(stored.thread), { stored, around }) : found;
  }
  if (incognito.isOn()) return (offTheRecord ??= watched(new Talk(undefined, { incognito: true })));
  return named((sessionStorage.fresh ??= newThread()));
}

export async function open() {
  const place = here();
  if (place.path === openPath) return why.show(talk.lines);
  close();
  dropStaleOpenings();
  const mine = (visit = {});
  const found = await talkAt(place);
  if (visit !== mine) return undefined;
  if (place.screen === "said" && !found.lines.length) {
    go("#/", { replace: true });
    return report(new Problem(404));
  }
  [talk, openPath] = [found, place.path];
  draw();
  const target = $(`.turn[data-turn="${talk.around}"]`);
  target?.classList.add("target");
  if (target) target.scrollIntoView({ block: "center" });
  else follow();
  pointDown();
  if (matchMedia("(pointer: fine)").matches && !place.why) field.focus(); // a phone's keyboard would hide the rest
  // Nobody asked for it, so its failure is no news.
  if (isNew() && !found.incognito) await found.speakFirst().then(() => found === talk && draw(), () => {});
  return undefined;
}

export function close() {
  talk = openPath = visit = null;
  field.value = "";
  drawn.clear();
  fill($("#turns"));
  for (const part of ["#welcome", "#earlier", "#later", "#foot"]) $(part).hidden = true;
  why.hide();
}

export async function refresh() {
  const asked = talk;
  if (!asked) return open();
  const known = asked.seen?.filter((turn) => turn !== asked.around) ?? [];
  await asked.load().catch(() => {}); // what may have been erased has gone already
  if (asked !== talk) return undefined;
  if (here().screen !== "said" || asked.lines.length) return draw();
  // The turn that led here is gone. Another of the same conversation may be left.
  return go(asked.around && known.length ? whereSaid(known.at(-1)) : "#/", { replace: true });
}

const isNew = () => !["chat", "said"].includes(here().screen);
const isWritable = () => talk.thread && talk.incognito === incognito.isOn();

function draw() {
  const { lines, stored, attempt } = talk;
  const following = Math.abs(scroller.scrollTop - scrolledTo) < 2;
  drawTurns(lines);
  $("#foot").hidden = false;
  $("#welcome").hidden = lines.length > 0;
  $("#earlier").hidden = !stored.earlier;
  $("#later").hidden = !stored.later;
  $("#stop").hidden = !attempt;
  $("#composer").ariaBusy = Boolean(attempt);
  $("#composer").hidden = !isWritable();
  $("#read-only").hidden = isWritable();
  $("#read-only span").textContent = incognito.isOn()
    ? "This conversation is remembered, so you can’t add to it in Incognito."
    : "This conversation was imported, or took place in another app.";
  $("#read-only a").textContent = incognito.isOn() ? "Back to Incognito" : "Start a new one";
  $("#unsent").hidden = !talk.unsent;
  fill($("#unsent p"), talk.unsent && explained(talk.unsent.problem));
  if (field.value !== talk.draft) field.value = talk.draft;
  drawHelp(lines.findLast(({ help }) => help?.length));
  menu.markCurrent(stored.turn);
  why.show(lines);
  if (following) follow();
  pointDown();
}

/** On a small screen, help can leave room for only the start of a reply. */
function pointDown() {
  const end = $(".turn:last-child .reply")?.getBoundingClientRect();
  const fold = scroller.getBoundingClientRect().bottom;
  $("#more").hidden = !(end && end.top < fold && end.bottom > fold + 8);
}

/** A turn that has not changed keeps its nodes, and with them the focus and any selected text. */
function drawTurns(lines) {
  const kept = drawn;
  drawn = new Map(lines.map((line, at) => {
    const isLast = at === lines.length - 1 && !talk.stored.later && isWritable();
    const options = { previous: lines[at - 1], explain: why.toggle, ...(isLast && { problem: talk.problem }) };
    if (isLast) options.retry = () => say(line.message, talk.lines.at(-1));
    const { turn, message, reply, rating } = line;
    const key = JSON.stringify([turn, message, reply, rating, isLast, options.problem?.message, lines[at - 1]?.time]);
    return [key, kept.get(key) ?? shown(line, options)];
  }));
  const [list, nodes] = [$("#turns"), [...drawn.values()]];
  if (nodes.length !== list.children.length || nodes.some((node, at) => node !== list.children[at])) fill(list, nodes);
  if (lines.length) talk.seen = talk.stored.lines.map(({ turn }) => turn);
}

function drawHelp(line) {
  const dock = $("#help-dock");
  dock.hidden = !line || line.turn === talk.helpHidden;
  const listed = JSON.stringify(line?.help);
  if (listed !== dock.listed) fill($("#help-dock ul"), places(line?.help ?? []));
  dock.listed = listed;
  $("#help-dock button").onclick = () => {
    talk.helpHidden = line.turn;
    draw();
    field.focus();
  };
}

/** To the end, but never so far that the start of the last reply is lost. */
function follow() {
  const start = $(".turn:last-child .reply");
  scroller.scrollTop = start ? start.offsetTop - 12 : scroller.scrollHeight;
  scrolledTo = scroller.scrollTop;
}

async function say(message, replaces) {
  const asked = talk;
  if (!asked.incognito) {
    if (sessionStorage.fresh === asked.thread) sessionStorage.removeItem("fresh");
    openPath = `#/chat/${asked.thread}`;
  }
  history.replaceState(null, "", openPath);
  scrolledTo = scroller.scrollTop;
  await asked.say(message, replaces);
  if (asked !== talk) return;
  if (document.activeElement === document.body || document.activeElement === $("#stop")) field.focus();
  if (!asked.unsent) announce(asked.problem?.message ?? $(".turn:last-child .reply")?.textContent ?? "");
}

onSubmit($("#composer"), () => {
  const message = field.value.trim();
  if (!message || !talk || !isWritable()) return undefined;
  field.value = talk.draft = "";
  return say(message);
});
field.addEventListener("input", () => talk && (talk.draft = field.value));
scroller.addEventListener("scroll", pointDown);
$("#more").addEventListener("click", () => scroller.scrollBy(0, 0.75 * scroller.clientHeight));
$("#stop").addEventListener("click", () => talk.stop());
$("#unsent button").addEventListener("click", () => $("#composer").requestSubmit());
field.addEventListener("keydown", ({ key, isComposing }) => key === "Escape" && !isComposing && talk?.stop());

for (const side of ["#earlier", "#later"]) {
  $(side).addEventListener("click", async () => {
    const { turn } = talk.stored.lines.at(side === "#earlier" ? 0 : -1);
    await talk.showMore();
    if (!talk) return;
    draw();
    $(`.turn[data-turn="${turn}"]`)?.scrollIntoView({ block: "center" });
    $(`.turn[data-turn="${turn}"] button`)?.focus({ preventScroll: true });
  });
}

addEventListener("erased", () => {
  visit = null;
  dropStaleOpenings();
  for (const each of new Set([...talks.values(), offTheRecord, talk])) each?.wipe();
  drawn.clear();
  if (!talk) return;
  const position = scroller.scrollTop;
  draw();
  talk.load().then(() => requestAnimationFrame(() => (scroller.scrollTop = position)), () => {});
});
addEventListener("incognito", () => {
  close();
  offTheRecord?.stop();
  offTheRecord = null;
  announce(incognito.isOn() ? "Incognito is on." : "Incognito has ended.");
});
