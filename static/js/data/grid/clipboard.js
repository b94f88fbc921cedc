// Copying a range to a spreadsheet, and pasting one from it.
import { counted, focusedCell } from "./cells.js";
import { cellsIn, rangeAt } from "./range.js";
import { clearCells, pasteAt } from "./range-edits.js";
import { readTable, writeTable } from "./tabbed-text.js";
import { areKeysHeld } from "../../lib/type-ahead.js";
import { toast } from "../../lib/ui.js";

/** Returns the cell with the focus, if its range was copied. */
function copy(event) {
  const cell = focusedCell();
  if (!cell) return null;
  event.preventDefault();
  const cells = cellsIn(rangeAt(cell));
  const some = (selector) => cells.flat().some((one) => one.matches(selector));
  const problem = some("[data-too-long]") ? "A text here is too long for a spreadsheet’s cell. Open it to copy it."
    : areKeysHeld() || some("[data-unsaved], [data-stale]") ? "An edit here is not saved yet." : null;
  if (problem) {
    toast(`Nothing was copied. ${problem}`, "danger");
    return null;
  }
  event.clipboardData.setData("text/plain", writeTable(cells.map((row) => row.map(({ dataset }) => dataset.text ?? ""))));
  if (event.type === "copy") toast(`Copied ${counted(cells.flat().length, "cell")}.`);
  return cell;
}

document.addEventListener("copy", copy);
document.addEventListener("cut", (event) => {
  const cell = copy(event);
  if (cell) clearCells(cell);
});

document.addEventListener("paste", (event) => {
  const [cell, text] = [focusedCell(), event.clipboardData.getData("text/plain")];
  if (!cell) return;
  event.preventDefault();
  if (text) pasteAt(cell, readTable(text));
  else toast("The clipboard holds no text.");
});
