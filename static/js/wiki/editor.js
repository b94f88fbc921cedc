// The editor: drafts, saving, the live preview, and its keys.
import { appPath, postJson, request } from "../lib/http.js";
import { renewToken } from "../lib/session.js";
import { ask, debounce, on, toast, toastOnNextPage } from "../lib/ui.js";
import { draftsOf, dropDraft, keepDraft, newDraftKey } from "./drafts.js";
import { FORMATS, Text } from "./formatting.js";

const MAX_BYTES = 2 ** 20;
const TOO_LARGE = "A page may hold at most 1 MB of text. Split it into several pages.";

const form = document.getElementById("wiki-editor");
const fields = form.elements;
const text = new Text(fields.content);
const preview = document.getElementById("preview");
const uploads = new Set();

// Drafts. The version is part of one, so that it is merged with whatever was saved meanwhile.

const values = () => Object.fromEntries(["title", "icon", "content", "version"].map((name) => [name, fields[name].value]));
const refused = "refused" in form.dataset;
const original = values();
const isChanged = () => refused || JSON.stringify(values()) !== JSON.stringify(original);
let leaving = false;
// Once it is saved or discarded, there is no draft to keep.
let isFinished = false;

function fill(given) {
  for (const [name, value] of Object.entries(given)) fields[name].value = value;
}

// The other person's words are nowhere else on the page, so the warning is part of the draft.
const warning = document.getElementById("conflict");

/** Returns whether the page can be left with nothing lost. */
function keep(isOpen = true) {
  const draft = { values: values(), warning: warning.innerHTML, submitKey: fields.submit_key.value, isOpen };
  if (isChanged()) return keepDraft(fields.draft.value, draft);
  dropDraft(fields.draft.value);
  return true;
}

/** With its keys, so that a save whose answer was lost is not made a second time. */
function restore(draft) {
  dropDraft(fields.draft.value);
  fill({ ...draft.values, draft: draft.key, submit_key: draft.submitKey ?? fields.submit_key.value });
  warning.innerHTML = draft.warning ?? "";
  document.getElementById("draft-restored").hidden = !isChanged();
}

// Reloading a refused save would send its text again, in place of what has been typed since.
if (refused) history.replaceState(null, "", location.href);
fields.draft.value ||= newDraftKey(form.dataset);
const drafts = refused ? [] : draftsOf(form.dataset);
const left = drafts.filter(({ isOpen }) => !isOpen);
const thisTabs = left.find(({ key }) => key === sessionStorage.getItem("wiki-draft"));
if (left.length) restore(thisTabs ?? left[0]);
else document.getElementById("draft-elsewhere").hidden = !drafts.length;

on("click", "#take-draft", async (_event, button) => {
  const draft = draftsOf(form.dataset).find(({ key }) => key !== fields.draft.value);
  if (draft && isChanged() && !(await ask("Replace what you have typed here?", "Replace"))) return;
  button.parentElement.hidden = true;
  if (!draft) return;
  dropDraft(draft.key);
  restore({ ...draft, key: fields.draft.value }); // The other tab may still be writing under its own.
  changed();
});

addEventListener("beforeunload", (event) => {
  if (!leaving && (!keep() || uploads.size)) event.preventDefault();
});
addEventListener("pagehide", () => {
  if (!isFinished) keep(false);
  sessionStorage.setItem("wiki-draft", fields.draft.value);
});
addEventListener("signing-out", () => (leaving = isFinished = true));
// Back from the saved page, the browser would show the text as it was before the save.
addEventListener("pageshow", (event) => event.persisted && (leaving ? location.replace(location.href) : keep()));

on("click", "#discard-draft", (_event, button) => {
  fill(original);
  warning.replaceChildren();
  button.parentElement.hidden = true;
  changed();
});
on("click", "#cancel-edit", async (event, link) => {
  event.preventDefault();
  if (isChanged() && !(await ask("Discard your changes?", "Discard"))) return;
  leaving = isFinished = true;
  dropDraft(fields.draft.value);
  location.assign(link.href);
});

// Saving. It is done from this page, so that an expired session or a lost connection costs nothing.

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  try {
    const failed = (await Promise.allSettled(uploads)).some(({ status }) => status === "rejected");
    if (failed) toast("The page is not saved yet, because a file could not be added.", "danger");
    else await save();
  } catch (error) {
    if (error.status !== 401) throw error;
    document.getElementById("signed-out").hidden = false;
  } finally {
    if (!leaving) form.ariaBusy = null;
  }
});

