// The relation picker and the file input. Both keep what is chosen as chips with hidden inputs.
import { appPath, getJson } from "../lib/http.js";
import { holdingKeys } from "../lib/type-ahead.js";
import { debounce, on } from "../lib/ui.js";

const MAX_FILE_MEGABYTES = 50;

function addChip(holder, id, label, href) {
  if (!("multiple" in holder.dataset)) holder.querySelector(".chip")?.remove();
  const chip = holder.querySelector("template").content.firstElementChild.cloneNode(true);
  chip.querySelector("input").value = id;
  Object.assign(chip.querySelector("a"), { textContent: label }, href && { href });
  chip.querySelector("button").ariaLabel = `Remove ${label}`;
  holder.querySelector(":scope > input").before(chip);
}

on("click", "[data-remove-chip]", (_event, button) => {
  const chip = button.closest(".chip");
  chip.parentElement.querySelector(":scope > input").focus();
  chip.remove();
});

/** Whether a form is fit to send. A half-typed date would be sent as empty, and a file as nothing. */
export function isComplete(form) {
  const unfinished = [...form.elements].find(({ validity }) => validity?.badInput || validity?.customError);
  unfinished?.reportValidity();
  return !unfinished;
}

/** All that has been entered, as one text to compare with an earlier one. */
export const contentsOf = (form) => [new URLSearchParams(new FormData(form)), ...typedIn(form).map((box) => box.value)].join("\n");

/** Where typing starts, in an input that has just been put on the page. */
export const firstControl = (root) => root.querySelector(".field :is(input:not([type=hidden]), select, textarea)");

// The picker.

const BOX = "[data-picker] > input";
const listOf = (box) => box.parentElement.querySelector(".picker-options");
let searching;
let lists = 0;

const typedIn = (form) => [...form.querySelectorAll(BOX)].filter((box) => box.value.trim() && !box.closest("[hidden]"));
const isNamed = (box, title) => title.localeCompare(box.value.trim(), undefined, { sensitivity: "accent" }) === 0;
const search = (box, options) => getJson(`${box.parentElement.dataset.picker}/suggestions?${new URLSearchParams({ search: box.value })}`, options);

async function suggest(box) {
  searching?.abort();
  searching = new AbortController();
  const picker = box.parentElement;
  const { items, more } = await search(box, searching);
  if (document.activeElement !== box) return;
  const taken = [...picker.querySelectorAll(".chip input")].map((input) => input.value);
  const options = items.filter(({ id }) => !taken.includes(id)).map(({ id, title }) =>
    Object.assign(document.createElement("div"), { id: `option-${id}`, role: "option", textContent: title }));
  const note = more ? "Type to find others" : options.length ? "" : "Nothing matches";
  const list = listOf(box);
  list.replaceChildren(...options);
  if (note) list.append(Object.assign(document.createElement("div"), { className: "muted", textContent: note }));
  setOpen(box, true);
  if (box.value) highlight(box, options.find((option) => isNamed(box, option.textContent)) ?? options[0]);
}

function setOpen(box, open) {
  listOf(box).id ||= `picker-options-${++lists}`;
  box.setAttribute("aria-controls", listOf(box).id);
  listOf(box).hidden = !open;
  box.ariaExpanded = String(open);
  highlight(box, null);
}

function highlight(box, option) {
  for (const other of listOf(box).children) other.ariaSelected = other === option ? "true" : null;
  box.setAttribute("aria-activedescendant", option?.id ?? "");
  option?.scrollIntoView({ block: "nearest" });
}

function pick(box, id, title) {
  const picker = box.parentElement;
  if (!picker.querySelector(`.chip input[value="${id}"]`)) addChip(picker, id, title, `${picker.dataset.picker}/${id}`);
  box.value = "";
  searching?.abort();
  setOpen(box, false);
  complain(box, "");
}

const pickOption = (box, option) => pick(box, option.id.replace("option-", ""), option.textContent);

