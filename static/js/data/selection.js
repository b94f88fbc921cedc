// Selecting rows, and changing or deleting them together.
import { firstControl, isComplete } from "./inputs.js";
import { getJson } from "../lib/http.js";
import { on } from "../lib/ui.js";

const bar = document.getElementById("selection");
const dialog = document.getElementById("change-selected");
const boxes = () => [...document.querySelectorAll("[data-select]")];
const selected = () => boxes().filter((box) => box.checked).map((box) => box.closest("[data-id]").dataset.id);

function showSelection() {
  if (!bar) return;
  const [count, all] = [selected().length, document.querySelector("[data-select-all]")];
  bar.hidden = !count;
  bar.querySelector("[data-count]").textContent = `${count} selected`;
  if (all) Object.assign(all, { checked: count === boxes().length, indeterminate: count && count < boxes().length });
}

function select(some, checked) {
  for (const box of some) box.checked = checked;
  showSelection();
}

let last;
on("click", "[data-select]", ({ shiftKey }, box) => {
  const all = boxes();
  const ends = [all.indexOf(shiftKey && last?.isConnected ? last : box), all.indexOf(box)];
  select(all.slice(Math.min(...ends), Math.max(...ends) + 1), box.checked);
  last = box;
});
on("click", "[data-select-all]", (_event, box) => select(boxes(), box.checked));
on("click", "[data-select-none]", () => select(boxes(), false));
document.addEventListener("recordschange", showSelection);
addEventListener("pageshow", showSelection);

on("formdata", "[data-selected]", ({ formData }) => {
  formData.set("ids", selected().join(" "));
  formData.set("next", location.pathname + location.search);
});

on("click", "[data-change-selected]", () => dialog.showModal());

let loading;
on("change", "#changed-field", async (_event, { form, value }) => {
  const holder = form.querySelector("[data-input]");
  holder.replaceChildren();
  loading?.abort();
  loading = new AbortController();
  if (value) holder.innerHTML = (await getJson(`${form.action}?${new URLSearchParams({ field: value })}`, loading)).html;
});

on("submit", "#change-selected form", async (event, form) => {
  event.preventDefault();
  const holder = form.querySelector("[data-input]");
  if (!firstControl(holder)) return form.elements.field.reportValidity();
  if (!isComplete(form)) return;
  const { saved, html } = await getJson(form.action, { body: new FormData(form) });
  if (saved) {
    select(boxes(), false);
    return location.reload();
  }
  holder.innerHTML = html;
  firstControl(holder).focus();
});
