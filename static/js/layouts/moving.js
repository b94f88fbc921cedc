// Moving cards between the columns of a board or the days of a calendar: by drag, keys or a dialog.
import { getHtml, getPage, postJson } from "../lib/http.js";
import { forgetSeen, setPageAddress, watch } from "../lib/live.js";
import { anchorIn, holdingStill, morph } from "../lib/morph.js";
import { on, toast } from "../lib/ui.js";

const layout = () => document.getElementById("layout");
const places = () => [...layout().querySelectorAll("[data-place]")];
const placeOf = (card) => card.closest("[data-place]");
const findCard = (id) => layout().querySelector(`[data-record="${id}"]`);

const lazyCards = new IntersectionObserver(async (entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    lazyCards.unobserve(target);
    const more = document.createRange().createContextualFragment(await getHtml(target.dataset.more));
    more.querySelectorAll("[data-record]").forEach((card) => findCard(card.dataset.record) && card.remove());
    target.replaceWith(more);
    watchLazyCards();
  }
});
const watchLazyCards = () => layout().querySelectorAll("[data-more]").forEach((end) => lazyCards.observe(end));
watchLazyCards();

const address = () => layout().dataset.address ?? location.href;
const cardsIn = (root) => [...root.querySelectorAll("[data-record]")];

/** As many cards as each column has loaded so far. */
async function loadAsMany(fresh) {
  for (const place of fresh.querySelectorAll("[data-place]")) {
    const shown = places().find(({ dataset }) => dataset.place === place.dataset.place);
    for (let end; shown && cardsIn(place).length < cardsIn(shown).length && (end = place.querySelector("[data-more]")); ) {
      const more = document.createRange().createContextualFragment(await getHtml(end.dataset.more));
      cardsIn(more).forEach((card) => fresh.querySelector(`[data-record="${card.dataset.record}"]`) && card.remove());
      end.replaceWith(more);
    }
  }
}

/** Draw the page again from the server, which knows the counts and who may still see what. False if that must wait. */
async function refresh({ page } = {}) {
  const [isOwn, movesBefore] = [!page, moves];
  const fresh = (await (page?.() ?? getPage(address()))).getElementById("layout");
  await loadAsMany(fresh);
  if (waiting || dragged || moves !== movesBefore) return false; // A later move will refresh.
  const focused = document.activeElement.closest("[data-record]")?.dataset.record;
  // A card that has changed moves to the top, and is no guide to where the reader is.
  const stays = (card) => fresh.querySelector(`[data-record="${card.dataset.record}"]`)?.dataset.version === card.dataset.version;
  const boxes = isOwn ? [] : [...document.querySelectorAll("[data-scrolls]")];
  const draw = boxes.reduce(
    (inner, box) => () => holdingStill(box, anchorIn(box, cardsIn(box).filter(stays)), inner),
    () => morph(layout(), fresh, { marks: !isOwn }),
  );
  draw();
  if (focused && !document.activeElement.closest("[data-record]")) findCard(focused)?.querySelector("a").focus({ preventScroll: !isOwn });
  watchLazyCards();
  if (isOwn) forgetSeen();
  return true;
}

setPageAddress(address);
if ("days" in layout().dataset) watch("calendar", () => ({ of: layout().dataset.model }), refresh);
else watch("board", () => ({ of: layout().dataset.model, ids: cardsIn(layout()).map((card) => card.dataset.record) }), refresh);

document.addEventListener("stale", (event) => {
  event.preventDefault();
  refresh();
});

let queue = Promise.resolve();
let [waiting, moves] = [0, 0];
// For each card whose saves are under way: how many, and where the server last had it.
const unsavedMoves = new Map();

