// Plays one camera by WHEP.

export class Session {
  #peer = new RTCPeerConnection();
  #abort = new AbortController();
  /** @type {URL | null} */
  #location = null;

  /** Why the boxes are drawn into the video, or "" if the page has to draw them. */
  annotated = "";

  /**
   * @param {string} url
   * @param {HTMLVideoElement} video
   */
  async open(url, video) {
    this.#peer.addTransceiver("video", { direction: "recvonly" });
    this.#peer.ontrack = ({ track }) => {
      video.srcObject = new MediaStream([track]);
    };
    // The server learns our addresses from our own checks, so the offer need not wait for candidates.
    await this.#peer.setLocalDescription();
    const response = await fetch(url, {
      method: "POST",
      headers: { "Content-Type": "application/sdp" },
      body: this.#peer.localDescription?.sdp,
      signal: this.#abort.signal,
    });
    const body = await response.text();
    if (response.status !== 201) throw new Error(body.trim() || response.statusText);
    this.#location = new URL(response.headers.get("Location") ?? "", response.url);
    this.annotated = response.headers.get("Hivis-Annotated") ?? "";
    await this.#peer.setRemoteDescription({ type: "answer", sdp: body });
  }

  get connected() {
    return this.#peer.connectionState === "connected";
  }

  close() {
    this.#abort.abort();
    this.#peer.close();
    // If this does not arrive, the server times the session out.
    if (this.#location) fetch(this.#location, { method: "DELETE", keepalive: true }).catch(() => {});
    this.#location = null;
  }
}
