// Bringing a part of the page up to date in place, so that the focus, a selection and the scroll stay.

// Not `id`, which on a form is its input of that name.
const keyOf = (node) => node.getAttribute?.("id") || node.dataset?.record || (node.dataset?.place === undefined ? undefined : `place ${node.dataset.place}`);
const isLocal = (node) => node.matches?.("[data-local]");

/** Highlight it for a moment. */
export function markChanged(element) {
  const from = { backgroundColor: "var(--warn-soft)", offset: 0 };
  element.animate([from, { ...from, offset: 0.5 }], { id: "changed", duration: 2500 });
}

/** What it says, but for how long ago. */
function wordsOf(element) {
  const copy = element.cloneNode(true);
  for (const part of copy.querySelectorAll("time, button, [data-local]")) part.remove();
  return copy.textContent;
}

/**
 * Make `shown` like `fresh`. Children are paired by key, or else in order. Those that a script added
 * are `data-local`, and stay. With `marks`, each `data-marks-change` that is new or differs is marked.
 */
export function morph(shown, fresh, { marks = true } = {}) {
  const units = () => [...shown.querySelectorAll("[data-marks-change]")];
  const before = new Map(marks ? units().map((unit) => [unit, wordsOf(unit)]) : []);
  update(shown, fresh);
  for (const unit of marks ? units() : []) if (before.get(unit) !== wordsOf(unit)) markChanged(unit);
}

function update(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  if (shown.matches("dialog[open], .dropdown:has(.show), [data-loads-itself]")) return;
  // Whether it is open is the reader's choice, unless the page has new reasons.
  const keepsOpen = shown.matches("details") && (shown.querySelector("[data-local]") || ("resolved" in shown.dataset) === ("resolved" in fresh.dataset));
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === shown.getAttribute(name) || (name === "open" && keepsOpen) || name === "data-extended") continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  updateChildren(shown, fresh);
}

function updateChildren(shown, fresh) {
  const unpaired = new Set([...shown.childNodes].filter((node) => !isLocal(node)));
  const byKey = Map.groupBy(unpaired, (node) => keyOf(node) ?? node.nodeName);
  const wanted = [...fresh.childNodes].map((node) => {
    const same = byKey.get(keyOf(node) ?? node.nodeName)?.shift();
    if (!same) return document.importNode(node, true); // A copy, since others may read the same page.
    unpaired.delete(same);
    update(same, node);
    return same;
  });
  // What holds unsent work outlasts its own deletion.
  for (const node of unpaired) if (!node.querySelector?.("[data-local]")) node.remove();
  // Elements go first, so that none moves for the sake of the spaces between them.
  putInOrder(shown, wanted.filter((node) => node.nodeType === Node.ELEMENT_NODE));
  for (const [place, node] of [...wanted.entries()].toReversed()) {
    const next = wanted[place + 1] ?? null;
    if (node.nodeType !== Node.ELEMENT_NODE && (node.parentNode !== shown || node.nextSibling !== next)) shown.insertBefore(node, next);
  }
}

/** The others move around the one with the focus, which would lose it by moving. */
function putInOrder(parent, elements) {
  const isBefore = (one, other) => !other || one.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_FOLLOWING;
  const focused = elements.find((one) => one.contains(document.activeElement));
  const at = elements.indexOf(focused);
  let next = null;
  for (const [place, one] of [...elements.entries()].toReversed()) {
    const isInPlace = one.parentNode === parent && isBefore(one, next) && (place <= at || !focused || isBefore(focused, one));
    if (one !== focused && !isInPlace) parent.insertBefore(one, next);
    next = one;
  }
}

/** Run `change`, and then put the scroll where `anchor` is as it was. At the top, new things push down. */
export function holdingStill(scroller, anchor, change) {
  const [top, isScrolled] = [anchor?.getBoundingClientRect().top, scroller?.scrollTop > 0];
  change();
  if (isScrolled && anchor?.isConnected) scroller.scrollTop += anchor.getBoundingClientRect().top - top;
}

/** What the reader is at: the item with the focus if that is in sight, or else the first in sight. */
export function anchorIn(scroller, items) {
  const { top, bottom } = scroller.getBoundingClientRect();
  const inSight = [...items].filter((item) => {
    const box = item.getBoundingClientRect();
    return box.bottom > top && box.top < bottom;
  });
  return inSight.find((item) => item.contains(document.activeElement)) ?? inSight[0];
}
