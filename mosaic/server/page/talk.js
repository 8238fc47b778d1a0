// One conversation: what is stored of it, what only this tab holds, and the reply that is under way.
import { asHtml, call, converse, newest, newThread, orNone, query } from "./api.js";
import { counts, tellAll } from "./changes.js";

const SPAN = 30;
const HISTORY = 200;
const PATIENCE = 3000; // for the history, since someone in crisis must get through a busy or broken store
const NOTHING = { lines: [], earlier: 0, later: 0 };

export class Talk extends EventTarget {
  stored = NOTHING;
  span = SPAN;
  /** The turn to show, if not the last. */
  around = null;
  /** Turns that the server did not keep: all of Incognito's, a request to forget, any with the store down. */
  unsaved = [];
  attempt = null;
  /** Why the last message has no reply. */
  problem = null;
  draft = "";
  #turnsTaken = 0;
  #greeting;
  #fetch = newest(() => {
    const which = this.around ? { turn: this.around } : { thread: this.thread };
    return call("GET", `page/conversation?${query({ ...which, span: this.span })}`).catch(orNone);
  });

  constructor(thread = newThread(), { incognito = false } = {}) {
    super();
    Object.assign(this, { thread, incognito });
  }

  /** What Mosaic said first. The store does not keep it, so the tab does, until anything is erased. */
  get opening() {
    const kept = JSON.parse(sessionStorage.getItem(`opening ${this.thread}`));
    return kept && kept.erasures === counts?.erasures ? { turn: "opening", ...kept } : null;
  }

  get lines() {
    const { attempt } = this;
    const stored = this.stored.lines.filter(({ turn }) => !attempt || turn <= attempt.after);
    const unsaved = this.unsaved.filter((line) => line !== attempt?.replaces);
    return [!this.stored.earlier && this.opening, ...stored, ...unsaved, attempt].filter(Boolean);
  }

  async load() {
    if (this.incognito) return;
    let found = await this.#fetch();
    if (!found && this.around && this.thread) { // that turn is gone, but its thread may not be
      this.around = null;
      found = await this.#fetch();
    }
    this.stored = found ?? NOTHING;
  }

  showMore() {
    this.span += SPAN;
    return this.load();
  }

  /** Drops every word that may have been erased. */
  wipe() {
    Object.assign(this, { stored: NOTHING, unsaved: [], problem: null });
    if (this.attempt) Object.assign(this.attempt, { reply: "", html: null, hushed: true });
  }

  /** A new conversation opens with what a friend would ask, if there is anything. */
  async speakFirst() {
    const untouched = () => !this.#turnsTaken && !this.lines.length;
    if (this.#greeting || !untouched() || !(await call("GET", "follow-ups")).length || !untouched()) return;
    const erasures = counts?.erasures;
    this.#greeting ??= converse("mosaic", [], { thread: this.thread, opens: true });
    const record = await this.#greeting.record.finally(() => (this.#greeting = null));
    const { reply, notice } = record;
    const kept = { reply, notice, record, erasures, html: await asHtml(reply) };
    if (untouched()) sessionStorage.setItem(`opening ${this.thread}`, JSON.stringify(kept));
  }

  stop() {
    const { attempt } = this;
    if (!attempt) return undefined;
    attempt.stopped = true;
    attempt.call?.stop();
    return attempt.ended;
  }

  /** Resolves to false if the message reached nowhere. `replaces` is the last line, to answer it anew. */
  async say(message, replaces) {
    await this.#greeting?.stop();
    while (this.attempt) await this.stop();
    const attempt = { turn: "coming", message, reply: "", replaces, after: Infinity };
    attempt.after = lastNumber(this.stored.lines.filter((line) => line !== replaces));
    Object.assign(this, { attempt, problem: null, around: null });
    this.#turnsTaken += 1;
    this.#changed();
    attempt.ended = this.#take(attempt).finally(() => {
      this.attempt = null;
      this.#changed();
    });
    return attempt.ended;
  }

  async #take(attempt) {
    const { thread, incognito } = this;
    const messages = [...(await this.#history(attempt)), { role: "user", content: attempt.message }];
    let record;
    try {
      attempt.call = converse("mosaic", messages, { thread, incognito }, (text) => this.#show(attempt, text));
      if (attempt.stopped) setTimeout(attempt.call.stop, 300); // once the server has the turn
      record = await attempt.call.record;
    } catch (problem) {
      this.problem = attempt.stopped ? { message: "You stopped this reply." } : problem;
    }
    if (!incognito) await within(PATIENCE, tellAll().then(() => this.load()));
    if (record) await this.#keep(attempt, record);
    return Boolean(record || attempt.replaces) || lastNumber(this.stored.lines) > attempt.after;
  }

  async #keep({ message, replaces, hushed }, record) {
    const isShown = this.stored.lines.some(({ turn }) => turn === record.turn);
    const { reply, notice, help } = record;
    const html = isShown ? null : await asHtml(reply);
    this.unsaved = isShown ? [] : this.unsaved.filter((line) => line !== replaces);
    const erased = record.request?.outcome === "erased"; // the request names the very thing
    if (isShown || (hushed && !erased && !help?.length)) return;
    const turn = `unsaved-${this.#turnsTaken}`;
    this.unsaved.push({ turn, message: erased ? null : message, reply, html, notice, help, record });
  }

  /** Fetched anew, since a history that lacks another tab's turns would be taken for an edit of them. */
  async #history(attempt) {
    const address = `conversation?${query({ thread: this.thread, span: HISTORY })}`;
    const fetched = !this.incognito && (await within(PATIENCE, call("GET", address).catch(orNone)));
    const { lines, earlier } = fetched === null ? NOTHING : fetched || this.stored;
    const said = [...lines, ...this.unsaved].filter(({ message }) => message);
    if (attempt.replaces && said.at(-1)?.turn === attempt.replaces.turn) said.pop();
    attempt.after = lastNumber(said);
    return [!earlier && this.opening, ...said].filter(Boolean).flatMap(({ message, reply }) => [
      ...(message ? [{ role: "user", content: message }] : []),
      ...(reply ? [{ role: "assistant", content: reply }] : []),
    ]);
  }

  async #show(attempt, text) {
    attempt.written = text;
    if (attempt.rendering) return;
    attempt.rendering = true;
    while (!attempt.hushed && attempt.reply !== attempt.written) {
      const reply = attempt.written;
      const html = await asHtml(reply);
      if (!attempt.hushed) Object.assign(attempt, { reply, html });
      this.#changed();
    }
    attempt.rendering = false;
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}

const lastNumber = (lines) => lines.findLast(({ turn }) => Number.isInteger(turn))?.turn ?? 0;

/** Its result, or undefined if it fails or is late. */
const within = (ms, work) => Promise.race([work.catch(() => {}), new Promise((late) => setTimeout(late, ms))]);

addEventListener("erased", () => {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith("opening ")) sessionStorage.removeItem(key);
});
