// The API's terms in plain words.

import { cameraTitle, zoneTitle } from "./names.js";
import { VEST, capitalised, iconOf, itemOfKind, phraseOf, requiredBy, titleOf, titlesOf } from "./ppe.js";

/** @typedef {{text: string, icon: import("./icons.js").Icon, tone: "good" | "warn" | "bad" | "plain"}} Term */

/** The kinds of incident that are not about an item of PPE. @type {Record<string, Term>} */
export const KINDS = {
  keep_out: { text: "Keep-out breach", icon: "barred", tone: "bad" },
  camera_offline: { text: "Camera offline", icon: "offline", tone: "warn" },
  camera_unclear: { text: "Camera unclear", icon: "hidden", tone: "warn" },
};

/**
 * @param {string} kind
 * @returns {Term}
 */
export function kindTerm(kind) {
  const item = itemOfKind(kind);
  return item ? { text: `No ${titleOf(item)}`, icon: iconOf(item), tone: "bad" } : term(KINDS, kind);
}

/** @type {Record<string, Term>} */
export const REVIEWS = {
  new: { text: "To review", icon: "dot", tone: "warn" },
  acknowledged: { text: "Acknowledged", icon: "tick", tone: "good" },
  false_alert: { text: "False alert", icon: "cross", tone: "plain" },
};

/** @type {Record<string, Term & {help: string}>} */
export const RULES = {
  vest: { text: "PPE required", icon: "vest", tone: "warn", help: "Alerts on anyone here who lacks a chosen item." },
  keep_out: { text: "Keep out", icon: "barred", tone: "bad", help: "Alerts on anyone here, whatever they wear." },
  waive: {
    text: "No PPE needed",
    icon: "walkway",
    tone: "good",
    help: "As on a visitors' walkway. People still count, and keep-out zones hold.",
  },
  ignore: { text: "Ignore", icon: "hidden", tone: "plain", help: "Overlooks anyone here, as on a poster." },
};

/**
 * A zone's rule, with the items that it requires.
 * @param {{rule: string, require?: string[]}} zone
 * @returns {Term}
 */
export function ruleTerm(zone) {
  const items = requiredBy(zone);
  if (items.length === 0) return term(RULES, zone.rule);
  const icon = items.length === 1 ? iconOf(items[0]) : "shield";
  return { ...RULES.vest, icon, text: `${capitalised(titlesOf(items))} required` };
}

/** Why an incident ended. @type {Record<string, string>} */
export const ENDINGS = {
  left: "They left",
  vest_on: "They put a vest on",
  camera_lost: "The video stopped",
  shutdown: "hivis was stopped",
  crash: "hivis stopped unexpectedly",
  disarmed: "The zone was no longer active",
  recovered: "The camera recovered",
  reconfigured: "Its zone or its camera was changed",
};

/** @param {{kind: string, reason?: string}} incident */
export function endingOf({ kind, reason = "" }) {
  const item = itemOfKind(kind);
  return item && reason === `${item}_on` ? `They put ${phraseOf(item)} on` : (ENDINGS[reason] ?? reason);
}

/** Why a zone cannot raise its alert, and what follows from it. @type {Record<string, Term & {help: string}>} */
export const REASONS = {
  disarmed: { text: "Disarmed", icon: "barred", tone: "plain", help: "A command has switched its alerts off." },
  outside_schedule: { text: "Outside the schedule", icon: "clock", tone: "plain", help: "It is not in force now." },
  ignored: { text: "Ignored", icon: "hidden", tone: "plain", help: "An ignore zone covers all of it." },
  waived: { text: "PPE waived", icon: "walkway", tone: "plain", help: "A zone that needs no PPE covers all of it." },
  models_loading: { text: "Models loading", icon: "clock", tone: "warn", help: "Nothing is analysed until then." },
  detector_failed: { text: "Detector failing", icon: "bad", tone: "bad", help: "Nobody is being detected." },
  starting: { text: "Starting", icon: "clock", tone: "warn", help: "The first picture has not been analysed yet." },
  camera_offline: { text: "Camera offline", icon: "offline", tone: "bad", help: "No video arrives." },
  frozen: { text: "Frozen picture", icon: "warning", tone: "bad", help: "Who is there now is not known." },
  covered: { text: "Covered picture", icon: "warning", tone: "bad", help: "Who is there now is not known." },
  stalled: { text: "Stalled", icon: "warning", tone: "bad", help: "No frame has been analysed for some seconds." },
  too_slow: { text: "Too few frames", icon: "warning", tone: "warn", help: "Someone who walks may be missed." },
  infrared: { text: "Infrared picture", icon: "hidden", tone: "warn", help: "PPE cannot be judged without colour." },
  classifier_failed: { text: "Vest classifier failing", icon: "bad", tone: "bad", help: "Vests are not being judged." },
  classifier_slow: { text: "Vest classifier slow", icon: "clock", tone: "warn", help: "A short breach may be missed." },
  classifier_loading: { text: "Vest classifier loading", icon: "clock", tone: "warn", help: "No verdict comes yet." },
};

/** @param {string} item */
const notChecked = (item) => `Nobody is being checked for ${phraseOf(item)}.`;

/**
 * Why a zone cannot alert. REASONS has the vest's words, which this changes for any other item.
 * @param {string} reason
 * @param {string} item
 * @returns {Term & {help: string}}
 */
export function reasonTerm(reason, item = VEST) {
  const words = { help: "", ...term(REASONS, reason) };
  if (item === VEST || !reason.startsWith("classifier_")) return words;
  const text = words.text.replace("Vest", () => capitalised(titleOf(item)));
  return { ...words, text, help: reason === "classifier_failed" ? notChecked(item) : words.help };
}

