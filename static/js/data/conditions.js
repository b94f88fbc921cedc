// The filter builder. The server draws each row; this gathers them into the form's `filter`.
import { getHtml } from "../lib/http.js";
import { holdingKeys } from "../lib/type-ahead.js";
import { element, on } from "../lib/ui.js";

const part = (row, name) => row.querySelector(`[name=${name}]`);

function valuesOf(row) {
  return [...row.querySelectorAll("[name=value]:enabled")]
    .filter((input) => input.type !== "checkbox" || input.checked)
    .flatMap((input) => (input.type === "textarea" ? input.value.split("\n") : input.value))
    .filter((value) => value.trim());
}

function conditionOf(row) {
  const [field, op, values] = [part(row, "field").value, part(row, "op").value, valuesOf(row)];
  return op === "in" ? { field, op, values } : { field, op, value: values[0] };
}

async function fetchRow(builder, query = []) {
  return element(await getHtml(`${builder.dataset.builder}?${new URLSearchParams(query)}`));
}

export function addCondition(builder) {
  return holdingKeys(async () => {
    const row = await fetchRow(builder);
    builder.querySelector("[data-conditions]").append(row);
    part(row, "field").focus();
  });
}

on("click", "[data-add-condition]", (_event, button) => addCondition(button.closest("[data-builder]")));

on("click", "[data-remove-condition]", (_event, button) => {
  button.closest("[data-builder]").querySelector("[data-add-condition]").focus();
  button.closest("[data-condition]").remove();
});

on("change", "[data-condition] > select", (_event, select) => holdingKeys(() => redrawRow(select)));

async function redrawRow(select) {
  const row = select.parentElement;
  const query = [["field", part(row, "field").value]];
  if (select.name === "op") query.push(["op", select.value], ...valuesOf(row).map((value) => ["value", value]));
  const asked = (row.asked = Symbol());
  const fresh = await fetchRow(row.closest("[data-builder]"), query);
  if (row.asked !== asked) return;
  // The two lists stay, so that the focus does.
  if (select.name === "field") part(row, "op").replaceChildren(...part(fresh, "op").children);
  if (select.name === "field") part(row, "op").selectedIndex = 0;
  const hadFocus = row.querySelector("[data-values]").contains(document.activeElement);
  for (const name of ["[data-values]", ".field-error"]) row.querySelector(name).replaceWith(fresh.querySelector(name));
  if (hadFocus) row.querySelector("[data-values] :is(input:not([type=hidden]), select, textarea)")?.focus();
}

on("change", "[data-today]", (_event, box) => {
  box.closest("[data-values]").querySelector("[type=date]").disabled = box.checked;
});

// A condition with no value is never just left out: that would widen a row rule unnoticed.
on("submit", "form:has([data-builder])", (event, form) => {
  for (const row of form.querySelectorAll("[data-condition]")) {
    const input = row.querySelector("[data-values] :is(input, select, textarea)");
    if (!input || valuesOf(row).length) continue;
    row.querySelector(".field-error").textContent = "Give this a value, or remove it.";
    input.focus();
    event.preventDefault();
  }
}, document.body);

on("formdata", "form:has([data-builder])", ({ formData }, form) => {
  const conditions = [...form.querySelectorAll("[data-condition]")].map(conditionOf);
  formData.set("filter", conditions.length ? JSON.stringify(conditions) : "");
});
