// Offers the provider's own list of models, for the key and address as they are typed.
import { getJson } from "../lib/http.js";
import { on } from "../lib/ui.js";

on("click", "[data-list-models]", async (_event, button) => {
  const { form } = button;
  const status = form.querySelector("[data-list-status]");
  status.textContent = "Asking the provider…";
  try {
    const { names } = await getJson(button.dataset.listModels, { body: new FormData(form) });
    form.elements.name.list.replaceChildren(...names.map((name) => new Option(name, name)));
    status.textContent = names.length ? `It has ${names.length}. Type to choose one, or press the down arrow.` : "It lists no models.";
    form.elements.name.focus();
  } catch (error) {
    status.textContent = Object.values(error.fields ?? {})[0] ?? error.message;
  }
});
