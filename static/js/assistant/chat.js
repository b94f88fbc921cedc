// One conversation, in the panel or on its page. It tells its host of news through events.
import "../analysis/figure.js";
import { appPath, getHtml, postJson, request } from "../lib/http.js";
import { element, on, toast } from "../lib/ui.js";
import { Attachments } from "./files.js";
import { ToolPicker } from "./picker.js";
import { follow } from "./stream.js";

const POLL_MILLISECONDS = 1000;
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
// A server that is only restarting is asked again.
const isFinal = (error) => error.status >= 400 && error.status < 500;

export class Chat {
  // Turns that a stream of ours is filling. Any other that is working is polled.
  #streaming = new Set();
  #isSending = false;

  constructor(root) {
    this.root = root;
    this.scroller = root.querySelector(".chat-scroll");
    this.formSlot = root.querySelector("[data-tool-form]");
    this.input = root.querySelector("[data-composer] textarea");
    const listen = (type, selector, handler) => on(type, selector, handler, root);
    listen("submit", "[data-composer]", (event) => (event.preventDefault(), this.#send()));
    listen("click", "[data-stop]", () => this.#stop());
    listen("click", "[data-decide]", (_event, button) => this.#decide(button));
    listen("click", "[data-retry]", (_event, button) => this.#resume(button, this.#path("/retry"), {}));
    listen("click", "[data-undo]", (_event, button) => this.#undo(button));
    listen("click", "[data-details] > summary", (_event, summary) => this.#showDetails(summary.parentElement));
    listen("click", "[data-more]", (_event, button) => this.#showEarlier(button));
    listen("change", "[data-choose-assistant]", (_event, select) => this.#tell("choose", { assistant: select.value }));
    if (this.input) {
      this.picker = new ToolPicker(this);
      if (root.querySelector("[data-files]")) this.attachments = new Attachments(this);
      this.input.addEventListener("input", () => this.fitInput());
      this.input.addEventListener("keydown", (event) => {
        if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.defaultPrevented) return;
        event.preventDefault();
        this.input.form.requestSubmit();
      });
    }
    this.scroller.scrollTop = this.scroller.scrollHeight;
    this.#keepUp();
  }

  get id() {
    return this.root.dataset.conversation;
  }

  /** Whom a request is for. */
  get address() {
    if (this.id) return { conversationId: this.id };
    // What the chooser shows, since a browser may have put an earlier choice back into it.
    return { assistant: this.root.querySelector("[data-choose-assistant]")?.value ?? this.root.dataset.assistant };
  }

  /** What is on screen beside the panel. */
  get context() {
    if (this.root.closest("main")) return {};
    const path = location.pathname.slice(appPath("").length);
    return { subject: document.querySelector("main").dataset.subject, path };
  }

  fitInput() {
    this.input.style.height = "auto";
    this.input.style.height = `${this.input.scrollHeight}px`;
  }

  post(url, body) {
    return request(url, { body, headers: { "X-Keep-Going": "1" } });
  }

  /** Shows a new turn from its stream. */
  async begin(response, words) {
    const earlier = [...this.root.querySelectorAll('.turn:not([data-state="idle"])')];
    const turn = element('<section class="turn"><div class="said"></div></section>');
    turn.firstElementChild.textContent = words;
    turn.dataset.start = response.headers.get("X-Turn");
    this.root.dataset.conversation = response.headers.get("X-Conversation-Id");
    this.root.querySelector("[data-welcome]")?.remove();
    this.root.querySelector("[data-choose-assistant]")?.setAttribute("disabled", "");
    this.formSlot.before(turn);
    this.scroller.scrollTop = this.scroller.scrollHeight;
    this.#tell("conversation", { id: this.id });
    // Whatever they were waiting for has just been left behind.
    await Promise.all([this.#follow(response, turn), ...earlier.map((one) => this.#redraw(one))]);
  }

  async #send() {
    const content = this.input.value;
    if (!content.trim() && this.attachments?.isEmpty === false) toast("Say what to do with the file.");
    if (!content.trim() || this.#isSending) return;
    this.#isSending = true;
    const chips = this.attachments ? await this.attachments.settled() : [];
    if (!chips) {
      this.#isSending = false;
      return toast("Remove the file that could not be read first.", "danger");
    }
    const files = chips.map((chip) => chip.dataset.id);
    // What was typed stays until the server has it.
    const response = await this.post(appPath("/chat/stream"), { ...this.address, content, files, context: this.context })
      .finally(() => (this.#isSending = false));
    chips.forEach((chip) => chip.remove());
    if (this.input.value.startsWith(content)) this.input.value = this.input.value.slice(content.length);
    this.fitInput();
    await this.begin(response, content.trim());
  }

  async #stop() {
    await postJson(this.#path("/stop"));
    this.input.focus();
  }

  #decide(button) {
    const card = button.closest("[data-call]");
    const cards = card ? [card] : button.closest(".turn").querySelectorAll("[data-fingerprint]");
    const calls = [...cards].map(({ dataset }) => ({ id: dataset.call, fingerprint: dataset.fingerprint }));
    return this.#resume(button, appPath(`/chat/calls/${button.dataset.decide}`), { calls });
  }

  async #resume(button, url, body) {
    const turn = button.closest(".turn");
    const buttons = turn.querySelectorAll("[data-decide], [data-retry]");
    buttons.forEach((one) => (one.disabled = true));
    let response;
    try {
      response = await this.post(url, body);
    } catch (error) {
      buttons.forEach((one) => (one.disabled = false));
      if (error.status === 409) await this.#redraw(turn);
      throw error;
    }
    const changedBefore = turn.querySelectorAll("[data-changed]").length;
    turn.querySelectorAll(":scope > .turn-actions, :scope > .sources").forEach((one) => one.remove());
    const shown = await this.#follow(response, turn);
    if (shown.querySelectorAll("[data-changed]").length > changedBefore) this.#keepingEndInView(() => this.#tell("changed"));
    this.#recoverFocus(shown);
  }

  async #follow(response, turn) {
    turn.dataset.state = "working";
    turn.setAttribute("aria-busy", "true");
    this.#streaming.add(turn);
    const done = await follow(response, turn, (change) => this.#keepingEndInView(change)).finally(() => this.#streaming.delete(turn));
    if (!done?.html) return turn;
    if (done.tokens && this.input) this.root.querySelector("[data-tokens]").textContent = `${done.tokens.toLocaleString("en")} tokens`;
    this.#tell("conversation", { id: this.id, title: done.title });
    return this.#replace(turn, done.html);
  }

  async #undo(button) {
    const turn = button.closest(".turn");
    button.disabled = true;
    await postJson(appPath("/account/changes/undo"), { changes: button.dataset.undo.split(" ") })
      .finally(() => (button.disabled = false));
    toast("Undone.");
    this.#tell("changed");
    this.#recoverFocus(await this.#redraw(turn));
  }

  async #showDetails(details) {
    if (!details.open) details.lastElementChild.innerHTML = await getHtml(details.dataset.details);
  }

  async #showEarlier(button) {
    const html = await getHtml(button.dataset.more);
    const fromEnd = this.scroller.scrollHeight - this.scroller.scrollTop;
    button.outerHTML = html;
    this.scroller.scrollTop = this.scroller.scrollHeight - fromEnd;
  }

  /** Follows what goes on without us: a turn begun on an earlier page, and automation runs. */
  async #keepUp() {
    for (let tick = 0; this.root.isConnected; tick++) {
      const turns = [...this.root.querySelectorAll('.turn[data-state="working"]')].filter((turn) => !this.#streaming.has(turn));
      // A run can sleep for days.
      const skipped = tick % 10 ? '[data-finished="true"], [data-status="waiting"]' : '[data-finished="true"]';
      const runs = this.root.querySelectorAll(`[data-poll]:not(:has(${skipped}))`);
      if (!document.hidden) await Promise.all([...turns.map((turn) => this.#pollTurn(turn)), ...[...runs].map((run) => this.#pollRun(run))]);
      await pause(POLL_MILLISECONDS);
    }
  }

  async #pollTurn(turn) {
    await this.#redraw(turn).catch((error) => isFinal(error) && (turn.dataset.state = "idle"));
  }

  async #pollRun(run) {
    const html = await getHtml(run.dataset.poll).catch((error) => void (isFinal(error) && run.remove()));
    if (html) this.#keepingEndInView(() => (run.innerHTML = html));
  }

  async #redraw(turn) {
    return this.#replace(turn, await getHtml(this.#path(`/turns/${turn.dataset.start}`)));
  }

  #replace(turn, html) {
    const fresh = element(html);
    if (!fresh.isEqualNode(turn)) this.#keepingEndInView(() => turn.replaceWith(fresh));
    return fresh.isConnected ? fresh : turn;
  }

  /** The button that had the focus is gone. Never move it to a Confirm, which a second Enter would press. */
  #recoverFocus(turn) {
    if (document.activeElement === document.body) (turn.querySelector(".call-proposed summary") ?? this.input)?.focus({ preventScroll: true });
  }

  #keepingEndInView(change) {
    const { scroller } = this;
    const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
    change();
    if (wasAtEnd) scroller.scrollTop = scroller.scrollHeight;
  }

  #path(rest) {
    return appPath(`/chat/${this.id}${rest}`);
  }

  #tell(name, detail = {}) {
    this.root.dispatchEvent(new CustomEvent(`chat:${name}`, { bubbles: true, detail }));
  }
}
