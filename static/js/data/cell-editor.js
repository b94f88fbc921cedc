// The small form over a cell. It is fetched each time, so it starts from the value as it is now.
import { firstControl, isComplete } from "./inputs.js";
import { getJson } from "../lib/http.js";

let editing = false;

/**
 * Resolves, once the editor has closed, to how many cells the focus should move right, or to null
 * if the focus has gone elsewhere. `typed` replaces the value, as in a spreadsheet.
 */
export async function editCell(cell, address, typed = "") {
  if (editing) return null;
  editing = true;
  const closing = new AbortController();
  const form = Object.assign(document.createElement("form"), { className: "cell-editor", noValidate: true });
  try {
    const early = await keysDuring(getJson(address).then(({ html }) => (form.innerHTML = html)));
    if (early.includes("Escape")) return 0;
    place(form, cell);
    const done = untilClosed(form, cell, address, closing.signal);
    start(form, typed + early.filter((key) => key.length === 1).join(""), early);
    return await done;
  } finally {
    closing.abort();
    form.remove();
    editing = false;
  }
}

/** What is typed before the editor arrives is kept for it. */
async function keysDuring(waiting) {
  const keys = [];
  const note = (event) => {
    if (event.ctrlKey || event.metaKey) return;
    if (event.key === "Backspace") keys.pop();
    else keys.push(event.key);
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("keydown", note, true);
  await waiting.finally(() => removeEventListener("keydown", note, true));
  return keys;
}

function place(form, cell) {
  const scroller = cell.closest(".grid-scroll");
  scroller.append(form);
  const [frame, box] = [scroller, cell].map((element) => element.getBoundingClientRect());
  const within = (wanted, room) => Math.max(0, Math.min(wanted, room));
  form.style.left = `${scroller.scrollLeft + within(box.left - frame.left, scroller.clientWidth - form.offsetWidth)}px`;
  form.style.top = `${scroller.scrollTop + within(box.top - frame.top, scroller.clientHeight - form.offsetHeight)}px`;
}

function start(form, typed, early) {
  const control = firstControl(form);
  control.focus();
  if (control.type === "checkbox" && !control.closest("fieldset")) {
    if (typed) return;
    control.checked = !control.checked;
    form.requestSubmit();
  } else if (control.role === "combobox") {
    control.value = typed;
    control.click();
  } else if (control.type === "textarea") {
    control.value += typed; // One key must not wipe a long text.
    control.selectionStart = control.value.length;
  } else if (["text", "email", "tel"].includes(control.type)) {
    if (!typed) return control.select();
    control.value = typed;
    if (early.includes("Enter")) form.requestSubmit();
  }
}

function untilClosed(form, cell, address, signal) {
  return new Promise((close) => {
    const contents = () => String(new URLSearchParams(new FormData(form)));
    let untouched = contents();
    let saving = false;

    async function save(onward) {
      if (saving || !isComplete(form)) return;
      if (contents() === untouched) return close(onward);
      saving = true;
      const { saved, html } = await getJson(address, { body: new FormData(form) }).finally(() => (saving = false));
      if (saved) {
        cell.innerHTML = html;
        return close(onward);
      }
      [form.innerHTML, untouched] = [html, null];
      firstControl(form).focus();
    }

    form.addEventListener("submit", (event) => {
      event.preventDefault();
      save(0);
    });
    form.addEventListener("click", ({ target }) => target.closest("[data-cancel]") && close(0));
    document.addEventListener("pointerdown", ({ target }) => form.contains(target) || save(null), { signal });
    document.addEventListener("recordschange", () => cell.isConnected || close(null), { signal });
    document.addEventListener("keydown", (event) => {
      const { key, target } = event;
      if (!form.contains(target) || event.isComposing) return;
      const alone = target === firstControl(form) && !target.closest("fieldset, [data-upload]");
      const ownEnter = target.matches("button, a, [type=file]") || (target.type === "textarea" && !(event.ctrlKey || event.metaKey));
      if (key === "Escape") close(0);
      else if (key === "Enter" && !ownEnter) save(0);
      else if (key === "Tab" && alone && !target.type.startsWith("date")) save(event.shiftKey ? -1 : 1);
      else return;
      event.preventDefault();
    }, { signal });
  });
}
