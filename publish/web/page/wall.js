// The wall of cameras, fed by the daemon's event stream.

import { find, setItems, setText, showCounts } from "./dom.js";
import { Tile } from "./tile.js";

/**
 * @typedef {import("./tile.js").Camera} Camera
 * @typedef {{subject?: string, severity: string, text: string}} Fault
 * @typedef {{name: string, model: string, provider: string, mean_batch_size: number, mean_run_ms: number}} Model
 * @typedef {{node: string, health: {status: string, faults: Fault[]}, models: Model[]}} System
 */

const SILENCE_MS = 4000;

/** @type {Record<string, string>} */
const PROVIDERS = { tensorrt: "TensorRT", cuda: "CUDA", cpu: "the CPU", triton: "Triton" };

/** @type {Map<string, Tile>} */
const tiles = new Map();

/** @param {string} id */
const byId = (id) => find(document, `#${id}`, HTMLElement);

/** @param {Camera[]} cameras */
function showCameras(cameras) {
  for (const [name, tile] of tiles) {
    if (cameras.some((camera) => camera.name === name)) continue;
    tile.remove();
    tiles.delete(name);
  }
  for (const camera of cameras) {
    const tile = tiles.get(camera.name) ?? new Tile(camera.name);
    if (!tiles.has(camera.name)) byId("wall").append(tile.element);
    tiles.set(camera.name, tile);
    tile.update(camera);
  }
  const columns = Math.max(1, Math.min(5, Math.ceil(Math.sqrt(cameras.length))));
  byId("wall").style.setProperty("--columns", String(columns));
  byId("wall").style.setProperty("--rows", String(Math.ceil(cameras.length / columns)));
  byId("empty").hidden = cameras.length > 0;

  /** @param {keyof import("./dom.js").Counts} kind */
  const sum = (kind) => cameras.reduce((total, camera) => total + camera[kind], 0);
  const totals = { people: sum("people"), vest: sum("vest"), no_vest: sum("no_vest"), unknown: sum("unknown") };
  showCounts(byId("totals"), cameras.some((camera) => camera.online) ? totals : null);
}

/**
 * @param {string} status
 * @param {string} text
 * @param {Fault[]} faults
 */
function showHealth(status, text, faults) {
  byId("health").dataset.status = status;
  setText(byId("health"), text);
  const items = faults.map(({ subject, text, severity }) => ({
    text: subject ? `${subject}: ${text}` : text,
    className: severity,
  }));
  setItems(byId("faults"), "li", items);
}

/** @param {System} system */
function showSystem({ node, health, models }) {
  document.title = `hivis · ${node}`;
  setText(byId("node"), node);
  const count = health.faults.length;
  showHealth(health.status, count === 0 ? "Healthy" : `${count} ${count === 1 ? "fault" : "faults"}`, health.faults);
  const lines = models.map((model) => ({
    text:
      `${model.name}: ${model.model} on ${PROVIDERS[model.provider] ?? model.provider}, ` +
      `${model.mean_run_ms} ms for a mean batch of ${model.mean_batch_size}`,
  }));
  setItems(byId("models"), "p", lines);
}

// A dead connection can stay open for minutes, so silence is what counts as lost.
function listen() {
  const events = new EventSource("api/v1/events");
  const giveUp = () => {
    events.close();
    showHealth("failing", "No connection", []);
    showCounts(byId("totals"), null);
    for (const tile of tiles.values()) tile.disconnect();
    listen();
  };
  let silence = setTimeout(giveUp, SILENCE_MS);
  events.addEventListener("status", ({ data }) => {
    clearTimeout(silence);
    silence = setTimeout(giveUp, SILENCE_MS);
    const { cameras, system } = JSON.parse(data);
    showCameras(cameras);
    showSystem(system);
  });
  events.addEventListener("overlay", ({ data }) => {
    const result = JSON.parse(data);
    tiles.get(result.camera)?.addResult(result);
  });
  // A daemon that restarts begins its timestamps again, and has forgotten our sessions.
  events.addEventListener("error", () => tiles.forEach((tile) => tile.disconnect()));
}

addEventListener("pagehide", () => tiles.forEach((tile) => tile.hangUp()));
listen();
