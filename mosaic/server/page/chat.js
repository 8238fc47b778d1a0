import { call, converse } from "./api.js";
import { $, day, el, onClick, onSubmit, reporting } from "./dom.js";
import { reasons } from "./reasons.js";
import { drawTrajectory } from "./trajectory.js";

let thread = sessionStorage.getItem("thread");
let turns = [];
let opening = "";
let valences;

const incognito = () => $("#incognito").checked;
const newName = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

export async function open(me) {
  valences = me.valences;
  if (!incognito() && $("#composer").ariaBusy !== "true") await switchTo(thread ?? newName());
  $("#composer textarea").focus();
  await speakFirst().catch(() => {}); // nobody asked for it, so its failure is no news
}

/** A new conversation opens with what a friend would ask, if there is anything. */
async function speakFirst() {
  const asked = thread;
  const untouched = () => asked === thread && !incognito() && !$("#turns").children.length;
  if (!untouched() || !(await call("GET", "follow-ups")).length) return;
  const record = await converse("mosaic", [], { thread, opens: true }, () => {});
  if (!untouched()) return;
  opening = record.reply;
  $("#welcome").hidden = true;
  showTurns();
}

function showTurns() {
  const first = opening && el("li", { class: "turn" },
    el("div", { class: "exchange" }, el("p", { class: "reply", dir: "auto" }, opening)));
  $("#turns").replaceChildren(...[first, ...turns.map(shown)].filter(Boolean));
}

async function switchTo(name) {
  thread = name;
  sessionStorage.setItem("thread", name);
  turns = [];
  opening = "";
  showTurns();
  await catchUp();
  await refresh();
}

/** Another tab may have added turns, which a stale history would discard as if they were edited. */
async function catchUp() {
  if (incognito()) return;
  const asked = thread;
  const found = await call("GET", `turns?limit=200&thread=${encodeURIComponent(asked)}`);
  const numbers = (list) => list.map((turn) => `${turn.turn} ${turn.reply}`).join();
  if (asked === thread && numbers(found) !== numbers(turns)) {
    if (found.length < turns.length) opening = ""; // it may speak of what was forgotten
    turns = found;
    showTurns();
  }
}

async function refresh() {
  $("#welcome").hidden = turns.length > 0;
  drawTrajectory(turns, valences);
  scrollTo(0, document.body.scrollHeight);
  const options = (await call("GET", "threads")).map(({ name, time, opening }) =>
    el("option", { value: name }, `${day(time)} · ${opening}`));
  if (!options.some((option) => option.value === thread)) {
    options.unshift(el("option", { value: thread }, "New conversation"));
  }
  $("#threads").replaceChildren(...options);
  $("#threads").value = thread;
}

function shown(turn) {
  return el("li", { class: "turn" },
    el("div", { class: "exchange" },
      el("p", { class: "said", dir: "auto" }, turn.message),
      turn.notice && el("p", { class: "notice" }, turn.notice),
      el("p", { class: "reply", dir: "auto" }, turn.reply || (turn.trace && "(no reply)")),
      turn.turn && thumbs(turn)),
    turn.trace && reasons(turn));
}

function thumbs(turn) {
  const buttons = [[1, "Helpful", "👍"], [-1, "Not helpful", "👎"]].map(([rating, label, sign]) =>
    el("button", {
      class: "quiet",
      "aria-label": label,
      "aria-pressed": turn.rating === rating,
      async onclick({ currentTarget }) {
        await call("POST", "feedback", { rating, turn: turn.turn });
        for (const button of buttons) button.ariaPressed = button === currentTarget;
      },
    }, sign));
  return el("div", { class: "thumbs" }, buttons);
}

onSubmit("#composer", async ({ message: field }) => {
  const [message, asked] = [field.value.trim(), thread];
  if (!message) return;
  await catchUp().catch(() => {}); // with the store down, someone in crisis must still get through
  if (asked !== thread) return;
  const history = turns.flatMap((turn) => [
    { role: "user", content: turn.message },
    ...(turn.reply ? [{ role: "assistant", content: turn.reply }] : []),
  ]);
  const pending = shown({ message });
  $("#turns").append(pending);
  $("#welcome").hidden = true;
  field.value = "";
  scrollTo(0, document.body.scrollHeight);
  try {
    const record = await converse(
      "mosaic",
      [...(opening ? [{ role: "assistant", content: opening }] : []), ...history, { role: "user", content: message }],
      { thread, incognito: incognito() },
      (text) => text && pending.querySelector(".reply").append(text),
    );
    if (asked !== thread) return;
    turns.push({ ...record, message });
    pending.replaceWith(shown(turns.at(-1)));
  } catch (error) {
    pending.remove();
    field.value ||= message;
    throw error;
  }
  await refresh();
});

onClick("#new-thread", () => switchTo(newName()));
// What is said off the record gets a conversation of its own, so it is never sent as history.
$("#incognito").addEventListener("change", reporting(() => switchTo(newName())));
$("#threads").addEventListener("change", reporting(({ target }) => {
  $("#incognito").checked = false;
  return switchTo(target.value);
}));
