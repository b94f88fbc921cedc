// Changing a range of cells: all of them, or none. Keys that are pressed meanwhile wait.
import { MAX_ROWS, cellAt, counted, headingsOf, moreLink, rowsOf } from "./cells.js";
import { cellsIn, rangeAt } from "./range.js";
import { showRefusal, showUnanswered, dismissProblems } from "./problems.js";
import { allRedrawn, redraw } from "./rows.js";
import { allSaved, inOrder, isRefusal, newToken } from "./saving.js";
import { remember } from "./undo.js";
import { forgetUnsaved } from "./unsaved-cells.js";
import { showMore } from "../show-more.js";
import { postJson } from "../../lib/http.js";
import { holdingKeys } from "../../lib/type-ahead.js";
import { toast } from "../../lib/ui.js";

export const sendCells = (grid, body) =>
  postJson(`${grid.dataset.grid}/grid/cells`, { ...body, preset: Object.fromEntries(new URLSearchParams(grid.dataset.preset)) });

/**
 * An edit has a `grid`, its columns from `left` to `right`, the `rows` there are, and either `texts`,
 * whose further lines become new records, or the `source` row of a fill. `noun` and `verb` word it.
 */
function write(edit) {
  const { grid, left, right, texts } = edit;
  const headings = headingsOf(grid).slice(left, right + 1);
  if (!grid.querySelector("[data-add-row]") || !headings[0].dataset.key) return toast(headings[0].dataset.readOnly, "danger");
  const token = newToken();
  const attempt = () => holdingKeys(async () => {
    dismissProblems();
    const cells = cellsIn(edit).flat();
    for (const cell of cells) cell.ariaBusy = "true";
    try {
      await allSaved();
      await allRedrawn();
      await inOrder(() => send(edit, headings.map(({ dataset }) => dataset.key), token));
    } catch (error) {
      if (!isRefusal(error)) return showUnanswered(edit, error, attempt);
      await redraw(grid, edit.rows.map(({ dataset }) => dataset.id)); // Someone else may have changed them.
      showRefusal(edit, error);
    } finally {
      for (const cell of cells) cell.ariaBusy = null;
    }
  });
  return (texts ?? edit.rows).length > MAX_ROWS ? tooMany() : attempt();
}

const tooMany = () => toast(`At most ${counted(MAX_ROWS, "row")} can be changed at once. For more, import a file.`, "danger");

async function send(edit, fields, token) {
  const { grid, texts, noun, verb } = edit;
  const rows = (texts ?? edit.rows).map((_, n) => ({ id: edit.rows[n]?.dataset.id, version: edit.rows[n]?.dataset.version, cells: texts?.[n] }));
  const { change, created, skipped } = await sendCells(grid, { token, fields, rows, source: edit.source?.dataset.id });
  const [ids, size] = [edit.rows.map(({ dataset }) => dataset.id), counted(rows.length * (fields.length - skipped.length), "cell")];
  remember(grid, change, [...ids, ...created], `the ${noun} of ${size}`);
  if (grid.isConnected) for (const cell of cellsIn(edit).flat()) forgetUnsaved(cell);
  await redraw(grid, ids, created);
  const added = created.length ? `, and added ${counted(created.length, "row")}` : "";
  const left = skipped.length ? ` Left alone, as Monark works them out: ${skipped.join(", ")}.` : "";
  toast(change ? `${verb} ${size}${added}.${left} Ctrl+Z undoes it.` : `Those cells held these values already.${left}`);
}

export function clearCells(cell) {
  const range = rangeAt(cell);
  return write({ ...range, texts: cellsIn(range).map((row) => row.map(() => "")), noun: "clearing", verb: "Cleared" });
}

/** From the range's first row, or into a single row from the one above it. */
export function fillDown(cell) {
  const range = rangeAt(cell);
  const [source, ...rows] = range.rows.length > 1 ? range.rows : [cellAt(cell, -1, 0).parentElement, ...range.rows];
  if (source === rows[0]) return toast("There is no row above this one to fill from.");
  return write({ ...range, rows, source, noun: "filling", verb: "Filled" });
}

/** A range that the texts fit a whole number of times is filled with them. */
export function pasteAt(cell, texts) {
  const { grid, rows, left, right } = rangeAt(cell);
  const times = (room, size) => (room % size ? 1 : room / size);
  const repeated = (list, count) => Array(count).fill(list).flat();
  const [down, across] = [times(rows.length, texts.length), times(right - left + 1, texts[0].length)];
  const tiled = repeated(texts.map((line) => repeated(line, across)), down);
  if (tiled.length > MAX_ROWS) return tooMany();
  const covered = () => rowsOf(grid).slice(rowsOf(grid).indexOf(rows[0])).slice(0, tiled.length);
  return holdingKeys(async () => {
    // Records that are not loaded yet are in the way of the paste just as those on screen are.
    while (covered().length < tiled.length && grid.isConnected && moreLink(grid)) await showMore(moreLink(grid));
    await paste(grid, covered(), left, tiled);
  });
}

export function paste(grid, rows, left, texts) {
  const [width, room] = [texts[0].length, headingsOf(grid).length - left];
  if (width > room) return toast(`Nothing was pasted. The clipboard has ${counted(width, "column")}, and there is room for ${room} from here.`, "danger");
  const isEmpty = (line) => !line.join("").trim();
  // An empty line makes no record.
  const kept = texts.filter((line, n) => n < rows.length || !isEmpty(line));
  return kept.length && write({ grid, rows, left, right: left + width - 1, texts: kept, noun: "pasting", verb: "Pasted" });
}
