// A record's page shows others' changes. An input that has the focus, or has been edited, gets a note instead.
import { grids, rowsOf } from "./grid/cells.js";
import { catchUpGrids } from "./grid/others.js";
import { firstControl } from "./inputs.js";
import { stayingSaved } from "./record-form.js";
import { showTimeline } from "../comments/timeline.js";
import { watch } from "../lib/live.js";
import { holdingStill, markChanged, morph } from "../lib/morph.js";

const main = document.getElementById("main");
const form = document.querySelector("[data-record-form]");
const holders = (root) => new Map([...root.querySelectorAll(".value-input")].map((holder) => [holder.dataset.key, holder]));
const fingerprints = ({ elements }) => new URLSearchParams(elements.seen.value);

function enteredIn(holder) {
  const inputs = [...holder.querySelectorAll("input, select, textarea")];
  return JSON.stringify(inputs.map(({ value, checked, validity }) => [value, checked, validity.badInput]));
}

// What each input held when it was drawn. A form that was refused holds edits from the start.
const wasRefused = form?.querySelector(".field-error:not(:empty), .notice-bad");
const untouched = new WeakMap(form && !wasRefused ? [...holders(form).values()].map((holder) => [holder, enteredIn(holder)]) : []);
let latest;

function showInputs() {
  const [seen, now, fresh] = [fingerprints(form), fingerprints(latest), holders(latest)];
  let isBehind = false;
  for (const [key, holder] of holders(form)) {
    if (!fresh.has(key) || seen.get(key) === now.get(key)) {
      holder.querySelector("[data-local]")?.remove();
    } else if (holder.contains(document.activeElement) || untouched.get(holder) !== enteredIn(holder)) {
      tellOf(holder, fresh.get(key));
      isBehind = true;
    } else {
      const drawn = document.importNode(fresh.get(key), true);
      holder.replaceWith(drawn);
      untouched.set(drawn, enteredIn(drawn));
      seen.set(key, now.get(key));
      markChanged(drawn);
    }
  }
  form.elements.seen.value = seen;
  // From an earlier version, saving a value that someone else has changed asks first.
  if (!isBehind) form.elements.version.value = latest.elements.version.value;
}

function tellOf(holder, fresh) {
  const control = firstControl(fresh);
  const value = fresh.querySelector(".chip, [type=checkbox], [type=file]") ? "" : (control.selectedOptions?.[0]?.text ?? control.value);
  const text = `Someone else has changed this meanwhile${value ? `, to “${value.length > 80 ? `${value.slice(0, 80)}…` : value}”` : ""}.`;
  let note = holder.querySelector("[data-local]");
  if (!note) {
    note = Object.assign(document.createElement("div"), { className: "notice notice-warn mt-1 mb-0", role: "status" });
    note.dataset.local = "";
    holder.querySelector(".field").append(note);
  }
  if (note.textContent !== text) note.textContent = text;
}

const update = () => holdingStill(main, form.contains(document.activeElement) ? document.activeElement : undefined, () => stayingSaved(showInputs));

watch("record", () => ({ of: main.dataset.subject, ids: grids().flatMap(rowsOf).map((row) => row.dataset.id) }), async ({ page }) => {
  const fresh = await page();
  document.title = fresh.title;
  for (const part of [".crumbs h1", "#record-state", "#record-facts", form ? "form .facts-values" : ".record > div > .facts-values"]) {
    const [shown, drawn] = [document, fresh].map((root) => root.querySelector(part));
    if (shown && drawn) morph(shown, drawn);
  }
  latest = form && fresh.querySelector("[data-record-form]");
  if (latest) update();
  await showTimeline(fresh);
  return catchUpGrids(fresh);
});

// Not while a button is held down: the note that goes would move what is being clicked.
for (const type of ["keyup", "click"]) document.addEventListener(type, () => latest && form.querySelector("[data-local]") && update());
