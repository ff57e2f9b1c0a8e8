// The wall of cameras: beside the latest incidents, or alone on a wall screen.

import { daemon, on } from "./daemon.js";
import { fill, h, onResize, patch } from "./dom.js";
import { feed, latestIncidents } from "./feed.js";
import { clock } from "./format.js";
import { kindOfAll } from "./group.js";
import { icon } from "./icons.js";
import { cameraTitle, zoneTitle } from "./names.js";
import { countLabels, countsOf, inOrder, itemsOfCamera } from "./ppe.js";
import { link } from "./route.js";
import { health } from "./shell.js";
import { Tile } from "./tile.js";
import { actions, badge, button, heading, noCameras } from "./widgets.js";
import { followZones } from "./zone-feed.js";

/** @typedef {import("./types.js").Camera} Camera */

const GAP = 12;
const MIN_TILE_WIDTH = 200;
const TONES = { worn: "good", missing: "bad", unknown: "" };

/**
 * Keeps a tile for each camera in a container, until the signal aborts.
 * @param {HTMLElement} container
 * @param {string} only a camera, or empty for all, each then with a link to its own view
 * @param {AbortSignal} signal
 * @param {(zones: import("./types.js").Zone[]) => void} [onZones]
 */
export function keepTiles(container, only, signal, onZones) {
  /** @type {Map<string, {tile: Tile, cell: HTMLElement, alerts: HTMLElement}>} */
  const tiles = new Map();
  /** @type {import("./types.js").Zone[]} */
  let zones = [];

  /** @param {string} name */
  function add(name) {
    const tile = new Tile(name);
    const alerts = h("div", "alerts");
    const open = !only && h("a", { href: link("live", name), "aria-label": `Open ${cameraTitle(name)}` });
    const entry = { tile, alerts, cell: h("div", "cell", tile.element, alerts, open) };
    tile.setZones(zones.filter(({ camera }) => camera === name));
    container.append(entry.cell);
    tiles.set(name, entry);
    return entry;
  }

  function update() {
    const cameras = daemon.cameras.filter(({ name }) => !only || name === only);
    for (const [name, { tile, cell }] of tiles) {
      if (cameras.some((camera) => camera.name === name)) continue;
      tile.close();
      cell.remove();
      tiles.delete(name);
    }
    for (const camera of cameras) {
      const { tile, alerts } = tiles.get(camera.name) ?? add(camera.name);
      const connected = daemon.connection === "connected";
      if (connected) tile.update(camera);
      else tile.disconnect();
      patch(alerts, connected && alertsOf(camera.name).map((alert) => h("span", "", icon("warning"), alert)));
    }
  }

  /** @param {typeof zones} latest */
  function showZones(latest) {
    zones = latest;
    for (const [name, { tile }] of tiles) tile.setZones(zones.filter(({ camera }) => camera === name));
    onZones?.(zones);
  }

  on("status", update, signal);
  on("overlay", (result) => tiles.get(result.camera)?.tile.addResult(result), signal);
  // A daemon that restarts begins its timestamps again, and has forgotten our sessions.
  on("dropped", () => tiles.forEach(({ tile }) => tile.disconnect()), signal);
  signal.addEventListener("abort", () => tiles.forEach(({ tile }) => tile.close()));
  update();
  followZones(showZones, () => {}, signal); // after a failure, the tiles keep the zones that they have
}

/** @param {string} camera */
function alertsOf(camera) {
  const open = feed.open.filter((i) => i.camera === camera && i.zone && !i.trial && i.review !== "false_alert");
  const where = (/** @type {string} */ zone) => (zone === "all" ? "" : `: ${zoneTitle(camera, zone)}`);
  const byPerson = Map.groupBy(open, ({ group, id, zone }) => `${group ?? id} ${zone}`);
  return [...new Set([...byPerson.values()].map((members) => kindOfAll(members).text + where(members[0].zone)))];
}

/**
 * @param {number[]} amounts of the cameras that can see; with none, the total is unknown, and not zero
 * @param {string} text
 * @param {string} tone
 */
function total(amounts, text, tone = "") {
  const sum = amounts.reduce((before, amount) => before + amount, 0);
  return h("li", "", h("b", sum ? tone : "", amounts.length > 0 ? String(sum) : "–"), ` ${text}`);
}

