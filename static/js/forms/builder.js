// The builder. It adds, removes and moves rows; the server draws all that follows from them.
import "../data/sortable.js";
import { getPage } from "../lib/http.js";
import { debounce, on } from "../lib/ui.js";
import { answersTo, showOnly, warnBeforeLeaving } from "./questions.js";

const builder = document.getElementById("builder");
const preview = document.getElementById("preview");
const rows = builder.querySelector(".builder-rows");
let drawing;
let isUnsaved = "unsaved" in builder.dataset;

const drawSoon = debounce(async () => {
  const body = answersTo(preview, "[data-question]");
  body.append("builder", new URLSearchParams(new FormData(builder)));
  drawing = new AbortController();
  const page = await getPage(builder.dataset.preview, { body, signal: drawing.signal });
  const shown = [...page.querySelectorAll("[data-question]:not([hidden])")].map(({ dataset }) => dataset.question);
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const old = document.getElementById(fresh.id);
    if (!old || (fresh.dataset.live ? fresh.dataset.live === old.dataset.live : fresh.innerHTML === old.innerHTML)) continue;
    const focused = old.contains(document.activeElement) && document.activeElement.id;
    old.replaceWith(fresh);
    if (focused) document.getElementById(focused)?.focus();
  }
  showOnly(preview, shown);
}, 150);

// An answer to an earlier state would put back what has been changed since.
function draw() {
  drawing?.abort();
  drawSoon();
}

function changed() {
  isUnsaved = true;
  draw();
}

builder.addEventListener("input", changed);
new MutationObserver(changed).observe(rows, { childList: true });
on("input", "[data-decides]", draw);
builder.addEventListener("submit", () => (isUnsaved = false));
preview.addEventListener("submit", (event) => event.preventDefault());
warnBeforeLeaving(() => isUnsaved);

on("click", "[data-add-row]", (_event, button) => {
  const id = `new${crypto.getRandomValues(new Uint32Array(1))}`;
  rows.insertAdjacentHTML("beforeend", button.nextElementSibling.innerHTML.replaceAll("NEW", id));
  rows.lastElementChild.querySelector(".row-label").focus();
  rows.lastElementChild.scrollIntoView({ block: "center" });
});

on("click", "[data-remove-row]", (_event, button) => {
  const row = button.closest(".builder-row");
  const neighbour = row.nextElementSibling ?? row.previousElementSibling;
  (neighbour?.querySelector(".row-label") ?? builder.querySelector("[data-add-row]")).focus();
  row.remove();
});

on("click", "[data-unfold]", (_event, button) => {
  const details = document.getElementById(button.getAttribute("aria-controls"));
  details.hidden = !details.hidden;
  button.ariaExpanded = String(!details.hidden);
  details.parentElement.querySelector("[name=unfolded]").disabled = details.hidden;
  draw();
});

on("change", "[data-type]", (_event, select) => {
  const takes = select.selectedOptions[0].dataset.takes.split(" ");
  for (const part of select.parentElement.querySelectorAll("[data-option]")) part.hidden = !takes.includes(part.dataset.option);
});
