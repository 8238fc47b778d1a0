// The token lasts as long as the tab, and travels in a header, so no other site can use it.

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
  clear: () => sessionStorage.clear(),
};

async function send(method, path, body) {
  const response = await fetch(`v1/${path}`, {
    method,
    headers: { Authorization: `Bearer ${token.get()}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response;
}

export async function call(method, path, body) {
  const response = await send(method, path, body);
  return response.status === 204 ? null : response.json();
}

/** Takes a turn, hands each piece of the reply to `onText`, and returns the turn record. */
export async function converse(model, messages, options, onText) {
  const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const locale = navigator.language.match(/^[a-z]{2,3}(-[a-z0-9]{2,8})*/i)?.[0];
  const mosaic = { ...options, timezone, locale, notice_apart: true };
  const response = await send("POST", "chat/completions", { model, messages, mosaic, stream: true });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let pending = "", read; !(read = await reader.read()).done; ) {
    const events = (pending + read.value).split("\n\n");
    pending = events.pop();
    for (const event of events) {
      const data = JSON.parse(event.slice("data: ".length));
      if (data.error) throw new Error(data.error.message);
      if (data.mosaic) return data.mosaic;
      onText(data.choices[0].delta.content);
    }
  }
  throw new Error("The reply was cut off. Send it again: nothing is stored twice.");
}
