// The tab of privacy: what the cameras keep and blur, and when it is deleted.

import { get, hasStatus, ifVersion, path, send } from "./api.js";
import { isHub } from "./daemon.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { icon } from "./icons.js";
import { BLUR, BLUR_HELP, BLUR_LABEL, EVIDENCE, EVIDENCE_LABEL, privacyText } from "./privacy-words.js";
import { selectControl } from "./settings-controls.js";
import { explainRefusal, formFooter, statusLine } from "./settings-form.js";
import { entryRow } from "./settings-list.js";
import { actions, button, card, confirmed, setChoices, toast } from "./widgets.js";

/**
 * @typedef {import("./settings-types.js").Settings} Settings
 * @typedef {import("./settings-controls.js").Control} Control
 */

/** @type {Record<string, string>} */
const STRICT = { evidence: "snapshot", blur: "heads", delete_evidence_after: "72h", delete_after: "30d" };

/**
 * Orders the values of one key: the stricter a value is, the larger the result.
 * @param {string} key
 * @param {unknown} value
 */
function strictness(key, value) {
  const choices = { evidence: EVIDENCE, blur: BLUR }[key];
  if (choices) return choices.findIndex(([choice]) => choice === value);
  const age = String(value);
  return age === "never" ? -Infinity : -parseInt(age) * (age.endsWith("d") ? 24 : 1);
}

/**
 * @param {string} name
 * @param {string} label
 */
function ageControl(name, label) {
  const amount = h("input", { type: "number", name, min: 1, placeholder: "No limit", "aria-label": label });
  const unit = h("select", { name: `${name}_unit`, "aria-label": "Unit" });
  return {
    label,
    element: h("fieldset", "", h("legend", "", label), h("div", "pair", amount, unit)),
    get: () => (amount.value ? `${amount.valueAsNumber}${unit.value}` : "never"),
    /** @param {string} age such as 72h, 30d or never */
    set(age) {
      amount.value = age === "never" ? "" : String(parseInt(age));
      const units = /** @type {[string, string][]} */ (Object.entries({ h: "hours", d: "days" }));
      setChoices(unit, units, age.endsWith("h") ? "h" : "d");
    },
  };
}

/**
 * Lists the cameras that these choices do not fully decide, so that nobody takes them to be covered.
 * @param {Settings} settings
 */
function exceptions({ cameras, camera_defaults: defaults }) {
  const own = cameras.filter(({ keys, problem }) => !problem && ("evidence" in keys || "blur" in keys));
  const rows = own.map((entry) => {
    const { href, locked } = entryRow("cameras", entry);
    const about = `${privacyText({ ...defaults, ...entry.keys })}${locked ? " · in the configuration file" : ""}`;
    const title = h("strong", "", h("bdi", "", entry.keys.display_name || entry.name));
    return h("li", "", h("a", { href }, h("span", "", title, h("small", "", about))));
  });
  const summary = h("summary", "", `${count(own.length, "camera has its", "cameras have their")} own choices`);
  return own.length > 0 && h("details", { open: own.length <= 3 }, summary, h("ul", "rows", rows));
}

/**
 * @param {Settings} settings
 * @param {() => Promise<void>} saved
 */
function privacyForm(settings, saved) {
  const { privacy } = settings;
  /** @type {Record<string, Control>} */
  const controls = {
    evidence: selectControl("evidence", EVIDENCE_LABEL, EVIDENCE),
    blur: selectControl("blur", BLUR_LABEL, BLUR, undefined, BLUR_HELP),
    delete_evidence_after: ageControl("delete_evidence_after", "Delete pictures and clips after"),
    delete_after: ageControl("delete_after", "Delete incidents and their notes after"),
  };
  for (const [key, control] of Object.entries(controls)) control.set(privacy[key]);
  const status = statusLine();
  const unlocked = Object.keys(controls).filter((key) => !privacy.locked.includes(key));
  const changed = () => unlocked.filter((key) => controls[key].get() !== privacy[key]);

  /** It makes no choice less strict than it is. */
  function chooseStrict() {
    for (const key of unlocked) {
      if (strictness(key, STRICT[key]) > strictness(key, controls[key].get())) controls[key].set(STRICT[key]);
    }
    status.good("The strict choices are filled in. Check them, and save.");
  }

  /** @param {SubmitEvent} event */
  async function save(event) {
    event.preventDefault();
    const keys = Object.fromEntries(changed().map((key) => [key, controls[key].get()]));
    const deletes = changed().some(
      (key) => key.startsWith("delete_") && strictness(key, keys[key]) > strictness(key, privacy[key]),
    );
    const consequence = "What is already older is deleted now, unless it is held. That cannot be undone.";
    if (deletes && !(await confirmed("Keep records for less time?", consequence, "Save and delete"))) return;
    element.inert = true;
    try {
      await send("PATCH", path("settings", "privacy"), keys, ifVersion(privacy));
      Object.assign(privacy, keys);
      toast("good", "The privacy settings are saved.");
      await saved();
    } catch (error) {
      const outdated = hasStatus(error, 412) && "Someone else has changed these settings. Reload the page.";
      status.bad(`Not saved. ${outdated || explainRefusal(error, controls)}`);
    }
    element.inert = false;
  }

  /** @param {string} key */
  function shown(key) {
    if (unlocked.includes(key)) return controls[key].element;
    const why = h("small", "", icon("lock"), " The configuration file sets this.");
    return h("fieldset", { disabled: true }, controls[key].element, why);
  }

  const offer = card(
    "For a works council or a data protection officer",
    h("p", "quiet", "No clips, heads blurred, pictures deleted after 72 hours, and incidents after 30 days."),
    actions(button("Use the strict choices", "lock", chooseStrict)),
  );
  offer.classList.add("offer");
  const otherwise = `Without them, records stay for ${count(settings.keep_days, "day")} of running.`;
  const element = h(
    "form",
    { class: "settings-form halves", onsubmit: save },
    !isHub() && offer,
    !isHub() &&
      card(
        "Cameras",
        h("p", "quiet", "For the cameras added here, now and later. Each can also have its own choices, and masks."),
        shown("evidence"),
        shown("blur"),
        exceptions(settings),
      ),
    card(
      "Deletion",
      h("p", "quiet", `These limits go by the calendar. ${otherwise}`),
      shown("delete_evidence_after"),
      shown("delete_after"),
    ),
    formFooter(status.element, h("button", "button primary", "Save")),
  );
  return { element, unsaved: () => changed().length > 0 };
}

const load = () => get(path("settings"));

/** @type {import("./settings-types.js").Tab} */
export const privacyTab = {
  title: "Privacy",
  load,
  /** @param {Settings} settings */
  show(settings) {
    const renew = async () => build(await load());
    let shown = JSON.stringify(settings);
    let form = privacyForm(settings, renew);
    const element = h("div", "", form.element);
    /** @param {Settings} latest */
    function build(latest) {
      shown = JSON.stringify(latest);
      form = privacyForm(latest, renew);
      fill(element, form.element);
    }
    return {
      element,
      unsaved: () => form.unsaved(),
      // This form is also where the choices in force are read, so it must not go on showing old ones.
      follow(latest) {
        const inUse = form.unsaved() || element.contains(document.activeElement);
        if (!inUse && JSON.stringify(latest) !== shown) build(latest);
      },
    };
  },
};
