// One camera: its picture, zones, people and counts. It needs tile.css, and none of the page's state.
//
// Put `element` on the page, and pass on the event stream: each status to update(), each overlay to addResult(), and
// its loss to disconnect(). The element's data-state is live, waiting, stalled, paused or offline, and while it is
// live, data-by is webrtc or http.

import { displayNameOf } from "./names.js";
import { History, Overlay } from "./overlay.js";
import { Player } from "./player.js";
import { capitalised, countLabels, countsOf, itemsOfCamera } from "./ppe.js";
import { flagsOf } from "./readiness.js";

/**
 * @typedef {import("./names.js").Named & {
 *   rule: string, trial?: boolean, in_force: boolean, reason?: string,
 *   items?: {item: string, reason?: string}[],
 * }} ZoneReadiness
 * @typedef {import("./names.js").Named & {
 *   online: boolean, error?: string, codec: string, width: number, height: number,
 *   unplayable?: string, decoder?: string, picture?: string, armed: boolean, video: boolean, asleep?: boolean,
 *   analysed_fps: number, people: number, vest: number, no_vest: number, unknown: number,
 *   streaming: boolean, can_alert: boolean, counts_known: boolean, zones: ZoneReadiness[] | null,
 *   ppe?: Record<string, import("./ppe.js").Counts>,
 * }} Camera
 */

const MARGIN = 100; // pixels beyond the window in which a tile counts as visible

/** @type {Record<string, string>} */
const CODECS = { h264: "H.264", hevc: "H.265", mjpeg: "MJPEG" };
// The notice in the middle of the tile says these.
const NOT_FLAGGED = ["starting", "camera_offline"];

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Node[]} children
 */
function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * Leaves an element alone if its text is right, so that a selection or a screen reader is not disturbed.
 * @param {Element} element
 * @param {string} text
 */
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * The people in view, and then their verdicts. With several items, a caption has no room for those who comply.
 * @param {Camera} camera
 * @returns {{kind: string, amount: number, words: string}[]}
 */
function countsIn(camera) {
  const items = itemsOfCamera(camera);
  const several = items.length > 1;
  const verdicts = items.flatMap((item) =>
    countLabels(item, several).map(([kind, words]) => ({ kind, amount: countsOf(camera, item)[kind], words })),
  );
  const ofKind = (/** @type {string} */ wanted) => verdicts.filter(({ kind }) => kind === wanted);
  return [
    { kind: "people", amount: camera.people, words: camera.people === 1 ? "person" : "people" },
    ...(several ? [...ofKind("missing"), ...ofKind("unknown")] : verdicts),
  ];
}

/** Video plays even while the detector is down. @param {Camera | null} [camera] */
const hasVideo = (camera) => Boolean(camera?.streaming);

export class Tile {
  #name;
  /** @type {Camera | null | undefined} null while the daemon does not answer, and undefined before it has */
  #camera;
  /** @type {Player | null} */
  #player = null;
  /** @type {boolean | undefined} */
  #inViewport;
  #closed = new AbortController();
  #history = new History();
  #lastPlayback = "";
  /** @type {import("./overlay.js").Zone[]} */
  #zones = [];

  #video = Object.assign(make("video"), { autoplay: true, muted: true, playsInline: true });
  #boxes = make("canvas", "tile-boxes");
  #still = make("canvas", "tile-still");
  #overlay = new Overlay(this.#boxes);
  #frame = make("div", "tile-frame", this.#video, this.#boxes, this.#still);
  #heading = make("h2");
  #title = make("strong");
  #cause = make("span");
  #badge = make("span", "tile-live");
  #flag = make("span", "tile-flag");
  #details = make("p", "tile-details");
  #counts = make("ul", "tile-counts");

