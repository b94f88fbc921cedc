// Ctrl+K. Other scripts use the same dialog to let someone pick a page or a record.
import { appPath, getHtml } from "../lib/http.js";
import { holdingKeys } from "../lib/type-ahead.js";
import { debounce, on } from "../lib/ui.js";

const dialog = document.getElementById("finder");
const input = dialog.querySelector("input");
const list = document.getElementById("finder-results");

let kinds = [];
let barred = null; // The id of a thing that is not to be offered.
let picked = null; // While picking, what to call with the choice.
let asked = null; // The latest request: { query, controller, done }.

const options = () => [...list.querySelectorAll('[role="option"]')];
const selected = () => list.querySelector('[aria-selected="true"]');

function select(option) {
  selected()?.removeAttribute("aria-selected");
  option?.setAttribute("aria-selected", "true");
  option?.scrollIntoView({ block: "nearest" });
  input.setAttribute("aria-activedescendant", option?.id ?? "");
}

/** Resolves once the list shows the results for what is typed now. */
function search() {
  if (asked?.query === input.value) return asked.done;
  asked?.controller.abort();
  const controller = new AbortController();
  const parameters = new URLSearchParams([["q", input.value], ...kinds.map((kind) => ["kind", kind])]);
  const done = getHtml(appPath(`/search?${parameters}`), { signal: controller.signal }).then(
    (html) => {
      list.innerHTML = html;
      options().find((option) => option.dataset.id === barred)?.remove();
      select(options()[0]);
    },
    (error) => {
      if (error.name === "AbortError") throw error;
      // A toast would be behind the dialog.
      list.replaceChildren(Object.assign(document.createElement("p"), { className: "finder-note", textContent: error.message }));
      asked = null;
    },
  );
  asked = { query: input.value, controller, done };
  return done;
}

function open(prompt = "Search the workspace", only = [], except = null) {
  [kinds, barred] = [only, except];
  asked?.controller.abort();
  asked = null;
  Object.assign(input, { value: "", placeholder: prompt, ariaLabel: prompt });
  list.replaceChildren();
  // The sidebar holds on to the focus while it is open on a phone.
  bootstrap.Offcanvas.getInstance("#sidebar")?.hide();
  dialog.showModal();
  search();
}

/** Resolves to the { kind, id, path, title } of the choice, or to null. */
export function pick(prompt, only, except) {
  open(prompt, only, except);
  return new Promise((resolve) => (picked = resolve));
}

on("click", "[data-open-finder]", () => open());
addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || event.shiftKey || event.altKey || event.key?.toLowerCase() !== "k") return;
  event.preventDefault();
  if (dialog.open) dialog.close();
  else open();
});

input.addEventListener("input", debounce(search, 100));
input.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing || (!step && event.key !== "Enter")) return;
  event.preventDefault();
  holdingKeys(async () => {
    await search();
    const all = options();
    if (step) select(all.at((all.indexOf(selected()) + step) % all.length));
    else selected()?.click();
  });
});

dialog.addEventListener("click", (event) => {
  const option = event.target.closest('[role="option"]');
  if (option && picked) {
    event.preventDefault();
    picked({ ...option.dataset });
  }
  if (option || event.target === dialog) dialog.close();
});
dialog.addEventListener("close", () => {
  picked?.(null);
  picked = null;
});
