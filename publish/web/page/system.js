// How the box is doing: its faults, cameras, models, deliveries and disk.

import { daemon, isHub, on } from "./daemon.js";
import { fill, h, patch, svg } from "./dom.js";
import { bytes, count, dateAndTime, number, percent, when } from "./format.js";
import { icon } from "./icons.js";
import { displayNameOf } from "./names.js";
import { capitalised, titleOf } from "./ppe.js";
import { flagsOf, unreadyPlaces } from "./readiness.js";
import { mayOpen } from "./roles.js";
import { link } from "./route.js";
import { destinationName, setAsideCard } from "./set-aside.js";
import { actions, badge, button, card, facts, heading, noCameras, table } from "./widgets.js";
import { explain, itemOfModel } from "./words.js";

/**
 * @typedef {import("./types.js").Camera} Camera
 * @typedef {import("./types.js").Model} Model
 * @typedef {import("./types.js").System} System
 */

/** @type {Record<string, string>} */
const NAMES = {
  tensorrt: "TensorRT",
  cuda: "CUDA",
  cpu: "CPU",
  triton: "Triton",
  h264: "H.264",
  hevc: "H.265",
  mjpeg: "MJPEG",
};

/** A text with a smaller one under it. @type {(main: string, more?: string | false) => HTMLElement} */
const twoLines = (main, more) => h("span", "", main, more && h("small", "", more));

/** @param {import("./types.js").Fault[]} faults */
function faultList(faults) {
  if (daemon.connection !== "connected")
    return [fault("bad", "Not known", "The figures below are the last that hivis sent.")];
  if (faults.length === 0) {
    const title = isHub() || unreadyPlaces(daemon.cameras).length > 0 ? "No faults" : "All is well";
    return [fault("good", title, "No part of hivis reports a fault.")];
  }
  return faults.map((f) => {
    const { title, consequence } = explain(f);
    return fault(f.severity === "critical" ? "bad" : "warn", title, consequence, `Since ${when(f.since)}: ${f.text}`);
  });
}

/** @param {Camera[]} cameras */
function unreadyCard(cameras) {
  const items = unreadyPlaces(cameras).map(({ text, tone, help, places }) =>
    fault(tone === "bad" ? "bad" : "warn", text, help, places.join(", ")),
  );
  return items.length > 0 && card("Cannot alert now", h("ul", "faults", items));
}

/** @param {Camera[]} cameras */
function sizeCard(cameras) {
  const advice = cameras.flatMap((c) => (c.size_advice ? fault("warn", displayNameOf(c), c.size_advice) : []));
  return advice.length > 0 && card("People are too small", h("ul", "faults", advice));
}

/** @type {(tone: "good" | "warn" | "bad", title: string, text: string, detail?: string) => HTMLElement} */
const fault = (tone, title, text, detail) =>
  h(
    "li",
    "",
    h("span", tone, icon(tone === "warn" ? "warning" : tone)),
    h("div", "", h("strong", "", title), twoLines(text, detail)),
  );

/**
 * @param {Camera} camera
 * @returns {import("./words.js").Term}
 */
function stateOf(camera) {
  const { online, streaming, error, asleep, settled, shedding } = camera;
  if (!online && !streaming)
    return error ? { text: "Offline", icon: "bad", tone: "bad" } : { text: "Connecting", icon: "clock", tone: "plain" };
  const [flag] = flagsOf(camera);
  if (flag) return flag;
  if (!streaming) return { text: "Keyframes only: no video", icon: "warning", tone: "warn" };
  if (shedding) return { text: "Keyframes only: overloaded", icon: "warning", tone: "warn" };
  if (settled) return { text: "Watching: all comply", icon: "good", tone: "good" };
  return asleep
    ? { text: "Idle: all still", icon: "clock", tone: "good" }
    : { text: "Watching", icon: "good", tone: "good" };
}

/** @param {Camera[]} cameras */
function cameraTable(cameras) {
  const rows = cameras.map((c) => [
    mayOpen("live") ? h("a", { href: link("live", c.name) }, displayNameOf(c)) : displayNameOf(c),
    badge(stateOf(c)),
    c.online && c.streaming
      ? twoLines(`${c.width}×${c.height} ${NAMES[c.codec] ?? c.codec}`, `${c.source_fps.toFixed(1)} fps`)
      : "–",
    c.online && c.streaming ? twoLines(`${c.decoded_fps.toFixed(1)} fps`, c.decoder) : "–",
    c.online ? twoLines(`${c.analysed_fps.toFixed(1)} fps`, `of ${number(c.fps)} wanted`) : "–",
    twoLines(
      `${number(c.frames_dropped)} (${percent(c.frames_dropped / Math.max(1, c.frames_dropped + c.frames_analysed))})`,
      `${number(c.frames_damaged)} damaged`,
    ),
    c.last_error
      ? twoLines(
          c.last_error,
          [c.last_error_time && when(c.last_error_time), count(c.reconnects, "reconnect")].filter(Boolean).join(" · "),
        )
      : "None",
  ]);
  const element = table(
    "Cameras",
    ["Camera", "State", "Received", "Decoded", "Analysed", "Dropped", "Last error"],
    rows,
  );
  element.classList.add("stacking", "cameras");
  const reasons = new Set(
    cameras.flatMap((c) => (c.online && c.decoder_why ? `Why the ${c.decoder} decoder: ${c.decoder_why}` : [])),
  );
  return [element, ...[...reasons].map((reason) => h("small", "", reason))];
}

