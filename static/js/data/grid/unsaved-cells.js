// What has been typed into cells and is not saved yet. It is kept by address, so it outlasts a search.
import { gridOf, removeTabStops } from "./cells.js";

const unsaved = new Map();

/** Where a cell's editor is fetched and sent, or undefined if it has none. */
export function addressOf(cell) {
  const grid = gridOf(cell);
  const field = grid?.tHead.rows[0].cells[cell.cellIndex].dataset.field;
  return field && `${grid.dataset.grid}/${cell.parentElement.dataset.id}/cells/${encodeURIComponent(field)}`;
}

export const hasUnsaved = () => unsaved.size > 0;
export const unsavedIn = (cell) => unsaved.get(addressOf(cell));

/** The cell that now stands for this one, if the table shows it. */
function onScreen(cell) {
  const row = document.querySelector(`#${gridOf(cell)?.id} tr[data-id="${cell.parentElement.dataset.id}"]`);
  return [...(row?.cells ?? [])].find((other) => addressOf(other) === addressOf(cell));
}

/** Show `text` in the cell, marked. `editor` is the form that holds it, if one was opened. */
export function keepUnsaved(cell, { text, editor, saving = false }) {
  const shown = onScreen(cell);
  const stored = unsavedIn(cell)?.stored ?? cell.innerHTML;
  unsaved.set(addressOf(cell), { cell, text, editor, saving, stored });
  if (!shown) return undefined;
  shown.textContent = text;
  shown.dataset.unsaved = saving ? "saving" : "failed";
  shown.title = saving ? "" : "Not saved. Press Enter to open it, or Escape to discard it.";
  return shown;
}

/** Show the stored value again, which is `html` after a save. */
export function forgetUnsaved(cell, html = unsavedIn(cell)?.stored) {
  const shown = unsaved.delete(addressOf(cell)) && onScreen(cell);
  if (!shown) return;
  shown.innerHTML = html;
  for (const name of ["data-unsaved", "title"]) shown.removeAttribute(name);
  removeTabStops(shown);
}

/** Returns whether there was any. */
export function discardLatestUnsaved() {
  const latest = [...unsaved.values()].at(-1);
  if (latest) forgetUnsaved(latest.cell);
  return Boolean(latest);
}

/** The stored value has changed. Text that is not saved yet stays on top of it. */
export function replaceStored(cell, html) {
  const kept = unsavedIn(cell);
  if (kept) kept.stored = html;
  else if (cell.innerHTML !== html) cell.innerHTML = html;
}

document.addEventListener("recordschange", () => unsaved.forEach((kept) => keepUnsaved(kept.cell, kept)));