/** @param {Camera[]} cameras */
function totals(cameras) {
  const connected = daemon.connection === "connected";
  const online = cameras.filter((camera) => connected && (camera.online || camera.streaming));
  const counted = online.filter((camera) => camera.counts_known);
  const items = inOrder(cameras.flatMap(itemsOfCamera));
  const verdicts = items.flatMap((item) => {
    const counts = counted.filter((camera) => itemsOfCamera(camera).includes(item)).map((c) => countsOf(c, item));
    return countLabels(item, items.length > 1).map(([state, text]) => {
      const amounts = counts.map((ofCamera) => ofCamera[state]);
      return total(amounts, text, TONES[state]);
    });
  });
  const people = counted.map((camera) => camera.people);
  const working = `${connected ? online.length : "–"}/${cameras.length}`;
  const uncounted = online.length - counted.length;
  return [
    h("li", "", h("b", online.length === cameras.length ? "" : "warn", working), " online"),
    uncounted > 0 && h("li", "", h("b", "warn", String(uncounted)), " not counted"),
    total(people, "in view"),
    ...verdicts,
  ];
}

/**
 * Finds the widest tiles that all fit. If those would be too small to read, the wall scrolls.
 * @param {number} tiles
 * @param {number} width
 * @param {number} height
 * @param {number} caption what a tile has beyond its picture's height
 */
export function layOut(tiles, width, height, caption) {
  /** @param {number} columns */
  const across = (columns) => (width - GAP * (columns - 1)) / columns;
  let best = { columns: 1, width: 0 };
  for (let columns = 1; columns <= tiles; columns++) {
    const rows = Math.ceil(tiles / columns);
    const fits = Math.min(across(columns), (((height - GAP * (rows - 1)) / rows - caption) * 16) / 9);
    if (fits > best.width) best = { columns, width: fits };
  }
  if (best.width >= MIN_TILE_WIDTH) return best;
  const columns = Math.max(1, Math.min(tiles, Math.floor((width + GAP) / (MIN_TILE_WIDTH + GAP))));
  return { columns, width: across(columns) };
}

/** @param {HTMLElement} wall */
function fit(wall) {
  const tile = wall.querySelector(".tile");
  const caption = tile ? tile.clientHeight + 2 - (tile.clientWidth * 9) / 16 : 0;
  const { columns, width } = layOut(wall.children.length, wall.clientWidth, wall.clientHeight, caption);
  wall.style.setProperty("--columns", String(columns));
  wall.style.setProperty("--tile-width", `${Math.floor(width)}px`);
}

/**
 * Keeps the screen on. Browsers allow this only over TLS or on localhost, and release the lock when a tab is hidden.
 * @param {AbortSignal} signal
 */
function keepAwake(signal) {
  const requestLock = async () => {
    const lock = await navigator.wakeLock?.request().catch(() => null);
    if (signal.aborted) lock?.release();
    else signal.addEventListener("abort", () => lock?.release());
  };
  document.addEventListener("visibilitychange", () => !document.hidden && requestLock(), { signal });
  requestLock();
}

function enterWallMode() {
  location.hash = link("wall");
  document.documentElement.requestFullscreen?.().catch(() => {}); // if refused, the wall still fills the window
}

/** @type {import("./route.js").View} */
export function showLive(root, { view }, signal) {
  const wall = h("div", "wall");
  const counts = h("ul", "totals");
  const status = h("div", "status");
  const empty = noCameras();
  if (view === "wall") {
    const leave = button("Leave wall mode", "cross", link("live"), "bare flat");
    fill(root, heading(daemon.system?.node, counts, actions(status, leave)), h("div", "live", wall, empty));
    addEventListener("keydown", ({ key }) => key === "Escape" && leave.click(), { signal });
    signal.addEventListener("abort", () => document.fullscreenElement && document.exitFullscreen());
    keepAwake(signal);
  } else {
    const top = heading("Live", counts, actions(button("Wall mode", "expand", enterWallMode, "wide-only")));
    fill(root, top, h("div", "live", wall, empty, latestIncidents("", signal)));
  }
  keepTiles(wall, "", signal);

  let fitted = -1;
  function update() {
    wall.hidden = daemon.cameras.length === 0;
    counts.hidden = wall.hidden;
    empty.hidden = !wall.hidden;
    patch(counts, totals(daemon.cameras));
    patch(status, badge(health()), h("time", "", clock(Date.now())));
    if (fitted !== daemon.cameras.length) fit(wall);
    fitted = daemon.cameras.length;
  }
  on("status", update, signal);
  onResize(wall, () => fit(wall), signal);
  update();
  return { followsReloads: view === "wall" }; // it would leave full screen if it were built anew
}
