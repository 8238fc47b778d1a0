import { call, token } from "./api.js";
import * as chat from "./chat.js";
import { $, onClick, onSubmit, reporting } from "./dom.js";
import * as memory from "./memory.js";
import * as perspectives from "./perspectives.js";

const views = { chat, memory, perspectives };
let me;

async function show(name) {
  for (const button of document.querySelectorAll("nav button")) {
    button.ariaCurrent = button.dataset.view === name ? "page" : null;
    $(`#${button.dataset.view}`).hidden = button.dataset.view !== name;
  }
  await views[name].open(me);
}

async function signIn() {
  const linked = new URLSearchParams(location.hash.slice(1)).get("token");
  if (linked) {
    token.set(linked);
    history.replaceState(null, "", location.pathname);
  }
  try {
    if (token.get()) me = await call("GET", "me");
  } finally {
    $("#sign-in").hidden = Boolean(me);
    $("nav").hidden = $("#sign-out").hidden = !me;
  }
  if (me) await show("chat");
}

for (const name in views) onClick(`[data-view=${name}]`, () => show(name));
onSubmit("#sign-in", (fields) => {
  token.set(fields.token.value.trim());
  return signIn();
});
onClick("#sign-out", () => {
  token.clear();
  location.reload();
});
addEventListener("hashchange", () => location.reload());
reporting(signIn)();
