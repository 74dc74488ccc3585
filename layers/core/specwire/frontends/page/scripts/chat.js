// One conversation. A tab runs one of its turns at a time, which goes on while another chat is shown.

import { toast } from "./announcements.js";
import { cutShort, fetchAnswer, withLock } from "./answer.js";
import { fetchChart } from "./files.js";
import { applyRecord, fetchRecords, openProposals, proposalsOf } from "./proposals.js";
import { NEW_CHAT } from "./storage.js";
import { applyEvent, approvedCode, hasContent, isWhole, shownTurns } from "./turns.js";
import { WORDS } from "./words.js";

const TITLE_CHARS = 60;
const SAVE_AFTER_MS = 500;
const CODE = /(?:[A-Z]\d){3}/i;

export class Chat {
  #abort = new AbortController();
  /** @type {Turn[]} in the order in which they were asked */
  #turns = [];
  #draft = draftOf({});
  #checking = Promise.resolve(true);
  /** @type {Turn | undefined} the turn that this tab is running */
  running;
  finished = Promise.resolve();
  isDeleted = false;

  /** @param {User} user */
  constructor(user, id = newId()) {
    this.user = user;
    this.session = user.session;
    this.id = id;
  }

  get turns() {
    return shownTurns(this.#turns);
  }

  get draft() {
    return this.#turns.length ? this.#draft : this.user.firstDraft;
  }

  get title() {
    const { question = "", files = [] } = this.turns[0] ?? {};
    return [...(question || files[0]?.name || "").replace(/\s+/g, " ")].slice(0, TITLE_CHARS).join("");
  }

  /** An approved write runs to its end whatever the page does, so the page waits for its outcome. */
  get canStop() {
    const turn = this.running;
    if (!turn || (turn.approves && !turn.wrote)) return false;
    return Boolean(turn.requestId) || !CODE.test(turn.question.normalize("NFKC"));
  }

  stop() {
    if (this.canStop) this.#abort.abort();
  }

  /** Reads the chat and its draft. */
  async load() {
    this.#draft = draftOf(await this.refresh());
    return this;
  }

  /** Takes in what other tabs have saved. */
  async refresh() {
    const entries = await this.user.storage.load(this.id);
    for (const [name, value] of Object.entries(entries)) {
      if (!name.startsWith("turn ") || !value) continue;
      const stored = /** @type {Turn} */ (value);
      const known = this.#turns.find(({ id }) => id === stored.id);
      if (known && (known === this.running || known.revision >= stored.revision)) continue;
      this.#turns = [...this.#turns.filter((turn) => turn !== known), stored].sort((a, b) => a.at - b.at);
      if (stored.status === "running") withLock(stored, () => this.#noteClosedTab(stored));
      for (const part of stored.parts) this.#keepChart(stored, part);
    }
    this.user.changed(this);
    return entries;
  }

  /** @param {Partial<Draft>} change */
  keepDraft(change) {
    Object.assign(this.draft, change);
    if (!this.isDeleted) this.user.storage.save(this.#turns.length ? this.id : NEW_CHAT, change);
  }

  /**
   * @param {string} question
   * @param {Partial<Pick<Turn, "byButton" | "files" | "replaces">>} details
   */
  ask(question, details = {}) {
    if (this.running) return;
    const at = Math.max(Date.now(), (this.#turns.at(-1)?.at ?? 0) + 1);
    const asked = {
      id: newId(),
      at,
      question,
      approves: approvedCode(question),
      byButton: false,
      files: [],
      replaces: [],
    };
    /** @type {Turn} */
    const turn = { ...asked, ...details, revision: 0, status: "running", text: "", parts: [], calls: 0 };
    this.#turns.push(turn);
    this.running = turn;
    this.#abort = new AbortController();
    this.user.changed(this);
    this.finished = withLock(turn, () => this.#run(turn));
  }

  /**
   * Whether asking again in this turn's place would lose no other turn, and repeat no write.
   * @param {Turn} turn
   */
  canReplace(turn) {
    const last = this.turns.at(-1);
    if (!last || (last.status === "running" && last !== this.running)) return false;
    return (turn === last || last.replaces.includes(turn.id)) && !(last.wrote || last.byButton || last.approves);
  }

  /**
   * @param {Turn} turn
   * @param {string} question
   */
  async replace(turn, question) {
    const last = this.turns.at(-1);
    if (!last) return;
    const replaces = [...last.replaces, last.id];
    await this.#withdraw(this.#turns.filter(({ id }) => replaces.includes(id)));
    if (this.running || this.turns.at(-1)?.id !== last.id) return;
    const { files } = turn; // which it loses if it is dropped
    if (!hasContent(last)) this.#drop([last.id]);
    this.ask(question, { files, replaces });
  }

  /**
   * A new chat, with the turns that came before this one.
   * @param {Turn} turn
   */
  branchAt(turn) {
    const branch = new Chat(this.user);
    const isEarlier = (/** @type {Turn} */ each) => each.at < turn.at && !turn.replaces.includes(each.id);
    branch.#turns = structuredClone(this.turns.filter((each) => isEarlier(each) && each.status !== "running"));
    if (branch.#turns.length) branch.save(...branch.#turns);
    return branch;
  }

  /** The user has moved on, so nothing here may run later. */
  async leave() {
    this.stop();
    await this.finished;
    await this.#withdraw(this.#turns);
  }

  /**
   * Brings the cards up to date with the router's record. False if the router cannot be asked.
   * @param {Parameters<typeof fetchRecords>[1]} route
   */
  checkProposals(route = "proposals", turns = this.#turns) {
    // One at a time, so that an older record never follows a newer one.
    this.#checking = this.#checking.then(async () => {
      const records = await fetchRecords(turns, route);
      // The router may not have heard yet of an approval that is on its way.
      const isMoved = (/** @type {ProposalPart} */ each) => !this.isApproving(each) && applyRecord(each, records);
      this.save(...this.#turns.filter((turn) => openProposals([turn]).filter(isMoved).length));
      return records !== null;
    });
    return this.#checking;
  }

  /** @param {ProposalPart} proposal */
  isApproving({ code }) {
    return this.#turns.some((turn) => turn.status === "running" && turn.approves === code && !turn.wrote);
  }

  async remove() {
    this.isDeleted = true;
    this.leave();
    await this.user.storage.remove(this.id);
  }

  restore() {
    this.isDeleted = false;
    this.keepDraft(this.draft);
    this.save(...this.#turns);
  }

  /** @param {Turn[]} changed */
  async save(...changed) {
    this.user.changed(this);
    const turns = changed.filter((turn) => turn.status !== "running" || turn === this.running);
    if (this.isDeleted || !turns.length) return;
    for (const turn of turns) turn.revision = Math.max(Date.now(), turn.revision + 1);
    const summary = { id: this.id, title: this.title, updated: this.#turns.at(-1)?.at ?? 0 };
    await this.user.storage.save(this.id, Object.fromEntries(turns.map((turn) => [`turn ${turn.id}`, turn])), summary);
    this.user.saved();
  }

  /** @param {Turn} turn */
  async #run(turn) {
    const answered = () =>
      this.#turns.filter((each) => proposalsOf([each]).some(({ code }) => code === (turn.approves ?? turn.declines)));
    const noteApproval = () => {
      for (const each of openProposals(this.#turns)) if (each.code === turn.approves) each.state = "unheard";
    };
    noteApproval();
    await this.save(turn, ...answered());
    let saving = 0;
    const refusal = await fetchAnswer(this, turn, this.#abort.signal, (event) => {
      applyEvent(this.#turns, turn, event);
      if (event.type === "start") noteApproval();
      if (event.type === "start" || event.type === "part") this.save(turn, ...answered());
      if (event.type === "part") this.#keepChart(turn, event.part);
      if (event.type === "part" && event.part.type === "notice") this.checkProposals();
      saving ||= setTimeout(() => this.save(turn).then(() => (saving = 0)), SAVE_AFTER_MS);
      this.user.changed(this);
    });
    clearTimeout(saving);
    this.running = undefined;
    const saved = this.save(turn);
    if (isWhole(turn)) this.#drop(turn.replaces);
    if (refusal?.status === 401) this.user.signedOut(refusal.message);
    this.checkProposals();
    await saved;
  }

  /**
   * At once, since its link may have expired by the time that this chat is shown.
   * @param {Turn} turn
   * @param {Part} part
   */
  async #keepChart(turn, part) {
    if (part.type !== "chart" || part.image) return;
    part.image = await fetchChart(part.file);
    if (part.image && this.#turns.includes(turn)) this.save(turn);
    else this.user.changed(this);
  }

  /** @param {Turn} turn which was running in another tab, and no longer is */
  async #noteClosedTab(turn) {
    await this.refresh();
    if (!this.#turns.includes(turn)) return;
    cutShort(this.session, turn, "broken", WORDS.broken);
    this.user.changed(this);
    this.checkProposals();
  }

  /** @param {Turn[]} turns */
  async #withdraw(turns) {
    if (openProposals(turns).length && !(await this.checkProposals("withdraw", turns))) toast(WORDS.cannotWithdraw);
  }

  /** @param {string[]} ids of turns, which stay as empty marks so that other tabs drop them too */
  #drop(ids) {
    const dropped = this.#turns.filter(({ id }) => ids.includes(id));
    for (const turn of dropped) Object.assign(turn, { isDropped: true, question: "", text: "", parts: [], files: [] });
    this.save(...dropped);
  }
}

/** @param {Entries} entries */
export function draftOf({ draft = "", attachments = [] }) {
  return { draft, attachments };
}

function newId() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
