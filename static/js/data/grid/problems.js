// Why a range was not written: a list above the grid, and a mark on each cell at fault.
import { counted, firstColumn, focusCell, headingsOf } from "./cells.js";

const MAX_LISTED = 100;
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const button = (textContent, onclick) => make("button", { type: "button", className: "btn btn-default btn-sm", textContent, onclick });
let panel = null;

export const isEditUnanswered = () => Boolean(panel?.isConnected && "unanswered" in panel.dataset);

/** Returns whether there were any. */
export function dismissProblems() {
  const wasShown = Boolean(panel?.isConnected);
  leavePanel();
  panel?.remove();
  for (const row of document.querySelectorAll("[data-refused-row]")) row.remove();
  for (const cell of document.querySelectorAll("[data-refused]")) for (const name of ["data-refused", "title", "aria-invalid"]) cell.removeAttribute(name);
  return wasShown;
}

function leavePanel() {
  if (panel?.contains(document.activeElement)) panel.nextElementSibling.querySelector('tbody [tabindex="0"], [data-add-row]')?.focus();
}

function showPanel(grid, message, ...buttons) {
  panel = make("div", { className: "notice notice-bad grid-problems", role: "alert" });
  panel.append(make("b", { textContent: message }), ...buttons, button("Dismiss", dismissProblems));
  (document.getElementById(grid.id)?.parentElement ?? document.getElementById("toolbar").nextElementSibling).before(panel);
}

export function showUnanswered({ grid, noun }, error, tryAgain) {
  showPanel(grid, `The ${noun} was not confirmed. ${error.message}`, button("Try again", tryAgain));
  panel.dataset.unanswered = "";
}

/** The server names a cell `row.column` within the edit, and a whole row by its number. */
export function showRefusal(edit, error) {
  const { grid, left } = edit;
  const problems = Object.entries(error.fields).filter(([place]) => /^\d/.test(place))
    .map(([place, reason]) => ({ place: place.split(".").map(Number), reason }))
    .sort((one, other) => one.place[0] - other.place[0]);
  const listed = problems.length > MAX_LISTED ? ` The first ${MAX_LISTED} are listed.` : "";
  showPanel(grid, problems.length ? `Nothing was changed, because of ${counted(problems.length, "problem")}.${listed}` : error.message);
  const [list, rows] = [make("ul"), [...edit.rows]];
  for (const { place: [line, column], reason } of problems) {
    const row = (rows[line] ??= addRefusedRow(edit, line));
    const cell = row.cells[column === undefined ? firstColumn(grid) : left + column];
    Object.assign(cell, { title: reason, ariaInvalid: "true" }).dataset.refused = "";
    if (list.childElementCount === MAX_LISTED) continue;
    const name = row.dataset.id ? row.cells[firstColumn(grid)].textContent : `New row ${line - edit.rows.length + 1}`;
    const where = column === undefined ? name : `${name}, ${headingsOf(grid)[cell.cellIndex].textContent.trim()}`;
    const show = () => (row.dataset.id && cell.isConnected ? focusCell(cell) : cell.scrollIntoView({ block: "nearest", inline: "nearest" }));
    const item = list.appendChild(make("li"));
    item.append(make("button", { type: "button", textContent: where, onclick: show }), `: ${reason}`);
  }
  if (problems.length) panel.append(list);
}

function addRefusedRow({ grid, left, texts }, line) {
  const row = grid.tBodies[0].insertRow();
  row.dataset.refusedRow = "";
  headingsOf(grid).forEach((_, place) => (row.insertCell().textContent = texts[line][place - left] ?? ""));
  return row;
}
