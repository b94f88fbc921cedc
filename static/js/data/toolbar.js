// Search, filter, sort and columns. All that they set is in the address.
import { addCondition } from "./conditions.js";
import { getPage } from "../lib/http.js";
import { debounce, on } from "../lib/ui.js";

export function addressWith(changes) {
  const address = new URL(location);
  for (const [name, value] of Object.entries({ ...changes, cursor: "" })) {
    if (value) address.searchParams.set(name, value);
    else address.searchParams.delete(name);
  }
  return address;
}

const STATE_OF = {
  filter: (form) => ({ filter: form.get("filter"), typed: form.get("filter") && form.get("typed"), match: form.get("match") === "any" ? "any" : "" }),
  sort: (form) => ({
    sort: form.getAll("field").flatMap((field, n) => (field ? form.getAll("direction")[n] + field : [])).join(),
  }),
  grouped: (form) => ({ grouped: form.get("grouped") }),
  frozen: (form) => ({ frozen: form.get("frozen") }),
  fields: (form) => ({ fields: form.getAll("fields").filter(Boolean).join() }),
};

on("submit", "form[data-state]", (event, form) => {
  if (event.defaultPrevented) return;
  event.preventDefault();
  location.assign(addressWith(STATE_OF[form.dataset.state](new FormData(form))));
});
on("click", "form[data-state] [data-reset]", (_event, { form }) => location.assign(addressWith(STATE_OF[form.dataset.state](new FormData()))));

let searching;
/** Show another address's records, and leave the toolbar as it is. */
export async function showInPlace(address) {
  searching?.abort();
  searching = new AbortController();
  const next = await getPage(address, searching);
  for (const part of document.querySelectorAll("[data-live]")) part.replaceWith(next.getElementById(part.id));
  history.replaceState(null, "", address);
  document.dispatchEvent(new Event("recordschange"));
}

// After the assistant has changed something, unless that would take away what someone is working on.
document.addEventListener("stale", async (event) => {
  if (document.querySelector(".cell-editor, [data-unsaved], [data-new-row], .grid-problems, [data-select]:checked, #records[data-extended], dialog[open]")) return;
  event.preventDefault();
  const scroller = () => document.querySelector("#results > [data-scroller]");
  const { scrollLeft, scrollTop } = scroller() ?? {};
  await showInPlace(location.href);
  scroller()?.scrollTo(scrollLeft, scrollTop);
});

const search = (form) => showInPlace(addressWith({ search: form.elements.search.value.trim() }));
const searchSoon = debounce(search, 200);
on("input", "[data-search]", (_event, form) => searchSoon(form));
on("submit", "[data-search]", (event, form) => {
  event.preventDefault();
  searchSoon(form);
});

// Menus close on Escape and on a click elsewhere.
document.addEventListener("pointerdown", ({ target }) => {
  const menu = document.querySelector(".menu[open]");
  if (menu && !menu.contains(target)) menu.open = false;
});
on("keydown", ".menu[open]", ({ key }, menu) => {
  if (key !== "Escape") return;
  menu.open = false;
  menu.firstElementChild.focus();
});
on("click", ".menu-filter:not([open], :has([data-condition])) > summary", (_event, summary) => {
  addCondition(summary.parentElement.querySelector("[data-builder]"));
});
