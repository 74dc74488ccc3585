// Charts and exports. Their links last an hour, and a conversation is kept for longer.

import { PAGE_URL } from "./address.js";
import { toast } from "./announcements.js";
import { button, element, icon, redrawn } from "./dom.js";
import { secondsLeft } from "./proposals.js";
import { explain } from "./refusal.js";
import { WORDS } from "./words.js";

/**
 * @param {Blob} blob
 * @param {string} name
 */
export function saveBlob(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * Null once the router no longer has it.
 * @param {StoredFile} file
 */
async function fetchFile(file) {
  const response = await fetch(`${PAGE_URL}results/${file.token}`);
  if (!response.ok && response.status !== 404) throw new Error(`HTTP ${response.status}`);
  return response.ok ? response.blob() : null;
}

/**
 * It fetches the file itself, since a plain link would save a refusal under the file's name.
 * @param {Arrived} part
 * @param {StoredFile} file
 * @param {string} label
 */
export function downloadLink(part, file, label) {
  const expired = element("span", "expired", WORDS.linkExpired);
  const download = async () => {
    link.disabled = true;
    try {
      const blob = await fetchFile(file);
      if (blob) saveBlob(blob, file.name);
      else link.replaceWith(expired);
    } catch (error) {
      toast(explain(error));
    }
    link.disabled = false;
  };
  const link = button("link", download, icon("download"), label);
  return secondsLeft(part, file) > 0 ? link : expired;
}

/** @param {FilePart} part */
export function exportCard(part) {
  const facts = element("small", {}, WORDS.rows(part.rows));
  if (!part.complete) facts.append(" · ", element("span", "caution", WORDS.incomplete));
  const about = element("div", {}, element("strong", {}, part.file.name), facts);
  return element("div", "card file", icon("data"), about, downloadLink(part, part.file, WORDS.download));
}

/**
 * A data URL, or null if it cannot be loaded. As an image, an SVG file can run and load nothing.
 * @param {StoredFile} file
 */
export async function fetchChart(file) {
  const drawing = await fetchFile(file)
    .then((blob) => blob?.text())
    .catch(() => null);
  return drawing ? `data:image/svg+xml,${encodeURIComponent(drawing)}` : null;
}

/** @param {FilePart} part */
export function chartView(part) {
  const draw = () => {
    if (!part.image) return [part.image === null && element("p", "note", icon("info"), WORDS.chartLost)];
    const link = element("a", { className: "link", href: part.image, download: part.file.name });
    link.append(icon("download"), WORDS.download);
    return [element("img", { className: "card", src: part.image, alt: part.title }), link];
  };
  return redrawn(element("figure", "chart"), () => part.image, draw);
}
