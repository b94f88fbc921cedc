// Widths, frozen columns and the choice of totals. They are kept in the address, from where a view saves them.
import { firstColumn, forEachGrid, gridOf, grids, headingsOf } from "./cells.js";
import { askForTotals } from "./totals.js";
import { getPage } from "../../lib/http.js";
import { debounce, on } from "../../lib/ui.js";

const [MIN_WIDTH, MAX_WIDTH, STEP] = [48, 1200, 16];
// Frozen columns leave at least this much of the window to the others.
const SCROLLING_SHARE = 0.35;

const [widths, frozen] = [new CSSStyleSheet(), new CSSStyleSheet()];
document.adoptedStyleSheets.push(widths, frozen);
const column = (heading) => `#${gridOf(heading).id} tr > :nth-child(${heading.cellIndex + 1}):not([colspan])`;

function layOut() {
  const sized = grids().flatMap(headingsOf).filter(({ dataset }) => dataset.width);
  widths.replaceSync(sized.map((heading) => {
    const width = `${heading.dataset.width}px`;
    return `${column(heading)} { width: ${width}; min-width: ${width}; max-width: ${width}; }`;
  }).join(""));
  frozen.replaceSync(grids().flatMap(frozenRules).join(""));
}

function frozenRules(grid) {
  const [rules, count] = [[], Number(grid.dataset.frozen)];
  let left = 0;
  for (const heading of headingsOf(grid).slice(0, count && count + firstColumn(grid))) {
    const { width } = heading.getBoundingClientRect();
    if (left + width > grid.parentElement.clientWidth * (1 - SCROLLING_SHARE)) break;
    rules.push(`${column(heading)} { position: sticky; left: ${left}px; z-index: 1; }`);
    left += width;
  }
  Object.assign(grid.parentElement.style, { scrollPaddingLeft: `${left}px`, scrollPaddingBottom: `${grid.tFoot.offsetHeight}px` });
  return rules;
}

const resized = new ResizeObserver(() => requestAnimationFrame(layOut));
forEachGrid((grid) => {
  layOut();
  for (const part of [grid.parentElement, grid.tFoot, ...headingsOf(grid)]) resized.observe(part);
});

// The bar of views offers to save what has changed.
const redrawBar = debounce(async () => {
  const address = location.href;
  const next = await getPage(address);
  if (address !== location.href || document.querySelector("#view-bar dialog[open]")) return;
  for (const id of ["view-bar", "layouts"]) document.getElementById(id).replaceWith(next.getElementById(id));
}, 200);

/** Set one column's entry in a list such as `widths=name:200,amount:90`. */
function keep(heading, name, value) {
  const [grid, { key }] = [gridOf(heading), heading.dataset];
  const query = new URLSearchParams(grid.dataset.query);
  const others = (query.get(name) ?? "").split(",").filter((entry) => entry && !entry.startsWith(`${key}:`));
  const list = [...others, ...(value ? [`${key}:${value}`] : [])].sort().join();
  const changed = (address) => {
    const url = new URL(address, location);
    if (list) url.searchParams.set(name, list);
    else url.searchParams.delete(name);
    return url;
  };
  grid.dataset.query = changed(`?${query}`).searchParams;
  history.replaceState(null, "", changed(location));
  for (const link of grid.tHead.querySelectorAll("a[href]")) link.href = changed(link.href);
  for (const form of document.querySelectorAll("#view-bar form")) form.action = changed(form.action);
  redrawBar();
}

function setWidth(heading, pixels) {
  if (pixels === null) delete heading.dataset.width;
  else heading.dataset.width = Math.round(Math.max(MIN_WIDTH, Math.min(pixels, MAX_WIDTH)));
  layOut();
}
const keepWidth = (heading) => keep(heading, "widths", heading.dataset.width);

on("pointerdown", "[data-resize]", ({ pointerId, clientX: start }, edge) => {
  const heading = edge.parentElement;
  const [before, width] = [heading.dataset.width, heading.offsetWidth];
  edge.setPointerCapture(pointerId);
  edge.onpointermove = ({ clientX }) => setWidth(heading, width + clientX - start);
  edge.onlostpointercapture = () => {
    edge.onpointermove = null;
    if (heading.dataset.width !== before) keepWidth(heading);
  };
});

on("dblclick", "[data-resize]", (_event, { parentElement: heading }) => {
  setWidth(heading, null);
  keepWidth(heading);
});

on("keydown", "[data-resize]", (event, { parentElement: heading }) => {
  const step = { ArrowLeft: -STEP, ArrowRight: STEP }[event.key];
  if (!step && event.key !== "Enter") return;
  event.preventDefault();
  setWidth(heading, step ? heading.offsetWidth + step : null);
  keepWidth(heading);
});

on("change", "[data-total]", (_event, list) => {
  const [cell, grid] = [list.parentElement, gridOf(list)];
  cell.dataset.op = list.value;
  cell.firstElementChild.textContent = list.selectedOptions[0].text;
  cell.querySelector("[data-figure]").textContent = "";
  keep(headingsOf(grid)[cell.cellIndex], "totals", list.value);
  askForTotals(grid);
});
