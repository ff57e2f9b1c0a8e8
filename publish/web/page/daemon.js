// What the page knows of the daemon, kept current by its event stream.

import { get, path } from "./api.js";

const SILENCE_MS = 5000;
const RETRY_MS = 1500;
const STORED_EVERY_MS = 1000;

export const daemon = {
  /** @type {"connecting" | "connected" | "lost" | "logged-out"} */
  connection: "connecting",
  /** @type {import("./types.js").Camera[]} */
  cameras: [],
  /** @type {import("./types.js").System | null} */
  system: null,
  /** @type {import("./types.js").Session | null} */
  session: null,
};

export const isAdmin = () => daemon.session?.role === "admin";

/**
 * status: something in daemon changed. connected: the stream began, or began again. stored: an incident changed, or
 * may have. overlay: a frame was analysed. dropped: the stream ended. logged-out: whatever is known of the site must go.
 * feed: see feed.js.
 * @typedef {"status" | "connected" | "stored" | "overlay" | "dropped" | "logged-out" | "feed"} Happening
 */
const happenings = new EventTarget();

/**
 * @param {Happening} name
 * @param {(detail: any) => unknown} listener
 * @param {AbortSignal} [signal]
 */
export function on(name, listener, signal) {
  happenings.addEventListener(name, (event) => listener(/** @type {CustomEvent} */ (event).detail), { signal });
}

/**
 * @param {Happening} name
 * @param {unknown} [detail]
 */
export function announce(name, detail) {
  happenings.dispatchEvent(new CustomEvent(name, { detail }));
}

/** @type {AbortController | null} */
let attempt = null;
let timer = 0;

function drop() {
  attempt?.abort();
  clearTimeout(timer);
  announce("dropped");
}

/** @param {"lost" | "logged-out"} why */
function lose(why) {
  drop();
  daemon.connection = why;
  if (why === "logged-out") {
    Object.assign(daemon, { cameras: [], system: null, session: null });
    announce("logged-out");
  }
  announce("status");
  if (why === "lost") timer = setTimeout(listen, RETRY_MS);
}

// A dead connection can stay open for minutes, so silence is what counts as lost.
function expectNews() {
  clearTimeout(timer);
  timer = setTimeout(lose, SILENCE_MS, "lost");
}

async function listen() {
  attempt?.abort();
  const { signal } = (attempt = new AbortController());
  expectNews();
  // A stream that fails does not say why, and this does.
  const session = await get(path("session")).catch(() => null);
  if (signal.aborted) return;
  if (!session) return lose("lost");
  daemon.session = session;

  const events = new EventSource(path("events"));
  signal.addEventListener("abort", () => events.close());
  let revision = NaN;
  let lastStored = -Infinity;
  events.addEventListener("status", ({ data }) => {
    expectNews();
    const { cameras, system } = JSON.parse(data);
    // A wall screen stays open through upgrades, and needs the new version's page.
    if (daemon.system && daemon.system.version !== system.version) location.reload();
    Object.assign(daemon, { connection: "connected", cameras: cameras ?? [], system });
    if (Number.isNaN(revision)) announce("connected");
    if (system.store.revision !== revision && performance.now() - lastStored >= STORED_EVERY_MS) {
      [revision, lastStored] = [system.store.revision, performance.now()];
      announce("stored");
    }
    announce("status");
  });
  events.addEventListener("overlay", ({ data }) => announce("overlay", JSON.parse(data)));
  events.addEventListener("error", () => lose("lost"));
}

export function connect() {
  addEventListener("loggedout", () => lose("logged-out"));
  // A browser has six connections to a host for all of its pages, so one that is hidden, or only kept for the back
  // button, gives its stream up.
  const resume = () => attempt?.signal.aborted === false || document.hidden || listen();
  document.addEventListener("visibilitychange", () => (document.hidden ? drop() : resume()));
  addEventListener("pagehide", drop);
  addEventListener("pageshow", ({ persisted }) => persisted && resume());
  resume();
}
