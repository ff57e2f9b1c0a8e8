// The tab of cameras.

import { get, path } from "./api.js";
import { cameraForm } from "./camera-form.js";
import { daemon, isHub } from "./daemon.js";
import { count } from "./format.js";
import { cameraChoices as camerasOfBoxes } from "./names.js";
import { privacyText } from "./privacy-words.js";
import { link } from "./route.js";
import { entryRow, showEntries } from "./settings-list.js";
import { badge, button, emptyState } from "./widgets.js";

/** @typedef {import("./settings-types.js").Settings} Settings */

/**
 * @param {import("./types.js").Camera | undefined} camera
 * @returns {import("./words.js").Term}
 */
function stateOf(camera) {
  if (camera?.online && !camera.streaming) return { text: "Keyframes only", icon: "warning", tone: "warn" };
  if (camera?.streaming) return { text: "Online", icon: "good", tone: "good" };
  if (camera?.error) return { text: "Offline", icon: "offline", tone: "bad" };
  return { text: "Starting", icon: "clock", tone: "plain" };
}

/**
 * @param {Settings} settings
 * @returns {import("./settings-list.js").Row[]}
 */
function rows({ cameras, camera_defaults: defaults }) {
  return cameras.map((entry) => {
    const { name, keys, problem } = entry;
    const running = daemon.cameras.find((camera) => camera.name === name);
    const state = stateOf(running);
    return {
      ...entryRow("cameras", entry),
      symbol: "camera",
      title: keys.display_name || name,
      about: [keys.display_name && name, keys.url, privacyText({ ...defaults, ...keys })].filter(Boolean).join(" · "),
      problem: problem ?? (running?.streaming ? "" : running?.error),
      aside: !problem && badge(state),
    };
  });
}

/**
 * The cameras, for a control that chooses among them.
 * @param {import("./settings-types.js").Entry[]} cameras
 * @returns {import("./settings-controls.js").Choice[]}
 */
export const cameraChoices = (cameras) =>
  isHub()
    ? camerasOfBoxes()
    : cameras.filter(({ problem }) => !problem).map(({ name, keys }) => [name, keys.display_name || name]);

/** @type {import("./settings-types.js").Tab} */
export const camerasTab = {
  title: "Cameras",
  load: () => get(path("settings")),
  show: showEntries("cameras", cameraForm, () => ({
    rows,
    heading: (amount) => count(amount, "camera"),
    add: button("Add a camera", "plus", link("settings", "cameras", { new: "1" }), "primary"),
    empty: emptyState("camera", "No cameras yet", "hivis can find them on the network, or you can type an address."),
  })),
};
