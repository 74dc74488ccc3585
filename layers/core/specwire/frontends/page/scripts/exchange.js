// One turn on the screen: the question, the answer's parts, and what can be done with them.

import { copyButton } from "./announcements.js";
import { approvalView, outcomeNotes } from "./approval.js";
import { attachmentChip } from "./attachments.js";
import { callView } from "./call.js";
import { button, element, fill, icon, iconButton, redrawn, sendOnEnter } from "./dom.js";
import { ratingButtons } from "./feedback.js";
import { chartView, exportCard } from "./files.js";
import { proseView } from "./prose.js";
import { resultTable } from "./table.js";
import { isWhole } from "./turns.js";
import { WORDS } from "./words.js";

/** @typedef {import("./chat.js").Chat} Chat */
/** @typedef {(turn: Turn, question: string) => unknown} Resend */

/**
 * @param {Turn} turn
 * @param {Chat} chat
 * @param {Resend} resend
 * @returns {View}
 */
export function exchangeView(turn, chat, resend) {
  const parts = element("div", "parts");
  const form = element("div");
  /** @type {View[]} */
  const views = [];
  const ending = redrawn(
    element("div", "ending"),
    () => `${turn.status} ${turn.calls > 0} ${chat.canReplace(turn)} ${turn === chat.turns.at(-1)}`,
    () => endingOf(turn, chat, resend, form),
  );
  // A screen reader steps from answer to answer by these headings.
  const answer = element("div", "answer", element("h2", "unseen", WORDS.answer), parts, ending.node, form);
  const files = element("div", "chips", ...turn.files.map((file) => attachmentChip(file)));
  const asked = element("div", "asked", files, questionOf(turn, chat, resend));
  const node = element("div", "exchange", !turn.byButton && asked, answer);
  const update = () => {
    for (const part of turn.parts.slice(views.length)) {
      const view = partView(part, turn, chat);
      views.push(view);
      parts.append(view.node);
    }
    for (const view of [...views, ending]) view.update();
    // Another attempt stands under the answer that it could not replace yet.
    asked.hidden = chat.turns.some((each) => turn.replaces.includes(each.id) && each.question === turn.question);
    answer.ariaBusy = String(turn.status === "running");
    node.hidden = turn.byButton && turn.status === "done" && !turn.parts.length;
  };
  return { node, update };
}

/**
 * @param {Part} part
 * @param {Turn} turn
 * @param {Chat} chat
 * @returns {View}
 */
function partView(part, turn, chat) {
  const fixed = (/** @type {HTMLElement} */ node) => ({ node, update() {} });
  switch (part.type) {
    case "prose":
      return proseView(part);
    case "call":
      return callView(part, turn);
    case "proposal":
      return approvalView(part, chat);
    case "question":
      return choicesView(part, turn, chat);
    case "chart":
      return chartView(part);
    case "export":
      return fixed(exportCard(part));
    case "table":
      return fixed(element("div", "parts", note(part.text, false), element("div", "card", resultTable(part))));
    case "verified":
      return fixed(element("p", "note done verified", icon("check"), part.text));
    case "outcome":
      return fixed(element("div", "parts", ...outcomeNotes(part.writes)));
    default:
      return fixed(note(part.text, part.type === "failure"));
  }
}

/**
 * The assistant's question. An option is sent as the user's next message, until the chat goes on.
 * @param {QuestionPart} part
 * @param {Turn} turn
 * @param {Chat} chat
 * @returns {View}
 */
function choicesView(part, turn, chat) {
  const isOpen = () => turn === chat.turns.at(-1) && !chat.running;
  const buttons = part.options.map((option) => button("suggestion", () => isOpen() && chat.ask(option), option));
  const choices = element("div", { className: "choices", role: "group", ariaLabel: part.text }, ...buttons);
  // Not `disabled`, which would take the focus from the button that was just pressed.
  const update = () => {
    for (const each of buttons) each.ariaDisabled = String(!isOpen());
  };
  const question = element("div", "prose", element("p", {}, part.text));
  return { node: element("div", "parts", question, buttons.length > 0 && choices), update };
}

/**
 * @param {string} text
 * @param {boolean} isFailure
 */
function note(text, isFailure) {
  return element("p", isFailure ? "note failed" : "note", icon(isFailure ? "alert" : "info"), text);
}

/**
 * @param {Turn} turn
 * @param {Chat} chat
 * @param {Resend} resend
 * @param {HTMLElement} form
 */
function endingOf(turn, chat, resend, form) {
  if (turn.status === "running") return [element("p", "progress", turn.calls > 0 ? WORDS.working : WORDS.thinking)];
  const actions = element("div", "actions", turn.text && copyButton(() => turn.text.trim()));
  if (turn === chat.turns.at(-1) && chat.canReplace(turn) && !turn.isRejected) {
    const retry = () => resend(turn, turn.question);
    actions.append(
      isWhole(turn) ? iconButton("retry", WORDS.retry, retry) : button("link", retry, icon("retry"), WORDS.retry),
    );
  }
  if (turn.requestId) actions.append(...ratingButtons(turn, form, chat));
  return [turn.problem && note(turn.problem, turn.status !== "stopped"), actions];
}

/**
 * @param {Turn} turn
 * @param {Chat} chat
 * @param {Resend} resend
 */
function questionOf(turn, chat, resend) {
  const node = element("div", "question");
  const edit = iconButton("edit", WORDS.edit, () => {
    const input = element("textarea", { value: turn.question, ariaLabel: WORDS.edit, rows: 2 });
    const cancel = () => {
      show();
      edit.focus();
    };
    const send = () => {
      if (!input.value.trim() || !input.isConnected) return;
      show(); // at once, so that a second press finds nothing to send
      resend(turn, input.value.trim());
    };
    sendOnEnter(input, send);
    input.addEventListener("keydown", (event) => event.key === "Escape" && !event.isComposing && cancel());
    const hint = element("p", {}, !chat.canReplace(turn) && WORDS.editForks);
    const buttons = [button("plain", cancel, WORDS.cancel), button("primary", send, WORDS.send)];
    fill(node, element("div", "card editor", input, element("div", "buttons", hint, ...buttons)));
    input.focus();
  });
  const show = () => fill(node, element("div", "actions", edit), element("p", "bubble", turn.question));
  show();
  return node;
}
