// Failures in a person's words. The server's own are for whoever runs it.
import { $, el, fill } from "./dom.js";

const WORDS = {
  0: "Mosaic can’t be reached. Check your connection, or that it is running.",
  401: "That link or token doesn’t work, or has expired.",
  404: "That is no longer here.",
  413: "That is too large to send.",
  429: "Mosaic is busy. Try again in a moment.",
  model_unavailable: "Mosaic couldn’t write a reply just now.",
  model_refused: "Mosaic can’t reply until whoever runs it has checked its settings.",
};
const OTHERWISE = "Something went wrong on Mosaic’s side. Try again in a moment.";

export class Problem extends Error {
  constructor(status, error = {}) {
    super(WORDS[error.code] ?? WORDS[status] ?? (status < 500 ? error.message : OTHERWISE));
    Object.assign(this, { status, error });
  }
}

export function explained({ message, status, error }) {
  const more = localStorage.developer && error?.message !== message && error?.message;
  const help = (status === 0 || status >= 429) && [" If you need someone now, ",
    el("button", { class: "link", type: "button", popovertarget: "help" }, "here is who to call"), "."];
  return [message, help, more && el("small", {}, more)];
}

export function report(problem) {
  $("#problem").hidden = false;
  fill($("#problem p"), explained(problem));
}

export function dismiss() {
  $("#problem").hidden = true;
  fill($("#problem p"));
}

$("#problem button").addEventListener("click", dismiss);
addEventListener("unhandledrejection", (event) => {
  const expected = event.reason instanceof Problem;
  if (expected) event.preventDefault();
  report(expected ? event.reason : new Problem(500));
});
