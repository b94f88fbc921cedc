// "Show more" adds the next page's items to the list, where the link alone would replace them.
import { getPage } from "../lib/http.js";
import { on } from "../lib/ui.js";

const loading = new WeakMap();

export function showMore(link) {
  if (!loading.has(link)) loading.set(link, load(link).finally(() => loading.delete(link)));
  return loading.get(link);
}

async function load(link) {
  link.ariaBusy = "true";
  const list = document.getElementById(link.dataset.more);
  const next = await getPage(link.href).finally(() => (link.ariaBusy = null));
  if (!link.isConnected) return; // A search has replaced the list meanwhile.
  const more = next.getElementById(`${list.id}-more`) ?? "";
  // A record that was edited meanwhile can come round again.
  const known = new Set([...list.children].map((item) => item.dataset.id).filter(Boolean));
  list.append(...[...(next.getElementById(list.id)?.children ?? [])].filter((item) => !known.has(item.dataset.id)));
  list.dataset.extended = "";
  const hadFocus = document.activeElement === link;
  link.parentElement.replaceWith(more);
  if (hadFocus && more) more.querySelector("a")?.focus({ preventScroll: true });
  document.dispatchEvent(new Event("recordschange"));
}

on("click", "a[data-more]", (event, link) => {
  event.preventDefault();
  showMore(link);
});
