// A row that is typed in place, under the table. Enter saves it in the background, and starts the next.
import { firstColumn, focusCell, forEachGrid, gridOf, headingsOf, rowsOf } from "./cells.js";
import { paste, sendCells } from "./range-edits.js";
import { redraw } from "./rows.js";
import { inOrder, isRefusal, newToken } from "./saving.js";
import { readTable } from "./tabbed-text.js";
import { remember, undo } from "./undo.js";
import { dismissProblems } from "./problems.js";
import { getJson } from "../../lib/http.js";
import { debounce, on } from "../../lib/ui.js";

const INPUT = "[data-new-row] input";
// By row: its grid's id, so that it outlasts a search, its token, whether it may have
// been saved, whether it was edited after that, and the line that says what is wrong.
const drafts = new Map();
let lists = 0;

const inputsOf = (row) => [...row.querySelectorAll("input")];
const isFilled = (row) => inputsOf(row).some((input) => input.value.trim());

export function addRow(grid) {
  const template = grid.querySelector(":scope > template");
  if (!template) return;
  let row = [...grid.querySelectorAll("[data-new-row]")].find((one) => !isFilled(one));
  if (!row) {
    row = template.content.firstElementChild.cloneNode(true);
    for (const input of inputsOf(row)) input.setAttribute("list", (input.nextElementSibling.id = `new-row-list-${++lists}`));
    drafts.set(row, { gridId: grid.id, token: newToken() });
    grid.querySelector("[data-totals]").before(row);
  }
  inputsOf(row)[0]?.focus();
}

function discard(row) {
  const draft = drafts.get(row);
  drafts.delete(row); // First, since removing the row takes the focus from it.
  draft?.note?.remove();
  row.remove();
}

function explain(row, message) {
  const draft = drafts.get(row);
  draft.note?.remove();
  draft.note = message ? Object.assign(document.createElement("tr"), { className: "new-row-note" }) : null;
  if (!message) return;
  const text = Object.assign(document.createElement("div"), { role: "alert", textContent: message });
  Object.assign(draft.note.insertCell(), { colSpan: row.cells.length }).append(text);
  row.after(draft.note);
}

function setSaving(row, isSaving) {
  row.ariaBusy = isSaving ? "true" : null;
  for (const input of inputsOf(row)) input.readOnly = isSaving;
}

function save(row) {
  if (row.ariaBusy) return;
  const [grid, inputs] = [gridOf(row), inputsOf(row)];
  const headings = inputs.map((input) => headingsOf(grid)[input.parentElement.cellIndex]);
  const draft = drafts.get(row);
  const body = { token: draft.token, amends: draft.amends, fields: headings.map(({ dataset }) => dataset.key), rows: [{ cells: inputs.map(({ value }) => value) }] };
  setSaving(row, true);
  inOrder(async () => {
    try {
      const { change, created } = await sendCells(grid, body);
      remember(grid, change, created, "the adding of a row");
      await redraw(grid, [], created);
      discard(row);
      document.querySelector(`#${grid.id} [data-id="${created[0]}"]`)?.cells[0].scrollIntoView({ block: "nearest" });
    } catch (error) {
      setSaving(row, false);
      draft.isUnconfirmed ||= !isRefusal(error);
      inputs.forEach((input, n) => (input.ariaInvalid = error.fields[`0.${n}`] ? "true" : null));
      const reasons = headings.flatMap((heading, n) => (error.fields[`0.${n}`] ? `${heading.textContent.trim()}: ${error.fields[`0.${n}`]}` : []));
      const why = [...reasons, error.fields[0] ?? ""].join(" ").trim() || error.message;
      explain(row, `${isRefusal(error) ? "Not saved." : "Not confirmed."} ${why} Enter in the row tries again, and Escape discards it.`);
    }
  });
}

on("click", "[data-add-row]", (_event, button) => addRow(gridOf(button)));

on("keydown", INPUT, (event, input) => {
  const [row, grid] = [input.closest("tr"), gridOf(input)];
  if (event.isComposing) return;
  if (event.key === "Enter" && isFilled(row)) {
    save(row);
    addRow(grid);
  } else if (event.key === "Escape" && !row.ariaBusy) {
    discard(row);
    const last = rowsOf(grid).at(-1);
    if (last) focusCell(last.cells[firstColumn(grid)]);
    else grid.querySelector("[data-add-row]").focus();
  } else if (event.key === "z" && (event.ctrlKey || event.metaKey) && !isFilled(row)) undo(dismissProblems);
  else return;
  event.preventDefault();
});

// Leaving it saves it, as leaving a cell does. Going to another window, perhaps to copy a value, does not.
on("focusout", "[data-new-row]", ({ relatedTarget }, row) => {
  if (drafts.has(row) && !row.contains(relatedTarget) && document.hasFocus() && isFilled(row) && !drafts.get(row).note) save(row);
});

const suggest = debounce(async (input) => {
  const { items } = await getJson(`${input.dataset.suggest}?${new URLSearchParams({ search: input.value })}`).catch(() => ({ items: [] }));
  input.nextElementSibling.replaceChildren(...items.map(({ title }) => new Option("", title)));
}, 120);

on("input", INPUT, (_event, input) => {
  const row = input.closest("tr");
  drafts.get(row).amends = drafts.get(row).isUnconfirmed;
  input.ariaInvalid = null;
  explain(row, null);
  if (input.dataset.suggest) suggest(input);
});

// Several cells become new rows, whatever the table holds.
on("paste", INPUT, (event, input) => {
  const texts = readTable(event.clipboardData.getData("text/plain"));
  if (texts.flat().length < 2) return;
  event.preventDefault();
  paste(gridOf(input), [], input.parentElement.cellIndex, texts);
});

forEachGrid((grid) => {
  for (const [row, { gridId, note }] of drafts) {
    if (gridId === grid.id && !row.isConnected) grid.querySelector("[data-totals]").before(row, note ?? "");
  }
});

export const hasNewRows = () => [...drafts.keys()].some(isFilled);
