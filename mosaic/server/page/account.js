// Signing in and out. It holds for every tab, and outlasts the server.
import { call } from "./api.js";
import { $, onSubmit } from "./dom.js";
import { Problem, report } from "./problems.js";

const tokenIn = (text) => text.match(/mosaic_[\w-]+/)?.[0];

/** Only a token that the browser was given for itself ends with its sign-in. */
async function letGo({ token, traded }) {
  if (traded) await call("DELETE", "page/sign-in", undefined, { token }).catch(() => {});
}

async function signIn(given = "none") {
  const { user, token } = await call("POST", "page/sign-in", undefined, { token: given }).catch((problem) => {
    throw problem.status === 400 ? new Problem(400, { message: "That token is an app’s, not a person’s." }) : problem;
  });
  const before = { ...localStorage };
  if (before.user !== user) forgetThisTab();
  Object.assign(localStorage, { token: token ?? given, traded: token ? "yes" : "", user });
  if (before.token !== localStorage.token) await letGo(before);
}

function forgetThisTab() {
  for (const key of Object.keys(sessionStorage)) if (key !== "incognito") sessionStorage.removeItem(key);
}

function leave() {
  forgetThisTab();
  location.reload();
}

function signOut() {
  for (const key of ["token", "traded", "user"]) localStorage.removeItem(key);
  leave();
}

/** Whether someone is signed in. If not, it shows the form. */
export async function open() {
  if (location.hash.startsWith("#token=")) {
    const linked = tokenIn(location.hash);
    history.replaceState(null, "", "#/");
    // An old link is no news to someone who is still signed in.
    await signIn(linked).catch((problem) => localStorage.token || report(problem));
  }
  $("#sign-in").hidden = Boolean(localStorage.token);
  if (!localStorage.token) $("#sign-in input").focus();
  $("#user").textContent = localStorage.user ?? "";
  return Boolean(localStorage.token);
}

onSubmit($("#sign-in"), async ({ token }) => {
  await signIn(tokenIn(token.value));
  location.reload();
});
$("#sign-out").addEventListener("click", async () => {
  const before = { ...localStorage };
  await letGo(before);
  history.replaceState(null, "", "#/");
  signOut();
});
addEventListener("signed-out", () => localStorage.token && signOut());
addEventListener("storage", ({ key }) => (key === "user" || key === null) && leave());
