// Lists that are put in order by dragging an item's grip, or with the arrow keys on it.
import { request } from "../lib/http.js";
import { on } from "../lib/ui.js";

// The neighbour moves, never the item, which so keeps the focus and the pointer.
function step(item, down) {
  const neighbour = down ? item.nextElementSibling : item.previousElementSibling;
  if (neighbour) down ? item.before(neighbour) : item.after(neighbour);
}

const itemsOf = (form) => [...form.querySelectorAll("[data-grip]")].map((grip) => grip.parentElement);
const savedOrder = new Map([...document.querySelectorAll("form[data-save-order]")].map((form) => [form, itemsOf(form)]));

let saving = Promise.resolve();
function settle(item) {
  const form = item.closest("form[data-save-order]");
  if (!form) return;
  const [body, order] = [new FormData(form), itemsOf(form)];
  const send = async () => {
    // So that the server can refuse to take back a move that someone else has made since.
    for (const one of savedOrder.get(form)) body.append("seen", one.querySelector("input").value);
    try {
      await request(form.action, { body });
      savedOrder.set(form, order);
    } finally {
      // After the last move the list shows what is stored, also if that move was not saved.
      const stored = savedOrder.get(form);
      if (saving === mine && !form.querySelector(".is-moving") && itemsOf(form).some((one, n) => one !== stored[n])) stored[0].parentElement.append(...stored);
    }
  };
  const mine = (saving = saving.then(send, send)); // In order, so that the last move wins.
}

on("keydown", "[data-grip]", (event, grip) => {
  if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
  event.preventDefault();
  step(grip.parentElement, event.key === "ArrowDown");
  grip.scrollIntoView({ block: "nearest" });
  settle(grip);
});

on("pointerdown", "[data-grip]", (event, grip) => {
  const item = grip.parentElement;
  const edges = (element) => element?.getBoundingClientRect() ?? {};
  grip.setPointerCapture(event.pointerId);
  item.classList.add("is-moving");
  grip.onpointermove = ({ clientY }) => {
    while (clientY > edges(item.nextElementSibling).top) step(item, true);
    while (clientY < edges(item.previousElementSibling).bottom) step(item, false);
    grip.scrollIntoView({ block: "nearest" });
  };
  grip.onlostpointercapture = () => {
    grip.onpointermove = null;
    item.classList.remove("is-moving");
    settle(item);
  };
});
