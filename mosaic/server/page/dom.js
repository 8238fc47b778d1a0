// Everything is built from nodes and text, so no message can become markup. `prose` is the one exception.

export const $ = (selector) => document.querySelector(selector);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

/** Replaces a node's children. The focus stays on the control with the same `data-key`. */
export function fill(node, ...children) {
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  node.replaceChildren(...present(children));
  if (key) node.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

export const button = (label, onclick, attributes = {}) =>
  el("button", { type: "button", class: "quiet", onclick, ...attributes }, label);

/** A reply. `html` must come from the server, which has sanitised it. */
export function prose(text, html) {
  const node = el("div", { class: html ? "reply" : "reply plain", dir: "auto" }, text);
  if (html) node.innerHTML = html;
  for (const wide of node.querySelectorAll("pre, table")) wide.tabIndex = 0; // to scroll by keyboard
  return node;
}

export const bar = (label, share, shown) =>
  el("div", { class: "bar" }, el("span", {}, label), el("i", { "--share": share }), el("span", {}, shown));

/** Enter in the form's text area submits it, and Shift-Enter breaks the line. */
export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    return action(form.elements);
  });
  form.querySelector("textarea")?.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      if (event.target.value.trim()) form.requestSubmit();
    }
  });
}

export function announce(text) {
  $("#announcer").textContent = text;
}
