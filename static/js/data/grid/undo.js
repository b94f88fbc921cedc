// Ctrl+Z takes back this page's own changes, the latest first, through the server's Undo.
import { allRedrawn, redraw } from "./rows.js";
import { allSaved, isRefusal } from "./saving.js";
import { appPath, postJson } from "../../lib/http.js";
import { holdingKeys } from "../../lib/type-ahead.js";
import { toast } from "../../lib/ui.js";

const done = [];

/** `what` names it in a sentence. A save that changed nothing has no `change`. */
export function remember(grid, change, ids, what) {
  if (change && !done.some((one) => one.change === change)) done.push({ grid, change, ids, what });
}

/** `discardFailed` drops a latest edit that was not saved, and says whether there was one. */
export const undo = (discardFailed) => holdingKeys(async () => {
  await allSaved();
  await allRedrawn();
  if (discardFailed()) return;
  if (!done.length) return toast("Nothing to undo on this page. Earlier changes are in each record’s history.");
  const { grid, change, ids, what } = done.at(-1);
  try {
    await postJson(appPath("/account/changes/undo"), { changes: [change] });
    toast(`Undid ${what}.`);
  } catch (error) {
    if (!isRefusal(error)) return toast(`The undoing of ${what} was not confirmed. ${error.message}`, "danger");
    toast(`Could not undo ${what}. ${error.message}`, "danger");
  }
  done.pop();
  await redraw(grid, ids);
});
