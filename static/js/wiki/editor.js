// The editor: drafts, saving, the live preview, and its keys.
import { appPath, postJson } from "../lib/http.js";
import { renewToken } from "../lib/session.js";
import { ask, debounce, on, toast } from "../lib/ui.js";
import { dropDraft, keepDraft, latestDraft, newDraftKey } from "./drafts.js";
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

function fill(given) {
  for (const [name, value] of Object.entries(given)) fields[name].value = value;
}

/** Returns whether the page can be left with nothing lost. */
function keep() {
  if (isChanged()) return keepDraft(fields.draft.value, values());
  dropDraft(fields.draft.value);
  return true;
}

// Reloading a refused save would send its text again, in place of what has been typed since.
if (refused) history.replaceState(null, "", location.href);
fields.draft.value ||= newDraftKey(form.dataset);
const draft = !refused && latestDraft(form.dataset);
if (draft) {
  fill(draft.values);
  dropDraft(draft.key);
  document.getElementById("draft-restored").hidden = !isChanged();
}

addEventListener("beforeunload", (event) => {
  if (!leaving && !keep()) event.preventDefault();
});
// Back from the saved page, the browser would show the text as it was before the save.
addEventListener("pageshow", (event) => event.persisted && leaving && location.replace(location.href));

on("click", "#discard-draft", (_event, button) => {
  fill(original);
  button.parentElement.hidden = true;
  changed();
});
on("click", "#cancel-edit", async (event, link) => {
  event.preventDefault();
  if (isChanged() && !(await ask("Discard your changes?", "Discard"))) return;
  leaving = true;
  dropDraft(fields.draft.value);
  location.assign(link.href);
});

// Saving. The session is checked first, so that an expired one costs nothing.

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  await Promise.allSettled(uploads);
  keep();
  if (new Blob([fields.content.value]).size > MAX_BYTES) return toast(TOO_LARGE, "danger");
  try {
    await renewToken();
  } catch (error) {
    if (error.status !== 401) throw error;
    document.getElementById("signed-out").hidden = false;
    return;
  }
  if (leaving) return;
  leaving = true;
  form.submit();
});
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
  if (!leaving) keep();
  showPreview();
}, 200);

function changed() {
  leaving = false;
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
