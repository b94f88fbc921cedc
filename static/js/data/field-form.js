// The form of a field shows only what its type takes.
import { on } from "../lib/ui.js";

on("change", "[data-field-type]", (_event, select) => {
  const { takes, hint, personal } = select.selectedOptions[0].dataset;
  for (const part of select.form.querySelectorAll("[data-if-taken]")) {
    part.hidden = !takes.split(" ").includes(part.dataset.ifTaken);
  }
  const inputs = select.form.elements;
  if (inputs.default) inputs.default.placeholder = hint;
  if (inputs.personal && !inputs.personal.dataset.chosen) inputs.personal.checked = personal !== undefined;
});
on("change", "[name=personal]", (_event, box) => (box.dataset.chosen = "yes"));

// A preview holds only for the type and options that it was made with.
on("input", "[data-outdates]", (_event, form) => document.getElementById(form.dataset.outdates)?.remove());
