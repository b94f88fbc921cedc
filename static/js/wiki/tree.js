// The page tree: opening branches, and moving pages by dragging or with the keyboard.
import { appPath, getHtml, getPage, postJson } from "../lib/http.js";
import { ask, on, toast } from "../lib/ui.js";

const tree = document.getElementById("wiki-tree");
const movable = "movable" in tree.dataset;
const opened = new Set(JSON.parse(sessionStorage.getItem("wiki-open") ?? "[]"));

const itemOf = (id) => tree.querySelector(`li[data-page="${id}"]`);
const linkOf = (item) => item?.querySelector("a");
const toggleOf = (item) => item.querySelector(":scope > .tree-row > .tree-toggle");
const listOf = (item) => item.querySelector(":scope > ul");
const parentOf = (item) => item.parentElement.closest("li");
const parentId = (item) => item.parentElement.closest("[data-page]").dataset.page || null;
const isOpen = (item) => toggleOf(item)?.ariaExpanded === "true";

async function fetchItems(parent, after = -1) {
  const template = document.createElement("template");
  template.innerHTML = await getHtml(appPath(`/wiki/branch?parent=${parent ?? ""}&after=${after}`));
  return [...template.content.children];
}

async function setOpen(item, open) {
  if (!toggleOf(item)) return;
  toggleOf(item).ariaExpanded = open;
  opened[open ? "add" : "delete"](item.dataset.page);
  sessionStorage.setItem("wiki-open", JSON.stringify([...opened].slice(-20)));
  if (open && !listOf(item)) {
    const items = await fetchItems(item.dataset.page);
    if (!listOf(item)) item.appendChild(document.createElement("ul")).append(...items);
    await reopen(item);
  }
  if (listOf(item)) listOf(item).hidden = !isOpen(item);
}

/** Open again the branches that were open on the last page. */
function reopen(root) {
  const closed = [...root.querySelectorAll("li[data-page]")].filter((item) => opened.has(item.dataset.page) && !listOf(item));
  return Promise.all(closed.map((item) => setOpen(item, true)));
}

async function showMore(more) {
  const items = await fetchItems(parentId(more), more.firstElementChild.dataset.after);
  // The page on screen is listed after the button, until its turn comes.
  const placed = items.map((item) => itemOf(item.dataset.page) ?? item);
  more.replaceWith(...placed);
  return placed[0];
}

/** The tree is one stop for the Tab key. */
function makeTabStop(stop) {
  for (const element of tree.querySelectorAll("li a, .tree-more button")) element.tabIndex = element === stop ? 0 : -1;
}

async function prepare() {
  const current = tree.querySelector("[aria-current]");
  for (let item = current?.closest("li"); item; item = parentOf(item)) if (isOpen(item)) opened.add(item.dataset.page);
  sessionStorage.setItem("wiki-open", JSON.stringify([...opened].slice(-20)));
  await reopen(tree);
  makeTabStop(current ?? tree.querySelector("li a"));
  current?.scrollIntoView({ block: "nearest" });
}

// Moving. A place is what the server takes: { newParentId, beforeId }.

const inside = (item) => ({ newParentId: item.dataset.page });
const before = (item) => ({ newParentId: parentId(item), beforeId: item.dataset.page });

async function after(item) {
  let next = item.nextElementSibling;
  if (next?.matches(".tree-more")) next = await showMore(next);
  return next ? before(next) : { newParentId: parentId(item) };
}

/** Move a page, then show the tree and the breadcrumb as the server now has them. */
export async function movePage(id, place) {
  let moved = await postJson(appPath(`/wiki/${id}/move`), place);
  while (moved.question) {
    if (!(await ask(`This move changes who has access to the page and those under it. ${moved.question}`, "Move"))) return;
    moved = await postJson(appPath(`/wiki/${id}/move`), { ...place, agreed: moved.question });
  }
  if (moved.parentId) opened.add(moved.parentId);
  const fresh = await getPage(location.href);
  for (const selector of ["#wiki-tree", ".crumbs", ".wiki-byline", "#wiki-children"]) {
    document.querySelector(selector)?.replaceChildren(...(fresh.querySelector(selector)?.childNodes ?? []));
  }
  await prepare();
  linkOf(itemOf(id))?.focus();
  toast(`Moved “${moved.title}”.`);
}

async function placeForKey(item, key) {
  const [previous, next] = [item.previousElementSibling, item.nextElementSibling].map((other) => (other?.dataset.page ? other : null));
  if (key === "ArrowUp") return previous && before(previous);
  if (key === "ArrowDown") return next && after(next);
  if (key === "ArrowRight") return previous && inside(previous);
  return parentOf(item) && after(parentOf(item));
}

function walk(stop, key) {
  const item = stop.closest("li");
  const stops = [...tree.querySelectorAll("li a, .tree-more button")].filter((other) => other.offsetParent);
  if (key === "ArrowRight") setOpen(item, true);
  else if (key === "ArrowLeft" && isOpen(item)) setOpen(item, false);
  else if (key === "ArrowLeft") linkOf(parentOf(item))?.focus();
  else stops[stops.indexOf(stop) + (key === "ArrowDown" ? 1 : -1)]?.focus();
}

on("click", ".tree-toggle", (_event, toggle) => setOpen(toggle.closest("li"), toggle.ariaExpanded !== "true"), tree);
on("click", ".tree-more", async (_event, more) => linkOf(await showMore(more))?.focus(), tree);
on("focusin", "li a, .tree-more button", (_event, stop) => makeTabStop(stop), tree);
on("keydown", "li a, .tree-more button", async (event, stop) => {
  const moving = movable && event.altKey && event.shiftKey && stop.matches("a");
  if (!event.key.startsWith("Arrow") || (event.altKey && !moving)) return;
  event.preventDefault();
  if (!moving) return walk(stop, event.key);
  const item = stop.closest("li");
  const place = event.repeat ? null : await placeForKey(item, event.key);
  if (place) await movePage(item.dataset.page, place);
}, tree);

let dragged = null;
const clearMark = () => tree.querySelector("[data-drop]")?.removeAttribute("data-drop");

on("dragstart", ".tree-row", (_event, row) => (dragged = movable ? row.parentElement : null), tree);
tree.addEventListener("dragleave", clearMark);
tree.addEventListener("dragend", () => {
  dragged = null;
  clearMark();
});
on("dragover", ".tree-row", (event, row) => {
  clearMark();
  if (!dragged || dragged.contains(row)) return;
  event.preventDefault();
  const { top, height } = row.getBoundingClientRect();
  const share = (event.clientY - top) / height;
  row.dataset.drop = share < 0.25 ? "before" : share > 0.75 && !isOpen(row.parentElement) ? "after" : "inside";
}, tree);
on("drop", "[data-drop]", async (event, row) => {
  event.preventDefault();
  await movePage(dragged.dataset.page, await { before, after, inside }[row.dataset.drop](row.parentElement));
}, tree);

prepare();
