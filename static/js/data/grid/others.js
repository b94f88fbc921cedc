// Others' changes, drawn into the grid. Rows keep their order, and one that is in use is never taken away.
import { MAX_ROWS, endpoint, firstColumn, focusedCell, grids, removeTabStops, rowsOf } from "./cells.js";
import { inTurn, isOwnEdit, update } from "./rows.js";
import { isSaving } from "./saving.js";
import { postJson } from "../../lib/http.js";
import { watch } from "../../lib/live.js";
import { anchorIn, holdingStill, markChanged, morph } from "../../lib/morph.js";
import { element } from "../../lib/ui.js";

// Beyond these, a table that only grows from the top lets its last rows go.
const MAX_GATHERED = 200;
const IN_USE = ":focus, [aria-selected], [data-select]:checked, [data-unsaved], [data-refused]";
const byId = (rows) => new Map([...rows].map((row) => [row.dataset.id, row]));
const columnsOf = (grid) => [...grid.tHead.rows[0].cells].map(({ dataset }) => dataset.key).join();

/** From the page as the server draws it now. False if some of it has to wait. */
export async function catchUpGrids(page) {
  if (isSaving()) return false;
  const done = [];
  for (const grid of grids()) done.push(await inTurn(() => catchUp(grid, page)));
  return done.every(Boolean);
}

async function catchUp(grid, page) {
  const fresh = page.getElementById(grid.id);
  if (fresh && columnsOf(fresh) !== columnsOf(grid)) return true;
  const first = fresh ? rowsOf(fresh) : [];
  const [drawn, wanted] = [byId(first), new Set(first.map((row) => row.dataset.id))];
  const asked = rowsOf(grid).map((row) => row.dataset.id).filter((id) => !drawn.has(id)).slice(0, MAX_ROWS);
  if (asked.length) {
    const { html, matching } = await postJson(endpoint(grid, "rows"), { ids: asked, selectable: firstColumn(grid) > 0, matching: true });
    for (const [id, row] of byId(element(`<tbody>${html}</tbody>`).rows)) drawn.set(id, row);
    for (const id of [...matching, ...asked.filter((one) => drawn.has(one) && isOwnEdit(one))]) wanted.add(id);
  }
  if (isSaving() || !grid.isConnected) return false;
  const [shown, scroller] = [byId(rowsOf(grid)), grid.closest(".grid-scroll")];
  const [arriving, leaving] = [first.filter((row) => !shown.has(row.dataset.id)), asked.filter((id) => !wanted.has(id))];
  // An open editor lies over its cell, so no row may move.
  const mayMove = !document.querySelector(".cell-editor");
  holdingStill(scroller, anchorIn(scroller, shown.values()), () => {
    for (const [id, row] of shown) if (drawn.has(id)) showValues(row, drawn.get(id), firstColumn(grid), mayMove);
    if (!mayMove) return;
    for (const id of wanted) shown.get(id)?.removeAttribute("data-gone");
    for (const id of leaving) shown.get(id)?.setAttribute("data-gone", "");
    insert(grid, first, shown);
    removeGone();
    showRest(grid, page, first, arriving.length > 0);
    document.dispatchEvent(new Event("rowsredrawn"));
  });
  document.dispatchEvent(new Event("totalsstale"));
  return mayMove || !(arriving.length || leaving.length || "group" in (first[0]?.dataset ?? {}));
}

function showValues(row, fresh, firstColumn, mayMove) {
  if (Number(fresh.dataset.version) < Number(row.dataset.version)) return;
  const cells = [...row.cells];
  const texts = () => cells.map((cell) => `${cell.dataset.text}\n${cell.textContent}`);
  const [before, { group, groupLabel }] = [texts(), row.dataset];
  removeTabStops(fresh);
  update(row, fresh, firstColumn);
  if (!mayMove && group !== undefined) Object.assign(row.dataset, { group, groupLabel });
  texts().forEach((text, place) => text !== before[place] && markChanged(cells[place]));
}

/** Each after the row that it follows on the server's page, but never inside a selected range. */
function insert(grid, first, shown) {
  const range = rowsOf(grid).filter((row) => row.querySelector("[aria-selected]"));
  let previous = null;
  for (const row of first) {
    if (!shown.has(row.dataset.id)) {
      if (range.includes(previous)) previous = range.at(-1);
      removeTabStops(row);
      grid.tBodies[0].insertBefore(row, previous ? previous.nextSibling : grid.tBodies[0].firstChild);
      [...row.cells].forEach(markChanged);
    }
    previous = shown.get(row.dataset.id) ?? row;
  }
}

function removeGone() {
  if (document.querySelector(".cell-editor, .grid-scroll:active")) return;
  for (const row of document.querySelectorAll("[data-grid] [data-gone]")) if (!row.querySelector(IN_USE)) row.remove();
}
for (const type of ["keyup", "click"]) document.addEventListener(type, removeGone);

/** The count, and the link to further rows. */
function showRest(grid, page, first, hasGrown) {
  const list = grid.tBodies[0];
  const [count, freshCount] = [document, page].map((root) => root.querySelector(`[data-count-of="${list.id}"]`));
  const [more, freshMore] = [document, page].map((root) => root.getElementById(`${list.id}-more`));
  if (count && freshCount) morph(count, freshCount);
  if (!hasGrown || !freshMore) return;
  const isTooLong = !("extended" in list.dataset) && list.rows.length > MAX_GATHERED && !focusedCell();
  if (isTooLong) {
    const [kept, bottom] = [byId(first), grid.closest(".grid-scroll").getBoundingClientRect().bottom];
    const unseen = rowsOf(grid).filter((row) => !kept.has(row.dataset.id) && row.getBoundingClientRect().top > bottom);
    for (const row of unseen) if (!row.querySelector(IN_USE)) row.remove();
  }
  if (isTooLong || !more.firstElementChild) morph(more, freshMore);
}

const results = () => document.getElementById("results");
if (results()) {
  const shown = () => ({ of: results().dataset.model, ids: grids().flatMap(rowsOf).map((row) => row.dataset.id) });
  watch("table", shown, async ({ page }) => {
    const [address, fresh] = [location.href, await page()];
    if (address !== location.href) return false;
    const [grid, freshGrid] = [document, fresh].map((root) => root.getElementById("records-grid"));
    if (grid && freshGrid ? columnsOf(grid) === columnsOf(freshGrid) : grid || !freshGrid) return catchUpGrids(fresh);
    // Its first record, or other columns. The toolbar draws it anew once nobody works in it.
    return !results().contains(document.activeElement) && !document.dispatchEvent(new Event("stale", { cancelable: true }));
  });
}
