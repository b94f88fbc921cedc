// The Query page: runs in place, so that a slow statement can be stopped and the editor keeps its undo.
import "./figure.js";
import "./range.js";
import { getPage } from "../lib/http.js";
import { on } from "../lib/ui.js";

const MAX_ADDRESS = 2000;
const [editor, stop] = [document.getElementById("sql"), document.querySelector("[data-stop]")];
const part = (id) => document.getElementById(id);
let running;

function showBusy(isBusy) {
  part("answer").ariaBusy = String(isBusy);
  if (!isBusy && document.activeElement === stop) editor.focus();
  stop.hidden = !isBusy;
}

function remember(body) {
  const query = new URLSearchParams([...body].filter(([name, value]) => value && !["csrf_token", "submit_key", "cursor"].includes(name)));
  history.replaceState(null, "", String(query).length < MAX_ADDRESS ? `?${query}` : location.pathname);
}

on("submit", "#query, #paging", async (event, form) => {
  event.preventDefault();
  running?.abort();
  const mine = (running = new AbortController());
  const body = new FormData(form, event.submitter);
  remember(body);
  showBusy(true);
  part("status").textContent = "Running…";
  let status = "Stopped.";
  try {
    const next = await getPage(form.action, { body, signal: mine.signal });
    const focused = document.activeElement.closest("#answer, #range")?.id;
    for (const id of ["answer", "range"]) part(id).replaceWith(next.getElementById(id));
    if (focused) part(focused).querySelector("select, .figure-table")?.focus();
    status = next.getElementById("status").textContent;
  } finally {
    if (running === mine) {
      showBusy(false);
      part("status").textContent = status;
    }
  }
});

stop.addEventListener("click", () => running.abort());

editor.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) editor.form.requestSubmit();
});

// Quoted, since a key may be a word of SQL's own, such as order.
on("click", "[data-insert]", (_event, button) => {
  editor.setRangeText(`"${button.dataset.insert}"`, editor.selectionStart, editor.selectionEnd, "end");
  editor.focus();
});
