// One message and its reply, with what can be done about them.
import { call } from "./api.js";
import { tellAll } from "./changes.js";
import { $, announce, button, el, prose } from "./dom.js";
import { explained } from "./problems.js";
import { confirmErasing } from "./question.js";
import { capital, day } from "./words.js";

/** `retry` and `problem` are for the last line alone. */
export function shown(line, { previous, retry, problem, explain }) {
  const { turn, message, reply, html, notice, time } = line;
  const [isStored, isComing] = [Number.isInteger(turn), turn === "coming"];
  const isAnothers = isStored && line.role !== "user";
  const action = (label, act, more) => button(label, act, { "data-key": `${label} ${turn}`, ...more });
  const again = retry && message && action("Try again", retry, reply ? {} : { class: "" });
  return el("li", { class: "turn", "data-turn": turn },
    time && (!previous?.time || day(previous.time) !== day(time)) && el("p", { class: "day" }, capital(day(time))),
    isAnothers
      ? [line.speaker && el("small", {}, line.speaker), prose(message, html)]
      : message && el("p", { class: "said", dir: "auto" }, el("span", { class: "unseen" }, "You: "), message),
    notice && reply && el("p", { class: "notice" }, notice),
    reply && prose(reply, html),
    isComing && el("p", { class: "writing", role: "img", "aria-label": "Mosaic is writing" }, el("i"), el("i"), el("i")),
    !isComing && (reply === "" || problem) && el("div", { class: "failure" },
      el("p", {}, problem ? explained(problem) : "This message has no reply."), !reply && again),
    !isComing && el("div", { class: "actions" },
      reply && action("Why this reply", () => explain(turn), { "aria-controls": "why" }),
      reply && isStored && [[1, "Helpful"], [-1, "Not helpful"]].map(([rating, label]) =>
        action(label, () => rate(turn, rating), { "aria-pressed": line.rating === rating })),
      reply && again,
      isStored && action("Forget", () => forget(line))));
}

async function rate(turn, rating) {
  await call("POST", "feedback", { rating, turn });
  await tellAll();
}

async function forget({ turn, message }) {
  const lost = "It will be erased wherever you said these very words, with its reply and all that Mosaic learnt from it.";
  if (!(await confirmErasing("Forget this message?", message, lost))) return;
  await call("DELETE", `turns/${turn}`);
  await tellAll();
  announce("The message was forgotten.");
  $("#composer textarea").focus();
}
