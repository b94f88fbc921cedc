// The import pages: their progress bars, and what follows from a choice.
import { getJson } from "../lib/http.js";
import { on } from "../lib/ui.js";

const STAGES = {
  Pages: "Reading the pages",
  Waiting: "Waiting for a worker",
  Reading: "Reading the columns",
  Comparing: "Looking for keys and links",
  Checking: "Checking the rows",
  Matching: "Matching the rows to records",
  Writing: "Writing the records",
  Indexing: "Indexing the records",
  Linking: "Linking the records",
  Reads: "Waiting for an export or a backup to end",
  Finishing: "Finishing",
};

async function follow(box, pause = 100) {
  try {
    const { working, stage, percent } = await getJson(box.dataset.progress);
    if (!working) return location.replace(location.href);
    box.querySelector("#import-stage").textContent = STAGES[stage];
    if (percent !== null) box.querySelector("progress").value = percent;
  } catch (error) {
    // The page says why it was refused. Anything else may pass, such as a restart.
    if (error.status >= 400 && error.status < 500) return location.replace(location.href);
  }
  setTimeout(() => follow(box, Math.min(pause * 1.5, 1000)), pause);
}

document.querySelectorAll("[data-progress]").forEach((box) => follow(box));

on("change", "[data-megabytes]", (_event, input) => {
  const { megabytes } = input.dataset;
  const tooLarge = [...input.files].reduce((bytes, file) => bytes + file.size, 0) > megabytes * 2 ** 20;
  input.setCustomValidity(tooLarge ? `An import may be at most ${megabytes} MB.` : "");
});

on("submit", "[data-upload]", (_event, form) => {
  form.querySelector("progress").hidden = false;
});

on("click", "[data-opens-reading]", () => {
  const reading = document.querySelector(".import-reading");
  reading.open = true;
  reading.querySelector("[name=keep_rows]").focus();
});

// The button's counts were for the choices as they came.
on("change", ".import-choices", ({ target }, form) => {
  document.querySelector(`[data-switch="${target.id}"]`)?.classList.toggle("is-off", !target.checked);
  const button = form.querySelector("[data-adding]");
  if (!button || target.name === "fire_automations") return;
  const keys = form.querySelector("[data-updates]");
  const hasKey = keys ? keys.querySelector(":checked") : "hasKey" in button.dataset;
  button.textContent = hasKey ? "See what would change" : button.dataset.adding;
});

on("change", ".import-use select", (_event, select) => {
  if ("personal" in select.selectedOptions[0].dataset) select.parentElement.querySelector("[type=checkbox]").checked = true;
});
