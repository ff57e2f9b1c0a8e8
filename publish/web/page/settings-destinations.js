// The tab of destinations.

import { errorText, get, path } from "./api.js";
import { daemon } from "./daemon.js";
import { eventsText, sendTest } from "./destination-fields.js";
import { destinationForm } from "./destination-form.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { icon } from "./icons.js";
import { link } from "./route.js";
import { entryRow, showEntries } from "./settings-list.js";
import { button, emptyState, toast } from "./widgets.js";

/** @typedef {import("./settings-types.js").Settings & {zones: import("./types.js").Zone[]}} Settings */

/** @param {string} name */
async function test(name) {
  toast("clock", `Sending a test to ${name}…`);
  try {
    const { text, whole } = await sendTest(name, {});
    toast(whole ? "good" : "warning", `${name}: ${text}`);
  } catch (error) {
    toast("warning", `The test to ${name} failed. ${errorText(error)}`);
  }
}

/**
 * @param {Settings} settings
 * @returns {import("./settings-list.js").Row[]}
 */
function rows({ destinations, services }) {
  return destinations.map((entry) => {
    const { name, keys, problem } = entry;
    const service = services.find((each) => each.name === keys.service)?.title ?? keys.service;
    const target = keys.to?.join(", ") ?? keys.chat ?? keys.url;
    const cameras = keys.cameras && count(keys.cameras.length, "camera");
    return {
      ...entryRow("destinations", entry),
      symbol: "flag",
      title: name,
      about: [service, target, eventsText(keys), cameras].filter(Boolean).join(" · "),
      aside: !problem && button("Test", null, () => test(name)),
    };
  });
}

/** A new box is often left in UTC, and its alerts would then give the wrong hour. */
function timeZoneNote() {
  const site = daemon.system?.time_zone ?? "";
  const mine = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (!/^(Etc\/)?UTC$/.test(site) || new Date().getTimezoneOffset() === 0) return false;
  const text = `Alerts give their times in UTC. For this browser's time, run: sudo hivis setup --time-zone ${mine}`;
  return h("p", "note", icon("clock"), text);
}

/** @type {import("./settings-types.js").Tab} */
export const destinationsTab = {
  title: "Alerts",
  async load() {
    const [settings, zones] = await Promise.all([get(path("settings")), get(path("zones"))]);
    return { ...settings, zones: zones.items };
  },
  show: showEntries("destinations", destinationForm, () => ({
    rows,
    heading: (amount) => count(amount, "destination"),
    add: button("Add a destination", "plus", link("settings", "destinations", { new: "1" }), "primary"),
    empty: emptyState("flag", "Nobody is told yet", "Send alerts to a mailbox, a phone, a chat or another system."),
    note: timeZoneNote(),
  })),
};
