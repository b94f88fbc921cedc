// The editor says who else has the page open in theirs.
import { appPath, request } from "../lib/http.js";
import { watch } from "../lib/live.js";

const note = document.getElementById("other-editors");
const { page } = note.dataset;

watch("editors", () => ({ of: page }), ({ value: names }) => {
  note.textContent = names.length ? `${new Intl.ListFormat("en").format(names)} ${names.length > 1 ? "are" : "is"} editing too` : "";
});
addEventListener("pagehide", () => request(appPath(`/live/editors/${page}/leave`), { method: "POST", keepalive: true }).catch(() => {}));
