// Only its own button ends Incognito, and only in that tab. A new tab starts as the last one was left.
import { $ } from "./dom.js";
import { go } from "./places.js";

sessionStorage.incognito ??= localStorage.incognito ?? "";

export const isOn = () => Boolean(sessionStorage.incognito);

function show() {
  document.documentElement.toggleAttribute("data-incognito", isOn());
  $("#incognito-banner").hidden = !isOn();
  $("#start-incognito").hidden = isOn();
  $("#composer textarea").placeholder = isOn() ? "Off the record" : "What’s on your mind?";
}

function turn(on) {
  sessionStorage.incognito = localStorage.incognito = on ? "on" : "";
  show();
  dispatchEvent(new Event("incognito"));
  go("#/");
}

$("#start-incognito").addEventListener("click", () => turn(true));
$("#end-incognito").addEventListener("click", () => turn(false));
show();
