// The page's addresses, such as #/incidents/ID?camera=gate.

import { query } from "./api.js";

/**
 * @typedef {{view: string, subject: string, parameters: Record<string, string>}} Route
 * @typedef {{go?: (route: Route) => void, unsaved?: () => boolean, followsReloads?: boolean}} Shown
 *   go updates the view for a new address. A view is built anew after a reload, unless it follows that by itself
 * @typedef {(root: HTMLElement, route: Route, signal: AbortSignal) => Shown | void} View
 *   a view lasts until its signal aborts
 */

/**
 * @param {string} view
 * @param {string} [subject] a camera or an incident
 * @param {Record<string, string | undefined>} [parameters]
 */
export function link(view, subject = "", parameters = {}) {
  return `#/${view}${subject && `/${encodeURIComponent(subject)}`}${query(parameters)}`;
}

/**
 * @param {string} hash
 * @returns {Route}
 */
export function parse(hash) {
  const [, view, subject, search] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s.exec(hash) ?? [];
  const parameters = Object.fromEntries(new URLSearchParams(search));
  try {
    return { view: view || "live", subject: decodeURIComponent(subject), parameters };
  } catch {
    return { view, subject, parameters };
  }
}
