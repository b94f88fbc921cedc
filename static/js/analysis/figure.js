// <result-figure>: switches between the kinds that fit a result, and lets the keyboard read its chart.
import { drawChart } from "./chart.js";
import { on, toast } from "../lib/ui.js";

const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, Home: -Infinity, End: Infinity };

class ResultFigure extends HTMLElement {
  #chart;
  // The points that have a value, label by label, and which of them the keyboard is at.
  #points = [];
  #at = 0;

  constructor() {
    super();
    on("click", "[data-show]", (_event, button) => this.#show(button.dataset.show), this);
    on("focusin", "canvas", (_event, canvas) => canvas.matches(":focus-visible") && this.#read(0), this);
    on("focusout", "canvas", () => this.#highlight([]), this);
    on("keydown", "canvas", (event) => this.#press(event), this);
  }

  connectedCallback() {
    this.draw();
  }

  disconnectedCallback() {
    this.#chart?.destroy();
    this.#chart = undefined;
  }

  async draw() {
    const { kind, charts, library } = this.dataset;
    const data = JSON.parse(charts)[kind];
    if (!data) return;
    this.#points = data.labels.flatMap((label, index) =>
      data.series.flatMap(({ name, points }, datasetIndex) => (points[index] ? { ...points[index], label, name, index, datasetIndex } : [])));
    this.#at = 0;
    try {
      this.#chart = await drawChart(library, this.querySelector("canvas"), kind, data);
    } catch (error) {
      toast(error.message, "danger");
      this.#show("table");
    }
    if (!this.isConnected) this.disconnectedCallback();
  }

  #show(kind) {
    this.dataset.kind = kind;
    for (const part of this.querySelectorAll("[data-for]")) part.hidden = !part.dataset.for.split(" ").includes(kind);
    for (const button of this.querySelectorAll("[data-show]")) button.ariaPressed = String(button.dataset.show === kind);
    for (const input of this.querySelectorAll("input[name=kind]")) input.value = kind;
    for (const link of this.querySelectorAll("a[data-takes-kind]")) link.search = new URLSearchParams({ ...Object.fromEntries(new URLSearchParams(link.search)), kind });
    this.dispatchEvent(new Event("kindchange", { bubbles: true }));
    this.draw();
  }

  #press(event) {
    const { href } = this.#points[this.#at] ?? {};
    if (event.key === "Enter" && href) location.assign(href);
    if (!(event.key in STEPS) || event.altKey) return;
    event.preventDefault();
    this.#read(STEPS[event.key]);
  }

  #read(step) {
    this.#at = Math.max(0, Math.min(this.#points.length - 1, this.#at + step));
    const point = this.#points[this.#at];
    if (!point) return;
    this.#highlight([{ datasetIndex: point.datasetIndex, index: point.index }]);
    this.querySelector("[role=status]").textContent = `${point.label}, ${point.name}: ${point.text}`;
  }

  #highlight(points) {
    this.#chart?.setActiveElements(points);
    this.#chart?.tooltip.setActiveElements(points, { x: 0, y: 0 });
    this.#chart?.update();
  }
}

customElements.define("result-figure", ResultFigure);

new MutationObserver(() => document.querySelectorAll("result-figure").forEach((figure) => figure.draw()))
  .observe(document.documentElement, { attributeFilter: ["data-bs-theme"] });
