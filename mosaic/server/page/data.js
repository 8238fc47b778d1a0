// Bringing a history in, taking everything out, and erasing it.
import { call, send } from "./api.js";
import { tellAll } from "./changes.js";
import { $, announce, el, fill } from "./dom.js";
import * as incognito from "./incognito.js";
import { go } from "./places.js";
import { ask, confirmErasing } from "./question.js";
import { setup } from "./setup.js";
import { count } from "./words.js";

const QUESTIONS = {
  speaker: ["Which one is you?", (name) => name],
  day_first: ["How are its dates written?", (dayFirst) => (dayFirst ? "Day first: 31/12" : "Month first: 12/31")],
};

const tell = (...news) => fill($("#imported"), news);

async function bringIn(file) {
  $("#data").scrollIntoView();
  const { most_bytes: most } = await setup();
  if (/\.html?$/i.test(file.name)) return tell("A web page can’t be imported. Use the backup, or the app’s JSON export.");
  if (file.size >= most) {
    return tell(`That is over ${Math.round(most / 1e6)} MB. If it is a zip, unpack it and drop only its conversations.`);
  }
  const kept = el("p", {}, "You are in Incognito, but an imported history is remembered.");
  if (incognito.isOn() && !(await ask("Import this file?", kept, [["Import", true]]))) return undefined;
  const form = new FormData();
  form.set("file", file);
  return upload(form);
}

async function upload(form) {
  tell("Importing. A long history can take some minutes.");
  try {
    const { added, known, forgotten } = await call("POST", "memory/import", form);
    await tellAll();
    return tell([
      `Added ${count(added, "message")}.`,
      known && `${count(known, "was", "were")} here already.`,
      forgotten && `Left out ${forgotten} that you had asked to forget.`,
    ].filter(Boolean).join(" "));
  } catch ({ message, status, error }) {
    if (status === 400 && error.code !== "ambiguous") {
      return tell("Mosaic found no chat history in that file that it can read. ", el("small", {}, message));
    }
    if (error?.code !== "ambiguous") return tell(`That didn’t work. ${message}`);
    const [question, label] = QUESTIONS[error.param];
    const answer = await ask(question, null, error.choices.map((choice) => [label(choice), choice]));
    if (answer === undefined) return tell("Nothing was imported.");
    form.set(error.param, answer);
    return upload(form);
  }
}

async function download(path, name) {
  const href = URL.createObjectURL(await (await send("GET", path)).blob());
  el("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

$("#to-data").addEventListener("click", () => $("#data-heading").focus());
$("#choose-file").addEventListener("click", () => $("#file").click());
$("#file").addEventListener("change", async ({ target }) => {
  const [file] = target.files;
  target.value = "";
  if (file) await bringIn(file);
});
$("#export").addEventListener("click", () => download("memory/export.html", "mosaic.html"));
$("#backup").addEventListener("click", () => download("memory/export", "mosaic-backup.json"));
$("#forget-all").addEventListener("click", async () => {
  if (!(await confirmErasing("Forget everything?", null, "Every conversation and memory will be erased.", { label: "Forget everything" }))) return;
  await call("DELETE", "memory?all=true&keep_token=true");
  await tellAll();
  announce("Everything was forgotten.");
});

// Anywhere else, the browser would leave the page to show the file.
const hasFiles = ({ dataTransfer }) => dataTransfer.types.includes("Files");
addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
addEventListener("drop", async (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  const files = [...event.dataTransfer.files];
  if (!localStorage.token) return;
  if ($("#about").hidden) {
    const meaning = el("p", {}, "Mosaic can’t read attachments. It can import a chat history, and remember it.");
    if (!(await ask("Import this as your history?", meaning, [["Import", true]]))) return;
    go("#/about");
  }
  for (const file of files) await bringIn(file);
});
addEventListener("erased", () => tell(""));
