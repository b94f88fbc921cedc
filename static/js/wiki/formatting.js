// What the editor's toolbar and keys do to the text.
import { appPath, getJson } from "../lib/http.js";
import { pick } from "../workspace/finder.js";

const LINE_START = /^(\s*)(#+ |> |[-*+] \[[ xX]\] |[-*+] |\d+[.)] )?/;
const TABLE = "| Column | Column |\n| --- | --- |\n| Cell | Cell |";

const escaped = (words) => words.replace(/[[\]\\`*_<|~&]/g, "\\$&");

export class Text {
  constructor(area) {
    this.area = area;
  }

  get selection() {
    return this.area.value.slice(this.area.selectionStart, this.area.selectionEnd);
  }

  get beforeCaret() {
    return this.area.value.slice(0, this.area.selectionStart);
  }

  /** Replace the selection, as typing would, so that Ctrl+Z takes it back. */
  type(text) {
    this.area.focus();
    if (document.execCommand(text ? "insertText" : "delete", false, text)) return;
    this.area.setRangeText(text, this.area.selectionStart, this.area.selectionEnd, "end");
    this.area.dispatchEvent(new Event("input", { bubbles: true }));
  }

  /** Type three parts, and leave the middle one selected. */
  typeAround(opening, middle, closing) {
    const start = this.area.selectionStart + opening.length;
    this.type(opening + middle + closing);
    this.area.setSelectionRange(start, start + middle.length);
  }

  wrap(mark, placeholder) {
    const { selection, area } = this;
    const { selectionStart: start, selectionEnd: end } = area;
    if (this.beforeCaret.endsWith(mark) && area.value.startsWith(mark, end)) {
      area.setSelectionRange(start - mark.length, end + mark.length);
      return this.typeAround("", selection, "");
    }
    // Markdown does not see a mark that has a space on its inner side.
    const [, lead, words, trail] = selection.match(/^(\s*)(.*?)(\s*)$/s);
    this.typeAround(lead + mark, words || placeholder, mark + trail);
  }

  block(opening, middle, closing = "") {
    const gap = /(^|\n\n)$/.test(this.beforeCaret.slice(-2)) ? "" : this.beforeCaret.endsWith("\n") ? "\n" : "\n\n";
    this.typeAround(gap + opening, middle, `${closing}\n\n`);
  }

  /** Give the selected lines a marker, or take it away where they all have it. */
  markLines(marker) {
    const { area } = this;
    const end = area.value.indexOf("\n", area.selectionEnd - (this.selection.endsWith("\n") ? 1 : 0));
    area.setSelectionRange(this.beforeCaret.lastIndexOf("\n") + 1, end < 0 ? area.value.length : end);
    const lines = this.selection.split("\n");
    const marked = lines.every((line, index) => line.match(LINE_START)[2] === marker(index));
    this.type(lines.map((line, index) => line.replace(LINE_START, (_all, indent) => indent + (marked ? "" : marker(index)))).join("\n"));
  }

  /** For Enter: start the next item of a list, or end the list on an empty one. Returns whether it did. */
  continueList() {
    const line = this.beforeCaret.slice(this.beforeCaret.lastIndexOf("\n") + 1);
    const [start, indent, marker] = line.match(LINE_START);
    if (!marker || marker.startsWith("#") || this.selection) return false;
    const caret = this.area.selectionStart;
    if (line === start && /^\n?$/.test(this.area.value.charAt(caret))) {
      this.area.setSelectionRange(caret - line.length, caret);
      this.type("\n");
    } else {
      this.type(`\n${indent}${marker.replace(/\d+/, (number) => Number(number) + 1).replace(/[xX]/, " ")}`);
    }
    return true;
  }

  /** A record's title stays out of the text: an empty link shows it only to those who may see it. */
  async mention(typed = "") {
    const { selectionStart: start, selectionEnd: end } = this.area;
    const words = this.selection;
    const choice = await pick("Link to which page or record?", ["page", "record"]);
    if (!choice) return;
    this.area.setSelectionRange(start - typed.length, end);
    this.type(`[${words}](${choice.path})`);
  }

  /** Not the browser's "preserve", which turns a caret at the end of the range into a selection of it. */
  replace(start, end, text) {
    const { area } = this;
    const moved = (position) => (position <= start ? position : Math.max(position, end) + text.length - (end - start));
    const selection = [moved(area.selectionStart), moved(area.selectionEnd), area.selectionDirection];
    area.setRangeText(text, start, end);
    area.setSelectionRange(...selection);
  }

  async attach(file) {
    const placeholder = `[Uploading ${Math.random().toString(36).slice(2, 8)}…]`;
    const body = new FormData();
    body.append("file", file);
    this.type(placeholder);
    let markdown = "";
    try {
      const { name, path, isImage } = await getJson(appPath("/wiki/files"), { body });
      markdown = `${isImage ? "!" : ""}[${escaped(name)}](${path})`;
    } finally {
      const at = this.area.value.indexOf(placeholder);
      if (at >= 0) this.replace(at, at + placeholder.length, markdown);
      this.area.dispatchEvent(new Event("input", { bubbles: true }));
    }
  }
}

export const FORMATS = {
  heading: (text) => text.markLines(() => "## "),
  bold: (text) => text.wrap("**", "bold"),
  italic: (text) => text.wrap("_", "italic"),
  strike: (text) => text.wrap("~~", "struck"),
  code(text) {
    const isBlock = text.selection.includes("\n") || (!text.selection && /^\n?$/.test(text.beforeCaret.slice(-1)));
    if (isBlock) text.block("```\n", text.selection || "code", "\n```");
    else text.wrap("`", "code");
  },
  quote: (text) => text.markLines(() => "> "),
  bullets: (text) => text.markLines(() => "- "),
  numbers: (text) => text.markLines((index) => `${index + 1}. `),
  tasks: (text) => text.markLines(() => "- [ ] "),
  table(text) {
    text.area.selectionStart = text.area.selectionEnd;
    text.block(TABLE.slice(0, 2), "Column", TABLE.slice(8));
  },
  link: (text) => text.typeAround(`[${text.selection || "link"}](`, "https://", ")"),
  mention: (text) => text.mention(),
  file: () => document.getElementById("choose-file").click(),
};