  /** @param {string} name */
  constructor(name) {
    this.#name = name;
    this.#showName(name);
    this.#video.disablePictureInPicture = true; // it would have no boxes, and no notice of a stall
    this.element = make(
      "section",
      "tile",
      make(
        "div",
        "tile-picture",
        this.#frame,
        make("div", "tile-notice", this.#title, this.#cause),
        make("div", "tile-badges", this.#badge, this.#flag),
      ),
      make("div", "tile-caption", this.#heading, this.#counts, this.#details),
    );
    this.element.dataset.camera = name;

    const observer = new IntersectionObserver(
      (entries) => {
        this.#inViewport = entries.at(-1)?.isIntersecting;
        this.#startOrStop();
      },
      { rootMargin: `${MARGIN}px` },
    );
    observer.observe(this.element);
    const { signal } = this.#closed;
    signal.addEventListener("abort", () => observer.disconnect());
    document.addEventListener("visibilitychange", () => this.#startOrStop(), { signal });
    this.#startOrStop();
  }

  /** @param {string} title */
  #showName(title) {
    if (this.#heading.title === title) return;
    Object.assign(this.#heading, { textContent: title, title });
    Object.assign(this.#frame, { role: "img", ariaLabel: `Live view of ${title}` });
  }

  /** @param {Camera} camera */
  update(camera) {
    this.#showName(displayNameOf(camera));
    // The daemon changes a session's feed by itself, but only a new one says whether the boxes are drawn in.
    if ((camera.unplayable ?? "") !== (this.#camera?.unplayable ?? "")) this.#stop();
    const zonesChanged = JSON.stringify(camera.zones) !== JSON.stringify(this.#camera?.zones);
    this.#camera = camera;
    if (zonesChanged) this.setZones(this.#zones);
    // Browsers take every pixel for square, so the shape comes from the daemon.
    if (camera.height > 0) this.element.style.setProperty("--shape", String(camera.width / camera.height));
    this.#startOrStop();
  }

  /**
   * A slow camera's frame is still on screen when its own result comes, which then replaces the extrapolated boxes.
   * @param {import("./overlay.js").Result} result
   */
  addResult(result) {
    this.#history.add(result);
    this.#player?.analysed(result.rtp);
    this.#draw();
  }

  /** @param {import("./overlay.js").Zone[]} zones this camera's */
  setZones(zones) {
    this.#zones = zones;
    const states = this.#camera?.zones ?? [];
    const isOff = (/** @type {string} */ name) => states.some((state) => state.name === name && !state.in_force);
    this.#overlay.setZones(zones.map((zone) => ({ ...zone, off: isOff(zone.name) })));
    this.#draw();
  }

  /** Shows that nothing is known, because the daemon does not answer. */
  disconnect() {
    this.#camera = null;
    this.#startOrStop();
  }

  /** Stops the video until the next update. */
  hangUp() {
    this.#stop();
    this.#updateText();
  }

  /** Stops the video for good, and takes the tile off the page. */
  close() {
    this.#closed.abort();
    this.#stop();
    this.element.remove();
  }

  /** The same as close. */
  remove() {
    this.close();
  }

  #stop() {
    this.#player?.close();
    this.#player = null;
    this.#history.clear();
  }

  /** The observer's first report comes a frame late, so until then this measures for itself. */
  #canBeSeen() {
    if (document.hidden || this.#closed.signal.aborted) return false;
    if (this.#inViewport !== undefined) return this.#inViewport;
    const { top, bottom, width } = this.element.getBoundingClientRect();
    return width > 0 && bottom > -MARGIN && top < innerHeight + MARGIN;
  }

  #startOrStop() {
    if (!hasVideo(this.#camera) || !this.#camera?.video || !this.#canBeSeen()) this.#stop();
    else this.#player ??= new Player(this.#name, this.#video, this.#still, () => this.#onPlayerChange());
    this.#updateText();
  }

  /** Runs for every picture, so it touches the document only when something has changed. */
  #onPlayerChange() {
    if (this.#playback() !== this.#lastPlayback) this.#updateText();
    this.#draw();
  }

  #playback() {
    const player = this.#player;
    return [player?.live?.by, player?.stalled, player?.encoded, player?.whyStills, player?.whyNothing].join();
  }

  #draw() {
    const live = this.#player?.live;
    if (!live) return;
    this.#overlay.draw(live.rtp === undefined || this.#player?.annotated ? null : this.#history.at(live.rtp));
  }

  #updateText() {
    this.#lastPlayback = this.#playback();
    const [state, title, cause] = this.#state();
    Object.assign(this.element.dataset, { state, by: this.#player?.live?.by ?? "" });
    setText(this.#title, title);
    setText(this.#cause, capitalised(cause));
    this.#cause.title = cause;

    const camera = this.#camera?.online && this.#camera.counts_known !== false ? this.#camera : null;
    const whyStills = this.#player?.whyStills ?? "";
    const liveText = whyStills ? "Live · HTTP" : "Live";
    setText(this.#badge, state === "live" ? liveText : "");
    const flags = this.#camera ? flagsOf(this.#camera).filter(({ reason }) => !NOT_FLAGGED.includes(reason)) : [];
    setText(this.#flag, flags.map(({ text }) => text).join(" · "));
    const offlineText = this.#camera ? "Not watching" : "";
    setText(this.#details, camera ? this.#detailsOf(camera, whyStills) : offlineText);
    this.#details.title = this.#details.textContent ?? "";
    this.element.classList.toggle("tile-fallback", whyStills !== "");

    // A camera that is not watching shows no counts, since zero would mean that nobody is there.
    this.#showCounts(camera ? countsIn(camera) : []);
  }

  /** @param {ReturnType<typeof countsIn>} counts */
  #showCounts(counts) {
    const list = this.#counts;
    while (list.children.length > counts.length) list.lastChild?.remove();
    counts.forEach(({ kind, amount, words }, i) => {
      const entry = list.querySelectorAll("li")[i] ?? list.appendChild(make("li"));
      setText(entry, `${amount} ${words}`);
      Object.assign(entry.dataset, { kind, some: amount > 0 });
    });
  }

  /** @returns {[state: string, title: string, cause: string]} */
  #state() {
    const camera = this.#camera;
    if (camera === null) return ["offline", "No connection to hivis", ""];
    if (camera?.error && !hasVideo(camera)) return ["offline", camera.online ? "No video" : "Offline", camera.error];
    if (!camera || !hasVideo(camera)) return ["waiting", "Connecting to the camera…", ""];
    if (!camera.video) return ["paused", "No video", "This camera is set to give out no pictures."];
    if (!this.#player) return ["paused", "Paused", ""];
    if (this.#player.live) return ["live", "", ""];
    if (this.#player.stalled)
      return ["stalled", "Video stalled", this.#player.whyNothing || "No new picture is coming."];
    return ["waiting", "Starting the video…", ""];
  }

  /**
   * What is out of the ordinary comes first, as a narrow tile cuts the line short.
   * @param {Camera} camera
   * @param {string} whyStills
   */
  #detailsOf(camera, whyStills) {
    const encoded = this.#player?.encoded;
    const details = [
      whyStills && `Stills over HTTP: ${whyStills}`,
      encoded && (encoded === "requested" ? "Boxes drawn in" : `Encoded, as ${encoded}`),
      `${camera.width}×${camera.height} ${CODECS[camera.codec] ?? camera.codec}`,
      camera.asleep ? "idle until something moves" : `${camera.analysed_fps.toFixed(1)} fps analysed`,
      camera.decoder && camera.decoder !== "software" && `decoded by ${camera.decoder}`,
    ];
    return details.filter(Boolean).join(" · ");
  }
}
