// Drawing rows again after a change, which may also have changed their formulas and their group.
import { MAX_ROWS, cellAt, endpoint, firstColumn, focusCell, focusedCell, gridOf, grids, removeTabStops, rowsOf } from "./cells.js";
import { forgetUnsaved, replaceStored } from "./unsaved-cells.js";
import { getPage, postJson } from "../../lib/http.js";
import { forgetSeen } from "../../lib/live.js";
import { debounce, element, toast } from "../../lib/ui.js";

let last = Promise.resolve();
export const allRedrawn = () => last;

/** After the drawing that is under way. */
export function inTurn(draw) {
  const drawn = last.then(draw);
  last = drawn.catch(() => {});
  return drawn;
}

const ownEdits = new Set();
export const isOwnEdit = (id) => ownEdits.has(id);

/** In every grid of the page. Those in `added` are new, and join the grid that is named. */
export function redraw({ id }, ids, added = []) {
  for (const one of [...ids, ...added]) ownEdits.add(one);
  const redrawAll = async () => {
    forgetSeen();
    for (const grid of grids()) {
      const shown = new Set(rowsOf(grid).map((row) => row.dataset.id));
      const edited = [...ids.filter((one) => shown.has(one)), ...(grid.id === id ? added : [])];
      // A lookup or a rollup in any row may have read what was changed.
      const others = grid.querySelector("[data-reads-links]") ? shown : [];
      await redrawIn(grid, [...new Set([...edited, ...others])].slice(0, MAX_ROWS));
    }
    document.dispatchEvent(new Event("rowsredrawn"));
    document.dispatchEvent(new Event("recordsedited"));
  };
  last = last.then(redrawAll).catch((error) => toast(`The table may be out of date. ${error.message}`, "danger"));
  return last;
}

async function redrawIn(grid, ids) {
  if (!ids.length) return;
  const { html } = await postJson(endpoint(grid, "rows"), { ids, selectable: firstColumn(grid) > 0 });
  const body = element(`<tbody>${html}</tbody>`);
  removeTabStops(body);
  const [shown, drawn] = [rowsOf(grid), [...body.rows]].map((rows) => new Map(rows.map((row) => [row.dataset.id, row])));
  for (const id of ids) {
    const [row, fresh] = [shown.get(id), drawn.get(id)];
    if (row && fresh) update(row, fresh, firstColumn(grid));
    else if (fresh) grid.tBodies[0].append(fresh);
    else if (row) remove(row);
  }
}

/** The cells themselves stay, since one may have the focus or an editor. */
export function update(row, fresh, first) {
  Object.assign(row.dataset, fresh.dataset);
  for (const drawn of [...fresh.cells].slice(first)) {
    const cell = row.cells[drawn.cellIndex];
    for (const name of ["text", "tooLong", "stale"]) delete cell.dataset[name];
    Object.assign(cell.dataset, drawn.dataset);
    replaceStored(cell, drawn.innerHTML);
  }
}

function remove(row) {
  const cell = focusedCell();
  if (cell?.parentElement === row) {
    const other = [cellAt(cell, -1, 0), cellAt(cell, 1, 0)].find((one) => one !== cell);
    if (other) focusCell(other);
    else gridOf(row).querySelector("[data-add-row]")?.focus();
  }
  for (const one of row.cells) forgetUnsaved(one);
  row.remove();
}

// On a record's page, its own values may add up the rows that were edited.
const VALUES = ".record .facts-values";
let latest;
document.addEventListener("recordsedited", debounce(async () => {
  if (!document.querySelector(VALUES)) return;
  const asked = (latest = getPage(location.href));
  const values = (await asked).querySelector(VALUES);
  if (asked === latest && values) document.querySelector(VALUES).replaceWith(values);
}, 150));