/** The item besides the vest that a model is for, or nothing. @param {string} name as in faults and in the system */
export const itemOfModel = (name = "") => (name.startsWith("ppe:") ? name.slice("ppe:".length) : "");

/** What each fault is, and what follows from it. @type {Record<string, [string, string]>} */
const FAULTS = {
  camera_offline: ["Camera offline", "It sends no video. Check its power, network and login."],
  camera_picture: ["Poor picture", "People may be missed. Check the lens and the light."],
  camera_slow: ["Too few frames", "Someone who walks may be missed."],
  clip_stream_offline: ["Clip stream offline", "Clips are made from the analysed stream meanwhile."],
  detail_stream_unused: ["Sharper stream not in use", "Far people may be missed, or not judged."],
  overloaded: ["Too much to analyse", "Frames are skipped. Lower the cameras' fps, or use smaller streams."],
  models_loading: ["Getting ready", "Nothing is analysed until the models have loaded."],
  inference_failed: ["Analysis has stopped", "Nobody is being detected."],
  model_slow: ["A model is slow", "Alerts that need it come late."],
  model_misread: ["The detector may be misread", "People may be missed. Check that they get boxes on the live view."],
  gpu_unused: ["The GPU is not in use", "Analysis is slower than it could be."],
  broker_offline: ["The MQTT broker is unreachable", "Alerts wait, and are sent when it is back."],
  embedded_broker: ["The built-in broker is not running", "Nothing is published over MQTT."],
  storage: ["Trouble with storage", "Alerts go on, but records or evidence may be lost."],
  retention_waiting: ["Deleting waits for the clock", "Time for which the box was off does not count yet. Check NTP."],
  webhook_failing: ["A webhook is failing", "Its alerts wait, and are tried again."],
  destination_failing: ["A destination is failing", "Its alerts come late or incomplete. Check its settings."],
  messages_set_aside: ["Messages were refused", "Nobody got them. An admin can send them again."],
  filter_unmatched: ["A destination names a missing camera or zone", "It may get fewer alerts than it should."],
  evidence_failed: ["Evidence was not saved", "Some incidents lack a picture or a clip."],
  zones_unread: ["The drawn zones cannot be read", "Only the configuration file's zones are in use."],
  shift_missing: ["A zone names a shift that is gone", "Change the hours of the zone, or restore the shift."],
  output_failing: ["A light or a horn cannot be switched", "It may show the wrong state. hivis keeps trying."],
  settings_unused: ["A setting made on this page is not in use", "A camera or a destination may be missing."],
  reload_failed: ["The new configuration was refused", "The earlier one is still running."],
  restart_needed: ["A restart is needed", "Some changed settings do not apply until then."],
  stalled: ["Analysis is stuck", "Nobody is being detected. A service restarts by itself."],
  name_used_twice: ["A name is used twice", "The topics of two boxes are mixed. Give one of them another name."],
  node_silent: ["A box has gone silent", "Its time counts as not watched. Check its power and its network."],
  node_not_reporting: ["A box sends no records", "Its time counts as not watched."],
  erasures_missed: ["Erasures were missed", "The hub may still have incidents that their node has erased."],
  access: ["Trouble with access", "People may be unable to log in or connect."],
  login_off: ["The login can be bypassed", "Anyone who comes through a proxy or a forwarded port may be an admin."],
};

// These say nothing of the detector, which may have failed too.
const VESTS_FAILED = ["A model has failed", "Vests are not being judged. Keep-out zones do not need this model."];
const EXTRA_FAILED = ["An extra classifier has failed", "Its labels are missing. No alert needs them."];

/** @param {import("./types.js").Fault} fault */
export const isClassifierFailure = ({ code, subject }) =>
  code === "inference_failed" && Boolean(subject) && subject !== "detector";

/** @param {string} code */
const codeAsText = (code) => code.charAt(0).toUpperCase() + code.slice(1).replaceAll("_", " ");

/** @param {import("./types.js").Fault} fault */
export function explain(fault) {
  const { code, subject } = fault;
  const item = itemOfModel(subject);
  if (item && isClassifierFailure(fault)) {
    const title = `The ${titleOf(item)} classifier has failed`;
    return { title, consequence: `${notChecked(item)} No other alert needs this model.` };
  }
  const ofClassifier = subject === "classifier" ? VESTS_FAILED : EXTRA_FAILED;
  const [title, consequence] = isClassifierFailure(fault) ? ofClassifier : (FAULTS[code] ?? [codeAsText(code), ""]);
  const about = subject && /^(camera|clip|evidence)_|^stalled$/.test(code) ? cameraTitle(subject) : subject;
  return { title: about ? `${title}: ${about}` : title, consequence };
}

/**
 * @param {Record<string, Term>} terms
 * @param {string} code
 * @returns {Term}
 */
export const term = (terms, code) => terms[code] ?? { text: codeAsText(code), icon: "dot", tone: "plain" };

/**
 * @param {{
 *   camera: string, zone: string, camera_display_name?: string, zone_display_name?: string, node?: string, site?: string,
 * }} place
 */
export function placeName(place) {
  const own = cameraTitle(place.camera, place.camera_display_name);
  // A hub's box that has never reported has one place, with no camera.
  const camera = place.site ? `${place.node} · ${own || "nothing reported"}` : own;
  return place.zone ? `${camera} · ${zoneTitle(place.camera, place.zone, place.zone_display_name)}` : camera;
}

/** @param {Record<string, Term>} terms @returns {[string, string][]} */
export const choicesOf = (terms) => Object.entries(terms).map(([code, { text }]) => [code, text]);
