// The list of conversations, and the links beside it.
import { call, newest } from "./api.js";
import { tellAll } from "./changes.js";
import { $, announce, button, el, fill } from "./dom.js";
import { here, whereSaid } from "./places.js";
import { confirmErasing } from "./question.js";
import { capital, clock, count, day } from "./words.js";

const PAGE = 20;
const fetchList = newest(() => call("GET", `conversations?limit=${shown + 1}`));
let shown = PAGE;
let openTurn;

export async function refresh() {
  const found = await fetchList().catch(() => []); // the screen beside it says what is wrong
  fill($("#conversations"), found.slice(0, shown).map(row));
  $("#older").hidden = found.length <= shown;
  markCurrent(openTurn);
}

/** A conversation goes by its first turn. */
export function markCurrent(turn) {
  openTurn = turn;
  for (const link of document.querySelectorAll("#menu a:not(#new)")) {
    link.ariaCurrent = link.hash === here().path || link.dataset.turn === `${turn}` ? "page" : null;
  }
}

function row({ turn, thread, title, time, messages }) {
  const name = title || `A conversation at ${clock(time)}`;
  async function erase() {
    const lost = `Its ${count(messages, "message")} will be erased, with all that Mosaic learnt from it.`;
    if (!(await confirmErasing("Delete this conversation?", name, lost, { label: "Delete" }))) return;
    await call("DELETE", `conversation?${thread ? `thread=${thread}` : `turn=${turn}`}`);
    await tellAll();
    announce("The conversation was deleted.");
    $("#new").focus();
  }
  return el("li", {},
    el("a", { href: thread ? `#/chat/${thread}` : whereSaid(turn), "data-turn": turn, "data-key": `open ${turn}` },
      el("span", { dir: "auto" }, name), el("small", {}, capital(day(time)))),
    button("×", erase, { "aria-label": `Delete: ${name}`, title: "Delete", "data-key": `delete ${turn}` }));
}

$("#older").addEventListener("click", async () => {
  const first = shown;
  shown += 2 * PAGE;
  await refresh();
  $("#conversations").children[first]?.querySelector("a").focus();
});
$("#skip").addEventListener("click", () => $("#new").focus());
$("#menu").addEventListener("click", ({ target }) => target.closest("a") && $("#menu").togglePopover(false));
