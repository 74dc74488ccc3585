// A model's formatted text. The router has read the Markdown, and sends it as nodes.

import { copyButton } from "./announcements.js";
import { element, scrollable } from "./dom.js";
import { WORDS } from "./words.js";

const PLAIN_TAGS = /^(p|h[2-6]|ul|ol|li|blockquote|hr|br|strong|em|s|code|thead|tbody|tr|th|td)$/;
const MATH_TAGS = /^m[a-z]+$/;

/**
 * Only the nodes that have changed are drawn again, so a selection survives the streaming.
 * @param {ProsePart} part
 * @returns {View}
 */
export function proseView(part) {
  const node = element("div", "prose");
  /** @type {{ source: ProseNode, made?: ChildNode, open: Element[] }[]} */
  const drawn = [];
  const update = () => {
    let same = 0;
    while (same < drawn.length && drawn[same]?.source === part.nodes[same]) same += 1;
    for (const stale of drawn.splice(same)) stale.made?.remove();
    for (const source of part.nodes.slice(same)) {
      const open = drawn.at(-1)?.open ?? [];
      if (source === null) {
        drawn.push({ source, open: open.slice(0, -1) });
        continue;
      }
      const [made, inner] = typeof source === "string" ? [new Text(source)] : build(...source);
      (open.at(-1) ?? node).append(made);
      drawn.push({ source, made, open: inner ? [...open, inner] : open });
    }
  };
  return { node, update };
}

/**
 * The element to add, and the one that takes its content.
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @returns {[Element, Element]}
 */
function build(tag, attributes = {}) {
  if (MATH_TAGS.test(tag)) return mathElement(tag, attributes);
  const { href = "", start, value, class: alignment } = attributes;
  if (tag === "table") {
    const table = element("table");
    return [scrollable(element("div", "grid", table), WORDS.table), table];
  }
  if (tag === "pre") {
    const code = element("code");
    return [codeBlock(code), code];
  }
  const made =
    tag === "a" && /^(https?|mailto):/i.test(href)
      ? element("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" })
      : document.createElement(PLAIN_TAGS.test(tag) ? tag : "span");
  if (start) made.setAttribute("start", start); // in chats of format 2
  if (value) made.setAttribute("value", value);
  if (alignment) made.className = alignment;
  return [made, made];
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @returns {[Element, Element]}
 */
function mathElement(tag, { style = "", ...attributes }) {
  const made = document.createElementNS("http://www.w3.org/1998/Math/MathML", tag);
  made.style.cssText = style; // the content policy refuses it as an attribute
  for (const [name, value] of Object.entries(attributes)) {
    if (!/^(on|href|id$|class$)/.test(name)) made.setAttribute(name, value);
  }
  if (tag !== "math") return [made, made];
  const frame = element("span", "formula", made);
  return [attributes.display ? scrollable(frame, WORDS.formula) : frame, made];
}

/** @param {HTMLElement} code */
export function codeBlock(code) {
  const copy = copyButton(() => code.textContent ?? "");
  return element("div", "code", scrollable(element("pre", {}, code), WORDS.code), copy);
}
