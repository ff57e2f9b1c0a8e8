// A camera's still, and the zones that are drawn over it.

import { daemon } from "./daemon.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { cameraTitle, displayNameOf } from "./names.js";
import { layer, outline, place } from "./polygon.js";
import { emptyState } from "./widgets.js";
import { ruleTerm } from "./words.js";
import { whyOff } from "./zone-words.js";

/** @typedef {import("./types.js").Zone} Zone */

/**
 * @param {Zone[]} zones
 * @param {Zone | undefined} chosen
 */
export function outlines(zones, chosen) {
  const shapes = layer();
  for (const zone of zones) {
    const shape = shapes.appendChild(outline(zone.polygon, zone.rule));
    shape.classList.toggle("chosen", zone === chosen);
    shape.classList.toggle("whole", zone !== chosen && !zone.polygon);
    shape.classList.toggle("off", whyOff(zone) !== "");
  }
  const labels = zones.flatMap((zone) => {
    const { polygon } = zone;
    if (!polygon) return [];
    const name = displayNameOf(zone);
    const centre = [0, 1].map((axis) => polygon.reduce((sum, corner) => sum + corner[axis], 0) / polygon.length);
    const content = whyOff(zone) ? [icon("clock"), `${name} (off now)`] : [icon(ruleTerm(zone).icon), name];
    return place(h("span", "zone-label", content), centre);
  });
  return [shapes, ...labels];
}

/**
 * A still that is renewed now and then. Without one, zones are drawn on an empty area of the camera's shape.
 * @param {HTMLElement} stage
 * @param {string} name
 */
export async function showStill(stage, name) {
  const image = h("img", {
    alt: `The view of ${cameraTitle(name)}`,
    draggable: "false",
    src: `video/${encodeURIComponent(name)}/picture.jpg?width=1280#${Date.now()}`,
  });
  const loaded = await image.decode().then(
    () => true,
    () => false,
  );
  if (stage.dataset.camera !== name) return;
  const camera = daemon.cameras.find((known) => known.name === name);
  let why = camera?.streaming ? "None has come yet." : "The camera sends no video.";
  if (camera?.video === false) why = "This camera is set to give out none.";
  stage.firstElementChild?.replaceWith(loaded ? image : emptyState("offline", "No picture", why));
}
