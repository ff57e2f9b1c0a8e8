// What the lists of the settings share.

import { errorText, ifVersion, path, send } from "./api.js";
import { h, patch } from "./dom.js";
import { icon } from "./icons.js";
import { link } from "./route.js";
import { actions, button, card, confirmed, emptyState, facts, toast } from "./widgets.js";

/**
 * @typedef {import("./dom.js").Child} Child
 * @typedef {import("./settings-types.js").Entry} Entry
 * @typedef {{
 *   key: string, href: string, symbol: import("./icons.js").Icon, title: string, about: string,
 *   locked?: boolean, problem?: string, aside?: Child,
 * }} Row
 */

/** A shorter list needs no search. */
const SEARCH_FROM = 8;

/** The keys that say what an entry is. They are listed before the others. */
const LEADING_KEYS = ["name", "display_name", "service", "url"];

/** @param {Row} row */
function drawRow({ key, href, symbol, title, about, locked, problem, aside }) {
  const name = h("strong", "", h("bdi", "", title), locked && h("span", "tag", icon("lock"), "File"));
  const text = h("span", "", name, h("small", "", about), problem && h("small", "bad", problem));
  return h("li", { "data-key": key }, h("a", { href }, icon(symbol), text), aside);
}

/**
 * @template Data
 * @typedef {object} List
 * @property {(data: Data) => Row[]} rows
 * @property {(count: number) => string} heading
 * @property {HTMLElement} add the button
 * @property {HTMLElement} empty
 * @property {Child} [note]
 */

/**
 * @template Data
 * @param {Data} data
 * @param {List<Data>} list
 * @returns {import("./settings-types.js").Pane}
 */
export function listPane(data, { rows, heading, add, empty, note }) {
  const title = h("h2");
  const search = h("input", { type: "search", name: "search", placeholder: "Search", "aria-label": "Search" });
  const list = h("ul", "rows");
  const noMatch = h("p", "quiet", "Nothing matches.");
  function redraw() {
    const all = rows(data);
    const words = search.value.toLowerCase().split(/\s+/);
    const shown = all.filter((row) => words.every((word) => `${row.title} ${row.about}`.toLowerCase().includes(word)));
    patch(title, heading(all.length));
    patch(list, shown.map(drawRow));
    search.hidden = all.length < SEARCH_FROM && !search.value;
    empty.hidden = all.length > 0;
    noMatch.hidden = shown.length > 0 || all.length === 0;
  }
  search.oninput = redraw;
  redraw();
  return {
    element: h(
      "section",
      "card padded",
      h("header", "heading", title, actions(search, add)),
      note,
      list,
      noMatch,
      empty,
    ),
    redraw,
    follow(latest) {
      data = latest;
      redraw();
    },
  };
}

/**
 * The parts of a row that a camera and a destination share.
 * @param {string} tab
 * @param {Entry} entry
 */
export function entryRow(tab, { name, source, problem }) {
  const locked = source === "file";
  return {
    key: `${source} ${name}`,
    href: link("settings", tab, locked ? { view: name } : { edit: name }),
    locked,
    problem,
  };
}

/**
 * Makes the show function of a tab of entries. The address chooses an empty form, one entry, or the list of them all.
 * @template {import("./settings-types.js").Settings} Data
 * @param {"cameras" | "destinations"} tab also the key of its entries in the settings
 * @param {(settings: Data, entry: Entry | undefined) => import("./settings-types.js").Pane} form
 * @param {() => List<Data>} makeList called for each showing, since a pane needs elements of its own
 * @returns {(settings: Data, parameters: Record<string, string>) => import("./settings-types.js").Pane}
 */
export function showEntries(tab, form, makeList) {
  return (settings, parameters) => {
    if (parameters.new) return form(settings, undefined);
    if (parameters.edit || parameters.view) {
      return entryPane(tab, settings[tab], parameters, (entry) => form(settings, entry));
    }
    return listPane(settings, makeList());
  };
}

/** @param {unknown} value */
function valueText(value) {
  if (!Array.isArray(value)) return String(value);
  return value.some(Array.isArray) ? String(value.length) : value.join(", ");
}

/**
 * Shows the entry that the address names: a form for one of the page, and otherwise its keys.
 * @param {string} tab
 * @param {Entry[]} entries
 * @param {Record<string, string>} parameters
 * @param {(entry: Entry) => import("./settings-types.js").Pane} form
 * @returns {import("./settings-types.js").Pane}
 */
function entryPane(tab, entries, { edit, view }, form) {
  /** @type {(source: string, name: string) => Entry | undefined} */
  const find = (source, name) =>
    entries.find((entry) => entry.source === source && entry.name.toLowerCase() === name.toLowerCase());
  const entry = edit ? find("page", edit) : find("file", view);
  const back = button("Back to the list", "left", link("settings", tab));
  if (!entry) return { element: emptyState("warning", `There is nothing called ${edit || view}`, "", back) };
  const replaced = entry.source === "page" && find("file", entry.name) !== undefined;
  if (entry.source === "page" && !replaced) return form(entry);

  const why = replaced
    ? "The configuration file has one of this name, which is used instead."
    : "This comes from the configuration file, and is changed there.";
  const names = new Set([...LEADING_KEYS.filter((key) => key in entry.keys), ...Object.keys(entry.keys)]);
  const keys = facts([...names].map((key) => [key, valueText(entry.keys[key])]));
  keys.classList.add("keys");
  const remove = replaced && button("Remove this copy", null, () => removeCopy(tab, entry), "danger");
  return { element: card(entry.name, h("p", "note", icon("lock"), why), actions(back, remove), keys) };
}

/**
 * @param {string} tab
 * @param {Entry} entry
 */
async function removeCopy(tab, { name, version = "" }) {
  if (!(await confirmed(`Remove the page's ${name}?`, "The one in the file goes on as it is.", "Remove"))) return;
  try {
    await send("DELETE", path("settings", tab, name), undefined, ifVersion({ version }));
    location.hash = link("settings", tab);
  } catch (error) {
    toast("warning", `Not removed. ${errorText(error)}`);
  }
}
