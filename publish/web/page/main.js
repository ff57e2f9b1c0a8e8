// Starts the page, and shows the view that its address names.

import { showAudit } from "./audit.js";
import { showBoxes } from "./boxes.js";
import { showCamera } from "./camera.js";
import { guardDoubleClicks } from "./clicks.js";
import { connect, daemon, on } from "./daemon.js";
import { fill, find, patch } from "./dom.js";
import { followIncidents } from "./feed.js";
import { drawGuide, startGuide } from "./guide.js";
import { followBoxes } from "./hub.js";
import { showIncidents } from "./incidents.js";
import { showLive } from "./live.js";
import { showReports } from "./reports.js";
import { exists, mayOpen } from "./roles.js";
import { link, parse } from "./route.js";
import { showSettings } from "./settings.js";
import { drawShell, logOut, restoreTheme } from "./shell.js";
import { showSystem } from "./system.js";
import { emptyState, button, confirmed, dismissAll, loading } from "./widgets.js";
import { showZones } from "./zones.js";

/** @type {Map<string, import("./route.js").View>} */
const VIEWS = new Map([
  ["live", (root, route, signal) => (route.subject ? showCamera : showLive)(root, route, signal)],
  ["wall", showLive],
  ["boxes", showBoxes],
  ["incidents", showIncidents],
  ["reports", showReports],
  ["zones", showZones],
  ["system", showSystem],
  ["audit", showAudit],
  ["settings", showSettings],
  ["setup", startGuide],
]);

const main = find("main");

/** @type {(import("./route.js").Shown & {hash: string, controller: AbortController, account: string}) | null} */
let shown = null;
/** Whether the view was built before a reload or a change of role. */
let outdated = false;

/** What is shown instead of a view until the daemon has answered. */
function placeholder() {
  if (daemon.connection === "connecting") return loading("Connecting to hivis…");
  if (daemon.connection === "lost") {
    return emptyState(
      "warning",
      "hivis does not answer",
      "Check that it is running and the network is up. This page keeps trying.",
    );
  }
  return emptyState(
    "lock",
    "You are logged out",
    "Log in to go on.",
    button("Log in", null, `login${location.hash}`, "primary"),
  );
}

/** What is shown instead of a view that the user's role cannot use. @type {import("./route.js").View} */
function showForbidden(root, { view, subject }) {
  // The live view is where the page starts, so it leads on by itself.
  // So does the guided set-up on a hub, which has none.
  if ((view === "live" && !subject) || (view === "setup" && !exists(view)))
    return location.replace(link(mayOpen("boxes") ? "boxes" : "reports"));
  const elsewhere = button("Go to the reports", null, link("reports"));
  if (!exists(view)) return fill(root, emptyState("warning", "There is no such page", "", elsewhere));
  fill(root, emptyState("lock", "Your account cannot open this page", "An admin can change its role.", elsewhere));
}

/** Someone who has put the cursor in a field is about to type, and their keys would go nowhere if it were replaced. */
const hasCursor = () => main.contains(document.activeElement) && document.activeElement?.matches(":read-write");

function show() {
  const route = parse(location.hash);
  const ready = daemon.system !== null;
  const sameAddress = shown?.hash === location.hash;
  const account = JSON.stringify(daemon.session);
  const canGo = shown?.go && parse(shown.hash).view === route.view;
  const typing = (sameAddress || canGo) && hasCursor() && shown?.account === account;
  const busy = typing || (sameAddress && (shown?.unsaved?.() || document.querySelector("dialog")));
  const rebuild = !ready || (outdated && !busy);
  if (!rebuild && sameAddress) return;
  if (!rebuild && shown && canGo) {
    shown.hash = location.hash;
    return shown.go?.(route);
  }
  const previous = shown;
  previous?.controller.abort();
  shown = null;
  outdated = false;
  document.body.dataset.view = ready ? route.view : "";
  if (previous || ready) fill(main);
  if (!ready) return patch(main, placeholder());

  const controller = new AbortController();
  const view = mayOpen(route.view) ? VIEWS.get(route.view) : showForbidden;
  if (!view)
    fill(main, emptyState("warning", "There is no such page", "", button("Go to the live view", null, link("live"))));
  const { hash } = location; // read first, since a view may lead on to another address
  shown = { ...view?.(main, route, controller.signal), hash, controller, account };
  if (previous) main.focus({ preventScroll: true });
  if (!sameAddress) scrollTo(0, 0);
}

let confirming = false;

/** Asks first if the view has unsaved changes. */
async function mayLeaveView() {
  if (!shown?.unsaved?.()) return true;
  confirming = true;
  const discard = await confirmed("Discard your changes?", "They have not been saved.", "Discard");
  confirming = false;
  return discard;
}

async function navigate() {
  if (!(await mayLeaveView())) history.replaceState(null, "", shown?.hash);
  draw();
}

async function askAndLogOut() {
  if (await mayLeaveView()) logOut();
}

function draw() {
  drawShell(parse(location.hash).view, askAndLogOut);
  drawGuide();
  if (!confirming) show();
}

restoreTheme();
guardDoubleClicks();
find("#skip").onclick = () => main.focus();
addEventListener("hashchange", navigate);
addEventListener("beforeunload", (event) => shown?.unsaved?.() && event.preventDefault());
on("status", () => {
  // Between a change of address and its event, drawing would skip the question about unsaved changes.
  if (!shown || shown.hash === location.hash) draw();
});
on("reconfigured", () => (outdated = !(shown?.followsReloads && mayOpen(parse(shown.hash).view))));
on("logged-out", dismissAll);
followIncidents();
followBoxes();
connect();
draw();
