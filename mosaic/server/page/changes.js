// Keeps every tab true to the store. It raises "erased" when something was forgotten or corrected, by
// anyone and anywhere, and then "changed", as it does for any other change.
import { call, newest } from "./api.js";

const EVERY = 5000;
const otherTabs = new BroadcastChannel("mosaic");
const fetchCounts = newest(() => call("GET", "page/counts"));

export let counts;

async function check(changed = false) {
  const now = await fetchCounts();
  const before = counts ?? now;
  counts = now;
  if (now.erasures !== before.erasures) dispatchEvent(new Event("erased"));
  if (changed || JSON.stringify(now) !== JSON.stringify(before)) dispatchEvent(new Event("changed"));
}

const checkQuietly = (changed) => check(changed).catch(() => {});

/** After this tab has changed something. */
export function tellAll() {
  otherTabs.postMessage("changed");
  return checkQuietly(true);
}

export async function watch() {
  await checkQuietly();
  otherTabs.onmessage = () => checkQuietly(true);
  document.addEventListener("visibilitychange", () => document.hidden || checkQuietly());
  setTimeout(async function poll() {
    if (!document.hidden) await checkQuietly();
    setTimeout(poll, EVERY);
  }, EVERY);
}
