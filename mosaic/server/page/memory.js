import { call } from "./api.js";
import { $, day, el, onClick, onSubmit, reporting } from "./dom.js";

const PAGE = 100;
const EDITABLE = ["episode", "fact", "reply"];
let waiting = [];

export async function open() {
  const { query, tier } = $("#search").elements;
  waiting = query.value.trim()
    ? await call("POST", "memory/search", { query: query.value, k: 20 })
    : (await call("GET", `memory?tier=${tier.value}`)).reverse();
  $("#memories").replaceChildren(...(waiting.length ? [] : [el("li", { class: "none" }, "Nothing here.")]));
  showMore();
}

function showMore() {
  $("#memories").append(...waiting.splice(0, PAGE).map(shown));
  $("#more").hidden = !waiting.length;
}

async function changed() {
  await open();
  $("#search input").focus();
}

function shown(item) {
  const notes = [day(item.time), item.kind, item.outcome, item.superseded_by && "no longer true",
    item.sensitive && "never brought up"];
  const forget = async () => {
    if (!confirm("Erase this, the message it came from and all that was made of it?")) return;
    await call("DELETE", `memory/${item.id}`);
    await changed();
  };
  const row = el("li", {},
    el("div", {}, el("p", { dir: "auto" }, item.text), el("small", {}, notes.filter(Boolean).join(" · "))),
    EDITABLE.includes(item.kind) && el("button", { class: "quiet", onclick: () => edit(item, row) }, "Edit"),
    el("button", { class: "quiet danger", onclick: forget }, "Forget"));
  return row;
}

function edit(item, row) {
  const field = el("textarea", { "aria-label": "The corrected memory", rows: 2 }, item.text);
  const save = async () => {
    await call("PATCH", `memory/${item.id}`, { text: field.value });
    await changed();
  };
  row.replaceChildren(field,
    el("button", { class: "primary", onclick: save }, "Save"),
    el("button", { class: "quiet", onclick: changed }, "Cancel"));
  field.focus();
}

onSubmit("#search", open);
$("#search select").addEventListener("change", reporting(open));
onClick("#more", showMore);
onClick("#export", async () => {
  const data = JSON.stringify(await call("GET", "memory/export"), null, 1);
  const href = URL.createObjectURL(new Blob([data], { type: "application/json" }));
  el("a", { href, download: "mosaic-export.json" }).click();
  URL.revokeObjectURL(href);
});
onClick("#forget-all", async () => {
  if (!confirm("Erase every conversation and memory, for good?")) return;
  await call("DELETE", "memory?all=true&keep_token=true");
  await changed();
});