/** How many batches ran at each size. @param {Model} model */
function batchChart({ batches }) {
  const runs = (batches ?? []).slice(1);
  const most = Math.max(0, ...runs);
  if (most === 0) return h("p", "quiet", "It has not run yet.");
  const step = Math.min(40, 320 / runs.length);
  const labelEvery = Math.ceil(28 / step);
  const bars = runs.flatMap((amount, i) => {
    const height = Math.max(1, (44 * amount) / most);
    return [
      svg("rect", {
        class: amount > 0 ? "compliant" : "rule",
        x: step * (i + 0.15),
        y: 46 - height,
        width: step * 0.7,
        height,
      }),
      i % labelEvery === 0 && svg("text", { x: step * (i + 0.5), y: 57, "text-anchor": "middle" }, String(i + 1)),
    ];
  });
  const label = runs.flatMap((amount, i) => (amount > 0 ? `${number(amount)} of size ${i + 1}` : [])).join(", ");
  const chart = svg("svg", { class: "chart batches", viewBox: "0 0 320 64", role: "img", "aria-label": label }, bars);
  return h("figure", "", h("figcaption", "quiet", "Batches run, by size"), chart);
}

/** @param {Model} model */
function modelCard(model) {
  const rows = facts([
    ["Model", twoLines(model.model, `${model.width}×${model.height} input`)],
    ["Runs on", twoLines(NAMES[model.provider] ?? model.provider, model.why)],
    ["Latency", `${number(model.mean_run_ms)} ms for a batch`],
    ["Batch size", `${number(model.mean_batch_size)} on average, ${model.max_batch_size} at most`],
  ]);
  const item = itemOfModel(model.name);
  return card(capitalised(item ? `${titleOf(item)} classifier` : model.name), rows, batchChart(model));
}

/** @param {System} system */
function deliveryCard({ broker, broker_connected, outbox }) {
  const state = badge(
    broker_connected
      ? { text: "Connected", icon: "good", tone: "good" }
      : { text: "Not connected", icon: "bad", tone: "bad" },
  );
  /** @type {[string, string][]} */
  const queues = Object.entries(outbox ?? {}).map(([destination, waiting]) => [
    `Outbox: ${destinationName(destination)}`,
    waiting > 0 ? `${count(waiting, "message")} waiting` : "Nothing waiting",
  ]);
  return card(
    "Alerts",
    facts([["MQTT broker", broker === "embedded" ? "Built in" : broker], ["State", state], ...queues]),
  );
}

/** @param {System} system */
function storageCard({ store }) {
  const limited = store.max_bytes > 0;
  return card(
    "Storage",
    facts([
      ["In use", bytes(store.bytes) + (limited ? ` of ${bytes(store.max_bytes)}` : "")],
      ["Free on the disk", bytes(store.free_bytes)],
    ]),
    limited && h("progress", { value: store.bytes, max: store.max_bytes, "aria-label": "Storage in use" }),
    h("p", "quiet", "When room runs out, the oldest pictures and clips go first."),
  );
}

/** @type {import("./route.js").View} */
export function showSystem(root, _, signal) {
  const body = h("div", "system");
  fill(root, heading("System", mayOpen("audit") && actions(button("Audit log", "list", link("audit")))), body);
  const setAside = setAsideCard(update, signal);
  function update() {
    const { system, cameras } = daemon;
    if (!system) return;
    const box = facts([
      ["Name", system.node],
      ["Version", system.version],
      ["Running since", dateAndTime(system.started)],
      ["Time zone", system.time_zone || "Not known, so times are this browser's"],
    ]);
    patch(
      body,
      card("Health", h("ul", "faults", faultList(system.health.faults))),
      setAside(system.health.faults),
      unreadyCard(cameras),
      sizeCard(cameras),
      !isHub() && card("Cameras", cameras.length > 0 ? cameraTable(cameras) : noCameras()),
      h("div", "cards", (system.models ?? []).map(modelCard)),
      h("div", "cards", deliveryCard(system), storageCard(system), card("This box", box)),
    );
  }
  on("status", update, signal);
  update();
}
