// Orders and writes a table's cells by their column's type. Each cell is exact text.

import { WORDS } from "./words.js";

/** @typedef {(text: string) => string} Format */

// More places than this are what a division left, not what someone measured.
const MOST_EXACT_PLACES = 6;
const DECIMAL = /^-?\d+(\.\d+)?$/;
const TWO_PLACES = new Intl.NumberFormat("en", {
  useGrouping: false,
  minimumFractionDigits: 2,
  maximumFractionDigits: 2,
});
const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });

/** @param {Column} column */
export function isNumber({ type }) {
  return ["integer", "decimal", "float"].includes(type);
}

/**
 * Cells that have no place in the order come last in both directions: NaN, and then the empty ones.
 * @param {ResultTable} table
 * @param {number} position
 * @param {1 | -1} direction
 */
export function sortedRows({ columns, rows }, position, direction) {
  const column = /** @type {Column} */ (columns[position]);
  const compare = comparison(column);
  const lateness = (/** @type {string} */ text) => (text ? Number(isNumber(column) && text === "NaN") : 2);
  return rows.toSorted((first, second) => {
    const [a, b] = [first[position] ?? "", second[position] ?? ""];
    return lateness(a) || lateness(b) ? lateness(a) - lateness(b) : direction * compare(a, b);
  });
}

/**
 * @param {Column} column
 * @returns {(a: string, b: string) => number}
 */
function comparison(column) {
  if (isNumber(column)) return compareNumbers;
  if (column.type === "duration" || column.type === "time") return (a, b) => secondsOf(a) - secondsOf(b);
  if (column.type === "instant") return (a, b) => Date.parse(a) - Date.parse(b) || fractionOf(a) - fractionOf(b);
  if (column.type === "timestamp") return (a, b) => Number(a > b) - Number(a < b);
  return collator.compare;
}

/**
 * @param {string} a
 * @param {string} b
 */
function compareNumbers(a, b) {
  if (Number(a) !== Number(b) || !DECIMAL.test(a) || !DECIMAL.test(b)) return Number(a) - Number(b) || 0;
  // They may differ beyond the digits that a float holds.
  const places = Math.max(placesOf(a), placesOf(b));
  const whole = (/** @type {string} */ text) => BigInt(text.replace(".", "") + "0".repeat(places - placesOf(text)));
  return Number(whole(a) - whole(b));
}

/** @param {string} text such as "-26:03:04.5" */
function secondsOf(text) {
  const seconds = text
    .replace("-", "")
    .split(":")
    .reduce((sum, part) => sum * 60 + Number(part), 0);
  return text.startsWith("-") ? -seconds : seconds;
}

/** @param {string} time */
function fractionOf(time) {
  return Number(/\.\d+/.exec(time)?.[0] ?? 0);
}

/** @param {string} number */
export function placesOf(number) {
  return /\.(\d+)/.exec(number)?.[1]?.length ?? 0;
}

/**
 * How a column's cells are written for people.
 * @param {Column} column
 * @param {string[]} cells all that are not empty
 * @returns {Format}
 */
export function formatOf(column, cells) {
  if (isNumber(column)) {
    const isRounded = !column.identifier && cells.some((text) => placesOf(text) > MOST_EXACT_PLACES);
    return (text) => withUnit(column.identifier ? text : grouped(isRounded ? rounded(text) : text), column);
  }
  if (column.type === "duration") return duration;
  if (!["instant", "timestamp", "time"].includes(column.type)) return (text) => text;
  const hasSeconds = cells.some((text) => !/(^|T)\d\d:\d\d:00(?!\.)/.test(text));
  // Sweden writes 2026-09-02 06:16:00, which every reader takes in the same way.
  const clock = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium", timeZone: column.zone });
  return (text) => {
    // Some systems write the year 1 for "never". In another zone it would be another day.
    if (text.startsWith("0001-")) return text;
    const whole =
      column.type === "instant" ? clock.format(new Date(text)) : text.replace("T", " ").replace(/\.\d+/, "");
    return hasSeconds ? whole : whole.slice(0, -3);
  };
}

/** @param {string} text */
function rounded(text) {
  if (!DECIMAL.test(text)) return text;
  const isSmall = Math.abs(Number(text)) < 1 && Number(text) !== 0;
  // Given as text, it keeps the digits that a float would lose.
  return (isSmall ? THREE_DIGITS : TWO_PLACES).format(/** @type {`${number}`} */ (text));
}

/** @param {string} text */
function grouped(text) {
  return text.replace(/\d+/, (digits) => BigInt(digits).toLocaleString("en"));
}

/**
 * @param {string} number
 * @param {Column} column
 */
export function withUnit(number, { unit }) {
  if (!unit) return number;
  if (/\p{Sc}$/u.test(unit)) return number.replace(/^-?/, (sign) => sign + unit);
  return /^[A-Za-z]/.test(unit) ? `${number} ${unit}` : number + unit;
}

/** @param {string} text */
function duration(text) {
  const [hours = 0, minutes = 0, seconds = 0] = text.replace("-", "").split(":").map(Number);
  const amounts = [Math.floor(hours / 24), hours % 24, minutes, hours || minutes ? Math.floor(seconds) : seconds];
  const parts = amounts.flatMap((amount, unit) => (amount ? `${amount}${WORDS.timeUnits[unit]}` : []));
  return (text.startsWith("-") ? "-" : "") + (parts.join(" ") || `0${WORDS.timeUnits[3]}`);
}
