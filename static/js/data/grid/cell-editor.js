// The small form over a cell. It is fetched each time, so it starts from the value as it is now.
// Tab and a click elsewhere save in the background, so that typing goes on at once.
import { gridOf, headingOf } from "./cells.js";
import { redraw } from "./rows.js";
import { inOrder } from "./saving.js";
import { remember } from "./undo.js";
import { addressOf, forgetUnsaved, keepUnsaved, unsavedIn } from "./unsaved-cells.js";
import { contentsOf, firstControl, isComplete, pickTypedNames } from "../inputs.js";
import { getJson } from "../../lib/http.js";
import { areKeysHeld, holdingKeys, isCharacter, press } from "../../lib/type-ahead.js";
import { toast } from "../../lib/ui.js";

// The save under way for each cell's address.
const saves = new Map();
let current = null;
let lastActivity = 0;
for (const type of ["keydown", "pointerdown"]) addEventListener(type, () => (lastActivity = performance.now()), true);

export const isEditing = () => Boolean(current?.isChanged);

/** `typed` replaces the value, as in a spreadsheet. `moveOn(cell, steps)` puts the focus so many cells to the right. */
export function editCell(cell, typed, moveOn) {
  if (current || areKeysHeld()) return;
  return holdingKeys(async () => {
    await saves.get(addressOf(cell));
    const unsaved = unsavedIn(cell);
    if (unsaved?.editor) {
      unsaved.editor.open(cell);
    } else {
      const isTypingOn = unsaved && typed;
      typed = (unsaved?.text ?? "") + typed;
      const { html } = await getJson(addressOf(cell)).catch((error) => {
        if (typed) keepUnsaved(cell, { text: typed });
        if (!isTypingOn) throw error;
        return {};
      });
      if (!html || !cell.isConnected) return;
      new Editor(html, moveOn).open(cell).start(typed);
    }
    for (const key of typed) press(key);
  });
}

