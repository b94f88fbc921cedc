// A dashboard's tiles load by themselves, a few at a time.
import "./arranging.js";
import "./figure.js";
import "./range.js";
import { getPage } from "../lib/http.js";
import { on } from "../lib/ui.js";

// As many statements as a server process runs at once, so that one page never fills its queue.
const AT_ONCE = 2;
const MAX_RETRIES = 3;
const waiting = [];
let loaders = 0;

function failure(message) {
  const note = Object.assign(document.createElement("p"), { className: "notice notice-bad", textContent: message });
  const again = Object.assign(document.createElement("button"), { className: "btn btn-default btn-sm", type: "button", textContent: "Try again" });
  again.dataset.reloadTile = "";
  return [note, again];
}

async function load(body) {
  try {
    for (let retries = 0; ; retries++) {
      const contents = (await getPage(body.dataset.source + location.search)).querySelector("[data-tile-contents]");
      if (!contents) throw new Error("This tile could not be loaded.");
      if (!contents.dataset.retryAfter || retries === MAX_RETRIES) return body.replaceChildren(contents);
      await new Promise((resolve) => setTimeout(resolve, contents.dataset.retryAfter * 1000));
    }
  } catch (error) {
    body.replaceChildren(...failure(error.message));
  } finally {
    body.ariaBusy = null;
  }
}

async function enqueue(body) {
  body.ariaBusy = "true";
  if (!waiting.includes(body)) waiting.push(body);
  if (loaders === AT_ONCE) return;
  loaders++;
  while (waiting.length) await load(waiting.shift());
  loaders--;
}

const loadAll = () => document.querySelectorAll(".tile-body").forEach(enqueue);
loadAll();
on("click", "[data-reload-tile]", (_event, button) => enqueue(button.closest(".tile-body")));

// After the assistant has changed something.
document.addEventListener("stale", (event) => {
  event.preventDefault();
  loadAll();
});
