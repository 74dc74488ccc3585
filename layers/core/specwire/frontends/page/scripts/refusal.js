// Why a request was not served, in the page's language.

import { WORDS } from "./words.js";

export class Refusal extends Error {
  /**
   * @param {string} code the router's, or one of the page's own
   * @param {number} status
   * @param {number} retryAfter in seconds
   * @param {string} [said] the router's own words
   */
  constructor(code, status = 0, retryAfter = 0, said = undefined) {
    const known = /** @type {Record<string, string>} */ (WORDS.refusals)[code];
    const reason = known ?? said ?? WORDS.httpError(status);
    // The operator needs the router's reason in order to mend the setup.
    const detail = said && ["invalid_token", "insufficient_scope"].includes(code) ? ` (${said})` : "";
    super(retryAfter ? `${reason} ${WORDS.wait(retryAfter)}` : reason + detail);
    this.code = code;
    this.status = status;
  }

  /** False if the request may have been carried out, and only its response lost. */
  get isCertain() {
    return !["", "unreachable", "internal"].includes(this.code);
  }
}

/** @param {unknown} error */
export function explain(error) {
  return error instanceof Refusal ? error.message : WORDS.refusals.unreachable;
}
