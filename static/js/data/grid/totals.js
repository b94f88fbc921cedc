// The headings of groups, and the totals. Those are the server's, since they cover rows that are not loaded.
import { endpoint, firstColumn, forEachGrid, gridOf, grids, headingsOf, rowsOf } from "./cells.js";
import { postJson } from "../../lib/http.js";
import { debounce, on } from "../../lib/ui.js";

const COUNT = "#";
const groupsOf = (grid) => new Map([...grid.querySelectorAll("[data-group-heading]")].map((row) => [row.dataset.groupHeading, row]));
const span = (className, textContent = "") => Object.assign(document.createElement("span"), { className, textContent });

/** Each row goes under its group's heading: a later page, or an edit, can bring one out of turn. */
function regroup(grid) {
  const [headings, ends, focused] = [groupsOf(grid), new Map(), document.activeElement];
  for (const row of rowsOf(grid).filter(({ dataset }) => "group" in dataset)) {
    const { group } = row.dataset;
    if (!headings.has(group)) headings.set(group, addHeading(grid, row));
    const end = ends.get(group) ?? headings.get(group);
    if (end.nextElementSibling !== row) end.after(row);
    ends.set(group, row);
  }
  for (const [group, heading] of headings) if (!ends.has(group)) heading.remove();
  if (document.activeElement !== focused) focused.focus();
}

function addHeading(grid, { cells, dataset }) {
  const heading = grid.tBodies[0].insertRow();
  heading.dataset.groupHeading = dataset.group;
  for (const _ of cells) heading.insertCell();
  heading.cells[firstColumn(grid)].append(span("group-label", dataset.groupLabel), " ", span("muted"));
  return heading;
}

const asked = new WeakMap();
// Which grids have been edited, so that the count that came with the page is out of date.
const edited = new WeakSet();

async function showTotals(grid) {
  const [groups, footer] = [groupsOf(grid), grid.querySelector("[data-totals]")];
  if (footer.querySelector("[data-show-totals]")) return;
  if (!(groups.size || edited.has(grid) || footer.querySelector('[data-op]:not([data-op="none"])'))) return;
  const asking = postJson(endpoint(grid, "totals"), { groups: [...groups.keys()] });
  asked.set(grid, asking);
  const answer = await asking.catch((error) => ({ all: {}, groups: {}, problem: error.message }));
  if (asked.get(grid) !== asking) return;
  const figures = (line) => headingsOf(grid).map(({ dataset }) => (line && Object.hasOwn(line, dataset.key) ? line[dataset.key] : ""));
  figures(answer.all).forEach((figure, place) => {
    const cell = footer.cells[place];
    if (!cell.dataset.op) return;
    cell.querySelector("[data-figure]").textContent = answer.problem && cell.dataset.op !== "none" ? "not available" : figure;
    cell.title = answer.problem ?? "";
  });
  const count = document.querySelector(`[data-count-of="${grid.tBodies[0].id}"]`);
  if (count && answer.all[COUNT]) count.textContent = answer.all[COUNT];
  for (const [group, heading] of groups) {
    figures(answer.groups[group]).forEach((figure, place) => {
      if (footer.cells[place].dataset.op) heading.cells[place].replaceChildren(span("numeric", figure));
    });
    heading.querySelector(".muted").textContent = answer.groups[group]?.[COUNT] ?? "";
  }
}

/** A very large table is added up only once someone asks. */
export function askForTotals(grid) {
  grid.querySelector("[data-show-totals]")?.remove();
  showTotals(grid);
}
on("click", "[data-show-totals]", (_event, button) => {
  const grid = gridOf(button);
  grid.querySelector("[data-total], [data-add-row]")?.focus({ preventScroll: true });
  askForTotals(grid);
});

const shown = new WeakMap();
forEachGrid((grid) => {
  regroup(grid);
  // More rows change no total, though they may bring more groups.
  const groups = groupsOf(grid).size;
  if (shown.get(grid) !== groups) showTotals(grid);
  shown.set(grid, groups);
});

document.addEventListener("recordsedited", debounce(() => {
  for (const grid of grids()) {
    edited.add(grid);
    showTotals(grid);
  }
}, 150));
document.addEventListener("totalsstale", debounce(() => grids().forEach(showTotals), 150));
