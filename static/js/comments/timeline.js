// Writing in the timeline. Its forms are sent in the background, so that unsaved edits elsewhere on the page stay.
import "../data/show-more.js";
import "./mentions.js";
import { getPage } from "../lib/http.js";
import { forgetSeen, watch } from "../lib/live.js";
import { anchorIn, holdingStill, morph } from "../lib/morph.js";
import { on, toast } from "../lib/ui.js";

const timeline = document.getElementById("timeline");
const list = document.getElementById("history");

/** From a page that was fetched, and as many older ones as have been shown. */
export async function showTimeline(page, options) {
  const fresh = page.getElementById("history")?.cloneNode(true);
  if (!fresh) return;
  let more = page.getElementById("history-more");
  while ("extended" in list.dataset && fresh.children.length < list.children.length && more.firstElementChild) {
    const older = await getPage(more.firstElementChild.getAttribute("href"));
    fresh.append(...[...older.getElementById("history").children].filter(({ id }) => !fresh.children.namedItem(id)));
    more = older.getElementById("history-more");
  }
  const scroller = list.closest("[data-scroller], main");
  const isReading = list.getBoundingClientRect().top < scroller.getBoundingClientRect().top;
  const anchor = list.contains(document.activeElement) ? document.activeElement : isReading ? anchorIn(scroller, list.children) : undefined;
  holdingStill(scroller, anchor, () => morph(list, fresh, options));
  morph(document.getElementById("history-more"), more);
  morph(document.getElementById("timeline-head"), page.getElementById("timeline-head"));
}

// A page that was fetched before one's own comment was saved would take that off the screen again.
let sent = 0;
watch("comments", () => ({ of: timeline.dataset.timeline }), async ({ page }) => {
  const [sentBefore, fresh] = [sent, await page()];
  return sent === sentBefore && showTimeline(fresh);
});

function openComposer(place, opener, prepare) {
  let form = place.querySelector(":scope > [data-comment-form]");
  if (!form) {
    form = document.importNode(document.getElementById("reply-composer").content.firstElementChild, true);
    Object.assign(form.dataset, { local: "" });
    form.opener = opener;
    renewKey(form);
    prepare(form);
    place.append(form);
  }
  form.elements.text.focus();
}

function close(form) {
  if (form.contains(document.activeElement)) (form.opener.isConnected ? form.opener : timeline.querySelector("textarea"))?.focus();
  form.remove();
  forgetSeen(); // It may have kept a deleted comment on screen.
}

const renewKey = (form) => (form.elements.submit_key.value = crypto.getRandomValues(new Uint32Array(3)).join("-"));

on("click", "[data-reply-to]", (_event, button) => openComposer(button.closest("details"), button, (form) => {
  form.elements.replyTo.value = button.dataset.replyTo;
}));

on("click", "[data-edit-comment]", (_event, button) => openComposer(button.closest(".comment"), button, (form) => {
  form.action = button.dataset.editComment;
  Object.assign(form.elements.text, { defaultValue: button.dataset.text, ariaLabel: "Edit the comment" });
  form.querySelector("[data-comment-attach]").remove();
  form.querySelector("button:not([type])").textContent = "Save";
}));

on("click", "[data-close-composer]", (_event, { form }) => close(form));

on("keydown", "[data-comment-form]", (event, form) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  else if (event.key === "Escape" && form.opener && !hasWork(form)) close(form);
  else return;
  event.preventDefault();
});

const showAttached = ({ form, files }) => (form.querySelector("[data-comment-files]").textContent = [...files].map(({ name }) => name).join(", "));
on("change", "[data-comment-attach] input", (_event, input) => showAttached(input));

async function send(form) {
  const body = new FormData(form);
  body.set("next", location.pathname + location.search);
  const page = await getPage(form.action, { body, once: true });
  sent++;
  const told = (selector) => [...page.querySelectorAll(selector)].map(({ textContent }) => textContent);
  document.getElementById("timeline-notice").textContent = told(".toast-warning").join(" ");
  for (const message of told(".toast-message")) toast(message);
  return page;
}

async function sendComposer(form) {
  const [box, problem] = [form.elements.text, form.querySelector("[role=alert]")];
  [box.readOnly, problem.textContent] = [true, ""];
  try {
    const page = await send(form);
    if (form.opener) close(form);
    form.reset();
    renewKey(form);
    form.querySelector("[data-comment-files]").textContent = "";
    return page;
  } catch (error) {
    problem.textContent = `${error.status && error.status < 500 ? "Not saved." : "Not confirmed."} ${error.message}`;
  } finally {
    box.readOnly = false;
  }
}

// After the question of a form that asks first. Revert changes the whole record, so it loads the page.
on("submit", "#timeline form:not([action$='/revert'])", async (event, form) => {
  if (event.defaultPrevented) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const [thread, hadFocus] = [form.closest(".comment-thread"), form.contains(document.activeElement)];
  const page = await ("commentForm" in form.dataset ? sendComposer(form) : send(form)).finally(() => (form.ariaBusy = null));
  if (!page) return;
  await showTimeline(page, { marks: false });
  forgetSeen();
  if (hadFocus && !(timeline.contains(document.activeElement) && document.activeElement.checkVisibility())) {
    (thread?.isConnected ? thread.querySelector("summary:not([hidden]), [data-reply-to]") : timeline.querySelector("textarea"))?.focus();
  }
});

const hasWork = ({ elements: { text, files } }) => text.value.trim() !== text.defaultValue.trim() || files?.files.length;
addEventListener("beforeunload", (event) => [...timeline.querySelectorAll("[data-comment-form]")].some(hasWork) && event.preventDefault());
