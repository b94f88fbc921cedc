// Sends each step without leaving the page, so a lost connection or a refusal loses no answer.
import { isComplete } from "../data/inputs.js";
import { getJson, getPage } from "../lib/http.js";
import { debounce, on } from "../lib/ui.js";
import { answersTo, showOnly, warnBeforeLeaving } from "./questions.js";

const current = () => document.querySelector("[data-fill]");
let asking;
let hasAnswers = false;

const askSoon = debounce(async () => {
  const form = current();
  if (!form || form.ariaBusy) return;
  const body = answersTo(form, "[data-decides]");
  for (const input of form.querySelectorAll(":scope > input")) body.append(input.name, input.value);
  body.append("go", "ask");
  asking = new AbortController();
  const { shown, last } = await getJson(form.action, { body, signal: asking.signal });
  showOnly(form, shown);
  Object.assign(form.querySelector("[data-onward]"), { value: last ? "submit" : "next", textContent: last ? "Submit" : "Next" });
}, 80);

function ask() {
  asking?.abort();
  askSoon();
}

on("input", "[data-fill]", () => (hasAnswers = true));
on("input", "[data-decides]", ask);
on("click", "[data-decides] [data-remove-chip]", ask, document.body);
warnBeforeLeaving(() => hasAnswers && current());

on("change", "[data-megabytes]", (_event, input) => {
  const { megabytes } = input.dataset;
  if (!(input.files[0]?.size > megabytes * 2 ** 20)) return;
  input.value = "";
  input.setCustomValidity(`A file may be at most ${megabytes} MB.`);
  input.reportValidity();
  input.addEventListener("blur", () => input.setCustomValidity(""), { once: true });
  input.addEventListener("input", () => input.setCustomValidity(""), { once: true });
});

on("submit", "[data-fill]", async (event, form) => {
  event.preventDefault();
  // What is half typed in a question that is no longer asked must not hold the step up.
  for (const input of form.querySelectorAll("[data-question][hidden] input")) {
    if (input.validity.badInput || input.type === "file") input.value = "";
  }
  if (form.ariaBusy) return;
  if (!isComplete(form)) return matchHistory();
  const from = stepsBehind();
  asking?.abort();
  form.ariaBusy = "true";
  try {
    const page = await getPage(form.action, { body: new FormData(form, event.submitter) });
    const main = document.getElementById("main");
    main.replaceChildren(...page.getElementById("main").childNodes);
    scrollTo(0, 0);
    const wrong = main.querySelector(".field:has(.field-error) :is(input:not([type=hidden]), select, textarea)");
    (wrong ?? main.querySelector("[data-focus]") ?? main.querySelector("[data-onward]")).focus({ preventScroll: !wrong });
  } finally {
    form.ariaBusy = null;
    if (isTravelling && stepsBehind() !== from) followHistory();
    else matchHistory();
  }
});

// Each step has an entry in the browser's history, so that its Back and Forward move between steps.
const visit = Math.random();
const stepsBehind = () => (current()?.querySelector(".step-heading progress")?.value ?? 1) - 1;
const entriesBehind = () => (history.state?.visit === visit ? history.state.behind : 0);
let isTravelling = false;

function matchHistory() {
  isTravelling = false;
  while (entriesBehind() < stepsBehind()) history.pushState({ visit, behind: entriesBehind() + 1 }, "");
  if (entriesBehind() > stepsBehind()) history.go(stepsBehind() - entriesBehind());
}

function followHistory() {
  const ahead = entriesBehind() - stepsBehind();
  const button = ahead && current()?.querySelector(`button[name=go][value=${ahead < 0 ? "back" : "next"}]`);
  isTravelling = true;
  if (button) button.form.requestSubmit(button);
  else if (!current()?.ariaBusy) matchHistory();
}
addEventListener("popstate", followHistory);

// The second click of a double click would land on the next step's button.
on("click", "[data-fill] button[name=go]", (event) => event.detail > 1 && event.preventDefault());
