// A record's form: Ctrl+Enter saves, and leaving with unsaved edits asks first.
import { contentsOf, firstControl, isComplete } from "./inputs.js";
import { on } from "../lib/ui.js";

const form = document.querySelector("[data-record-form]");
let saved;

/** Put stored values into the form, which does not make it an edited one. */
export function stayingSaved(change) {
  const wasSaved = contentsOf(form) === saved;
  change();
  if (wasSaved) saved = contentsOf(form);
}

if (form) {
  const refused = form.querySelector(".field:has(.field-error:not(:empty)), .notice-bad");
  saved = refused ? null : contentsOf(form);
  let leaving = false;

  if (refused) (firstControl(refused) ?? refused).focus();
  else if (form.dataset.recordForm === "new") firstControl(form)?.focus();

  form.addEventListener("submit", (event) => {
    leaving = isComplete(form);
    if (!leaving) event.preventDefault();
  });
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    form.requestSubmit();
  });
  on("click", "[data-discard]", () => (leaving = true));
  addEventListener("beforeunload", (event) => {
    if (!leaving && contentsOf(form) !== saved) event.preventDefault();
  });
}
