// Works out where the boxes are in a given video frame, and draws them.

/**
 * @typedef {[number, number, number, number]} Box
 * @typedef {{track: number, box: Box, vest: "vest" | "no_vest" | "unknown", velocity: [number, number]}} Person
 * @typedef {{camera: string, rtp: number, width: number, height: number, people: Person[]}} Result
 * @typedef {{name: string, rule: string, polygon?: number[][], trial?: boolean}} Zone
 */

const KEPT = 64;
const LONGEST_GUESS = 1; // seconds for which boxes move on at their speed
const STALE_AFTER = 3;

const STYLES = {
  vest: { text: "VEST", fill: "#3ddc84", ink: "#0a0e12" },
  no_vest: { text: "NO VEST", fill: "#e5323c", ink: "#fff" },
  unknown: { text: "?", fill: "#cbd5e1", ink: "#0a0e12" },
};

/**
 * Seconds from one RTP timestamp to another, right across the wrap at 2^32.
 * @param {number} from
 * @param {number} to
 */
function seconds(from, to) {
  return ((to - from) | 0) / 90000;
}

/** A camera's recent results. */
export class History {
  /** @type {Result[]} */
  #results = [];

  /** @param {Result} result */
  add(result) {
    this.#results = [...this.#results.slice(1 - KEPT), result];
  }

  clear() {
    this.#results = [];
  }

  /**
   * The people in the frame with this timestamp: as found if it was analysed, in between if the analysed frames on
   * both sides are known, and otherwise moved on at their speed.
   * @param {number} rtp
   * @returns {(Result & {age: number}) | null}
   */
  at(rtp) {
    const index = this.#results.findLastIndex((result) => seconds(result.rtp, rtp) >= 0);
    if (index < 0) return null;
    const before = this.#results[index];
    const after = this.#results.at(index + 1);
    const age = seconds(before.rtp, rtp);
    if (age > STALE_AFTER) return null;
    const people = before.people.map((person) => {
      const next = after?.people.find(({ track }) => track === person.track);
      const box = person.box.map((value, i) =>
        after && next
          ? value + ((next.box[i] - value) * age) / seconds(before.rtp, after.rtp)
          : value + person.velocity[i % 2] * Math.min(age, LONGEST_GUESS),
      );
      return { ...person, box: /** @type {Box} */ (box) };
    });
    return { ...before, people, age };
  }
}

/**
 * Draws on a canvas that lies over a video of the same size, whose picture is fitted inside it.
 * @param {HTMLCanvasElement} canvas
 * @param {Result | null} result
 * @param {Zone[]} zones
 */
export function draw(canvas, result, zones) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const density = window.devicePixelRatio;
  if (canvas.width !== Math.round(width * density) || canvas.height !== Math.round(height * density)) {
    canvas.width = Math.round(width * density);
    canvas.height = Math.round(height * density);
  }
  const context = canvas.getContext("2d");
  if (!context) return;
  context.setTransform(density, 0, 0, density, 0, 0);
  context.clearRect(0, 0, width, height);
  if (!result) return;

  const scale = Math.min(width / result.width, height / result.height);
  const origin = [(width - result.width * scale) / 2, (height - result.height * scale) / 2];
  const size = Math.round(Math.max(10, Math.min(15, height / 45)));
  context.font = `700 ${size}px system-ui, sans-serif`;
  context.textBaseline = "middle";
  context.lineWidth = 2;
  for (const { name, polygon } of zones) {
    if (!polygon) continue;
    const points = polygon.map(([x, y]) => [origin[0] + x * result.width * scale, origin[1] + y * result.height * scale]);
    context.strokeStyle = context.fillStyle = "#ffc24b";
    context.beginPath();
    for (const [x, y] of points) context.lineTo(x, y);
    context.closePath();
    context.stroke();
    context.fillText(name, points[0][0] + 4, points[0][1] + size);
  }
  /** @type {{text: string, style: typeof STYLES.vest, left: number, top: number, right: number}[]} */
  const labels = [];
  for (const person of result.people) {
    const [boxLeft, boxTop, boxRight, boxBottom] = person.box;
    if (boxRight < 0 || boxBottom < 0 || boxLeft > result.width || boxTop > result.height) continue; // walked out
    const [x1, y1, x2, y2] = person.box.map((value, i) => origin[i % 2] + value * scale);
    const style = STYLES[person.vest];
    context.strokeStyle = context.fillStyle = style.fill;
    context.setLineDash(person.vest === "unknown" ? [5, 4] : []);
    context.strokeRect(x1, y1, x2 - x1, y2 - y1);

    // In a group of far people, numbers would hide each other's verdicts.
    const numbered = `${style.text} #${person.track}`;
    const text = context.measureText(numbered).width <= x2 - x1 ? numbered : style.text;
    const labelWidth = context.measureText(text).width + 8;
    const left = Math.max(0, Math.min(x1 - 1, width - labelWidth));
    const top = Math.max(0, y1 - size - 5);
    labels.push({ text, style, left, top, right: left + labelWidth });
  }

  // Half hidden, NO VEST would read VEST. So labels never overlap, and those of violations come first.
  labels.sort((a, b) => Number(b.style === STYLES.no_vest) - Number(a.style === STYLES.no_vest));
  /** @type {typeof labels} */
  const drawn = [];
  for (const label of labels) {
    const { text, style, left, top, right } = label;
    if (drawn.some((other) => left < other.right && other.left < right && Math.abs(top - other.top) < size + 5)) {
      continue;
    }
    drawn.push(label);
    context.fillStyle = style.fill;
    context.fillRect(left, top, right - left, size + 5);
    context.fillStyle = style.ink;
    context.fillText(text, left + 4, top + size / 2 + 3);
  }
}
