// What Mosaic knows of the person, in the order that a friend would think of it.
import { call, newest } from "./api.js";
import { counts } from "./changes.js";
import "./data.js";
import { $, announce, button, el, fill, onSubmit } from "./dom.js";
import * as memory from "./memory.js";
import * as mood from "./mood.js";
import { setup } from "./setup.js";
import { capital, count } from "./words.js";

const [AT_FIRST, MORE] = [4, 30];
const search = $("#search input");
const fetchKnown = newest(() => Promise.all([call("GET", "about"), setup()]));
const fetchFound = newest(async () => search.value.trim() && call("POST", "memory/search", { query: search.value, k: 20 }));
const lengths = new Map();
const unfolded = new Set();
let erased = false;
let known = [];

const row = (item) => memory.row(item, known);

export function open() {
  $("#about-heading").focus();
  return refresh();
}

export function close() {
  fill($("#known"));
  fill($("#found"));
  search.value = "";
  $("#portrait").hidden = false;
  known = [];
  lengths.clear();
  unfolded.clear();
  mood.close();
}

export async function refresh() {
  const mustGo = erased;
  erased = false;
  $("#unread").hidden = !counts?.unread;
  $("#unread").textContent = `Mosaic is still reading ${count(counts?.unread ?? 0, "imported message")}. This page fills in as it goes.`;
  if (!mustGo && $(".memory form")) return; // they are correcting one
  try {
    await Promise.all([fetchKnown().then(drawKnown).then(() => drawFound(mustGo)), mood.refresh()]);
  } catch (problem) {
    if (mustGo) close();
    throw problem;
  }
}

function drawKnown([{ facts, people }, { headings }]) {
  if ($("#about").hidden) return;
  const placed = new Set();
  const unplaced = (items = []) => items.filter(({ id }) => !placed.has(id) && placed.add(id));
  known = Object.values(facts).flat();
  const coming = unplaced(known.filter(memory.isComing));
  coming.sort((one, other) => one.when.localeCompare(other.when));
  for (const who of people) unplaced(who.facts);
  fill($("#known"),
    !known.length && el("p", { class: "note" }, "Nothing yet. As you talk, the people, plans and wishes that you mention will gather here."),
    section("Coming up", some("coming", coming, row)),
    Object.entries(headings).map(([topic, heading]) => section(heading,
      topic === "person" && some("people", people, person, 2 * AT_FIRST),
      some(topic, inOrder(unplaced(facts[topic])), row))));
}

const inOrder = (facts) => facts.toReversed().sort((one, other) => other.pinned - one.pinned);

const section = (heading, ...parts) =>
  parts.some(Boolean) && el("section", { class: "card" }, el("h3", {}, heading), parts);

/** The first few of a list, and a button for more. */
function some(key, items, shown, atFirst = AT_FIRST) {
  if (!items.length) return null;
  const list = el("ul");
  const more = button("", () => {
    const first = list.children.length;
    lengths.set(key, first + MORE);
    grow();
    list.children[first].querySelector("summary, a, button").focus();
  });
  function grow() {
    list.append(...items.slice(list.children.length, lengths.get(key) ?? atFirst).map(shown));
    const left = items.length - list.children.length;
    more.hidden = !left;
    more.textContent = left > MORE ? `Show ${MORE} more of ${left}` : `Show ${left} more`;
  }
  grow();
  return [list, more];
}

function person({ name, relation, facts }) {
  const key = `${name} ${relation}`;
  const told = () => some(key, inOrder(facts), row);
  function ontoggle({ target }) {
    if (target.open && target.children.length === 1) target.append(...told());
    unfolded[target.open ? "add" : "delete"](key);
  }
  return el("li", {}, el("details", { class: "person", ontoggle, open: unfolded.has(key) ? "" : null },
    el("summary", { "data-key": key }, el("b", {}, capital(name ?? relation ?? "someone")), name && relation && `, ${relation}`,
      el("small", {}, count(facts.length, "memory", "memories"))),
    unfolded.has(key) && told()));
}

async function drawFound(afterErasing) {
  let found = await fetchFound();
  const hasTheWords = ({ text }) => text.toLowerCase().includes(search.value.trim().toLowerCase());
  if (found) {
    const literal = known.filter(hasTheWords).slice(-MORE);
    found = [...literal, ...found.filter((item) => !literal.some(({ text }) => text === item.text))];
    if (afterErasing && !found.some(hasTheWords)) found = search.value = ""; // it may be the forgotten word
  }
  $("#portrait").hidden = Boolean(found);
  fill($("#found"), found && section(found.length ? "The closest matches" : "Nothing matches", el("ul", {}, found.map(row))));
  return found;
}

onSubmit($("#search"), async () => {
  const found = await drawFound();
  if (found) announce(count(found.length, "match", "matches"));
});
search.addEventListener("input", () => search.value || drawFound());
addEventListener("erased", () => (erased = true));
