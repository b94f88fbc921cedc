// A sign-in can run out under a page that holds an hour's work.
import { RequestError, appPath, getJson } from "./http.js";

/** Take the token of the browser's session as it is now. Fails with 401 unless it is this page's user's. */
export async function renewToken() {
  const { csrfToken, userId } = await getJson(appPath("/session"));
  if (userId !== document.documentElement.dataset.user) throw new RequestError("Someone else is signed in.", 401);
  document.querySelector('meta[name="csrf-token"]').content = csrfToken;
  for (const input of document.getElementsByName("csrf_token")) input.value = csrfToken;
}

/** Resolves once this page can be sent, which may be after signing in again in another tab. */
export async function signedIn() {
  const dialog = document.getElementById("signed-out-dialog");
  for (;;) {
    try {
      return await renewToken();
    } catch (error) {
      if (error.status !== 401) throw error;
    }
    dialog.returnValue = "";
    dialog.showModal();
    await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
    if (!dialog.returnValue) throw new DOMException("Still signed out", "AbortError");
  }
}
