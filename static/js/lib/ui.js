// Small helpers for the page.

/** Handle an event on any element that matches, now or added later. */
export function on(type, selector, handler, root = document) {
  root.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handler(event, element);
  });
}

/** One element from HTML that the server rendered. */
export function element(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content.firstElementChild;
}

export function dismissLater(note) {
  note.addEventListener("click", () => note.remove());
  setTimeout(() => note.remove(), note.classList.contains("toast-danger") ? 12000 : 4000);
}

export function toast(message, tone = "message") {
  const note = Object.assign(document.createElement("div"), { className: `toast-note toast-${tone}`, textContent: message });
  document.getElementById("toasts").append(note);
  dismissLater(note);
}

/** For a script that is about to leave the page. */
export const toastOnNextPage = (message) => sessionStorage.setItem("toast", message);

export function showWaitingToast() {
  if (sessionStorage.getItem("toast")) toast(sessionStorage.getItem("toast"));
  sessionStorage.removeItem("toast");
}

/** Resolves to whether the person said yes. */
export function ask(question, yes = "Yes") {
  const dialog = document.getElementById("confirm-dialog");
  dialog.querySelector("p").textContent = question;
  dialog.querySelector('[value="yes"]').textContent = yes;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

export function debounce(action, milliseconds) {
  let timer;
  return (...values) => {
    clearTimeout(timer);
    timer = setTimeout(() => action(...values), milliseconds);
  };
}
