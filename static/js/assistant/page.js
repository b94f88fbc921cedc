// The assistant as a full page.
import { appPath, getHtml, getPage } from "../lib/http.js";
import { on } from "../lib/ui.js";
import { Chat } from "./chat.js";
import { conversationList } from "./history.js";

const host = document.querySelector("[data-chat-host]");
let chat = new Chat(host.firstElementChild);
const reloadList = conversationList(document.querySelector("[data-history]"), () => chat.id);
chat.input?.focus();

host.addEventListener("chat:conversation", async ({ detail: { id, title } }) => {
  const isNew = !document.getElementById("rename-dialog");
  history.replaceState(null, "", appPath(`/chat/${id}`));
  if (!title) return;
  reloadList();
  if (!isNew) return;
  // It now has a name, and can be renamed, exported and deleted.
  const page = await getPage(location.href);
  document.title = page.title;
  for (const part of [".crumbs", ".topbar-actions"]) document.querySelector(part).replaceWith(page.querySelector(part));
  document.querySelector("main").append(page.getElementById("rename-dialog"));
});

host.addEventListener("chat:choose", async ({ detail }) => {
  const query = new URLSearchParams(detail);
  // So that Back and a reload return to this assistant.
  history.replaceState(null, "", appPath(`/chat?${query}`));
  const html = await getHtml(appPath(`/chat/panel?${query}`));
  if (chat.id) return; // A message has been sent meanwhile.
  const draft = chat.input.value;
  host.innerHTML = html;
  chat = new Chat(host.firstElementChild);
  chat.input.value = draft;
  host.querySelector("[data-choose-assistant]").focus();
});

on("click", "[data-show-history]", (_event, button) => {
  button.ariaExpanded = document.querySelector(".chat-page").classList.toggle("shows-history");
});
