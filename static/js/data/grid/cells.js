// Finding one's way in a grid. Headings of groups, and rows that are not saved yet, do not count.

// How many one request may name.
export const MAX_ROWS = 1000;
export const CELL = "[data-grid] > tbody > [data-id] > *";

export const grids = () => [...document.querySelectorAll("[data-grid]")];
export const gridOf = (part) => part.closest("[data-grid]");
export const rowsOf = (grid) => [...grid.tBodies[0].querySelectorAll(":scope > [data-id]")];
export const headingsOf = (grid) => [...grid.tHead.rows[0].cells];
export const headingOf = (cell) => gridOf(cell).tHead.rows[0].cells[cell.cellIndex];
export const moreLink = (grid) => document.querySelector(`a[data-more="${grid.tBodies[0].id}"]`);
export const endpoint = (grid, name) => `${grid.dataset.grid}/grid/${name}?${grid.dataset.query}`;
export const focusedCell = () => document.activeElement.closest(CELL);

/** The place of the first column of values, which is after the tick boxes. */
export const firstColumn = (grid) => Number(grid.classList.contains("is-selectable"));

/** So many rows down and columns to the right, or at the edge. */
export function cellAt(cell, down, right) {
  const rows = rowsOf(gridOf(cell));
  const within = (place, list) => list[Math.max(0, Math.min(place, list.length - 1))];
  return within(cell.cellIndex + right, within(rows.indexOf(cell.parentElement) + down, rows).cells);
}

export function reveal(cell) {
  cell.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (!cell.parentElement.nextElementSibling) moreLink(gridOf(cell))?.click();
}

/** A grid is one tab stop: the cell that had the focus last. */
export function focusCell(cell, { scroll = true } = {}) {
  gridOf(cell).tBodies[0].querySelector('[tabindex="0"]')?.removeAttribute("tabindex");
  cell.tabIndex = 0;
  cell.focus({ preventScroll: true });
  if (scroll) reveal(cell);
}

export function removeTabStops(root) {
  for (const stop of root.querySelectorAll("a, input")) stop.tabIndex = -1;
}

/** Run `prepare` on each grid now, and whenever rows have come or gone. */
export function forEachGrid(prepare) {
  const run = () => grids().forEach((grid) => prepare(grid));
  run();
  for (const type of ["recordschange", "rowsredrawn"]) document.addEventListener(type, run);
}

export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
