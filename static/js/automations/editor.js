// Posts the editor's form in the background, and swaps in what the server drew.
import { getPage } from "../lib/http.js";
import { signedIn } from "../lib/session.js";
import { holdingKeys } from "../lib/type-ahead.js";
import { debounce, on } from "../lib/ui.js";
import "./choosers.js";

const byId = (id) => document.getElementById(id);
let latest;
let redrawing = false;
let pointerIsDown = false;

/** The editor as it is after an action. A later call abandons an earlier one. */
async function drawn(action) {
  latest?.abort();
  latest = new AbortController();
  const { signal } = latest;
  const send = () => {
    const body = new FormData(byId("editor"));
    body.set("do", action);
    return getPage(location.pathname, { body, signal });
  };
  // A token from before the last sign-in is refused with 400.
  const page = await send().catch((error) => ([400, 401].includes(error.status) ? signedIn().then(send) : Promise.reject(error)));
  return page.getElementById("editor");
}

/** The inputs are replaced, so keys wait for the new ones. */
const redraw = (action, focusId) => holdingKeys(() => replaceEditor(action, focusId));

async function replaceEditor(action, focusId) {
  const mine = (redrawing = Symbol());
  byId("editor").setAttribute("aria-busy", "true");
  try {
    const fresh = await drawn(action);
    const sameStep = fresh.elements.selected.value === byId("editor").elements.selected.value;
    const [canvas, panel, focused] = [byId("canvas"), byId("panel"), document.activeElement];
    const [left, top, panelTop] = [canvas.scrollLeft, canvas.scrollTop, panel.scrollTop];
    const unfolded = [...panel.querySelectorAll(".config-spare[open] [id]")].map((element) => element.id);
    byId("editor").replaceWith(fresh);
    byId("canvas").scrollTo(left, top);
    if (sameStep) {
      for (const id of unfolded) byId(id)?.closest(".config-spare")?.setAttribute("open", "");
      byId("panel").scrollTop = panelTop;
    }
    fresh.querySelector('.flow-node[aria-pressed="true"]')?.scrollIntoView({ block: "nearest", inline: "nearest" });
    const stayed = sameStep && (byId(`${focusId}:key`) ?? byId(focusId) ?? byId(focused.id));
    const first = action.startsWith("add:") && fresh.querySelector("#config :is(input, select, textarea)");
    (stayed || first || byId("panel")).focus();
    if (stayed && stayed.id === focused.id) stayed.setSelectionRange?.(focused.selectionStart, focused.selectionEnd);
  } finally {
    if (redrawing === mine) redrawing = false;
    byId("editor").toggleAttribute("aria-busy", Boolean(redrawing));
  }
}

/** While someone types, only the graph and the messages are replaced, never an input. */
const refresh = debounce(async () => {
  if (redrawing) return;
  const fresh = await drawn("redraw");
  if (pointerIsDown) return refresh(); // Or the click would land on a node that is gone.
  for (const part of fresh.querySelectorAll("[data-live]")) {
    const shown = byId(part.id);
    if (shown && shown.innerHTML !== part.innerHTML && !shown.contains(document.activeElement)) {
      shown.replaceChildren(...part.childNodes);
    }
  }
}, 500);

addEventListener("pointerdown", () => (pointerIsDown = true));
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (pointerIsDown = false));

let saving = false;
on("submit", "#editor", (event) => {
  saving = event.submitter?.value.split(":")[0] === "save";
  if (saving) return latest?.abort();
  event.preventDefault();
  redraw(event.submitter?.value ?? "redraw", event.submitter?.dataset.thenFocus);
});

on("change", "#editor [data-redraw]", () => redraw("redraw"));
on("reference", "#editor [data-redraw-form]", () => redraw("redraw"));
on("input", "#editor [name]", () => {
  byId("editor").dataset.unsaved = "";
  refresh();
});

addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key === "s" && byId("save")) {
    event.preventDefault();
    byId("save").click();
  }
});

addEventListener("beforeunload", (event) => {
  if (!saving && "unsaved" in byId("editor").dataset) event.preventDefault();
});
