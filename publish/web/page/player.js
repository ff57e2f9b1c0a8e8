// Keeps a camera's present picture on screen: by WebRTC when that gives it, and by stills whenever it does not.

import { seconds } from "./overlay.js";
import { Stills } from "./stills.js";
import { Session } from "./whep.js";

const TICK_MS = 100;
const GAP_MS = 1500; // in the video, before stills fill in
const STALLED_MS = 3000;
const GIVE_UP_MS = 8000; // on a session that gives no picture
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 60000;
const LONGEST_LAG_MS = 2000; // of the video, behind the analysis or in the browser
const WIDEST_STILL = 1280;
const UNREACHABLE = "WebRTC cannot connect";
const NO_KEYFRAME = "WebRTC is waiting for a keyframe";
const BEHIND = "WebRTC falls behind";
const SEES_FRAMES = "requestVideoFrameCallback" in HTMLVideoElement.prototype;

/** A player runs from when it is made until it is closed. */
export class Player {
  #name;
  #video;
  #canvas;
  #onChange;
  #timer;
  #callback = 0;
  #started = performance.now();

  /** @type {Session | null} */
  #session = null;
  #wantsAnnotated = new URLSearchParams(location.search).get("annotated") === "1" || !SEES_FRAMES;
  #opened = 0;
  #nextTry = 0;
  #retryMs = FIRST_RETRY_MS;
  #lastVideo = -Infinity;
  #problem = "";
  /** @type {Stills | null} */
  #stills = null;
  /** @type {{by: "webrtc" | "http", rtp: number | undefined, at: number} | null} */
  #shown = null;
  #analysed = { rtp: 0, at: -Infinity };

  /**
   * @param {string} name
   * @param {HTMLVideoElement} video
   * @param {HTMLCanvasElement} canvas for stills
   * @param {() => void} onChange is called for each picture, and now and then
   */
  constructor(name, video, canvas, onChange) {
    this.#name = encodeURIComponent(name);
    this.#video = video;
    this.#canvas = canvas;
    this.#onChange = onChange;
    if (SEES_FRAMES) this.#watchFrames();
    else video.ontimeupdate = () => this.#videoShows({});
    this.#fillIn(); // first, since a still takes one request, and WebRTC several round trips
    this.#keepSession(this.#started);
    this.#timer = setInterval(() => this.#tick(), TICK_MS);
  }

  /** How the picture on screen came, and its RTP timestamp. It is null unless that picture is of the present. */
  get live() {
    return this.#shown && performance.now() - this.#shown.at < STALLED_MS ? this.#shown : null;
  }

