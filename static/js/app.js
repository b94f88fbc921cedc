// Behaviour that any page gets from an attribute.
import { RequestError } from "./lib/http.js";
import { signedIn } from "./lib/session.js";
import { ask, dismissLater, on, showWaitingToast, toast } from "./lib/ui.js";
import { draftKeysOf, dropDraft } from "./wiki/drafts.js";

document.querySelectorAll(".toast-note").forEach(dismissLater);
showWaitingToast();

// In a narrow window, or beside the assistant, tabs scroll sideways. The current one stays in sight.
for (const tab of document.querySelectorAll(".tabs > [aria-current]")) {
  const tabs = tab.parentElement;
  new ResizeObserver(() => {
    const beyond = tab.getBoundingClientRect().right - tabs.getBoundingClientRect().right;
    if (beyond > 0) tabs.scrollLeft += beyond + tab.offsetWidth;
  }).observe(tabs);
}

// The page scrolls inside its frame, where a browser neither sends scrolling keys nor returns on Back.
const scroller = () => document.querySelector("[data-scroller]") ?? document.getElementById("main");
addEventListener("keydown", ({ key, target }) => {
  if (target === document.body && /^( |Page(Up|Down)|Arrow(Up|Down)|Home|End)$/.test(key)) scroller().focus({ preventScroll: true });
});
const scrollKey = () => `scrolled:${location.pathname}`;
addEventListener("pagehide", () => sessionStorage.setItem(scrollKey(), scroller().scrollTop));
if (performance.getEntriesByType("navigation")[0]?.type === "back_forward") scroller().scrollTop = sessionStorage.getItem(scrollKey());

// A refusal that no script handled is still shown.
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof RequestError) toast(event.reason.message, "danger");
  if (event.reason instanceof RequestError || event.reason?.name === "AbortError") event.preventDefault();
});

on("click", "[data-toggle-theme]", () => {
  const root = document.documentElement;
  root.dataset.bsTheme = root.dataset.bsTheme === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.bsTheme);
});

on("click", "[data-copy]", async (_event, button) => {
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(button.dataset.copy);
    toast("Copied.");
  } else {
    // Browsers offer the clipboard only over HTTPS and on localhost.
    getSelection().selectAllChildren(button.previousElementSibling ?? button);
    toast("Press Ctrl+C to copy.");
  }
});

on("click", "[data-open-dialog]", (_event, button) => document.getElementById(button.dataset.openDialog).showModal());
on("click", "[data-close-dialog]", (_event, button) => button.closest("dialog").close());

// A switch shows what is stored again if its form was not sent after all, or the page is returned to.
on("change", "[data-submit-on-change]", ({ target }) => {
  if (target.role === "switch") {
    addEventListener("beforeunload", (event) => setTimeout(() => event.defaultPrevented && putBack(target.form)), { once: true });
  }
  target.form.requestSubmit();
});
addEventListener("pageshow", () => {
  for (const { form } of document.querySelectorAll("[role=switch][data-submit-on-change]")) putBack(form);
});

function putBack(form) {
  form.reset();
  submittedAt.delete(form);
}

// A form or button that holds real work first makes sure that sending it will not lose it.
const cleared = new WeakSet();
addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (!(submitter ?? form).closest("[data-keeps-work]") || cleared.has(form)) return;
  event.preventDefault();
  event.stopPropagation();
  await signedIn();
  // A script may have drawn the form anew meanwhile.
  const button = submitter && (submitter.isConnected ? submitter : document.getElementById(submitter.id));
  const current = button?.form ?? form;
  cleared.add(current);
  current.requestSubmit(button);
  cleared.delete(current);
}, true);

const confirmed = new WeakSet();
on("submit", "form[data-confirm]", async (event, form) => {
  if (confirmed.delete(form)) return;
  event.preventDefault();
  if (await ask(form.dataset.confirm, event.submitter?.textContent.trim() || "Yes")) {
    confirmed.add(form);
    form.requestSubmit(event.submitter);
  }
});

// Drafts may be of private pages, so none is left for whoever uses this browser next.
on("submit", "form[data-sign-out]", async (event, form) => {
  const drafts = () => draftKeysOf(document.documentElement.dataset.user);
  if (!drafts().length) return;
  event.preventDefault();
  if (!(await ask("This browser has wiki text that you have not saved. Signing out discards it.", "Discard and sign out"))) return;
  dispatchEvent(new Event("signing-out"));
  drafts().forEach(dropDraft);
  form.submit();
});

// The second tap of a double tap can land on the next page, on whatever button has taken the first one's place.
let hasBeenClicked = false;
addEventListener("click", (event) => {
  const isSecondHalf = event.detail > 1 && !hasBeenClicked;
  hasBeenClicked = true;
  if (isSecondHalf && event.target.closest("button, input")?.form?.getAttribute("method") === "post") event.preventDefault();
}, true);

// A double click submits once. On the window, this runs after every script that takes a form over.
const submittedAt = new WeakMap();
addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.getAttribute("method") !== "post") return;
  // A button with its own address, such as a download, is another request.
  const [action, last] = [event.submitter?.getAttribute("formaction") ?? "", submittedAt.get(event.target)];
  if (last?.action === action && event.timeStamp - last.time < 2000) event.preventDefault();
  else submittedAt.set(event.target, { action, time: event.timeStamp });
});
