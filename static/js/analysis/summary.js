// The Summary's builder. All that it sets is in the address.
import "./figure.js";
import "./range.js";
import { addressWith, showInPlace } from "../data/toolbar.js";
import { on } from "../lib/ui.js";

const builder = document.getElementById("builder");

on("change", "#builder label > select", () => builder.requestSubmit());
builder.addEventListener("submit", async (event) => {
  event.preventDefault();
  const [focused, results] = [document.activeElement.id, document.getElementById("results")];
  const chosen = { times: "", from: "", to: "", kind: "", ...Object.fromEntries(new FormData(builder)) };
  results.ariaBusy = "true";
  try {
    await showInPlace(addressWith(chosen));
  } finally {
    results.ariaBusy = null;
  }
  document.getElementById(focused)?.focus();
});

document.addEventListener("kindchange", ({ target }) => {
  if (!target.closest("#results")) return;
  const address = new URL(location);
  address.searchParams.set("kind", target.dataset.kind);
  history.replaceState(null, "", address);
});
