// The Inbox shows new items as they arrive.
import { watch } from "../lib/live.js";
import { anchorIn, holdingStill, morph } from "../lib/morph.js";

const [scroller, inbox] = ["main", "inbox"].map((id) => document.getElementById(id));

watch("inbox", () => ({}), async ({ page }) => {
  const fresh = await page();
  holdingStill(scroller, anchorIn(scroller, inbox.querySelectorAll(".inbox-note")), () => morph(inbox, fresh.getElementById("inbox")));
  morph(document.getElementById("inbox-actions"), fresh.getElementById("inbox-actions"));
});
