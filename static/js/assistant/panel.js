// The side panel. It stays open, on the same conversation and draft, from page to page in one tab.
import { appPath, getHtml } from "../lib/http.js";
import { on } from "../lib/ui.js";

const panel = document.getElementById("assistant-panel");
const part = (name) => panel.querySelector(`[data-${name}]`);
const toggle = document.querySelector(".topbar [data-toggle-assistant]");
const storageKey = `assistant:${panel.dataset.user}`;
const remembered = JSON.parse(sessionStorage.getItem(storageKey)) ?? {};
const remember = (values) => sessionStorage.setItem(storageKey, JSON.stringify(Object.assign(remembered, values)));
const coversPage = matchMedia("(max-width: 991px)");
let chat, reloadList;

function name(id, title) {
  remember({ conversation: id });
  part("full-page").href = appPath(id ? `/chat/${id}` : "/chat");
  if (title) panel.querySelector("h2").textContent = title;
}

async function load(conversation = "") {
  const query = new URLSearchParams({ conversation, assistant: remembered.assistant ?? "" });
  let html;
  try {
    html = await getHtml(appPath(`/chat/panel?${query}`));
  } catch (error) {
    if (error.status === 404 && conversation) return load(); // It has been deleted.
    throw error;
  }
  const { Chat } = await import("./chat.js");
  showHistory(false);
  part("chat-host").innerHTML = html;
  chat = new Chat(part("chat-host").firstElementChild);
  name(chat.id, chat.root.dataset.title);
  if (chat.input) {
    chat.input.value = remembered.draft ?? "";
    chat.fitInput();
  }
}

async function show(isOpen, { takesFocus = true } = {}) {
  panel.hidden = !isOpen;
  toggle.ariaExpanded = isOpen;
  remember({ isOpen });
  if (isOpen && !chat) await load(remembered.conversation);
  if (takesFocus) (isOpen ? chat.input : toggle)?.focus();
}

function showHistory(isShown) {
  part("history").hidden = !isShown;
  part("show-history").ariaExpanded = isShown;
}

on("click", "[data-toggle-assistant]", () => show(panel.hidden));
on("click", "[data-new-chat]", () => load().then(() => chat.input?.focus()), panel);
on("click", "[data-reload]", (event) => (event.preventDefault(), location.reload()), panel);
on("click", "[data-open-conversation]", (event, link) => {
  if (event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  load(link.dataset.openConversation).then(() => chat.input?.focus());
}, panel);
on("click", "[data-show-history]", async () => {
  showHistory(part("history").hidden);
  if (part("history").hidden) return;
  part("history").querySelector("input").focus();
  reloadList ??= (await import("./history.js")).conversationList(part("history"), () => chat?.id);
  await reloadList();
}, panel);

panel.addEventListener("chat:conversation", ({ detail }) => name(detail.id, detail.title));
// A page that can draw itself again cancels the event.
panel.addEventListener("chat:changed", () => {
  if (document.dispatchEvent(new Event("stale", { cancelable: true }))) part("stale").hidden = false;
});
panel.addEventListener("chat:choose", async ({ detail }) => {
  remember({ ...detail, draft: chat.input.value });
  await load();
  part("choose-assistant").focus();
});
for (const type of ["input", "chat:conversation"]) {
  panel.addEventListener(type, () => chat?.input && remember({ draft: chat.input.value.startsWith("/") ? "" : chat.input.value }));
}
panel.addEventListener("keydown", (event) => event.key === "Escape" && !event.defaultPrevented && show(false));
addEventListener("keydown", (event) => {
  if (event.key !== "j" || !(event.ctrlKey || event.metaKey) || event.shiftKey || event.altKey) return;
  event.preventDefault();
  show(panel.hidden);
});

// Where it would cover the page that a link has just led to, it waits to be opened again.
if (remembered.isOpen && !coversPage.matches) show(true, { takesFocus: false });
