// Keys pressed while an input is on its way from the server wait for it, and are then played in order.

const TABBABLE = ':is(a[href], button, input, select, textarea, summary, [tabindex]):not([tabindex="-1"], :disabled)';
const held = [];
const waits = new Set();

/** Whether a key press types its character. Windows reports AltGr as Ctrl and Alt. */
export const isCharacter = (event) => [...event.key].length === 1 && !isShortcut(event);
const isShortcut = (event) => (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");

/** Run `work`, which must leave the focus where typing goes on. */
export async function holdingKeys(work) {
  const wait = Promise.withResolvers();
  waits.add(wait.promise);
  try {
    return await work();
  } finally {
    waits.delete(wait.promise);
    while (!waits.size && held.length) held.shift()();
    wait.resolve();
  }
}

export const areKeysHeld = () => waits.size > 0;

/** For a shortcut, which must not overtake the keys that were pressed before it. */
export const afterHeldKeys = (action) => (waits.size ? held.push(action) : action());

export async function keysPlayed() {
  while (waits.size) await Promise.all(waits);
}

function hold(event, play) {
  held.push(play);
  event.preventDefault();
  event.stopImmediatePropagation();
}

addEventListener("keydown", (event) => {
  const { key, shiftKey, target } = event;
  if (!waits.size || !event.isTrusted || event.isComposing || isShortcut(event) || event.altKey && !isCharacter(event) || /^F\d\d?$/.test(key)) return;
  if (target.closest("#signed-out-dialog")) return; // The wait may be for this very dialog.
  // Someone who is still choosing in a list is not ahead of the page.
  if (held.length || target.tagName !== "SELECT" || key === "Tab") hold(event, () => press(key, shiftKey));
}, true);

addEventListener("paste", (event) => {
  const text = event.clipboardData.getData("text/plain");
  if (waits.size && text) hold(event, () => paste(text));
}, true);

function paste(text) {
  const [target, clipboardData] = [document.activeElement, new DataTransfer()];
  clipboardData.setData("text/plain", text);
  const event = new Event("paste", { bubbles: true, cancelable: true });
  if (target.dispatchEvent(Object.assign(event, { clipboardData }))) insert(target, text);
}

// What is typed after a click belongs where the click was.
addEventListener("pointerdown", ({ target, isTrusted }) => {
  if (!waits.size || !isTrusted || document.activeElement.matches("td, th") && document.activeElement.contains(target)) return;
  held.push(() => {
    const clicked = target.isConnected ? target : document.getElementById(target.id);
    clicked?.dispatchEvent(new PointerEvent("pointerdown", { bubbles: true }));
    clicked?.dispatchEvent(new PointerEvent("pointerup", { bubbles: true }));
    clicked?.closest("input, textarea, select, [tabindex]")?.focus();
  });
}, true);

/** Play a key. A browser does nothing of its own for a scripted one, so that is done here too. */
export function press(key, shiftKey = false) {
  const target = document.activeElement;
  if (!target.dispatchEvent(new KeyboardEvent("keydown", { key, shiftKey, bubbles: true, cancelable: true }))) return;
  if (key === "Tab") {
    const stops = [...document.querySelectorAll(TABBABLE)].filter((stop) => stop === target || stop.checkVisibility());
    const next = stops[stops.indexOf(target) + (shiftKey ? -1 : 1)];
    next?.focus();
    if (next?.tagName === "INPUT") next.select();
  } else if (target.matches("button, [type=checkbox], [type=radio]")) {
    if (key === " " || (key === "Enter" && target.tagName === "BUTTON")) target.click();
  } else if (key === "Enter") {
    if (target.tagName === "TEXTAREA") insert(target, "\n");
  } else if (key === "Backspace" || key === "Delete") {
    document.execCommand(key === "Delete" ? "forwardDelete" : "delete");
  } else if (key in CARET_MOVES) {
    getSelection().modify(shiftKey ? "extend" : "move", ...CARET_MOVES[key]);
  } else if ([...key].length === 1) insert(target, key);
}

const CARET_MOVES = {
  ArrowLeft: ["left", "character"],
  ArrowRight: ["right", "character"],
  Home: ["backward", "lineboundary"],
  End: ["forward", "lineboundary"],
};

function insert(target, text) {
  if (target.matches("input, textarea")) document.execCommand("insertText", false, text);
}
