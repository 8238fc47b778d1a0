// The address says what is on screen, so Back and reload keep it. It never holds a person's words.
//   #/   #/chat/THREAD   #/said/TURN   #/about   #/perspectives   and, after a conversation, ?why=TURN

export function here() {
  const [path, search] = location.hash.split("?");
  const [, screen = "", id] = path.split("/");
  return { path: path || "#/", screen, id, why: new URLSearchParams(search).get("why") };
}

export const whereSaid = (turn) => `#/said/${turn}`;

export function go(address, { replace = false } = {}) {
  history[replace || address === location.hash ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new HashChangeEvent("hashchange"));
}