async function save() {
  keep();
  if (new Blob([fields.content.value]).size > MAX_BYTES) return toast(TOO_LARGE, "danger");
  await renewToken();
  const sent = values();
  const response = await request(location.href, { body: new FormData(form), once: true }).catch((error) => {
    if (![400, 409, 413].includes(error.status)) throw error;
  });
  const shown = response && new DOMParser().parseFromString(await response.text(), "text/html");
  leaving = true;
  if (!shown) return form.submit(); // Nothing was saved, and the server draws the reason.
  isFinished = true;
  dropDraft(fields.draft.value);
  toastOnNextPage([...shown.querySelectorAll(".toast-note")].map((note) => note.textContent).join(" "));
  addEventListener("pagehide", () => keepWhatFollowed(sent, shown.getElementById("wiki-page").dataset), { once: true });
  location.assign(response.url);
}

/** What was typed while the save was under way becomes a draft of the saved page. */
function keepWhatFollowed(sent, saved) {
  if (JSON.stringify(values()) === JSON.stringify(sent)) return;
  // Unless others' changes were merged in, the saved version is the very text that was sent.
  const version = Number(saved.version) <= Number(sent.version) + 1 ? saved.version : sent.version;
  keepDraft(newDraftKey(saved), { values: { ...values(), version } });
}

addEventListener("keydown", (event) => {
  const saves = event.key === "s" || (event.key === "Enter" && form.contains(event.target));
  if (!(event.ctrlKey || event.metaKey) || !saves) return;
  event.preventDefault();
  form.requestSubmit();
});

// The preview. One request at a time, and then one more if the text has moved on.

let previewed = "";
let previewing = false;

async function showPreview() {
  if (previewing || previewed === fields.content.value) return;
  previewing = true;
  previewed = fields.content.value;
  try {
    preview.innerHTML = (await postJson(appPath("/wiki/preview"), { content: previewed })).html;
  } catch (error) {
    if (error.status === 401) document.getElementById("signed-out").hidden = false;
    preview.replaceChildren(Object.assign(document.createElement("p"), { className: "notice", textContent: error.message }));
  }
  previewing = false;
  showPreview();
}

fields.content.addEventListener("scroll", () => {
  const { scrollTop, scrollHeight, clientHeight } = fields.content;
  preview.scrollTop = (scrollTop / (scrollHeight - clientHeight)) * (preview.scrollHeight - preview.clientHeight);
});
on("click", "#preview a", (_event, link) => link.getAttribute("href")?.startsWith("#") || (link.target = "_blank"));
on("click", "#toggle-preview", (_event, button) => (button.ariaPressed = preview.parentElement.classList.toggle("previewing")));

const settle = debounce(() => {
  if (!isFinished) keep();
  showPreview();
}, 200);

function changed() {
  document.getElementById("choose-icon").dataset.emoji = fields.icon.value.trim();
  settle();
}

form.addEventListener("input", changed);
on("click", "[data-icon]", (_event, button) => {
  fields.icon.value = button.dataset.icon;
  changed();
});

// Formatting.

function attach(files) {
  for (const file of files) {
    const upload = text.attach(file).finally(() => uploads.delete(upload));
    uploads.add(upload);
  }
}

on("click", "[data-format]", (_event, button) => FORMATS[button.dataset.format](text));
on("keydown", "[data-format]", (event, button) => {
  const next = { ArrowLeft: button.previousElementSibling, ArrowRight: button.nextElementSibling }[event.key];
  if (next?.dataset.format) next.focus();
});
on("change", "#choose-file", (_event, input) => {
  attach(input.files);
  input.value = "";
});
fields.title.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  fields.content.focus();
});

if (!fields.content.readOnly) {
  fields.content.addEventListener("keydown", (event) => {
    const command = event.ctrlKey || event.metaKey;
    const format = command && !event.shiftKey && !event.altKey && { b: "bold", i: "italic" }[event.key];
    if (format) FORMATS[format](text);
    const isEnter = event.key === "Enter" && !command && !event.shiftKey && !event.isComposing;
    if (format || (isEnter && text.continueList())) event.preventDefault();
  });
  fields.content.addEventListener("input", (event) => {
    if (event.data === "[" && text.beforeCaret.endsWith("[[")) text.mention("[[");
  });
  for (const type of ["paste", "drop"]) {
    fields.content.addEventListener(type, (event) => {
      const data = event.clipboardData ?? event.dataTransfer;
      // Word and Excel put a picture of the copied text beside the text itself.
      if (!data.files.length || (data.types.includes("text/html") && data.getData("text/plain"))) return;
      event.preventDefault();
      attach(data.files);
    });
  }
}

keep();
changed();
showPreview();
