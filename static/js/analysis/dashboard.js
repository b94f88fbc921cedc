// A dashboard's tiles load by themselves, a few at a time.
import "./arranging.js";
import "./figure.js";
import "./range.js";
import { getPage } from "../lib/http.js";
import { watch } from "../lib/live.js";
import { markChanged, morph } from "../lib/morph.js";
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

const contentsFor = async (body) => (await getPage(body.dataset.source + location.search)).querySelector("[data-tile-contents]");
// By tile, what it said when it was drawn.
const said = new WeakMap();
const wordsOf = (contents) => contents.textContent + contents.querySelector("result-figure")?.dataset.charts;

function draw(body, contents) {
  said.set(body, wordsOf(contents));
  body.replaceChildren(contents);
}

async function load(body) {
  try {
    for (let retries = 0; ; retries++) {
      const contents = await contentsFor(body);
      if (!contents) throw new Error("This tile could not be loaded.");
      if (!contents.dataset.retryAfter || retries === MAX_RETRIES) return draw(body, contents);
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

/** As the reader has left it: switched to the table, scrolled, or with the focus in it. */
function redraw(body, contents) {
  const stops = () => [...body.querySelectorAll("a, button, [tabindex]")];
  const [kind, focusAt] = [body.querySelector("result-figure")?.dataset.kind, stops().indexOf(document.activeElement)];
  const { scrollLeft = 0, scrollTop = 0 } = body.querySelector(".figure-table") ?? {};
  draw(body, contents);
  body.querySelector(`[data-show="${kind}"]:not([aria-pressed="true"])`)?.click();
  body.querySelector(".figure-table")?.scrollTo(scrollLeft, scrollTop);
  stops()[focusAt]?.focus({ preventScroll: true });
  markChanged(body.closest(".tile"));
}

watch("dashboard", () => ({ of: document.getElementById("main").dataset.subject }), async ({ page }) => {
  const [tiles, fresh] = [document, await page()].map((root) => root.getElementById("tiles"));
  if (loaders || document.querySelector(".tile-grip:active, dialog[open]")) return false;
  if (!tiles !== !fresh) return location.reload();
  if (!tiles) return true;
  morph(tiles, fresh);
  for (const body of tiles.querySelectorAll(".tile-body")) {
    const contents = await contentsFor(body);
    if (!contents || contents.dataset.retryAfter) return false;
    if (wordsOf(contents) !== said.get(body)) redraw(body, contents);
    body.ariaBusy = null;
  }
});
