// The count beside Inbox. It is fetched, so that no page waits on a query for it.
import { appPath, getJson } from "../lib/http.js";

const link = document.querySelector(`.side-link[href="${appPath("/inbox")}"]`);
const badge = Object.assign(document.createElement("span"), { className: "tag tag-accent ms-auto", hidden: true });

async function refresh() {
  if (document.hidden) return;
  const { unread } = await getJson(appPath("/inbox/unread")).catch(() => ({}));
  Object.assign(badge, { hidden: !unread, textContent: unread > 99 ? "99+" : unread, title: "Unread" });
}

if (link) {
  link.append(badge);
  refresh();
  setInterval(refresh, 60_000);
  document.addEventListener("visibilitychange", refresh);
}
