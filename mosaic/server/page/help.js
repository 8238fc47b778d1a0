// Places to turn, as links that call, text or open them. The last list is kept for when the server is down.
import { $, el, fill } from "./dom.js";

const digits = (number) => number.replace(/[^\d+]/g, "");

function textLink(how) {
  const [, word, number] = how.match(/^(?:(\p{L}+) \p{L}+ )?([\d +-]+)$/u) ?? []; // "SHOUT to 85258"
  return number && `sms:${digits(number)}${word ? `?&body=${encodeURIComponent(word)}` : ""}`;
}

export function places(help) {
  return help.map(({ name, phone, text, url }) => {
    const link = (href, label, kind = "") =>
      href && el("a", { class: `button ${kind}`, href, "aria-label": `${label}: ${name}` }, label);
    const site = url?.startsWith("https://") && { href: url, target: "_blank", rel: "noopener noreferrer" };
    return el("li", {},
      el("span", { dir: "auto" }, site ? el("a", site, name) : name),
      phone && link(`tel:${digits(phone)}`, `Call ${phone}`, "urgent"),
      text && link(textLink(text), `Text ${text}`));
  });
}

export function keep(help) {
  localStorage.help = JSON.stringify(help);
  show();
}

function show() {
  const local = JSON.parse(localStorage.help ?? "[]").filter(({ url }) => !url?.includes("findahelpline"));
  fill($("#helplines"), places(local));
}

show();