class Editor {
  constructor(html, moveOn) {
    this.form = Object.assign(document.createElement("form"), { className: "cell-editor", noValidate: true, innerHTML: html });
    this.moveOn = moveOn;
    this.untouched = contentsOf(this.form);
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.saveAndLeave(0);
    });
    this.form.addEventListener("click", ({ target }) => target.closest("[data-cancel]") && this.close(0));
  }

  get isChanged() {
    return contentsOf(this.form) !== this.untouched;
  }

  open(cell) {
    [this.cell, this.address, this.choosing, current] = [cell, addressOf(cell), "", this];
    forgetUnsaved(cell);
    place(this.form, cell);
    firstControl(this.form).focus();
    return this;
  }

  close(steps) {
    current = null;
    this.form.remove();
    if (steps !== null && this.cell.isConnected) this.moveOn(this.cell, steps);
  }

  start(typed) {
    const control = firstControl(this.form);
    if (["checkbox", "file"].includes(control.type)) {
      if (typed) toast("This cell takes no typed text.", "danger");
      else if (control.type === "checkbox" && !control.closest("fieldset")) {
        control.checked = !control.checked;
        this.saveAndLeave(0);
      }
    } else if (control.role === "combobox") {
      if (!typed) control.click();
    } else if (control.type === "textarea") {
      control.selectionStart = control.value.length; // One key must not wipe a long text.
    } else if (control.tagName === "INPUT") {
      // A script cannot type into a date's parts. The server reads a written date just as well.
      if (typed && control.type.startsWith("date")) control.type = "text";
      control.select();
    }
  }

  /** The browser's own search of a list would miss the keys that were typed ahead. */
  choose(list, key) {
    this.choosing = isCharacter(key) ? this.choosing + key.key : key.key === "Backspace" ? this.choosing.slice(0, -1) : "";
    const [wanted, options] = [this.choosing.toLowerCase(), [...list.options]];
    const match = options.find(({ text }) => text.toLowerCase() === wanted) ?? options.find(({ text }) => text.toLowerCase().startsWith(wanted));
    list.setCustomValidity(wanted && !match ? `No choice starts with “${this.choosing}”.` : "");
    if (wanted && match) match.selected = true;
    list.onchange = () => list.setCustomValidity((this.choosing = ""));
    return Boolean(wanted);
  }

  onKey(event) {
    const { key, target } = event;
    const alone = target === firstControl(this.form) && !target.closest("fieldset, [data-upload]");
    const ownEnter = target.matches("button, a, [type=file]") || (target.type === "textarea" && !(event.ctrlKey || event.metaKey));
    if (key === "Escape") this.close(0);
    else if (key === "Enter" && !ownEnter) this.saveAndLeave(0);
    else if (key === "Tab" && alone && !target.type.startsWith("date")) this.saveAndLeave(event.shiftKey ? -1 : 1);
    else if (target.tagName !== "SELECT" || key === "Shift" || (key === " " && !this.choosing) || !this.choose(target, event)) return;
    event.preventDefault();
  }

  saveAndLeave(steps) {
    if (!isComplete(this.form)) return;
    const { cell, address, isChanged } = this;
    if (isChanged) keepUnsaved(cell, { text: typedText(this.form), editor: this, saving: true });
    this.close(steps);
    if (!isChanged) return;
    saves.set(address, inOrder(() => this.send()).finally(() => saves.delete(address)));
    this.leftAt = performance.now();
  }

  async send() {
    const { form, cell } = this;
    const kept = { text: typedText(form), editor: this };
    let problem;
    try {
      if (await pickTypedNames(form)) {
        const { saved, html, change } = await getJson(this.address, { body: new FormData(form) });
        if (saved) return this.showSaved(html, change);
        [form.innerHTML, this.untouched] = [html, null];
      }
    } catch (error) {
      problem = error.message;
    }
    const shown = keepUnsaved(cell, kept);
    // Whoever has typed on is not interrupted: their next keys would land in this cell.
    if (!problem && shown && !current && !areKeysHeld() && lastActivity <= this.leftAt) return this.open(shown);
    problem ??= form.querySelector("[role=alert]:not(:empty)")?.textContent;
    toast(`“${kept.text}” is not saved, and stays in its cell. ${problem}`, "danger");
  }

  showSaved(html, change) {
    const { cell } = this;
    const [grid, ids] = [gridOf(cell), [cell.parentElement.dataset.id]];
    forgetUnsaved(cell, html);
    cell.dataset.stale = ""; // What it would copy comes with its row.
    remember(grid, change, ids, `the edit of ${headingOf(cell).textContent.trim()}`);
    redraw(grid, ids);
  }
}

/** What a cell shows until the server has drawn its value. */
function typedText(form) {
  const parts = [...form.querySelectorAll(".field :is(.chip a, option:checked, input:not([type=hidden], [type=file]), textarea)")];
  const text = (part) => (part.type === "checkbox" ? part.checked && (part.closest("fieldset") ? part.value : "Yes") : part.text ?? part.value);
  return parts.map(text).filter(Boolean).join(", ").slice(0, 200);
}

function place(form, cell) {
  const scroller = cell.closest(".grid-scroll");
  scroller.append(form);
  const [frame, box] = [scroller, cell].map((element) => element.getBoundingClientRect());
  const within = (wanted, room) => Math.max(0, Math.min(wanted, room));
  form.style.left = `${scroller.scrollLeft + within(box.left - frame.left, scroller.clientWidth - form.offsetWidth)}px`;
  form.style.top = `${scroller.scrollTop + within(box.top - frame.top, scroller.clientHeight - form.offsetHeight)}px`;
}

document.addEventListener("keydown", (event) => current?.form.contains(event.target) && !event.isComposing && current.onKey(event));
document.addEventListener("pointerdown", ({ target }) => current?.form.contains(target) || current?.saveAndLeave(null));
document.addEventListener("recordschange", () => current && !current.cell.isConnected && current.saveAndLeave(null));
