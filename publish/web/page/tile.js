// One camera on the wall: its video, its boxes and its counts.

import { History, draw } from "./overlay.js";
import { Session } from "./whep.js";

/**
 * @typedef {{people: number, vest: number, no_vest: number, unknown: number} & {
 *   name: string, online: boolean, error?: string, codec: string, width: number, height: number,
 *   unplayable?: string, decoder?: string, picture?: string, armed: boolean, video: boolean,
 *   analysed_fps: number,
 * }} Camera
 */

const STALLED_MS = 3000;
const CONNECT_MS = 10000;
const RETRY_MS = 2000;
const SEES_FRAMES = "requestVideoFrameCallback" in HTMLVideoElement.prototype;

/** @type {Record<string, string>} */
const CODECS = { h264: "H.264", hevc: "H.265", mjpeg: "MJPEG" };

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Node[]} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {Element | null} element
 * @param {string} text
 */
function setText(element, text) {
  if (element && element.textContent !== text) element.textContent = text;
}

export class Tile {
  /** @type {import("./overlay.js").Zone[]} */
  #zones = [];
  #counts = make("ul", "counts", ...[1, 2, 3, 4].map(() => make("li", "")));
  #history = new History();
  /** @type {number | undefined} the RTP timestamp of the frame on screen */
  #shown;
  /** @type {Session | null} */
  #session = null;
  #unplayable = "";
  #problem = "";
  #lastTry = -Infinity;
  #lastConnected = 0;
  #lastFrame = -Infinity;
  #inSight = true;
  #wantsAnnotated = new URLSearchParams(location.search).get("annotated") === "1" || !SEES_FRAMES;
  #video;
  #canvas;
  #sight;

  /** @param {string} name */
  constructor(name) {
    this.#video = Object.assign(make("video", ""), { autoplay: true, muted: true, playsInline: true });
    this.#canvas = make("canvas", "");
    const notice = make("div", "notice", make("strong", ""), make("span", ""));
    this.element = make(
      "section",
      "tile",
      make("div", "picture", this.#video, this.#canvas, notice),
      make("div", "caption", make("div", "", make("h2", ""), make("p", "details")), this.#counts),
    );
    this.element.dataset.camera = name;
    this.#video.setAttribute("aria-label", `Live view of ${name}`);
    this.#setText("h2", name);
    this.#sight = new IntersectionObserver((entries) => (this.#inSight = entries.at(-1)?.isIntersecting ?? true));
    this.#sight.observe(this.element);
    this.#watchFrames();
  }

  #watchFrames() {
    if (!SEES_FRAMES) {
      this.#video.ontimeupdate = () => (this.#lastFrame = performance.now());
      return;
    }
    this.#video.requestVideoFrameCallback((_, { rtpTimestamp }) => {
      this.#watchFrames();
      this.#lastFrame = performance.now();
      if (!this.#session) return;
      this.element.dataset.state = "live";
      // A browser that hides the timestamp cannot match boxes to frames, so it asks for them drawn in.
      if (rtpTimestamp === undefined && !this.#session.annotated) {
        this.#wantsAnnotated = true;
        this.hangUp();
        return;
      }
      this.#shown = this.#session.annotated ? undefined : rtpTimestamp;
      this.#draw();
    });
  }

  #draw() {
    draw(this.#canvas, this.#shown === undefined ? null : this.#history.at(this.#shown), this.#zones);
  }

  /** @param {import("./overlay.js").Zone[]} zones this camera's */
  setZones(zones) {
    this.#zones = zones;
    this.#draw();
  }

  /** @param {Camera | null} camera */
  #showCounts(camera) {
    /** @type {["people" | "vest" | "no_vest" | "unknown", string][]} */
    const kinds = [
      ["people", camera?.people === 1 ? "person" : "people"],
      ["vest", "vest"],
      ["no_vest", "no vest"],
      ["unknown", "unknown"],
    ];
    kinds.forEach(([kind, word], i) => {
      this.#counts.children[i].className = camera?.[kind] ? `some ${kind}` : kind;
      setText(this.#counts.children[i], `${camera?.[kind] ?? "–"} ${word}`);
    });
  }

