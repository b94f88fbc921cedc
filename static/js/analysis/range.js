// A named date range applies at once. Chosen days wait for Apply.
import { on } from "../lib/ui.js";

on("change", "[data-date-range] > select", (_event, select) => {
  const days = select.nextElementSibling;
  days.hidden = days.disabled = select.value !== "custom";
  if (days.hidden) select.form.requestSubmit();
});
