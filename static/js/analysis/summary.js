// The Summary's builder. All that it sets is in the address.
import "./figure.js";
import "./range.js";
import { addCondition } from "../data/conditions.js";
import { addressWith, showInPlace } from "../data/toolbar.js";
import { on } from "../lib/ui.js";

const builder = document.getElementById("builder");

on("change", "#builder label > select", () => builder.requestSubmit());
builder.addEventListener("submit", async (event) => {
  event.preventDefault();
  const [focused, results] = [document.activeElement.id, document.getElementById("results")];
  const chosen = { times: "", from: "", to: "", kind: "", ...Object.fromEntries(new FormData(builder)) };
  results.ariaBusy = "true";
  try {
    await showInPlace(addressWith(chosen));
  } finally {
    results.ariaBusy = null;
  }
  document.getElementById(focused)?.focus();
});

document.addEventListener("kindchange", ({ target }) => {
  if (!target.closest("#results")) return;
  const address = new URL(location);
  address.searchParams.set("kind", target.dataset.kind);
  history.replaceState(null, "", address);
});

function filterLinked(form, values) {
  const changes = ["filter", "match", "typed"].map((name) => [`${name}.${form.dataset.linkedFilter}`, values.get("filter") && values.get(name)]);
  location.assign(addressWith({ ...Object.fromEntries(changes), link: "" }));
}

on("submit", "[data-linked-filter]", (event, form) => {
  if (event.defaultPrevented) return;
  event.preventDefault();
  filterLinked(form, new FormData(form));
});
on("click", "[data-remove-filter]", (_event, { form }) => filterLinked(form, new FormData()));
on("click", "[data-filter-link]", (_event, button) => location.assign(addressWith({ link: button.dataset.filterLink })));

const opened = document.querySelector("[open] > [data-linked-filter] [data-builder]:not(:has([data-condition]))");
if (opened) addCondition(opened);
