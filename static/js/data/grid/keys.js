// What keys and clicks do in a grid's cells.
import { editCell, isEditing } from "./cell-editor.js";
import { CELL, cellAt, focusCell, focusedCell, forEachGrid, gridOf, headingOf, moreLink, removeTabStops } from "./cells.js";
import { addRow, hasNewRows } from "./new-rows.js";
import { dismissProblems, isEditUnanswered } from "./problems.js";
import { clearRange, extendRange, selectLoaded } from "./range.js";
import { clearCells, fillDown } from "./range-edits.js";
import { allSaved, isSaving } from "./saving.js";
import { undo } from "./undo.js";
import { addressOf, discardLatestUnsaved, forgetUnsaved, hasUnsaved, keepUnsaved, unsavedIn } from "./unsaved-cells.js";
import { afterHeldKeys, areKeysHeld, isCharacter, keysPlayed } from "../../lib/type-ahead.js";
import { on, toast } from "../../lib/ui.js";

// Scrolling to the end of a page's own table brings the next rows.
const nearEnd = new IntersectionObserver((seen) => seen.forEach((one) => one.isIntersecting && one.target.click()));

forEachGrid((grid) => {
  const [body, more] = [grid.tBodies[0], moreLink(grid)];
  nearEnd.disconnect();
  if (more && !grid.dataset.preset) nearEnd.observe(more);
  removeTabStops(body);
  if (!body.querySelector('[tabindex="0"]')) body.querySelector("th")?.setAttribute("tabindex", "0");
});

// After Tab has left an editor it goes on along the row. Otherwise it leaves the table.
let isTabbing = false;

function moveTo(cell) {
  clearRange();
  focusCell(cell);
}

function moveOn(cell, steps) {
  const next = cellAt(cell, 0, steps);
  isTabbing = next !== cell;
  moveTo(next);
}

let lastReason = null;
function edit(cell, typed = "") {
  const { readOnly } = headingOf(cell).dataset;
  if (addressOf(cell)) editCell(cell, typed, moveOn);
  else if (readOnly && !(lastReason?.isConnected && lastReason.textContent === readOnly)) {
    toast(readOnly, "danger");
    lastReason = document.getElementById("toasts").lastElementChild;
  }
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

function discardFailed() {
  const message = isEditUnanswered() ? "The last edit was not confirmed. Try it again or dismiss it first."
    : dismissProblems() ? "The last edit was refused, so there was nothing of it to undo."
    : discardLatestUnsaved() && "Discarded the text that was not saved.";
  if (message) toast(message);
  return Boolean(message);
}

const toEdge = (steps) => steps.map((step) => step && step * Infinity);

/** What a key does with Ctrl or Cmd, as a function of the cell that then has the focus. */
function shortcut({ key, shiftKey }) {
  if (key.startsWith("Arrow")) return (cell) => (shiftKey ? extendRange(cell, ...toEdge(MOVES[key])) : moveTo(cellAt(cell, ...toEdge(MOVES[key]))));
  const actions = { a: selectLoaded, d: fillDown, z: () => undo(discardFailed), enter: (cell) => addRow(gridOf(cell)) };
  return shiftKey ? undefined : actions[key.toLowerCase()];
}

on("keydown", CELL, (event, cell) => {
  const { key, shiftKey } = event;
  const [row, unsaved] = [cell.parentElement, unsavedIn(cell)];
  if (key === "Shift") return;
  if ((event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph")) {
    const action = !event.altKey && shortcut(event);
    if (!action) return;
    // By its turn, the keys before it may have opened an editor, where it means what it does in any input.
    const command = { a: "selectAll", z: "undo" }[key];
    afterHeldKeys(() => (focusedCell() ? action(focusedCell()) : command && document.execCommand(command)));
    return event.preventDefault();
  }
  isTabbing &&= key === "Tab";
  if (key in MOVES && shiftKey) extendRange(cell, ...MOVES[key]);
  else if (key in MOVES) moveTo(cellAt(cell, ...MOVES[key]));
  else if (key === "Tab" && (isTabbing || (unsaved && cell.nextElementSibling))) moveOn(cell, shiftKey ? -1 : 1);
  else if (key === "Escape" && unsaved && !unsaved.saving) forgetUnsaved(cell);
  else if (key === "Escape") dismissProblems() || clearRange();
  else if (key === "Backspace" && unsaved && !unsaved.editor) keepUnsaved(cell, { text: unsaved.text.slice(0, -1) });
  else if ((key === "Delete" || key === "Backspace") && cell.matches("[data-text], [data-too-long], [data-unsaved], [data-stale], [aria-selected]")) clearCells(cell);
  else if (key === "Enter" && shiftKey) row.querySelector("th a")?.click();
  else if (key === "Enter" || key === "F2") edit(cell);
  else if (key === " " && !unsaved) row.querySelector("[data-select]")?.click();
  else if (isCharacter(event)) edit(cell, key);
  else return;
  event.preventDefault();
});

// With no row left to have the focus.
on("keydown", "[data-add-row]", (event) => event.key === "z" && (event.ctrlKey || event.metaKey) && afterHeldKeys(() => undo(discardFailed)));

// The first click picks a cell and the second edits it, however long after.
let wasFocused;
on("pointerdown", CELL, (_event, cell) => (wasFocused = document.activeElement === cell && !cell.ariaSelected));
on("click", CELL, (event, cell) => {
  if (event.target.closest("input")) return;
  if (event.shiftKey) return event.preventDefault();
  if (event.target.closest("a")) return;
  isTabbing = false;
  if (wasFocused) edit(cell);
  else focusCell(cell);
});

const hasWorkToLose = () => isEditing() || hasUnsaved() || hasNewRows() || isEditUnanswered();

// A link waits for the saves under way, and is not followed if one of them fails.
document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[href]:not([data-more], [target])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || !(isSaving() || areKeysHeld())) return;
  event.preventDefault();
  await keysPlayed();
  await allSaved();
  if (!hasWorkToLose()) link.click();
}, true);

addEventListener("beforeunload", (event) => (hasWorkToLose() || areKeysHeld()) && event.preventDefault());
