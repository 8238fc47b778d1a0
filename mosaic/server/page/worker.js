// With the server down, a reload still shows where to find help. Nothing personal passes through here.

const [AWAY, ...ITS_PARTS] = ["away.html", "base.css", "help.js", "dom.js", "icon.svg"]
  .map((name) => new URL(`page/${name}`, location).href);

addEventListener("install", () => skipWaiting());
addEventListener("message", (event) =>
  event.waitUntil(caches.open("away").then((cache) => cache.addAll([AWAY, ...ITS_PARTS]))));

addEventListener("fetch", (event) => {
  const { url, mode } = event.request;
  const isThePage = mode === "navigate" && url.split(/[?#]/)[0] === registration.scope;
  if (isThePage || ITS_PARTS.includes(url)) event.respondWith(fetchOr(event.request, isThePage ? AWAY : url));
});

async function fetchOr(request, spare) {
  const response = await fetch(request).catch(() => Response.error());
  const down = response.type === "error" || response.status >= 500; // the second is a proxy's answer
  return (down && (await caches.match(spare))) || response;
}
