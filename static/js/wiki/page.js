// A page being read: its draft, its tasks and its menu.
import { appPath, postJson } from "../lib/http.js";
import { on } from "../lib/ui.js";
import { pick } from "../workspace/finder.js";
import { dropDraft, draftsOf } from "./drafts.js";
import { movePage } from "./tree.js";

const article = document.getElementById("wiki-page");
const page = article.dataset;

// Arriving here proves that the save went through.
const saved = new URLSearchParams(location.search).get("saved");
if (saved) {
  dropDraft(saved);
  history.replaceState(null, "", location.pathname);
}
document.getElementById("has-draft")?.toggleAttribute("hidden", !draftsOf(page).length);

for (const box of article.querySelectorAll("[data-line] input")) {
  box.disabled = !("tickable" in page);
  box.ariaLabel = box.parentElement.textContent.trim();
}

// One at a time, since each tick is made from the version that the last one gave.
let ticking = Promise.resolve();
on("change", "[data-line] input", (_event, box) => {
  const task = { line: Number(box.closest("li").dataset.line), done: box.checked };
  const send = async () => {
    try {
      const { version } = await postJson(appPath(`/wiki/${page.page}/tasks`), { ...task, version: page.version });
      if (version > Number(page.version) + 1) location.reload(); // Someone else has edited it too.
      else page.version = version;
    } catch (error) {
      box.checked = !task.done;
      throw error;
    }
  };
  ticking = ticking.then(send, send);
}, article);

on("click", "[data-move]", async (_event, button) => {
  const parent = button.dataset.move === "top" ? { id: null } : await pick("Move under which page?", ["page"], page.page);
  if (parent) await movePage(page.page, { newParentId: parent.id });
});
