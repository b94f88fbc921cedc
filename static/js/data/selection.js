// Selecting rows, and changing, merging or deleting them together.
import { firstControl, isComplete } from "./inputs.js";
import { getJson } from "../lib/http.js";
import { holdingKeys } from "../lib/type-ahead.js";
import { on } from "../lib/ui.js";

const bar = document.getElementById("selection");
const dialog = document.getElementById("change-selected");
const boxes = () => [...document.querySelectorAll("[data-select]")];
const idOf = (box) => box.closest("[data-id]").dataset.id;
// Selected records that are further down than the table has loaded.
const unloaded = new Set();
const selected = () => [...boxes().filter((box) => box.checked).map(idOf), ...unloaded];

function showSelection() {
  if (!bar) return;
  for (const box of boxes()) if (unloaded.delete(idOf(box))) box.checked = true;
  const [count, all] = [selected().length, document.querySelector("[data-select-all]")];
  const allTicked = boxes().every((box) => box.checked);
  bar.hidden = !count;
  bar.querySelector("[data-count]").textContent = `${count.toLocaleString("en")} selected`;
  const merge = bar.querySelector("[data-merges]");
  merge?.toggleAttribute("hidden", count < 2 || count > merge.dataset.merges);
  if (all) Object.assign(all, { checked: allTicked, indeterminate: count && !allTicked });
  bar.querySelector("[data-select-matching]")?.toggleAttribute("hidden", !allTicked || unloaded.size > 0 || !document.querySelector("a[data-more]"));
}

function select(some, checked) {
  for (const box of some) box.checked = checked;
  showSelection();
}

function selectLoaded(checked) {
  unloaded.clear();
  select(boxes(), checked);
}

on("click", "[data-select-matching]", async (_event, button) => {
  const { ids } = await getJson(button.dataset.selectMatching);
  if (!button.isConnected) return; // A search has replaced the list meanwhile.
  for (const id of ids) unloaded.add(id);
  select(boxes(), false);
  bar.querySelector("button:not([hidden])").focus();
});

let last;
on("click", "[data-select]", ({ shiftKey }, box) => {
  const all = boxes();
  const ends = [all.indexOf(shiftKey && last?.isConnected ? last : box), all.indexOf(box)];
  select(all.slice(Math.min(...ends), Math.max(...ends) + 1), box.checked);
  last = box;
});
on("click", "[data-select-all]", (_event, box) => selectLoaded(box.checked));
on("click", "[data-select-none]", () => selectLoaded(false));
document.addEventListener("recordschange", () => {
  // Another search starts with nothing selected, and more rows of the same one keep it all.
  if (!document.querySelector("#records[data-extended]")) unloaded.clear();
  showSelection();
});
addEventListener("pageshow", showSelection);

on("formdata", "[data-selected]", ({ formData }) => {
  formData.set("ids", selected().join(" "));
  formData.set("next", location.pathname + location.search);
});

on("click", "[data-change-selected]", () => dialog.showModal());

let loading;
on("change", "[data-chooses-input]", (_event, { form }) => holdingKeys(async () => {
  const [field, by] = [form.elements.field.value, form.elements.by.value];
  const holder = form.querySelector("[data-input]");
  holder.replaceChildren();
  loading?.abort();
  loading = new AbortController();
  if (field) holder.innerHTML = (await getJson(`${form.action}?${new URLSearchParams({ field, by })}`, loading)).html;
}));

on("input", "#change-selected [data-input]", (_event, holder) => holder.querySelector("[data-preview]")?.remove());

on("submit", "#change-selected form", async (event, form) => {
  event.preventDefault();
  const holder = form.querySelector("[data-input]");
  if (!firstControl(holder)) return form.elements.field.reportValidity();
  if (!isComplete(form)) return;
  const { saved, html } = await getJson(form.action, { body: new FormData(form, event.submitter) });
  if (saved) {
    selectLoaded(false);
    return location.reload();
  }
  holder.innerHTML = html;
  firstControl(holder).focus();
});
