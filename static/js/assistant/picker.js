// Typing "/" lists the tools. The chosen one's form is drawn by the server.
import { firstControl, isComplete } from "../data/inputs.js";
import { appPath, getHtml } from "../lib/http.js";
import { element, on } from "../lib/ui.js";

export class ToolPicker {
  #listed = null;
  #isBusy = false;

  constructor(chat) {
    this.chat = chat;
    this.menu = chat.root.querySelector(".tool-menu");
    const listen = (type, selector, handler) => on(type, selector, handler, chat.root);
    chat.input.addEventListener("input", () => this.#filter());
    chat.input.addEventListener("keydown", (event) => this.#steer(event));
    chat.input.addEventListener("blur", () => (this.menu.hidden = true));
    this.menu.addEventListener("mousedown", (event) => event.preventDefault());
    listen("click", ".tool-menu [data-tool]", (_event, option) => this.#open(option.dataset.tool));
    listen("click", "[data-pick-tool]", () => {
      chat.input.value = "/";
      chat.input.focus();
      this.#filter();
    });
    listen("click", "[data-close-tool]", () => this.#close());
    listen("click", "[data-next-page]", (_event, button) => this.#nextPage(button));
    listen("submit", ".tool-form", (event, form) => (event.preventDefault(), this.#submit(form, event.submitter)));
    listen("change", "[data-reshapes]", (_event, select) => {
      select.form.querySelector("[data-record]")?.remove();
      this.#reshape(select.form);
    });
  }

  async #filter() {
    const { input, address } = this.chat;
    if (input.value.startsWith("/")) {
      this.#listed ??= getHtml(appPath(`/chat/tools?${new URLSearchParams(address)}`)).then(
        (html) => (this.menu.innerHTML = html),
        (error) => ((this.#listed = null), Promise.reject(error)),
      );
      await this.#listed;
    }
    this.menu.hidden = !/^\/.{0,40}$/.test(input.value);
    if (this.menu.hidden) return input.removeAttribute("aria-activedescendant");
    const words = input.value.slice(1).toLowerCase().split(" ");
    for (const option of this.menu.querySelectorAll("[data-tool]")) {
      option.hidden = !words.every((word) => option.dataset.words.includes(word));
    }
    this.menu.querySelector("[data-no-match]").hidden = this.#options().length > 0;
    this.#select(this.#options()[0]);
  }

  #options() {
    return [...this.menu.querySelectorAll("[data-tool]:not([hidden])")];
  }

  #select(option) {
    this.menu.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    option?.setAttribute("aria-selected", "true");
    option?.scrollIntoView({ block: "nearest" });
    this.chat.input.setAttribute("aria-activedescendant", option?.id ?? "");
  }

  #steer(event) {
    const isLoading = this.chat.input.value.startsWith("/") && !this.menu.firstElementChild;
    if (isLoading && event.key === "Enter") return event.preventDefault();
    const options = this.#options();
    if (this.menu.hidden || (!options.length && event.key !== "Escape")) return;
    const at = options.findIndex((option) => option.ariaSelected);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) this.#select(options.at((at + step) % options.length));
    else if (event.key === "Enter") this.#open(options[at].dataset.tool);
    else if (event.key === "Escape") this.menu.hidden = true;
    else return;
    event.preventDefault();
  }

  #url(tool, more = {}) {
    return appPath(`/chat/tools/${tool}?${new URLSearchParams({ ...this.chat.address, ...more })}`);
  }

  async #open(tool) {
    this.menu.hidden = true;
    this.chat.input.value = "";
    const form = this.#show(await getHtml(this.#url(tool, this.chat.context)));
    form.scrollIntoView({ block: "start" });
    (firstControl(form) ?? form.querySelector(".call-actions button")).focus();
  }

  #show(html) {
    const form = element(html);
    this.chat.formSlot.replaceChildren(form);
    const record = form.querySelector("[data-record] [data-picker]");
    if (record) new MutationObserver(() => this.#reshape(form)).observe(record, { childList: true });
    return form;
  }

  #close() {
    this.chat.formSlot.replaceChildren();
    this.chat.input.focus();
  }

  async #nextPage(button) {
    button.disabled = true;
    const response = await this.chat.post(button.dataset.nextPage, new FormData()).finally(() => (button.disabled = false));
    if (!response.headers.has("X-Turn")) return;
    button.remove();
    return this.chat.begin(response, `/${button.dataset.label}`);
  }

  /** Another model or record has other fields and values. */
  #reshape(form) {
    form.querySelector("[data-values]")?.remove();
    return this.#submit(form);
  }

  async #submit(form, button) {
    if (this.#isBusy || !isComplete(form)) return;
    this.#isBusy = true;
    const focused = document.activeElement.id;
    const response = await this.chat.post(this.#url(form.dataset.tool), new FormData(form, button)).finally(() => (this.#isBusy = false));
    if (response.headers.has("X-Turn")) {
      this.#close();
      return this.chat.begin(response, `/${form.ariaLabel}`);
    }
    const fresh = this.#show(await response.text());
    const addedRow = button?.dataset.thenFocus && fresh.querySelector(`[id^="${CSS.escape(button.dataset.thenFocus)}"]:is(input, select, textarea)`);
    const target = addedRow || (fresh.querySelector('[aria-invalid="true"]') ?? document.getElementById(focused));
    for (let spare = target?.closest("details"); spare && fresh.contains(spare); spare = spare.parentElement.closest("details")) spare.open = true;
    (target ?? fresh.querySelector(".call-actions button")).focus();
    fresh.querySelector(".notice")?.scrollIntoView({ block: "nearest" });
  }
}
