// The editor's two dialogs: which step comes next, and which value goes in an input.
import { on } from "../lib/ui.js";

const options = (dialog) => [...dialog.querySelectorAll("button:not([hidden])")];

function open(id) {
  const dialog = document.getElementById(id);
  dialog.querySelector("input").value = "";
  dialog.querySelectorAll("button").forEach((button) => (button.hidden = false));
  dialog.showModal();
  return dialog;
}

on("click", "[data-next-step]", (_event, button) => {
  for (const option of options(open("step-chooser"))) {
    option.value = option.dataset.value.replace("HANDLE", button.dataset.nextStep);
  }
});

let receiver;
on("click", "[data-reference-for]", (_event, button) => {
  receiver = document.getElementById(button.dataset.referenceFor);
  open("reference-chooser");
});

on("click", "[data-reference]", (_event, button) => {
  button.closest("dialog").close();
  receiver.setRangeText(`{{ ${button.dataset.reference} }}`, receiver.selectionStart, receiver.selectionEnd, "end");
  receiver.focus();
  for (const type of ["input", "reference"]) receiver.dispatchEvent(new Event(type, { bubbles: true }));
});

on("input", "[data-chooser-search]", (_event, search) => {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const button of search.closest("dialog").querySelectorAll("button")) {
    const text = `${button.textContent} ${button.dataset.value ?? ""}`.toLowerCase();
    button.hidden = !words.every((word) => text.includes(word));
  }
});

on("keydown", ".chooser", (event, dialog) => {
  const stops = [dialog.querySelector("input"), ...options(dialog)];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) stops.at((stops.indexOf(event.target) + step) % stops.length).focus();
  else if (event.key === "Enter" && event.target === stops[0]) stops[1]?.click();
  else return;
  event.preventDefault();
});

on("click", ".chooser", (event, dialog) => event.target === dialog && dialog.close());
