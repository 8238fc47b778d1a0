// A question that must be answered first. Escape cancels it.
import { $, el, fill } from "./dom.js";

const dialog = $("#question");

/** Resolves to the value of the chosen `[label, value]`, or to undefined. */
export function ask(heading, body, choices, kind = "") {
  dialog.returnValue = "";
  fill(dialog, el("form", { method: "dialog" },
    el("h2", { id: "question-heading" }, heading),
    body,
    el("div", { class: "row wraps" },
      el("button", { value: "", autofocus: "" }, "Cancel"),
      choices.map(([label], at) => el("button", { value: at + 1, class: kind }, label)))));
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    resolve(choices[dialog.returnValue - 1]?.[1]);
    if (!dialog.open) fill(dialog); // it may quote what is about to be forgotten
  }, { once: true }));
}

export const confirmErasing = (heading, what, consequence, { label = "Forget", along } = {}) =>
  ask(heading, [
    what && el("blockquote", { dir: "auto" }, what),
    el("p", {}, `${consequence} This can’t be undone.`),
    along,
  ], [[label, true]], "urgent");

addEventListener("erased", () => dialog.close(""));
