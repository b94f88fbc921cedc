// The count beside Inbox. It is fetched, so that no page waits on a query for it.
import { appPath, getJson } from "../lib/http.js";
import { watch } from "../lib/live.js";

const link = document.querySelector(`.side-link[href="${appPath("/inbox")}"]`);
const badge = Object.assign(document.createElement("span"), { className: "tag tag-accent ms-auto", title: "Unread", hidden: true });

function show(unread) {
  Object.assign(badge, { hidden: !unread, textContent: unread > 99 ? "99+" : unread });
}

link.append(badge);
getJson(appPath("/inbox/unread")).then(({ unread }) => show(unread), () => {});
watch("unread", () => ({}), ({ value }) => show(value));
