// One conversation: what is stored of it, what only this tab holds, and the reply that is under way.
import { asHtml, call, converse, newest, newThread, orNone, query, within } from "./api.js";
import { counts, tellAll } from "./changes.js";

const SPAN = 30;
const HISTORY = 200;
const PATIENCE = 3000; // for the history, since someone in crisis must get through a busy or broken store
const STOPPED = { message: "You stopped this reply." };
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
  /** The attempt whose message reached nowhere, and is back in the draft. */
  unsent = null;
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
    return kept && { turn: "opening", ...kept };
  }

  get lines() {
    const { attempt } = this;
    const stored = this.stored.lines.filter(({ turn }) => !attempt || turn <= attempt.after);
    const said = this.#withUnsaved(stored).filter((line) => line !== attempt?.replaces);
    return [!this.stored.earlier && this.opening, ...said, attempt].filter(Boolean);
  }

  /** Each stands after the stored turn that it followed, unless the store has it by now. */
  #withUnsaved(stored) {
    const missing = this.unsaved.filter((line) => !stored.some(({ turn }) => turn === line.turn));
    if (stored.length) for (const line of missing) line.after ??= lastNumber(stored) + 0.5;
    return [...stored, ...missing].sort((one, other) => (one.after ?? one.turn) - (other.after ?? other.turn) || 0);
  }

  async load() {
    if (this.incognito) return;
    let found = await this.#fetch();
    if (!found && this.around && this.thread) { // that turn is gone, but its thread may not be
      this.around = null;
      found = await this.#fetch();
    }
    this.stored = found ?? NOTHING;
    if (this.unsent && this.#reachedTheStore(this.unsent)) { // only its answer was lost
      if (this.draft === this.unsent.message) this.draft = "";
      this.unsent = null;
    }
  }

  #reachedTheStore({ message, after }) {
    return this.stored.lines.some((line) => line.turn > after && line.message === message);
  }

  showMore() {
    this.span += SPAN;
    return this.load();
  }

  /** Drops every word that may have been erased. Incognito's only record of a risk is its thread, so that stays. */
  wipe() {
    if (this.incognito && this.unsaved.some(({ help }) => help?.length)) return;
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
    if (untouched() && erasures === counts?.erasures) sessionStorage.setItem(`opening ${this.thread}`, JSON.stringify(kept));
  }

  stop() {
    const { attempt } = this;
    if (!attempt) return undefined;
    attempt.stopped = true;
    attempt.call?.stop();
    return attempt.ended;
  }

  /** `replaces` is the last line, to answer it anew. */
  async say(message, replaces) {
    if (this.#greeting) await within(500, this.#greeting.stop());
    while (this.attempt) await this.stop();
    const attempt = { turn: "coming", message, reply: "", replaces };
    attempt.after = lastNumber(this.stored.lines.filter((line) => line !== replaces));
    Object.assign(this, { attempt, problem: null, unsent: null, around: null });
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
    const options = { thread, incognito, retries: attempt.replaces?.message_id };
    const said = [...(await this.#history(attempt)), { role: "user", content: attempt.message }];
    const messages = incognito ? withoutUnanswered(said) : said;
    let record;
    try {
      attempt.call = converse("mosaic", messages, options, (...sofar) => this.#show(attempt, ...sofar));
      if (attempt.stopped) setTimeout(attempt.call.stop, 300); // once the server has the turn
      record = await attempt.call.record;
      if (attempt.stopped && record.trace.some(({ fallback }) => fallback)) this.problem = STOPPED;
    } catch (problem) {
      this.problem = attempt.stopped ? STOPPED : problem;
    }
    if (!incognito) await within(PATIENCE, tellAll().then(() => this.load()));
    if (record || (incognito && attempt.stopped && !attempt.replaces)) await this.#keep(attempt, record ?? { reply: "" });
    else if (!attempt.replaces && lastNumber(this.stored.lines) <= attempt.after) {
      this.draft = [attempt.message, this.draft].filter(Boolean).join("\n");
      Object.assign(this, { unsent: { ...attempt, problem: this.problem }, problem: null });
    }
  }

  async #keep(attempt, record) {
    const { reply, notice, help } = record;
    const isLoaded = this.stored.lines.some((line) => line.turn === record.turn);
    const html = !isLoaded && (await asHtml(reply));
    this.unsaved = this.unsaved.filter((line) => line !== attempt.replaces);
    const erased = record.request?.outcome === "erased"; // the request names the very thing
    if (isLoaded || (attempt.hushed && !erased && !help?.length)) return;
    const [turn, message] = [record.turn ?? `unsaved-${this.#turnsTaken}`, erased ? null : attempt.message];
    this.unsaved.push({ turn, role: "user", message, reply, html, notice, help, record });
  }

  /** Fetched anew, since a history that lacks another tab's turns would be taken for an edit of them. */
  async #history(attempt) {
    const address = `conversation?${query({ thread: this.thread, span: HISTORY })}`;
    const fetched = !this.incognito && (await within(PATIENCE, call("GET", address).catch(orNone)));
    const shown = this.stored.later ? NOTHING : this.stored; // a history that ends early is an edit too
    const { lines, earlier } = fetched === null ? NOTHING : fetched || shown;
    const said = this.#withUnsaved(lines).filter(({ message }) => message);
    if (attempt.replaces && said.at(-1)?.turn === attempt.replaces.turn) said.pop();
    attempt.after = lastNumber(said);
    return [!earlier && this.opening, ...said].filter(Boolean).flatMap(({ message, reply }) => [
      ...(message ? [{ role: "user", content: message }] : []),
      ...(reply ? [{ role: "assistant", content: reply }] : []),
    ]);
  }

  async #show(attempt, text, help) {
    Object.assign(attempt, { written: text, help });
    this.#changed();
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

/** The server hides an Incognito message that it left unanswered, so each is joined to the next. */
function withoutUnanswered(messages) {
  const joined = [];
  for (const { role, content } of messages) {
    const before = role === joined.at(-1)?.role ? `${joined.pop().content}\n` : "";
    joined.push({ role, content: before + content });
  }
  return joined;
}

const lastNumber = (lines) => lines.findLast(({ turn }) => Number.isInteger(turn))?.turn ?? 0;

export function dropStaleOpenings() {
  for (const [key, kept] of Object.entries(sessionStorage)) {
    if (key.startsWith("opening ") && JSON.parse(kept).erasures !== counts?.erasures) sessionStorage.removeItem(key);
  }
}