  /**
   * A slow camera's frame is still on screen when its own result comes, which then replaces the guess.
   * @param {import("./overlay.js").Result} result
   */
  addResult(result) {
    this.#history.add(result);
    if (this.#shown !== undefined) this.#draw();
  }

  /** @param {Camera} camera */
  update(camera) {
    this.#keepSession(camera);
    this.#showCounts(camera.online ? camera : null);
    const details = [
      `${camera.width}×${camera.height} ${CODECS[camera.codec] ?? camera.codec}`,
      `${camera.analysed_fps.toFixed(1)} fps analysed`,
    ];
    if (camera.decoder && camera.decoder !== "software") details.push(`decoded by ${camera.decoder}`);
    if (!camera.armed) details.push("disarmed");
    if (camera.picture) details.push(`${camera.picture} picture`);
    // Browsers take every pixel for square, so the shape comes from the daemon.
    if (camera.height > 0) this.element.style.setProperty("--shape", String(camera.width / camera.height));
    const reason = this.#session?.annotated;
    if (reason) details.push(reason === "requested" ? "boxes drawn in" : `encoded, as ${reason}`);
    this.#setText(".details", camera.online ? details.join(" · ") : "Not watching");

    if (!camera.online) {
      this.#show("offline", camera.error ? "Offline" : "Connecting to the camera…", camera.error ?? "");
    } else if (!camera.video) {
      this.#show("offline", "No video", "This camera is set to give out no pictures.");
    } else if (this.#session && performance.now() - this.#lastFrame < STALLED_MS) {
      this.#problem = "";
      this.#show("live", "", "");
    } else if (this.#problem) {
      this.#show("failed", "No live view", this.#problem);
    } else {
      this.#show("waiting", "Waiting for video…", "");
    }
  }

  /** Shows that nothing is known, because the daemon does not answer. */
  disconnect() {
    this.hangUp();
    this.#history.clear();
    this.#showCounts(null);
    this.#setText(".details", "");
    this.#show("offline", "No connection to hivis", "");
  }

  hangUp() {
    this.#session?.close();
    this.#session = null;
    this.#shown = undefined;
    this.#lastFrame = -Infinity;
  }

  /** The same as close. */
  remove() {
    this.close();
  }

  /** Stops the video for good, and takes the tile off the page. */
  close() {
    this.hangUp();
    this.#sight.disconnect();
    this.element.remove();
  }

  /**
   * Keeps a session open while the tile can be seen. One that is connected outlives the camera's own outages.
   * @param {Camera} camera
   */
  #keepSession(camera) {
    const now = performance.now();
    const wanted = camera.video && this.#inSight && !document.hidden;
    if (this.#session?.connected) this.#lastConnected = now;
    if (this.#session && now - this.#lastConnected > CONNECT_MS) {
      this.#problem = "WebRTC cannot connect. It needs UDP between this browser and the box.";
      this.hangUp();
    }
    if (!wanted || (camera.online && (camera.unplayable ?? "") !== this.#unplayable)) this.hangUp();
    if (this.#session || !wanted || !camera.online || now - this.#lastTry < RETRY_MS) return;

    const session = (this.#session = new Session());
    this.#unplayable = camera.unplayable ?? "";
    this.#lastTry = this.#lastConnected = now;
    const url = `whep/${encodeURIComponent(camera.name)}${this.#wantsAnnotated ? "?annotated=1" : ""}`;
    session.open(url, this.#video).catch((/** @type {Error} */ error) => {
      if (this.#session !== session) return;
      this.#problem = error.message;
      this.hangUp();
    });
  }

  /**
   * @param {"live" | "waiting" | "failed" | "offline"} state
   * @param {string} title
   * @param {string} cause
   */
  #show(state, title, cause) {
    this.element.dataset.state = state;
    this.#setText(".notice strong", title);
    this.#setText(".notice span", cause);
  }

  /**
   * @param {string} selector
   * @param {string} text
   */
  #setText(selector, text) {
    setText(this.element.querySelector(selector), text);
  }
}
