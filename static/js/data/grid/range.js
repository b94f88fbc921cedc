// The selected range. It reaches from the cell with the focus to a far corner.
import { CELL, cellAt, firstColumn, focusCell, focusedCell, gridOf, reveal, rowsOf } from "./cells.js";
import { on } from "../../lib/ui.js";

let ends = null;

/** The rows of the range at a cell, and the places of its first and last column. */
export function rangeAt(cell) {
  const [grid, corner] = [gridOf(cell), cornerOf(cell)];
  const rows = rowsOf(grid);
  const ascending = (one, other) => one - other;
  const [top, bottom] = [cell, corner].map((end) => rows.indexOf(end.parentElement)).sort(ascending);
  const [left, right] = [cell, corner].map((end) => Math.max(end.cellIndex, firstColumn(grid))).sort(ascending);
  return { grid, rows: rows.slice(top, bottom + 1), left, right };
}

export const cellsIn = ({ rows, left, right }) => rows.map((row) => [...row.cells].slice(left, right + 1));

const cornerOf = (cell) => (ends?.cell === cell && ends.corner.isConnected ? ends.corner : cell);

export function selectRange(cell, corner) {
  clearRange();
  if (cell === corner) return;
  ends = { cell, corner };
  for (const one of cellsIn(rangeAt(cell)).flat()) one.ariaSelected = "true";
}

export function clearRange() {
  ends = null;
  for (const cell of document.querySelectorAll(`${CELL}[aria-selected]`)) cell.ariaSelected = null;
}

export function extendRange(cell, down, right) {
  const corner = cellAt(cornerOf(cell), down, right);
  selectRange(cell, corner);
  reveal(corner);
}

export function selectLoaded(cell) {
  const first = cellAt(cell, -Infinity, firstColumn(gridOf(cell)) - cell.cellIndex);
  focusCell(first);
  selectRange(first, cellAt(cell, Infinity, Infinity));
}

document.addEventListener("focusin", ({ target }) => target !== ends?.cell && clearRange());
// Rows may have moved into it or out of it.
document.addEventListener("rowsredrawn", () => ends?.cell.isConnected && selectRange(ends.cell, cornerOf(ends.cell)));

let draggedFrom = null;
on("mousedown", CELL, (event, cell) => {
  if (event.button || event.target.closest("input")) return;
  const from = focusedCell();
  if (event.shiftKey && from && gridOf(from) === gridOf(cell)) {
    event.preventDefault(); // The focus stays at the range's start.
    selectRange(from, cell);
  } else if (!event.ctrlKey && !event.metaKey) {
    event.preventDefault(); // Or a link would be dragged.
    clearRange();
    focusCell(cell, { scroll: false });
    draggedFrom = cell;
  }
});
on("mouseover", CELL, ({ buttons }, cell) => {
  if (buttons !== 1 || !draggedFrom?.isConnected || gridOf(cell) !== gridOf(draggedFrom)) return;
  selectRange(draggedFrom, cell);
  reveal(cell);
});
addEventListener("mouseup", () => (draggedFrom = null));
