// Moving about the table by keyboard. It is one tab stop: the cell that had the focus last.
import { editCell } from "./cell-editor.js";
import { addressOf, forgetUnsaved, keepUnsaved, unsavedIn } from "./unsaved-cells.js";
import { isCharacter } from "../lib/type-ahead.js";
import { on } from "../lib/ui.js";

const CELL = "[data-grid] > tbody > tr > *";

// Scrolling to the end brings the next rows.
const nearEnd = new IntersectionObserver((seen) => seen.forEach((one) => one.isIntersecting && one.target.click()));

function prepare() {
  const [grid, more] = ["[data-grid]", "#records-more a"].map((part) => document.querySelector(part));
  nearEnd.disconnect();
  if (more) nearEnd.observe(more);
  if (!grid) return;
  for (const stop of grid.tBodies[0].querySelectorAll("a, input")) stop.tabIndex = -1;
  if (!grid.querySelector('[tabindex="0"]')) grid.querySelector("tbody th").tabIndex = 0;
}
prepare();
document.addEventListener("recordschange", prepare);

function focusCell(cell) {
  if (!cell) return;
  cell.closest("table").querySelector('[tabindex="0"]')?.removeAttribute("tabindex");
  cell.tabIndex = 0;
  cell.focus({ preventScroll: true });
  cell.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (!cell.parentElement.nextElementSibling) document.querySelector("#records-more a")?.click();
}

function cellAt(cell, down, right) {
  const { rows } = cell.closest("tbody");
  const within = (place, list) => list[Math.max(0, Math.min(place, list.length - 1))];
  return within(cell.cellIndex + right, within(cell.parentElement.sectionRowIndex + down, rows).cells);
}

// After Tab has left an editor it goes on along the row. Otherwise it leaves the table.
let isTabbing = false;

function moveOn(cell, steps) {
  const next = cellAt(cell, 0, steps);
  isTabbing = next !== cell;
  focusCell(next);
}

const edit = (cell, typed = "") => addressOf(cell) && editCell(cell, typed, moveOn);

const MOVES = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [-15, 0],
  PageDown: [15, 0],
  Home: [0, -Infinity],
  End: [0, Infinity],
};

on("keydown", CELL, (event, cell) => {
  const { key, shiftKey } = event;
  const row = cell.parentElement;
  const unsaved = unsavedIn(cell);
  if (key === "Shift" || ((event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph"))) return;
  isTabbing &&= key === "Tab";
  if (key in MOVES) focusCell(cellAt(cell, ...MOVES[key]));
  else if (key === "Tab" && (isTabbing || (unsaved && cell.nextElementSibling))) moveOn(cell, shiftKey ? -1 : 1);
  else if (key === "Escape" && unsaved && !unsaved.saving) forgetUnsaved(cell);
  else if (key === "Backspace" && unsaved && !unsaved.editor) keepUnsaved(cell, { text: unsaved.text.slice(0, -1) });
  else if (key === "Enter" && shiftKey) row.querySelector("th a")?.click();
  else if (key === "Enter" || key === "F2") edit(cell);
  else if (key === " " && !unsaved) row.querySelector("[data-select]")?.click();
  else if (isCharacter(event)) edit(cell, key);
  else return;
  event.preventDefault();
});

// The first click picks a cell and the second edits it, however long after.
let wasFocused;
on("pointerdown", CELL, (_event, cell) => (wasFocused = document.activeElement === cell));
on("click", CELL, ({ target }, cell) => {
  if (target.closest("a, input")) return;
  isTabbing = false;
  if (wasFocused) edit(cell);
  else focusCell(cell);
});
