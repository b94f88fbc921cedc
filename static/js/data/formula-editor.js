// Completes names, writes the lookup or rollup that is picked, and previews the formula.
import { getJson } from "../lib/http.js";
import { debounce, on } from "../lib/ui.js";

const MAX_OPTIONS = 30;
const editor = document.querySelector("[data-formula-editor]");
const input = editor.querySelector("textarea");
const list = editor.querySelector("[role=listbox]");
const known = [...editor.querySelector("template").content.children];
const preview = editor.querySelector("[data-formula-preview]");
const part = (name) => editor.querySelector(`[data-pick=${name}]`);

let asking;
async function showPreview() {
  asking?.abort();
  asking = new AbortController();
  if (!input.value.trim()) return preview.replaceChildren();
  const body = new FormData();
  body.set("formula", input.value);
  body.set("field", editor.dataset.field);
  try {
    const { html, failed } = await getJson(editor.dataset.formulaEditor, { body, signal: asking.signal });
    preview.innerHTML = html;
    input.ariaInvalid = String(Boolean(failed));
  } catch (error) {
    if (error.name !== "AbortError") preview.textContent = error.message;
  }
}
const previewSoon = debounce(showPreview, 300);

/** The name that ends at the caret. There is none inside quotes or braces. */
function typedName() {
  const before = input.value.slice(0, input.selectionStart).replace(/'[^']*'|"[^"]*"|\{[^}]*\}/g, " ");
  return /['"{]/.test(before) ? "" : (before.match(/(?<![\p{L}\d_.])[\p{L}_][\p{L}\d_.]*$/u)?.[0] ?? "");
}

function offer(typed) {
  const name = typed.toLowerCase();
  const isNextStep = (text) => text.startsWith(name) && !text.slice(name.length).includes(".");
  const next = known.filter((one) => isNextStep(one.dataset.text));
  const within = known.filter((one) => name.length > 1 && !next.includes(one) && one.dataset.text.includes(name));
  const isWhole = next.some((one) => one.dataset.text === name);
  const found = name && !isWhole ? [...next, ...within].slice(0, MAX_OPTIONS) : [];
  list.replaceChildren(...found.map((one, n) => Object.assign(one.cloneNode(true), { id: `formula-option-${n}` })));
  list.hidden = !found.length;
  choose(list.firstElementChild);
}

function choose(option) {
  for (const one of list.children) one.ariaSelected = String(one === option);
  if (option) input.setAttribute("aria-activedescendant", option.id);
  else input.removeAttribute("aria-activedescendant");
  option?.scrollIntoView({ block: "nearest" });
}

function accept(option) {
  const caret = input.selectionStart;
  input.setRangeText(option.dataset.text, caret - typedName().length, caret, "end");
  offer("");
  previewSoon();
}

input.addEventListener("input", () => {
  offer(typedName());
  previewSoon();
});
input.addEventListener("blur", () => offer(""));
input.addEventListener("click", () => offer(""));
input.addEventListener("keydown", (event) => {
  if (list.hidden || event.isComposing) return;
  const chosen = list.querySelector("[aria-selected=true]");
  if (event.key === "ArrowDown") choose(chosen.nextElementSibling ?? list.firstElementChild);
  else if (event.key === "ArrowUp") choose(chosen.previousElementSibling ?? list.lastElementChild);
  else if (event.key === "Enter" || (event.key === "Tab" && !event.shiftKey)) accept(chosen);
  else if (event.key === "Escape") offer("");
  else return void (["ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key) && offer(""));
  event.preventDefault();
  event.stopPropagation();
});
list.addEventListener("mousedown", (event) => event.preventDefault()); // The text keeps the focus.
on("click", "[role=option]", (_event, option) => accept(option), list);

function offerRollups(picked) {
  const names = (picked.dataset.rollups ?? "").split(" ").filter(Boolean);
  for (const option of part("rollup").options) option.hidden = option.disabled = !names.includes(option.value);
  part("rollup").value = names[0] ?? "";
  const others = names.length ? [...picked.parentElement.querySelectorAll("[data-comparable]")] : [];
  const tests = others.map((one) => Object.assign(one.cloneNode(), { textContent: `Only where ${one.dataset.label}` }));
  part("by").replaceChildren(part("by").options[0], ...tests);
  part("by").value = "";
  part("rollup").hidden = !names.length;
  part("filter").hidden = !tests.length;
}

function pickedFilter() {
  const [by, test, value] = [part("by").selectedOptions[0], part("test").value, part("value").value.trim()];
  const isYesOrNo = "yesOrNo" in by.dataset;
  part("test").hidden = !by.value;
  part("value").hidden = !by.value || test.endsWith("null");
  part("value").placeholder = isYesOrNo ? "Yes or no" : "";
  if (!by.value) return "";
  const operand = isYesOrNo ? String(!/^(no?|false|0)$/i.test(value)) : `'${value.replaceAll("'", "''")}'`;
  return ` filter (where ${by.value} ${test}${part("value").hidden ? "" : ` ${operand}`})`;
}

on("input", "[data-pick]", (event) => {
  const picked = part("field").selectedOptions[0];
  if (event.target === part("field")) offerRollups(picked);
  const filter = pickedFilter();
  if (!picked.value) return;
  input.value = part("rollup").hidden ? picked.value : `${part("rollup").value}(${picked.value})${filter}`;
  previewSoon();
}, editor);

showPreview();