function complain(box, problem) {
  const picker = box.parentElement;
  if (picker.previousElementSibling?.matches("[data-unpicked]")) picker.previousElementSibling.remove();
  box.ariaInvalid = problem ? "true" : null;
  if (!problem) return;
  // Above it, where the list does not cover it.
  picker.before(Object.assign(document.createElement("div"), { className: "field-error", role: "alert", textContent: problem }));
  picker.previousElementSibling.dataset.unpicked = "";
}

/** Pick the one record that has the typed name, or say why not. `orOnly` also takes a lone partial match. */
async function pickTyped(box, orOnly = false) {
  const typed = box.value.trim();
  const { items } = await search(box);
  if (box.value.trim() !== typed) return !box.value.trim();
  const named = items.filter(({ title }) => isNamed(box, title));
  const matches = orOnly && !named.length ? items : named;
  if (matches.length === 1) pick(box, matches[0].id, matches[0].title);
  else complain(box, items.length ? `Pick “${typed}” from the list, or clear it.` : `Nothing matches “${typed}”. Change it, or clear it.`);
  return matches.length === 1;
}

/** Resolves to whether every name that was typed, and not picked, has now become a record. */
export async function pickTypedNames(form) {
  return (await Promise.all(typedIn(form).map((box) => pickTyped(box)))).every(Boolean);
}

// Before any script sends the form, which holds only what has been picked.
document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (!typedIn(form).length) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  if (await pickTypedNames(form)) form.requestSubmit(submitter);
  else typedIn(form)[0]?.focus();
}, true);

const suggestSoon = debounce((box) => box.value && suggest(box), 120);
on("input", BOX, (_event, box) => {
  complain(box, "");
  highlight(box, null); // It matched the earlier words.
  return box.value ? suggestSoon(box) : suggest(box);
});
on("click", BOX, (_event, box) => suggest(box));
on("focusout", BOX, (_event, box) => setOpen(box, false));
on("mousedown", ".picker-options", (event, list) => {
  event.preventDefault(); // The text box keeps the focus.
  if (event.target.role === "option") pickOption(list.previousElementSibling, event.target);
});

// On the body, so that it runs before the shortcuts of whatever holds the picker.
on("keydown", BOX, (event, box) => {
  const list = listOf(box);
  const options = [...list.querySelectorAll("[role=option]")];
  const at = options.findIndex((option) => option.ariaSelected);
  if (event.key === "ArrowDown" && list.hidden) suggest(box);
  else if (event.key === "ArrowDown") highlight(box, options[Math.min(at + 1, options.length - 1)]);
  else if (event.key === "ArrowUp" && !list.hidden) highlight(box, options[Math.max(at - 1, 0)]);
  else if (event.key === "Enter" && at >= 0) pickOption(box, options[at]);
  else if (event.key === "Enter" && box.value.trim()) holdingKeys(() => pickTyped(box, true));
  else if (event.key === "Escape" && !list.hidden) setOpen(box, false);
  else if (event.key === "Backspace" && !box.value && !event.repeat) box.previousElementSibling?.remove();
  else return;
  event.preventDefault();
  event.stopPropagation();
}, document.body);

// The file input.

async function upload(holder, file) {
  if (file.size > MAX_FILE_MEGABYTES * 2 ** 20) throw new Error(`A file may be at most ${MAX_FILE_MEGABYTES} MB.`);
  const body = new FormData();
  body.append("file", file);
  const { id, name } = await getJson(appPath("/data/-/files"), { body });
  addChip(holder, id, name);
}

// By input, the last of its uploads. More may be chosen while some are on their way.
const uploads = new WeakMap();

on("change", "[data-upload] > input", async (_event, input) => {
  const holder = input.parentElement;
  const [progress, error] = ["progress", ".field-error"].map((part) => holder.querySelector(part));
  if (progress.hidden) error.textContent = "";
  progress.hidden = false;
  input.setCustomValidity("Wait until the file has been sent.");
  let last = uploads.get(input) ?? Promise.resolve();
  for (const file of input.files) {
    last = last.then(() => upload(holder, file)).catch(({ message }) => error.append(`${file.name} was not added. ${message} `));
  }
  uploads.set(input, last);
  await last;
  if (uploads.get(input) !== last) return;
  [progress.hidden, input.value] = [true, ""];
  input.setCustomValidity("");
});
