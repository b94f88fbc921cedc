// The filter builder. The server draws each row; this gathers them into the form's `filter`.
import { getHtml } from "../lib/http.js";
import { holdingKeys } from "../lib/type-ahead.js";
import { element, on } from "../lib/ui.js";

const part = (row, name) => row.querySelector(`[name=${name}]`);

const countsDays = (kind) => /[+-]$/.test(kind);

function valuesOf(row) {
  const [kind, days] = [row.querySelector("[data-day-kind]")?.value, row.querySelector("[data-days]")?.value];
  if (kind && countsDays(kind)) return days ? [kind + days] : [];
  if (kind) return [kind];
  return [...row.querySelectorAll("[name=value]:enabled")]
    .filter((input) => input.type !== "checkbox" || input.checked)
    .flatMap((input) => (input.type === "textarea" ? input.value.split("\n") : input.value))
    .filter((value) => value.trim());
}

function conditionOf(row) {
  const [field, op, values] = [part(row, "field").value, part(row, "op").value, valuesOf(row)];
  return op === "in" ? { field, op, values } : { field, op, value: values[0] };
}

const listOf = (holder) => holder.querySelector("[data-conditions]");

function partOf(item) {
  return item.matches("[data-group]") ? { [part(item, "group-match").value]: [...listOf(item).children].map(conditionOf) } : conditionOf(item);
}

async function fetchRow(builder, query = []) {
  return element(await getHtml(`${builder.dataset.builder}?${new URLSearchParams(query)}`));
}

/** To the builder or one of its groups. A new group comes with its first row, so none is ever empty. */
export function addCondition(holder, newGroup) {
  return holdingKeys(async () => {
    const row = await fetchRow(holder.closest("[data-builder]"));
    listOf(newGroup ?? holder).append(row);
    if (newGroup) listOf(holder).append(newGroup);
    part(row, "field").focus();
  });
}

on("click", "[data-add-condition]", (_event, button) => addCondition(button.closest("[data-group], [data-builder]")));

on("click", "[data-add-group]", (_event, button) => {
  const builder = button.closest("[data-builder]");
  const group = builder.querySelector("template").content.firstElementChild.cloneNode(true);
  part(group, "group-match").value = part(builder, "match").value === "any" ? "all" : "any";
  return addCondition(builder, group);
});

on("click", "[data-remove-condition]", (_event, button) => {
  const [row, group] = [button.closest("[data-condition]"), button.closest("[data-group]")];
  const gone = group && listOf(group).children.length === 1 ? group : row;
  [...gone.parentElement.closest("[data-group], [data-builder]").querySelectorAll("[data-add-condition]")].at(-1).focus();
  gone.remove();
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
  if (hadFocus) row.querySelector("[data-values] :is(input:not([type=hidden]), select, textarea):enabled")?.focus();
}

on("change", "[data-day-kind]", (_event, { value, previousElementSibling: days, nextElementSibling: date }) => {
  days.hidden = days.disabled = !countsDays(value);
  date.hidden = date.disabled = value !== "";
});

// A condition with no value is never just left out: that would widen a row rule unnoticed.
on("submit", "form:has([data-builder])", (event, form) => {
  for (const row of form.querySelectorAll("[data-condition]")) {
    const input = row.querySelector("[data-values] :is(input, select, textarea):enabled");
    if (!input || valuesOf(row).length) continue;
    row.querySelector(".field-error").textContent = "Give this a value, or remove it.";
    input.focus();
    event.preventDefault();
  }
}, document.body);

on("formdata", "form:has([data-builder])", ({ formData }, form) => {
  const conditions = [...listOf(form).children].map(partOf);
  formData.set("filter", conditions.length ? JSON.stringify(conditions) : "");
});
