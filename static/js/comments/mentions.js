// The list of people that opens after an @ in a comment.
import { appPath, getJson } from "../lib/http.js";
import { on } from "../lib/ui.js";

const BOX = "[data-comment-form] > textarea";
const listOf = (box) => box.form.querySelector(".mention-options");
/** What has been typed after the @ before the caret, or undefined. */
const typedName = (box) => box.value.slice(0, box.selectionStart).match(/(?:^|[\s(])@([^\s@]{0,30}(?: [^\s@]{1,30})?)$/u)?.[1];

function show(box, options) {
  const list = listOf(box);
  list.replaceChildren(...options);
  list.hidden = !options.length;
  highlight(box, options[0]);
}

function highlight(box, option) {
  for (const other of listOf(box).children) other.ariaSelected = String(other === option);
  if (option) box.setAttribute("aria-activedescendant", option.id);
  else box.removeAttribute("aria-activedescendant");
}

function pick(box, option) {
  const typed = typedName(box);
  if (typed !== undefined) box.setRangeText(`${option.dataset.text} `, box.selectionStart - typed.length, box.selectionStart, "end");
  show(box, []);
}

on("input", BOX, async (_event, box) => {
  const typed = typedName(box);
  if (typed === undefined) return show(box, []);
  const { items } = await getJson(appPath(`/comments/people?${new URLSearchParams({ search: typed })}`)).catch(() => ({ items: [] }));
  if (typedName(box) !== typed || document.activeElement !== box) return;
  show(box, items.map(({ name, text }, place) => {
    const option = Object.assign(document.createElement("div"), { id: `mention-${place}`, role: "option", textContent: name });
    option.dataset.text = text;
    return option;
  }));
});

// On the body, so that it runs before the composer's own keys.
on("keydown", BOX, (event, box) => {
  const options = [...listOf(box).children];
  const at = options.findIndex((option) => option.ariaSelected === "true");
  if (!options.length || event.isComposing || event.ctrlKey || event.metaKey) return;
  if (event.key === "ArrowDown") highlight(box, options[Math.min(at + 1, options.length - 1)]);
  else if (event.key === "ArrowUp") highlight(box, options[Math.max(at - 1, 0)]);
  else if (event.key === "Enter" || event.key === "Tab") pick(box, options[at]);
  else if (event.key === "Escape") show(box, []);
  else return;
  event.preventDefault();
  event.stopPropagation();
}, document.body);

on("focusout", BOX, (_event, box) => show(box, []));
on("mousedown", ".mention-options", (event, list) => {
  event.preventDefault(); // The text box keeps the focus.
  if (event.target.role === "option") pick(list.previousElementSibling, event.target);
});
