// A bare wall of the daemon's tiles, and the means to spoil its network and to read its pictures.

/**
 * @param {{only?: string[], columns?: number, blocked?: string, codec?: string}} options
 * blocked matches the daemon's candidates that a firewall would stop, and codec is the only one to offer.
 */
// eslint-disable-next-line no-unused-vars -- the tests call it
async function showWall({ only, columns = 1, blocked, codec }) {
  const wall = { tiles: new Map(), peers: [], blocked, started: performance.now(), firstLive: new Map() };

  window.RTCPeerConnection = class extends RTCPeerConnection {
    addTransceiver(...args) {
      const transceiver = super.addTransceiver(...args);
      const { codecs } = RTCRtpReceiver.getCapabilities("video");
      if (codec) transceiver.setCodecPreferences(codecs.filter(({ mimeType }) => mimeType === codec));
      wall.peers.push(this);
      return transceiver;
    }
    setRemoteDescription({ type, sdp }) {
      if (wall.blocked) sdp = sdp.replace(new RegExp(`a=candidate:.* (${wall.blocked}) .*\r\n`, "g"), "");
      return super.setRemoteDescription({ type, sdp });
    }
  };

  const add = (tag, properties) => document.head.appendChild(Object.assign(document.createElement(tag), properties));
  history.replaceState(null, "", "/");
  for (const href of ["/page/style.css", "/page/tile.css"]) {
    await new Promise((onload) => add("link", { rel: "stylesheet", href, onload }));
  }
  const grid = document.createElement("div");
  Object.assign(grid.style, { display: "grid", gap: "12px", padding: "12px" });
  grid.style.gridTemplateColumns = `repeat(${columns}, minmax(0, 1fr))`;
  document.body.replaceChildren(grid);

  const { Tile } = await import("/page/tile.js");
  const events = new EventSource("/api/v1/events");
  events.addEventListener("status", ({ data }) => {
    for (const camera of JSON.parse(data).cameras.filter(({ name }) => only?.includes(name) ?? true)) {
      if (!wall.tiles.has(camera.name)) {
        wall.tiles.set(camera.name, new Tile(camera.name));
        grid.append(wall.tiles.get(camera.name).element);
      }
      wall.tiles.get(camera.name).update(camera);
    }
  });
  events.addEventListener("overlay", ({ data }) => {
    const result = JSON.parse(data);
    wall.tiles.get(result.camera)?.addResult(result);
  });
  addEventListener("pagehide", () => {
    events.close(); // or the page would keep one of the six connections, from the browser's history
    wall.tiles.forEach((tile) => tile.close());
  });
  new MutationObserver((changes) => {
    for (const { camera, by } of changes.map(({ target }) => target.dataset)) {
      const key = `${camera} ${by}`;
      if (by && !wall.firstLive.has(key)) wall.firstLive.set(key, performance.now() - wall.started);
    }
  }).observe(grid, { subtree: true, attributeFilter: ["data-by"] });

  const part = (name, selector) => wall.tiles.get(name).element.querySelector(selector);

  /** The part of a tile that shows a picture, if any does. */
  wall.visible = (name) =>
    [part(name, "video"), part(name, ".tile-still")].find((layer) => getComputedStyle(layer).opacity !== "0");

  /** Reads the walk's frame number, and the grey in the top left corner, off a video or a canvas. */
  const reader = new OffscreenCanvas(32, 36).getContext("2d", { willReadFrequently: true });
  wall.read = (layer) => {
    reader.drawImage(layer, 0, 0, 32, 36);
    const { data } = reader.getImageData(0, 0, 32, 36);
    const grey = (x, y) => data[4 * (32 * y + x) + 1];
    const number = [0, 1, 2, 3, 4, 5, 6, 7].reduce((sum, bit) => sum + (Number(grey(4 * bit + 2, 34) > 55) << bit), 0);
    return { number, corner: grey(2, 2) };
  };

  wall.protocol = async () => {
    const stats = await wall.peers.at(-1).getStats();
    const pair = stats.get([...stats.values()].find(({ type }) => type === "transport")?.selectedCandidatePairId);
    return stats.get(pair?.remoteCandidateId)?.protocol;
  };

  /** Notes every picture that the tiles show for a while: when, and if asked, which it is and where its box is. */
  wall.record = async (ms, reading) => {
    const shown = [];
    let box = null;
    let recording = true;
    const note = async (name, layer, at) => {
      await null; // the tile draws its boxes first
      if (!recording || wall.visible(name) !== layer) return;
      const middle = box === null ? null : box / layer.clientWidth;
      shown.push({ name, at: performance.timeOrigin + at, middle, number: reading ? wall.read(layer).number : 0 });
    };
    const { rect } = Path2D.prototype;
    Path2D.prototype.rect = function (x, y, width, height) {
      box = x + width / 2;
      rect.call(this, x, y, width, height);
    };
    const { transferFromImageBitmap } = ImageBitmapRenderingContext.prototype;
    ImageBitmapRenderingContext.prototype.transferFromImageBitmap = function (picture) {
      transferFromImageBitmap.call(this, picture);
      const { camera } = this.canvas.closest(".tile").dataset;
      if (picture) requestAnimationFrame(() => note(camera, this.canvas, performance.now()));
    };
    for (const name of wall.tiles.keys()) {
      const video = part(name, "video");
      const watch = () =>
        video.requestVideoFrameCallback((_, { expectedDisplayTime }) => {
          if (recording) watch();
          note(name, video, expectedDisplayTime);
        });
      watch();
    }
    await new Promise((resolve) => setTimeout(resolve, ms));
    recording = false;
    return shown;
  };
  return wall;
}