  /** Whether a picture is overdue. */
  get stalled() {
    return !this.live && (this.#shown !== null || performance.now() - this.#started > GIVE_UP_MS);
  }

  /** Why the boxes are drawn into the picture on screen, or "" if they are not. */
  get annotated() {
    return this.live?.by === "webrtc" ? (this.#session?.annotated ?? "") : "";
  }

  /** Why stills are shown. It is "" for the moment that WebRTC takes to start. */
  get whyStills() {
    if (this.live?.by !== "http") return "";
    if (this.#problem || performance.now() - this.#started < STALLED_MS) return this.#problem;
    return this.#session?.connected ? NO_KEYFRAME : UNREACHABLE;
  }

  /** Why not even stills come, if that is known. */
  get whyNothing() {
    return this.#stills?.problem ?? "";
  }

  /** @param {number} rtp of a frame that has just been analysed, by which a video that lags is known */
  analysed(rtp) {
    this.#analysed = { rtp, at: performance.now() };
  }

  close() {
    clearInterval(this.#timer);
    if (SEES_FRAMES) this.#video.cancelVideoFrameCallback(this.#callback);
    this.#video.ontimeupdate = null;
    this.#hangUp();
    this.#stills?.close();
    this.#canvas.getContext("bitmaprenderer")?.transferFromImageBitmap(null);
  }

  #tick() {
    const now = performance.now();
    this.#keepSession(now);
    if (now - this.#lastVideo > GAP_MS) this.#fillIn();
    this.#onChange();
  }

  #fillIn() {
    const width = () => Math.min(WIDEST_STILL, Math.round(this.#canvas.clientWidth * devicePixelRatio) || 1);
    const url = () => `video/${this.#name}/picture.jpg?width=${width()}`;
    this.#stills ??= new Stills(url, (still) => this.#showStill(still));
  }

  /** @param {number} now */
  #keepSession(now) {
    if (this.#session?.ended) {
      this.#fail(this.#lastVideo > this.#opened ? "WebRTC was cut off" : UNREACHABLE);
    } else if (this.#session && now - Math.max(this.#opened, this.#lastVideo) > GIVE_UP_MS) {
      // A new session starts from the last keyframe, which mends a video that has lost its place. A camera that
      // gives no stills either is not the session's fault.
      if (!this.#session.connected) this.#fail(UNREACHABLE);
      else if (this.live) this.#fail(this.#problem === BEHIND ? BEHIND : NO_KEYFRAME);
      else this.#opened = now;
    }
    if (this.#session || now < this.#nextTry) return;
    const session = (this.#session = new Session());
    this.#opened = now;
    session.open(`whep/${this.#name}`, this.#wantsAnnotated, this.#video).catch((/** @type {Error} */ error) => {
      if (this.#session === session) this.#fail(error.message);
    });
  }

  /** @param {string} problem */
  #fail(problem) {
    this.#problem = problem;
    this.#nextTry = performance.now() + this.#retryMs;
    this.#retryMs = Math.min(2 * this.#retryMs, LONGEST_RETRY_MS);
    this.#hangUp();
  }

  #hangUp() {
    this.#session?.close();
    this.#session = null;
    this.#video.srcObject = null;
    this.#videoIsPast();
  }

  #videoIsPast() {
    this.#lastVideo = -Infinity;
    if (this.#shown?.by === "webrtc") this.#shown = null;
  }

  #watchFrames() {
    this.#callback = this.#video.requestVideoFrameCallback((_, frame) => {
      this.#watchFrames();
      this.#videoShows(frame);
      this.#onChange();
    });
  }

  /** @param {{rtpTimestamp?: number, receiveTime?: number}} frame */
  #videoShows({ rtpTimestamp: rtp, receiveTime }) {
    const now = performance.now();
    if (!this.#session) return;
    if (rtp === undefined && !this.#session.annotated) {
      // A browser that hides the timestamp cannot match boxes to frames, so it asks for them drawn in.
      this.#wantsAnnotated = true;
      this.#hangUp();
    } else if (rtp !== undefined && rtp % 2 === 1) {
      this.#videoIsPast(); // the daemon gives odd timestamps to what it replays
    } else if (now - (receiveTime ?? now) > LONGEST_LAG_MS || (rtp !== undefined && this.#lags(rtp, now))) {
      this.#problem = BEHIND;
      this.#videoIsPast();
    } else {
      this.#shown = { by: "webrtc", rtp, at: now };
      this.#lastVideo = now;
      this.#problem = "";
      this.#retryMs = FIRST_RETRY_MS;
      this.#stills?.close();
      this.#stills = null;
    }
  }

  /**
   * @param {number} rtp
   * @param {number} now
   */
  #lags(rtp, now) {
    return now - this.#analysed.at < STALLED_MS && 1000 * seconds(rtp, this.#analysed.rtp) > LONGEST_LAG_MS;
  }

  /** @param {import("./stills.js").Still} still */
  #showStill({ picture, rtp, ageMs }) {
    if (rtp === this.#shown?.rtp) return picture.close(); // the one at which the video stopped
    Object.assign(this.#canvas, { width: picture.width, height: picture.height });
    this.#canvas.getContext("bitmaprenderer")?.transferFromImageBitmap(picture);
    this.#shown = { by: "http", rtp, at: performance.now() - ageMs };
    this.#onChange();
  }
}