/** The card moves at once. Saves go one after another, so quick key presses never conflict. */
function move(card, to) {
  if (to === undefined || to === placeOf(card).dataset.place) return;
  const place = places().find((candidate) => candidate.dataset.place === to);
  if (!unsavedMoves.has(card)) unsavedMoves.set(card, { count: 0, list: card.parentElement, next: card.nextElementSibling });
  const stored = unsavedMoves.get(card);
  stored.count += 1;
  place?.querySelector("ul").prepend(card);
  card.querySelector("a").focus();
  waiting += 1;
  moves += 1;
  queue = queue.then(async () => {
    try {
      const { version } = await postJson(location.href, { id: card.dataset.record, version: card.dataset.version, to });
      card.dataset.version = version;
      if (place) stored.list = place.querySelector("ul");
      toast(`Moved to ${place?.dataset.name ?? to}.`);
    } catch (error) {
      toast(`The move was not confirmed, so the card is back. ${error.message}`, "danger");
    }
    if (--stored.count === 0) putWhereStored(card);
    waiting -= 1;
    // The move's own outcome has been told. If the server is out of reach, the page catches up later.
    await refresh().catch(() => addEventListener("online", () => refresh(), { once: true }));
  });
}

function putWhereStored(card) {
  const { list, next } = unsavedMoves.get(card);
  unsavedMoves.delete(card);
  if (card.parentElement === list) return;
  const hadFocus = card.contains(document.activeElement);
  list.insertBefore(card, next?.parentElement === list ? next : list.firstElementChild);
  if (hadFocus) card.querySelector("a").focus();
}

addEventListener("beforeunload", (event) => waiting && event.preventDefault());

function neighbour(card, key) {
  const here = placeOf(card);
  if (!("days" in layout().dataset)) {
    return places()[places().indexOf(here) + { ArrowLeft: -1, ArrowRight: 1 }[key]]?.dataset.place;
  }
  const day = new Date(here.dataset.place);
  day.setUTCDate(day.getUTCDate() + { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -7, ArrowDown: 7 }[key]);
  return day.toISOString().slice(0, 10);
}

function focusNeighbour(card, key) {
  const filled = places().filter((place) => place.querySelector("[data-record]"));
  const sideways = (step) => filled[filled.indexOf(placeOf(card)) + step]?.querySelector("[data-record]");
  const next = { ArrowUp: card.previousElementSibling, ArrowDown: card.nextElementSibling, ArrowLeft: sideways(-1), ArrowRight: sideways(1) }[key];
  next?.querySelector("a")?.focus();
}

function chooseWhere(card) {
  const dialog = document.getElementById("move-dialog");
  const input = dialog.querySelector('[name="to"]');
  dialog.querySelector("h2").textContent = card.querySelector("[data-move]").ariaLabel;
  input.value = placeOf(card).dataset.place;
  dialog.returnValue = "";
  dialog.addEventListener("close", () => dialog.returnValue && move(findCard(card.dataset.record) ?? card, input.value), { once: true });
  dialog.showModal();
}

on("keydown", "[data-record]", (event, card) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key.startsWith("Arrow")) {
    event.preventDefault();
    if (!event.shiftKey) focusNeighbour(card, event.key);
    else if (card.draggable) move(card, neighbour(card, event.key));
  } else if (event.key.toLowerCase() === "m" && card.draggable) {
    event.preventDefault();
    chooseWhere(card);
  }
});
on("click", "[data-move]", (_event, button) => chooseWhere(button.closest("[data-record]")));

let dragged = null;
const highlight = (target) => places().forEach((place) => place.classList.toggle("drop-target", place === target));
on("dragstart", '[data-record][draggable="true"]', (event, card) => {
  dragged = card;
  event.dataTransfer.setData("text/plain", card.querySelector("a").href);
});
on("dragover", "[data-place]", (event, place) => {
  if (!dragged) return;
  event.preventDefault();
  highlight(place);
});
on("drop", "[data-place]", (event, place) => {
  event.preventDefault();
  if (dragged) move(findCard(dragged.dataset.record) ?? dragged, place.dataset.place);
});
document.addEventListener("dragend", () => {
  dragged = null;
  highlight(null);
});
