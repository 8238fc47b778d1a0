// Mood over weeks. The server draws the chart, and each day is a link laid over it.
import { call, newest, query } from "./api.js";
import { $, el, fill } from "./dom.js";
import { whereSaid } from "./places.js";
import { capital, day } from "./words.js";

const HINT = "Guessed from your words. Choose a day to open its conversation.";
const chart = $("#chart");
const isDark = () => getComputedStyle(document.documentElement).getPropertyValue("--dark").trim() === "1";
const room = () => Math.max(150, Math.round($("#search").clientWidth) - 34); // less the card's padding
const fetchChart = newest(() => call("GET", `page/moods?${query({ width: room(), dark: isDark(), until: ends.at(-1) })}`));
/** The last day of each earlier stretch that they stepped back to. */
let ends = [];
let earlier;
let drawnFor;

export function close() {
  ends = [];
  fill(chart);
  $("#mood-caption").textContent = HINT;
  $("#mood").hidden = true;
}

export async function refresh() {
  drawnFor = room();
  const found = await fetchChart();
  if (!found && ends.pop()) return refresh();
  if (!found || $("#about").hidden) return close();
  earlier = found.earlier;
  $("#mood").hidden = false;
  $("#mood-caption").textContent = HINT;
  $("#mood-earlier").ariaDisabled = !earlier;
  $("#mood-later").ariaDisabled = !ends.length;
  return fill(chart,
    el("img", { src: `data:image/svg+xml,${encodeURIComponent(found.picture)}`, alt: "" }),
    found.days.map((each, at) => point(each, at === found.days.length - 1)));
}

function point({ day: when, feeling, about, wellbeing, turn, x, y }, isLast) {
  const label = `${capital(day(when))}: ${feeling}`;
  const describe = () => fill($("#mood-caption"), el("b", {}, label), about && [" ", el("q", { dir: "auto" }, about)]);
  return el("a", {
    class: wellbeing < 0 ? "day low" : "day",
    href: whereSaid(turn),
    tabindex: isLast ? 0 : -1,
    "aria-label": label,
    "data-key": when,
    "--x": x,
    "--y": y,
    onfocus: describe,
    onpointerenter: describe,
  });
}

chart.addEventListener("keydown", (event) => {
  const { previousElementSibling, nextElementSibling } = event.target;
  const next = { ArrowLeft: previousElementSibling, ArrowRight: nextElementSibling }[event.key];
  if (!next?.matches("a")) return;
  [event.target.tabIndex, next.tabIndex] = [-1, 0];
  next.focus();
});
$("#mood-earlier").addEventListener("click", () => earlier && ends.push(earlier) && refresh());
$("#mood-later").addEventListener("click", () => ends.pop() && refresh());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => $("#mood").hidden || refresh());
addEventListener("resize", () => $("#mood").hidden || Math.abs(room() - drawnFor) < 60 || refresh());
