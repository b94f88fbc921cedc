// Moving about the table by keyboard. It is one tab stop: the cell that had the focus last.
import { editCell } from "./cell-editor.js";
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

async function edit(cell, typed) {
  const grid = cell.closest("table");
  const field = grid.tHead.rows[0].cells[cell.cellIndex].dataset.field;
  if (!field) return;
  const address = `${grid.dataset.grid}/${cell.parentElement.dataset.id}/cells/${encodeURIComponent(field)}`;
  const onward = await editCell(cell, address, typed);
  prepare();
  if (onward !== null) focusCell(cellAt(cell, 0, onward));
}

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
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (key in MOVES) focusCell(cellAt(cell, ...MOVES[key]));
  else if (key === "Enter" && shiftKey) row.querySelector("th a").click();
  else if (key === "Enter" || key === "F2") edit(cell);
  else if (key === " ") row.querySelector("[data-select]")?.click();
  else if (key.length === 1) edit(cell, key);
  else return;
  event.preventDefault();
});

// The first click picks a cell and the second edits it, however long after.
let wasFocused;
on("pointerdown", CELL, (_event, cell) => (wasFocused = document.activeElement === cell));
on("click", CELL, ({ target }, cell) => {
  if (target.closest("a, input")) return;
  if (wasFocused) edit(cell);
  else focusCell(cell);
});
