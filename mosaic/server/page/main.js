import * as about from "./about.js";
import * as account from "./account.js";
import { helplines } from "./api.js";
import { watch } from "./changes.js";
import * as chat from "./chat.js";
import { $, announce } from "./dom.js";
import * as help from "./help.js";
import * as incognito from "./incognito.js";
import * as menu from "./menu.js";
import * as perspectives from "./perspectives.js";
import { here } from "./places.js";
import { dismiss } from "./problems.js";

const SCREENS = { chat, about, perspectives };
const TITLES = { about: "About you", perspectives: "Perspectives" };

const current = () => (Object.hasOwn(SCREENS, here().screen) ? here().screen : "chat");

function show() {
  const name = current();
  for (const [other, screen] of Object.entries(SCREENS)) {
    if (other !== name) screen.close?.();
    $(`#${other}`).hidden = other !== name;
  }
  document.title = [incognito.isOn() && "Incognito", TITLES[name], "Mosaic"].filter(Boolean).join(" · ");
  menu.markCurrent();
  return SCREENS[name].open();
}

async function start() {
  if (!(await account.open())) return;
  await watch(); // before any screen, or an erasure between the two would be missed
  document.body.classList.add("is-signed-in");
  addEventListener("hashchange", () => {
    dismiss();
    for (const open of document.querySelectorAll(":popover-open")) open.hidePopover();
    show();
  });
  addEventListener("erased", () => {
    dismiss();
    announce("");
  });
  addEventListener("changed", () => {
    menu.refresh();
    SCREENS[current()].refresh?.();
  });
  menu.refresh();
  await show();
}

addEventListener("hashchange", () => location.hash.startsWith("#token=") && location.reload());
helplines().then(help.keep, () => {});
navigator.serviceWorker?.register("worker.js")
  .then(() => navigator.serviceWorker.ready)
  .then(({ active }) => active.postMessage("refresh"), () => {});
start();
