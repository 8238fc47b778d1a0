// Everything is built from nodes and text, so no message can become markup.

export const $ = (selector) => document.querySelector(selector);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), reporting(value));
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const el = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const bar = (label, share, shown = share.toFixed(2)) =>
  el("div", { class: "bar" },
    el("span", {}, label), el("i", { "--share": share }), el("span", {}, shown));

export const day = (time) => new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });

/** An action whose failure is shown to the person. */
export function reporting(action) {
  return async (event) => {
    $("#problem").hidden = true;
    try {
      await action(event);
    } catch (error) {
      $("#problem").textContent = error.message;
      $("#problem").hidden = false;
    }
  };
}

export const onClick = (selector, action) => $(selector).addEventListener("click", reporting(action));

/** One submission at a time. Enter in a text area submits, and Shift-Enter breaks the line. */
export function onSubmit(selector, action) {
  const form = $(selector);
  form.addEventListener("submit", reporting(async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    try {
      await action(form.elements);
    } finally {
      form.ariaBusy = "false";
    }
  }));
  form.querySelector("textarea")?.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      form.requestSubmit();
    }
  });
}
