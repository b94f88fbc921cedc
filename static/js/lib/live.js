// One poll for all that a page watches, while its tab is visible. Each answer is a digest of what this user sees.
import { RequestError, appPath, getJson, getPage } from "./http.js";
import { renewToken } from "./session.js";
import { toast } from "./ui.js";

// With the server's shared reading and one fetch of the page, a change shows within three seconds.
const EVERY = 2200;
const MAX_PAUSE = 30_000;
const MAX_IDS = 1000;
const watches = new Map();
let [timer, isPolling, pause, isSignedOut] = [setTimeout(poll, EVERY), false, EVERY, false];
let pageAddress = () => location.href;

/**
 * `shown()` says what is on screen: `of` a model's key or an id, and records' `ids`. Once the answer differs,
 * `show({ value, page })` brings it up to date; `page()` fetches the page anew. It returns false to be asked again.
 * The first answer always differs, since something may have changed while the page was loading.
 */
export function watch(name, shown, show) {
  watches.set(name, { shown, show });
}

/** After the page has drawn a change of its own, which someone may take back before the next poll. */
export function forgetSeen() {
  for (const one of watches.values()) one.seen = undefined;
}

/** For a page that shows more than its address says. */
export const setPageAddress = (address) => (pageAddress = address);

async function ask() {
  const address = new URL(pageAddress(), location);
  const body = Object.fromEntries([...watches].map(([name, { shown }]) => {
    const { of, ids } = shown();
    return [name, { of, ids: ids?.slice(0, MAX_IDS).sort() }];
  }));
  const answer = await getJson(appPath("/live") + address.search, { body });
  let fetching;
  const page = () => (fetching ??= getPage(address, { headers: { "X-Background": "1" } }));
  for (const [name, one] of watches) {
    const seen = JSON.stringify(answer[name]);
    if (seen === one.seen) continue;
    try {
      if ((await one.show({ value: answer[name], page })) !== false) one.seen = seen;
    } catch (error) {
      if (![400, 403, 404].includes(error.status)) throw error;
      if (one.seen !== undefined && name !== "comments") toast("What this page shows has been removed, or is no longer open to you.", "danger");
      one.seen = seen;
    }
  }
}

async function poll() {
  clearTimeout(timer);
  if (document.hidden || isPolling) return;
  const started = performance.now();
  isPolling = true;
  try {
    if (isSignedOut) await renewToken();
    await ask();
    [pause, isSignedOut] = [EVERY, false];
  } catch (error) {
    if (!(error instanceof RequestError)) throw error;
    pause = Math.min(pause * 2, MAX_PAUSE);
    // A refused token may be an earlier sign-in's. With no sign-in at all, it waits for the person to come back.
    if (isSignedOut && error.status === 401) pause = Infinity;
    isSignedOut ||= [400, 401, 403].includes(error.status);
  } finally {
    isPolling = false;
    if (pause < Infinity) timer = setTimeout(poll, Math.max(started + pause - performance.now(), EVERY / 4));
  }
}

document.addEventListener("visibilitychange", poll);
for (const type of ["online", "focus"]) addEventListener(type, () => pause > EVERY && poll());
