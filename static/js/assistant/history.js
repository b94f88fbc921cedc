// The list of conversations, with its search.
import { appPath, getHtml } from "../lib/http.js";
import { debounce, on } from "../lib/ui.js";

/** Returns a function that loads the list again. `currentId` says which one to mark. */
export function conversationList(root, currentId) {
  const [search, list] = [root.querySelector("input"), root.querySelector("nav")];
  const mark = () => list.querySelector(`[data-open-conversation="${currentId()}"]`)?.setAttribute("aria-current", "page");
  let loading;

  async function reload() {
    loading?.abort();
    loading = new AbortController();
    const query = new URLSearchParams({ search: search.value });
    list.innerHTML = await getHtml(appPath(`/chat/conversations?${query}`), { signal: loading.signal });
    mark();
  }

  search.addEventListener("input", debounce(reload, 200));
  on("click", "[data-more]", async (_event, button) => (button.outerHTML = await getHtml(button.dataset.more)), root);
  mark();
  return reload;
}
