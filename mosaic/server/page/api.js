// The token travels in a header, so no other site can use it.
import { Problem } from "./problems.js";

const REPORTED = {
  timezone: Intl.DateTimeFormat().resolvedOptions().timeZone ?? "",
  locale: navigator.language.match(/^[a-z]{2,3}(-[a-z0-9]{2,8})*/i)?.[0] ?? "",
};
let whereabouts = REPORTED;

export async function send(method, path, body, { token = localStorage.token, signal } = {}) {
  const asJson = body !== undefined && !(body instanceof FormData);
  const response = await fetch(`v1/${path}`, {
    method,
    signal,
    headers: { Authorization: `Bearer ${token}`, ...(asJson && { "Content-Type": "application/json" }) },
    body: asJson ? JSON.stringify(body) : body,
  }).catch(unreachable);
  if (response.ok) return response;
  if (response.status === 401 && token === localStorage.token) dispatchEvent(new Event("signed-out"));
  const { error } = await response.json().catch(unreachable); // a proxy's page, then
  throw new Problem(response.status, error);
}

function unreachable() {
  throw new Problem(0);
}

export async function call(...request) {
  const response = await send(...request);
  return response.status === 204 ? null : response.json().catch(unreachable);
}

export const query = (fields) => new URLSearchParams(Object.entries(fields).filter(([, value]) => value != null));

export function orNone(problem) {
  if (problem.status !== 404) throw problem;
  return null;
}

/** Wraps a request so that only the newest one answers. An older one may hold what is now forgotten. */
export function newest(request) {
  let last;
  return async (...parts) => {
    let mine = (last = request(...parts));
    for (;;) {
      await mine.catch(() => {});
      if (mine === last) return mine;
      mine = last;
    }
  };
}

/** Its result, or undefined if it fails or is late. */
export const within = (ms, work) => Promise.race([work.catch(() => {}), new Promise((late) => setTimeout(late, ms))]);

/** No reply waits long for its looks. */
export const asHtml = (text) => within(500, call("POST", "page/markdown", { text }));

export function helplines() {
  return call("GET", `page/help?${query(whereabouts)}`).catch((problem) => {
    if (problem.status !== 400 || whereabouts !== REPORTED) throw problem;
    whereabouts = {}; // a time zone that the server does not know must not block every message
    return helplines();
  });
}

export const newThread = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

/** Starts a turn. `onText` gets the reply so far and any help, and `record` is the turn record once it ends. */
export function converse(model, messages, options, onText = () => {}) {
  const leaving = new AbortController();
  const mosaic = { ...options, ...whereabouts, notice_apart: true, stoppable: true };
  const sent = send("POST", "chat/completions", { model, messages, mosaic, stream: true }, leaving);
  return {
    record: sent.then((response) => read(response, onText)),
    // The server ends the stream once the message is stored, so leaving is the last resort.
    stop() {
      setTimeout(() => leaving.abort(), 5000);
      return call("POST", `threads/${options.thread}/stop`).catch(() => leaving.abort());
    },
  };
}

async function read(response, onText) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let pending = "", text = "", help, piece; !(piece = await reader.read().catch(unreachable)).done; ) {
    const events = (pending + piece.value).split("\n\n");
    pending = events.pop();
    for (const event of events) {
      const data = JSON.parse(event.slice("data: ".length));
      if (data.error) throw new Problem(503, data.error);
      if (data.mosaic) return data.mosaic;
      onText((text += data.choices[0].delta.content), (help ??= data.mosaic_help));
    }
  }
  return unreachable();
}
