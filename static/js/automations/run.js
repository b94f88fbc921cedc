// Follows a run until it is over.
import { getPage } from "../lib/http.js";

const current = () => document.getElementById("run");
const steps = () => [...current().querySelectorAll("details")];
const scrollers = () => [...current().querySelectorAll(".workbench-canvas, .workbench-panel")];

let shown = current().innerHTML;
for (let pause = 250; current().dataset.finished === "false"; pause = Math.min(pause * 1.3, 5000)) {
  await new Promise((resolve) => setTimeout(resolve, pause));
  const page = await getPage(location.href).catch(() => null);
  const fresh = page?.getElementById("run");
  if (!fresh || fresh.innerHTML === shown) continue;
  shown = fresh.innerHTML;
  const [open, scrolled] = [steps().map((step) => step.open), scrollers().map((box) => box.scrollTop)];
  current().replaceWith(fresh);
  steps().forEach((step, index) => (step.open ||= open[index]));
  scrollers().forEach((box, index) => (box.scrollTop = scrolled[index]));
}
