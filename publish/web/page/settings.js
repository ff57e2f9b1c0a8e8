// The settings view: its tabs, and the loading of what they show.

import { loader, path } from "./api.js";
import { isHub, on } from "./daemon.js";
import { fill, h } from "./dom.js";
import { link } from "./route.js";
import { camerasTab } from "./settings-cameras.js";
import { destinationsTab } from "./settings-destinations.js";
import { privacyTab } from "./settings-privacy.js";
import { usersTab } from "./settings-users.js";
import { actions, button, downloadButton, emptyState, failure, heading, loading } from "./widgets.js";

/** A list follows other admins' changes this often. */
const RELOAD_MS = 5000;

/** @type {Map<string, import("./settings-types.js").Tab>} */
const TABS = new Map([
  ["cameras", camerasTab],
  ["destinations", destinationsTab],
  ["users", usersTab],
  ["privacy", privacyTab],
]);

/** @type {import("./route.js").View} */
export function showSettings(root, route, signal) {
  const offered = new Map([...TABS].filter(([each]) => each !== "cameras" || !isHub()));
  const name = route.subject || [...offered.keys()][0];
  const tabs = [...offered].map(([each, { title }]) =>
    h("a", { href: link("settings", each), "aria-current": each === name && "page" }, title),
  );
  const toml = downloadButton("Export as TOML", () => path("settings.toml"));
  toml.classList.add("shrinks");
  toml.title = "What was set here, for the configuration file, without passwords";
  const body = h("div", "settings", loading());
  fill(
    root,
    heading(
      "Settings",
      h("div", "actions not-in-guide", !isHub() && button("Guided set-up", null, link("setup"), "flat"), toml),
    ),
    h("div", { class: "tabs", role: "navigation", "aria-label": "Settings" }, tabs),
    body,
  );
  const tab = offered.get(name);
  if (!tab) {
    const back = actions(button("Go to the settings", null, link("settings")));
    return fill(body, emptyState("warning", "There are no such settings", "", back));
  }

  /** @type {import("./settings-types.js").Pane | null} */
  let pane = null;
  /** @param {unknown} data */
  const show = (data) => {
    if (pane?.follow) return pane.follow(data);
    // Each saved camera is a reload, and its user may be in the next form by then. Saving finds any conflict.
    if (pane?.unsaved) return;
    pane = tab.show(data, route.parameters);
    fill(body, pane.element);
  };
  /** @type {() => Promise<void>} */
  const load = loader(
    tab.load,
    show,
    (error) => pane ?? fill(body, failure("The settings cannot be shown", error, load)),
    signal,
  );
  const timer = setInterval(() => pane?.follow && !document.hidden && load(), RELOAD_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  on("status", () => pane?.redraw?.(), signal);
  on("reconfigured", load, signal);
  load();
  return { unsaved: () => pane?.unsaved?.() ?? false, followsReloads: true };
}
