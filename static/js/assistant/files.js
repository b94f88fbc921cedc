// The files that wait in the composer. They are chosen, dropped or pasted, and uploaded at once.
import { appPath, getJson } from "../lib/http.js";
import { element, on } from "../lib/ui.js";

export class Attachments {
  #uploads = new Set();

  constructor(chat) {
    this.chat = chat;
    const { root } = chat;
    this.list = root.querySelector("[data-files]");
    const chooser = root.querySelector("[data-file-input]");
    on("click", "[data-attach]", () => chooser.click(), root);
    chooser.addEventListener("change", () => (this.#add(chooser.files), (chooser.value = "")));
    on("click", "[data-remove-file]", (_event, button) => (button.closest("li").remove(), chat.input.focus()), root);
    chat.input.addEventListener("paste", (event) => {
      // Office programs copy a picture of the selection along with its text.
      if (!event.clipboardData.files.length || event.clipboardData.types.includes("text/rtf")) return;
      event.preventDefault();
      this.#add(event.clipboardData.files);
    });
    for (const type of ["dragover", "dragleave", "drop"]) {
      root.addEventListener(type, (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        root.classList.toggle("chat-dropping", type === "dragover");
        if (type === "drop") this.#add(event.dataTransfer.files);
      });
    }
  }

  get isEmpty() {
    return !this.list.children.length;
  }

  /** The files, once all have arrived. Null if one was refused, so that no message goes without it. */
  async settled() {
    while (this.#uploads.size) await Promise.all(this.#uploads);
    const refused = this.list.querySelector(".file-refused button");
    refused?.focus();
    return refused ? null : [...this.list.children];
  }

  #add(files) {
    for (const file of files) {
      const chip = element(this.chat.root.querySelector("[data-file-chip]").innerHTML);
      chip.querySelector("span").textContent = file.name;
      chip.querySelector("button").setAttribute("aria-label", `Remove ${file.name}`);
      this.list.append(chip);
      // One after the other, since the server reads only a few at once.
      const upload = Promise.all(this.#uploads).then(() => this.#upload(file, chip)).finally(() => this.#uploads.delete(upload));
      this.#uploads.add(upload);
    }
    this.chat.input.focus();
  }

  async #upload(file, chip) {
    const status = chip.querySelector("small");
    const { megabytes } = this.list.dataset;
    const body = new FormData();
    body.set("file", file);
    try {
      if (file.size > megabytes * 2 ** 20) throw new Error(`A file may be at most ${megabytes} MB.`);
      chip.dataset.id = (await getJson(appPath(`/chat/files?${new URLSearchParams(this.chat.address)}`), { body })).id;
      status.textContent = "";
    } catch (error) {
      chip.classList.add("file-refused");
      status.textContent = error.message;
    }
  }
}
